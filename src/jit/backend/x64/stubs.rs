//! The glue between compiled code and Rust, assembled once for the process.

use std::io;
use std::mem::offset_of;

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::emitter::Assembler;
use super::{FLOAT_SCRATCH, INVOCATION, int_registers};
use crate::context::Thread;
use crate::jit::abi::{Entry, Helper, Helpers, Registers};
use crate::node::{Invocation, Outcome, Target};
use crate::os::Executable;

const REGISTERS: i32 = size_of::<Registers>() as i32;
const INTS: i32 = offset_of!(Registers, int) as i32;
const FLOATS: i32 = offset_of!(Registers, float) as i32;
const ARGUMENTS: i32 = offset_of!(Registers, invocation) as i32;
const WORD: i32 = offset_of!(Registers, word) as i32;

// With the return address, they keep the stack aligned.
const _: () = assert!(REGISTERS % 16 == 8);

/// Runs the compiled code at an address, on an invocation.
pub type Enter = unsafe extern "C" fn(&Thread, *mut Entry, *const Invocation, usize) -> Outcome;

/// The addresses of the stubs. Those named after [`Helpers`] call them, with their word in `r11`.
pub struct Stubs {
    pub enter: Enter,
    /// Returning here drops all the compiled frames of the innermost entry.
    pub abandon: usize,
    pub interpret: usize,
    pub(super) deoptimize: usize,
    pub(super) allocate: usize,
    pub(super) box_int: usize,
    pub(super) box_float: usize,
    pub(super) evaluate: usize,
    pub(super) poll: usize,
    pub(super) native: usize,
    _code: Executable,
}

impl Stubs {
    pub fn new(helpers: &Helpers) -> io::Result<Stubs> {
        let mut code = Assembler::new(0);
        let abandon = enter(&mut code);
        let [interpret, deoptimize] = [(helpers.interpret, true), (helpers.deoptimize, false)]
            .map(|(helper, is_call)| ending(&mut code, helper, is_call));
        let [allocate, box_int, box_float, evaluate, poll] =
            [helpers.allocate, helpers.box_int, helpers.box_float, helpers.evaluate, helpers.poll]
                .map(|helper| preserving(&mut code, helper));

        let code = Executable::new(&code.finalize().map_err(io::Error::other)?)?;
        let start = code.addresses().start;
        Ok(Stubs {
            // SAFETY: the code starts with a function of this type, and lives as long as the pointer.
            enter: unsafe {
                std::mem::transmute::<*const (), Enter>(std::ptr::with_exposed_provenance(start))
            },
            abandon: start + abandon,
            interpret: start + interpret,
            deoptimize: start + deoptimize,
            allocate: start + allocate,
            box_int: start + box_int,
            box_float: start + box_float,
            evaluate: start + evaluate,
            poll: start + poll,
            native: helpers.native as usize,
            _code: code,
        })
    }
}

/// Each register with its offset in an array at `base`.
fn numbered(registers: impl IntoIterator<Item = u8>, base: i32) -> impl Iterator<Item = (u8, i32)> {
    registers.into_iter().map(move |register| (register, base + 8 * i32::from(register)))
}

/// Each register of an invocation with its offset in one at `base`.
fn invocation(base: i32) -> impl Iterator<Item = (u8, i32)> {
    INVOCATION.into_iter().zip((base..).step_by(8))
}

/// Returns the offset of `abandon`.
fn enter(code: &mut Assembler) -> usize {
    asm!(code
        ; push rbx; push rbp; push r12; push r13; push r14; push r15
        ; sub rsp, 8
        ; mov r15, rdi
        ; mov [rsi + Entry::STACK_POINTER as i32], rsp
        ; mov r11, rdx
        ; mov rbp, rcx
    );
    invocation(0).for_each(|(register, offset)| asm!(code; mov Rq(register), [r11 + offset]));
    asm!(code
        ; call rbp
        ; leave_entry:
        ; add rsp, 8
        ; pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx
        ; ret
    );
    let abandon = code.offset().0;
    asm!(code
        ; mov r11, [r15 + Thread::TOP as i32]
        ; mov rsp, [r11 + Entry::STACK_POINTER as i32]
        ; jmp <leave_entry
    );
    abandon
}

/// Makes room for [`Registers`], and returns the stub's offset.
fn open(code: &mut Assembler) -> usize {
    asm!(code; .align 16);
    let start = code.offset().0;
    asm!(code
        ; sub rsp, REGISTERS
        ; mov [rsp + WORD], r11
        ; lea r11, [rsp + REGISTERS + 8]
        ; mov [r15 + Thread::EXIT as i32], r11
    );
    start
}

fn save_registers(code: &mut Assembler) {
    numbered(int_registers(), INTS)
        .for_each(|(register, offset)| asm!(code; mov [rsp + offset], Rq(register)));
    numbered(0..FLOAT_SCRATCH, FLOATS)
        .for_each(|(register, offset)| asm!(code; movsd QWORD [rsp + offset], Rx(register)));
}

fn call(code: &mut Assembler, helper: Helper) {
    asm!(code; mov rdi, r15; mov rsi, rsp; mov rax, QWORD helper as usize as i64; call rax);
}

fn preserving(code: &mut Assembler, helper: Helper) -> usize {
    let start = open(code);
    save_registers(code);
    call(code, helper);
    numbered(int_registers(), INTS)
        .for_each(|(register, offset)| asm!(code; mov Rq(register), [rsp + offset]));
    numbered(0..FLOAT_SCRATCH, FLOATS)
        .for_each(|(register, offset)| asm!(code; movsd Rx(register), QWORD [rsp + offset]));
    asm!(code; mov r11, [rsp + WORD]; add rsp, REGISTERS; ret);
    start
}

/// A stub that finishes an activation in Rust. A tail call is made from here, so that it takes no
/// stack whichever tiers it passes between.
fn ending(code: &mut Assembler, helper: Helper, is_call: bool) -> usize {
    let start = open(code);
    match is_call {
        true => {
            invocation(ARGUMENTS).for_each(|(register, offset)| asm!(code; mov [rsp + offset], Rq(register)))
        }
        false => save_registers(code),
    }
    call(code, helper);
    asm!(code
        ; mov rax, [rsp + WORD]
        ; mov r11, [r15 + Thread::EXIT as i32]
        ; cmp rax, Outcome::TAIL_CALL.0 as i32
        ; je >tail_call
        ; lea rsp, [r11 - 8]
        ; ret
        ; tail_call:
    );
    invocation(ARGUMENTS).for_each(|(register, offset)| asm!(code; mov Rq(register), [rsp + offset]));
    asm!(code; lea rsp, [r11 - 8]; jmp QWORD [rax + Target::ENTRY as i32]);
    start
}
