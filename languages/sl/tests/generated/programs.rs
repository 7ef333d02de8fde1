//! Random SL programs that end quickly, are nearly always well typed, and keep breaking a JIT's guesses.
//!
//! `main` runs some tens of ticks, and passes the tick to every function as `t`. Types, shapes and definitions
//! change at chosen ticks, once code has been compiled for what went before.
//!
//! **Types.** Every function has the same variables, and a name fixes what one holds:
//!
//! | Names | Hold |
//! |---|---|
//! | `a`, `b`, `c`, and the properties `x` and `y` | integers |
//! | `t`, `i`, `j` | counters, never negative, which only their own loop assigns |
//! | `s` | a string |
//! | `hello` | an integer or a string, as `helloEqualsWorld()` may make it |
//! | `q` | a boolean |
//! | `o`, `p`, and the property `next` | objects that have `x`, `y`, `v` and `next` |
//! | `g` | a leaf function |
//! | `v`, `e1` to `e6`, and the property `v` | anything |
//!
//! **Time.** A leaf has no loop and calls only helpers. A worker has loops, inside which it calls only leaves,
//! and outside them it also calls `recurse` and earlier workers. `recurse` counts a depth down.
//!
//! **Size.** An integer that is stored, passed or returned is cut down to 70 bits, or is a constant away from one
//! that was stored before. A stored string grows by at most a literal.

use proptest::prelude::*;

use crate::grammar::Grammar;

/// Fixed functions. Each calls only those above it.
const HELPERS: &[&str] = &[
    "function nothing() {}",
    "function rem(a, m) { return a - a / m * m; }",
    "function fit(a) {
        if (a > 1180591620717411303424 || a < 0 - 1180591620717411303424) { return rem(a, 1000003); }
        return a;
    }",
    "function nonzero(a) { if (a == 0) { return 1; } return a; }",
    "function choose(q, yes, no) { if (q) { return yes; } return no; }",
    "function point(a) { o = new(); o.x = a; o.y = 2; o.v = 0; o.next = o; return o; }",
    "function mirrored(a) { o = new(); o.next = o; o.v = nothing(); o.y = a; o.x = 3; return o; }",
    "function padded(a) { o = new(); o[rem(a, 9)] = 0; o.y = 5; o.x = a; o.next = point(a); o.v = o; return o; }",
];

/// The variables that no function takes as parameters. The `e`s are left out: where one is not a parameter it
/// names an undefined function, which is as good a value as any.
const LOCALS: &str = "c = @small; i = 0; j = 0; q = t < @tick; v = a; hello = b; g = @leaf;";

/// The text of a program.
///
/// Shrinking takes tens of thousands of steps, most of which change only functions that were left out. Raise
/// `max_shrink_iters` to let it finish, and set a `result_cache` so that those steps run nothing.
pub fn program() -> impl Strategy<Value = String> {
    let leaf = leaf_grammar();
    let calls_leaves = with_leaf_calls(leaf.clone());
    let worker = |name, callees| worker_function(name, with_worker_calls(calls_leaves.clone(), callees));
    let functions = vec![
        leaf_function("leaf0", leaf.clone()),
        leaf_function("leaf1", leaf.clone()),
        leaf_function("leaf2", leaf),
        recursive_function(calls_leaves.clone()),
        worker("work0", None),
        worker("work1", Some("work0")),
        worker("work2", Some("work0 work1")),
    ];
    let main = main_function(with_worker_calls(calls_leaves, Some("work0 work1 work2")));
    (main, functions).prop_map(|(main, functions)| indent(&link(main, &functions)))
}

/// The terminals, and the expressions that call no generated function.
fn leaf_grammar() -> Grammar {
    let mut g = Grammar::default();
    g.number("small", 0..=12);
    g.number("tick", 0..=30);
    // On both sides of 2^31, 2^32, 2^49, 2^50 and 2^63, with the roots of 2^31 and 2^63, then 2^53, 2^62 and 2^64.
    g.words(
        "edge",
        "2147483647 2147483648 4294967295 4294967296 562949953421311 562949953421312 1125899906842623
         1125899906842624 9223372036854775807 9223372036854775808 46341 3037000500 9007199254740993
         4611686018427387904 18446744073709551616",
    );
    g.words("constant_divisor", "1 2 3 4 7 10 16 641 1000000007 (0-1) (0-2) (0-7)");
    g.words("variable", "a b c");
    g.words("counter", "t i j");
    g.words("field", "x y");
    g.words("sign", "+ -");
    g.words("comparison", "< <= > >= == !=");
    g.words("equality", "== !=");
    g.words("literal", r#""" "x" "7" "ab" "é""#);
    g.words("leaf", "leaf0 leaf1 leaf2");
    g.words("constructor", "point mirrored padded");
    g.words("extra", "e1 e2 e3 e4 e5 e6");
    g.define(
        "extra_parameters",
        &[(2, ""), (1, ", e1"), (1, ", e1, e2, e3"), (2, ", e1, e2, e3, e4, e5, e6")],
    );
    g.define("late", &[(2, "t > @tick"), (1, "t == @tick")]);
    g.define(
        "atom",
        &[
            (6, "@small"),
            (14, "@variable"),
            (5, "@counter"),
            (1, "@edge"),
            (1, "(0 - @edge)"),
            (1, "(@edge - @tick + t)"),
            (1, "(@tick - @edge - t)"),
            (1, "choose(@late, @edge, @small)"),
        ],
    );
    g.define("int", &[(5, "@atom"), (1, "o.@field")]);
    g.define("stored", &[(1, "@atom")]);
    g.define("bool", &[(1, "q"), (2, "@late"), (3, "@atom @comparison @atom")]);
    g.define("object", &[(4, "o"), (3, "p"), (1, "o.next"), (1, "p.next.next")]);
    g.define(
        "any",
        &[(2, "@atom"), (2, "v"), (1, "@literal"), (2, "@extra"), (1, "hello"), (1, "nothing()")],
    );
    deepen_expressions(&mut g);
    g
}

/// Lets every kind of expression nest one level deeper.
fn deepen_expressions(g: &mut Grammar) {
    g.define(
        "divisor",
        &[(4, "@constant_divisor"), (1, "@edge"), (2, "(@counter + 1)"), (2, "nonzero(@int)")],
    );
    g.define(
        "int",
        &[
            (16, "@int"),
            (6, "(@int @sign @int)"),
            (2, "(@int @sign @atom * @atom @sign @int)"),
            (4, "(@int * @int)"),
            (4, "(@int / @divisor)"),
            (2, "rem(@int, @divisor)"),
            (2, "@object.@field"),
            (1, r#"@object[choose(@bool, "x", "y")]"#),
            (3, "(@variable = @stored)"),
            (1, "(@object.@field = @stored)"),
            (1, "choose(@bool, @int, @int)"),
            (1, "println(@int)"),
        ],
    );
    g.define("stored", &[(1, "@atom"), (1, "@atom @sign @small"), (3, "fit(@int)")]);
    g.define(
        "bool",
        &[
            (8, "@bool"),
            (8, "@int @comparison @int"),
            (2, "rem(@counter, @constant_divisor) == 0"),
            (3, "@any @equality @any"),
            (1, "@object @equality @object"),
            (1, "s + @atom @equality @literal + @atom"),
            (3, "@bool && @bool"),
            (3, "(@bool || @bool)"),
            (1, "(q = @bool)"),
            (1, "isNull(@any)"),
            (1, "println(@bool)"),
        ],
    );
    g.define("object", &[(8, "@object"), (1, "@constructor(@stored)"), (1, "choose(@bool, o, p)")]);
    g.define(
        "any",
        &[
            (10, "@any"),
            (2, "(@stored)"),
            (1, "(@bool)"),
            (1, "@object"),
            (2, "@object.v"),
            (1, "(s + @atom)"),
            (1, "(hello + @atom)"),
            (1, "g"),
            (1, "typeOf(@any)"),
            (2, "choose(@late, @any, @any)"),
            (1, "(v = @any)"),
        ],
    );
}

/// Adds calls of leaves: direct, through a variable, with any number of arguments, and as they are redefined.
fn with_leaf_calls(mut g: Grammar) -> Grammar {
    g.repeat("extra_arguments", ", @any", 0..=6);
    g.define("arguments", &[(2, "t, @stored, @stored"), (1, "t, @stored, @stored@extra_arguments")]);
    g.define("callee", &[(4, "@leaf"), (3, "g"), (1, "choose(@bool, @leaf, g)")]);
    g.define("int", &[(5, "@int"), (1, "@callee(@arguments)")]);
    g.define("new_result", &[(1, "@small"), (1, "a @sign @edge"), (1, "fit(a * b)"), (1, "println(b)")]);
    g.define("redefinition", &[(1, r#"defineFunction("function @leaf(t, a, b) { return @new_result; }")"#)]);
    g.define("bool", &[(15, "@bool"), (1, "(t == @tick && i < 3 && @redefinition != s)")]);
    deepen_expressions(&mut g);
    g
}

/// Adds `@heavy`: a statement that calls `recurse` or one of `workers`, and so stays out of inner loops.
fn with_worker_calls(mut g: Grammar, workers: Option<&'static str>) -> Grammar {
    g.number("depth", 0..=5);
    g.define("heavy_call", &[(1, "recurse(t, @stored, @stored, @object, @depth)")]);
    if let Some(workers) = workers {
        g.words("worker", workers);
        g.define(
            "heavy_call",
            &[(1, "@heavy_call"), (4, "@worker(t, @stored, @stored, @object, s@extra_arguments)")],
        );
    }
    g.define("heavy", &[(1, "@variable = @heavy_call;"), (1, "println(@int @sign @heavy_call * @atom);")]);
    g
}

/// Defines `@statement` as one without loops or jumps.
fn define_simple_statements(g: &mut Grammar) {
    g.define(
        "statement",
        &[
            (10, "@variable = @stored;"),
            (4, "c = @int;\nif (c > @edge || c < 0 - @edge) { c = c - c / 1009 * 1009; }"),
            (3, "a = a @sign @counter;"),
            (2, "println(@int);"),
            (2, "println(@any);"),
            (2, "q = @bool;"),
            (3, "v = @any;"),
            (1, "s = @literal + @atom;"),
            (1, "s = s + @literal;"),
            (2, "hello = hello + @small;"),
            (1, "hello = choose(@late, @literal, @stored);"),
            (4, "@object.@field = @stored;"),
            (2, "@object.v = @any;"),
            (1, "@object.next = @object;"),
            (1, "@object[rem(@int, 5)] = @any;"),
            (1, "key = \"k\" + rem(@int, 7);\no[key] = a;\nb = o[key] + 1;"),
            (1, "o = @object;"),
            (2, "p = @object;"),
            (1, "if (@late) { @object.added = @any; }"),
            (2, "g = choose(@bool, @leaf, g);"),
            (1, "if (t == @tick && i < 3) { println(stacktrace()); }"),
            (1, "if (@late) { helloEqualsWorld(); }"),
        ],
    );
}

/// Lets `@statement` be a branch too, which may end in an `@exit`.
fn add_branches(g: &mut Grammar) {
    g.repeat("block", "@statement\n", 0..=3);
    g.define(
        "statement",
        &[
            (8, "@statement"),
            (1, "if (@bool) {\n@block}"),
            (1, "if (@bool) {\n@block} else {\n@block}"),
            (1, "if (@bool) {\n@block@exit\n}"),
        ],
    );
}

/// Defines `@statement` for a function that returns an integer, outside any loop.
fn define_function_statements(g: &mut Grammar) {
    define_simple_statements(g);
    g.define("exit", &[(1, "return @stored;")]);
    add_branches(g);
    g.define("result", &[(1, "fit(a + b * 3 - c + o.x - p.y)")]);
    g.define("report", &[(2, ""), (1, "println(s + hello + v + q);\n")]);
}

/// Defines `@loop` over `counter`, with `@statement` as its body. The counter moves first, so `continue` is safe.
fn define_loop(g: &mut Grammar, counter: &'static str, max_iterations: u32) {
    g.words("n", counter);
    g.number("limit", 0..=max_iterations);
    g.repeat("body", "@statement\n", 1..=4);
    g.define(
        "loop",
        &[
            (4, "@n = 0;\nwhile (@n < @limit) {\n@n = @n + 1;\n@body}"),
            (2, "@n = @limit;\nwhile (@n > 0) {\n@n = @n - 1;\n@body}"),
            (2, "@n = 0;\nwhile ((@n = @n + 1) <= @limit && @bool) {\n@body}"),
            (1, "@n = 0;\nwhile (0 == 0) {\nif (@n >= @limit) { break; }\n@n = @n + 1;\n@body}"),
            (1, "@n = @edge - 2;\n@n$end = @n + @limit;\nwhile (@n < @n$end) {\n@n = @n + 1;\n@body}"),
        ],
    );
}

fn leaf_function(name: &str, mut g: Grammar) -> BoxedStrategy<String> {
    define_function_statements(&mut g);
    g.expand(&format!(
        r#"function {name}(t, a, b@extra_parameters) {{
            {LOCALS} s = ""; o = point(a); p = o;
            @block@report return @result;
        }}"#
    ))
}

fn recursive_function(mut g: Grammar) -> BoxedStrategy<String> {
    define_function_statements(&mut g);
    g.expand(&format!(
        r#"function recurse(t, a, b, o, depth) {{
            if (depth == 0) {{ return a; }}
            {LOCALS} s = ""; p = o.next;
            @block c = fit(@int @sign recurse(t, @stored, @stored, @object, depth - 1));
            @block return @result;
        }}"#
    ))
}

fn worker_function(name: &str, mut g: Grammar) -> BoxedStrategy<String> {
    define_function_statements(&mut g);
    g.define("outside_loops", &[(1, "@statement")]);

    g.define("exit", &[(3, "break;"), (3, "continue;"), (1, "return @stored;")]);
    define_simple_statements(&mut g);
    add_branches(&mut g);
    add_branches(&mut g);
    define_loop(&mut g, "j", 4);
    g.define("statement", &[(5, "@statement"), (1, "@loop")]);
    define_loop(&mut g, "i", 20);

    g.define("statement", &[(3, "@outside_loops"), (3, "@loop"), (1, "@heavy")]);
    g.repeat("body", "@statement\n", 1..=4);
    g.expand(&format!(
        "function {name}(t, a, b, o, s@extra_parameters) {{
            {LOCALS} p = o.next;
            @body@report return @result;
        }}"
    ))
}

fn main_function(mut g: Grammar) -> BoxedStrategy<String> {
    define_simple_statements(&mut g);
    g.define("exit", &[(1, "println(t);")]);
    add_branches(&mut g);
    g.define("statement", &[(12, "@statement"), (1, "if (t == @tick) { @redefinition; }")]);
    g.repeat("block", "@statement\n", 0..=2);
    g.repeat("body", "@heavy\n@block", 1..=3);
    g.number("ticks", 20..=45);
    g.define("ticks", &[(1, "@small"), (19, "@ticks")]);
    // The one deliberate mistake: what should be an integer stops being one, and travels on to fail somewhere.
    g.define("mistake", &[(12, ""), (1, "if (t == @tick) { o.x = choose(q, s, g); }\n")]);
    g.expand(&format!(
        r#"function main() {{
            t = 0; a = @small; b = @small; s = ""; o = point(1); p = mirrored(2);
            {LOCALS}
            while (t < @ticks) {{
                @mistake@body println(a + " " + b + " " + c + " " + s + " " + hello + " " + q + " " + v);
                println(o.x + " " + o.y + " " + o.v + " " + p.x + " " + p.y + " " + p.v + " " + g);
                t = t + 1;
            }}
        }}"#
    ))
}

/// Puts before `main` the functions that it can reach, so that a shrunk program is short.
///
/// A function needs only those that come before it, bar one case: a leaf can hold any other leaf in `g`. It never
/// calls `g`, so that one may stay undefined.
fn link(main: String, functions: &[String]) -> String {
    let definitions = HELPERS.iter().copied().chain(functions.iter().map(String::as_str));
    definitions.rfold(main, |program, definition| {
        let name = definition.split([' ', '(']).nth(1).expect("a definition starts with `function NAME(`");
        if program.contains(name) { format!("{definition}\n{program}") } else { program }
    })
}

fn indent(program: &str) -> String {
    let mut depth = 0;
    let mut indented = String::new();
    for line in program.lines().map(str::trim) {
        depth -= usize::from(line.starts_with('}'));
        indented += &format!("{}{line}\n", "  ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    indented
}
