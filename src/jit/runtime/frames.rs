//! The compiled frames on a stack: walking them, reading and writing their locals, and evicting them.

use std::ptr;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::code::{Code, CodeIndex};
use crate::context::{Cx, Service, Thread};
use crate::heap::Tracer;
use crate::jit::abi::{Entry, Location, Registers, Site, SiteKind};
use crate::jit::ssa::{Form, StateShape, StateValue, Word};
use crate::node::{Link, Locals, Slot, Walk};
use crate::value::Value;
use crate::value::raw::{address_of, store_immutable};
use crate::word::Boxed;

/// What a stack walk has changed in a compiled frame.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// A local, of the guest frame that has `depth` inlined ones inside it.
    Local { depth: usize, slot: Slot },
    /// A cell that the frame had not allocated, by the first of its values.
    Cell(u32),
}

/// A change that takes effect when its frame, which has been evicted, is rebuilt.
#[derive(Clone, Copy)]
pub struct Assignment {
    pub place: Place,
    pub word: u64,
}

#[derive(Default)]
pub struct Frames {
    pub index: Arc<CodeIndex>,
    /// By their frames' stack pointers.
    assignments: Mutex<FxHashMap<usize, Vec<Assignment>>>,
}

/// A compiled frame that is in a call.
#[derive(Clone, Copy)]
pub struct CompiledFrame<'v> {
    pub stack_pointer: usize,
    pub code: &'v Code,
}

/// The return address of the call that the frame at `stack_pointer` is in.
pub fn return_address(stack_pointer: usize) -> *mut usize {
    ptr::with_exposed_provenance_mut(stack_pointer - 8)
}

impl Frames {
    /// The frames from `stack_pointer` up to `end`.
    ///
    /// # Safety
    ///
    /// They are the compiled frames of one entry, and stay while the iterator is used.
    pub unsafe fn between<'v>(
        &self,
        mut stack_pointer: usize,
        end: usize,
    ) -> impl Iterator<Item = CompiledFrame<'v>> {
        let mut last: Option<&Code> = None;
        std::iter::from_fn(move || {
            // SAFETY: the caller vouches for the frames.
            let address = (stack_pointer < end).then(|| unsafe { return_address(stack_pointer).read() })?;
            // SAFETY: as above.
            let code = last
                .filter(|code| code.contains(address))
                .unwrap_or_else(|| unsafe { self.index.containing(address) });
            let frame = CompiledFrame { stack_pointer, code };
            (last, stack_pointer) = (Some(code), frame.caller());
            Some(frame)
        })
    }

    /// Visits every compiled frame of `thread`, which is this one or is parked.
    fn for_each(&self, thread: &Thread, mut visit: impl FnMut(CompiledFrame)) {
        let (mut record, mut exit) = (thread.top.get().cast::<Link>(), thread.exit.get());
        // SAFETY: the records are those of calls that have not returned, and each entry's frames
        // start where compiled code last called out before the next entry.
        unsafe {
            while let Some(link) = record.as_ref() {
                if link.target.is_null() {
                    let entry = &*record.cast::<Entry>();
                    self.between(exit, entry.stack_pointer).for_each(&mut visit);
                    exit = entry.outer_exit;
                }
                record = link.outer;
            }
        }
    }

    pub fn take_assignments(&self, frame: CompiledFrame) -> Vec<Assignment> {
        self.assignments.lock().remove(&frame.stack_pointer).unwrap_or_default()
    }
}

/// Drops the assignments to this thread's frames below `end`, which a panic has abandoned.
pub fn forget_below(cx: &Cx, end: usize) {
    let abandoned = cx.thread().stack.start..end;
    cx.shared()
        .service::<Frames>()
        .assignments
        .lock()
        .retain(|stack_pointer, _| !abandoned.contains(stack_pointer));
}

impl Service for Frames {
    fn trace(&self, tracer: &mut Tracer) {
        self.assignments.lock().values().flatten().for_each(|assignment| tracer.ambiguous(assignment.word));
    }

    fn trace_stack(&self, thread: &Thread, tracer: &mut Tracer) {
        // SAFETY: the index holds only live cells.
        self.for_each(thread, |frame| unsafe { tracer.value(address_of(frame.code) as u64) });
    }

    fn leave_invalid_code(&self, cx: &Cx) {
        self.for_each(cx.thread(), |frame| {
            if !frame.code.is_valid() {
                frame.evict();
            }
        });
    }
}

impl<'v> CompiledFrame<'v> {
    /// The frame that has called the running helper.
    ///
    /// # Safety
    ///
    /// One has.
    pub unsafe fn innermost(cx: &Cx) -> CompiledFrame<'v> {
        // SAFETY: the caller vouches for the frame.
        let mut frames =
            unsafe { cx.shared().service::<Frames>().between(cx.thread().exit.get(), usize::MAX) };
        frames.next().expect("the range has no end")
    }

    /// The stack pointer of its caller.
    pub fn caller(self) -> usize {
        self.stack_pointer + self.code.frame_size()
    }

    pub fn site(self) -> &'v Site {
        // SAFETY: the frame is in a call.
        self.code.site(unsafe { return_address(self.stack_pointer).read() })
    }

    /// Makes the frame go on in the interpreter once its call returns.
    pub fn evict(self) {
        let eviction = self.code.start() + self.site().eviction as usize;
        // SAFETY: the frame is in a call, and this is the stub for its site.
        unsafe { return_address(self.stack_pointer).write(eviction) }
    }

    pub fn read(self, location: Location) -> u64 {
        let registers =
            ptr::with_exposed_provenance::<Registers>(self.stack_pointer - 8 - size_of::<Registers>());
        // SAFETY: a site has values in registers only where a stub has saved them.
        unsafe {
            match location {
                Location::Int(register) => (*registers).int[usize::from(register)],
                Location::Float(register) => (*registers).float[usize::from(register)],
                Location::Stack(offset) => {
                    ptr::with_exposed_provenance::<u64>(self.stack_pointer + offset as usize).read()
                }
                Location::Const(word) => word,
            }
        }
    }

    /// The word that the interpreter would have for the site's value at `index`. `made` has the
    /// cells that exist by now, and gains those that this allocates.
    pub fn materialize(self, cx: &Cx, index: u32, made: &mut Vec<Assignment>) -> u64 {
        let StateValue { source, form } = self.site().values[index as usize];
        let word = self.read(source);
        match form {
            Form::Word => word,
            Form::Boxed(Boxed::Int) => Value::int(cx, word as i64).word(),
            Form::Boxed(Boxed::Float) => Value::float(cx, f64::from_bits(word)).word(),
            Form::Boxed(Boxed::Bool) => Value::bool(word != 0).word(),
            Form::Cell { first, words } => assigned(made, Place::Cell(first)).unwrap_or_else(|| {
                // SAFETY: the cell gets the words that compiled code has stored in it so far, and
                // the interpreter stores any others before it reaches a safepoint.
                unsafe {
                    let cell = cx.allocate_cell(8 * words as usize);
                    made.push(Assignment { place: Place::Cell(first), word: cell as u64 });
                    (0..words).for_each(|word| {
                        store_immutable(cell + 8 * word as usize, self.materialize(cx, first + word, made))
                    });
                    cell as u64
                }
            }),
        }
    }
}

fn assigned(assignments: &[Assignment], place: Place) -> Option<u64> {
    assignments.iter().find(|assignment| assignment.place == place).map(|assignment| assignment.word)
}

/// The locals of one guest frame within a compiled one.
struct CompiledLocals<'a> {
    frames: &'a Frames,
    frame: CompiledFrame<'a>,
    shape: &'a StateShape,
    depth: usize,
}

impl CompiledLocals<'_> {
    /// Lets `f` see and add to the frame's assignments. A frame that has any must not go on.
    fn with_assignments<R>(&self, f: impl FnOnce(&mut Vec<Assignment>) -> R) -> R {
        let mut assignments = self.frames.take_assignments(self.frame);
        let result = f(&mut assignments);
        if !assignments.is_empty() {
            self.frame.evict();
            self.frames.assignments.lock().insert(self.frame.stack_pointer, assignments);
        }
        result
    }
}

impl Locals for CompiledLocals<'_> {
    fn get<'v>(&self, cx: &'v Cx, slot: Slot) -> Value<'v> {
        let word = self.with_assignments(|assignments| {
            match (
                assigned(assignments, Place::Local { depth: self.depth, slot }),
                self.shape.slots[slot.index()],
            ) {
                (Some(word), _) | (None, Word::Const(word)) => word,
                (None, Word::Value(index)) => self.frame.materialize(cx, index, assignments),
            }
        });
        // SAFETY: slots hold values, and nothing is collected while the context is borrowed.
        unsafe { Value::from_word(word) }
    }

    fn set(&self, _: &Cx, slot: Slot, value: Value) {
        let place = Place::Local { depth: self.depth, slot };
        self.with_assignments(|assignments| {
            assignments.retain(|assignment| assignment.place != place);
            assignments.push(Assignment { place, word: value.word() });
        });
    }
}

/// Visits the activations of `entry`, and steps past it.
///
/// # Safety
///
/// `entry` is the walk's next record.
pub unsafe fn walk(walk: &mut Walk, entry: &Entry) {
    let (frames, exit) = (walk.cx.shared().service::<Frames>(), walk.exit);
    (walk.link, walk.exit) = (entry.link.outer, entry.outer_exit);
    // SAFETY: the caller vouches for the entry, and code keeps the targets and nodes of its states alive.
    unsafe {
        for frame in frames.between(exit, entry.stack_pointer) {
            if let SiteKind::Calling(node) = frame.site().kind {
                walk.at = ptr::with_exposed_provenance(node);
            }
            for (depth, shape) in frame.site().shape.frames().enumerate() {
                let (target, called_from) = (shape.frame.target, shape.frame.called_from);
                let locals = CompiledLocals { frames, frame, shape, depth };
                if walk
                    .visit(
                        ptr::with_exposed_provenance(target),
                        ptr::with_exposed_provenance(called_from),
                        &locals,
                    )
                    .is_break()
                {
                    return;
                }
            }
        }
        if entry.frame.is_null() {
            walk.at = entry.link.called_from;
        } else if exit < entry.stack_pointer {
            // The loop's frame has been visited in place of the interpreter's.
            while walk.link != entry.frame.cast() {
                let spent = &*walk.link.cast::<Entry>();
                (walk.link, walk.exit) = (spent.link.outer, spent.outer_exit);
            }
            let replaced = &(*entry.frame).link;
            (walk.link, walk.at) = (replaced.outer, replaced.called_from);
        }
    }
}
