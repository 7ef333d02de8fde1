//! Leaving compiled code: rebuilding the interpreter's frames, and finishing the activation in them.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;

use super::code::Code;
use super::frames::{Assignment, CompiledFrame, Frames, Place};
use super::resume::{self, Resumed};
use crate::context::Cx;
use crate::jit::abi::{Entry, Location, Site, SiteKind};
use crate::jit::backend::RETURN_REGISTER;
use crate::jit::driver;
use crate::jit::history::History;
use crate::jit::ssa::{Form, Reason, StateShape, Word};
use crate::jit::words::Words;
use crate::node::{Exit, Frame, FrameBuffer, Invocation, Node, Outcome, Target, Thrown};
use crate::stage::Portable;
use crate::stage::portable::words_of;
use crate::value::Value;
use crate::value::raw::address_of;
use crate::word::encoding;

/// The words of a compiled frame, on their way into the interpreter's.
pub struct Salvage<'a> {
    /// Each is cleared when it is taken, so that it keeps no garbage alive.
    values: &'a [Cell<u64>],
    /// The results of the call that the frame was in.
    results: Cell<Words>,
    assignments: Vec<Assignment>,
}

impl Salvage<'_> {
    pub fn take(&self, word: Word) -> u64 {
        match word {
            Word::Const(word) => word,
            Word::Value(index) => self.values[index as usize].take(),
        }
    }

    /// Fills `frame`, finishes the frames inside it, and then its own bodies. `shapes` is innermost
    /// first, and ends with this frame's.
    ///
    /// # Safety
    ///
    /// The shapes and values are those of one site, and `frame` is the innermost one.
    unsafe fn finish(
        &self,
        cx: &mut Cx,
        frame: &Frame,
        shapes: &[&StateShape],
        own_loop: Option<usize>,
    ) -> Resumed {
        let (shape, inner) = shapes.split_last().expect("a state has a frame");
        frame.slots().iter().zip(&shape.slots).for_each(|(slot, &word)| slot.set(self.take(word)));
        for &Assignment { place, word } in &self.assignments {
            if let Place::Local { depth, slot } = place
                && depth == inner.len()
            {
                frame.slots()[slot.index()].set(word);
            }
        }
        // SAFETY: the caller vouches for the shapes, and each outcome is fresh.
        unsafe {
            let results = match inner.last() {
                None => self.results.take(),
                Some(callee) => {
                    let (site, mut tail_call) =
                        (ptr::with_exposed_provenance(callee.frame.called_from), MaybeUninit::uninit());
                    words_of(self.finish_call(cx, inner, &mut tail_call).finish(cx, site, &mut tail_call))
                        .into()
                }
            };
            resume::resume(cx, frame, shape, self, results, own_loop)
        }
    }

    /// As [`Salvage::finish`], in a new frame.
    unsafe fn finish_call(
        &self,
        cx: &mut Cx,
        shapes: &[&StateShape],
        tail_call: &mut MaybeUninit<Invocation<'static>>,
    ) -> Outcome {
        let shape = &shapes.last().expect("a state has a frame").frame;
        // SAFETY: the code keeps its targets alive, and the outermost body of a call gives an exit.
        unsafe {
            let target = &*ptr::with_exposed_provenance::<Target>(shape.target);
            FrameBuffer::run(cx, ptr::with_exposed_provenance(shape.called_from), target, |cx, frame| {
                let exit = self.finish(cx, frame, shapes, None).expect("only a loop unit goes on elsewhere");
                Outcome::of(cx, Exit::read(exit.as_ptr()), tail_call)
            })
        }
    }
}

fn results(frame: CompiledFrame, site: &Site) -> Words {
    match site.kind {
        SiteKind::Leaving(_) | SiteKind::Polling => Words::new(),
        SiteKind::CallingNative => {
            let count = site.shape.step.body[site.shape.step.block].terminator.writes().len();
            (0..count as i32).map(|index| frame.read(Location::Stack(8 * index))).collect()
        }
        SiteKind::Calling(_) => words_of(match frame.read(Location::Int(RETURN_REGISTER)) {
            encoding::THROWN => Err(Thrown::PENDING),
            // SAFETY: any other outcome is a value.
            word => Ok(unsafe { Value::from_word(word) }),
        })
        .into(),
    }
}

/// Finishes the innermost compiled frame's activation in the interpreter.
///
/// # Safety
///
/// That frame has called the deoptimization stub.
pub unsafe fn deoptimize(cx: &mut Cx, tail_call: &mut MaybeUninit<Invocation<'static>>) -> Outcome {
    // SAFETY: the caller vouches for the frame, and `values` keeps its code alive from here on.
    let frame = unsafe { CompiledFrame::innermost(cx) };
    let (code, site) = (frame.code, frame.site());
    // From here the frame is gone, as far as any walk is concerned.
    cx.thread().exit.set(frame.caller());
    let mut assignments = cx.shared().service::<Frames>().take_assignments(frame);
    let own_values = site.values.iter().fold(site.values.len() as u32, |count, value| match value.form {
        Form::Cell { first, .. } => count.min(first),
        _ => count,
    });
    let values = (0..own_values).map(|index| frame.materialize(cx, index, &mut assignments));
    let values: Vec<_> = values.chain([address_of(code) as u64]).map(Cell::new).collect();
    let salvage = Salvage { values: &values, results: Cell::new(results(frame, site)), assignments };
    account(cx, code, site);

    let (shapes, unit): (Vec<_>, _) = (site.shape.frames().collect(), code.unit());
    // SAFETY: the shapes and values are the site's. A loop's entry is the innermost record, and
    // its outermost body gives a flow.
    cx.with_scanned(ptr::from_ref(&*values) as *const [u64], |cx| unsafe {
        if unit.loop_node.is_none() {
            return salvage.finish_call(cx, &shapes, tail_call);
        }
        let entry = cx.thread().top.get().cast::<Entry>().cast_mut();
        let frame = &*(*entry).frame;
        let Some(flow) = salvage.finish(cx, frame, &shapes, Some(address_of(unit.tier))) else {
            return Entry::LOOP_GOES_ON;
        };
        (*entry).flow.copy_from_slice(&flow);
        Entry::LOOP_ENDED
    })
}

/// The node that a site is in, with its guest position and its line of Rust.
fn describe(site: &Site) -> String {
    // SAFETY: the code keeps the targets and nodes of its states alive.
    let node = |address| unsafe { ptr::with_exposed_provenance::<Node>(address).as_ref() };
    // SAFETY: as above.
    let target = unsafe { &*ptr::with_exposed_provenance::<Target>(site.shape.frame.target) };
    let placed = site.shape.steps().filter_map(|step| node(step.node)).find(|node| node.span().is_some());
    let name = node(site.shape.step.node).map_or("the function's entry", Node::name);
    format!("Node {name} in {} | Rust {}", target.describe_place(placed), site.shape.step.origin())
}

/// Counts and traces the exit, and sees to it that the same one does not recur without end.
fn account(cx: &Cx, code: &Code, site: &Site) {
    let unit = code.unit();
    cx.shared().statistics.lock().deopts += 1;
    if cx.options().trace_deopt {
        let reason = match site.kind {
            SiteKind::Leaving(Reason::NotCompiled) => "a path that was not compiled",
            SiteKind::Leaving(Reason::LoopType) => "a variable entered a loop with another type",
            SiteKind::Leaving(Reason::Stress) => "deopt-alot",
            _ if !code.is_valid() => "its code was discarded",
            _ if cx.thread().has_alarm() || site.kind == SiteKind::Polling => "the thread must stop",
            _ => "a stack walk changed its frame",
        };
        cx.shared().log(format_args!("opt deopt  {unit} | Reason {reason} | {}", describe(site)));
    }
    match site.kind {
        SiteKind::Leaving(Reason::Stress) => {
            cx.thread().deopt_countdown.set(cx.options().deopt_alot.map_or(0, |period| period.get().into()));
        }
        SiteKind::Leaving(Reason::LoopType) => {
            History::update(cx, unit.tier, |history| history.may_speculate = false);
            code.discard(cx, &"a variable entered a loop with another type");
        }
        SiteKind::Leaving(Reason::NotCompiled) if code.is_valid() && code.is_left_too_often() => {
            let cause = format_args!("it keeps deoptimizing and learns nothing | {}", describe(site));
            code.discard(cx, &cause);
            // SAFETY: the code keeps the targets of its states alive.
            let culprit = unsafe { &*ptr::with_exposed_provenance::<Target>(site.shape.frame.target) };
            if ptr::eq(culprit, unit.target) {
                driver::fail(cx, unit, &cause);
            } else {
                History::update(cx, &culprit.tier, |history| history.may_inline = false);
            }
        }
        _ => {}
    }
}
