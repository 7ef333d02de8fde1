//! Shapes: which properties an object has, and where.

use std::sync::atomic::{AtomicUsize, Ordering};

use lagotto_macros::{Staged, heap, staged};

use super::{Str, Table};
use crate::context::Cx;
use crate::value::{Field, Ref, Value};

/// An object with more properties than this becomes a dictionary.
const MAX_PROPERTIES: u32 = 64;
/// So does one that would give a shape more successors than this.
const MAX_TRANSITIONS: usize = 256;
/// So does one that needs a new shape without a cache, once there have been this many of those.
const MAX_UNCACHED_SHAPES: usize = 2048;
/// Up to this many properties are found by a search, and more by a table.
const MAX_SEARCHED: u32 = 8;

/// Where the objects of some shape keep one property.
#[derive(Clone, Copy, Debug, Staged)]
pub struct Property(pub(super) u32);

/// The keys of an object, in the order in which it got them. Objects that got the same keys in the
/// same order, from the same root, share a shape; so one comparison proves where a property is.
#[heap]
pub struct Shape {
    /// The shape before the last key, and that key.
    parent: Ref<Option<Shape>>,
    key: Ref<Option<Str>>,
    count: u32,
    is_dictionary: bool,
    #[fresh]
    transitions: Field<Option<Table>>,
    #[fresh]
    index: Field<Option<Table>>,
}

impl Shape {
    /// A new shape with no properties, for objects to start from.
    pub fn root(cx: &Cx) -> &Shape {
        Shape::alloc(cx, None, None, 0, false)
    }

    /// The shape of objects that keep their properties in a table. It knows none of them.
    pub(super) fn dictionary(cx: &Cx) -> &Shape {
        cx.local(|| DictionaryShape(crate::value::Root::new(cx, Shape::alloc(cx, None, None, 0, true))))
            .0
            .get(cx)
    }

    /// The properties, last first.
    pub(super) fn properties(&self) -> impl Iterator<Item = (&Str, Property)> {
        let shapes = std::iter::successors(Some(self), |shape| shape.parent.get());
        shapes.filter_map(|shape| Some((shape.key.get()?, Property(shape.count - 1))))
    }
}

struct DictionaryShape(crate::value::Root<Shape>);

/// The table in `field`, which `fill` makes complete before anyone sees it.
fn table<'v>(cx: &'v Cx, field: &'v Field<Option<Table>>, fill: impl FnOnce(&Table)) -> &'v Table {
    field.get(cx).unwrap_or_else(|| {
        let table = Table::new(cx);
        fill(table);
        field.set(cx, Some(table));
        table
    })
}

#[staged]
impl Shape {
    /// Whether its objects keep their properties in a table, where no inline cache can find them.
    pub fn is_dictionary(&self) -> bool {
        self.is_dictionary
    }

    /// Where objects of this shape keep `key`, if they have it.
    #[boundary]
    pub fn find(&self, cx: &Cx, key: &Str) -> Option<Property> {
        if self.count <= MAX_SEARCHED {
            let hash = key.hash(cx);
            let found = self.properties().find(|(own, _)| own.hash(cx) == hash && own.equals(cx, key));
            return found.map(|(_, property)| property);
        }
        let fill = |index: &Table| {
            self.properties().for_each(|(key, at)| index.set(cx, key, Value::int(cx, at.0.into())))
        };
        Some(Property(table(cx, &self.index, fill).get(cx, key)?.as_int()? as u32))
    }

    /// The shape that an object has once it also has `key`, and where it keeps that. There is none
    /// if it has the key already, or would become a dictionary.
    #[boundary]
    pub fn extend(&self, cx: &Cx, key: &Str) -> Option<(&Shape, Property)> {
        self.extend_if(cx, key, || true)
    }
}

/// How many shapes objects have been given without a cache.
#[derive(Default)]
struct UncachedShapes(AtomicUsize);

impl Shape {
    /// As [`Shape::extend`], for a key that may be data rather than a part of the program. Shapes live
    /// as long as their root, so a context makes only so many for these.
    pub(super) fn extend_uncached<'v>(&'v self, cx: &'v Cx, key: &'v Str) -> Option<(&'v Shape, Property)> {
        self.extend_if(cx, key, || {
            cx.local(UncachedShapes::default).0.fetch_add(1, Ordering::Relaxed) < MAX_UNCACHED_SHAPES
        })
    }

    fn extend_if<'v>(
        &'v self,
        cx: &'v Cx,
        key: &'v Str,
        may_grow: impl FnOnce() -> bool,
    ) -> Option<(&'v Shape, Property)> {
        if self.is_dictionary || self.count == MAX_PROPERTIES {
            return None;
        }
        let transitions = table(cx, &self.transitions, |_| {});
        let next = match transitions.get(cx, key) {
            Some(next) => next,
            None if transitions.len() >= MAX_TRANSITIONS || self.find(cx, key).is_some() || !may_grow() => {
                return None;
            }
            None => transitions.get_or_insert_with(cx, key, || {
                Value::of(Shape::alloc(cx, Some(self), Some(key), self.count + 1, false))
            }),
        };
        Some((next.downcast()?, Property(self.count)))
    }
}
