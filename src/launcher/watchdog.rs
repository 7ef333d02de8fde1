//! Enforces `--timeout`.

use std::time::{Duration, Instant};
use std::{process, thread};

use super::report;
use crate::{Context, ErrorKind, GuestError};

/// How long a program has to reach a safepoint. One that waits for input never would.
const GRACE: Duration = Duration::from_secs(1);

/// An alarm reaches only the threads that are inside, so it is repeated for whatever enters next.
const ALARM_INTERVAL: Duration = Duration::from_millis(5);

/// After `timeout`, ends what `context` is running, or failing that, the process.
pub fn start(context: Context, timeout: Duration) {
    thread::spawn(move || {
        thread::sleep(timeout);
        let expiry = Instant::now();
        while expiry.elapsed() < GRACE {
            context.time_out();
            thread::sleep(ALARM_INTERVAL);
        }
        process::exit(report(&GuestError::new(ErrorKind::TimedOut, "time limit exceeded", None)).into());
    });
}
