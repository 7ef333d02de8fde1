//! The builtins that hot code uses. They are nodes, so they dissolve into their callers.

use lagotto::prelude::*;

use crate::runtime::{Function, Type, TypeName, type_error, undefined_function};

#[node]
pub struct New {
    class: Child,
    empty: Ref<Shape>,
}

#[specialize(class)]
impl New {
    /// Compiles to a bump of the allocation pointer and some stores.
    #[case]
    fn object(&self, cx: &Cx, _: ()) -> &Object {
        Object::new(cx, self.empty.get())
    }

    #[fallback]
    fn foreign(&self, cx: &Cx, class: Value) -> Thrown {
        undefined_function(cx, self.node(), class)
    }
}

#[node]
pub struct IsNull {
    operand: Child,
}

#[specialize(operand)]
impl IsNull {
    #[case]
    fn test(operand: Value) -> bool {
        operand.is_nil()
    }
}

#[node]
pub struct IsExecutable {
    operand: Child,
}

#[specialize(operand)]
impl IsExecutable {
    #[case]
    fn test(operand: Value) -> bool {
        operand.downcast::<Function>().is_some()
    }
}

#[node]
pub struct TypeOf {
    operand: Child,
}

#[specialize(operand)]
impl TypeOf {
    #[case]
    fn classify(cx: &Cx, operand: Value) -> Value {
        match TypeName::of(operand) {
            Some(name) => Value::of(Type::new(cx, name)),
            None => Value::NIL,
        }
    }
}

#[node]
pub struct IsInstance {
    ty: Child,
    operand: Child,
}

#[specialize(ty, operand)]
impl IsInstance {
    #[case]
    fn test(ty: &Type, operand: Value) -> bool {
        matches!(TypeName::of(operand), Some(name) if name == ty.name)
    }

    #[fallback]
    fn mismatch(&self, cx: &Cx, ty: Value, operand: Value) -> Thrown {
        type_error(cx, self.node(), "isInstance", ty, Some(operand))
    }
}
