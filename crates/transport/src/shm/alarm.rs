//! Going to sleep without missing a packet, although senders do not fence.
//!
//! A sleeper sets the alarm, makes a heavy fence and looks for packets once more. So either it finds the packet, or
//! the sender, who checks the alarm after publishing, finds the alarm set.

use super::sync::{AtomicU32, Ordering, fence, futex, heavy_fence, light_fence};
use std::time::Duration;

/// One bit for each channel on which a packet should wake the process.
const CHANNELS: u32 = 0xff;
/// The process cannot make heavy fences, so those who write to it must fence.
const NEEDS_FENCE: u32 = 0x100;
/// The remaining bits count wake-ups, so that a late sleeper notices that it missed one.
const WAKE_UP: u32 = 0x200;

#[derive(Default)]
#[repr(transparent)]
pub struct Alarm(AtomicU32);

/// The state of an alarm when it was set.
#[derive(Clone, Copy)]
pub struct Ticket(u32);

impl Alarm {
    /// To be called at the start by a process that cannot make heavy fences.
    pub fn demand_fences(&self) {
        self.0.fetch_or(NEEDS_FENCE, Ordering::SeqCst);
    }

    /// Asks to be woken for the channels in the mask. Everything published before this returns is then visible.
    pub fn set(&self, channels: u8) -> Ticket {
        let before = self.0.fetch_or(channels.into(), Ordering::SeqCst);
        heavy_fence();
        Ticket(before | u32::from(channels))
    }

    /// Sleeps unless the alarm has rung since the ticket was issued. The result is whether it has still not rung.
    pub fn sleep(&self, ticket: Ticket, limit: Duration) -> bool {
        let now = self.0.load(Ordering::Acquire);
        // Other threads may have added channels meanwhile; that is no reason to get up.
        let unrung = |state: u32| state / WAKE_UP == ticket.0 / WAKE_UP;
        if unrung(now) {
            futex::wait(&self.0, now, Some(limit));
        }
        // Pairs with the exchange in `wake`.
        unrung(self.0.load(Ordering::Acquire))
    }

    /// After a store that the process may be waiting for: whether nothing more needs doing. If not, fence and `wake`.
    #[inline(always)]
    pub fn is_quiet(&self, channels: u8) -> bool {
        // Pairs with the heavy fence in `set`.
        light_fence(Ordering::SeqCst);
        self.0.load(Ordering::Relaxed) & (NEEDS_FENCE | u32::from(channels)) == 0
    }

    /// Wakes the sleepers, if one asked for any of these channels.
    pub fn wake(&self, channels: u8) {
        // Pairs with the fence in `set`, heavy or not.
        fence(Ordering::SeqCst);
        let rung = |state: u32| (state & u32::from(channels) != 0).then(|| (state & !CHANNELS).wrapping_add(WAKE_UP));
        if self.0.fetch_update(Ordering::SeqCst, Ordering::Relaxed, rung).is_ok() {
            futex::wake_all(&self.0);
        }
    }
}
