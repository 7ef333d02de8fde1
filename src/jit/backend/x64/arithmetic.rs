//! Encoding the operations that give a number or a value.

use dynasmrt::{DynasmApi, DynasmLabelApi};
use parking_lot::Mutex;

use super::emitter::{Emitter, immediate};
use super::{FLOAT_SCRATCH, RAX, SCRATCH};
use crate::jit::abi::Location::{self, Const, Float, Int, Stack};
use crate::value::WIDE_PAYLOAD;
use crate::word::{Boxed, FloatOp, Op, Precision, Scalar, encoding};

/// An instruction on an integer register, and a register or any constant.
macro_rules! alu {
    ($this:expr, $name:ident, $register:expr, $operand:expr) => {{
        let register: u8 = $register;
        match $operand {
            Location::Int(other) => asm!($this.code; $name Rq(register), Rq(other)),
            Location::Const(word) => match immediate(word) {
                Some(word) => asm!($this.code; $name Rq(register), word),
                None => {
                    let literal = $this.literal(word);
                    asm!($this.code; $name Rq(register), [=>literal]);
                }
            },
            _ => unreachable!("integer operands are registers and constants"),
        }
    }};
}
pub(super) use alu;

/// An instruction on a float register, and a register or a constant.
macro_rules! sse {
    ($this:expr, $precision:expr, $single:ident, $double:ident, $register:expr, $operand:expr) => {{
        let register: u8 = $register;
        match ($operand, $precision) {
            (Location::Float(other), Precision::Single) => asm!($this.code; $single Rx(register), Rx(other)),
            (Location::Float(other), Precision::Double) => asm!($this.code; $double Rx(register), Rx(other)),
            (Location::Const(word), precision) => match ($this.literal(word), precision) {
                (literal, Precision::Single) => asm!($this.code; $single Rx(register), DWORD [=>literal]),
                (literal, Precision::Double) => asm!($this.code; $double Rx(register), QWORD [=>literal]),
            },
            _ => unreachable!("float operands are registers and constants"),
        }
    }};
}
pub(super) use sse;

/// An address that stands for `op` for as long as the process lives.
fn intern(op: Op) -> &'static Op {
    static OPS: Mutex<Vec<&'static Op>> = Mutex::new(Vec::new());
    let mut ops = OPS.lock();
    ops.iter().copied().find(|&&known| known == op).unwrap_or_else(|| {
        ops.push(Box::leak(Box::new(op)));
        ops[ops.len() - 1]
    })
}

fn can_round() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("sse4.1");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

impl Emitter<'_> {
    /// The register that holds `location`: the scratch one, unless it is in a register already.
    pub(super) fn float(&mut self, location: Location) -> u8 {
        let register = if let Float(register) = location { register } else { FLOAT_SCRATCH };
        self.copy(Float(register), location);
        register
    }

    /// Does `to = a op b` with an instruction that overwrites its first operand.
    fn two_address(
        &mut self,
        to: Location,
        a: Location,
        b: Location,
        instruction: impl FnOnce(&mut Self, u8),
    ) {
        let (work, register) = match to {
            Int(_) if to == b && to != a => (Int(SCRATCH), SCRATCH),
            Float(_) if to == b && to != a => (Float(FLOAT_SCRATCH), FLOAT_SCRATCH),
            Int(register) | Float(register) => (to, register),
            Stack(_) | Const(_) => unreachable!("results are in registers"),
        };
        self.copy(work, a);
        instruction(self, register);
        self.copy(to, work);
    }

    /// An operation whose flags say whether it overflowed.
    pub(super) fn checked(&mut self, op: Op, to: Location, a: Location, b: Location) {
        let (a, b) = if op != Op::Sub && to == b { (b, a) } else { (a, b) };
        match (op, b) {
            (Op::Mul, Const(2)) => self.checked(Op::Add, to, a, a),
            (Op::Mul, Const(word)) if immediate(word).is_some() => {
                let (to, a) = (self.int(to), self.int(a));
                asm!(self.code; imul Rq(to), Rq(a), word as i32);
            }
            _ => self.two_address(to, a, b, |this, to| match (op, b) {
                (Op::Add, _) => alu!(this, add, to, b),
                (Op::Sub, _) => alu!(this, sub, to, b),
                (Op::And, _) => alu!(this, and, to, b),
                (Op::Or, _) => alu!(this, or, to, b),
                (Op::Xor, _) => alu!(this, xor, to, b),
                (Op::Mul, Int(b)) => asm!(this.code; imul Rq(to), Rq(b)),
                (Op::Mul, Const(word)) => {
                    let literal = this.literal(word);
                    asm!(this.code; imul Rq(to), [=>literal]);
                }
                _ => unreachable!("{op:?} is not one instruction"),
            }),
        }
    }

    pub(super) fn op(&mut self, op: Op, to: Location, inputs: &[Location]) {
        match (op, to, inputs) {
            (Op::Add, Int(to), &[Int(a), Int(b)]) if to != a && to != b => {
                asm!(self.code; lea Rq(to), [Rq(a) + Rq(b)])
            }
            (Op::Add, Int(to), &[Int(a), Const(b)]) if immediate(b).is_some() => {
                asm!(self.code; lea Rq(to), [Rq(a) + b as i32])
            }
            (Op::Mul, _, &[a, Const(b)]) if b.is_power_of_two() => {
                self.shift(Op::Shl, to, a, Const(b.ilog2().into()))
            }
            (Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor, _, &[a, b]) => {
                self.checked(op, to, a, b)
            }
            (Op::Shl | Op::Shr | Op::Sar, _, &[a, b]) => self.shift(op, to, a, b),
            (Op::MulHigh | Op::Div | Op::Rem | Op::DivUnsigned | Op::RemUnsigned, _, &[a, b]) => {
                self.wide(op, a, b)
            }
            (Op::Extend(scalar), Int(to), &[a]) => self.extend(scalar, to, a),
            (Op::Select, _, &[condition, a, b]) => self.select(to, condition, a, b),
            (Op::Float(float, precision), ..) if float != FloatOp::Rem => {
                self.float_op(float, precision, to, inputs)
            }
            (Op::Cast(from, into), _, &[a]) => self.cast(from, into, to, a),
            (Op::ToBits(Precision::Single), Int(to), &[Float(a)]) => asm!(self.code; movd Rd(to), Rx(a)),
            (Op::ToBits(Precision::Double) | Op::FromBits(_), _, &[a]) => self.copy(to, a),
            (Op::Box(kind), Int(to), &[a]) => self.box_primitive(kind, to, a),
            (Op::Unbox(kind), _, &[a]) => self.unbox(kind, to, a),
            _ => self.evaluate(op, to, inputs),
        }
    }

    /// Leaves a rare operation to the runtime.
    fn evaluate(&mut self, op: Op, to: Location, inputs: &[Location]) {
        inputs.iter().zip([0, 8]).for_each(|(&input, offset)| self.copy(Stack(offset), input));
        self.call_stub(
            self.stubs.evaluate,
            to,
            Const(std::ptr::from_ref(intern(op)).expose_provenance() as u64),
        );
    }

    fn shift(&mut self, op: Op, to: Location, a: Location, count: Location) {
        self.two_address(to, a, count, |this, to| match (op, count) {
            (Op::Shl, Const(count)) => asm!(this.code; shl Rq(to), (count % 64) as i8),
            (Op::Shr, Const(count)) => asm!(this.code; shr Rq(to), (count % 64) as i8),
            (_, Const(count)) => asm!(this.code; sar Rq(to), (count % 64) as i8),
            (Op::Shl, _) => asm!(this.code; shl Rq(to), cl),
            (Op::Shr, _) => asm!(this.code; shr Rq(to), cl),
            _ => asm!(this.code; sar Rq(to), cl),
        });
    }

    /// The result is in `rax` or `rdx`, and the operands are in neither.
    fn wide(&mut self, op: Op, a: Location, b: Location) {
        self.copy(Int(RAX), a);
        let b = self.int(b);
        match op {
            Op::MulHigh => asm!(self.code; imul Rq(b)),
            Op::DivUnsigned | Op::RemUnsigned => asm!(self.code; xor edx, edx; div Rq(b)),
            _ => {
                // The processor traps on the least integer divided by -1.
                let (minus_one, back) = self.detour(|this| asm!(this.code; neg rax; xor edx, edx));
                asm!(self.code; cmp Rq(b), -1; je =>minus_one; cqo; idiv Rq(b); =>back);
            }
        }
    }

    fn extend(&mut self, scalar: Scalar, to: u8, a: Location) {
        let a = self.int(a);
        match scalar {
            Scalar::I8 => asm!(self.code; movsx Rq(to), Rb(a)),
            Scalar::I16 => asm!(self.code; movsx Rq(to), Rw(a)),
            Scalar::I32 => asm!(self.code; movsxd Rq(to), Rd(a)),
            Scalar::U8 => asm!(self.code; movzx Rd(to), Rb(a)),
            Scalar::U16 => asm!(self.code; movzx Rd(to), Rw(a)),
            Scalar::U32 => asm!(self.code; mov Rd(to), Rd(a)),
            _ => unreachable!("{scalar:?} is no narrow integer"),
        }
    }

    fn select(&mut self, to: Location, condition: Location, a: Location, b: Location) {
        let condition = self.int(condition);
        asm!(self.code; test Rq(condition), Rq(condition));
        self.two_address(to, b, a, |this, work| match (to, a) {
            (Int(_), Int(a)) => asm!(this.code; cmovnz Rq(work), Rq(a)),
            (Int(_), Const(word)) => {
                let literal = this.literal(word);
                asm!(this.code; cmovnz Rq(work), [=>literal]);
            }
            _ => {
                let keep = this.label();
                asm!(this.code; jz =>keep);
                this.copy(Float(work), a);
                asm!(this.code; =>keep);
            }
        });
    }

    fn float_op(&mut self, op: FloatOp, precision: Precision, to: Location, inputs: &[Location]) {
        let (a, b) = (inputs[0], inputs[inputs.len() - 1]);
        if matches!(op, FloatOp::Floor | FloatOp::Ceil) && !can_round() {
            return self.evaluate(Op::Float(op, precision), to, inputs);
        }
        let sign: i8 = if precision == Precision::Single { 31 } else { 63 };
        // Rounds down or up, without raising the inexact exception.
        let rounding: i8 = if op == FloatOp::Floor { 9 } else { 10 };
        self.two_address(to, a, b, |this, to| match (op, precision) {
            (FloatOp::Add, _) => sse!(this, precision, addss, addsd, to, b),
            (FloatOp::Sub, _) => sse!(this, precision, subss, subsd, to, b),
            (FloatOp::Mul, _) => sse!(this, precision, mulss, mulsd, to, b),
            (FloatOp::Div, _) => sse!(this, precision, divss, divsd, to, b),
            (FloatOp::Sqrt, _) => sse!(this, precision, sqrtss, sqrtsd, to, Float(to)),
            (FloatOp::Neg, _) => asm!(this.code; movq r11, Rx(to); btc r11, BYTE sign; movq Rx(to), r11),
            (FloatOp::Abs, _) => asm!(this.code; movq r11, Rx(to); btr r11, BYTE sign; movq Rx(to), r11),
            (FloatOp::Floor | FloatOp::Ceil, Precision::Single) => {
                asm!(this.code; roundss Rx(to), Rx(to), rounding)
            }
            (FloatOp::Floor | FloatOp::Ceil, Precision::Double) => {
                asm!(this.code; roundsd Rx(to), Rx(to), rounding)
            }
            _ => unreachable!("{op:?} is not one instruction"),
        });
    }

    fn cast(&mut self, from: Scalar, into: Scalar, to: Location, a: Location) {
        let op = Op::Cast(from, into);
        match (to, a, into) {
            (Float(to), Float(a), Scalar::F64) => asm!(self.code; cvtss2sd Rx(to), Rx(a)),
            (Float(to), Float(a), _) => asm!(self.code; cvtsd2ss Rx(to), Rx(a)),
            // Clearing the register first breaks a false dependency on it.
            (Float(to), Int(a), Scalar::F64) if from != Scalar::U64 => {
                asm!(self.code; xorps Rx(to), Rx(to); cvtsi2sd Rx(to), Rq(a))
            }
            (Float(to), Int(a), _) if from != Scalar::U64 => {
                asm!(self.code; xorps Rx(to), Rx(to); cvtsi2ss Rx(to), Rq(a))
            }
            (Int(int), Float(float), Scalar::I64) => {
                // What does not fit gives the least integer, the only one that overflows when 1 is taken from it.
                let (saturate, back) = self.detour(move |this| this.evaluate(op, to, &[a]));
                match from {
                    Scalar::F32 => asm!(self.code; cvttss2si Rq(int), Rx(float)),
                    _ => asm!(self.code; cvttsd2si Rq(int), Rx(float)),
                }
                asm!(self.code; cmp Rq(int), 1; jo =>saturate; =>back);
            }
            _ => self.evaluate(op, to, &[a]),
        }
    }

    fn box_primitive(&mut self, kind: Boxed, to: u8, primitive: Location) {
        self.copy(Int(to), primitive);
        let (slow, back) = match kind {
            Boxed::Bool => return alu!(self, or, to, Const(encoding::FALSE)),
            Boxed::Int => self.detour(move |this| {
                alu!(this, add, to, Const(encoding::INT_BIAS));
                this.call_stub(this.stubs.box_int, Int(to), Int(to));
            }),
            Boxed::Float => self.detour(move |this| this.call_stub(this.stubs.box_float, Int(to), Int(to))),
        };
        if kind == Boxed::Int {
            alu!(self, sub, to, Const(encoding::INT_BIAS));
            self.test_inline_number(kind, Int(to));
            asm!(self.code; jb =>slow; =>back);
        } else {
            alu!(self, cmp, to, Const(encoding::FLOAT_LIMIT));
            asm!(self.code; jae =>slow);
            alu!(self, add, to, Const(encoding::FLOAT_BIAS));
            asm!(self.code; =>back);
        }
    }

    /// `value` is known to be an integer or a float.
    fn unbox(&mut self, kind: Boxed, to: Location, value: Location) {
        let work = if let Int(to) = to { to } else { SCRATCH };
        let (in_heap, back) = self.detour(move |this| {
            let cell = this.int(value);
            asm!(this.code; mov Rq(work), [Rq(cell) + WIDE_PAYLOAD as i32]);
        });
        if kind == Boxed::Int {
            // Only a reference to a wide integer is not negative.
            let value = self.int(value);
            asm!(self.code; test Rq(value), Rq(value); jns =>in_heap);
            self.copy(Int(work), Int(value));
            alu!(self, add, work, Const(encoding::INT_BIAS));
        } else {
            self.copy(Int(work), value);
            alu!(self, sub, work, Const(encoding::FLOAT_BIAS));
            asm!(self.code; jb =>in_heap);
        }
        asm!(self.code; =>back);
        self.copy(to, Int(work));
    }
}
