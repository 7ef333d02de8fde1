//! Catching errors and cleaning up. Neither sees an error that is not
//! [catchable](crate::ErrorKind::is_catchable).

use crate::prelude::*;

/// Runs `body`. If that raises an error, puts the [`Caught`] in a slot and runs `handler`.
#[node]
pub struct Catch {
    body: Child,
    caught: Slot,
    handler: Child,
    #[fresh]
    threw: BranchProfile,
}

#[staged]
impl Execute for Catch {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        match self.body.execute(cx, frame) {
            Err(Unwind::ERROR) => {
                self.threw.enter(cx);
                frame.set(self.caught, Value::of(Caught::take(cx)?));
                self.handler.execute(cx, frame)
            }
            flow => flow,
        }
    }
}

/// Runs `body`, then `cleanup` however the body ended, and ends as the body did unless the cleanup
/// unwinds. Calls in the body must not be tail calls.
#[node]
pub struct Finally {
    body: Child,
    cleanup: Child,
    #[fresh]
    threw: BranchProfile,
}

#[staged]
impl Execute for Finally {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        // The cleanup may return, raise or call, so whatever is on its way out is set aside.
        let flow = self.body.execute(cx, frame);
        let (mut caught, mut results) = (None, Values::EMPTY);
        match flow {
            Ok(value) => results = Values::of_result(cx, value),
            Err(Unwind::RETURN) => results = Values::of_result(cx, frame.result()),
            Err(Unwind::ERROR) => {
                self.threw.enter(cx);
                caught = Some(Caught::take(cx)?);
            }
            Err(_) => {}
        }
        self.cleanup.execute(cx, frame)?;
        match (flow, caught) {
            (_, Some(caught)) => Err(caught.rethrow(cx))?,
            (Ok(_), _) => Ok(results.into_result(cx)),
            (Err(Unwind::RETURN), _) => frame.leave(results.into_result(cx)),
            _ => flow,
        }
    }
}
