//! The lock on one rank's part of a window: in shared memory, or kept by that rank for those who ask.
//!
//! Both serve requests in order, but only for a while. Without order, a rank that polls under the lock would shut out
//! the one that it waits for; with strict order, a shared lock could wait for ever behind an exclusive request.

use crate::engine::Waiter;
use crate::{PeerId, Rank, Result};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

/// How long a request gives way to earlier ones.
pub const COURTESY: Duration = Duration::from_micros(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockKind {
    Shared,
    Exclusive,
}

/// A count of holders, in which an exclusive one weighs this much.
const EXCLUSIVE: u32 = 1 << 31;

impl LockKind {
    fn weight(self) -> u32 {
        if self == Self::Shared { 1 } else { EXCLUSIVE }
    }

    /// The count with one more holder of this kind, unless that conflicts.
    fn join(self, holders: u32) -> Option<u32> {
        (if self == Self::Shared { holders < EXCLUSIVE } else { holders == 0 }).then(|| holders + self.weight())
    }
}

#[repr(C, align(128))]
pub struct SharedLock {
    holders: AtomicU32,
    /// How many have begun to wait, and how many of those have got the lock.
    arrivals: AtomicU32,
    departures: AtomicU32,
    /// Those who may be asleep. All accesses to this and to `holders` are sequentially consistent, so either a waiter
    /// finds the lock free or the one who frees it finds the waiter.
    sleepers: AtomicU64,
}

/// Some ranks, known only by their remainders.
#[derive(Clone, Copy)]
pub struct Sleepers(u64);

impl Sleepers {
    fn bit(rank: Rank) -> u64 {
        1 << (rank.0 % u64::BITS)
    }

    pub fn may_hold(self, rank: Rank) -> bool {
        self.0 & Self::bit(rank) != 0
    }
}

impl SharedLock {
    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.arrivals.load(Relaxed) != self.departures.load(Relaxed)
    }

    #[inline]
    pub fn try_acquire(&self, kind: LockKind) -> bool {
        self.holders.fetch_update(SeqCst, SeqCst, |holders| kind.join(holders)).is_ok()
    }

    /// Makes progress on a channel while it waits, and gives up if `check` fails.
    #[inline]
    pub fn acquire(&self, kind: LockKind, me: Rank, channel: usize, check: impl Fn() -> Result<()>) -> Result<()> {
        if self.is_wanted() || !self.try_acquire(kind) { self.queue(kind, me, channel, &check) } else { Ok(()) }
    }

    #[cold]
    fn queue(&self, kind: LockKind, me: Rank, channel: usize, check: &dyn Fn() -> Result<()>) -> Result<()> {
        let (ticket, since) = (self.arrivals.fetch_add(1, Relaxed), Instant::now());
        let acquired = Waiter::on(channel).until(|| {
            if !Sleepers(self.sleepers.load(SeqCst)).may_hold(me) {
                self.sleepers.fetch_or(Sleepers::bit(me), SeqCst);
            }
            let ahead = ticket.wrapping_sub(self.departures.load(Relaxed)) as i32;
            let taken = (ahead <= 0 || since.elapsed() >= COURTESY) && self.try_acquire(kind);
            if taken { Some(Ok(())) } else { check().err().map(Err) }
        });
        self.departures.fetch_add(1, Relaxed);
        acquired
    }

    /// Gives the ranks to wake, if there may be any.
    #[inline]
    pub fn release(&self, kind: LockKind) -> Option<Sleepers> {
        let free = self.holders.fetch_sub(kind.weight(), SeqCst) == kind.weight();
        (free && self.sleepers.load(SeqCst) != 0).then(|| Sleepers(self.sleepers.swap(0, SeqCst)))
    }
}

/// The lock as its own rank keeps it.
#[derive(Default)]
pub struct KeptLock {
    holders: u32,
    queue: VecDeque<Request>,
}

struct Request {
    from: PeerId,
    kind: LockKind,
    hurried: bool,
}

impl KeptLock {
    pub fn request(&mut self, from: PeerId, kind: LockKind) {
        self.queue.push_back(Request { from, kind, hurried: false });
    }

    /// Lets a shared request, unless it has been granted, in with the next shared holder rather than in its turn.
    pub fn hurry(&mut self, from: PeerId) {
        if let Some(request) = self.queue.iter_mut().find(|request| request.from == from) {
            request.hurried = true;
        }
    }

    pub fn release(&mut self) {
        self.holders = (self.holders & !EXCLUSIVE).saturating_sub(1);
    }

    /// Grants a request, if it can.
    pub fn grant(&mut self) -> Option<PeerId> {
        let is_shared = (1..EXCLUSIVE).contains(&self.holders);
        let place = self.queue.iter().position(|request| is_shared && request.hurried).unwrap_or(0);
        self.holders = self.queue.get(place)?.kind.join(self.holders)?;
        self.queue.remove(place).map(|request| request.from)
    }
}
