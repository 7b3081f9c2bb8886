//! What a process shows its neighbours: whether it sleeps, and whether its progress thread could be of use.

use super::CHANNELS;
use super::alarm::{Alarm, Ticket};
use rankwire_os::futex;
use std::sync::atomic::Ordering::{AcqRel, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

/// Keeps fields with different writers or readers out of each other's cache lines and their prefetched neighbours.
#[repr(C, align(128))]
struct Apart<T>(T);

/// Lives in shared memory, where all zeros is its initial state.
#[repr(C)]
pub struct Presence {
    /// Read after every send, and written only around a sleep.
    alarm: Apart<Alarm>,
    attendance: Apart<Attendance>,
    channels: [Apart<Activity>; CHANNELS],
}

#[repr(C)]
struct Attendance {
    waiters: AtomicU32,
    summoned: AtomicU32,
}

/// Hints about one channel, written under its lock. Peers read them only once they have waited for a while.
#[repr(C)]
pub struct Activity {
    /// It has things to do that need only its own attention.
    pub working: AtomicBool,
    /// A packet might find a receive that waits for it.
    pub listening: AtomicBool,
    /// Changes whenever one of the program's threads polls the channel.
    pub polls: AtomicU32,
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

    /// Counts a thread of the program that has settled down to wait, and so advances everything.
    pub fn begin_waiting(&self) {
        self.attendance.0.waiters.fetch_add(1, Relaxed);
    }

    pub fn end_waiting(&self) {
        self.attendance.0.waiters.fetch_sub(1, Relaxed);
    }

    pub fn is_attended(&self) -> bool {
        self.attendance.0.waiters.load(Relaxed) != 0
    }

    /// Wakes the progress thread.
    pub fn summon(&self) {
        let summoned = &self.attendance.0.summoned;
        if summoned.swap(1, SeqCst) == 0 {
            futex::wake_all(summoned);
        }
    }

    /// Where the progress thread sleeps.
    pub fn await_summons(&self) {
        let summoned = &self.attendance.0.summoned;
        while summoned.swap(0, AcqRel) == 0 {
            futex::wait(summoned, 0, None);
        }
    }
}
