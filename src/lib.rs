//! Truffle for Rust: write an AST interpreter, and get an optimizing JIT, a garbage collector and
//! safepoints for it.
//!
//! A language is a set of [nodes](macro@node) and a parser that builds trees of them. What a node does is
//! written once, in [staged](macro@staged) Rust or as [cases](macro@specialize). The interpreter runs that
//! code, the compiler partially evaluates it for each hot tree, and deoptimization resumes it.
//!
//! | To | Use |
//! |---|---|
//! | write nodes | [`prelude`], and the stock [`nodes`] |
//! | define guest data | [`Value`], [`heap`](macro@heap), [`Str`], [`Object`] |
//! | call any Rust | [`boundary`](macro@boundary), [`Root`] |
//! | speculate | [`Stable`], [`Assumption`], [`BranchProfile`] |
//! | run programs | [`Language`], [`Context`], and the module `launcher` |
//!
//! The guide is `docs/authoring.md`, and `examples/tiny.rs` is a whole language. Here is a function that
//! doubles its argument, called until it is compiled:
//!
//! ```
//! use lagotto::nodes::ReadLocal;
//! use lagotto::prelude::*;
//! use lagotto::{Context, Options};
//!
//! #[node]
//! struct Double {
//!     operand: Child,
//! }
//!
//! #[specialize(operand)]
//! impl Double {
//!     #[case(partial)]
//!     fn integer(operand: i64) -> Option<i64> {
//!         operand.checked_mul(2)
//!     }
//!
//!     #[case]
//!     fn float(operand: f64) -> f64 {
//!         operand * 2.0
//!     }
//! }
//!
//! let context = Context::new(Options { compile_alot: true, ..Options::default() });
//! let result = context.enter(|cx| {
//!     let layout = FrameLayout::new(["x"]);
//!     let body = Double::new(cx, ReadLocal::new(cx, layout.parameter(0)));
//!     let double = Root::<Target>::new(cx, Target::new(cx, "double", None, layout, body));
//!
//!     let mut value = Root::new(cx, Value::int(cx, 1));
//!     for _ in 0..10 {
//!         value = double.call(cx, &[value])?;
//!     }
//!     Ok(value.get(cx).as_int())
//! });
//! assert_eq!(result.unwrap(), Some(1024));
//! # #[cfg(target_arch = "x86_64")]
//! assert_eq!(context.statistics().compilations, 1);
//! ```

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
pub use node::{
    Activation, CallSite, Caught, Child, Children, ErrorKind, Execute, Flow, Frame, FrameLayout, GuestError,
    IntoFlow, ListSlot, LoopSite, Node, NodeMethods, NodeType, Slot, Slots, TailCallSlot, Target, Thrown,
    TraceEntry, Unwind, call, poll,
};
pub use object::{Object, Property, Shape, Str, Table};
pub use source::{Position, Source, Span, SyntaxError};
pub use stage::{Iterate, Label, Next, Portable, Staged, Unrolled, deoptimize, unrolled};
pub use value::{Array, Field, FromValue, Host, HostData, IntoValue, Kind, Ref, Root, Value, Values, same};

/// Makes a function, the methods of an `impl` block or those of a trait visible to the compiler, which
/// inlines them. They also run natively.
///
/// Staged code has Rust's control flow, patterns and generics, on primitives, guest references and
/// [flat types](derive@Staged). It has no closures and no recursion, and calls only staged and
/// [boundary](macro@boundary) functions. In every build, its integer arithmetic wraps. Guest references
/// in its signatures are written without lifetimes.
///
/// ```
/// use lagotto::prelude::*;
///
/// #[staged]
/// fn power(base: i64, exponent: u32) -> Option<i64> {
///     let mut result: i64 = 1;
///     for _ in 0..exponent {
///         result = result.checked_mul(base)?;
///     }
///     Some(result)
/// }
///
/// assert_eq!(power(3, 4), Some(81));
/// assert_eq!(power(2, 63), None);
/// ```
pub use lagotto_macros::staged;

/// Lets staged code call a function whose body is any Rust. Compiled code calls it too, and does not
/// look inside.
///
/// It goes on a free function, or on a method in a `#[staged]` or `#[specialize]` block. The function
/// takes and returns [`Portable`] types, and may take the context, but not the [`Frame`]. With `&Cx`
/// nothing is collected while it runs. With `&mut Cx` it may call the guest, and needs a [`Root`] for
/// what it holds meanwhile, other than its arguments.
///
/// ```
/// use lagotto::prelude::*;
///
/// #[boundary]
/// fn hexadecimal(cx: &Cx, int: i64) -> &Str {
///     Str::new(cx, format!("{int:x}"))
/// }
/// ```
pub use lagotto_macros::boundary;

/// Makes a struct a node of a tree. It must also implement [`Execute`], by hand or through
/// [`specialize`](macro@specialize).
///
/// It has the fields that a [heap type](macro@heap) can have, with its operands in [`Child`] and
/// [`Children`] fields. Its `new` takes the context and each field that is not `#[fresh]`, and returns a
/// [`&Node`](Node).
///
/// ```
/// use lagotto::prelude::*;
///
/// #[node]
/// struct Unless {
///     condition: Child,
///     body: Child,
///     #[fresh]
///     profile: ConditionProfile,
/// }
///
/// #[staged]
/// impl Execute for Unless {
///     fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
///         let condition = self.condition.execute(cx, frame)?.is_truthy();
///         if self.profile.profile(cx, condition) { Ok(Value::NIL) } else { self.body.execute(cx, frame) }
///     }
/// }
/// ```
pub use lagotto_macros::node;

/// Makes a struct a garbage-collected type that a [`Value`] can refer to.
///
/// Its fields are plain [`Portable`] data, which never changes, or a [`Ref`], [`Field`], [`Stable`],
/// [`Host`] or [part](macro@part). It gets a private `alloc`, which takes the context and each field that
/// is not `#[fresh]`. It cannot be generic or implement `Drop`.
///
/// ```
/// use lagotto::prelude::*;
///
/// #[heap]
/// struct Pair {
///     head: Ref,
///     #[fresh]
///     tail: Field<Option<Pair>>,
/// }
///
/// fn ring<'v>(cx: &'v Cx, head: Value<'v>) -> Value<'v> {
///     let pair = Pair::alloc(cx, head);
///     pair.tail.set(cx, Some(pair));
///     Value::of(pair)
/// }
/// ```
pub use lagotto_macros::heap;

/// Makes a struct a group of fields that nodes and heap types embed, as they do a [`BranchProfile`].
/// All of its fields start empty.
///
/// ```
/// use lagotto::prelude::*;
///
/// #[part]
/// struct Counter {
///     count: Field<u64>,
/// }
///
/// #[staged]
/// impl Counter {
///     fn increment(&self, cx: &Cx) {
///         self.count.set(cx, self.count.get(cx) + 1);
///     }
/// }
/// ```
pub use lagotto_macros::part;

/// Writes a node's [`Execute`] from a list of cases. It runs the children that it names, and gives their
/// values to the first active case whose parameters and guards accept them.
///
/// A case becomes active when it is first needed, and only active ones are compiled. An active case hides
/// an earlier one that is not, so cases that accept the same operands must agree.
///
/// | Attribute | Meaning |
/// |---|---|
/// | `#[case]` | A case. It is staged, unless it is also a `#[boundary]` |
/// | `#[case(guard = EXPR)]` | It accepts only if this holds |
/// | `#[case(partial)]` | If it returns `None`, these operands go on to the later cases |
/// | `#[case(rewrite_on_none)]` | If it returns `None`, the node never uses it again |
/// | `#[case(replaces = NAME)]` | Activating it removes that earlier case for good |
/// | `#[cached(EXPR)]` on a parameter | A value that is computed once for each cache entry |
/// | `#[case(assume = EXPR)]` | An entry serves for as long as this [`Assumption`] holds |
/// | `#[case(limit = N)]` | It makes at most N entries, by default 3 |
/// | `#[cast(f)]` on an operand | It also accepts what `f(cx, source)` converts |
/// | `#[fallback]` | The last method, which takes what no case would |
///
/// With no children named, it writes only the method `dispatch(cx, frame, operands…)`.
///
/// ```
/// use lagotto::prelude::*;
///
/// #[node]
/// struct ReadName {
///     object: Child,
///     key: Ref<Str>,
/// }
///
/// #[specialize(object)]
/// impl ReadName {
///     #[case(guard = same(object.shape(cx), shape), guard = !shape.is_dictionary(), limit = 2)]
///     fn cached(
///         cx: &Cx,
///         object: &Object,
///         #[cached(object.shape(cx))] shape: &Shape,
///         #[cached(shape.find(cx, self.key.get()))] property: Option<Property>,
///     ) -> Value {
///         match property {
///             Some(property) => object.read(cx, property),
///             None => Value::NIL,
///         }
///     }
///
///     #[case]
///     fn uncached(&self, cx: &Cx, object: &Object) -> Value {
///         object.get(cx, self.key.get()).unwrap_or(Value::NIL)
///     }
/// }
/// ```
pub use lagotto_macros::specialize;

/// Lets staged code hold a `Copy` struct or enum, and pass it to boundaries. Compiled code keeps its words
/// in registers.
///
/// ```
/// use lagotto::prelude::*;
///
/// #[derive(Clone, Copy, Staged)]
/// enum Key<'v> {
///     Index(i64),
///     Name(&'v Str),
/// }
///
/// #[staged]
/// fn is_first(key: Key<'_>) -> bool {
///     matches!(key, Key::Index(0))
/// }
///
/// assert!(is_first(Key::Index(0)));
/// ```
pub use lagotto_macros::Staged;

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
