//! The two handshakes that nothing can mask: stopping all threads for a collection, and getting
//! them out of invalidated code.
//!
//! They differ because an invalidation can start where a collection cannot. Its thread may hold
//! values that only `&Cx` protects, so it waits without parking; and since it runs no guest code
//! meanwhile, other invalidations need not wait for it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{Alarm, Thread};

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Running,
    /// It will leave invalid code before it runs any.
    Waiting,
    /// As `Waiting`, and all its guest references are on its stack.
    Parked,
}

struct Member {
    thread: *const Thread,
    id: ThreadId,
    status: Status,
    /// The number of invalidations that it has caught up with.
    epoch: u64,
}

// SAFETY: a thread leaves before it is dropped, and others follow the rule on `Thread`.
unsafe impl Send for Member {}

impl Member {
    fn thread(&self) -> &Thread {
        // SAFETY: as above.
        unsafe { &*self.thread }
    }
}

#[derive(Default)]
struct State {
    members: Vec<Member>,
    stopping: bool,
    epoch: u64,
}

impl State {
    fn member(&mut self, thread: &Thread) -> &mut Member {
        self.members
            .iter_mut()
            .find(|member| std::ptr::eq(member.thread, thread))
            .expect("the thread has joined")
    }

    fn request_safepoints(&self) {
        self.members.iter().for_each(|member| member.thread().request_safepoint());
    }
}

#[derive(Default)]
pub(crate) struct Rendezvous {
    state: Mutex<State>,
    changed: Condvar,
}

impl Rendezvous {
    pub(super) fn join(&self, thread: &Thread) {
        let (mut state, id) = (self.state.lock(), thread::current().id());
        let is_inside = state.members.iter().any(|member| member.id == id && member.status != Status::Parked);
        assert!(!is_inside, "this thread is already inside the context: use its `Cx`");
        self.changed.wait_while(&mut state, |state| state.stopping);
        let epoch = state.epoch;
        state.members.push(Member { thread, id, status: Status::Running, epoch });
    }

    pub(super) fn leave(&self, thread: &Thread) {
        self.state.lock().members.retain(|member| !std::ptr::eq(member.thread, thread));
        self.changed.notify_all();
    }

    /// Makes every thread that is inside unwind.
    pub fn raise_alarm(&self, alarm: Alarm) {
        self.state.lock().members.iter().for_each(|member| member.thread().raise_alarm(alarm));
    }

    fn set_status(&self, thread: &Thread, status: Status) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        state.member(thread).status = status;
        self.changed.notify_all();
        state
    }

    /// Lets collections go ahead without `thread`, which has recorded its stack pointer.
    pub(super) fn park(&self, thread: &Thread) {
        drop(self.set_status(thread, Status::Parked));
    }

    /// Waits for any collection to end.
    pub(super) fn unpark(&self, thread: &Thread) {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| state.stopping);
        state.member(thread).status = Status::Running;
    }

    /// Runs `work` once all threads are parked, unless another thread is stopping them, or has
    /// done so and cleared `is_due`. Threads park only while that is set.
    pub(super) fn stop_the_world(&self, is_due: &AtomicBool, work: impl FnOnce(&[&Thread])) {
        let mut state = self.state.lock();
        if !is_due.load(Ordering::SeqCst) || std::mem::replace(&mut state.stopping, true) {
            return;
        }
        state.request_safepoints();
        self.changed.wait_while(&mut state, |state| {
            state.members.iter().any(|member| member.status != Status::Parked)
        });
        is_due.store(false, Ordering::SeqCst);
        work(&state.members.iter().map(Member::thread).collect::<Vec<_>>());
        state.stopping = false;
        self.changed.notify_all();
    }

    /// Returns once no other thread can run code that was invalidated before the call.
    pub(super) fn announce_invalidation(&self, thread: &Thread) {
        let mut state = self.set_status(thread, Status::Waiting);
        state.epoch += 1;
        state.request_safepoints();
        let epoch = state.epoch;
        let lags = |member: &Member| member.status == Status::Running && member.epoch < epoch;
        self.changed.wait_while(&mut state, |state| state.members.iter().any(lags));
        state.member(thread).status = Status::Running;
    }

    /// Whether code was invalidated since `thread` last asked. If so, it must leave that code now.
    pub(super) fn catch_up(&self, thread: &Thread) -> bool {
        let mut state = self.state.lock();
        let epoch = state.epoch;
        let lagged = std::mem::replace(&mut state.member(thread).epoch, epoch) < epoch;
        if lagged {
            self.changed.notify_all();
        }
        lagged
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A thread that parked for a collection may get the lock only after that has ended. If it then
    /// started another, the others would have no reason to park.
    #[test]
    fn a_collection_that_is_no_longer_due_stops_nobody() {
        let (rendezvous, is_due, mut runs) = (Rendezvous::default(), AtomicBool::new(true), 0);
        (0..2).for_each(|_| rendezvous.stop_the_world(&is_due, |_| runs += 1));
        assert_eq!(runs, 1);
    }
}
