//! Taking a hot unit through the compiler, and installing its code.

use std::collections::VecDeque;
use std::fmt::Display;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::backend::{self, Stubs};
use super::evaluator::{self, Residual};
use super::history::History;
use super::passes::Settings;
use super::queue::{Job, Product, Worker};
use super::runtime::Code;
use super::unit::{Unit, UnitAddresses};
use crate::assumption::Folded;
use crate::context::{Cx, Dump, Service};
use crate::heap::Tracer;
use crate::value::raw::address_of;

/// What stays behind while a job runs.
struct Ticket {
    unit: UnitAddresses,
    folded: Vec<Folded>,
    nodes: usize,
    inlined_calls: usize,
    evaluation: Duration,
}

#[derive(Default)]
struct Backlog {
    worker: Option<Worker>,
    /// In the order of the worker's jobs.
    tickets: VecDeque<Ticket>,
}

/// No safepoint is reached while the lock is held.
#[derive(Default)]
pub struct Driver(Mutex<Backlog>);

impl Service for Driver {
    fn trace(&self, tracer: &mut Tracer) {
        for ticket in &self.0.lock().tickets {
            ticket.unit.trace(tracer);
            ticket.folded.iter().for_each(|field| tracer.ambiguous(field.word));
        }
    }
}

impl Driver {
    /// Compiles `unit`, now or in the background.
    pub fn request(&self, cx: &Cx, unit: Unit, stubs: &'static Stubs) {
        let start = Instant::now();
        let Residual { graph, folded, inlined_calls, nodes } = match evaluator::evaluate(cx, unit) {
            Ok(residual) => residual,
            Err(bailout) => return fail(cx, unit, &bailout),
        };
        let ticket =
            Ticket { unit: unit.addresses(), folded, nodes, inlined_calls, evaluation: start.elapsed() };
        let options = cx.options();
        if options.dump.contains(&Dump::Ast) {
            let tree = unit.loop_node.unwrap_or(unit.target.root()).tree_text(cx);
            cx.shared().log(format_args!("ast of {unit}\n{tree}"));
        }
        let job = Job {
            graph,
            settings: Settings {
                speculate: History::of(cx, unit.tier).may_speculate,
                verify: options.compile_alot,
            },
            own_target: unit.loop_node.is_none().then(|| address_of(unit.target) as u64),
            wants_text: options.dump.contains(&Dump::Ir),
            stubs,
        };

        let mut backlog = self.0.lock();
        if backlog.worker.is_none() && !options.compile_alot {
            backlog.worker = Worker::spawn().ok();
        }
        match &backlog.worker {
            Some(worker) => {
                History::update(cx, unit.tier, |history| history.is_queued = true);
                worker.submit(job);
                backlog.tickets.push_back(ticket);
            }
            None => {
                drop(backlog);
                install(cx, ticket, job.run());
            }
        }
    }

    pub fn install_finished(&self, cx: &Cx) {
        let next = || {
            let mut backlog = self.0.lock();
            let product = backlog.worker.as_ref()?.finished()?;
            Some((backlog.tickets.pop_front()?, product))
        };
        while let Some((ticket, product)) = next() {
            install(cx, ticket, product);
        }
    }
}

/// Leaves `unit` to the interpreter for good.
pub fn fail(cx: &Cx, unit: Unit, reason: &dyn Display) {
    History::update(cx, unit.tier, |history| (history.has_failed, history.may_inline) = (true, false));
    cx.shared().statistics.lock().bailouts += 1;
    if cx.options().trace_compilation {
        cx.shared().log(format_args!("opt failed {unit} | Reason {reason}"));
    }
}

fn install(cx: &Cx, ticket: Ticket, product: Product) {
    let Ticket { unit, folded, nodes, inlined_calls, evaluation } = ticket;
    // SAFETY: the ticket was traced while it waited.
    let (unit, shared) = (unsafe { unit.get() }, cx.shared());
    History::update(cx, unit.tier, |history| history.is_queued = false);
    let (evaluation, backend) = (evaluation.as_micros() as u64, product.time.as_micros() as u64);
    let mut statistics = shared.statistics.lock();
    statistics.partial_evaluation_us += evaluation;
    statistics.compile_us += evaluation + backend;
    drop(statistics);

    product.text.iter().for_each(|text| shared.log(format_args!("ir of {unit}\n{text}")));
    let assembly = match product.assembly {
        Ok(assembly) => assembly,
        Err(reason) => return fail(cx, unit, &reason),
    };
    if shared.options.dump.contains(&Dump::Asm) {
        shared.log(format_args!(
            "asm of {unit}\n{}",
            backend::listing(&assembly.bytes[..assembly.instruction_bytes])
        ));
    }
    let bytes = assembly.bytes.len();
    // SAFETY: the assembly is that of this unit with these fields folded.
    let event = match unsafe { Code::install(cx, unit, assembly, &folded) } {
        Err(error) => return fail(cx, unit, &format_args!("the system refused executable memory: {error}")),
        Ok(false) => {
            unit.start_over(cx);
            "stale "
        }
        Ok(true) => {
            let mut statistics = shared.statistics.lock();
            statistics.compilations += 1;
            statistics.code_bytes += bytes as u64;
            "done  "
        }
    };
    if shared.options.trace_compilation {
        shared.log(format_args!(
            "opt {event} {unit} | Time {} ({evaluation}+{backend}) us | Nodes {nodes} | Inlined {inlined_calls} | IR {} | Code {bytes}",
            evaluation + backend,
            product.instructions,
        ));
    }
}
