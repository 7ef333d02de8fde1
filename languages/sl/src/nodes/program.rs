//! What a program does before its `main`.

use lagotto::prelude::*;

use crate::runtime::Function;

/// Gives a function its body.
#[node]
pub struct Define {
    function: Ref<Function>,
    body: Ref<Target>,
}

#[staged]
impl Define {
    #[boundary]
    fn define(&self, cx: &Cx) {
        self.function.get().define(cx, self.body.get());
    }
}

#[staged]
impl Execute for Define {
    fn execute(&self, cx: &mut Cx, _: &Frame) -> Flow {
        self.define(cx);
        Ok(Value::NIL)
    }
}
