//! What compiled code and the runtime agree on, on any architecture.
//!
//! A compiled frame has a fixed size and saves no register. Its return address is the word above
//! it, and that of a call that it makes is the word below its stack pointer. So the stack can be
//! walked from return addresses alone, and a frame can be evicted by changing one.

use std::mem::{MaybeUninit, offset_of};
use std::sync::Arc;

use super::ssa::{Reason, StateShape, StateValue};
use crate::context::Thread;
use crate::node::{Frame, Invocation, Link, Outcome};
use crate::stage::portable::Shim;
use crate::word::encoding;

/// The record of one entry from native code into compiled code.
#[repr(C)]
pub struct Entry {
    pub link: Link,
    /// The thread's `exit` when it entered.
    pub outer_exit: usize,
    /// The stack pointer at which the compiled frames end.
    pub stack_pointer: usize,
    /// For a loop, the interpreter frame that the outermost compiled one stands in for, and else
    /// null. Only the entries of loops that have deoptimized come between the two.
    pub frame: *const Frame,
    /// The words of the flow that a loop ended with.
    pub flow: [u64; 3],
}

impl Entry {
    pub const STACK_POINTER: usize = offset_of!(Entry, stack_pointer);
    pub const FRAME: usize = offset_of!(Entry, frame);
    pub const FLOW: usize = offset_of!(Entry, flow);

    pub const LOOP_ENDED: Outcome = Outcome(encoding::TRUE);
    /// The interpreter goes on with the next iteration.
    pub const LOOP_GOES_ON: Outcome = Outcome(encoding::FALSE);
}

/// What a stub puts on the stack, just below the return address.
#[repr(C)]
pub struct Registers {
    /// By their numbers.
    pub int: [u64; 32],
    pub float: [u64; 32],
    /// The arguments of a call, or of a tail call that the stub is to make.
    pub invocation: MaybeUninit<Invocation<'static>>,
    /// The operand of the stub, and then its result.
    pub word: u64,
}

/// What a stub calls.
pub type Helper = unsafe extern "C" fn(&Thread, *mut Registers);

/// The runtime's entry points.
pub struct Helpers {
    /// These keep every register.
    pub allocate: Helper,
    pub box_int: Helper,
    pub box_float: Helper,
    pub evaluate: Helper,
    pub poll: Helper,
    /// These end an activation. They leave its outcome, and set `exit` to its caller's frame.
    pub interpret: Helper,
    pub deoptimize: Helper,
    /// Compiled code calls this itself, with the arguments at its stack pointer.
    #[allow(improper_ctypes_definitions, reason = "compiled code only passes the shim along")]
    pub native: unsafe extern "C" fn(&Thread, Shim),
}

/// Where a word is at a site.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Location {
    Int(u8),
    Float(u8),
    /// This far above the stack pointer.
    Stack(i32),
    Const(u64),
}

/// What compiled code is doing at a site.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SiteKind {
    Leaving(Reason),
    Polling,
    /// Its results are at the stack pointer.
    CallingNative,
    /// From the node at this address.
    Calling(usize),
}

/// A return address in compiled code, and the guest's state there.
pub struct Site {
    pub kind: SiteKind,
    pub shape: Arc<StateShape>,
    pub values: Box<[StateValue<Location>]>,
    /// The offset to return to instead, to leave compiled code. Zero if it is leaving anyway.
    pub eviction: u32,
}

/// The product of a back end. It runs at any address.
pub struct Assembly {
    pub bytes: Vec<u8>,
    /// Where the instructions end, and the constants begin.
    pub instruction_bytes: usize,
    /// The distance from a frame's stack pointer to its caller's.
    pub frame_size: usize,
    pub sites: Vec<Site>,
    /// Each offset that can be a return address, with the index of its site, in order.
    pub returns: Vec<(u32, u32)>,
}
