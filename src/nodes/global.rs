//! Global variables, which are constants until they are written a second time.

use crate::prelude::*;

/// A global variable. It starts as nil.
#[heap]
pub struct Global {
    name: Host<String>,
    /// Its value, for as long as it does not vary.
    #[fresh]
    constant: Stable,
    #[fresh]
    varies: Stable<bool>,
    #[fresh]
    value: Field,
}

impl Global {
    /// A variable that traces call `name`.
    pub fn new<'v>(cx: &'v Cx, name: &str) -> &'v Global {
        Global::alloc(cx, name.to_owned())
    }

    /// The variable `name` in `table`, which is made if there is none.
    pub fn in_table<'v>(cx: &'v Cx, table: &Table, name: &str) -> &'v Global {
        let global = table.get_or_insert_with(cx, Str::new(cx, name), || Value::of(Global::new(cx, name)));
        global.downcast().expect("the table holds only globals")
    }
}

#[staged]
impl Global {
    /// Its value.
    #[inline(always)]
    pub fn get(&self, cx: &Cx) -> Value {
        if self.varies.get(cx) { self.value.get(cx) } else { self.constant.get(cx) }
    }

    /// Assigns it.
    #[inline(always)]
    pub fn set(&self, cx: &Cx, value: Value) {
        if self.varies.get(cx) {
            self.value.set(cx, value);
        } else if !value.is(self.constant.get(cx)) {
            deoptimize();
            self.change_constant(cx, value);
        }
    }

    #[boundary]
    #[cold]
    fn change_constant(&self, cx: &Cx, value: Value) {
        let cause = format_args!("the global {:?} was assigned", self.name.get());
        if !self.constant.update(cx, &cause, |old| if old.is_nil() { value } else { old }).is_nil() {
            self.value.set(cx, value);
            self.varies.update(cx, &cause, |_| true);
        }
    }
}

impl std::fmt::Debug for Global {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.name.get().fmt(f)
    }
}

/// The value of a global.
#[node]
pub struct ReadGlobal {
    global: Ref<Global>,
}

#[staged]
impl Execute for ReadGlobal {
    fn execute(&self, cx: &mut Cx, _: &Frame) -> Flow {
        Ok(self.global.get().get(cx))
    }
}

/// Assigns a global, and has the value that it assigned.
#[node]
pub struct WriteGlobal {
    global: Ref<Global>,
    value: Child,
}

#[staged]
impl Execute for WriteGlobal {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        let value = self.value.execute(cx, frame)?;
        self.global.get().set(cx, value);
        Ok(value)
    }
}
