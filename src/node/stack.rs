//! Walking the guest stack, which looks the same in every tier.

use std::ops::ControlFlow;
use std::ptr;

use super::tier::compiler;
use super::{Frame, Link, Node, Slot, Target};
use crate::context::Cx;
use crate::source::Position;
use crate::value::Value;

/// The slots of an activation, wherever they are.
pub(crate) trait Locals {
    fn get<'v>(&self, cx: &'v Cx, slot: Slot) -> Value<'v>;
    fn set(&self, cx: &Cx, slot: Slot, value: Value);
}

impl Locals for Frame {
    fn get<'v>(&self, _: &'v Cx, slot: Slot) -> Value<'v> {
        // SAFETY: slots hold values, and nothing is collected while the context is borrowed.
        unsafe { Value::from_word(self.slots()[slot.index()].get()) }
    }

    fn set(&self, _: &Cx, slot: Slot, value: Value) {
        self.slots()[slot.index()].set(value.word());
    }
}

/// One call that has not returned: interpreted, compiled or inlined.
pub struct Activation<'v, 'walk> {
    cx: &'v Cx,
    target: &'v Target,
    at: Option<&'v Node>,
    locals: &'walk dyn Locals,
}

impl<'v> Activation<'v, '_> {
    /// The function that is running.
    pub fn target(&self) -> &'v Target {
        self.target
    }

    /// Where it is, if that is known.
    pub fn position(&self) -> Option<Position> {
        self.target.position_of(self.at?)
    }

    /// The name, slot and value of each local that has been assigned, and not cleared since.
    pub fn locals(&self) -> impl Iterator<Item = (&'v str, Slot, Value<'v>)> {
        (0..).zip(&self.target.layout().names).filter_map(|(index, name)| {
            let (name, value) = (name.as_deref()?, self.locals.get(self.cx, Slot(index)));
            (value.word() != Value::UNSET.word()).then_some((name, Slot(index), value))
        })
    }

    /// The slot of the first local called `name`, assigned or not.
    pub fn find_local(&self, name: &str) -> Option<Slot> {
        self.target.layout().find(name)
    }

    /// Assigns a local. A compiled activation goes on in the interpreter.
    ///
    /// # Panics
    ///
    /// If the function has no such slot.
    pub fn set_local(&self, slot: Slot, value: Value) {
        assert!(slot.index() < self.target.slot_count(), "a slot of another function's layout");
        self.locals.set(self.cx, slot, value);
    }
}

type Visitor<'v, 'a> = &'a mut dyn FnMut(&Activation<'v, '_>) -> ControlFlow<()>;

/// A walk in progress.
pub(crate) struct Walk<'v, 'a> {
    pub cx: &'v Cx,
    /// The next record, or null once the walk is over.
    pub link: *const Link,
    /// The stack pointer of the next compiled frame.
    pub exit: usize,
    /// The node at which the next activation is, or null.
    pub at: *const Node,
    visitor: Visitor<'v, 'a>,
}

impl Walk<'_, '_> {
    /// Visits an activation that was called from `called_from`.
    ///
    /// # Safety
    ///
    /// The target and the nodes, unless null, are alive.
    pub unsafe fn visit(
        &mut self,
        target: *const Target,
        called_from: *const Node,
        locals: &dyn Locals,
    ) -> ControlFlow<()> {
        // SAFETY: the caller vouches for them.
        let activation =
            unsafe { Activation { cx: self.cx, target: &*target, at: self.at.as_ref(), locals } };
        self.at = called_from;
        let flow = (self.visitor)(&activation);
        if flow.is_break() {
            self.link = ptr::null();
        }
        flow
    }
}

impl Cx {
    /// Visits this thread's activations, innermost first. The innermost one is taken to be `at` that node.
    pub fn walk_stack<'v>(
        &'v self,
        at: Option<&Node>,
        mut visit: impl FnMut(&Activation<'v, '_>) -> ControlFlow<()>,
    ) {
        let (link, exit) = (self.thread().top.get().cast(), self.thread().exit.get());
        let mut walk =
            Walk { cx: self, link, exit, at: at.map_or(ptr::null(), ptr::from_ref), visitor: &mut visit };
        // SAFETY: the records are those of calls that have not returned.
        unsafe {
            while let Some(link) = walk.link.as_ref() {
                let record = walk.link;
                if link.target.is_null() {
                    compiler(self).expect("only a compiler links entries").walk(&mut walk, record);
                } else {
                    walk.link = link.outer;
                    let _ = walk.visit(link.target, link.called_from, &*record.cast::<Frame>());
                }
            }
        }
    }
}
