//! Trees of nodes, and the interpreter that runs them.
//!
//! Nodes are heap cells. A running node is kept alive by the native stack, so it can be replaced at
//! any time, by any thread, and trees are reclaimed like all else.

mod child;
mod error;
mod field;
mod flow;
mod frame;
mod invoke;
mod layout;
mod local;
mod loop_site;
mod safepoint;
mod specialization;
mod stack;
mod target;
mod tier;
mod tree;

use std::any::TypeId;
use std::fmt::Debug;
use std::mem::offset_of;
use std::ptr;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

pub use child::{Child, Children};
pub use error::{Caught, ErrorKind, GuestError, TraceEntry};
pub use field::{NodeField, Showable, Shown, Unshowable};
pub use flow::{Flow, IntoFlow, Thrown, Unwind};
pub use frame::Frame;
pub(crate) use frame::{FrameBuffer, Link};
pub use invoke::{CallSite, call};
pub(crate) use invoke::{Exit, Invocation, Outcome, interpret};
use lagotto_macros::{intrinsic, staged};
pub use layout::{FrameLayout, ListSlot, Slot, Slots, TailCallSlot};
pub use local::{Constant, ReadLocal, WriteLocal};
pub use loop_site::LoopSite;
pub(crate) use safepoint::attend;
pub use safepoint::poll;
use specialization::CacheEntry;
pub use specialization::Unspecialized;
pub use stack::Activation;
pub(crate) use stack::{Locals, Walk};
pub use target::Target;
pub(crate) use tier::{Compiler, Tier, install_compiler};

use crate::assumption::Stable;
use crate::context::Cx;
use crate::heap::{Class, Header, Managed, Tracer};
use crate::source::Span;
use crate::stage::Staged;
use crate::stage::body::{Body, Effect, Intrinsic};
use crate::stage::describe::{Callee, callee_of};
use crate::stage::lower::{self, Unsupported};
use crate::stage::portable::Resident;
use crate::stage::types::Type;
use crate::value::raw::reinterpret;
use crate::value::{Fresh, Stored};

/// What a node does. This one method is the interpreter, the input of the compiler, and what
/// deoptimization resumes. Implement it in a `#[staged]` block, or let `#[specialize]` do so.
#[staged]
#[diagnostic::on_unimplemented(
    message = "the node `{Self}` does not say what it does",
    note = "add `#[staged] impl Execute for {Self}`, or `#[specialize(children…)] impl {Self}`"
)]
pub trait Execute {
    /// Runs the node in `frame`.
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow;
}

/// A struct that is a node. `#[node]` implements it.
///
/// # Safety
///
/// It starts with a [`Node`] of its class.
pub unsafe trait NodeType: Managed + Execute {
    #[doc(hidden)]
    const CLASS: &'static NodeClass;

    #[doc(hidden)]
    fn visit_children<'a>(&'a self, visit: &mut dyn FnMut(&'a Child));

    #[doc(hidden)]
    fn describe_fields(&self, describe: &mut dyn FnMut(&str, &dyn Debug));

    /// A copy that has seen nothing, and shares the children.
    ///
    /// # Safety
    ///
    /// The result must go straight into the heap.
    #[doc(hidden)]
    unsafe fn replicate(&self, cx: &Cx) -> Self;
}

type ExecuteFn = for<'v> unsafe fn(&'v Node, &'v mut Cx, &'v Frame) -> Flow<'v>;
type DescribeFn = unsafe fn(&Node, &mut dyn FnMut(&str, &dyn Debug));

/// The type of a node.
#[repr(C)]
pub struct NodeClass {
    class: Class,
    id: TypeId,
    cases: &'static [&'static str],
    describe: fn() -> Callee,
    visit_children: for<'a> unsafe fn(&'a Node, &mut dyn FnMut(&'a Child)),
    describe_fields: DescribeFn,
    replicate: for<'v> unsafe fn(&Node, &'v Cx) -> &'v Node,
}

impl NodeClass {
    /// The class of `T`, whose `#[case]`s have these names.
    pub const fn of<T: NodeType>(name: &'static str, cases: &'static [&'static str]) -> NodeClass {
        let mut class = Class::of::<T>(name);
        // SAFETY: each function is only called with a live node of this class.
        unsafe {
            class.trace = |cell, tracer| {
                let node = &*cell.cast::<Node>();
                node.trace(tracer);
                node.cast::<T>().trace(tracer);
            };
            NodeClass {
                class,
                id: TypeId::of::<T>(),
                cases,
                describe: || {
                    callee_of(|(node, cx, frame)| T::execute__needs_staged_or_boundary(node, cx, frame))
                },
                visit_children: |node, visit| node.cast::<T>().visit_children(visit),
                describe_fields: |node, describe| node.cast::<T>().describe_fields(describe),
                replicate: |node, cx| Node::place(cx, node.cast::<T>().replicate(cx)),
            }
        }
    }

    pub(crate) fn body(&self) -> Result<&'static Body, &'static Unsupported> {
        lower::body(self.id, self.describe)
    }
}

/// The nodes that the interpreter runs without an indirect call.
#[derive(Clone, Copy)]
enum Fused {
    No,
    ReadLocal,
    Constant,
    /// Only where it is a statement, to keep every other parent small.
    WriteLocal,
}

/// Any node.
#[repr(C)]
pub struct Node {
    header: Header,
    execute: ExecuteFn,
    fused: Fused,
    /// The bits that `#[specialize]` keeps.
    state: Stable<u64>,
    cache: Stable<Option<CacheEntry>>,
    /// The address of the child field that it was last put in, or zero.
    holder: AtomicUsize,
    span: AtomicU64,
}

const NO_SPAN: u64 = u64::MAX;

// SAFETY: these are its fields.
unsafe impl Staged for Node {
    fn ty() -> Type {
        let state = Stable::<u64>::describe("state", offset_of!(Node, state));
        Type::resident(
            "Node",
            vec![state, Stable::<Option<CacheEntry>>::describe("cache", offset_of!(Node, cache))],
        )
    }
}

// SAFETY: only `header` makes one, for the heap.
unsafe impl Resident for Node {}

// SAFETY: it starts with a header, and its class traces the rest of the cell.
unsafe impl Managed for Node {
    fn trace(&self, tracer: &mut Tracer) {
        self.cache.trace(tracer);
        tracer.ambiguous(self.holder.load(Ordering::Relaxed) as u64);
    }
}

impl Node {
    /// # Safety
    ///
    /// It must go into a `T`, which must go straight to [`Node::place`].
    #[doc(hidden)]
    pub unsafe fn header<T: NodeType>() -> Node {
        let is = |other| TypeId::of::<T>() == other;
        let fused = match () {
            () if is(TypeId::of::<ReadLocal>()) => Fused::ReadLocal,
            () if is(TypeId::of::<Constant>()) => Fused::Constant,
            () if is(TypeId::of::<WriteLocal>()) => Fused::WriteLocal,
            () => Fused::No,
        };
        // SAFETY: the caller puts it in a `T` in the heap, so `execute` is called with that.
        unsafe {
            Node {
                header: Header::new(&*ptr::from_ref(T::CLASS).cast()),
                execute: |node, cx, frame| node.cast::<T>().execute(cx, frame),
                fused,
                state: Fresh::fresh(),
                cache: Fresh::fresh(),
                holder: AtomicUsize::new(0),
                span: AtomicU64::new(NO_SPAN),
            }
        }
    }

    /// Moves a node into the heap.
    ///
    /// # Safety
    ///
    /// As for [`Cx::place`].
    #[doc(hidden)]
    pub unsafe fn place<T: NodeType>(cx: &Cx, node: T) -> &Node {
        // SAFETY: the caller vouches for it.
        let node = unsafe { cx.place(node) };
        node.visit_children(&mut Child::adopt);
        node.node()
    }

    /// # Safety
    ///
    /// The node is a `T`.
    #[inline(always)]
    unsafe fn cast<T: NodeType>(&self) -> &T {
        // SAFETY: the caller vouches for it.
        unsafe { reinterpret(self) }
    }

    pub(crate) fn class(&self) -> &'static NodeClass {
        // SAFETY: the class of a node is the first field of a `NodeClass`.
        unsafe { &*ptr::with_exposed_provenance(ptr::from_ref(self.header.class).expose_provenance()) }
    }

    /// Visits the fields that hold its children, in order.
    pub fn visit_children<'a>(&'a self, mut visit: impl FnMut(&'a Child)) {
        // SAFETY: the function is that of the node's own class.
        unsafe { (self.class().visit_children)(self, &mut visit) }
    }

    fn describe_fields(&self, describe: &mut dyn FnMut(&str, &dyn Debug)) {
        // SAFETY: the function is that of the node's own class.
        unsafe { (self.class().describe_fields)(self, describe) }
    }

    fn replicate<'v>(&self, cx: &'v Cx) -> &'v Node {
        // SAFETY: the function is that of the node's own class.
        unsafe { (self.class().replicate)(self, cx) }
    }

    /// The name of its type.
    pub fn name(&self) -> &'static str {
        self.header.class.name
    }

    /// The node as a `T`, if it is one.
    pub fn downcast<T: NodeType>(&self) -> Option<&T> {
        // SAFETY: the class says that it is.
        (self.class().id == TypeId::of::<T>()).then(|| unsafe { self.cast() })
    }

    /// Gives the node its place in the source of its function.
    pub fn at(&self, span: impl Into<Span>) -> &Node {
        let Span { start, end } = span.into();
        self.span.store(u64::from(start) << 32 | u64::from(end), Ordering::Relaxed);
        self
    }

    /// Its place in the source of its function, if it was given one.
    pub fn span(&self) -> Option<Span> {
        let bits = self.span.load(Ordering::Relaxed);
        (bits != NO_SPAN).then_some(Span { start: (bits >> 32) as u32, end: bits as u32 })
    }
}

/// Runs `node`. The compiler evaluates the node's body in place of this call.
#[intrinsic(Intrinsic::Effect(Effect::Execute))]
#[inline(always)]
pub(crate) fn execute(node: &Node, cx: &mut Cx, frame: &Frame) -> Flow {
    // SAFETY: `header` chose `fused` and `execute` for the node's type.
    unsafe {
        match node.fused {
            Fused::ReadLocal => node.cast::<ReadLocal>().execute(cx, frame),
            Fused::Constant => node.cast::<Constant>().execute(cx, frame),
            Fused::No | Fused::WriteLocal => (node.execute)(node, cx, frame),
        }
    }
}

/// As [`execute`], for a node that is more likely an assignment than an operand.
#[intrinsic(Intrinsic::Effect(Effect::Execute))]
#[inline(always)]
fn execute_statement(node: &Node, cx: &mut Cx, frame: &Frame) -> Flow {
    // SAFETY: `header` chose `fused` and `execute` for the node's type.
    unsafe {
        match node.fused {
            Fused::WriteLocal => node.cast::<WriteLocal>().execute(cx, frame),
            _ => (node.execute)(node, cx, frame),
        }
    }
}

/// What every `#[node]` struct can do.
#[staged]
pub trait NodeMethods: NodeType {
    /// This node, as any node.
    #[inline(always)]
    fn node(&self) -> &Node {
        // SAFETY: a node starts with a `Node`.
        unsafe { reinterpret(self) }
    }
}

impl<T: NodeType> NodeMethods for T {}
