//! What all threads of a context share.

use std::any::Any;
use std::fmt;
use std::io::{BufRead, Write};
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;

use super::rendezvous::Rendezvous;
use super::{Cx, Options, Statistics, Streams, Thread};
use crate::heap::{Space, Tracer};

/// State that a higher layer keeps for a context.
pub(crate) trait Service: Any + Send + Sync {
    /// Reports the guest references that it holds.
    fn trace(&self, _tracer: &mut Tracer) {}

    /// Reports what a stopped thread keeps alive, beyond the words on its stack.
    fn trace_stack(&self, _thread: &Thread, _tracer: &mut Tracer) {}

    /// Makes the current thread leave whatever code has been invalidated.
    fn leave_invalid_code(&self, _cx: &Cx) {}
}

pub(crate) struct Shared {
    pub options: Options,
    pub statistics: Mutex<Statistics>,
    pub space: Mutex<Space>,
    pub rendezvous: Rendezvous,
    pub input: Mutex<Box<dyn BufRead + Send>>,
    pub output: Mutex<Box<dyn Write + Send>>,
    log: Mutex<Box<dyn Write + Send>>,
    pub(super) collection_due: AtomicBool,
    /// Only ever appended to, so a reference to a service lasts as long as the context.
    services: Mutex<Vec<Box<dyn Service>>>,
}

impl Shared {
    pub fn new(options: Options, streams: Streams) -> Shared {
        Shared {
            space: Mutex::new(Space::new(options.max_heap, options.gc_alot.is_some())),
            options,
            statistics: Mutex::default(),
            rendezvous: Rendezvous::default(),
            input: Mutex::new(streams.input),
            output: Mutex::new(streams.output),
            log: Mutex::new(streams.log),
            collection_due: AtomicBool::new(false),
            services: Mutex::default(),
        }
    }

    /// The context's one `S`, made when it is first asked for.
    pub fn service<S: Service + Default>(&self) -> &S {
        let find = |services: &[Box<dyn Service>]| {
            services
                .iter()
                .find_map(|service| (&**service as &dyn Any).downcast_ref::<S>())
                .map(std::ptr::from_ref)
        };
        let mut services = self.services.lock();
        let service = find(&services).unwrap_or_else(|| {
            services.push(Box::new(S::default()));
            find(&services).expect("just added")
        });
        // SAFETY: services are boxed, and dropped only with the context.
        unsafe { &*service }
    }

    pub(super) fn services(&self) -> Vec<&dyn Service> {
        // SAFETY: services are boxed, and dropped only with the context.
        self.services.lock().iter().map(|service| unsafe { &*std::ptr::from_ref(&**service) }).collect()
    }

    /// Writes a line to the log. A log that cannot be written is no reason to stop the program.
    pub fn log(&self, line: fmt::Arguments) {
        let _ = self.log.lock().write_all(format!("[engine] {line}\n").as_bytes());
    }
}
