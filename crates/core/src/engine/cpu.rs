//! Whether a waiting thread has its CPU to itself. If not, spinning only keeps from the CPU whom it is waiting for.
//!
//! The launcher knows when ranks outnumber CPUs, but not about a rank's threads or about other jobs.

use rankwire_os::thread;
use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Asking the kernel costs nearly as much as a yield, so a thread that yields all the time asks only this often.
const YIELDS_BETWEEN_CHECKS: u32 = 16;

static SHARED: AtomicBool = AtomicBool::new(false);
static CROWDED: AtomicBool = AtomicBool::new(false);

pub fn set_crowded(crowded: bool) {
    CROWDED.store(crowded, Relaxed);
    SHARED.store(crowded, Relaxed);
}

/// Whether the node has more ranks than CPUs, so that a peer is unlikely to be running right now.
#[inline(always)]
pub fn is_crowded() -> bool {
    CROWDED.load(Relaxed)
}

#[inline(always)]
pub fn is_shared() -> bool {
    SHARED.load(Relaxed)
}

/// Yields, and learns from that whether anybody else wants the CPU.
pub fn offer() {
    thread_local! {
        /// This thread's yields, and how often it had been displaced at the last check.
        static HISTORY: Cell<(u32, u64)> = const { Cell::new((0, 0)) };
    }
    std::thread::yield_now();
    let shared = is_crowded() || {
        let (yields, before) = HISTORY.get();
        let skip = is_shared() && !(yields + 1).is_multiple_of(YIELDS_BETWEEN_CHECKS);
        let now = if skip { before } else { thread::times_displaced() };
        HISTORY.set(((yields + 1) % YIELDS_BETWEEN_CHECKS, now));
        skip || now != before
    };
    // Written only on a change, as all threads read it.
    if is_shared() != shared {
        SHARED.store(shared, Relaxed);
    }
}
