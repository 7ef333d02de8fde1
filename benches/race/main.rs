//! Races Lagotto against whichever peers are installed, and prints the ratios.
//!
//! ```text
//! cargo bench                  every program
//! cargo bench -- fib loops     those whose names contain one of these words
//! ```
//!
//! The peers are `luajit` and `lua5.4` on the `PATH`, and Truffle's SimpleLanguage if `LAGOTTO_TRUFFLE_SL` holds a
//! command that takes a `.sl` file and prints only what the program prints.

mod measure;
mod program;
mod runner;
mod table;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use program::Program;
use runner::Runner;
use table::Table;

/// Any failure ends the race: the time of a wrong answer means nothing.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let (options, filters): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|word| word.starts_with('-'));
    // `cargo test --all-targets` runs this too, without `--bench` and on an unoptimized launcher.
    if !options.iter().any(|option| option == "--bench") {
        return ExitCode::SUCCESS;
    }
    match race(&filters) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn race(filters: &[String]) -> Result<()> {
    let mut programs = Program::all()?;
    programs
        .retain(|program| filters.is_empty() || filters.iter().any(|filter| program.name.contains(filter)));
    if programs.is_empty() {
        println!("No program in the race matches {filters:?}.");
        return Ok(());
    }

    let mut runners = vec![Runner::lagotto()];
    for peer in Runner::peers() {
        match peer {
            Ok(peer) => runners.push(peer),
            Err(missing) => println!("Missing: {missing}"),
        }
    }

    let mut whole = Table::new("Whole process, median ms", &runners);
    let mut warm = Table::new("Warm, median ms a round", &runners);
    for program in &programs {
        eprintln!("Racing {}", program.name);
        let bailouts = measure::bailouts(program)?;
        whole.add(&program.name, bailouts, &measure::whole_process(program, &runners)?);
        if let Some(timed) = program.with_timed_rounds()? {
            warm.add(&program.name, bailouts, &measure::warm_round(&timed, &runners)?);
        }
    }
    println!("{whole}{warm}\nA ratio is the peer's time over Lagotto's: above 1, Lagotto is faster.");
    Ok(())
}

/// A place for a file that the race writes.
fn scratch_file(name: &str) -> Result<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("race");
    fs::create_dir_all(&folder)?;
    Ok(folder.join(name))
}
