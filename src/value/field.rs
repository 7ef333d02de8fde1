//! The one-word fields of heap types.

use lagotto_macros::staged;

use super::raw::{address_of, load_field, load_immutable, store_field};
use super::{Kind, Value};
use crate::context::Cx;

/// Defines a field type that holds one word of a [`Kind`].
macro_rules! word_field {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        #[repr(transparent)]
        pub struct $name<K: Kind = Value<'static>>(
            std::sync::atomic::AtomicU64,
            std::marker::PhantomData<*const K>,
        );

        $crate::value::opaque_resident!([K: Kind] $name<K>);

        impl<K: Kind> $name<K> {
            fn holding(word: u64) -> Self {
                $name(word.into(), std::marker::PhantomData)
            }
        }

        // SAFETY: it holds one atomic word, which is traced if its kind is.
        unsafe impl<K: Kind> $crate::value::Stored for $name<K> {
            type Init<'v> = K::Of<'v>;

            #[inline(always)]
            unsafe fn store<'v>(_: &'v Cx, init: K::Of<'v>) -> Self {
                Self::holding(K::encode(init))
            }

            #[inline(always)]
            fn trace(&self, tracer: &mut $crate::heap::Tracer) {
                // SAFETY: the field has kept the word alive since it was stored.
                unsafe { $crate::value::trace_word::<K>(self.0.load(std::sync::atomic::Ordering::Relaxed), tracer) }
            }
        }

        // SAFETY: as above.
        unsafe impl<K: $crate::value::Emptiable> $crate::value::Fresh for $name<K> {
            #[inline(always)]
            unsafe fn fresh() -> Self {
                Self::holding(K::EMPTY)
            }
        }
    };
}
pub(crate) use word_field;

word_field! {
    /// A field that never changes. The compiler folds it when its cell is a constant.
    Ref
}

#[staged]
impl<K: Kind> Ref<K> {
    /// What it holds.
    #[inline(always)]
    pub fn get(&self) -> K::Of<'_> {
        // SAFETY: the word is of this kind, and lives as long as the field.
        unsafe { K::decode(load_immutable(address_of(self))) }
    }
}

word_field! {
    /// A field that can change at any time. The compiler never folds it.
    Field
}

#[staged]
impl<K: Kind> Field<K> {
    /// What it holds. That borrows from the context, since the field may let go of it.
    #[inline(always)]
    pub fn get(&self, _: &Cx) -> K::Of<'_> {
        // SAFETY: the word is of this kind, and nothing is collected while the context is borrowed.
        unsafe { K::decode(load_field(address_of(self))) }
    }

    /// Changes what it holds.
    #[inline(always)]
    pub fn set(&self, _: &Cx, value: K::Of<'_>) {
        // SAFETY: the word is of this kind.
        unsafe { store_field(address_of(self), K::encode(value)) }
    }
}
