//! The slots of a function's frame.

use std::fmt;

use lagotto_macros::{Staged, staged};

use crate::stage::Portable;
use crate::stage::ops::Equatable;
use crate::stage::portable::one_word;
use crate::stage::types::Type;
use crate::value::raw::reinterpret;
use crate::value::{HostData, Values};
use crate::word::Scalar;

/// The place of one value in a frame.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Slot(pub(super) u32);

one_word! {
    impl for Slot: Type::scalar(Scalar::U32), |slot| slot.0.into(), |word| Slot(word as u32);
}

// SAFETY: it is one word.
unsafe impl Equatable for Slot {
    fn equals(self, other: Slot) -> bool {
        self == other
    }
}

#[staged]
impl Slot {
    /// Where a function's result waits while it unwinds. The parameters follow.
    pub(crate) const RESULT: Slot = Slot(0);

    pub(super) fn plus(self, offset: usize) -> Slot {
        // SAFETY: any index is a slot, since frames check their bounds.
        unsafe { reinterpret(reinterpret::<_, u32>(self) + offset as u32) }
    }
}

impl Slot {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Debug for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

/// Some adjacent slots.
#[derive(Clone, Copy, Debug, Staged)]
pub struct Slots {
    pub(super) first: Slot,
    pub(super) count: u32,
}

impl Slots {
    /// No slots.
    pub const NONE: Slots = Slots { first: Slot::RESULT, count: 0 };

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.count == 0
    }

    /// The slots from `first` to `last`, both included.
    pub fn from_to(first: Slot, last: Slot) -> Slots {
        Slots { first, count: (last.0 + 1).saturating_sub(first.0) }
    }
}

/// The place of a list of values in a frame.
#[derive(Clone, Copy, Debug, Staged)]
pub struct ListSlot(pub(super) Slot);

/// The place of a pending tail call in a frame: its target, its callee and its arguments.
#[derive(Clone, Copy, Debug, Staged)]
pub struct TailCallSlot(pub(super) Slot);

/// The slots of a function, which its parser hands out.
///
/// Slots start as nil. Those with names are the locals that a stack walk shows, from their first
/// assignment until they are cleared.
#[derive(Clone, Debug)]
pub struct FrameLayout {
    pub(super) names: Vec<Option<Box<str>>>,
    pub(super) parameters: u32,
    pub(super) callee: Option<Slot>,
    pub(super) varargs: Option<ListSlot>,
    pub(super) tail_call: Option<TailCallSlot>,
}

impl HostData for FrameLayout {
    fn outside_bytes(&self) -> usize {
        self.names.outside_bytes()
    }
}

impl FrameLayout {
    /// The layout of a function with these parameters. Missing arguments are nil.
    pub fn new<'a>(parameters: impl IntoIterator<Item = &'a str>) -> FrameLayout {
        let names: Vec<_> =
            std::iter::once(None).chain(parameters.into_iter().map(|name| Some(name.into()))).collect();
        FrameLayout {
            parameters: names.len() as u32 - 1,
            names,
            callee: None,
            varargs: None,
            tail_call: None,
        }
    }

    /// The slot of the parameter at `index`.
    ///
    /// # Panics
    ///
    /// If there is no such parameter.
    pub fn parameter(&self, index: usize) -> Slot {
        assert!(index < self.parameters as usize, "the function has only {} parameters", self.parameters);
        Slot::RESULT.plus(1 + index)
    }

    /// The first slot called `name`, if there is one.
    pub fn find(&self, name: &str) -> Option<Slot> {
        self.names.iter().position(|slot| slot.as_deref() == Some(name)).map(|index| Slot(index as u32))
    }

    /// A new slot for the local `name`.
    pub fn local(&mut self, name: &str) -> Slot {
        self.names.push(Some(name.into()));
        Slot(self.names.len() as u32 - 1)
    }

    /// A new slot that no stack walk shows.
    pub fn temporary(&mut self) -> Slot {
        Self::reserve(&mut self.names, 1)
    }

    /// A new place for a list of values.
    pub fn list(&mut self) -> ListSlot {
        ListSlot(Self::reserve(&mut self.names, Values::WORDS))
    }

    /// The slot that holds the value that was called, such as the running closure.
    pub fn callee(&mut self) -> Slot {
        *self.callee.get_or_insert_with(|| Self::reserve(&mut self.names, 1))
    }

    /// The list of the arguments beyond the parameters.
    pub fn varargs(&mut self) -> ListSlot {
        *self.varargs.get_or_insert_with(|| ListSlot(Self::reserve(&mut self.names, Values::WORDS)))
    }

    /// The place that the function's tail calls need.
    pub fn tail_call(&mut self) -> TailCallSlot {
        *self.tail_call.get_or_insert_with(|| TailCallSlot(Self::reserve(&mut self.names, 2 + Values::WORDS)))
    }

    fn reserve(names: &mut Vec<Option<Box<str>>>, count: usize) -> Slot {
        names.resize(names.len() + count, None);
        Slot((names.len() - count) as u32)
    }
}
