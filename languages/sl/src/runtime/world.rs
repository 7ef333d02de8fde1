//! SL's state in one context.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Instant;

use lagotto::nodes::Callees;
use lagotto::prelude::*;

use super::Function;

/// Plain Rust outside the heap keeps guest references in `Root`s.
pub struct World {
    functions: Root<Table>,
    empty_shape: Root<Shape>,
    shutdown_hooks: Mutex<VecDeque<Root<Function>>>,
    pub start: Instant,
}

impl World {
    pub fn of(cx: &Cx) -> &World {
        cx.local(|| World {
            functions: Root::new(cx, Table::new(cx)),
            empty_shape: Root::new(cx, Shape::root(cx)),
            shutdown_hooks: Mutex::default(),
            start: Instant::now(),
        })
    }

    /// The function called `name`. One that is new starts with the body that `builtin` gives, if any.
    pub fn function<'v>(
        &self,
        cx: &'v Cx,
        name: &str,
        builtin: impl FnOnce() -> Option<&'v Target>,
    ) -> &'v Function {
        let name = Str::new(cx, name);
        let function = self.functions.get(cx).get_or_insert_with(cx, name, || {
            let function = Function::new(cx, name);
            builtin().into_iter().for_each(|target| function.define(cx, target));
            Value::of(function)
        });
        function.downcast().expect("the table holds only functions")
    }

    pub fn empty_shape<'v>(&self, cx: &'v Cx) -> &'v Shape {
        self.empty_shape.get(cx)
    }

    pub fn add_shutdown_hook(&self, cx: &Cx, hook: &Function) {
        self.hooks().push_back(Root::new(cx, hook));
    }

    /// The body of the earliest hook that has not run, passing over those that have none.
    pub fn take_shutdown_hook(&self, cx: &Cx) -> Option<Root<Target>> {
        let mut hooks = std::iter::from_fn(|| self.hooks().pop_front());
        hooks.find_map(|hook| Some(Root::new(cx, Function::target(cx, Value::of(hook.get(cx)))?)))
    }

    fn hooks(&self) -> std::sync::MutexGuard<'_, VecDeque<Root<Function>>> {
        self.shutdown_hooks.lock().expect("nothing panics while it holds the lock")
    }
}
