//! Properties. Those with fixed names use the stock nodes, whose inline caches are worth a look.

use lagotto::nodes::Properties;
use lagotto::prelude::*;

use crate::runtime::{to_str, undefined_property};

/// Tells the stock nodes that a missing property is an error in SL.
pub struct Undefined;

#[staged]
impl Properties for Undefined {
    fn missing(cx: &Cx, site: &Node, _: Value, key: &Str) -> Result<Value, Thrown> {
        Err(undefined_property(cx, site, Value::of(key)))
    }

    fn not_writable(cx: &Cx, site: &Node, _: Value, key: &Str) -> Thrown {
        undefined_property(cx, site, Value::of(key))
    }
}

/// `receiver[key]`, where any value is a key by its text.
#[node]
pub struct ReadIndex {
    receiver: Child,
    key: Child,
}

#[specialize(receiver, key)]
impl ReadIndex {
    #[case]
    #[boundary]
    fn read(&self, cx: &Cx, object: &Object, key: Value) -> Result<Value, Thrown> {
        let key = to_str(cx, key);
        object.get(cx, key).ok_or_else(|| undefined_property(cx, self.node(), Value::of(key)))
    }

    #[fallback]
    fn mismatch(&self, cx: &Cx, _: Value, key: Value) -> Thrown {
        undefined_property(cx, self.node(), key)
    }
}

/// `receiver[key] = value`
#[node]
pub struct WriteIndex {
    receiver: Child,
    key: Child,
    value: Child,
}

#[specialize(receiver, key, value)]
impl WriteIndex {
    #[case]
    #[boundary]
    fn write(cx: &Cx, object: &Object, key: Value, value: Value) -> Value {
        object.set(cx, to_str(cx, key), value);
        value
    }

    #[fallback]
    fn mismatch(&self, cx: &Cx, _: Value, key: Value, _: Value) -> Thrown {
        undefined_property(cx, self.node(), key)
    }
}
