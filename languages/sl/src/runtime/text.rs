//! Values as text.

use std::borrow::Cow;

use lagotto::prelude::*;

use super::{Big, Function, Type};

/// What `println` shows.
pub fn display<'v>(cx: &'v Cx, value: Value<'v>) -> Cow<'v, str> {
    if let Some(ty) = value.downcast::<Type>() {
        ty.name.as_str().into()
    } else if value.downcast::<Object>().is_some() {
        "Object".into()
    } else {
        to_str(cx, value).text(cx)
    }
}

/// What `value` is as a part of a string, or as the key of a property.
pub fn to_str<'v>(cx: &'v Cx, value: Value<'v>) -> &'v Str {
    if let Some(string) = value.downcast() {
        string
    } else if let Some(int) = value.as_int() {
        Str::new(cx, itoa::Buffer::new().format(int))
    } else if let Some(big) = value.downcast::<Big>() {
        Str::new(cx, big.get().to_string())
    } else if let Some(function) = value.downcast::<Function>() {
        function.name()
    } else if let Some(truth) = value.as_bool() {
        Str::new(cx, if truth { "true" } else { "false" })
    } else {
        Str::new(cx, if value.is_nil() { "NULL" } else { "[foreign object]" })
    }
}
