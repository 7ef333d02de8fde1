//! From SL source to optimized IR. What must not fold stands beside what must.

use std::process::Command;

use insta::assert_snapshot;

/// The IR of the last compilation of `f`. `main` makes `calls` a few times, and has no loop that
/// could be compiled with `f` inside it.
fn ir(functions: &str, calls: &str) -> String {
    let program = format!("{functions} function main() {{ {} }}", calls.repeat(12));
    let mut launcher = Command::new(env!("CARGO_BIN_EXE_lagotto"));
    let output = launcher
        .args(["--compile-alot", "--dump", "ir", "--language", "sl", "-e", &program])
        .output()
        .unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{log}");
    let dump = log.rsplit("[engine] ").find(|dump| dump.starts_with("ir of f ")).expect("`f` was compiled");
    dump.split_once('\n').unwrap().1.trim().to_owned()
}

#[test]
fn constants_fold_through_locals_and_inlined_calls() {
    let functions =
        "function twice(x) { return x + x; } function f() { a = twice(3); if (a > 5) { return a == 6; } }";
    assert_snapshot!(ir(functions, "f();"), @r"
    b0():
      return 7
    ");
}

#[test]
fn equal_values_and_guards_are_computed_once() {
    assert_snapshot!(ir("function f(a, b) { a - b; return a * b < a * b + 1; }", "f(2, 3);"), @r"
    b0(v0, v1):
      v2 = is.int v0
      guard v2 {v0, v1}
      v3 = unbox.int v0
      v4 = is.int v1
      guard v4 {v1, v3}
      v5 = unbox.int v1
      v6 = suboverflows v3, v5
      guard.not v6 {v3, v5}
      v7 = muloverflows v3, v5
      guard.not v7 {v3, v5}
      v8 = mul v3, v5
      v9 = addoverflows v8, 1
      guard.not v9 {v3, v5, v8}
      v10 = add v8, 1
      v11 = less v8, v10
      v12 = box.bool v11
      return v12
    ");
}

#[test]
fn a_loop_keeps_its_variables_unboxed_and_its_counter_unchecked() {
    let functions =
        "function f(n) { sum = 0; i = 0; while (i < n) { sum = sum + i; i = i + 1; } return sum; }";
    assert_snapshot!(ir(functions, "f(5);"), @r"
    b0(v0):
      v1 = is.int v0
      guard v1 {v0}
      v2 = unbox.int v0
      jump b1(0, 0)
    b1(v3, v4):
      v5 = box.int v3
      v6 = less v4, v2
      branch v6, b2, b3
    b2():
      v7 = addoverflows v3, v4
      guard.not v7 {v2, v3, v4}
      v8 = add v3, v4
      v9 = add v4, 1
      poll {v2, v8, v9}
      jump b1(v8, v9)
    b3():
      return v5
    ");
}

#[test]
fn a_counter_that_can_reach_the_end_stays_checked() {
    assert_snapshot!(ir("function f(i, n) { while (i <= n) { i = i + 1; } }", "f(1, 5);"), @r"
    b0(v0, v1):
      v2 = is.int v1
      guard v2 {v0, v1}
      v3 = unbox.int v1
      v4 = is.int v0
      guard v4 {v0, v3}
      v5 = unbox.int v0
      jump b1(v5)
    b1(v6):
      v7 = lessorequal v6, v3
      branch v7, b2, b3
    b2():
      v8 = addoverflows v6, 1
      guard.not v8 {v3, v6}
      v9 = add v6, 1
      poll {v3, v9}
      jump b1(v9)
    b3():
      return 2
    ");
}

#[test]
fn a_branch_that_was_never_taken_is_a_guard() {
    assert_snapshot!(ir("function f(a) { if (a < 0 || a == 7) { println(a); } }", "f(1);"), @r"
    b0(v0):
      v1 = is.int v0
      guard v1 {v0}
      v2 = unbox.int v0
      v3 = less v2, 0
      guard.not v3 {v2}
      v4 = equal v2, 7
      guard.not v4 {v2}
      return 2
    ");
}

#[test]
fn a_remainder_by_a_power_of_two_is_a_mask() {
    assert_snapshot!(ir("function f(a) { return a / 8 * 8 == a; }", "f(1);"), @r"
    b0(v0):
      v1 = is.int v0
      guard v1 {v0}
      v2 = unbox.int v0
      v3 = and v2, 7
      v4 = equal v3, 0
      v5 = box.bool v4
      return v5
    ");
}

const PAIR: &str = "function pair() { p = new(); p.x = 1; p.y = 2; return p; }";

#[test]
fn a_shape_is_checked_once_and_a_store_is_forwarded() {
    let functions = format!("{PAIR} function f(p, v) {{ p.x = v; p.y = p.y; return p.x; }}");
    assert_snapshot!(ir(&functions, "f(pair(), 1);"), @r"
    b0(v0, v1):
      v2 = isreference v0
      guard v2 {v0, v1}
      v3 = load.immutable.u64+0 v0
      v4 = equal v3, @0
      guard v4 {v0, v1}
      v5 = load.shape.u64+8 v0
      v6 = equal v5, @1
      guard v6 {v0, v1}
      store.field.u64+24 v0, v1
      v7 = load.field.u64+32 v0
      store.field.u64+32 v0, v7
      return v1
    ");
}

#[test]
fn a_store_through_another_reference_is_not_ignored() {
    let functions = format!("{PAIR} function f(p, q, v) {{ p.x = v; q.x = q; return p.x; }}");
    assert_snapshot!(ir(&functions, "f(pair(), pair(), 1);"), @r"
    b0(v0, v1, v2):
      v3 = isreference v0
      guard v3 {v0, v1, v2}
      v4 = load.immutable.u64+0 v0
      v5 = equal v4, @0
      guard v5 {v0, v1, v2}
      v6 = load.shape.u64+8 v0
      v7 = equal v6, @1
      guard v7 {v0, v1, v2}
      store.field.u64+24 v0, v2
      v8 = isreference v1
      guard v8 {v0, v1, v2}
      v9 = load.immutable.u64+0 v1
      v10 = equal v9, @0
      guard v10 {v0, v1, v2}
      v11 = load.shape.u64+8 v1
      v12 = equal v11, @1
      guard v12 {v0, v1, v2}
      store.field.u64+24 v1, v1
      v13 = load.field.u64+24 v0
      return v13
    ");
}

#[test]
fn an_object_that_does_not_escape_is_not_allocated() {
    let functions = format!("{PAIR} function f(v) {{ p = pair(); p.y = v; return p.y + p.x; }}");
    assert_snapshot!(ir(&functions, "f(1);"), @r"
    b0(v0):
      v1 = is.int v0
      guard v1 {v0}
      v2 = unbox.int v0
      v3 = addoverflows v2, 1
      guard.not v3 {v2}
      v4 = add v2, 1
      v5 = box.int v4
      return v5
    ");
}

#[test]
fn an_object_that_is_carried_round_a_loop_is_not_allocated() {
    let body =
        "a = pair(); while (n > 0) { b = pair(); b.x = a.x + a.y; b.y = n; a = b; n = n - 1; } return a.x;";
    let text = ir(&format!("{PAIR} function f(n) {{ {body} }}"), "f(3);");
    assert!(text.contains("poll") && !text.contains("allocate") && !text.contains("load"), "{text}");
}

#[test]
fn an_object_that_escapes_is_written_once() {
    let text = ir(&format!("{PAIR} function f(v) {{ p = pair(); p.y = v; return p; }}"), "f(1);");
    assert_eq!((text.matches("allocate").count(), text.matches("store").count()), (1, 8), "{text}");
}
