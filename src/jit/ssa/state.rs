//! What it takes to go on in the interpreter from a point in compiled code.
//!
//! A state is an immutable *shape*, whose outer parts are shared with other states, and a flat list
//! of the values that are not constants. Passes see only the list.

use std::sync::Arc;

use super::Operand;
use crate::stage::body::{BlockId, Body, Origin, Reg};
use crate::word::Boxed;

#[derive(Clone, Debug)]
pub struct State {
    pub shape: Arc<StateShape>,
    pub values: Vec<StateValue>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StateValue<T = Operand> {
    pub source: T,
    pub form: Form,
}

/// How a value's source becomes the interpreter's word, if the state is ever used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Word,
    Boxed(Boxed),
    /// A cell that has not been allocated. Its words are this part of the state's values, which also
    /// gives it its identity.
    Cell {
        first: u32,
        words: u32,
    },
}

/// A word of a shape.
#[derive(Clone, Copy, Debug)]
pub enum Word {
    Const(u64),
    /// An index into the state's values.
    Value(u32),
}

/// The innermost guest frame.
#[derive(Debug)]
pub struct StateShape {
    pub frame: Arc<FrameShape>,
    /// Its innermost half-run body.
    pub step: Arc<Step>,
    pub slots: Box<[Word]>,
}

/// What does not change while a guest frame runs.
#[derive(Debug)]
pub struct FrameShape {
    /// The frame that it is inlined into.
    pub caller: Option<Arc<StateShape>>,
    /// The addresses of its target, and of the node that called it if it is inlined.
    pub target: usize,
    pub called_from: usize,
}

/// Where in a block a body goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Start,
    Terminator,
    /// With the results of the terminator's call.
    After,
}

/// A half-run body.
#[derive(Debug)]
pub struct Step {
    /// The body that is waiting for it in the same frame.
    pub outer: Option<Arc<Step>>,
    /// The address of its node, or zero for the body that runs a target.
    pub node: usize,
    pub body: &'static Body,
    pub block: BlockId,
    pub position: Position,
    pub registers: Box<[(Reg, Word)]>,
}

impl State {
    pub fn uses(&self) -> impl Iterator<Item = Operand> {
        self.values.iter().map(|value| value.source)
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        self.values.iter_mut().map(|value| &mut value.source)
    }
}

impl StateShape {
    /// This frame and those that it is inlined into, innermost first.
    pub fn frames(&self) -> impl Iterator<Item = &StateShape> {
        std::iter::successors(Some(self), |shape| shape.frame.caller.as_deref())
    }

    /// The half-run bodies of this frame, innermost first.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        std::iter::successors(Some(&*self.step), |step| step.outer.as_deref())
    }
}

impl Step {
    pub fn origin(&self) -> Origin {
        self.body[self.block].origin
    }
}
