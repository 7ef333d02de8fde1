//! The launcher's options.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use crate::{Dump, Options};

/// Runs a program, or starts an interactive session if there is none.
#[derive(clap::Parser)]
#[command(version)]
pub struct Arguments {
    /// The program's file, or - for standard input, and then its arguments
    #[arg(value_name = "FILE [ARGS]", trailing_var_arg = true)]
    program: Vec<String>,
    /// Run CODE instead of a file
    #[arg(short, long, value_name = "CODE", allow_hyphen_values = true)]
    pub eval: Option<String>,
    /// The program's language, if its extension does not say
    #[arg(long, value_name = "NAME")]
    pub language: Option<String>,

    /// End the program after this long, with status 124
    #[arg(long, help_heading = "Limits", value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// The most that may stay live, like 64M [default: half of the machine's memory]
    #[arg(long, help_heading = "Limits", value_name = "SIZE", value_parser = size)]
    max_heap: Option<usize>,
    /// The stack of each guest thread [default: 128M]
    #[arg(long, help_heading = "Limits", value_name = "SIZE", value_parser = size)]
    max_stack: Option<usize>,

    /// Use the interpreter only
    #[arg(long, help_heading = "Tiers and stress", conflicts_with = "compile_alot")]
    no_jit: bool,
    /// Compile synchronously, at the lowest useful thresholds
    #[arg(long, help_heading = "Tiers and stress")]
    compile_alot: bool,
    /// Leave compiled code at every Nth guard or branch [default: 101]
    #[arg(long, help_heading = "Tiers and stress", value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "101")]
    deopt_alot: Option<NonZeroU32>,
    /// Collect after every N allocations, and poison freed cells [default: 53]
    #[arg(long, help_heading = "Tiers and stress", value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "53")]
    gc_alot: Option<NonZeroU32>,

    /// Log each specialization and each replaced node
    #[arg(long, help_heading = "Diagnostics")]
    trace_rewrites: bool,
    /// Log each compilation, and each that fails
    #[arg(long, help_heading = "Diagnostics")]
    trace_compilation: bool,
    /// Log each return from compiled code to the interpreter
    #[arg(long, help_heading = "Diagnostics")]
    trace_deopt: bool,
    /// Log each piece of code that is discarded
    #[arg(long, help_heading = "Diagnostics")]
    trace_invalidations: bool,
    /// Log each collection
    #[arg(long, help_heading = "Diagnostics")]
    trace_gc: bool,
    /// Log what each compiled function became
    #[arg(long, help_heading = "Diagnostics", value_name = "STAGE", value_delimiter = ',')]
    dump: Vec<Dump>,
    /// Write the engine's counters to FILE at exit
    #[arg(long, help_heading = "Diagnostics", value_name = "FILE")]
    pub stats_json: Option<PathBuf>,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or_else(|| "expected a number of seconds, like 2.5".to_owned())
}

fn size(text: &str) -> Result<usize, String> {
    let mut units = [("K", 10), ("M", 20), ("G", 30), ("", 0)].into_iter();
    let text = text.to_ascii_uppercase();
    let bytes = units.find_map(|(suffix, shift)| {
        text.strip_suffix(suffix)?.parse::<usize>().ok()?.checked_mul(1 << shift)
    });
    bytes
        .filter(|&bytes| bytes > 0)
        .ok_or_else(|| "expected a size above zero, like 65536, 512K, 64M or 2G".to_owned())
}

impl Arguments {
    /// The program's file, unless it is given as code, and its arguments.
    pub fn file_and_rest(&self) -> (Option<&str>, &[String]) {
        match self.program.split_first() {
            Some((file, rest)) if self.eval.is_none() => (Some(file), rest),
            _ => (None, &self.program),
        }
    }

    pub fn options(&self) -> Options {
        let defaults = Options::default();
        Options {
            jit: !self.no_jit,
            compile_alot: self.compile_alot,
            deopt_alot: self.deopt_alot,
            gc_alot: self.gc_alot,
            trace_rewrites: self.trace_rewrites,
            trace_compilation: self.trace_compilation,
            trace_deopt: self.trace_deopt,
            trace_invalidations: self.trace_invalidations,
            trace_gc: self.trace_gc,
            dump: self.dump.clone(),
            max_heap: self.max_heap.unwrap_or(defaults.max_heap),
            max_stack: self.max_stack.unwrap_or(defaults.max_stack),
        }
    }
}
