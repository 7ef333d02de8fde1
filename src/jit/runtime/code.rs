//! Installed machine code.
//!
//! It belongs to a heap cell, which its unit refers to while the code is valid, and each stack that
//! has a frame in it. So the collector frees code, and keeps alive all that the code refers to.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{io, mem};

use lagotto_macros::heap;
use parking_lot::{Mutex, RwLock};

use crate::assumption::{Dependent, Dependents, Folded};
use crate::context::Cx;
use crate::heap::{Embedded, Tracer};
use crate::jit::abi::{Assembly, Site};
use crate::jit::history::{DISCARDS_PER_DOUBLING, History};
use crate::jit::stubs;
use crate::jit::unit::{Unit, UnitAddresses};
use crate::os::Executable;
use crate::value::raw::{address_of, reinterpret};
use crate::value::{Stored, Value, opaque_resident};

/// Code that is left this often within this time, with nothing learned, is slower than no code.
const FUTILE_EXITS: u32 = 256;
const FUTILE_PERIOD: Duration = Duration::from_millis(50);

/// The cell of each piece of code, by the code's address.
#[derive(Default)]
pub struct CodeIndex(RwLock<BTreeMap<usize, usize>>);

impl CodeIndex {
    /// # Safety
    ///
    /// `address` is in code of this context that some stack has a frame in.
    pub unsafe fn containing<'v>(&self, address: usize) -> &'v Code {
        let cell = self.0.read().range(..=address).next_back().map(|(_, &cell)| cell);
        // SAFETY: the frame keeps the cell alive.
        unsafe { reinterpret(cell.expect("the code is indexed")) }
    }
}

/// The part that stable fields point to. It may outlive the code, but is invalid by then.
struct Validity {
    is_valid: AtomicBool,
    unit: UnitAddresses,
}

impl Dependent for Validity {
    fn is_valid(&self) -> bool {
        self.is_valid.load(Ordering::Acquire)
    }

    fn invalidate(&self, cx: &Cx, cause: &dyn Display) {
        if !self.is_valid.swap(false, Ordering::AcqRel) {
            return;
        }
        // SAFETY: the code was valid, so its cell is alive, and traces the unit.
        let unit = unsafe { self.unit.get() };
        unit.tier.code.set(cx, Value::NIL);
        if unit.loop_node.is_none() {
            unit.target.entry.set(cx, stubs().interpret as u64);
        }
        unit.start_over(cx);
        cx.shared().statistics.lock().invalidations += 1;
        if cx.options().trace_invalidations {
            cx.shared().log(format_args!("opt inval. {unit} | Reason {cause}"));
        }
        let discards = History::of(cx, unit.tier).discards;
        if cx.options().trace_compilation && discards.is_multiple_of(DISCARDS_PER_DOUBLING) {
            let threshold = unit.threshold(cx);
            cx.shared().log(format_args!(
                "opt later  {unit} | Discarded {discards} times | Threshold {threshold} | Reason {cause}"
            ));
        }
    }
}

pub struct Machine {
    pages: Executable,
    assembly: Assembly,
    validity: Arc<Validity>,
    /// What the stable fields held. All other constants are reached from these and the unit.
    constants: Box<[u64]>,
    /// How often it has been left since a moment.
    exits: Mutex<(u32, Instant)>,
    index: Arc<CodeIndex>,
    _embedded: Embedded,
}

opaque_resident!([] Machine);

// SAFETY: it traces the unit and the constants.
unsafe impl Stored for Machine {
    type Init<'v> = Machine;

    unsafe fn store(cx: &Cx, machine: Machine) -> Machine {
        cx.note_outside_memory(machine.bytes());
        machine
    }

    fn trace(&self, tracer: &mut Tracer) {
        tracer.outside(self.bytes());
        self.validity.unit.trace(tracer);
        self.constants.iter().for_each(|&word| tracer.ambiguous(word));
    }
}

impl Machine {
    /// Its pages, and a guess at its metadata.
    fn bytes(&self) -> usize {
        self.pages.addresses().len().next_multiple_of(4096) + self.assembly.sites.len() * 512
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.validity.is_valid.store(false, Ordering::Release);
        self.index.0.write().remove(&self.pages.addresses().start);
    }
}

#[heap]
pub struct Code {
    machine: Machine,
}

impl Code {
    /// Makes `assembly` the code of `unit`, unless a field that it folded has changed.
    ///
    /// # Safety
    ///
    /// It was compiled from `unit` and `folded`, which have been kept alive since.
    pub unsafe fn install(
        cx: &Cx,
        unit: Unit,
        mut assembly: Assembly,
        folded: &[Folded],
    ) -> io::Result<bool> {
        let pages = Executable::new(&mem::take(&mut assembly.bytes))?;
        let (start, index) =
            (pages.addresses().start, cx.shared().service::<super::frames::Frames>().index.clone());
        let validity = Arc::new(Validity { is_valid: AtomicBool::new(true), unit: unit.addresses() });
        let constants = folded.iter().map(|field| field.word).filter(|&word| word >> 16 != 0).collect();
        let (exits, dependent) = (Mutex::new((0, Instant::now())), validity.clone() as Arc<dyn Dependent>);
        // SAFETY: it goes straight into the heap.
        let _embedded = unsafe { Embedded::new() };
        let code = Code::alloc(
            cx,
            Machine { pages, assembly, validity, constants, exits, index: index.clone(), _embedded },
        );
        index.0.write().insert(start, address_of(code));
        let publish = || {
            // Two threads may have compiled the unit at once.
            if unit.tier.code.get(cx).is_nil() {
                unit.tier.code.set(cx, Value::of(code));
                unit.tier.countdown.set(cx, 0);
                if unit.loop_node.is_none() {
                    unit.target.entry.set(cx, start as u64);
                }
            } else {
                code.machine.validity.is_valid.store(false, Ordering::Release);
            }
        };
        // SAFETY: the code keeps the fields alive, through its unit and constants.
        Ok(unsafe { cx.shared().service::<Dependents>().register(folded, &dependent, publish) })
    }

    /// The valid code of `unit`.
    #[inline]
    pub fn of<'v>(cx: &'v Cx, unit: Unit<'v>) -> Option<&'v Code> {
        unit.tier
            .code
            .get(cx)
            .downcast::<Code>()
            .filter(|code| code.machine.validity.unit == unit.addresses())
    }

    pub fn start(&self) -> usize {
        self.machine.pages.addresses().start
    }

    pub(super) fn contains(&self, address: usize) -> bool {
        self.machine.pages.addresses().contains(&address)
    }

    pub(super) fn frame_size(&self) -> usize {
        self.machine.assembly.frame_size
    }

    pub(super) fn site(&self, return_address: usize) -> &Site {
        let Assembly { returns, sites, .. } = &self.machine.assembly;
        let found =
            returns.binary_search_by_key(&((return_address - self.start()) as u32), |&(offset, _)| offset);
        &sites[returns[found.expect("every call that can be walked is a site")].1 as usize]
    }

    pub(super) fn unit(&self) -> Unit<'_> {
        // SAFETY: the code traces its unit.
        unsafe { self.machine.validity.unit.get() }
    }

    pub(super) fn is_valid(&self) -> bool {
        self.machine.validity.is_valid()
    }

    pub(super) fn discard(&self, cx: &Cx, cause: &dyn Display) {
        cx.shared().service::<Dependents>().discard(cx, &*self.machine.validity, cause);
    }

    /// Counts an exit at a guard, and says whether there are too many. One that teaches the tree
    /// something discards the code long before that.
    pub(super) fn is_left_too_often(&self) -> bool {
        let (count, since) = &mut *self.machine.exits.lock();
        *count += 1;
        *count % FUTILE_EXITS == 0 && mem::replace(since, Instant::now()).elapsed() < FUTILE_PERIOD
    }
}
