//! What a thread does at a safepoint: collect, park, and leave invalid code.

use std::sync::atomic::Ordering;
use std::time::Instant;

use super::{Alarm, Cx, Shared, Thread};
use crate::os;

/// Unparks its thread, also when unwinding.
struct Parked<'a>(&'a Cx);

impl Drop for Parked<'_> {
    fn drop(&mut self) {
        self.0.shared().rendezvous.unpark(self.0.thread());
        self.0.leave_invalid_code();
    }
}

impl Cx {
    /// Runs `f`, which may block, while other threads collect and invalidate without this one.
    ///
    /// `f` is `Send` so that it cannot touch guest values.
    pub fn blocking<R>(&mut self, f: impl FnOnce() -> R + Send) -> R {
        self.parked(f)
    }

    /// As [`Cx::blocking`], for the framework's own waits.
    pub(crate) fn blocking_on_shared<R>(&mut self, f: impl FnOnce(&Shared) -> R + Send) -> R {
        self.parked(|| f(self.shared()))
    }

    fn parked<R>(&self, f: impl FnOnce() -> R) -> R {
        os::with_registers_on_stack(|stack_pointer| {
            self.thread().parked_at.set(stack_pointer);
            self.shared().rendezvous.park(self.thread());
            let _parked = Parked(self);
            f()
        })
    }

    /// Collects garbage now.
    pub fn collect_garbage(&mut self) {
        self.request_collection();
        self.serve_safepoint();
    }

    pub(super) fn request_collection(&self) {
        self.shared().collection_due.store(true, Ordering::SeqCst);
        self.thread().request_safepoint();
    }

    /// Does what was asked of this thread, short of unwinding: an alarm stays for the caller.
    pub(crate) fn serve_safepoint(&mut self) {
        let (thread, shared) = (self.thread(), self.shared());
        thread.clear_safepoint_request();
        // The flag stays set until all threads have stopped, so each of them comes this way.
        if shared.collection_due.load(Ordering::SeqCst) {
            self.parked(|| {
                shared
                    .rendezvous
                    .stop_the_world(&shared.collection_due, |threads| collect(shared, threads, thread))
            });
        }
        self.leave_invalid_code();
        if thread.has_alarm() {
            thread.request_safepoint();
        }
    }

    /// Returns once no thread will run another instruction of the code invalidated so far.
    pub(crate) fn finish_invalidation(&self) {
        self.shared().rendezvous.announce_invalidation(self.thread());
        self.leave_invalid_code();
    }

    fn leave_invalid_code(&self) {
        if self.shared().rendezvous.catch_up(self.thread()) {
            self.shared().services().into_iter().for_each(|service| service.leave_invalid_code(self));
        }
    }
}

fn collect(shared: &Shared, threads: &[&Thread], collector: &Thread) {
    let start = Instant::now();
    let (services, mut space) = (shared.services(), shared.space.lock());
    let (limit, was_live) = (shared.options.max_heap, space.survived());
    // SAFETY: all threads are parked, so their state is ours and their references are on their
    // stacks, in their scanned buffers and results, or in a service.
    let live = unsafe {
        threads.iter().for_each(|thread| (*thread.allocator.get()).retire(&mut space));
        space.collect(|tracer| {
            for thread in threads {
                tracer.ambiguous_range(thread.parked_at.get()..thread.stack.end);
                thread.scanned.borrow().iter().for_each(|buffer| tracer.ambiguous_range(buffer.clone()));
                thread.results.iter().for_each(|word| tracer.ambiguous(word.get()));
                services.iter().for_each(|service| service.trace_stack(thread, tracer));
            }
            services.iter().for_each(|service| service.trace(tracer));
        })
    };
    if live > limit {
        // A guest that catches the error gets room to recover in, but not to go on growing.
        let is_fatal = was_live > limit && live > limit.saturating_add(limit / 4);
        collector.raise_alarm(Alarm::OutOfMemory { is_fatal });
    }

    let pause = start.elapsed().as_micros() as u64;
    let mut statistics = shared.statistics.lock();
    statistics.gc_major += 1;
    statistics.gc_max_pause_us = statistics.gc_max_pause_us.max(pause);
    if shared.options.trace_gc {
        shared.log(format_args!("gc full | Live {live} bytes | Pause {pause} us"));
    }
}
