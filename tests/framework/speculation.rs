//! Profiles and assumptions: what compiled code leaves out, and how it is evicted.

use lagotto::prelude::*;

use crate::harness::{Machine, Mode, Program};

#[node]
struct Profiled {
    value: Child,
    #[fresh]
    profile: ValueProfile,
}

#[specialize(value)]
impl Profiled {
    #[case]
    fn any(&self, cx: &Cx, value: Value) -> Value {
        self.profile.profile(cx, value)
    }
}

#[node]
struct Absolute {
    int: Child,
    #[fresh]
    negative: BranchProfile,
}

#[specialize(int)]
impl Absolute {
    #[case]
    fn int(&self, cx: &Cx, int: i64) -> i64 {
        if int < 0 {
            self.negative.enter(cx);
            return -int;
        }
        int
    }
}

/// A variable that readers cache for as long as nobody writes it.
#[heap]
struct Setting {
    value: Field,
    unchanged: Ref<CyclicAssumption>,
    never_written: Ref<Assumption>,
}

#[node]
struct NewSetting {
    value: Child,
}

#[specialize(value)]
impl NewSetting {
    #[case]
    #[boundary]
    fn any(cx: &Cx, value: Value) -> &Setting {
        Setting::alloc(
            cx,
            value,
            CyclicAssumption::new(cx, "unchanged"),
            Assumption::new(cx, "never written"),
        )
    }
}

#[node]
struct Read {
    setting: Child,
}

#[specialize(setting)]
impl Read {
    /// There is room for one entry, so a dead one must make way. No other case could take over.
    #[case(guard = same(setting, seen), assume = unchanged, limit = 1)]
    fn cached(
        setting: &Setting,
        #[cached(setting)] seen: &Setting,
        #[cached(setting.unchanged.get().current(cx))] unchanged: &Assumption,
        #[cached(setting.value.get(cx))] value: Value,
    ) -> Value {
        value
    }
}

#[node]
struct IsPristine {
    setting: Child,
}

#[specialize(setting)]
impl IsPristine {
    #[case(assume = setting.never_written.get())]
    fn pristine(setting: &Setting) -> bool {
        true
    }

    #[case]
    fn written(_: &Setting) -> bool {
        false
    }
}

#[node]
struct Write {
    setting: Child,
    value: Child,
}

#[specialize(setting, value)]
impl Write {
    #[case]
    fn any(cx: &Cx, setting: &Setting, value: Value) {
        // No profile guards this path, so it is compiled before it has ever been taken.
        if !value.is_nil() {
            setting.value.set(cx, value);
            setting.unchanged.get().invalidate(cx);
            setting.never_written.get().invalidate(cx);
        }
    }
}

pub fn nodes<'v>(cx: &'v Cx, name: &str, children: &[&'v Node]) -> Option<&'v Node> {
    Some(match (name, children) {
        ("profiled", &[value]) => Profiled::new(cx, value),
        ("absolute", &[int]) => Absolute::new(cx, int),
        ("setting", &[value]) => NewSetting::new(cx, value),
        ("read", &[setting]) => Read::new(cx, setting),
        ("pristine", &[setting]) => IsPristine::new(cx, setting),
        ("write", &[setting, value]) => Write::new(cx, setting, value),
        _ => return None,
    })
}

fn deopts_in(machine: &Machine, (expression, outcome): (&str, &str)) -> u64 {
    let before = machine.statistics().deopts;
    machine.expect(expression, outcome);
    machine.statistics().deopts - before
}

#[test]
fn a_profile_leaves_compiled_code_once_for_what_it_has_not_seen() {
    let profiles = [
        ("(absolute x)", [("(f 1)", "1"), ("(f -2)", "2"), ("(f -3)", "3")]),
        ("(if x 1 2)", [("(f true)", "1"), ("(f nil)", "2"), ("(f false)", "2")]),
        ("(profiled x)", [("(f 0.0)", "0.0"), ("(f -0.0)", "-0.0"), ("(f 'other)", "other")]),
    ];
    for (body, calls) in profiles {
        let text = format!("(def f (x) {body})");
        let program = Program::with(nodes, &text);
        program.check(&calls);
        let machine = program.start(Mode::Compiled);
        assert_eq!(calls.map(|call| deopts_in(&machine, call)), [0, 1, 0], "{body}");
    }
}

const SETTING: &str = "
    (global s (setting 1))
    (def change (new) (note 'before) (write s new) (note 'after) (read s))
    (def inlined (new) (+ (* 10 (note (read s))) (note (change new))))
    (def deep (n new) (if (< 0 n) (+ (deep (- n 1) new) (read s)) (change new)))
    (def total (at) (set i 0) (set sum 0)
      (while (< i 20) (write s (if (is i at) 100)) (set sum (+ sum (read s))) (set i (+ i 1)))
      sum)";

#[test]
fn invalidation_evicts_inlined_frames_in_the_middle_of_an_expression() {
    Program::with(nodes, SETTING).in_every_mode(|machine| {
        for old in 1..4 {
            let new = old + 1;
            machine.expect("(inlined nil)", &format!("{old} before after {old} => {old}{old}"));
            machine
                .expect_once(&format!("(inlined {new})"), &format!("{old} before after {new} => {old}{new}"));
        }
    });
}

#[test]
fn invalidation_evicts_every_activation_on_the_stack() {
    let program = Program::with(nodes, SETTING);
    let scenario = |machine: &Machine| {
        machine.expect("(deep 20 nil)", "before after => 21");
        machine.take_log();
        machine.expect_once("(deep 20 2)", "before after => 42");
    };
    program.in_every_mode(scenario);

    let machine = program.start(Mode::Compiled);
    scenario(&machine);
    let log = machine.take_log();
    assert!(log.contains(r#"assumption "unchanged""#), "{log}");
    assert!(log.matches("its code was discarded").count() > 1, "{log}");
}

#[test]
fn invalidation_evicts_a_running_loop() {
    Program::with(nodes, SETTING).in_every_mode(|machine| machine.expect_once("(total 15)", "515"));
}

#[test]
fn a_case_ends_with_its_assumption() {
    let text = "(global s (setting 1)) (def f (new) (values (pristine s) (write s new) (pristine s)))";
    Program::with(nodes, text).in_every_mode(|machine| {
        machine.expect("(f nil)", "true, nil, true");
        machine.expect_once("(f 2)", "true, nil, false");
        machine.expect("(f nil)", "false, nil, false");
    });
}

#[test]
fn endless_invalidation_takes_ever_fewer_compilations() {
    let text = "(global s (setting 0))
                (def f () (read s))
                (def churn (n) (set sum 0) (while (< 0 n) (write s n) (set sum (+ sum (+ (f) (f)))) (f) (f) (set n (- n 1))) sum)";
    let machine = Program::with(nodes, text).start(Mode::Compiled);
    machine.expect_once("(churn 2000)", "4002000");
    let statistics = machine.statistics();
    assert!((4..100).contains(&statistics.compilations), "{statistics:?}");
}
