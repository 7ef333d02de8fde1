use std::thread;

use lagotto::Span;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

fn in_main(body: &str) -> String {
    format!("function main(a, b) {{ {body} }}")
}

fn text_at(text: &str, span: Span) -> &str {
    &text[span.start as usize..span.end as usize]
}

/// Writes a tree with every group in parentheses, and each local as `#` and its number.
fn show(expression: &Expression) -> String {
    match &expression.kind {
        ExpressionKind::Integer(value) => value.to_string(),
        ExpressionKind::BigInteger(value) => format!("big {value}"),
        ExpressionKind::String(text) => format!("'{text}'"),
        ExpressionKind::Local(local) => format!("#{}", local.index()),
        ExpressionKind::Function(name) => name.to_string(),
        ExpressionKind::Assign { local, value } => format!("(#{} = {})", local.index(), show(value)),
        ExpressionKind::Chain { first, rest } => {
            let links = rest.iter().map(|link| format!(" {:?} {}", link.operator, show(&link.operand)));
            format!("({}{})", show(first), links.collect::<String>())
        }
        ExpressionKind::Access { first, steps } => {
            format!("({}{})", show(first), steps.iter().map(show_step).collect::<String>())
        }
    }
}

fn show_step(step: &Step) -> String {
    match &step.kind {
        StepKind::Property(name) => format!(".{name}"),
        StepKind::Index(key) => format!("[{}]", show(key)),
        StepKind::AssignProperty { name, value } => format!(".{name}={}", show(value)),
        StepKind::AssignIndex { key, value } => format!("[{}]={}", show(key), show(value)),
        StepKind::Call(arguments) => {
            format!("<{}>", arguments.iter().map(show).collect::<Vec<_>>().join(", "))
        }
    }
}

fn show_block(block: &Block) -> String {
    let statements = block.statements.iter().map(|statement| match &statement.kind {
        StatementKind::Expression(expression) => show(expression),
        StatementKind::If { condition, then, otherwise } => {
            let otherwise = otherwise.as_deref().map_or(String::new(), show_block);
            format!("if {} {}{otherwise}", show(condition), show_block(then))
        }
        StatementKind::While { condition, body } => format!("while {} {}", show(condition), show_block(body)),
        StatementKind::Return(Some(value)) => format!("return {}", show(value)),
        other => format!("{other:?}"),
    });
    format!("{{{}}}", statements.collect::<Vec<_>>().join("; "))
}

#[track_caller]
fn assert_tree(body: &str, tree: &str) {
    assert_eq!(show_block(&parse(&in_main(body)).unwrap()[0].body), format!("{{{tree}}}"));
}

/// Checks the error in `marked`, whose span is written between `«` and `»`.
#[track_caller]
fn assert_error(marked: &str, message: &str) {
    let text = marked.replace(['«', '»'], "");
    let error = parse(&text).unwrap_err();
    let (start, end) = (error.span.start as usize, error.span.end as usize);
    assert_eq!(format!("{}«{}»{}", &text[..start], &text[start..end], &text[end..]), marked);
    assert!(error.message.starts_with(message), "{}", error.message);
}

/// Parses and drops a function body on a stack of Rust's default size. Returns how many statements it has.
fn parse_on_small_stack(body: &str) -> Result<usize, String> {
    let text = in_main(body);
    let run = move || parse(&text).map(|tree| tree[0].body.statements.len()).map_err(|error| error.message);
    thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap()
}

#[test]
fn literals() {
    assert_tree("0; 9223372036854775807;", "0; 9223372036854775807");
    assert_tree("9223372036854775808;", "big 9223372036854775808");
    assert_tree(r#"""; "é\n // /*\";"#, r"''; 'é\n // /*\'");
    assert_tree("$_1; iffy; true;", "$_1; iffy; true");
}

#[test]
fn operators_group_by_precedence() {
    assert_tree("1 - 2 + 3 * 4 / 5 - 6;", "(1 Subtract 2 Add (3 Multiply 4 Divide 5) Subtract 6)");
    assert_tree("1 || 2 && 3 < 4 + 5 || 6;", "(1 Or (2 And (3 Less (4 Add 5))) Or 6)");
    assert_tree("1 * 2 >= 3 && 4 != 5;", "(((1 Multiply 2) GreaterOrEqual 3) And (4 NotEqual 5))");
    assert_tree("(1 <= 2) == (3 > 4);", "((1 LessOrEqual 2) Equal (3 Greater 4))");
}

#[test]
fn steps_follow_a_name() {
    assert_tree("a.x[b](1, 2)().y;", "(#0.x[#1]<1, 2><>.y)");
    assert_tree("f().x = a[1] = 2;", "(f<>.x=(#0[1]=2))");
}

#[test]
fn an_assignment_takes_all_it_can_and_is_then_an_operand() {
    assert_tree("1 + a = 2 * 3 || 4;", "(1 Add (#0 = ((2 Multiply 3) Or 4)))");
    assert_tree("a = 1 < 2 == 3;", "((#0 = (1 Less 2)) Equal 3)");
    assert_tree("a = (b).x = 1;", "((#0 = #1).x=1)");
}

#[test]
fn statements() {
    assert_tree(
        "while (a) { if (b) { break; } else { continue; } } if (1) { return; } debugger; return 2;",
        "while #0 {if #1 {Break}{Continue}}; if 1 {Return(None)}; Debugger; return 2",
    );
}

#[test]
fn a_name_is_local_throughout_the_block_that_assigns_it() {
    assert_tree("x; x = 1;", "#2; (#2 = 1)");
    assert_tree("x; if (a) { x; x = 1; } x;", "x; if #0 {#2; (#2 = 1)}; x");
    assert_tree("if (a) { x = 1; } x = 2;", "if #0 {(#2 = 1)}; (#2 = 2)");
    assert_tree("while (x = a) {} x;", "while (#2 = #0) {}; #2");
    assert_tree("a.x = 1; x;", "(#0.x=1); x");
}

#[test]
fn locals_are_numbered_as_their_blocks_open() {
    let text = "function f(p, p) { if (p) { x = 1; } else { x = 2; } y = z = p = 3; } function g() { p; }";
    let functions = parse(text).unwrap();
    assert_eq!((functions[0].parameters, &functions[0].locals[..]), (2, &["p", "p", "y", "z", "x", "x"][..]));
    assert_eq!(functions[0].body.locals, [LocalId(2), LocalId(3)]);
    assert_eq!(show_block(&functions[0].body), "{if #1 {(#4 = 1)}{(#5 = 2)}; (#2 = (#3 = (#1 = 3)))}");
    assert_eq!(show_block(&functions[1].body), "{p}");
}

#[test]
fn an_operation_spans_its_operands_parentheses_but_not_its_own() {
    let text = "function f() { return ((1) - g(2).x + 3); }";
    let function = &parse(text).unwrap()[0];
    let statement = &function.body.statements[0];
    let StatementKind::Return(Some(sum)) = &statement.kind else { panic!("{statement:?}") };
    let ExpressionKind::Chain { rest, .. } = &sum.kind else { panic!("{sum:?}") };
    let ExpressionKind::Access { steps, .. } = &rest[0].operand.kind else { panic!("{rest:?}") };
    assert_eq!(text_at(text, function.span), "f() { return ((1) - g(2).x + 3); }");
    assert_eq!(text_at(text, statement.span), "return ((1) - g(2).x + 3)");
    assert_eq!(text_at(text, sum.span), "((1) - g(2).x + 3)");
    assert_eq!(text_at(text, rest[0].span), "(1) - g(2).x");
    assert_eq!(text_at(text, steps[0].span), "g(2)");
}

#[test]
fn comments_and_line_ends() {
    assert_tree("1; // one\r\n2; // two\r3;\x0c/*/ * \n é **/ 4; /**/", "1; 2; 3; 4");
    assert_eq!(parse("function f() {} // no final newline").unwrap().len(), 1);
}

#[test]
fn lexical_errors() {
    assert_error("function f() { «\"open»\r\n\"; }", "unterminated string");
    assert_error("function f() { «\"»", "unterminated string");
    assert_error("function f() {} «/*»/ open", "unterminated comment");
    assert_error("function f() { «007»; }", "an integer cannot have a leading zero");
    assert_error("function f() { caf«é»; }", "unexpected character `é`");
    assert_error("function f() { 1 «&» 2; }", "unexpected character `&`");
    assert_error("function f() { «\0» }", r"unexpected character `\0`");
}

#[test]
fn grammatical_errors() {
    assert_error("«» // nothing", "expected `function`, found the end of the input");
    assert_error("function f() { 1;«»\n\n", "expected a statement or `}`, found the end of the input");
    assert_error("function f() {} «}»", "expected `function`, found `}`");
    assert_error("function «if»() {}", "expected a function name, found `if`");
    assert_error("function f(a,«)» {}", "expected a parameter name");
    assert_error("function f() { g(1 «\"2\"»); }", "expected `,` or `)`, found a string");
    assert_error("function f() { return «-»1; } @", "expected an expression, found `-`");
    assert_error("function f() { 1 < 2 + 3 «<» 4; }", "expected `;`");
    assert_error("function f() { (g)«(»); }", "expected `;`");
    assert_error("function f() { «;» }", "expected a statement");
    assert_error("function f() { if (1) {} else «if» (2) {} }", "expected `{`");
}

#[test]
fn misplaced_assignments_and_exits() {
    assert_error("function f() { g() «=» 1; }", "invalid assignment target");
    assert_error("function f() { x = 1 «=» 2; }", "invalid assignment target");
    assert_error("function f() { «break»; }", "`break` outside a loop");
    assert_error("function f() { while (1) {} «continue»; }", "`continue` outside a loop");
}

#[test]
fn length_needs_no_stack() {
    for link in [" + 1", " * 2 - 1", " && a < b", ".x", "(1)", "[0]", ".x = 1", " /**/", " //\n"] {
        assert_eq!(parse_on_small_stack(&format!("a{};", link.repeat(50_000))), Ok(1), "{link}");
    }
    let long = "aé".repeat(500_000);
    assert_eq!(parse_on_small_stack(&format!("\"{long}\"; /*{long}*/ //{long}\n")), Ok(1));
    let many_locals: String = (0..100_000).map(|n| format!("v{n} = 1; if (a) {{ w = v{n}; }}")).collect();
    assert_eq!(parse_on_small_stack(&many_locals), Ok(200_000));
}

#[test]
fn nesting_is_safe_up_to_its_limit_and_an_error_beyond() {
    let expressions = [
        ("(", ")"),
        ("a = ", ""),
        ("a.x = ", ""),
        ("a[", "]"),
        ("a[0] = ", ""),
        ("1 || 1 && 1 < 1 + 1 * f(", ")"),
    ];
    let blocks = [("while (a) {", "}"), ("if (a) {} else {", "}")];
    let shapes =
        expressions.map(|shape| (shape, "1", ";")).into_iter().chain(blocks.map(|shape| (shape, "1;", "")));
    for ((open, close), core, end) in shapes {
        let nest = |n| parse_on_small_stack(&format!("{}{core}{}{end}", open.repeat(n), close.repeat(n)));
        // The function's body and the statement's expression take a level each.
        assert_eq!(nest(MAX_NESTING - 2), Ok(1), "{open}");
        assert!(nest(MAX_NESTING - 1).unwrap_err().contains("nesting"), "{open}");
    }
}

const SAMPLE: &str = r#"function f(a, b) { /* é */ while (a < 10 && b != "x") { a = a + 1; // step
    if (a.x[b](1, 2) >= 99999999999999999999) { break; } else { b.y = (a * 2); continue; } } return; }"#;

const FRAGMENTS: &[&str] = &[
    "", "function", "while", "else", "break", "x", "0", "\"", "/*", "*/", "//", "\r", "=", "<", "-", "|",
    ".", ",", ";", "(", ")", "[", "]", "{", "}", "🐕",
];

/// The sample, with a few stretches replaced by fragments.
fn mutated_sample() -> impl Strategy<Value = String> {
    prop::collection::vec((any::<Index>(), 0..4usize, select(FRAGMENTS)), 1..4).prop_map(|edits| {
        let mut text = SAMPLE.to_owned();
        for (place, length, fragment) in edits {
            let start = text.floor_char_boundary(place.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + length), fragment);
        }
        text
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_a_tree_or_a_positioned_error(text in prop_oneof![1 => any::<String>(), 4 => mutated_sample()]) {
        match parse(&text) {
            Ok(functions) => prop_assert!(text_at(&text, functions[0].span).starts_with(functions[0].name)),
            Err(error) => {
                let culprit = text.get(error.span.start as usize..error.span.end as usize);
                let at_end = error.message.ends_with("the end of the input");
                prop_assert_eq!(culprit.map(str::is_empty), Some(at_end), "{:?}", error);
            }
        }
    }
}
