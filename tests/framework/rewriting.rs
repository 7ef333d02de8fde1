//! Nodes that replace themselves or their children, and the tools for whole trees.

use std::thread;

use lagotto::nodes::{Constant, Return};
use lagotto::prelude::*;
use lagotto::{ErrorKind, Options, Source, Span};

use crate::harness::{Mode, Program, target};
use crate::speculation;

/// Has the value of its child until that is an integer, and then becomes that constant. It notes
/// whether it did.
#[node]
struct Once {
    value: Child,
}

#[specialize(value)]
impl Once {
    #[case]
    #[boundary]
    fn settle(&self, cx: &Cx, int: i64) -> Result<i64, Thrown> {
        let is_replaced = self.node().replace(cx, Constant::new(cx, Value::int(cx, int)));
        cx.print(self.node(), &[if is_replaced { b"replaced " } else { b"late " }]).map(|()| int)
    }

    #[fallback]
    fn wait(value: Value) -> Value {
        value
    }
}

/// Has the value of its child.
#[node]
struct Wrapper {
    inner: Child,
}

#[staged]
impl Execute for Wrapper {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        self.inner.execute(cx, frame)
    }
}

/// Has the value of `inner`. If `when` holds, it first wraps `inner`, or takes the wrapper off.
#[node]
struct Toggle {
    when: Child,
    inner: Child,
}

#[staged]
impl Toggle {
    #[boundary]
    fn toggle(&self, cx: &Cx) {
        let inner = self.inner.get(cx);
        let unwrapped = inner.downcast::<Wrapper>().map(|wrapper| wrapper.inner.get(cx));
        self.inner.replace(cx, unwrapped.unwrap_or_else(|| Wrapper::new(cx, inner)));
    }
}

#[staged]
impl Execute for Toggle {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        if self.when.execute(cx, frame)?.is_truthy() {
            self.toggle(cx);
        }
        self.inner.execute(cx, frame)
    }
}

fn nodes<'v>(cx: &'v Cx, name: &str, children: &[&'v Node]) -> Option<&'v Node> {
    match (name, children) {
        ("once", &[value]) => Some(Once::new(cx, value)),
        ("toggle", &[when, inner]) => Some(Toggle::new(cx, when, inner)),
        _ => speculation::nodes(cx, name, children),
    }
}

#[test]
fn a_running_node_replaces_itself() {
    Program::with(nodes, "(def f (x) (values (note 'a) (once (note x)) (note 'b)))").in_every_mode(
        |machine| {
            machine.expect("(f 0.5)", "a 0.5 b => a, 0.5, b");
            machine.expect_once("(f 7)", "a 7 replaced b => a, 7, b");
            machine.expect("(f 8)", "a b => a, 7, b");
        },
    );
}

#[test]
fn under_recursion_only_the_innermost_activation_replaces_a_node() {
    let text = "(def f (n x) (once (if (< 0 n) (+ x (f (- n 1) x)) x)))";
    Program::with(nodes, text).in_every_mode(|machine| {
        machine.expect("(f 3 0.5)", "2.0");
        machine.expect_once("(f 3 5)", "replaced late late late => 20");
        machine.expect("(f 3 0.5)", "5");
    });
}

#[test]
fn a_child_is_replaced_while_it_has_activations() {
    let text = "(def f (n at) (toggle (is n at) (if (< 0 n) (+ (f (- n 1) at) (note n)) 0)))";
    Program::with(nodes, text).check(&[("(f 4 nil)", "1 2 3 4 => 10"), ("(f 4 1)", "1 2 3 4 => 10")]);
}

#[test]
fn a_wrapped_node_replaces_itself_inside_its_wrapper() {
    let machine = Program::with(nodes, "(def f (x) (toggle true (once x)))").start(Mode::Interpreted);
    machine.expect_once("(f 1)", "replaced => 1");
    let tree = machine.context.enter(|cx| Ok(target(cx, "f").body(cx).tree_text(cx))).unwrap();
    assert_eq!(tree, "Toggle\n  Constant value=true\n  Wrapper\n    Constant value=1\n");
}

#[test]
fn threads_specialize_rewrite_invalidate_and_collect_one_tree() {
    const THREADS: i64 = 4;
    let text = "(global s (setting 1))
        (def step (x shape rare)
          (write s (if rare 1))
          (set o (fn () (x) x))
          (put shape value (toggle rare (+ (o) x)))
          (if (is (read s) 1) (get shape value)))
        (def work (x shape)
          (set total (- x x)) (set i 0) (set next 0)
          (while (< i 3000)
            (set rare (is i next))
            (if rare (set next (+ next 97)))
            (set total (+ total (step x shape rare)))
            (set i (+ i 1)))
          total)";
    let modes = [Mode::Interpreted, Mode::Compiled, Mode::Deoptimizing { period: 7 }].map(Mode::options);
    for options in modes.into_iter().chain([Options::default()]) {
        let machine =
            Program::with(nodes, text).start_with(Options { gc_alot: 101.try_into().ok(), ..options });
        // `read` has room for one entry, which threads must not race to add.
        machine.expect_once("(read s)", "1");
        thread::scope(|scope| {
            for thread in 1..=THREADS {
                let machine = &machine;
                let suffix = if thread % 2 == 0 { "" } else { ".0" };
                scope.spawn(move || {
                    let call = format!("(set o (object)) (put o own{thread} 0) (work {thread}{suffix} o)");
                    machine.expect_once(&call, &format!("{}{suffix}", thread * 6000));
                });
            }
        });
        let statistics = machine.statistics();
        assert!(statistics.gc_major > 0 && statistics.bailouts == 0, "{statistics:?}");
        assert!(statistics.invalidations > 0 || !machine.options.compile_alot, "{statistics:?}");
    }
}

#[test]
fn a_walk_gives_each_node_before_its_children_with_its_span() {
    let text = "(def f (x) (+ (* x 2) 1))";
    let machine = Program::new(text).start(Mode::Interpreted);
    let walked = machine.context.enter(|cx| {
        let source = |Span { start, end }| &text[start as usize..end as usize];
        let nodes = target(cx, "f").body(cx).walk(cx);
        Ok(nodes.map(|(node, depth)| (depth, node.name(), source(node.span().unwrap()))).collect::<Vec<_>>())
    });
    let expected = [
        (0, "Add", "(+ (* x 2) 1)"),
        (1, "Multiply", "(* x 2)"),
        (2, "ReadLocal", "x"),
        (2, "Constant", "2"),
        (1, "Constant", "1"),
    ];
    assert_eq!(walked.unwrap(), expected);
}

#[test]
fn a_split_target_starts_afresh_and_rewrites_on_its_own() {
    let machine = Program::with(nodes, "(def f (x) (+ x (once x)))").start(Mode::Compiled);
    machine.expect("(f 0.5)", "1.0");
    let trees = machine.context.enter(|cx| {
        let copy = Root::<Target>::new(cx, target(cx, "f").split(cx));
        let fresh = copy.get(cx).body(cx).tree_text(cx);
        copy.call(cx, &[Root::new(cx, Value::int(cx, 3))])?;
        let [copy, original] = [copy.get(cx), target(cx, "f")].map(|target| target.body(cx));
        assert_eq!(copy.span(), original.span());
        Ok([fresh, copy.tree_text(cx), original.tree_text(cx)])
    });
    let expected = [
        "Add []\n  ReadLocal slot=#1\n  Once []\n    ReadLocal slot=#1\n",
        "Add [ints]\n  ReadLocal slot=#1\n  Constant value=3\n",
        "Add [floats]\n  ReadLocal slot=#1\n  Once [wait]\n    ReadLocal slot=#1\n",
    ];
    assert_eq!(trees.unwrap(), expected);
    // The first note is the copy's. Cloning must not have cut the original's nodes from their parents.
    machine.expect_once("(f 4)", "replaced replaced => 8");
}

#[test]
fn a_very_deep_tree_is_walked_cloned_and_overflows_as_a_guest() {
    const DEPTH: usize = 100_000;
    let machine = Program::new("").start_with(Options { max_stack: 256 << 10, ..Options::default() });
    let ending = machine.context.enter(|cx| {
        let tree = (0..DEPTH).fold(Constant::new(cx, Value::NIL), |inner, _| Return::new(cx, inner));
        let copy = tree.clone_tree(cx);
        assert_eq!(copy.walk(cx).last().map(|(_, depth)| depth), Some(DEPTH));
        let target = Target::new(cx, "deep", Some(&Source::new("deep", "")), FrameLayout::new([]), copy);
        Root::<Target>::new(cx, target).call(cx, &[])
    });
    assert_eq!(ending.unwrap_err().kind(), ErrorKind::StackOverflow);
}
