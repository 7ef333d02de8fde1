//! What `typeOf` answers.

use lagotto::prelude::*;

use super::{Function, Integer};

#[derive(Clone, Copy, Debug, Staged)]
pub enum TypeName {
    Null,
    Number,
    String,
    Boolean,
    Function,
    Object,
}

#[staged]
impl TypeName {
    /// The type of `value`. A type itself has none.
    pub fn of(value: Value) -> Option<TypeName> {
        Some(match () {
            () if value.is_nil() => TypeName::Null,
            () if Integer::from_value(value).is_some() => TypeName::Number,
            () if value.as_bool().is_some() => TypeName::Boolean,
            () if value.downcast::<Str>().is_some() => TypeName::String,
            () if value.downcast::<Function>().is_some() => TypeName::Function,
            () if value.downcast::<Object>().is_some() => TypeName::Object,
            () => return None,
        })
    }
}

impl TypeName {
    pub fn as_str(self) -> &'static str {
        match self {
            TypeName::Null => "NULL",
            TypeName::Number => "Number",
            TypeName::String => "String",
            TypeName::Boolean => "Boolean",
            TypeName::Function => "Function",
            TypeName::Object => "Object",
        }
    }
}

/// A type, as a value. Each is a new one, so `isInstance` compares types and `==` does not.
#[heap]
pub struct Type {
    pub name: TypeName,
}

#[staged]
impl Type {
    #[boundary]
    pub fn new(cx: &Cx, name: TypeName) -> &Type {
        Type::alloc(cx, name)
    }
}
