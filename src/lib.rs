//! Truffle for Rust.
extern crate self as lagotto;

mod assumption;
mod context;
mod engine;
mod heap;
mod jit;
#[cfg(feature = "launcher")]
pub mod launcher;
mod node;
pub mod nodes;
mod object;
mod os;
mod source;
mod stage;
mod value;
mod word;

pub use assumption::{Assumption, BranchProfile, ConditionProfile, CyclicAssumption, Stable, ValueProfile};
pub use context::{Cx, Dump, Options, Statistics, Streams};
pub use engine::{Context, Language};
pub use heap::{HeapType, Managed};
pub use lagotto_macros::{Staged, boundary, heap, node, part, specialize, staged};
pub use node::{
    Activation, CallSite, Caught, Child, Children, ErrorKind, Execute, Flow, Frame, FrameLayout, GuestError,
    IntoFlow, ListSlot, LoopSite, Node, NodeMethods, NodeType, Slot, Slots, TailCallSlot, Target, Thrown,
    TraceEntry, Unwind, call, poll,
};
pub use object::{Object, Property, Shape, Str, Table};
pub use source::{Position, Source, Span, SyntaxError};
pub use stage::{Iterate, Label, Next, Portable, Staged, Unrolled, deoptimize, unrolled};
pub use value::{Array, Field, FromValue, Host, HostData, IntoValue, Kind, Ref, Root, Value, Values, same};

/// What the nodes of a language need.
pub mod prelude {
    pub use crate::stage::library::{FloatMethods, IntegerMethods, OptionMethods, ResultMethods};
    pub use crate::{
        Array, Assumption, BranchProfile, CallSite, Caught, Child, Children, ConditionProfile, Cx,
        CyclicAssumption, Execute, Field, Flow, Frame, FrameLayout, FromValue, Host, HostData, IntoValue,
        Label, ListSlot, LoopSite, Node, NodeMethods, Object, Property, Ref, Root, Shape, Slot, Slots,
        Stable, Staged, Str, Table, TailCallSlot, Target, Thrown, Unwind, Value, ValueProfile, Values,
        boundary, deoptimize, heap, node, part, poll, same, specialize, staged, unrolled,
    };
}

/// What the macros' output refers to. It is no part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::heap::{Class, Embedded, Header, HeapTypesCannotImplementDrop, Tracer};
    pub use crate::node::{NodeClass, NodeField, Showable, Shown, Unshowable, Unspecialized};
    pub use crate::stage::body::INTERPRETED;
    pub use crate::stage::describe::{
        Describe, Lent, PlainFunction, Request, StagedTypesCannotImplementDeref, Twin, Witness, body,
        check_boundary_argument, diverge, native, staged,
    };
    pub use crate::stage::library::{FromResidual, Range, Try};
    pub use crate::stage::portable::{Resident, put, take};
    pub use crate::stage::types::Type;
    pub use crate::stage::{ops, syntax};
    pub use crate::value::{Fresh, Stored};
    pub use crate::*;
}
