//! Encoding conditions, as jumps and as values.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::SCRATCH;
use super::arithmetic::alu;
use super::emitter::{Emitter, immediate};
use crate::context::Thread;
use crate::heap::{Class, HeapType};
use crate::jit::abi::Location;
use crate::jit::backend::machine::Test;
use crate::value::{WideFloat, WideInt};
use crate::word::{Boxed, Comparison, FloatOp, Op, Precision, encoding};

/// A condition on the flags, by its number in the encoding. The lowest bit negates it.
#[derive(Clone, Copy)]
struct Flags(u8);

impl Flags {
    const OVERFLOW: Flags = Flags(0);
    const BELOW: Flags = Flags(2);
    const ABOVE_OR_EQUAL: Flags = Flags(3);
    const EQUAL: Flags = Flags(4);
    const NOT_EQUAL: Flags = Flags(5);
    const BELOW_OR_EQUAL: Flags = Flags(6);
    const ABOVE: Flags = Flags(7);
    const LESS: Flags = Flags(12);
    const GREATER_OR_EQUAL: Flags = Flags(13);
    const LESS_OR_EQUAL: Flags = Flags(14);
    const GREATER: Flags = Flags(15);

    /// The flags for `comparison`, and those for it with its operands exchanged.
    fn of(comparison: Comparison) -> (Flags, Flags) {
        match comparison {
            Comparison::Equal => (Flags::EQUAL, Flags::EQUAL),
            Comparison::NotEqual => (Flags::NOT_EQUAL, Flags::NOT_EQUAL),
            Comparison::Less => (Flags::LESS, Flags::GREATER),
            Comparison::LessOrEqual => (Flags::LESS_OR_EQUAL, Flags::GREATER_OR_EQUAL),
            Comparison::UnsignedLess => (Flags::BELOW, Flags::ABOVE),
            Comparison::UnsignedLessOrEqual => (Flags::BELOW_OR_EQUAL, Flags::ABOVE_OR_EQUAL),
        }
    }
}

/// Writes `$code` once for each condition, with `$name` as its mnemonic.
macro_rules! by_flags {
    ($flags:expr, $assembler:expr, [$($number:literal $name:ident)*] $operands:tt) => {
        match $flags.0 {
            $($number => by_flags!(@one $assembler, $name, $operands),)*
            _ => unreachable!("no condition uses the sign or the parity"),
        }
    };
    (@one $assembler:expr, $name:ident, ($($operands:tt)*)) => {
        asm!($assembler; $name $($operands)*)
    };
}

impl Emitter<'_> {
    /// Jumps to `target` if `test` gives `when`.
    pub(super) fn jump_if(&mut self, test: Test, inputs: &[Location], when: bool, target: DynamicLabel) {
        if let Test::Op(Op::Is(kind @ (Boxed::Int | Boxed::Float))) = test {
            return self.jump_if_number(kind, inputs[0], when, target);
        }
        let flags = Flags(self.test(test, inputs).0 ^ u8::from(!when));
        by_flags!(flags, self.code, [0 jo 1 jno 2 jb 3 jae 4 je 5 jne 6 jbe 7 ja 12 jl 13 jge 14 jle 15 jg] (=>target));
    }

    /// Puts 0 or 1 in `to`.
    pub(super) fn truth(&mut self, op: Op, to: Location, inputs: &[Location]) {
        let to = self.int(to);
        if let Op::Is(kind @ (Boxed::Int | Boxed::Float)) = op {
            let (no, back) = self.detour(move |this| asm!(this.code; xor Rd(to), Rd(to)));
            self.jump_if_number(kind, inputs[0], false, no);
            return asm!(self.code; mov Rd(to), 1; =>back);
        }
        let flags = self.test(Test::Op(op), inputs);
        by_flags!(flags, self.code, [0 seto 2 setb 3 setae 4 sete 5 setne 6 setbe 7 seta 12 setl 13 setge 14 setle 15 setg] (r11b));
        asm!(self.code; movzx Rd(to), r11b);
    }

    /// Sets the flags so that "below" means that `value` does not hold its number in the word.
    pub(super) fn test_inline_number(&mut self, kind: Boxed, value: Location) {
        if kind == Boxed::Int {
            let value = self.int(value);
            alu!(self, cmp, value, Location::Const(encoding::INT_FLOOR));
        } else {
            // This moves the doubles to the top of the range, as the integers are.
            self.copy(Location::Int(SCRATCH), value);
            alu!(self, sub, SCRATCH, Location::Const(encoding::INT_FLOOR));
            alu!(self, cmp, SCRATCH, Location::Const(encoding::FLOAT_LIMIT.wrapping_neg()));
        }
    }

    fn jump_if_number(&mut self, kind: Boxed, value: Location, when: bool, target: DynamicLabel) {
        let wide: *const Class = if kind == Boxed::Int { WideInt::CLASS } else { WideFloat::CLASS };
        let after = self.label();
        let (yes, no) = if when { (target, after) } else { (after, target) };
        let in_heap = self.slow_path(move |this| {
            let value = this.int(value);
            alu!(this, test, value, Location::Const(encoding::NON_REFERENCE_BITS));
            // A check that was moved in front of a loop may meet the zero of an inactive variant.
            asm!(this.code; jnz =>no; test Rq(value), Rq(value); jz =>no; mov r11, [Rq(value)]);
            alu!(this, cmp, SCRATCH, Location::Const(wide.addr() as u64));
            asm!(this.code; je =>yes; jmp =>no);
        });
        self.test_inline_number(kind, value);
        if when {
            asm!(self.code; jae =>target; jmp =>in_heap; =>after);
        } else {
            asm!(self.code; jb =>in_heap; =>after);
        }
    }

    fn test(&mut self, test: Test, inputs: &[Location]) -> Flags {
        let op = match test {
            Test::Overflowed => return Flags::OVERFLOW,
            Test::Poll => {
                asm!(self.code; cmp rsp, [r15 + Thread::LIMIT as i32]);
                return Flags::BELOW;
            }
            Test::Op(op) => op,
        };
        let scratch = Location::Int(SCRATCH);
        match (op, inputs) {
            (Op::Compare(comparison), &[a, b]) => {
                let (direct, exchanged) = Flags::of(comparison);
                let (a, b, flags) =
                    if let Location::Const(_) = a { (b, a, exchanged) } else { (a, b, direct) };
                let a = self.int(a);
                match b {
                    Location::Const(0) => asm!(self.code; test Rq(a), Rq(a)),
                    _ => alu!(self, cmp, a, b),
                }
                flags
            }
            (Op::AddOverflows | Op::SubOverflows | Op::MulOverflows, &[a, b]) => {
                let arithmetic = match op {
                    Op::AddOverflows => Op::Add,
                    Op::SubOverflows => Op::Sub,
                    _ => Op::Mul,
                };
                self.checked(arithmetic, scratch, a, b);
                Flags::OVERFLOW
            }
            (Op::Float(comparison, precision), &[a, b]) => self.compare_floats(comparison, precision, a, b),
            (Op::IsReference, &[value]) => {
                let value = self.int(value);
                alu!(self, test, value, Location::Const(encoding::NON_REFERENCE_BITS));
                Flags::EQUAL
            }
            (Op::Is(Boxed::Bool), &[value]) => {
                self.copy(scratch, value);
                asm!(self.code; or r11, 1; cmp r11, encoding::TRUE as i32);
                Flags::EQUAL
            }
            (Op::Unbox(Boxed::Bool), &[value]) => {
                let value = self.int(value);
                asm!(self.code; test Rd(value), 1);
                Flags::NOT_EQUAL
            }
            _ => unreachable!("{op:?} is no condition"),
        }
    }

    /// The operands are exchanged, because only "above" is false for a NaN.
    fn compare_floats(
        &mut self,
        comparison: FloatOp,
        precision: Precision,
        a: Location,
        b: Location,
    ) -> Flags {
        let b = self.float(b);
        super::arithmetic::sse!(self, precision, ucomiss, ucomisd, b, a);
        match comparison {
            FloatOp::Less => Flags::ABOVE,
            FloatOp::LessOrEqual => Flags::ABOVE_OR_EQUAL,
            _ => {
                // An unordered pair also sets the zero flag; the stack pointer clears it.
                let ordered = self.label();
                asm!(self.code; jnp =>ordered; test rsp, rsp; =>ordered);
                Flags::EQUAL
            }
        }
    }
}
