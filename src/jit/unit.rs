//! What gets compiled: a function, or one loop of a running one.

use std::{fmt, ptr};

use crate::heap::Tracer;
use crate::node::{Node, Target, Tier};

#[derive(Clone, Copy)]
pub struct Unit<'v> {
    pub target: &'v Target,
    pub loop_node: Option<&'v Node>,
    pub tier: &'v Tier,
}

/// A unit by its addresses, for keeping outside the heap.
#[derive(Clone, Copy, PartialEq)]
pub struct UnitAddresses([usize; 3]);

impl<'v> Unit<'v> {
    pub fn function(target: &'v Target) -> Unit<'v> {
        Unit { target, loop_node: None, tier: &target.tier }
    }

    pub fn addresses(self) -> UnitAddresses {
        let node = self.loop_node.map_or(ptr::null(), ptr::from_ref);
        UnitAddresses([
            ptr::from_ref(self.target).expose_provenance(),
            node.expose_provenance(),
            ptr::from_ref(self.tier).expose_provenance(),
        ])
    }
}

impl UnitAddresses {
    /// # Safety
    ///
    /// It has been traced in every collection since it was made.
    pub unsafe fn get<'v>(self) -> Unit<'v> {
        let [target, node, tier] = self.0;
        // SAFETY: the caller vouches that they are alive.
        unsafe {
            let loop_node = ptr::with_exposed_provenance::<Node>(node).as_ref();
            Unit {
                target: &*ptr::with_exposed_provenance(target),
                loop_node,
                tier: &*ptr::with_exposed_provenance(tier),
            }
        }
    }

    pub fn trace(self, tracer: &mut Tracer) {
        self.0.into_iter().for_each(|address| tracer.ambiguous(address as u64));
    }
}

impl fmt::Display for Unit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.loop_node {
            Some(node) => write!(f, "loop in {}", self.target.describe_place(Some(node))),
            None => f.write_str(&self.target.describe_place(Some(self.target.root()))),
        }
    }
}
