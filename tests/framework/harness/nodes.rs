//! The nodes that every topic needs beyond the stock ones: arithmetic, effects and lists of values.

use lagotto::nodes::{Callees, Closure, Properties};
use lagotto::prelude::*;

pub fn show(cx: &Cx, value: Value) -> String {
    value.downcast::<Str>().map_or_else(|| format!("{value:?}"), |text| text.text(cx).into_owned())
}

macro_rules! arithmetic {
    ($($name:ident: $operator:tt -> $of_ints:ty, $of_floats:ty;)*) => {$(
        #[node]
        pub struct $name {
            left: Child,
            right: Child,
        }

        #[specialize(left, right)]
        impl $name {
            #[case]
            fn ints(left: i64, right: i64) -> $of_ints {
                left $operator right
            }

            #[case]
            fn floats(left: f64, right: f64) -> $of_floats {
                left $operator right
            }
        }
    )*};
}
arithmetic! {
    Add: + -> i64, f64;
    Subtract: - -> i64, f64;
    Multiply: * -> i64, f64;
    Less: < -> bool, bool;
}

#[node]
pub struct Is {
    left: Child,
    right: Child,
}

#[specialize(left, right)]
impl Is {
    #[case]
    fn any(left: Value, right: Value) -> bool {
        left.is(right)
    }
}

/// Adds a value to the outcome, and has that value.
#[node]
pub struct Note {
    value: Child,
}

#[specialize(value)]
impl Note {
    #[case]
    #[boundary]
    fn any(&self, cx: &Cx, value: Value) -> Result<Value, Thrown> {
        cx.print(self.node(), &[show(cx, value).as_bytes(), b" "]).map(|()| value)
    }
}

#[node]
pub struct Throw {
    value: Child,
}

#[specialize(value)]
impl Throw {
    #[case]
    #[boundary]
    fn any(&self, cx: &Cx, value: Value) -> Thrown {
        cx.throw(self.node(), format!("threw {}", show(cx, value)), value)
    }
}

/// The value that a caught error carries, or else its message.
#[node]
pub struct ThrownValue {
    caught: Child,
}

#[specialize(caught)]
impl ThrownValue {
    #[case(partial)]
    fn payload(caught: &Caught) -> Option<Value> {
        caught.payload()
    }

    #[case]
    #[boundary]
    fn message(cx: &Cx, caught: &Caught) -> &Str {
        Str::new(cx, caught.error().message())
    }
}

#[node]
pub struct NewObject {
    shape: Ref<Shape>,
}

#[staged]
impl Execute for NewObject {
    fn execute(&self, cx: &mut Cx, _: &Frame) -> Flow {
        Ok(Value::of(Object::new(cx, self.shape.get())))
    }
}

/// Makes a missing property nil.
pub struct Lenient;

#[staged]
impl Properties for Lenient {
    fn missing(_: &Cx, _: &Node, _: Value, _: &Str) -> Result<Value, Thrown> {
        Ok(Value::NIL)
    }

    #[boundary]
    fn not_writable(cx: &Cx, site: &Node, _: Value, _: &Str) -> Thrown {
        cx.raise(site, "not an object")
    }
}

/// The values of its children as one result. If it `spreads`, the last child gives all of its own.
#[node]
pub struct List {
    elements: Children,
    spreads: bool,
}

#[staged]
impl Execute for List {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        let mut list = Values::EMPTY;
        for element in &self.elements {
            let is_last = list.len() + 1 == self.elements.len();
            let value = element.execute(cx, frame)?;
            if self.spreads && is_last {
                let tail = Values::of_result(cx, value);
                for index in 0..tail.len() {
                    list.push(cx, tail.get(cx, index));
                }
            } else {
                list.push(cx, value);
            }
        }
        Ok(list.into_result(cx))
    }
}

#[node]
pub struct Varargs {
    slot: ListSlot,
}

#[staged]
impl Execute for Varargs {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        Ok(frame.list(self.slot).into_result(cx))
    }
}

#[node]
pub struct Count {
    list: Child,
}

#[specialize(list)]
impl Count {
    #[case]
    fn any(cx: &Cx, list: Value) -> i64 {
        Values::of_result(cx, list).len() as i64
    }
}

#[node]
pub struct KeepList {
    slot: ListSlot,
    list: Child,
}

#[specialize(list)]
impl KeepList {
    #[case]
    fn any(&self, cx: &Cx, frame: &Frame, list: Value) {
        frame.set_list(cx, self.slot, Values::of_result(cx, list));
    }
}

#[node]
pub struct Element {
    slot: ListSlot,
    index: usize,
}

#[staged]
impl Execute for Element {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        Ok(frame.list(self.slot).get(cx, self.index))
    }
}

/// Calls a closure with a list of arguments whose length is known only at run time.
#[node]
pub struct Apply {
    callee: Child,
    list: Child,
    tail: Option<TailCallSlot>,
    #[fresh]
    site: CallSite,
}

#[specialize(callee, list)]
impl Apply {
    #[case]
    fn any(&self, cx: &mut Cx, frame: &Frame, callee: Value, list: Value) -> Flow {
        let arguments = Values::of_result(cx, list);
        let Some(target) = Closure::target(cx, callee) else {
            return Err(Closure::not_callable(cx, self.node(), callee))?;
        };
        match self.tail {
            Some(slot) => frame.tail_call(cx, slot, target, callee, arguments),
            None => Ok(self.site.call(cx, self.node(), target, callee, &arguments)?),
        }
    }
}
