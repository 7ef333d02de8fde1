//! Floats in values, locals and loops. `primitives` has their operators.

use lagotto::prelude::*;

use crate::harness::Program;

#[node]
struct FromBits {
    bits: Child,
}

#[specialize(bits)]
impl FromBits {
    #[case]
    fn convert(bits: i64) -> f64 {
        f64::from_bits(bits as u64)
    }
}

#[node]
struct ToBits {
    float: Child,
}

#[specialize(float)]
impl ToBits {
    #[case]
    fn convert(float: f64) -> i64 {
        float.to_bits() as i64
    }
}

/// Adds `step` to zero `count` times in both precisions, with a call in between.
#[node]
struct Accumulate {
    step: Child,
    count: Child,
}

#[boundary]
fn relay(single: f32, double: f64) -> (f64, f32) {
    (double, single)
}

#[specialize(step, count)]
impl Accumulate {
    #[case]
    fn accumulate(cx: &Cx, step: f64, count: i64) -> Value {
        let (mut single, mut double) = (0f32, 0f64);
        for _ in 0..count {
            let (double_step, single_step) = relay(step as f32, step);
            single += single_step;
            double += double_step;
        }
        let mut sums = Values::EMPTY;
        sums.push(cx, Value::float(cx, single as f64));
        sums.push(cx, Value::float(cx, double));
        sums.into_result(cx)
    }
}

fn nodes<'v>(cx: &'v Cx, name: &str, children: &[&'v Node]) -> Option<&'v Node> {
    Some(match (name, children) {
        ("from-bits", &[bits]) => FromBits::new(cx, bits),
        ("to-bits", &[float]) => ToBits::new(cx, float),
        ("accumulate", &[step, count]) => Accumulate::new(cx, step, count),
        _ => return None,
    })
}

#[test]
fn zeros_and_nans_are_not_simplified_away() {
    Program::new("(def f (x) (values (+ x 0.0) (* x 0.0) (- x x) (- 0.0 x) (< x x) (is x 0.0) (is x x)))")
        .check(&[
            ("(f 2.5)", "2.5, 0.0, 0.0, -2.5, false, false, true"),
            ("(f 0.0)", "0.0, 0.0, 0.0, 0.0, false, true, true"),
            ("(f -0.0)", "0.0, -0.0, 0.0, 0.0, false, false, true"),
            ("(f -inf)", "-inf, NaN, NaN, inf, false, false, true"),
            ("(f NaN)", "NaN, NaN, NaN, NaN, false, false, true"),
        ]);
}

#[test]
fn every_bit_of_a_float_survives_being_a_value() {
    let text = "(def relay (n x) (if (< 0 n) (relay (- n 1) x) x))
                (def f (bits)
                  (set x (from-bits bits))
                  (set i 0)
                  (while (< i 3) (set y x) (set i (+ i 1)))
                  (values (to-bits y) (to-bits (relay 5 x)) (to-bits (load (cell x)))))";
    let patterns: [u64; 10] = [
        0x3ff8_0000_0000_0000,
        0x8000_0000_0000_0000,
        0x0000_0000_0000_0001,
        0xfff0_0000_0000_0000,
        0x7ff0_0000_0000_0001,
        0x7ff8_0000_dead_beef,
        0xfff8_0000_0000_0000,
        0xfffc_0000_0000_1000,
        0xfffe_0000_0000_0007,
        0xffff_ffff_ffff_ffff,
    ];
    Program::with(nodes, text).in_every_mode(|machine| {
        for bits in patterns.map(u64::cast_signed) {
            machine.expect(&format!("(f {bits})"), &format!("{bits}, {bits}, {bits}"));
        }
    });
}

#[test]
fn loops_carry_floats_and_locals_that_change_type() {
    Program::new(
        "(def power (x n) (set p x) (while (< 1 n) (set p (* p x)) (set n (- n 1))) p)
         (def flip (n) (set x 1) (while (< 0 n) (set x (if (is n 3) 0.25 (+ x x))) (set n (- n 1))) x)
         (def exchange (a b n) (while (< 0 n) (set t a) (set a (+ b 0.5)) (set b t) (set n (- n 1))) (values a b))",
    )
    .check(&[
        ("(power 1.5 6)", "11.390625"),
        ("(power 3 6)", "729"),
        ("(power -0.0 5)", "-0.0"),
        ("(power 1e200 4)", "inf"),
        ("(flip 2)", "4"),
        ("(flip 9)", "1.0"),
        ("(exchange 1.0 10.0 7)", "12.0, 2.5"),
    ]);
}

#[test]
fn single_precision_rounds_at_each_step() {
    Program::with(nodes, "(def f (step count) (accumulate step count))").check(&[
        ("(f 0.1 10)", "1.0000001192092896, 0.9999999999999999"),
        ("(f 1e38 4)", "inf, 4e38"),
        ("(f 0.1 0)", "0.0, 0.0"),
    ]);
}

#[test]
fn more_floats_than_registers_stay_live_across_calls() {
    let sum = (1..=20).rev().fold("(note x)".to_owned(), |sum, factor| format!("(+ (* x {factor}.0) {sum})"));
    Program::new(&format!("(def f (x) {sum})"))
        .check(&[("(f 0.5)", "0.5 => 105.5"), ("(f -2.0)", "-2.0 => -422.0")]);
}
