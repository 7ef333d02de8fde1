//! Reading and writing properties with fixed names, through inline caches on shapes.

use std::marker::PhantomData;

use crate::prelude::*;

/// How many shapes a node remembers before it looks each property up afresh.
const SHAPES: usize = 4;

/// What a language does about properties that are not there.
#[staged]
pub trait Properties: 'static {
    /// The result of reading `key` from `receiver`, which lacks it or is no [`Object`].
    fn missing(cx: &Cx, site: &Node, receiver: Value, key: &Str) -> Result<Value, Thrown>;

    /// Raises the error for writing `key` to `receiver`, which is no [`Object`].
    fn not_writable(cx: &Cx, site: &Node, receiver: Value, key: &Str) -> Thrown;
}

/// The value of a property.
#[node]
pub struct ReadProperty<P: Properties> {
    receiver: Child,
    key: Ref<Str>,
    #[fresh]
    properties: PhantomData<fn() -> P>,
}

#[specialize(receiver)]
impl<P: Properties> ReadProperty<P> {
    /// Compiles to a comparison of the shape and a load.
    #[case(partial, guard = property.is_some(), guard = same(object.shape(cx), shape), limit = SHAPES)]
    #[inline(always)]
    fn cached(
        cx: &Cx,
        object: &Object,
        #[cached(object.shape(cx))] shape: &Shape,
        #[cached(shape.find(cx, self.key.get()))] property: Option<Property>,
    ) -> Option<Value> {
        Some(object.read(cx, property?))
    }

    #[case]
    fn uncached(&self, cx: &Cx, receiver: Value) -> Result<Value, Thrown> {
        if let Some(object) = receiver.downcast::<Object>()
            && let Some(value) = object.get(cx, self.key.get())
        {
            return Ok(value);
        }
        P::missing(cx, self.node(), receiver, self.key.get())
    }
}

/// Gives a property a value, and has that value.
#[node]
pub struct WriteProperty<P: Properties> {
    receiver: Child,
    key: Ref<Str>,
    value: Child,
    #[fresh]
    properties: PhantomData<fn() -> P>,
}

#[specialize(receiver, value)]
impl<P: Properties> WriteProperty<P> {
    /// The object has the property: a comparison of the shape and a store.
    #[case(partial, guard = property.is_some(), guard = same(object.shape(cx), shape), limit = SHAPES)]
    #[inline(always)]
    fn existing(
        cx: &Cx,
        object: &Object,
        value: Value,
        #[cached(object.shape(cx))] shape: &Shape,
        #[cached(shape.find(cx, self.key.get()))] property: Option<Property>,
    ) -> Option<Value> {
        object.write(cx, property?, value);
        Some(value)
    }

    /// The object gains the property: the same, and a store of its next shape.
    #[case(partial, guard = next.is_some(), guard = same(object.shape(cx), shape), limit = SHAPES)]
    #[inline(always)]
    fn added(
        cx: &Cx,
        object: &Object,
        value: Value,
        #[cached(object.shape(cx))] shape: &Shape,
        #[cached(shape.extend(cx, self.key.get()))] next: Option<(&Shape, Property)>,
    ) -> Option<Value> {
        let (shape, property) = next?;
        object.add(cx, shape, property, value);
        Some(value)
    }

    #[case]
    fn uncached(&self, cx: &Cx, receiver: Value, value: Value) -> Result<Value, Thrown> {
        let Some(object) = receiver.downcast::<Object>() else {
            return Err(P::not_writable(cx, self.node(), receiver, self.key.get()));
        };
        object.set(cx, self.key.get(), value);
        Ok(value)
    }
}
