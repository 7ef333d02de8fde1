//! Closures and the variables that they capture.
//!
//! A captured variable lives in a [`Captured`] cell. Its own function keeps the cell in a slot, and
//! a closure holds the cells that it uses, never a frame.

use super::Callees;
use crate::prelude::*;

/// A variable that closures share.
#[heap]
pub struct Captured {
    value: Field,
}

#[staged]
impl Captured {
    /// A variable that holds `value`.
    #[boundary]
    pub fn new(cx: &Cx, value: Value) -> &Captured {
        Captured::alloc(cx, value)
    }
}

/// A target with the values that it captured.
#[heap]
pub struct Closure {
    target: Ref<Target>,
    captures: Ref<Array>,
}

#[staged]
impl Closure {
    /// A closure of `target` over `captures`.
    #[boundary]
    pub fn new(cx: &Cx, target: &Target, captures: Values) -> &Closure {
        let array = Array::new(cx, captures.len());
        for index in 0..captures.len() {
            array.element(index).expect("the array has room").set(cx, captures.get(cx, index));
        }
        Closure::alloc(cx, target, array)
    }
}

#[staged]
impl Callees for Closure {
    #[inline(always)]
    fn target(_: &Cx, callee: Value) -> Option<&Target> {
        Some(callee.downcast::<Closure>()?.target.get())
    }

    #[boundary]
    fn not_callable(cx: &Cx, site: &Node, callee: Value) -> Thrown {
        cx.raise(site, format!("{callee:?} is not a function"))
    }
}

/// Makes a closure of `target` over the values of its children.
#[node]
pub struct MakeClosure {
    target: Ref<Target>,
    captures: Children,
}

#[staged]
impl Execute for MakeClosure {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        let mut captures = Values::EMPTY;
        for capture in &self.captures {
            let value = capture.execute(cx, frame)?;
            captures.push(cx, value);
        }
        Ok(Value::of(Closure::new(cx, self.target.get(), captures)))
    }
}

/// One of the values that the running closure captured.
#[node]
pub struct Capture {
    /// The function's [callee slot](crate::FrameLayout::callee).
    closure: Slot,
    index: usize,
}

#[staged]
impl Execute for Capture {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        if let Some(closure) = frame.get(self.closure).downcast::<Closure>()
            && let Some(capture) = closure.captures.get().element(self.index)
        {
            return Ok(capture.get(cx));
        }
        panic!("the function was not called as a closure with this capture")
    }
}

/// Makes a new captured variable.
#[node]
pub struct MakeCaptured {
    initial: Child,
}

#[specialize(initial)]
impl MakeCaptured {
    #[case]
    fn make(cx: &Cx, initial: Value) -> &Captured {
        Captured::new(cx, initial)
    }
}

/// The value of a captured variable.
#[node]
pub struct ReadCaptured {
    variable: Child,
}

#[specialize(variable)]
impl ReadCaptured {
    #[case]
    fn read(cx: &Cx, variable: &Captured) -> Value {
        variable.value.get(cx)
    }
}

/// Assigns a captured variable, and has the value that it assigned.
#[node]
pub struct WriteCaptured {
    variable: Child,
    value: Child,
}

#[specialize(variable, value)]
impl WriteCaptured {
    #[case]
    fn write(cx: &Cx, variable: &Captured, value: Value) -> Value {
        variable.value.set(cx, value);
        value
    }
}
