//! What a process shows its neighbours: whether it sleeps, and whether its progress thread could be of use.

use super::CHANNELS;
use super::alarm::{Alarm, Ticket};
use rankwire_os::futex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};
use std::time::Duration;

/// Keeps fields with different writers or readers out of each other's cache lines and their prefetched neighbours.
#[repr(C, align(128))]
struct Apart<T>(T);

/// Lives in shared memory, where all zeros is its initial state.
#[repr(C)]
pub struct Presence {
    /// Read after every send, and written only around a sleep.
    alarm: Apart<Alarm>,
    /// The channels that the progress thread is asked to serve.
    summons: Apart<AtomicU32>,
    /// The channels over which the progress thread sleeps on the alarm.
    dozing: Apart<AtomicU8>,
    channels: [Apart<Activity>; CHANNELS],
}

/// Hints about one channel. Peers read them only once they have waited for a while.
#[repr(C)]
pub struct Activity {
    /// It has things to do that need only its own attention.
    pub working: AtomicBool,
    /// A packet might find a receive that waits for it.
    pub listening: AtomicBool,
    /// One of the program's threads is waiting on it.
    pub attended: AtomicBool,
    /// Changes whenever one of the program's threads has waited on it or tested it.
    pub visits: AtomicU32,
}

impl Activity {
    /// Ends a visit. Threads may race here; a wrong hint costs at most a needless or a late summons.
    #[inline(always)]
    pub fn leave(&self) {
        self.attended.store(false, Relaxed);
        self.visits.store(self.visits.load(Relaxed).wrapping_add(1), Relaxed);
    }
}

impl Presence {
    #[inline(always)]
    pub(super) fn alarm(&self) -> &Alarm {
        &self.alarm.0
    }

    #[inline(always)]
    pub fn activity(&self, channel: usize) -> &Activity {
        &self.channels[channel].0
    }

    /// Asks for a wake-up when a packet or room arrives on a channel in the mask. Poll once more before `sleep`.
    pub fn set_alarm(&self, channels: u8) -> Ticket {
        self.alarm().set(channels)
    }

    /// Sleeps for at most `limit`; the result is whether the ticket is still good.
    pub fn sleep(&self, ticket: Ticket, limit: Duration) -> bool {
        self.alarm().sleep(ticket, limit)
    }

    /// Wakes the sleeping threads of this very process.
    #[inline]
    pub fn wake(&self) {
        if !self.alarm().is_quiet(u8::MAX) {
            self.alarm().wake(u8::MAX);
        }
    }

    /// Wakes the progress thread to serve a channel.
    pub fn summon(&self, channel: usize) {
        // The alarm is left alone if possible, as ringing it disturbs every sleeper, and with that the proof of a deadlock.
        if self.dozing.0.load(SeqCst) >> channel & 1 == 0 && self.summons.0.fetch_or(1 << channel, SeqCst) == 0 {
            futex::wake_all(&self.summons.0);
            self.alarm().wake(self.dozing.0.load(SeqCst));
        }
    }

    /// Where the progress thread sleeps while it has work on these channels, for which it has set the alarm.
    pub fn doze(&self, ticket: Ticket, channels: u8, limit: Duration) {
        self.dozing.0.store(channels, SeqCst);
        if !self.is_summoned() {
            self.sleep(ticket, limit);
        }
        self.dozing.0.store(0, SeqCst);
    }

    /// Wakes this very process after a peer's death, which may have come between its summons and the system call.
    pub fn rouse(&self) {
        futex::wake_all(&self.summons.0);
        self.wake();
    }

    fn is_summoned(&self) -> bool {
        self.summons.0.load(SeqCst) != 0
    }

    /// The mask of the channels for which the progress thread was summoned since it last asked.
    pub fn take_summons(&self) -> u8 {
        if self.is_summoned() { self.summons.0.swap(0, SeqCst) as u8 } else { 0 }
    }

    /// Sleeps until there is a summons, and takes it.
    pub fn await_summons(&self) -> u8 {
        while !self.is_summoned() {
            futex::wait(&self.summons.0, 0, None);
        }
        self.take_summons()
    }
}
