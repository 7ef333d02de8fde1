//! The builtins that reach outside the program.

use lagotto::ErrorKind;
use lagotto::prelude::*;

use crate::runtime::{World, display, type_error};

pub fn println<'v>(cx: &'v mut Cx, site: &'v Node, [value, _]: [Value<'v>; 2]) -> Result<Value<'v>, Thrown> {
    cx.print(site, &[display(cx, value).as_bytes(), b"\n"])?;
    Ok(value)
}

pub fn readln<'v>(cx: &'v mut Cx, site: &'v Node, _: [Value<'v>; 2]) -> Result<Value<'v>, Thrown> {
    let line = cx.read_line().map_err(|error| cx.raise(site, error.to_string()))?;
    let line = line.strip_suffix(b"\n").unwrap_or(&line);
    Ok(Value::of(Str::new(cx, line.strip_suffix(b"\r").unwrap_or(line))))
}

pub fn nano_time<'v>(cx: &'v mut Cx, _: &'v Node, _: [Value<'v>; 2]) -> Result<Value<'v>, Thrown> {
    Ok(Value::int(cx, World::of(cx).start.elapsed().as_nanos() as i64))
}

/// An exit unwinds as an error that no guest can catch.
pub fn exit<'v>(cx: &'v mut Cx, site: &'v Node, [status, _]: [Value<'v>; 2]) -> Result<Value<'v>, Thrown> {
    let code = status.as_int().ok_or_else(|| type_error(cx, site, "exit", status, None))?;
    Err(cx.raise_kind(ErrorKind::Exit(code as i32), Some(site), format!("exit with status {code}")))
}

pub fn register_shutdown_hook<'v>(
    cx: &'v mut Cx,
    site: &'v Node,
    [hook, _]: [Value<'v>; 2],
) -> Result<Value<'v>, Thrown> {
    let hook = hook.downcast().ok_or_else(|| type_error(cx, site, "registerShutdownHook", hook, None))?;
    World::of(cx).add_shutdown_hook(cx, hook);
    Ok(Value::NIL)
}
