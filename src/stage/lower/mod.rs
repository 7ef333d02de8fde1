//! From a staged function's description to its body IR.
//!
//! Every Rust value becomes a list of words. References vanish: a shared one is its referent, and
//! an exclusive one names the referent's registers, which works because staged callees are inlined.

#![forbid(unsafe_code)]

mod builder;
mod call;
mod control;
mod expr;
mod operator;
mod pattern;

use std::any::TypeId;
use std::fmt;

use builder::{Builder, Label};
use control::Join;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::body::{Body, Origin, Source, Sources, Terminator};
use super::describe::{Callee, Description};
use super::liveness;
use super::types::Type;

/// Staged code that is valid Rust but has no body IR.
#[derive(Clone, Debug)]
pub struct Unsupported {
    pub(crate) what: String,
    pub(crate) origin: Origin,
}

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.what, self.origin)
    }
}

/// The body IR of the function that `describe` describes, lowered once for each `key`.
pub(crate) fn body(key: TypeId, describe: fn() -> Callee) -> Result<&'static Body, &'static Unsupported> {
    type Bodies = FxHashMap<TypeId, &'static Result<Body, Unsupported>>;
    static BODIES: Mutex<Bodies> = Mutex::new(Bodies::with_hasher(FxBuildHasher));
    BODIES.lock().entry(key).or_insert_with(|| Box::leak(Box::new(lower(describe())))).as_ref()
}

/// Why an expression has no value.
enum Stop {
    /// Control does not get past it.
    Diverged,
    Unsupported(Unsupported),
}

type Lowered<T = Place> = Result<T, Stop>;

/// A Rust value or place, as words.
#[derive(Clone)]
struct Place {
    ty: Type,
    words: Sources,
    /// Whether the registers can be assigned, so that a reader has to copy them.
    mutable: bool,
}

impl Place {
    fn value(ty: Type, words: impl IntoIterator<Item = Source>) -> Place {
        Place { ty, words: words.into_iter().collect(), mutable: false }
    }

    fn unit() -> Place {
        Place::value(Type::tuple([]), [])
    }
}

/// One inlined call of a staged function.
struct Scope<'a> {
    description: &'a Description,
    file: &'static str,
    locals: Vec<Option<Place>>,
    /// The blocks and loops that `break` can leave, innermost last.
    exits: Vec<Exit>,
}

struct Exit {
    target: usize,
    join: Join,
    latch: Option<Label>,
}

struct Lowering {
    builder: Builder,
    /// How many staged calls are being inlined into each other.
    depth: usize,
}

fn lower(callee: Callee) -> Result<Body, Unsupported> {
    let mut lowering = Lowering { builder: Builder::new(), depth: 0 };
    let parameters =
        callee.parameters.members().iter().map(|member| lowering.builder.fresh(&member.ty)).collect();
    let results = callee.result.words().to_vec();
    match lowering.invoke(callee, parameters) {
        Ok(result) => lowering.builder.terminate(Terminator::Return(result.words)),
        Err(Stop::Diverged) => {}
        Err(Stop::Unsupported(unsupported)) => return Err(unsupported),
    }
    let mut body = lowering.builder.finish(results);
    liveness::analyze(&mut body);
    Ok(body)
}

impl Lowering {
    fn unsupported<T>(&self, what: impl Into<String>) -> Lowered<T> {
        Err(Stop::Unsupported(Unsupported { what: what.into(), origin: self.builder.origin }))
    }
}

/// Lets a diverging expression pass, for a caller that goes on with another path.
fn reached<T>(lowered: Lowered<T>) -> Lowered<Option<T>> {
    match lowered {
        Ok(value) => Ok(Some(value)),
        Err(Stop::Diverged) => Ok(None),
        Err(unsupported) => Err(unsupported),
    }
}
