//! Every operator, method and cast of every primitive type, on edge values, against plain Rust.

use std::marker::PhantomData;

use lagotto::prelude::*;

use crate::harness::{Extension, Mode, Program, target};

/// The operations of one type. Operands and results are carried in the bits of an `i64`.
#[staged]
trait Operations: 'static {
    fn staged(operation: i64, a: i64, b: i64) -> i64;
}

type Operation = fn(i64, i64) -> i64;

/// The same operations in plain Rust, each with its text.
trait Reference: Operations {
    const OPERATIONS: &[(&str, Operation)];
}

#[node]
struct Operate<T: Operations> {
    operation: Child,
    a: Child,
    b: Child,
    #[fresh]
    ty: PhantomData<fn() -> T>,
}

#[specialize(operation, a, b)]
impl<T: Operations> Operate<T> {
    #[case]
    fn operate(operation: i64, a: i64, b: i64) -> i64 {
        T::staged(operation, a, b)
    }
}

/// Rust does not say which NaN an operation gives.
#[staged]
fn bits(float: f64) -> i64 {
    if float.is_nan() { -1 } else { float.to_bits() as i64 }
}

/// Stands for `None`. No operation on the edge values gives it.
const NONE: i64 = 0x1234_5678_9abc_def0;

/// An operation is an expression that can be cast to `i64`. If plain Rust spells it otherwise, as it
/// does whatever wraps, that follows `=>`.
macro_rules! operations {
    ($type:ty, |$a:ident, $b:ident| $operands:expr; $($staged:expr $(=> $plain:expr)?),* $(,)?) => {
        #[staged]
        #[allow(unused_assignments, clippy::unnecessary_cast)]
        impl Operations for $type {
            fn staged(operation: i64, $a: i64, $b: i64) -> i64 {
                let (($a, $b), mut index) = ($operands, 0);
                $(
                    if operation == index {
                        return $staged as i64;
                    }
                    index += 1;
                )*
                unreachable!()
            }
        }

        #[allow(unused_variables, clippy::unnecessary_cast)]
        impl Reference for $type {
            const OPERATIONS: &[(&str, Operation)] = &[$((stringify!($staged), |$a, $b| {
                let ($a, $b) = $operands;
                operations!(@last $staged $(, $plain)?) as i64
            })),*];
        }
    };
    (@last $($earlier:expr)?, $last:expr) => { $last };
    (@last $only:expr) => { $only };
}

/// Adds the comparisons and casts that all numbers have.
macro_rules! numbers {
    ($type:ty, |$a:ident, $b:ident| $operands:expr; $($own:tt)*) => {
        operations! { $type, |$a, $b| $operands;
            $a == $b, $a != $b, $a < $b, $a <= $b, $a > $b, $a >= $b,
            // A comparison that is branched on compiles otherwise than one whose value is used.
            if $a < $b { 1 } else if $a == $b { 2 } else if $a >= $b { 3 } else { 4 },
            $a as i8, $a as i16, $a as i32, $a as i64, $a as isize,
            $a as u8, $a as u16, $a as u32, $a as u64, $a as usize,
            bits($a as f32 as f64), bits($a as f64),
            $($own)*
        }
    };
}

macro_rules! integers {
    ($($type:ty),*: |$a:ident| $negation:expr => $plain_negation:expr) => {$(
        numbers! { $type, |$a, b| ($a as $type, b as $type);
            $a + b => $a.wrapping_add(b),
            $a - b => $a.wrapping_sub(b),
            $a * b => $a.wrapping_mul(b),
            if b == 0 { 0 } else { $a / b } => if b == 0 { 0 } else { $a.wrapping_div(b) },
            if b == 0 { 0 } else { $a % b } => if b == 0 { 0 } else { $a.wrapping_rem(b) },
            $a << b => $a.wrapping_shl(b as u32),
            $a >> b => $a.wrapping_shr(b as u32),
            $negation => $plain_negation,
            $a & b, $a | b, $a ^ b, !$a, $a.min(b), $a.max(b),
            $a.wrapping_add(b), $a.wrapping_sub(b), $a.wrapping_mul(b),
            if let Some(sum) = $a.checked_add(b) { sum as i64 } else { NONE },
            if let Some(difference) = $a.checked_sub(b) { difference as i64 } else { NONE },
            if let Some(product) = $a.checked_mul(b) { product as i64 } else { NONE },
            if let Some(quotient) = $a.checked_div(b) { quotient as i64 } else { NONE },
            if let Some(remainder) = $a.checked_rem(b) { remainder as i64 } else { NONE },
            if let Some(negation) = $a.checked_neg() { negation as i64 } else { NONE },
        }
    )*};
}
integers!(i8, i16, i32, i64, isize: |a| -a => a.wrapping_neg());
integers!(u8, u16, u32, u64, usize: |a| 0 - a => a.wrapping_neg());

macro_rules! floats {
    ($($type:ident),*) => {$(
        numbers! { $type, |a, b| (f64::from_bits(a as u64) as $type, f64::from_bits(b as u64) as $type);
            bits((a + b) as f64), bits((a - b) as f64), bits((a * b) as f64),
            bits((a / b) as f64), bits((a % b) as f64), bits(-a as f64),
            bits(a.abs() as f64), bits(a.sqrt() as f64), bits(a.floor() as f64), bits(a.ceil() as f64),
            a.is_nan(), bits($type::from_bits(a.to_bits() ^ 1) as f64),
        }
    )*};
}
floats!(f32, f64);

operations! { bool, |a, b| (a & 1 == 1, b & 1 == 1);
    a & b, a | b, a ^ b, !a, a && b, a || b, a == b, a != b, a <= b, a >= b, a as i8, a as u64,
}

operations! { char, |a, b| (a as u8 as char, if b < 0 { '\u{10ffff}' } else { b as u8 as char });
    a == b, a < b, a >= b, b as i8, b as u16, b as u32, matches!(a, 'A'..='\u{7f}'),
}

/// The values at and around the ends of each width, and shift counts.
fn integer_edges() -> Vec<i64> {
    let ends = [7, 15, 31, 47, 63].into_iter().flat_map(|bit| [1 << bit, !(-1 << bit)]);
    ends.chain([0, 1, -1, 2, -2, 7, -10, 33, 64, 255, 0xffff_ffff, (1 << 53) + 1, i64::MIN + 1025]).collect()
}

fn float_edges() -> Vec<i64> {
    let magnitudes = [0.0, 0.5, 1.0, 128.9, 2f64.powi(31), 2f64.powi(32), 2f64.powi(63), f64::INFINITY];
    let others = [f64::NAN, 0.1, 65535.5, 1e19, 2f64.powi(64), 1e-45, 5e-324, f64::MAX];
    let floats = magnitudes.into_iter().flat_map(|magnitude| [magnitude, -magnitude]).chain(others);
    floats.map(|float| float.to_bits().cast_signed()).collect()
}

/// Checks each operation on `pairs`, in a function whose operands are `a`, `b` or constants.
fn check_operands<T: Reference>(mode: Mode, operands: &str, pairs: &[(i64, i64)]) {
    let text = format!("(def f (operation a b) (operate operation {operands}))");
    let operate: Extension = |cx, name, children| {
        (name == "operate").then(|| Operate::<T>::new(cx, children[0], children[1], children[2]))
    };
    let machine = Program::with(operate, &text).start(mode);
    machine.expect("(is nil (f 0 0 0))", "false");
    let checked = machine.context.enter(|cx| {
        let function = Root::<Target>::new(cx, target(cx, "f"));
        for (operation, (text, reference)) in (0..).zip(T::OPERATIONS) {
            for &(a, b) in pairs {
                let arguments = [operation, a, b].map(|int| Root::new(cx, Value::int(cx, int)));
                let result = function.call(cx, &arguments)?.get(cx).as_int();
                assert_eq!(
                    result,
                    Some(reference(a, b)),
                    "{text} of {a:#x} and {b:#x} as ({operands}), {mode:?}"
                );
            }
        }
        Ok(())
    });
    checked.unwrap();
    machine.assert_mode_took_effect();
}

fn check<T: Reference>(edges: Vec<i64>) {
    let with_each =
        |pair: &dyn Fn(i64) -> (i64, i64)| edges.iter().map(|&edge| pair(edge)).collect::<Vec<_>>();
    let all: Vec<_> = edges.iter().flat_map(|&a| with_each(&|b| (a, b))).collect();
    Mode::TIERS.into_iter().for_each(|mode| check_operands::<T>(mode, "a b", &all));

    // The optimizer and the back end treat constants and repeated operands specially.
    check_operands::<T>(Mode::Compiled, "a a", &with_each(&|a| (a, a)));
    for (&edge, &other) in edges.iter().zip(edges.iter().rev()) {
        check_operands::<T>(Mode::Compiled, &format!("a {edge}"), &with_each(&|a| (a, edge)));
        check_operands::<T>(Mode::Compiled, &format!("{edge} b"), &with_each(&|b| (edge, b)));
        check_operands::<T>(Mode::Compiled, &format!("{edge} {other}"), &[(edge, other)]);
    }
}

macro_rules! tests {
    ($edges:ident: $($type:ident)*) => {$(
        #[test]
        fn $type() {
            check::<$type>($edges());
        }
    )*};
}
tests!(integer_edges: i8 i16 i32 i64 isize u8 u16 u32 u64 usize bool char);
tests!(float_edges: f32 f64);
