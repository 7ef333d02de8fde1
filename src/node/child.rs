//! The fields that hold a node's children, and replacing what they hold.

use std::ptr;
use std::sync::atomic::Ordering;

use lagotto_macros::{Staged, heap, staged};

use super::{Flow, Frame, Node, NodeField, execute, execute_statement};
use crate::assumption::Stable;
use crate::context::Cx;
use crate::heap::{Header, HeapType, Tracer};
use crate::stage::{Iterate, Next, Unrolled};
use crate::value::raw::{address_of, reinterpret};
use crate::value::{Ref, Stored, Tail, opaque_resident, same};

/// A field that holds one child node.
#[repr(transparent)]
pub struct Child(Stable<Node>);

opaque_resident!([] Child, [] Children);

#[staged]
impl Child {
    /// Runs the child. To be compiled, `self` must be a constant.
    #[inline(always)]
    pub fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        execute(self.get(cx), cx, frame)
    }

    /// As [`Child::execute`], with the interpreter tuned for a statement rather than an operand.
    #[inline(always)]
    pub fn execute_statement(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        execute_statement(self.get(cx), cx, frame)
    }

    /// The node that it holds now.
    #[inline(always)]
    pub fn get(&self, cx: &Cx) -> &Node {
        // SAFETY: a child is a stable field.
        unsafe { reinterpret::<_, &Stable<Node>>(self) }.get(cx)
    }

    /// Puts `node` in place of the child. Activations of the old node run to their end.
    #[boundary]
    pub fn replace(&self, cx: &Cx, node: &Node) {
        self.exchange(cx, None, node);
    }
}

impl Child {
    pub(super) fn current(&self) -> &Node {
        // SAFETY: the field holds a live node.
        unsafe { reinterpret(self.0.word()) }
    }

    pub(super) fn adopt(&self) {
        self.current().holder.store(address_of(self), Ordering::Relaxed);
    }

    /// Fills the field of a tree that has not run yet.
    pub(super) fn initialize(&self, cx: &Cx, node: &Node) {
        self.0.set(cx, node);
        self.adopt();
    }

    /// Puts `new` in, if the field holds `expected` or none is given.
    fn exchange(&self, cx: &Cx, expected: Option<&Node>, new: &Node) -> bool {
        let applies = |current| expected.is_none_or(|expected| same(current, expected));
        let cause = format_args!("a node was replaced by {}", new.name());
        let old = self.0.update(cx, &cause, |current| if applies(current) { new } else { current });
        if applies(old) {
            self.adopt();
            if let (None, Some(span)) = (new.span(), old.span()) {
                new.at(span);
            }
            old.trace_rewrite(cx, format_args!("replaced by {}", new.name()));
        }
        applies(old)
    }
}

#[staged]
impl Node {
    /// Puts `node` in place of this one in its parent, and says whether it did. It does not if
    /// this one has already been replaced, as happens under recursion or with other threads.
    ///
    /// `node` may take over this one's children, but to wrap this one, use [`Child::replace`].
    #[boundary]
    pub fn replace(&self, cx: &Cx, node: &Node) -> bool {
        let holder = ptr::with_exposed_provenance::<Child>(self.holder.load(Ordering::Relaxed));
        // SAFETY: a node keeps the cell around its holder alive.
        let holder = unsafe { holder.as_ref() };
        holder.is_some_and(|holder| !node.holds(holder) && holder.exchange(cx, Some(self), node))
    }
}

impl Node {
    fn holds(&self, child: &Child) -> bool {
        let mut found = false;
        self.visit_children(|own| found |= same(own, child));
        found
    }
}

// SAFETY: it is a stable field.
unsafe impl Stored for Child {
    type Init<'v> = &'v Node;

    unsafe fn store<'v>(cx: &'v Cx, node: &'v Node) -> Child {
        // SAFETY: the caller puts it in the heap.
        Child(unsafe { Stable::store(cx, node) })
    }

    fn trace(&self, tracer: &mut Tracer) {
        self.0.trace(tracer);
    }
}

// SAFETY: it visits itself.
unsafe impl NodeField for Child {
    fn visit_children<'a>(&'a self, visit: &mut dyn FnMut(&'a Child)) {
        visit(self);
    }

    unsafe fn replicate(&self, cx: &Cx) -> Child {
        // SAFETY: the caller puts it in the heap.
        unsafe { Child::store(cx, self.get(cx)) }
    }
}

#[heap]
struct ChildList {
    children: Tail<Child>,
}

/// A field that holds a fixed number of children. The compiler unrolls a `for` loop over it.
#[repr(transparent)]
pub struct Children(Ref<ChildList>);

#[staged]
impl Children {
    /// How many children there are.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.tail().len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The child at `index`, if there is one.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&Child> {
        self.tail().get(index)
    }

    #[inline(always)]
    fn tail(&self) -> &Tail<Child> {
        // SAFETY: it is a reference to its list.
        &unsafe { reinterpret::<_, &Ref<ChildList>>(self) }.get().children
    }
}

impl Children {
    /// The children, for plain Rust.
    pub fn as_slice(&self) -> &[Child] {
        self.tail().as_slice()
    }
}

/// The state of a staged `for` loop over [`Children`].
#[derive(Clone, Copy, Staged)]
pub struct ChildIterator<'v> {
    children: &'v Children,
    next: Unrolled,
}

#[staged]
impl<'v> Iterate for &'v Children {
    type Iterator = ChildIterator<'v>;

    #[inline(always)]
    fn iterate(self) -> ChildIterator<'v> {
        ChildIterator { children: self, next: Unrolled(0) }
    }
}

#[staged]
impl<'v> Next for ChildIterator<'v> {
    type Item = &'v Child;

    #[inline(always)]
    fn next(&mut self) -> Option<&'v Child> {
        let index = self.next.0;
        self.next = Unrolled(index + 1);
        self.children.get(index as usize)
    }
}

// SAFETY: it refers to a list, which traces the children.
unsafe impl Stored for Children {
    type Init<'v> = Vec<&'v Node>;

    unsafe fn store<'v>(cx: &'v Cx, nodes: Vec<&'v Node>) -> Children {
        // SAFETY: the header is right, every child is written, and the caller puts the result in the heap.
        unsafe {
            let children = nodes.into_iter().map(|node| Child::store(cx, node));
            let list = Tail::place(cx, children, |children| ChildList {
                __header: Header::new(ChildList::CLASS),
                children,
            });
            Children(Ref::store(cx, list))
        }
    }

    fn trace(&self, tracer: &mut Tracer) {
        self.0.trace(tracer);
    }
}

// SAFETY: it visits each child.
unsafe impl NodeField for Children {
    fn visit_children<'a>(&'a self, visit: &mut dyn FnMut(&'a Child)) {
        self.as_slice().iter().for_each(visit);
    }

    unsafe fn replicate(&self, cx: &Cx) -> Children {
        // SAFETY: the caller puts it in the heap.
        unsafe { Children::store(cx, self.as_slice().iter().map(|child| child.get(cx)).collect()) }
    }
}
