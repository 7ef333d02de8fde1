//! The command line, for any set of languages.
//!
//! ```no_run
//! # fn run(my_language: &dyn lagotto::Language) -> std::process::ExitCode {
//! lagotto::launcher::main(&[my_language])
//! # }
//! ```

#![forbid(unsafe_code)]

mod arguments;
mod repl;
mod watchdog;

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::{fs, io};

use arguments::Arguments;
use clap::Parser;

use crate::{Context, Cx, ErrorKind, GuestError, Language, Source, Thrown, Value};

const GUEST_ERROR: u8 = 1;
const WRONG_USAGE: u8 = 2;
const TIMED_OUT: u8 = 124;
const INTERRUPTED: u8 = 130;

/// The arguments that follow the program on the command line. A language finds them with
/// [`Cx::local`](crate::Cx::local).
#[derive(Default)]
pub struct ProgramArguments(pub Vec<String>);

/// Does what the process's arguments say, and returns its exit status.
pub fn main(languages: &[&dyn Language]) -> ExitCode {
    ExitCode::from(launch(&Arguments::parse(), languages).unwrap_or_else(|problem| {
        eprintln!("error: {problem}");
        WRONG_USAGE
    }))
}

fn launch(arguments: &Arguments, languages: &[&dyn Language]) -> Result<u8, String> {
    let (file, rest) = arguments.file_and_rest();
    let language = choose(languages, arguments.language.as_deref(), file)?;
    let source = match (&arguments.eval, file) {
        (Some(code), _) => Some(Source::new("<command line>", code)),
        (None, Some(file)) => Some(read(file)?),
        (None, None) => None,
    };

    let context = Context::new(arguments.options());
    if !rest.is_empty() {
        let passed = context.enter(|cx| {
            cx.local(|| ProgramArguments(rest.to_vec()));
            Ok(())
        });
        passed.map_err(|error| error.to_string())?;
    }
    if let Some(timeout) = arguments.timeout {
        watchdog::stop_after(context.clone(), timeout);
    }
    if source.is_some() {
        watchdog::stop_on_interrupt(context.clone());
    }
    let status = match source {
        Some(source) => run(&context, language, &source).map_or_else(|error| report(&error), |()| 0),
        None => repl::run(&context, language)
            .map_err(|error| format!("cannot read from the terminal: {error}"))?,
    };

    if let Some(path) = &arguments.stats_json {
        let counters =
            context.statistics().counters().map(|(name, count)| (name.to_owned(), count.into())).collect();
        let json = format!("{:#}\n", serde_json::Value::Object(counters));
        fs::write(path, json).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    // The process is ending, and gives its memory back faster than a sweep would.
    std::mem::forget(context);
    Ok(status)
}

fn choose<'a>(
    languages: &[&'a dyn Language],
    named: Option<&str>,
    file: Option<&str>,
) -> Result<&'a dyn Language, String> {
    let find =
        |name: &str| languages.iter().copied().find(|language| language.name().eq_ignore_ascii_case(name));
    let known = || languages.iter().map(|language| language.name()).collect::<Vec<_>>().join(", ");
    let extension = file.and_then(|file| Path::new(file).extension()?.to_str());
    match (named, extension, languages) {
        (Some(name), ..) => {
            find(name).ok_or_else(|| format!("there is no language `{name}`; there are: {}", known()))
        }
        (None, None, &[only]) => Ok(only),
        (None, extension, _) => {
            extension.and_then(find).ok_or_else(|| format!("choose a language with --language: {}", known()))
        }
    }
}

fn read(file: &str) -> Result<Arc<Source>, String> {
    let (name, text) = if file == "-" {
        ("<stdin>", io::read_to_string(io::stdin()))
    } else {
        (file, fs::read_to_string(file))
    };
    Ok(Source::new(name, text.map_err(|error| format!("cannot read {name}: {error}"))?))
}

fn run(context: &Context, language: &dyn Language, source: &Arc<Source>) -> Result<(), GuestError> {
    context.run_then(language, source, |cx, result| {
        if language.shows_result() { show(cx, language, result.get(cx)) } else { Ok(()) }
    })
}

/// Prints `result` after the program's own output, unless it is nil.
fn show(cx: &Cx, language: &dyn Language, result: Value) -> Result<(), Thrown> {
    if result.is_nil() {
        return Ok(());
    }
    cx.print_at(None, &[language.display(cx, result).as_bytes(), b"\n"])
}

/// Shows `error`, and returns the exit status for it.
fn report(error: &GuestError) -> u8 {
    if let ErrorKind::Exit(status) = error.kind() {
        return status as u8;
    }
    eprintln!("{}", error.report());
    match error.kind() {
        ErrorKind::TimedOut => TIMED_OUT,
        ErrorKind::Cancelled => INTERRUPTED,
        _ => GUEST_ERROR,
    }
}
