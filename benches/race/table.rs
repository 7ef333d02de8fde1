//! Lays the results out side by side.

use std::time::Duration;
use std::{fmt, iter};

use crate::runner::Runner;

/// A row for each program and a column for each runner. The first runner is the one that ratios compare with.
pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(title: &str, runners: &[Runner]) -> Table {
        let header = [title, "bailouts"].into_iter().chain(runners.iter().map(|runner| runner.name));
        Table { header: header.map(String::from).collect(), rows: Vec::new() }
    }

    pub fn add(&mut self, program: &str, bailouts: u64, times: &[Option<Duration>]) {
        let milliseconds = |time: Duration| format!("{:.2}", time.as_secs_f64() * 1e3);
        let own = times[0];
        let peers = times[1..].iter().map(|peer| match (*peer, own) {
            (Some(peer), Some(own)) => format!("{} ({:.2}x)", milliseconds(peer), peer.div_duration_f64(own)),
            _ => "-".into(),
        });
        let first_cells = [program.into(), bailouts.to_string(), own.map_or("-".into(), milliseconds)];
        self.rows.push(first_cells.into_iter().chain(peers).collect());
    }

    fn lines(&self) -> impl Iterator<Item = &Vec<String>> {
        iter::once(&self.header).chain(&self.rows)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.rows.is_empty() {
            return Ok(());
        }
        let width = |column: usize| self.lines().map(|line| line[column].len()).max().unwrap_or(0);
        writeln!(f)?;
        for line in self.lines() {
            write!(f, "{:<1$}", line[0], width(0))?;
            for (column, cell) in line.iter().enumerate().skip(1) {
                write!(f, "   {cell:>0$}", width(column))?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
