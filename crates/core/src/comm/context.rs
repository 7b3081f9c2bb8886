//! Issuing context ids, which takes no agreement: a leader picks one and tells the other members.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use crate::ids::ContextId;

/// The serial numbers of a job's contexts. Those that leaders issue come after the predefined ones.
pub(super) const WORLD: u64 = 0;
pub(super) const SELF: u64 = 1;
const FIRST_ISSUED: u64 = 2;

static ISSUED: AtomicU64 = AtomicU64::new(0);
static CHANNEL_USERS: [AtomicU32; ContextId::CHANNELS] = [const { AtomicU32::new(0) }; ContextId::CHANNELS];

/// Each job counts from its own pseudo-random point among the 2^58 ids, so that jobs which connect do not collide.
pub(super) fn numbered(job_id: u64, serial: u64, channel: usize) -> ContextId {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let start = job_id.wrapping_mul(GOLDEN_RATIO) >> ContextId::RESERVED_BITS;
    ContextId(start.wrapping_add(serial) << ContextId::RESERVED_BITS | channel as u64)
}

/// A context that no rank of this job has issued before: each takes the serial numbers congruent to its rank.
///
/// With `threads`, it is on this process's least used channel. Otherwise nothing can contend, and a single channel
/// is the cheapest to poll.
pub(super) fn issue(job_id: u64, rank: u32, size: u32, threads: bool) -> ContextId {
    let serial = FIRST_ISSUED + ISSUED.fetch_add(1, Relaxed) * u64::from(size) + u64::from(rank);
    let usable = if threads { ContextId::CHANNELS } else { 1 };
    let channel = (0..usable).min_by_key(|&channel| CHANNEL_USERS[channel].load(Relaxed)).unwrap_or(0);
    numbered(job_id, serial, channel)
}

/// A context, counted among the users of its channel while it lives.
#[derive(Debug)]
pub(super) struct Context(ContextId);

impl Context {
    pub fn new(id: ContextId) -> Self {
        CHANNEL_USERS[id.channel()].fetch_add(1, Relaxed);
        Self(id)
    }

    #[inline]
    pub fn id(&self) -> ContextId {
        self.0
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        CHANNEL_USERS[self.0.channel()].fetch_sub(1, Relaxed);
    }
}
