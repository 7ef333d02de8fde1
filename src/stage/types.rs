//! What the compiler knows of a Rust type: how it flattens into words.

use std::any::type_name;
use std::ops::Range;
use std::rc::Rc;

use super::portable::Shim;
use crate::word::Scalar;

/// A type that staged code can hold.
///
/// Derive it for small `Copy` structs and enums. They live in registers and are never allocated.
///
/// # Safety
///
/// `ty` must describe the type truthfully. Do not implement this by hand.
#[diagnostic::on_unimplemented(
    message = "staged code cannot hold a `{Self}`",
    label = "not a staged type",
    note = "derive `Staged` for a `Copy` struct or enum, or use this type only inside a `#[boundary]` function"
)]
pub unsafe trait Staged {
    #[doc(hidden)]
    const HAS_EXCLUSIVE: bool = false;

    #[doc(hidden)]
    fn ty() -> Type;
}

/// A parameter of a staged or native function: a staged type, the context or the frame.
///
/// Those two are not [`Staged`], so that no result or `&mut` parameter can carry one out to plain
/// Rust, which could then hold a value across a collection.
///
/// # Safety
///
/// As for [`Staged`].
#[diagnostic::on_unimplemented(
    message = "staged code cannot hold a `{Self}`",
    label = "not a staged type",
    note = "derive `Staged` for a `Copy` struct or enum, or use this type only inside a `#[boundary]` function"
)]
pub unsafe trait Parameter {
    const ROLE: Role;

    fn parameter_type() -> Type;
}

impl Role {
    /// Whether one of the parameters `A` has this role.
    pub const fn is_among<A: Parameters>(self) -> bool {
        A::ROLES >> self as u8 & 1 != 0
    }
}

// SAFETY: it is the type's own description.
#[diagnostic::do_not_recommend]
unsafe impl<T: Staged> Parameter for T {
    const ROLE: Role = if T::HAS_EXCLUSIVE { Role::Exclusive } else { Role::Plain };

    fn parameter_type() -> Type {
        T::ty()
    }
}

/// What a parameter means for collections.
#[derive(Clone, Copy)]
pub enum Role {
    Plain,
    /// It lets the function collect.
    Collects,
    /// The function can store references in it, wherever its caller keeps it.
    Exclusive,
    /// It shows that the caller is staged code, which keeps everything on the stack.
    Frame,
}

/// All parameters of a function, as a tuple.
pub trait Parameters {
    /// A bit for each role that one of them has.
    const ROLES: u8;

    fn types() -> Type;
}

/// Implements [`Parameter`] for a reference of which there is only ever one, so that it takes no words.
macro_rules! ambient_parameter {
    ($($type:ty: $role:ident),*) => {$(
        // SAFETY: it has no words.
        unsafe impl $crate::stage::types::Parameter for $type {
            const ROLE: $crate::stage::types::Role = $crate::stage::types::Role::$role;

            fn parameter_type() -> $crate::stage::types::Type {
                $crate::stage::types::Type::opaque::<Self>(&[])
            }
        }
    )*};
}
pub(crate) use ambient_parameter;

/// What partial evaluation may do with one word of a flattened value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordKind {
    /// An integer or an address.
    Int,
    /// A float.
    Float,
    /// A boolean or a discriminant. Paths that hold different constants in one stay apart.
    Tag,
    /// A guest value. Paths that hold different constant booleans in one stay apart.
    Value,
    /// The counter of a loop that is unrolled.
    Unrolled,
    /// The state of a loop that gets one copy for each state.
    Label,
}

/// A flattened type. A reference has the type of its referent.
#[derive(Clone)]
pub struct Type {
    layout: Rc<Layout>,
    /// Whether this is `&mut`, so that it names the caller's registers rather than a copy.
    pub(super) exclusive: bool,
}

struct Layout {
    name: &'static str,
    words: Vec<WordKind>,
    structure: Structure,
}

pub(super) enum Structure {
    Scalar(Scalar),
    /// Words that only intrinsics look into.
    Opaque,
    Record(Vec<Member>),
    /// The discriminant, then the members of every variant in turn.
    Enum(Vec<Variant>),
    Array(Type),
    /// The address of something that lives in memory.
    Resident(Vec<ResidentField>),
}

pub(super) struct Member {
    pub name: &'static str,
    pub ty: Type,
    pub words: Range<usize>,
}

pub(super) struct Variant {
    pub name: &'static str,
    pub members: Vec<Member>,
}

/// A field of a type that lives in memory.
pub struct ResidentField {
    /// The field's name.
    pub name: &'static str,
    /// Its distance from the start of the type.
    pub offset: usize,
    /// Its type.
    pub ty: fn() -> Type,
    /// For plain data, a function from its address to its words.
    pub read: Option<Shim>,
}

/// The names and types of the fields of a struct or variant.
pub type Fields<'a> = &'a [(&'static str, Type)];

const TUPLE_FIELDS: [&str; 12] = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11"];

fn append(words: &mut Vec<WordKind>, fields: Fields) -> Vec<Member> {
    let place = |(name, ty): &(&'static str, Type)| {
        let start = words.len();
        words.extend(ty.words());
        Member { name, ty: ty.clone(), words: start..words.len() }
    };
    fields.iter().map(place).collect()
}

impl Type {
    fn new(name: &'static str, words: Vec<WordKind>, structure: Structure) -> Type {
        Type { layout: Rc::new(Layout { name, words, structure }), exclusive: false }
    }

    pub(crate) fn scalar(scalar: Scalar) -> Type {
        let kind = match scalar {
            Scalar::Bool => WordKind::Tag,
            Scalar::F32 | Scalar::F64 => WordKind::Float,
            _ => WordKind::Int,
        };
        Type::new("a primitive", vec![kind], Structure::Scalar(scalar))
    }

    pub(crate) fn opaque<T: ?Sized>(words: &[WordKind]) -> Type {
        Type::new(type_name::<T>(), words.to_vec(), Structure::Opaque)
    }

    /// A struct with one `u32` field, `0`, that partial evaluation treats as `kind`.
    pub(crate) fn marked<T>(kind: WordKind) -> Type {
        let member = Member { name: "0", ty: Type::scalar(Scalar::U32), words: 0..1 };
        Type::new(type_name::<T>(), vec![kind], Structure::Record(vec![member]))
    }

    /// A struct with these fields.
    pub fn record(name: &'static str, fields: Fields) -> Type {
        let mut words = Vec::new();
        let members = append(&mut words, fields);
        Type::new(name, words, Structure::Record(members))
    }

    /// An enum with these variants.
    pub fn enumeration(name: &'static str, variants: &[(&'static str, Fields)]) -> Type {
        let mut words = vec![WordKind::Tag];
        let variants = variants
            .iter()
            .map(|&(name, fields)| Variant { name, members: append(&mut words, fields) })
            .collect();
        Type::new(name, words, Structure::Enum(variants))
    }

    /// A type that lives in memory, with these fields.
    pub fn resident(name: &'static str, fields: Vec<ResidentField>) -> Type {
        Type::new(name, vec![WordKind::Int], Structure::Resident(fields))
    }

    pub(super) fn tuple(elements: impl IntoIterator<Item = Type>) -> Type {
        Type::record("a tuple", &TUPLE_FIELDS.into_iter().zip(elements).collect::<Vec<_>>())
    }

    pub(super) fn array(element: Type, len: usize) -> Type {
        Type::new("an array", element.words().repeat(len), Structure::Array(element))
    }

    pub(super) fn name(&self) -> &'static str {
        self.layout.name
    }

    pub(super) fn words(&self) -> &[WordKind] {
        &self.layout.words
    }

    pub(super) fn structure(&self) -> &Structure {
        &self.layout.structure
    }

    pub(super) fn members(&self) -> &[Member] {
        match self.structure() {
            Structure::Record(members) => members,
            _ => &[],
        }
    }

    pub(super) fn as_scalar(&self) -> Option<Scalar> {
        match *self.structure() {
            Structure::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }
}

// SAFETY: a shared reference to flat data is the data, which nothing can change meanwhile, and a
// reference to a resident is its address.
unsafe impl<T: Staged + ?Sized> Staged for &T {
    fn ty() -> Type {
        Type { exclusive: false, ..T::ty() }
    }
}

// SAFETY: lowering passes the referent's own registers for an exclusive type.
unsafe impl<T: Staged> Staged for &mut T {
    const HAS_EXCLUSIVE: bool = true;

    fn ty() -> Type {
        let ty = T::ty();
        Type { exclusive: !ty.words().is_empty(), ..ty }
    }
}
