//! The compiler, and the runtime that its code needs.
//!
//! ```text
//! hot unit → evaluator → ssa → passes → backend → runtime::Code
//!            guest thread      compiler thread    guest thread
//! ```

mod abi;
mod backend;
mod driver;
mod evaluator;
mod history;
mod passes;
mod queue;
mod runtime;
mod ssa;
mod unit;
mod words;

use std::sync::OnceLock;

use backend::Stubs;
use driver::Driver;
use history::History;
use runtime::Code;
use unit::Unit;

use crate::context::Cx;
use crate::node::{self, Compiler, Flow, Frame, Invocation, Link, LoopSite, Node, Outcome, Target, Walk};
use crate::value::{Value, Values};

struct Jit {
    stubs: Stubs,
}

/// Offers the compiler to the interpreter, if this machine can run its code.
pub(crate) fn start() {
    if let Some(jit) = jit() {
        node::install_compiler(jit);
    }
}

fn jit() -> Option<&'static Jit> {
    static JIT: OnceLock<Option<Jit>> = OnceLock::new();
    JIT.get_or_init(|| Some(Jit { stubs: backend::IS_HOST.then(|| Stubs::new(&runtime::HELPERS).ok())?? }))
        .as_ref()
}

fn stubs() -> &'static Stubs {
    &jit().expect("the compiler was started").stubs
}

/// The code for `unit`, whose countdown has run out, if it has some by now.
#[inline]
fn code_for<'v>(cx: &'v Cx, unit: Unit<'v>) -> Option<&'v Code> {
    Code::of(cx, unit).or_else(|| {
        let driver = cx.shared().service::<Driver>();
        driver.install_finished(cx);
        let history = History::of(cx, unit.tier);
        // A loop's code may be that of another function that shares its node.
        if unit.count(cx) && !history.is_queued && !history.has_failed && unit.tier.code.get(cx).is_nil() {
            driver.request(cx, unit, stubs());
        }
        Code::of(cx, unit)
    })
}

impl Compiler for Jit {
    fn interpreter_entry(&self) -> usize {
        self.stubs.interpret
    }

    fn hot_call(
        &self,
        cx: &mut Cx,
        site: *const Node,
        (target, callee, arguments): (&Target, Value, &Values),
    ) -> Option<Outcome> {
        let start = match target.entry.get(cx) as usize {
            entry if entry != self.stubs.interpret => entry,
            _ => code_for(cx, Unit::function(target))?.start(),
        };
        // SAFETY: it is the target's code, and no safepoint has passed.
        Some(unsafe { runtime::call(cx, site, start, &Invocation { target, callee, arguments: *arguments }) })
    }

    fn hot_loop<'v>(&self, cx: &'v mut Cx, frame: &Frame, site: &LoopSite, node: &Node) -> Option<Flow<'v>> {
        let start =
            code_for(cx, Unit { target: frame.target(), loop_node: Some(node), tier: &site.tier })?.start();
        // The iterations that the code runs are not counted.
        Unit::function(frame.target()).warm(cx, history::HEAT_OF_COMPILED_LOOP);
        // SAFETY: it is the code of this loop in this frame's function, and no safepoint has passed.
        unsafe { runtime::run_loop(cx, frame, start) }
    }

    unsafe fn walk(&self, walk: &mut Walk, entry: *const Link) {
        // SAFETY: the caller vouches that the record is an entry.
        unsafe { runtime::walk(walk, &*entry.cast()) }
    }
}
