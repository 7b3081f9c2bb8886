//! Issuing context ids, which takes no agreement: a leader picks one and tells the other members.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use super::Comm;
use crate::collective::Party;
use crate::dynamic::name_of;
use crate::group::Group;
use crate::ids::{ContextId, Tag, Traffic};
use crate::runtime::{self, ThreadLevel};

/// The serial numbers of a job's contexts. Those that leaders issue come after the predefined ones.
pub(super) const WORLD: u64 = 0;
pub(super) const SELF: u64 = 1;
const FIRST_ISSUED: u64 = 2;

static ISSUED: AtomicU64 = AtomicU64::new(0);
static CHANNEL_USERS: [AtomicU32; ContextId::CHANNELS] = [const { AtomicU32::new(0) }; ContextId::CHANNELS];

/// One step of the SplitMix64 generator. Unlike std's hashers, it is the same in every build.
fn mix(state: u64, word: u64) -> u64 {
    let mixed = (state ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

/// Each job counts from its own random point among the 2^58 ids, so that jobs which connect do not collide.
pub(super) fn numbered(job_id: u64, serial: u64, channel: usize) -> ContextId {
    ContextId(mix(0, job_id).wrapping_add(serial) << ContextId::RESERVED_BITS | channel as u64)
}

/// A context that no rank of this job has issued before: each takes the serial numbers congruent to its rank.
///
/// If threads may call at once, it is on this process's least used channel. Otherwise nothing can contend, and a
/// single channel is the cheapest to poll.
pub(crate) fn issue() -> ContextId {
    let job = runtime::job();
    let serial = FIRST_ISSUED + ISSUED.fetch_add(1, Relaxed) * u64::from(job.size()) + u64::from(job.rank());
    let usable = if runtime::thread_level() == ThreadLevel::Multiple { ContextId::CHANNELS } else { 1 };
    let channel = (0..usable).min_by_key(|&channel| CHANNEL_USERS[channel].load(Relaxed)).unwrap_or(0);
    numbered(job.id(), serial, channel)
}

/// A communicator's context, counted among the users of its channel.
#[derive(Debug)]
pub(super) struct Context(AtomicU64);

impl Context {
    pub fn new(id: ContextId) -> Self {
        CHANNEL_USERS[id.channel()].fetch_add(1, Relaxed);
        Self(AtomicU64::new(id.0))
    }

    #[inline]
    pub fn id(&self) -> ContextId {
        ContextId(self.0.load(Relaxed))
    }

    /// For a nonblocking creation, whose request's completion orders this before any use.
    pub fn replace(&self, id: ContextId) {
        let mut other = Self::new(id);
        *other.0.get_mut() = self.0.swap(id.0, Relaxed);
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        CHANNEL_USERS[self.id().channel()].fetch_sub(1, Relaxed);
    }
}

/// Where processes meet that have no sequence of collectives in common.
///
/// Ranks mean different processes in different groups, so each group meets on a context and tag of its own: 89 bits
/// of a hash of its members and of what the user gave. No other traffic is of that kind.
#[derive(Clone, Copy)]
pub(super) struct Rendezvous([u64; 2]);

impl Rendezvous {
    pub fn within(comm: &Comm, tag: Tag) -> Self {
        Self([0, 1]).with(comm.context().0).with(tag.0.into())
    }

    pub fn labelled(label: &str) -> Self {
        label.bytes().map(u64::from).fold(Self([2, 3]), Self::with)
    }

    fn with(self, word: u64) -> Self {
        Self(self.0.map(|state| mix(state, word)))
    }

    pub fn party(self, group: &Group) -> Party {
        let names = group.peers().map(name_of);
        let Self([context, tag]) = names.fold(self, |hash, name| hash.with(name.job).with(name.rank.into()));
        let context = ContextId(context << ContextId::RESERVED_BITS).carrying(Traffic::Creation);
        Party::among(group, context, Tag(tag as u32 & Tag::MAX.0))
    }
}
