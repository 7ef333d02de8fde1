//! How a twin runs, and how it describes itself. Only the macros call this.
//!
//! The macro sees no types, so it declares a [`Witness`] for each thing it needs to know and ties it
//! to the expression in the body; rustc fills it in. A twin's return type carries its own
//! description, which is how a witness learns the callee that rustc chose.

use std::any::type_name;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::body::Intrinsic;
use super::portable::{Ambient, Arguments, BoundaryArgument, Portable, Shim, words_of};
use super::syntax;
use super::types::{Parameters, Role, Staged, Type};

/// The result of a twin, with the twin's description in its type.
pub struct Twin<R, D> {
    /// What the function returned.
    pub value: R,
    description: PhantomData<D>,
}

/// A type that stands for one staged, boundary or intrinsic function.
///
/// # Safety
///
/// The callee must do what the function does.
pub unsafe trait Describe {
    /// The function, as the compiler needs it.
    fn describe() -> Callee;
}

/// A function that staged code calls.
pub struct Callee {
    /// The parameters, as a tuple.
    pub(super) parameters: Type,
    pub(super) result: Type,
    pub(super) definition: Definition,
}

pub(super) enum Definition {
    Staged(Description),
    Native(Native, Option<Intrinsic>),
}

/// A plain Rust function that compiled code and the resume interpreter can call.
#[derive(Clone, Copy, Debug)]
pub struct Native {
    /// The type name of a closure in the function's twin.
    pub(super) path: &'static str,
    pub(crate) shim: Shim,
}

impl Native {
    /// The function's name, without its path.
    pub(crate) fn name(&self) -> &'static str {
        let path = self.path.split_once("__needs_").map_or(self.path, |(path, _)| path);
        path.trim_end_matches("::").rsplit("::").next().unwrap_or(path)
    }
}

/// A staged function's syntax, with what rustc inferred for it.
#[derive(Default)]
pub struct Description {
    pub(super) syntax: Option<&'static syntax::Function>,
    pub(super) types: Vec<Type>,
    pub(super) constants: Vec<(Type, Vec<u64>)>,
    pub(super) callees: Vec<fn() -> Callee>,
}

impl Description {
    /// Records the syntax tree.
    pub fn syntax(&mut self, syntax: &'static syntax::Function) {
        self.syntax = Some(syntax);
    }

    /// Records the next type.
    #[inline(never)]
    pub fn ty<T: Staged>(&mut self, _: Witness<T>) {
        self.types.push(T::ty());
    }

    /// Records the next constant.
    #[inline(never)]
    pub fn constant<T: Portable>(&mut self, _: Witness<T>, value: T) {
        self.constants.push((T::ty(), words_of(value)));
    }

    /// Records the next callee.
    #[inline(always)]
    pub fn callee<D: Describe>(&mut self, _: Witness<D>) {
        self.push_callee(D::describe);
    }

    #[inline(never)]
    fn push_callee(&mut self, callee: fn() -> Callee) {
        self.callees.push(callee);
    }
}

/// A type for rustc to infer.
pub struct Witness<T>(PhantomData<fn() -> T>);

impl<T> Clone for Witness<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Witness<T> {}

impl<T> Witness<T> {
    /// A witness that nothing is known of yet.
    pub const UNKNOWN: Self = Witness(PhantomData);

    /// Ties the witness to the type of `value`.
    #[inline(always)]
    pub fn is(self, value: T) -> T {
        value
    }

    /// Ties the witness to a twin. The call stands in dead code, where types still unify but
    /// borrows do not count: a description names the lifetimes of one call, and the witness
    /// outlives that.
    pub fn calls<R>(self, (): (), _: &Twin<R, T>) {}
}

/// What a staged body is asked to do.
pub enum Request<'a, A> {
    /// Run on these arguments.
    Run(A),
    /// Fill in this description and return nothing.
    Describe(&'a mut Description),
}

/// The type namespace's answer for a function that is neither staged nor a boundary.
pub enum PlainFunction {}

/// The context of a staged function that may collect.
///
/// Plain Rust cannot hold a value across a call that takes `&mut Cx`, since it might have put the
/// value where the collector does not look. Staged code can: all it holds is on the native stack.
/// So each use of its context is a fresh `&mut` that lasts as long as the function.
pub struct Lent<'v, T>(*mut T, PhantomData<&'v ()>);

impl<'v, T> Lent<'v, T> {
    /// Takes over the context.
    #[inline(always)]
    pub fn new(context: &'v mut T) -> Self {
        const { assert!(size_of::<T>() == 0) };
        Lent(context, PhantomData)
    }

    /// # Safety
    ///
    /// Only staged code may call this.
    #[inline(always)]
    pub unsafe fn get(&self) -> &'v mut T {
        // SAFETY: the context has no bytes, so its references cannot overlap.
        unsafe { &mut *self.0 }
    }
}

/// Conflicts with `Deref`, which would run unstaged code behind a field access or a `*`.
pub trait StagedTypesCannotImplementDeref {}

impl<T: std::ops::Deref> StagedTypesCannotImplementDeref for T {}

/// Never returns, so that what follows is dead code.
pub fn diverge() -> ! {
    unreachable!()
}

/// Gives a staged body its signature.
#[inline(always)]
pub fn body<A, R, F: Fn(Request<'_, A>) -> MaybeUninit<R>>(_arguments: &A, body: F) -> F {
    body
}

struct StagedBody<F, A, R>(PhantomData<(F, A, R)>);

/// Runs a staged body. It refuses one that could leave a reference in a box across a collection:
///
/// ```compile_fail,E0080
/// use lagotto::prelude::*;
///
/// #[staged]
/// fn fill(cx: &mut Cx, out: (&mut Values,)) {
///     out.0.push(cx, Value::NIL);
/// }
///
/// let context = lagotto::Context::new(lagotto::Options::default());
/// let _ = context.enter(|cx| Ok(fill(cx, (&mut Box::new(Values::EMPTY),))));
/// ```
///
/// # Safety
///
/// `body` captures nothing, initializes its result when run, and describes itself truthfully.
#[inline(always)]
pub unsafe fn staged<A: Parameters, R: Staged, F>(arguments: A, body: F) -> Twin<R, impl Describe>
where
    F: Fn(Request<'_, A>) -> MaybeUninit<R> + Copy,
{
    const {
        assert!(
            !Role::Collects.is_among::<A>()
                || !Role::Exclusive.is_among::<A>()
                || Role::Frame.is_among::<A>(),
            "a staged function that takes `&mut Cx` and another `&mut` must also take the `&Frame`: \
             plain Rust could pass it a place where the collector does not look"
        );
    }
    // SAFETY: the caller vouches for the result.
    let value = unsafe { body(Request::Run(arguments)).assume_init() };
    Twin { value, description: PhantomData::<StagedBody<F, A, R>> }
}

// SAFETY: the caller of `staged` vouched for the description.
unsafe impl<A: Parameters, R: Staged, F> Describe for StagedBody<F, A, R>
where
    F: Fn(Request<'_, A>) -> MaybeUninit<R> + Copy,
{
    fn describe() -> Callee {
        let mut description = Description::default();
        // SAFETY: `staged` was given such a closure, and it captures nothing.
        let _ = unsafe { conjure::<F>() }(Request::Describe(&mut description));
        Callee { parameters: A::types(), result: R::ty(), definition: Definition::Staged(description) }
    }
}

struct NativeBody<F, I, A, R>(PhantomData<(F, I, A, R)>);

/// Runs a native function. `intrinsic` says what the compiler may put in place of a call to it.
///
/// # Safety
///
/// Neither closure captures anything, and the intrinsic does what `function` does.
#[inline(always)]
pub unsafe fn native<A: Arguments, R: Portable, F, I>(
    arguments: A,
    function: F,
    intrinsic: I,
) -> Twin<R, impl Describe>
where
    F: Fn(A) -> R + Copy,
    I: Fn() -> Option<Intrinsic> + Copy,
{
    // Intrinsics keep their arguments where the collector finds them.
    let value = if intrinsic().is_some() { function(arguments) } else { arguments.apply(function) };
    Twin { value, description: PhantomData::<NativeBody<F, I, A, R>> }
}

// SAFETY: the shim calls the function itself.
unsafe impl<A: Arguments, R: Portable, F, I> Describe for NativeBody<F, I, A, R>
where
    F: Fn(A) -> R + Copy,
    I: Fn() -> Option<Intrinsic> + Copy,
{
    fn describe() -> Callee {
        let native = Native { path: type_name::<F>(), shim: shim::<A, R, F> };
        // SAFETY: `native` was given such a closure, and it captures nothing.
        let intrinsic = unsafe { conjure::<I>() }();
        Callee { parameters: A::types(), result: R::ty(), definition: Definition::Native(native, intrinsic) }
    }
}

unsafe fn shim<A: Arguments, R: Portable, F: Fn(A) -> R + Copy>(ambient: Ambient, words: *mut u64) {
    // SAFETY: lowering checked the call against the types of `A` and `R`, and sized the buffer.
    unsafe {
        let result = conjure::<F>()(A::receive_all(ambient, words));
        words.write_bytes(0, R::WORDS);
        result.write(words);
    }
}

/// The shim that reads plain data of type `T` at the address in the first word.
///
/// # Safety
///
/// There is a `T` at that address, and the buffer has room for it.
pub unsafe fn read_plain<T: Portable>(_: Ambient, words: *mut u64) {
    // SAFETY: the caller vouches for both.
    unsafe {
        let value = *std::ptr::with_exposed_provenance::<T>(words.read() as usize);
        words.write_bytes(0, T::WORDS);
        value.write(words);
    }
}

/// Compiles only if a boundary may take a `T`.
#[inline(always)]
pub fn check_boundary_argument<T: BoundaryArgument>(_: &T) {}

/// The description of the twin that `call` calls. `call` itself is never run.
pub fn callee_of<A, R, D: Describe>(_call: impl FnOnce(A) -> Twin<R, D>) -> Callee {
    D::describe()
}

/// # Safety
///
/// `F` is a closure that captures nothing.
#[inline(always)]
unsafe fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: such a closure has no bytes and no invariant.
    unsafe { std::mem::zeroed() }
}
