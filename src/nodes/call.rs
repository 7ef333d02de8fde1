//! Calls.

use std::marker::PhantomData;

use crate::prelude::*;

/// What a language can call.
#[staged]
pub trait Callees: 'static {
    /// The target that a call of `callee` runs, if it can be called.
    fn target(cx: &Cx, callee: Value) -> Option<&Target>;

    /// Raises the error for calling anything else.
    fn not_callable(cx: &Cx, site: &Node, callee: Value) -> Thrown;
}

/// Evaluates a callee and then its arguments, and finds its target.
#[staged]
#[inline(always)]
fn prepare<C: Callees>(
    cx: &mut Cx,
    frame: &Frame,
    (site, callee, arguments, failed): (&Node, &Child, &Children, &BranchProfile),
    values: &mut Values,
) -> Result<(&Target, Value), Unwind> {
    let callee = callee.execute(cx, frame)?;
    for argument in arguments {
        let value = argument.execute(cx, frame)?;
        values.push(cx, value);
    }
    let Some(target) = C::target(cx, callee) else {
        failed.enter(cx);
        return Err(C::not_callable(cx, site, callee))?;
    };
    Ok((target, callee))
}

/// Calls a value, through an inline cache.
#[node]
pub struct Call<C: Callees> {
    callee: Child,
    arguments: Children,
    #[fresh]
    site: CallSite,
    #[fresh]
    failed: BranchProfile,
    #[fresh]
    callees: PhantomData<fn() -> C>,
}

#[staged]
impl<C: Callees> Execute for Call<C> {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        let mut arguments = Values::EMPTY;
        let parts = (self.node(), &self.callee, &self.arguments, &self.failed);
        let (target, callee) = prepare::<C>(cx, frame, parts, &mut arguments)?;
        Ok(self.site.call(cx, self.node(), target, callee, &arguments)?)
    }
}

/// Ends the function with a call that takes its place on the stack.
#[node]
pub struct TailCall<C: Callees> {
    slot: TailCallSlot,
    callee: Child,
    arguments: Children,
    #[fresh]
    failed: BranchProfile,
    #[fresh]
    callees: PhantomData<fn() -> C>,
}

#[staged]
impl<C: Callees> Execute for TailCall<C> {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        let mut arguments = Values::EMPTY;
        let parts = (self.node(), &self.callee, &self.arguments, &self.failed);
        let (target, callee) = prepare::<C>(cx, frame, parts, &mut arguments)?;
        frame.tail_call(cx, self.slot, target, callee, arguments)
    }
}
