//! How a node ends: with a value, or by unwinding to a node above it.

use std::marker::PhantomData;

use lagotto_macros::{Staged, staged};

use crate::context::Cx;
use crate::stage::library::FromResidual;
use crate::stage::ops::Equatable;
use crate::stage::portable::one_word;
use crate::stage::types::{Type, WordKind};
use crate::value::raw::reinterpret;
use crate::value::{IntoValue, Value};

/// The result of running a node. The compiler turns unwinding into jumps.
pub type Flow<'v> = Result<Value<'v>, Unwind>;

/// Says that a guest error is pending on this thread. [`Cx::raise`] gives one, and `?` passes it on.
#[derive(Clone, Copy, Debug, Staged)]
pub struct Thrown(PhantomData<()>);

impl Thrown {
    pub(crate) const PENDING: Thrown = Thrown(PhantomData);
}

/// Why a node ended without a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unwind(pub(crate) u64);

one_word! {
    impl for Unwind: Type::opaque::<Unwind>(&[WordKind::Tag]), |unwind| unwind.0, |word| Unwind(word);
}

// SAFETY: it is one word.
unsafe impl Equatable for Unwind {
    #[inline(always)]
    fn equals(self, other: Unwind) -> bool {
        self == other
    }
}

#[staged]
impl Unwind {
    /// A guest error is pending.
    pub const ERROR: Unwind = Unwind(0);
    /// The function returns what [`Frame::leave`](super::Frame::leave) was given.
    pub const RETURN: Unwind = Unwind(1);
    /// The function ends in the call that [`Frame::tail_call`](super::Frame::tail_call) was given.
    pub const TAIL_CALL: Unwind = Unwind(2);
    /// The innermost loop ends.
    pub const BREAK: Unwind = Unwind(3);
    /// The innermost loop goes on to its next iteration.
    pub const CONTINUE: Unwind = Unwind(4);

    /// A jump to the label that the language has given this number.
    pub fn jump(label: u32) -> Unwind {
        // SAFETY: any word is an `Unwind`.
        unsafe { reinterpret(label as u64 + 5) }
    }

    /// The unwinding for a pending error.
    pub fn from_thrown(_: Thrown) -> Unwind {
        Unwind::ERROR
    }
}

impl From<Thrown> for Unwind {
    fn from(thrown: Thrown) -> Unwind {
        Unwind::from_thrown(thrown)
    }
}

#[staged]
impl<T: crate::stage::Staged> FromResidual<Thrown> for Result<T, Unwind> {
    fn from_residual(thrown: Thrown) -> Self {
        Err(Unwind::from_thrown(thrown))
    }
}

/// What a `#[case]` can return: something that becomes a value, or a `Result` of that.
#[staged]
#[diagnostic::on_unimplemented(
    message = "a case cannot return a `{Self}`",
    note = "return what converts to a `Value`, or a `Result` of that; for an `Option`, add `partial` or `rewrite_on_none`"
)]
pub trait IntoFlow<'v> {
    /// The flow that `self` stands for.
    fn into_flow(self, cx: &Cx) -> Flow;
}

#[staged]
#[diagnostic::do_not_recommend]
impl<'v, T: IntoValue<'v>> IntoFlow<'v> for T {
    #[inline(always)]
    fn into_flow(self, cx: &Cx) -> Flow {
        Ok(self.into_value(cx))
    }
}

#[staged]
impl<'v> IntoFlow<'v> for Thrown {
    fn into_flow(self, _: &Cx) -> Flow {
        Err(Unwind::ERROR)
    }
}

macro_rules! results {
    ($($error:ty),*) => {$(
        #[staged]
        impl<'v, T: IntoValue<'v>> IntoFlow<'v> for Result<T, $error> {
            #[inline(always)]
            fn into_flow(self, cx: &Cx) -> Flow {
                Ok(self?.into_value(cx))
            }
        }
    )*};
}
results!(Thrown, Unwind);
