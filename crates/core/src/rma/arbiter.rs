//! Keeps the updates of one rank's memory atomic with respect to each other, whichever process makes them.
//!
//! One element is best updated by a processor atomic and many by a vector loop, but the two do not exclude each other.
//! So the memory is in one of two modes. In the first, any number of processes use atomics, and each counts itself in
//! meanwhile. In the second, all take a lock. A loop switches to the second; a run of single elements switches back.

use crate::{ContextId, Rank, fault};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

/// Ranks share this many counters. A switch reads them all.
const COUNTERS: usize = 32;
/// Single elements in a row that end the locked mode: enough to pay for switching back.
const STREAK: u32 = 64;

#[repr(C, align(64))]
struct Counter(AtomicU32);

#[repr(C, align(128))]
pub struct Arbiter {
    locked_mode: AtomicBool,
    held: AtomicBool,
    streak: AtomicU32,
    /// That of the window.
    context: AtomicU64,
    inside: [Counter; COUNTERS],
}

impl Arbiter {
    pub fn serve(&self, window: ContextId) {
        self.context.store(window.0, Relaxed);
    }

    /// Runs an update that consists of processor atomics.
    #[inline(always)]
    pub fn atomically<T>(&self, me: Rank, update: impl FnOnce() -> T) -> T {
        let inside = &self.inside[me.index() % COUNTERS].0;
        // Sequentially consistent, as in `exclusively`: either that sees the count, or this sees the mode.
        inside.fetch_add(1, SeqCst);
        let locked = self.locked_mode.load(SeqCst);
        if locked {
            inside.fetch_sub(1, Relaxed);
            self.hold();
        }
        let result = update();
        if locked {
            self.release(self.streak.load(Relaxed) + 1);
        } else {
            inside.fetch_sub(1, Release);
        }
        result
    }

    /// Runs an update that consists of plain loads and stores.
    #[inline]
    pub fn exclusively(&self, update: impl FnOnce()) {
        self.hold();
        if !self.locked_mode.load(Relaxed) {
            self.locked_mode.store(true, SeqCst);
            self.inside.iter().for_each(|inside| self.spin_until(|| inside.0.load(SeqCst) == 0));
        }
        update();
        self.release(0);
    }

    fn hold(&self) {
        // Pairs with the last store in `release`.
        self.spin_until(|| !self.held.load(Relaxed) && !self.held.swap(true, Acquire));
    }

    fn release(&self, streak: u32) {
        self.streak.store(streak % STREAK, Relaxed);
        if streak == STREAK {
            // Pairs with the load in `atomically`.
            self.locked_mode.store(false, Release);
        }
        self.held.store(false, Release);
    }

    /// Those for whom this waits wait for nothing themselves, but they may have lost their CPU. If a member has died,
    /// the window's contents are undefined and this gives up.
    #[inline]
    fn spin_until(&self, mut done: impl FnMut() -> bool) {
        let mut spins = 0u32;
        while !done() && (spins < 64 || !fault::has_lost_member(ContextId(self.context.load(Relaxed)))) {
            spins = spins.saturating_add(1);
            if spins < 64 { std::hint::spin_loop() } else { std::thread::yield_now() }
        }
    }
}
