//! What is measured, and how often. Times come back by runner, with `None` for one that sat the program out.

use std::fs;
use std::time::Duration;

use crate::program::Program;
use crate::runner::Runner;
use crate::{Result, scratch_file};

/// Each runner gets at least this many runs of a program.
const MIN_RUNS: usize = 3;
/// It gets more until they add up to this, so a program that takes a millisecond is run hundreds of times.
const MIN_TOTAL: Duration = Duration::from_millis(500);

/// The median time from starting the process to its exit.
pub fn whole_process(program: &Program, runners: &[Runner]) -> Result<Vec<Option<Duration>>> {
    let mut samples = vec![Vec::new(); runners.len()];
    // The runners take turns, so that a busy spell on the machine falls on all of them.
    let mut anyone_ran = true;
    while anyone_ran {
        anyone_ran = false;
        for (runner, times) in runners.iter().zip(&mut samples) {
            let needs_more = times.len() < MIN_RUNS || times.iter().sum::<Duration>() < MIN_TOTAL;
            if needs_more && let Some(run) = runner.run(program)? {
                times.push(run.whole);
                anyone_ran = true;
            }
        }
    }
    Ok(samples.into_iter().map(median).collect())
}

/// The median time of the later half of the rounds in one run. The earlier half is the warm-up.
pub fn warm_round(timed: &Program, runners: &[Runner]) -> Result<Vec<Option<Duration>>> {
    let later_half = |rounds: &[Duration]| rounds[rounds.len() / 2..].to_vec();
    runners
        .iter()
        .map(|runner| Ok(runner.run(timed)?.and_then(|run| median(later_half(&run.rounds)))))
        .collect()
}

/// How often Lagotto's compiler gives up, in a run that is not timed.
pub fn bailouts(program: &Program) -> Result<u64> {
    let stats_file = scratch_file("stats.json")?;
    Runner::lagotto().with_options(["--stats-json", &stats_file.to_string_lossy()]).run(program)?;
    let stats: serde_json::Value = serde_json::from_slice(&fs::read(&stats_file)?)?;
    fs::remove_file(stats_file)?;
    Ok(stats["bailouts"].as_u64().ok_or("no `bailouts` in the statistics")?)
}

fn median(mut times: Vec<Duration>) -> Option<Duration> {
    times.sort();
    times.get(times.len() / 2).copied()
}
