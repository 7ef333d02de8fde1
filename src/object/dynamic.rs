//! Objects that gain properties as the program runs.
//!
//! A race between threads can pair a shape with the storage of an earlier one. That is harmless:
//! every slot always holds a value, and the storage beyond the object checks its own kind and bounds.

use lagotto_macros::{heap, staged};

use super::{Property, Shape, Str, Table};
use crate::context::Cx;
use crate::heap::{HeapType, Tracer};
use crate::stage::unrolled;
use crate::value::raw::{address_of, load_shape, reinterpret, store_field, store_immutable, store_shape};
use crate::value::{Array, Field, Stored, Value, opaque_resident};

/// With these, an object fills a cache line.
const INLINE_SLOTS: usize = 5;

#[repr(transparent)]
struct Slots([Field; INLINE_SLOTS]);

opaque_resident!([] Slots);

// SAFETY: it traces each slot.
unsafe impl Stored for Slots {
    type Init<'v> = std::convert::Infallible;

    unsafe fn store(_: &Cx, never: Self::Init<'_>) -> Slots {
        match never {}
    }

    fn trace(&self, tracer: &mut Tracer) {
        self.0.iter().for_each(|slot| slot.trace(tracer));
    }
}

/// An object with properties named by strings.
#[heap]
pub struct Object {
    /// Accessed in a region of its own, so that writing a property keeps what is known of shapes.
    shape: Field<Shape>,
    /// Nil, an array of the properties beyond the inline ones, or a dictionary's table.
    overflow: Field,
    slots: Slots,
}

#[staged]
impl Object {
    const SIZE: usize = size_of::<Object>();

    /// An object of `shape`, with nil in each of its properties.
    pub fn new(cx: &Cx, shape: &Shape) -> &Object {
        // SAFETY: every word of the cell is written, in its own region.
        unsafe {
            let address = cx.allocate_cell(Object::SIZE);
            store_immutable(address, Object::CLASS);
            let object: &Object = reinterpret(address);
            object.set_shape(shape);
            store_field(address_of(&object.overflow), Value::NIL.word());
            for index in unrolled(INLINE_SLOTS) {
                store_field(address_of(&object.slots) + index * 8, Value::NIL.word());
            }
            object
        }
    }

    /// Its shape.
    #[inline(always)]
    pub fn shape(&self, _: &Cx) -> &Shape {
        // SAFETY: the field holds a shape, and nothing is collected while the context is borrowed.
        unsafe { reinterpret(load_shape(address_of(&self.shape))) }
    }

    #[inline(always)]
    fn set_shape(&self, shape: &Shape) {
        // SAFETY: the field holds a shape.
        unsafe { store_shape(address_of(&self.shape), address_of(shape) as u64) }
    }

    #[inline(always)]
    fn slot(&self, cx: &Cx, property: Property) -> Option<&Field> {
        let index = property.0 as usize;
        if index < INLINE_SLOTS {
            // SAFETY: there are that many inline slots.
            return Some(unsafe { reinterpret(address_of(&self.slots) + index * 8) });
        }
        self.overflow.get(cx).downcast::<Array>()?.element(index - INLINE_SLOTS)
    }

    /// The value of a property that its shape has.
    #[inline(always)]
    pub fn read(&self, cx: &Cx, property: Property) -> Value {
        match self.slot(cx, property) {
            Some(slot) => slot.get(cx),
            None => Value::NIL,
        }
    }

    /// Changes a property that its shape has.
    #[inline(always)]
    pub fn write(&self, cx: &Cx, property: Property, value: Value) {
        match self.slot(cx, property) {
            Some(slot) => slot.set(cx, value),
            None => self.grow_and_write(cx, property, value),
        }
    }

    /// Gives it the shape and the property that [`Shape::extend`] returned.
    #[inline(always)]
    pub fn add(&self, cx: &Cx, shape: &Shape, property: Property, value: Value) {
        self.write(cx, property, value);
        self.set_shape(shape);
    }

    #[boundary]
    #[cold]
    fn grow_and_write(&self, cx: &Cx, property: Property, value: Value) {
        let index = property.0 as usize - INLINE_SLOTS;
        let (old, len) = (self.overflow.get(cx).downcast::<Array>(), 2 * index + 6);
        let array = old.map_or_else(|| Array::new(cx, len), |old| old.resized(cx, len));
        array.element(index).expect("the array has room").set(cx, value);
        self.overflow.set(cx, Value::of(array));
    }

    /// The value of `key`, if it has one, without a cache.
    #[boundary]
    pub fn get(&self, cx: &Cx, key: &Str) -> Option<Value> {
        match self.overflow.get(cx).downcast::<Table>() {
            Some(table) => table.get(cx, key),
            None => Some(self.read(cx, self.shape(cx).find(cx, key)?)),
        }
    }

    /// Gives `key` the value `value`, without a cache.
    #[boundary]
    pub fn set(&self, cx: &Cx, key: &Str, value: Value) {
        let shape = self.shape(cx);
        if let Some(table) = self.overflow.get(cx).downcast::<Table>() {
            table.set(cx, key, value);
        } else if let Some(property) = shape.find(cx, key) {
            self.write(cx, property, value);
        } else if let Some((shape, property)) = shape.extend_uncached(cx, key) {
            self.add(cx, shape, property, value);
        } else {
            let table = Table::new(cx);
            shape.properties().for_each(|(key, property)| table.set(cx, key, self.read(cx, property)));
            table.set(cx, key, value);
            self.set_shape(Shape::dictionary(cx));
            self.overflow.set(cx, Value::of(table));
            self.slots.0.iter().for_each(|slot| slot.set(cx, Value::NIL));
        }
    }
}
