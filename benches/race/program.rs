//! The programs that are raced.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::runner::Language;
use crate::{Result, scratch_file};

/// The folders of `benches` that hold programs.
const FOLDERS: [&str; 2] = ["sl", "twins"];

/// Starts each line on which a timed program reports a round, in nanoseconds.
const ROUND_MARK: &str = "round took ";

/// One computation: `NAME.sl`, perhaps its twin `NAME.lua`, and `NAME.out`, which each must print.
pub struct Program {
    pub name: String,
    sl_file: PathBuf,
    expected: String,
}

impl Program {
    pub fn all() -> Result<Vec<Program>> {
        let benches = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("benches");
        let mut files = Vec::new();
        for folder in FOLDERS {
            for entry in fs::read_dir(benches.join(folder))? {
                files.push(entry?.path());
            }
        }
        files.retain(|file| file.extension().is_some_and(|extension| extension == Language::Sl.extension()));
        files.sort();
        files.into_iter().map(Program::load).collect()
    }

    fn load(sl_file: PathBuf) -> Result<Program> {
        let name = sl_file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let expected = fs::read_to_string(sl_file.with_extension("out"))
            .map_err(|error| format!("{name}.out: {error}"))?;
        Ok(Program { name, sl_file, expected })
    }

    /// Its text in `language`, if it has been written in it.
    pub fn file(&self, language: Language) -> Option<PathBuf> {
        Some(self.sl_file.with_extension(language.extension())).filter(|file| file.exists())
    }

    /// A variant that also reports the time of each call of `round`, if the program has such a function.
    pub fn with_timed_rounds(&self) -> Result<Option<Program>> {
        let text = fs::read_to_string(&self.sl_file)?;
        let Some((before, after)) = text.split_once("function round(") else { return Ok(None) };
        // SL lets a call pass too few or too many arguments, so one wrapper serves `round(k)` too.
        let timed = format!(
            r#"{before}function untimedRound({after}
            function round(k, state) {{
                start = nanoTime();
                result = untimedRound(k, state);
                elapsed = nanoTime() - start;
                println("{ROUND_MARK}" + elapsed);
                return result;
            }}"#
        );
        let sl_file = scratch_file(&format!("{}.sl", self.name))?;
        fs::write(&sl_file, timed)?;
        Ok(Some(Program { name: self.name.clone(), sl_file, expected: self.expected.clone() }))
    }

    /// Checks what a run printed, and returns the times of the rounds that it reported.
    pub fn check(&self, output: &str) -> Result<Vec<Duration>> {
        let mut rounds = Vec::new();
        let mut answer = Vec::new();
        for line in output.lines() {
            match line.strip_prefix(ROUND_MARK) {
                Some(nanoseconds) => rounds.push(Duration::from_nanos(nanoseconds.parse()?)),
                None => answer.push(line),
            }
        }
        let expected: Vec<_> = self.expected.lines().collect();
        if answer != expected {
            return Err(format!("expected {expected:?}, found {answer:?}").into());
        }
        Ok(rounds)
    }
}
