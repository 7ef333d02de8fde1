//! How a context is set up.

use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Write};
use std::num::NonZeroU32;

/// The settings of a context. Each is also an option of the launcher.
#[derive(Clone, Debug)]
pub struct Options {
    /// Whether hot trees are compiled.
    pub jit: bool,
    /// Compile synchronously, at the lowest useful thresholds, and check the compiler's work.
    pub compile_alot: bool,
    /// Leave compiled code at every Nth guard or branch.
    pub deopt_alot: Option<NonZeroU32>,
    /// Collect after every N allocations, and poison what is freed.
    pub gc_alot: Option<NonZeroU32>,
    /// Log each specialization and each replaced node.
    pub trace_rewrites: bool,
    /// Log each compilation, and each that fails.
    pub trace_compilation: bool,
    /// Log each return from compiled code to the interpreter.
    pub trace_deopt: bool,
    /// Log each piece of code that is discarded.
    pub trace_invalidations: bool,
    /// Log each collection.
    pub trace_gc: bool,
    /// What to log of each function that is compiled.
    pub dump: Vec<Dump>,
    /// The bytes that may stay live. By default, half of the machine's memory.
    pub max_heap: usize,
    /// The bytes of stack that each guest thread may use.
    pub max_stack: usize,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            jit: true,
            compile_alot: false,
            deopt_alot: None,
            gc_alot: None,
            trace_rewrites: false,
            trace_compilation: false,
            trace_deopt: false,
            trace_invalidations: false,
            trace_gc: false,
            dump: Vec::new(),
            max_heap: crate::os::physical_memory() / 2,
            max_stack: 128 << 20,
        }
    }
}

/// A stage of compilation that can be logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "launcher", derive(clap::ValueEnum))]
pub enum Dump {
    /// The specialized tree
    Ast,
    /// The optimized SSA
    Ir,
    /// The machine code
    Asm,
}

/// Where a context reads and writes. By default, the process's standard streams.
pub struct Streams {
    /// The program's input.
    pub input: Box<dyn BufRead + Send>,
    /// The program's output. It is flushed before input is read, and when a thread leaves.
    pub output: Box<dyn Write + Send>,
    /// Traces and dumps.
    pub log: Box<dyn Write + Send>,
}

impl Default for Streams {
    fn default() -> Streams {
        let output = io::stdout();
        Streams {
            // Standard input has a buffer of its own, which the host may also be reading from.
            input: Box::new(BufReader::with_capacity(1, io::stdin())),
            output: if output.is_terminal() { Box::new(output) } else { Box::new(BufWriter::new(output)) },
            log: Box::new(io::stderr()),
        }
    }
}
