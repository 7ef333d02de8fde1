//! The builtin functions. Each is an ordinary target, so the compiler inlines it and a program may
//! redefine it.

mod host;
mod inlined;
mod reflection;

use lagotto::nodes::{Constant, ReadLocal};
use lagotto::prelude::*;

use crate::runtime::{Function, World};

/// The function called `name`. A builtin is made when it is first mentioned.
pub fn function<'v>(cx: &'v Cx, name: &str) -> &'v Function {
    World::of(cx).function(cx, name, || builtin(cx, name))
}

fn builtin<'v>(cx: &'v Cx, name: &str) -> Option<&'v Target> {
    let layout = FrameLayout::new(["first", "second"]);
    let [first, second] = [0, 1].map(|index| ReadLocal::new(cx, layout.parameter(index)));
    let native = |body| Native::new(cx, first, second, Body(body));
    let body = match name {
        "new" => inlined::New::new(cx, first, World::of(cx).empty_shape(cx)),
        "isNull" => inlined::IsNull::new(cx, first),
        "isExecutable" => inlined::IsExecutable::new(cx, first),
        "isInstance" => inlined::IsInstance::new(cx, first, second),
        "typeOf" => inlined::TypeOf::new(cx, first),
        "println" => native(host::println),
        "readln" => native(host::readln),
        "nanoTime" => native(host::nano_time),
        "exit" => native(host::exit),
        "registerShutdownHook" => native(host::register_shutdown_hook),
        "defineFunction" => native(reflection::define_function),
        "eval" => native(reflection::eval),
        "stacktrace" => native(reflection::stacktrace),
        "helloEqualsWorld" => native(reflection::hello_equals_world),
        // These are about values of other languages, and no value is one.
        "getSize" => native(|cx, site, _| Err(cx.raise(site, "Element is not a valid array."))),
        "hasSize" | "inNativeImage" => Constant::new(cx, Value::FALSE),
        "import" => Constant::new(cx, Value::NIL),
        "wrapPrimitive" => first,
        _ => return None,
    };
    Some(Target::new(cx, name, None, layout, body))
}

/// A builtin in plain Rust. Its arguments stay alive for as long as it runs.
#[derive(Clone)]
struct Body(for<'v> fn(&'v mut Cx, &'v Node, [Value<'v>; 2]) -> Result<Value<'v>, Thrown>);

impl HostData for Body {}

/// A builtin that would gain nothing from being compiled.
#[node]
struct Native {
    first: Child,
    second: Child,
    body: Host<Body>,
}

#[specialize(first, second)]
impl Native {
    /// With `&mut Cx`, a boundary may block, call the guest and collect garbage.
    #[case]
    #[boundary]
    fn run(&self, cx: &mut Cx, first: Value, second: Value) -> Result<Value, Thrown> {
        self.body.get().0(cx, self.node(), [first, second])
    }
}
