//! The half of a compilation that needs no heap, and the thread that it runs on.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use super::abi::Assembly;
use super::backend::{self, Stubs};
use super::passes::{self, Settings};
use super::ssa::Graph;

pub struct Job {
    pub graph: Graph,
    pub settings: Settings,
    /// The address of the function, and `None` for a loop.
    pub own_target: Option<u64>,
    pub wants_text: bool,
    pub stubs: &'static Stubs,
}

pub struct Product {
    pub assembly: Result<Assembly, String>,
    /// The optimized graph.
    pub text: Option<String>,
    pub instructions: usize,
    pub time: Duration,
}

impl Job {
    /// A fault in the compiler costs only this unit its code.
    pub fn run(self) -> Product {
        let Job { mut graph, settings, own_target, wants_text, stubs } = self;
        let (start, mut text) = (Instant::now(), None);
        let compiled = panic::catch_unwind(AssertUnwindSafe(|| {
            passes::optimize(&mut graph, settings);
            text = wants_text.then(|| graph.to_string());
            backend::assemble(&mut graph, own_target, stubs, settings.verify)
        }));
        let instructions = graph.blocks.iter().map(|block| block.insts.len() + 1).sum();
        let assembly = compiled.unwrap_or_else(|_| Err("the compiler panicked".to_owned()));
        Product { assembly, text, instructions, time: start.elapsed() }
    }
}

/// A compiler thread. It does its jobs in order, and ends soon after this is dropped.
pub struct Worker {
    jobs: Sender<Job>,
    products: Receiver<Product>,
}

impl Worker {
    pub fn spawn() -> io::Result<Worker> {
        let ((jobs, inbox), (outbox, products)) = (mpsc::channel::<Job>(), mpsc::channel());
        let work = move || inbox.into_iter().all(|job| outbox.send(job.run()).is_ok());
        thread::Builder::new().name("lagotto-compiler".to_owned()).spawn(work)?;
        Ok(Worker { jobs, products })
    }

    pub fn submit(&self, job: Job) {
        self.jobs.send(job).expect("the thread outlives its worker");
    }

    /// The product of the oldest job, if it is done.
    pub fn finished(&self) -> Option<Product> {
        self.products.try_recv().ok()
    }
}
