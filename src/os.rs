//! Everything that depends on the operating system or names a processor register.

use std::io;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};

/// Machine code in pages of its own, which are never writable and executable at once.
pub(crate) struct Executable {
    pages: NonNull<u8>,
    /// The part of them that is the code.
    code: Range<usize>,
}

// SAFETY: the pages are immutable, and owned.
unsafe impl Send for Executable {}
// SAFETY: as above.
unsafe impl Sync for Executable {}

/// Where in its pages the next piece of code goes. If all started at the start of one, they would
/// compete for the same few lines of the instruction cache.
fn stagger(len: usize) -> usize {
    const CACHE_LINE: usize = 64;
    static LINES_SO_FAR: AtomicUsize = AtomicUsize::new(0);
    let spare_lines = (len.next_multiple_of(rustix::param::page_size()) - len) / CACHE_LINE;
    LINES_SO_FAR.fetch_add(len.div_ceil(CACHE_LINE), Ordering::Relaxed) % (spare_lines + 1) * CACHE_LINE
}

impl Executable {
    pub fn new(bytes: &[u8]) -> io::Result<Executable> {
        let (offset, writable) = (stagger(bytes.len()), ProtFlags::READ | ProtFlags::WRITE);
        let code = offset..offset + bytes.len();
        // SAFETY: this maps fresh pages, fills them and changes their protection; nothing else has them yet.
        unsafe {
            let pages = mm::mmap_anonymous(ptr::null_mut(), code.end, writable, MapFlags::PRIVATE)?;
            let executable = Executable { pages: NonNull::new_unchecked(pages.cast()), code };
            executable.pages.as_ptr().add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            mm::mprotect(pages, executable.code.end, MprotectFlags::READ | MprotectFlags::EXEC)?;
            Ok(executable)
        }
    }

    pub fn addresses(&self) -> Range<usize> {
        let pages = self.pages.as_ptr().expose_provenance();
        pages + self.code.start..pages + self.code.end
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: we mapped these pages, and the owner guarantees that no thread runs in them.
        // Unmapping fails only if the process is out of mappings, and then the pages just stay.
        let _ = unsafe { mm::munmap(self.pages.as_ptr().cast(), self.code.end) };
    }
}

/// The size of the machine's memory, in bytes.
pub(crate) fn physical_memory() -> usize {
    let info = rustix::system::sysinfo();
    info.totalram as usize * info.mem_unit as usize
}

/// Starts to bring the memory at `address` into the cache.
#[inline(always)]
pub(crate) fn prefetch(address: usize) {
    // SAFETY: a prefetch has no effect, whatever the address.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("prefetcht0 [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
}

/// The current stack pointer.
#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: this only reads a register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, pure, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, pure, preserves_flags));
    }
    pointer
}

/// Calls `f` with an address above which the stack holds every word that its callers have, those in
/// registers too.
#[inline(never)]
pub(crate) fn with_registers_on_stack<R>(f: impl FnOnce(usize) -> R) -> R {
    let mut saved = [0usize; 20];
    // SAFETY: this stores the callee-saved registers into `saved`, which has room for them.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!(
            "mov [rax], rbx", "mov [rax + 8], rbp", "mov [rax + 16], r12",
            "mov [rax + 24], r13", "mov [rax + 32], r14", "mov [rax + 40], r15",
            in("rax") saved.as_mut_ptr(), options(nostack, preserves_flags),
        );
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!(
            "stp x19, x20, [x0]", "stp x21, x22, [x0, 16]", "stp x23, x24, [x0, 32]",
            "stp x25, x26, [x0, 48]", "stp x27, x28, [x0, 64]", "str x29, [x0, 80]",
            "stp d8, d9, [x0, 96]", "stp d10, d11, [x0, 112]", "stp d12, d13, [x0, 128]", "stp d14, d15, [x0, 144]",
            in("x0") saved.as_mut_ptr(), options(nostack, preserves_flags),
        );
    }
    let result = f(saved.as_ptr().expose_provenance());
    std::hint::black_box(&saved);
    result
}
