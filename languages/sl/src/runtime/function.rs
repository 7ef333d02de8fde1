//! Functions, which a program may redefine at any time.

use lagotto::nodes::Callees;
use lagotto::prelude::*;

use super::undefined_function;

/// There is one for each name, from the first mention of the name on.
///
/// `#[heap]` makes a struct a garbage-collected type that a `Value` can refer to, and gives it a
/// private `alloc` that takes its fields.
#[heap]
pub struct Function {
    name: Ref<Str>,
    /// A `Stable` field is a constant to the compiler, so a call of a named function compiles to its
    /// body with no check at all. Redefining the function discards that code, even while it runs.
    #[fresh]
    target: Stable<Option<Target>>,
}

impl Function {
    /// A function that is not defined yet.
    pub fn new<'v>(cx: &'v Cx, name: &'v Str) -> &'v Function {
        Function::alloc(cx, name)
    }

    pub fn name(&self) -> &Str {
        self.name.get()
    }

    pub fn define(&self, cx: &Cx, target: &Target) {
        self.target
            .update(cx, &format_args!("the function {:?} was redefined", self.name()), |_| Some(target));
    }
}

/// This is all that the stock `Call` node needs to know about SL.
#[staged]
impl Callees for Function {
    #[inline(always)]
    fn target(cx: &Cx, callee: Value) -> Option<&Target> {
        callee.downcast::<Function>()?.target.get(cx)
    }

    fn not_callable(cx: &Cx, site: &Node, callee: Value) -> Thrown {
        undefined_function(cx, site, callee)
    }
}
