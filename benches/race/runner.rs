//! The contestants, and one checked run of a program.

use std::env;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::Result;
use crate::program::Program;

/// Holds the command that runs Truffle's SimpleLanguage, as words between spaces.
const TRUFFLE_VARIABLE: &str = "LAGOTTO_TRUFFLE_SL";

#[derive(Clone, Copy)]
pub enum Language {
    Sl,
    Lua,
}

impl Language {
    pub fn extension(self) -> &'static str {
        match self {
            Language::Sl => "sl",
            Language::Lua => "lua",
        }
    }
}

/// A command that runs the programs of one language.
pub struct Runner {
    pub name: &'static str,
    language: Language,
    executable: String,
    options: Vec<String>,
}

/// The times of a run that gave the right answer.
pub struct Run {
    pub whole: Duration,
    /// Empty unless the program times its rounds.
    pub rounds: Vec<Duration>,
}

/// A peer, or why it is missing.
type Peer = std::result::Result<Runner, String>;

impl Runner {
    fn new(name: &'static str, language: Language, executable: &str) -> Runner {
        Runner { name, language, executable: executable.into(), options: Vec::new() }
    }

    pub fn lagotto() -> Runner {
        Runner::new("Lagotto", Language::Sl, env!("CARGO_BIN_EXE_lagotto"))
    }

    pub fn peers() -> [Peer; 3] {
        [Runner::truffle(), Runner::lua("LuaJIT", "luajit"), Runner::lua("Lua 5.4", "lua5.4")]
    }

    fn truffle() -> Peer {
        let command = env::var(TRUFFLE_VARIABLE).unwrap_or_default();
        let mut words = command.split_whitespace();
        let executable = words.next().ok_or(format!("Truffle ({TRUFFLE_VARIABLE} is not set)"))?;
        Ok(Runner::new("Truffle", Language::Sl, executable).with_options(words))
    }

    fn lua(name: &'static str, executable: &str) -> Peer {
        match Command::new(executable).arg("-v").output() {
            Ok(_) => Ok(Runner::new(name, Language::Lua, executable)),
            Err(_) => Err(format!("{name} (no `{executable}` on the PATH)")),
        }
    }

    pub fn with_options<'a>(mut self, options: impl IntoIterator<Item = &'a str>) -> Runner {
        self.options.extend(options.into_iter().map(String::from));
        self
    }

    /// Runs `program`, unless it has not been written in this runner's language.
    pub fn run(&self, program: &Program) -> Result<Option<Run>> {
        let Some(file) = program.file(self.language) else { return Ok(None) };
        let run = self.run_file(program, &file);
        Ok(Some(run.map_err(|error| format!("{} on {}: {error}", file.display(), self.name))?))
    }

    fn run_file(&self, program: &Program, file: &Path) -> Result<Run> {
        let start = Instant::now();
        let output = Command::new(&self.executable).args(&self.options).arg(file).output()?;
        let whole = start.elapsed();
        if !output.status.success() {
            return Err(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr)).into());
        }
        Ok(Run { whole, rounds: program.check(&String::from_utf8_lossy(&output.stdout))? })
    }
}
