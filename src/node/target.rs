//! Targets: trees that can be called.

use std::any::TypeId;
use std::fmt;
use std::mem::offset_of;
use std::sync::Arc;

use lagotto_macros::{heap, node, staged};

use super::tier::interpreter_entry;
use super::{
    Child, Execute, Exit, Flow, Frame, FrameLayout, Invocation, ListSlot, Node, Slot, Tier, Unwind, poll,
};
use crate::context::Cx;
use crate::source::{Position, Source};
use crate::stage::body::Body;
use crate::stage::describe::callee_of;
use crate::stage::lower::{self, Unsupported};
use crate::stage::unrolled;
use crate::value::{Field, Host, Value, Values};

/// The interpreter descends at most this many nodes between two checks of the stack.
const UNCHECKED_DEPTH: usize = 64;

/// A function: a tree with a frame layout. It is the unit of calling, inlining and compiling.
#[heap]
pub struct Target {
    /// Where compiled code jumps to call it.
    pub(crate) entry: Field<u64>,
    #[fresh]
    pub(crate) tier: Tier,
    body: Child,
    parameters: u32,
    slot_count: u32,
    /// These three are the result slot if the function has no such slot.
    callee: Slot,
    varargs: Slot,
    tail_call: Slot,
    node_count: usize,
    name: Host<String>,
    source: Host<Option<Arc<Source>>>,
    layout: Host<FrameLayout>,
}

impl crate::value::HostData for Option<Arc<Source>> {}

impl Target {
    pub(crate) const ENTRY: usize = offset_of!(Target, entry);

    /// The function `name`, which runs `body` in a frame of `layout`. The spans of its nodes refer
    /// to `source`; a builtin has none.
    ///
    /// It returns what a [`Return`](crate::nodes::Return) gives, or else the value of `body`.
    pub fn new<'v>(
        cx: &'v Cx,
        name: &str,
        source: Option<&Arc<Source>>,
        layout: FrameLayout,
        body: &'v Node,
    ) -> &'v Target {
        let target = Target::alloc(
            cx,
            interpreter_entry(cx) as u64,
            body,
            layout.parameters,
            layout.names.len() as u32,
            layout.callee.unwrap_or(Slot::RESULT),
            layout.varargs.map_or(Slot::RESULT, |list| list.0),
            layout.tail_call.map_or(Slot::RESULT, |call| call.0),
            insert_stack_checks(cx, body),
            name.to_owned(),
            source.cloned(),
            layout,
        );
        target.body.adopt();
        target
    }

    /// A copy whose nodes have seen nothing yet.
    pub fn split<'v>(&'v self, cx: &'v Cx) -> &'v Target {
        Target::new(cx, self.name(), self.source(), self.layout().clone(), self.body(cx).clone_tree(cx))
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        self.name.get()
    }

    /// The source that it was parsed from.
    pub fn source(&self) -> Option<&Arc<Source>> {
        self.source.get().as_ref()
    }

    /// The root of its tree.
    pub fn body<'v>(&'v self, cx: &'v Cx) -> &'v Node {
        self.body.get(cx)
    }

    /// As [`Target::body`], for a caller that reaches no safepoint while it has the node.
    pub(crate) fn root(&self) -> &Node {
        self.body.current()
    }

    /// The position of `node`, which is in this function.
    pub fn position_of(&self, node: &Node) -> Option<Position> {
        Some(Position::new(self.source()?, node.span()?))
    }

    /// The function's name and the position of `node`, on one line whatever the guest called them.
    pub(crate) fn describe_place(&self, node: Option<&Node>) -> String {
        let place = match node.and_then(|node| self.position_of(node)) {
            Some(position) => format!("{} ({position})", self.name()),
            None => self.name().to_owned(),
        };
        place.escape_debug().to_string()
    }

    pub(super) fn layout(&self) -> &FrameLayout {
        self.layout.get()
    }

    #[inline(always)]
    pub(crate) fn slot_count(&self) -> usize {
        self.slot_count as usize
    }

    /// The size of the tree when it was built.
    pub(crate) fn node_count(&self) -> usize {
        self.node_count
    }

    /// Whether `run` reads the word at `index` of its invocation. A direct call passes only those.
    pub(crate) fn reads_word(&self, index: usize) -> bool {
        let inline = Invocation::FIRST_ARGUMENT..Invocation::FIRST_ARGUMENT + self.parameters as usize;
        match index {
            Invocation::TARGET => true,
            Invocation::CALLEE => self.callee != Slot::RESULT,
            _ => {
                self.varargs != Slot::RESULT
                    || self.parameters as usize > Values::INLINE
                    || inline.contains(&index)
            }
        }
    }

    /// The body IR of `run`.
    pub(crate) fn run_body() -> Result<&'static Body, &'static Unsupported> {
        lower::body(TypeId::of::<Target>(), || {
            callee_of(|(target, cx, frame, callee, arguments)| {
                Target::run__needs_staged_or_boundary(target, cx, frame, callee, arguments)
            })
        })
    }
}

#[staged]
impl Target {
    /// One activation, in a fresh frame. Its parameters flatten to an invocation.
    #[inline(always)]
    pub(super) fn run(&self, cx: &mut Cx, frame: &Frame, callee: Value, arguments: &Values) -> Exit<'_> {
        for index in unrolled(self.parameters as usize) {
            frame.set(Slot::RESULT.plus(1 + index), arguments.get(cx, index));
        }
        if self.callee != Slot::RESULT {
            frame.set(self.callee, callee);
        }
        if self.varargs != Slot::RESULT {
            self.bind_varargs(cx, frame, arguments);
        }
        match self.body.execute(cx, frame) {
            Ok(value) => Exit::Return(value),
            Err(Unwind::RETURN) => Exit::Return(frame.result()),
            Err(Unwind::ERROR) => Exit::Throw,
            // After a cleanup the compiler cannot tell which unwinding this is, and evaluates every arm.
            Err(Unwind::TAIL_CALL) if self.tail_call != Slot::RESULT => {
                let slot = self.tail_call;
                let Some(target) = frame.get(slot).downcast() else {
                    panic!("a tail call without its target")
                };
                let (callee, arguments) = (frame.get(slot.plus(1)), frame.list(ListSlot(slot.plus(2))));
                Exit::TailCall(Invocation { target, callee, arguments })
            }
            Err(_) => panic!("a jump left its function"),
        }
    }

    #[inline(never)]
    fn bind_varargs(&self, cx: &Cx, frame: &Frame, arguments: &Values) {
        frame.set_list(cx, ListSlot(self.varargs), arguments.skip(cx, self.parameters as usize));
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Keeps a deep tree from overflowing the native stack.
#[node]
struct StackCheck {
    inner: Child,
}

#[staged]
impl Execute for StackCheck {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        poll(cx, self.inner.get(cx))?;
        self.inner.execute(cx, frame)
    }
}

/// Returns the number of nodes.
fn insert_stack_checks(cx: &Cx, root: &Node) -> usize {
    let (mut pending, mut count) = (vec![(root, 0)], 0);
    while let Some((node, unchecked)) = pending.pop() {
        count += 1;
        node.visit_children(|child| {
            let inner = child.get(cx);
            let has_check = inner.downcast::<StackCheck>().is_some();
            if unchecked >= UNCHECKED_DEPTH && !has_check {
                child.initialize(cx, StackCheck::new(cx, inner));
            }
            pending.push((inner, if has_check || unchecked >= UNCHECKED_DEPTH { 0 } else { unchecked + 1 }));
        });
    }
    count
}
