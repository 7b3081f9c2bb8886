//! A channel: one lock's worth of transports, queues and operations, and the step that advances them.

use super::active::Listeners;
use super::damage::Damage;
use super::detour::{self, Detour};
use super::links::{Links, Packet};
use super::matching::{Posted, Unexpected};
use super::operation::{OperationId, Operations, Slot, Watcher, Work};
use super::process;
use super::route::Routes;
use super::wire::Kind;
use crate::status::Outcome;
use crate::{ContextId, PeerId, runtime};
use rankwire_data::Buffer;
use rankwire_os::biased::{BiasedLock, Guard};
use rankwire_transport::shm::{self, Activity};
use std::mem::{self, ManuallyDrop};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

const _: () = assert!(ContextId::CHANNELS == shm::CHANNELS);

/// The most steps under one hold of the lock: 2 MiB of copying.
const STEPS: u32 = 64;

static CHANNELS: [OnceLock<BiasedLock<Channel>>; ContextId::CHANNELS] =
    [const { OnceLock::new() }; ContextId::CHANNELS];
/// One bit for each channel that has been used.
static OPEN: AtomicU8 = AtomicU8::new(0);

pub struct Channel {
    pub(super) index: usize,
    pub(super) me: PeerId,
    /// Whether a message to this very process may still be on its way.
    pub(super) own_lane_in_use: bool,
    /// If set, every operation takes the slow way.
    pub(super) detour: Option<Box<Detour>>,
    pub(super) links: Links,
    pub(super) routes: Routes,
    pub operations: Operations,
    pub(super) posted: Posted,
    pub(super) unexpected: Unexpected,
    pub(super) listeners: Listeners,
    /// The peers for which packets wait.
    pub(super) backlog: Vec<PeerId>,
    /// The memory that unexpected messages take.
    pub(super) stashed: usize,
    /// The number of unfinished tasks, and those to poll once the lock is released.
    pub(super) tasks: usize,
    pub(super) ready: Vec<OperationId>,
    /// Whether an operation has finished, or a message arrived, in this call of `advance`.
    pub(super) news: bool,
    pub(super) activity: &'static Activity,
    /// How a message opens unless its receiver throttles us.
    pub(super) opening: Kind,
    /// Tests that found nothing to do, and when they last asked peers for help.
    pub(super) idle_tests: u32,
    pub(super) last_summons: Instant,
    pub damage: Damage,
}

#[inline(always)]
pub(super) fn gate(index: usize) -> &'static BiasedLock<Channel> {
    CHANNELS[index % ContextId::CHANNELS].get().unwrap_or_else(|| open(index))
}

/// Locks a channel. No user's callback may run, and no future be polled or dropped, under the lock.
#[inline(always)]
pub fn lock(index: usize) -> Guard<'static, Channel> {
    gate(index).lock()
}

/// Locks a channel that a handle names, unless it has never been used.
#[inline(always)]
pub fn try_lock(index: usize) -> Option<Guard<'static, Channel>> {
    Some(CHANNELS[index].get()?.lock())
}

#[cold]
fn open(index: usize) -> &'static BiasedLock<Channel> {
    let channel = CHANNELS[index].get_or_init(|| BiasedLock::new(Channel::new(index)));
    OPEN.fetch_or(1 << index, Relaxed);
    detour::review(1 << index);
    channel
}

/// The mask of the channels in use.
#[inline]
pub(super) fn open_channels() -> u8 {
    OPEN.load(Relaxed)
}

/// The channels in a mask.
#[inline]
pub(super) fn channels_in(mask: u8) -> impl Iterator<Item = usize> {
    (mask.trailing_zeros() as usize..ContextId::CHANNELS).filter(move |index| mask >> index & 1 != 0)
}

impl Channel {
    fn new(index: usize) -> Self {
        let links = Links::open(index);
        Self {
            index,
            me: process::me(),
            own_lane_in_use: false,
            detour: None,
            damage: Damage::default(),
            links: links.unwrap_or_else(|cause| runtime::fail(format_args!("cannot map shared memory: {cause}"))),
            routes: Routes::default(),
            operations: Operations::default(),
            posted: Posted::default(),
            unexpected: Unexpected::default(),
            listeners: Listeners::new(),
            backlog: Vec::new(),
            stashed: 0,
            tasks: 0,
            ready: Vec::new(),
            news: false,
            activity: process::presence().activity(index),
            opening: if process::crowded() { Kind::OpenLong } else { Kind::Open },
            idle_tests: 0,
            last_summons: Instant::now(),
        }
    }

    #[inline(always)]
    pub fn id(&self, slot: Slot) -> OperationId {
        OperationId::new(self.index, slot)
    }

    /// Steps until there is news or `patience` steps have found nothing to do. Says whether anything happened.
    ///
    /// After the first news it takes only what posted receives wait for, which leaves other messages in place for the
    /// receives that the caller is about to post.
    #[inline(always)]
    pub(super) fn advance(&mut self, patience: u32) -> bool {
        let mut patience = self.links.begin_round(patience);
        self.news = !self.ready.is_empty();
        let mut steps = 0;
        while !self.news && patience != 0 && steps != STEPS {
            if self.step() {
                steps += 1;
            } else {
                patience -= 1;
                // Besides sparing a sibling thread, this keeps the poll that succeeds from flushing the pipeline.
                (patience != 0).then(std::hint::spin_loop);
            }
        }
        while self.news && steps != STEPS && self.take_expected() {
            steps += 1;
        }
        self.news || steps != 0
    }

    /// Sends one fragment to each peer that is owed any, and takes in one packet, so that both sides copy at once.
    #[inline(always)]
    fn step(&mut self) -> bool {
        let sent = !self.backlog.is_empty() && self.flush();
        let sent = self.links.looks_abroad && self.step_remote() || sent;
        // SAFETY: the packet is released right here.
        let Some(packet) = (unsafe { self.links.peek() }) else { return sent };
        if self.deliver_whole(&packet) {
            self.links.release(packet);
        } else {
            self.take(packet);
        }
        true
    }

    #[inline(always)]
    fn take_expected(&mut self) -> bool {
        // SAFETY: the packet is released or dropped right here.
        let packet = if self.posted.is_empty() { None } else { unsafe { self.links.peek() } };
        let Some(packet) = packet else { return false };
        let delivered = self.deliver_whole(&packet);
        if delivered {
            self.links.release(packet);
        }
        delivered
    }

    #[inline(never)]
    fn take(&mut self, packet: Packet) {
        self.dispatch(&packet);
        self.links.release(packet);
    }

    #[inline(always)]
    pub(super) fn dispatch(&mut self, packet: &Packet) {
        let (from, header) = (PeerId(packet.from), &packet.header);
        match Kind::of(header) {
            // What a dead process wrote may be found after its operations have been ended.
            _ if self.damage.is_dead(from) => {}
            Some(kind @ (Kind::Open | Kind::OpenLong | Kind::OpenBare)) => self.on_open(packet, kind),
            Some(Kind::More) => {
                let slot = self.routes.to(from).filling;
                self.on_fragment(slot, packet.payload());
            }
            Some(Kind::Rest) => self.on_fragment(header.token, packet.payload()),
            Some(Kind::Clear) => self.on_clear(header.token, header.size as usize, header.key[0] as Slot),
            Some(kind @ (Kind::Throttle | Kind::Resume)) => self.routes.to(from).throttled = kind == Kind::Throttle,
            Some(Kind::Retract) => self.on_retract(from, header.token),
            Some(Kind::Retracted) => self.on_retracted(header.token),
            Some(Kind::Revoke) => self.on_revoke(from, ContextId(header.key[0])),
            Some(Kind::Letter) => self.on_letter(packet),
            None => runtime::fail(format_args!("process {} sent a packet of the unknown kind {}", from.0, header.kind)),
        }
    }

    /// Ends an operation. Its work must not hold a future.
    #[inline(always)]
    pub fn finish(&mut self, slot: Slot, outcome: Outcome) {
        if self.detour.is_some() {
            return self.finish_by_detour(slot, outcome);
        }
        self.finish_directly(slot, outcome);
    }

    /// The same, for a caller that knows that there is no detour.
    #[inline(always)]
    pub(super) fn finish_directly(&mut self, slot: Slot, outcome: Outcome) {
        self.news = true;
        // Taken apart, the outcome stays in registers while the old work is dropped.
        let (status, error) = (outcome.status, ManuallyDrop::new(outcome.error));
        let operation = &mut self.operations[slot];
        match &mut operation.work {
            Work::Posted(sink, _) => sink.buffer = Buffer::empty(),
            work => *work = Work::Free(0),
        }
        let done = Work::Done(Outcome { status, error: ManuallyDrop::into_inner(error) });
        mem::forget(mem::replace(&mut operation.work, done));
        match operation.watcher {
            Watcher::Caller => {}
            Watcher::Task(task) => self.ready.push(task),
            Watcher::Nobody => drop(self.operations.remove(slot)),
        }
    }

    /// Lets an operation run to its end unobserved.
    pub fn forget(&mut self, slot: Slot) {
        if self.operations.collect(slot).is_none() {
            let operation = &mut self.operations[slot];
            (operation.watcher, operation.origin) = (Watcher::Nobody, None);
        }
    }

    /// Tells blocked peers whether our progress thread would find work here.
    #[inline]
    pub(super) fn show_work(&self) {
        self.activity.working.store(!self.backlog.is_empty() || self.tasks != 0, Relaxed);
    }
}
