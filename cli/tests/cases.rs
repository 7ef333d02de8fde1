//! Runs every language's sample programs through the launcher, in each mode of execution.
//!
//! A case is a program in `languages/LANGUAGE/tests/cases` with a file `NAME.out` beside it, which holds all that
//! it prints. If there is a `NAME.err` too, the program must fail with a message that contains that text. A
//! language joins by having such a folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// The launcher's exit status for an error in the guest program.
const GUEST_ERROR: i32 = 1;

#[test]
fn by_default() {
    run_all(&[]);
}

#[test]
fn interpreted() {
    run_all(&["--no-jit"]);
}

#[test]
fn compiled() {
    run_all(&["--compile-alot"]);
}

#[test]
fn compiled_and_deoptimized() {
    run_all(&["--compile-alot", "--deopt-alot"]);
}

#[test]
fn compiled_and_collected() {
    run_all(&["--compile-alot", "--gc-alot"]);
}

/// Runs every case with `options`, and reports all the failures together.
fn run_all(options: &[&str]) {
    // Right output proves little about a compiler that gave up, so these modes also look at its counters.
    let must_compile = options.contains(&"--compile-alot");
    // Tests run side by side, so each has a file of its own.
    let stats_name = format!("stats-{}{}.json", std::process::id(), options.concat());
    let stats_file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(stats_name);

    let mut failures = Vec::new();
    for folder in case_folders() {
        let mut compilations = 0;
        for program in programs_in(&folder) {
            let mut launcher = Command::new(env!("CARGO_BIN_EXE_lagotto"));
            launcher.current_dir(&folder).args(options);
            if must_compile {
                launcher.arg("--stats-json").arg(&stats_file);
            }
            let output = launcher.arg(program.file_name().unwrap()).output().unwrap();

            let mut faults = vec![check_ending(&program, &output), check_stdout(&program, &output)];
            if must_compile {
                faults.push(take_compilations(&stats_file).map(|count| compilations += count));
            }
            let faults = faults.into_iter().filter_map(Result::err);
            failures.extend(faults.map(|fault| format!("{}: {fault}", program.display())));
        }
        if must_compile && compilations == 0 {
            failures.push(format!("{}: nothing was compiled", folder.display()));
        }
    }
    assert!(failures.is_empty(), "with {options:?}:\n{}", failures.join("\n"));
}

fn check_ending(program: &Path, output: &Output) -> Result<(), String> {
    let error = fs::read_to_string(program.with_extension("err")).ok();
    let (status, message) = error.as_ref().map_or((0, ""), |error| (GUEST_ERROR, error.trim()));
    let stderr = String::from_utf8_lossy(&output.stderr);
    if output.status.code() != Some(status) {
        Err(format!("expected exit status {status}, found {}\n{stderr}", output.status))
    } else if !stderr.contains(message) {
        Err(format!("expected the error `{message}`, found\n{stderr}"))
    } else {
        Ok(())
    }
}

fn check_stdout(program: &Path, output: &Output) -> Result<(), String> {
    let expected = fs::read(program.with_extension("out")).unwrap();
    if output.stdout == expected {
        return Ok(());
    }
    let [expected, found] = [&expected, &output.stdout].map(|bytes| String::from_utf8_lossy(bytes));
    let same = expected.lines().zip(found.lines()).take_while(|(expected, found)| expected == found).count();
    let [expected, found] = [&expected, &found].map(|text| text.lines().nth(same).unwrap_or("<the end>"));
    Err(format!("at line {} of the output, expected `{expected}`, found `{found}`", same + 1))
}

/// The number of compilations in a run with no bailout. Removes the file, so that no later run can pass on it.
fn take_compilations(stats_file: &Path) -> Result<u64, String> {
    let json = fs::read(stats_file).map_err(|error| format!("no statistics: {error}"))?;
    fs::remove_file(stats_file).unwrap();
    let stats: serde_json::Value =
        serde_json::from_slice(&json).map_err(|error| format!("bad statistics: {error}"))?;
    let counter = |name| stats[name].as_u64().ok_or_else(|| format!("no `{name}` in the statistics"));
    match counter("bailouts")? {
        0 => counter("compilations"),
        bailouts => Err(format!("{bailouts} bailouts")),
    }
}

fn case_folders() -> Vec<PathBuf> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let languages = entries_of(&workspace.join("languages")).into_iter();
    let folders: Vec<_> =
        languages.map(|language| language.join("tests/cases")).filter(|it| it.is_dir()).collect();
    assert!(!folders.is_empty(), "no language has cases");
    folders
}

/// The programs that have an expected output. Any other file is there for them to load.
fn programs_in(folder: &Path) -> Vec<PathBuf> {
    let is_expectation = |path: &Path| path.extension().is_some_and(|it| it == "out" || it == "err");
    let mut programs = entries_of(folder);
    programs.retain(|path| path.is_file() && !is_expectation(path) && path.with_extension("out").exists());
    assert!(!programs.is_empty(), "{} has no cases", folder.display());
    programs
}

fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
}
