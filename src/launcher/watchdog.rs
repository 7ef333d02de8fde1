//! Ends a program when its time is up, or on Ctrl-C.

use std::time::{Duration, Instant};
use std::{process, thread};

use super::report;
use crate::{Context, ErrorKind, GuestError};

/// How long a program has to reach a safepoint. One that waits for input never would.
const GRACE: Duration = Duration::from_secs(1);

/// An alarm reaches only the threads that are inside, so it is repeated for whatever enters next.
const ALARM_INTERVAL: Duration = Duration::from_millis(5);

pub fn stop_after(context: Context, timeout: Duration) {
    thread::spawn(move || {
        thread::sleep(timeout);
        stop(&context, Context::time_out, GuestError::new(ErrorKind::TimedOut, "time limit exceeded", None));
    });
}

/// Where the signal is ignored or cannot be handled, Ctrl-C keeps the effect that it has.
pub fn stop_on_interrupt(context: Context) {
    let handler =
        move || stop(&context, Context::cancel, GuestError::new(ErrorKind::Cancelled, "cancelled", None));
    let _ = ctrlc::try_set_handler(handler);
}

/// Ends what `context` is running, or failing that, the process.
fn stop(context: &Context, alarm: fn(&Context), error: GuestError) {
    let start = Instant::now();
    while start.elapsed() < GRACE {
        alarm(context);
        thread::sleep(ALARM_INTERVAL);
    }
    context.salvage_output();
    process::exit(report(&error).into());
}
