//! What can be a field of a node.

use std::fmt::Debug;

use super::Child;
use crate::assumption::Stable;
use crate::context::Cx;
use crate::stage::Portable;
use crate::value::{Field, Host, HostData, Kind, Ref, Stored};

/// The type of a field of a `#[node]`: a stored type that can be copied along with its tree.
///
/// # Safety
///
/// As for [`Stored`].
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be a field of a node",
    note = "trees can be cloned, so the data in a `Host` field must be `Clone`"
)]
pub unsafe trait NodeField: Stored {
    #[doc(hidden)]
    fn visit_children<'a>(&'a self, _visit: &mut dyn FnMut(&'a Child)) {}

    /// # Safety
    ///
    /// The result must go straight into the heap.
    #[doc(hidden)]
    unsafe fn replicate(&self, cx: &Cx) -> Self;
}

macro_rules! copied {
    ($([$($generics:tt)*] $type:ty: |$field:ident, $cx:ident| $contents:expr;)*) => {$(
        // SAFETY: it has no children.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($generics)*> NodeField for $type {
            unsafe fn replicate(&self, $cx: &Cx) -> Self {
                let $field = self;
                let contents = $contents;
                // SAFETY: the caller puts it in the heap.
                unsafe { Self::store($cx, contents) }
            }
        }
    )*};
}
copied! {
    [T: Portable + 'static] T: |data, cx| *data;
    [T: HostData + Clone] Host<T>: |host, cx| host.get().clone();
    [K: Kind] Ref<K>: |field, cx| field.get();
    [K: Kind] Field<K>: |field, cx| field.get(cx);
    [K: Kind] Stable<K>: |field, cx| field.get(cx);
}

/// A field that a printed tree shows if it is `Debug`. Method resolution tries [`Showable`] first.
pub struct Shown<'a, T>(pub &'a T);

/// Shows a field.
pub trait Showable {
    /// Passes the field to `describe`.
    fn show(&self, name: &str, describe: &mut dyn FnMut(&str, &dyn Debug));
}

impl<T: Debug> Showable for Shown<'_, T> {
    fn show(&self, name: &str, describe: &mut dyn FnMut(&str, &dyn Debug)) {
        describe(name, self.0);
    }
}

/// Passes over a field.
pub trait Unshowable {
    /// Does nothing.
    fn show(&self, _: &str, _: &mut dyn FnMut(&str, &dyn Debug)) {}
}

impl<T> Unshowable for &Shown<'_, T> {}

impl<K: Kind> Debug for Ref<K>
where
    for<'v> K::Of<'v>: Debug,
{
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.get().fmt(f)
    }
}
