//! Counters of what a context has done.

macro_rules! statistics {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What a context has done so far.
        #[derive(Clone, Debug, Default)]
        #[non_exhaustive]
        pub struct Statistics {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl Statistics {
            /// Every counter, with its name.
            pub fn counters(&self) -> impl Iterator<Item = (&'static str, u64)> {
                [$((stringify!($name), self.$name)),*].into_iter()
            }
        }
    };
}

statistics! {
    /// Functions and loops whose machine code was installed.
    compilations,
    /// Functions and loops that stay interpreted because they could not be compiled.
    bailouts,
    /// Activations that went from compiled code back to the interpreter.
    deopts,
    /// Pieces of machine code that were discarded.
    invalidations,
    /// Microseconds spent compiling, on any thread.
    compile_us,
    /// Of those, the microseconds of partial evaluation, which holds up a guest thread.
    partial_evaluation_us,
    /// Bytes of machine code installed.
    code_bytes,
    /// Collections of young objects alone. The collector has no generations, so there are none.
    gc_minor,
    /// Collections of the whole heap.
    gc_major,
    /// The longest collection, in microseconds.
    gc_max_pause_us,
    /// Bytes allocated, with the outside memory that cells own.
    allocated_bytes,
}
