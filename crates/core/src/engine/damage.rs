//! What failed processes and revoked contexts do to a channel's operations.
//!
//! Nothing here runs before the first failure or revocation; from then on the channel has a [detour](super::detour).
//! A transfer that two living processes have matched runs to its end, so their protocol never gets out of step.

use super::channel::{Channel, channels_in, lock, open_channels, try_lock};
use super::envelope::{Key, Pattern};
use super::operation::{Slot, Watcher, Work};
use super::outgoing::Answer;
use super::task::Runs;
use super::wire::{Kind, NO_TOKEN};
use super::{background, process};
use crate::ids::Traffic;
use crate::status::{Outcome, Status};
use crate::{ContextId, Error, PeerId, Rank, error};
use rankwire_data::Buffer;
use rankwire_transport::Header;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The most rounds of progress spent on what a process sent before it ended. Others' floods must not hold up the news.
const LAST_WORDS: usize = 256;

static ANY: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub struct Damage {
    dead: BTreeSet<PeerId>,
    /// Those that have ended, well or not.
    gone: BTreeSet<PeerId>,
    /// By the context of each communicator's point-to-point traffic. An entry stays, for the messages that come late.
    harms: BTreeMap<u64, Harm>,
    /// Sends that are being retracted, and why.
    doomed: BTreeMap<Slot, Error>,
}

#[derive(Default)]
struct Harm {
    /// Who told us, which may be this process.
    revoked_by: Option<PeerId>,
    any_failed: bool,
    /// The failed among those that a receive can name.
    sources: BTreeSet<Rank>,
    /// Whether there is one of them that the program has not acknowledged.
    unacknowledged: bool,
    /// The members that are gone, numbered as in recovery traffic.
    members: BTreeSet<Rank>,
}

/// Where a process that has ended stood in one communicator.
pub struct Seat {
    pub context: ContextId,
    /// `None` on this side of an intercommunicator.
    pub source: Option<Rank>,
    pub member: Rank,
}

fn base(context: ContextId) -> u64 {
    context.carrying(Traffic::PointToPoint).0
}

fn carries(context: ContextId, traffic: Traffic) -> bool {
    context.carrying(traffic) == context
}

fn failed_peer() -> Error {
    error!(ProcFailed, "the process at the other end has failed")
}

impl Damage {
    pub(super) fn is_empty(&self) -> bool {
        self.gone.is_empty() && self.harms.is_empty()
    }

    #[inline]
    pub fn is_dead(&self, peer: PeerId) -> bool {
        !self.dead.is_empty() && self.dead.contains(&peer)
    }

    pub(super) fn is_gone(&self, peer: PeerId) -> bool {
        self.gone.contains(&peer)
    }

    /// For a number that will go to another process.
    pub(super) fn forget(&mut self, peer: PeerId) {
        self.dead.remove(&peer);
        self.gone.remove(&peer);
    }

    /// Why no message at all can travel on a context. A collective cannot do without any member.
    pub fn closure(&self, context: ContextId) -> Option<Error> {
        let harm = self.harms.get(&base(context)).filter(|_| !carries(context, Traffic::Recovery))?;
        let pairwise = carries(context, Traffic::PointToPoint) || carries(context, Traffic::Partitioned);
        match harm.revoked_by {
            Some(_) => Some(error!(Revoked, "the communicator is revoked")),
            None => (harm.any_failed && !pairwise).then(|| error!(ProcFailed, "a member of the group has failed")),
        }
    }

    pub fn against_sending(&self, to: PeerId, context: ContextId) -> Option<Error> {
        let lost = if carries(context, Traffic::Recovery) { &self.gone } else { &self.dead };
        self.closure(context).or_else(|| lost.contains(&to).then(failed_peer))
    }

    /// Why it may be in vain to wait for a message that has not come.
    pub fn against_waiting(&self, Pattern { context, source, .. }: Pattern) -> Option<Error> {
        let harm = self.harms.get(&base(context))?;
        let lost = if carries(context, Traffic::Recovery) { &harm.members } else { &harm.sources };
        self.closure(context).or_else(|| match source {
            Some(rank) => lost.contains(&rank).then(|| error!(ProcFailed, "rank {} has failed", rank.0)),
            None => harm.unacknowledged.then(|| error!(ProcFailed, "a possible sender has failed")),
        })
    }

    /// Turns the cancellation of a doomed send into its error.
    pub(super) fn amend(&mut self, slot: Slot, outcome: Outcome) -> Outcome {
        let error = self.doomed.remove(&slot).filter(|_| outcome.status.is_cancelled());
        error.map_or(outcome, failure)
    }
}

pub fn failure(error: Error) -> Outcome {
    Outcome { status: Status::EMPTY, error: Some(error) }
}

/// Whether this process knows of any failure or revocation.
#[inline(always)]
pub fn any() -> bool {
    ANY.load(Relaxed)
}

/// Why no message can travel on a context.
#[inline(always)]
pub fn closure(context: ContextId) -> Option<Error> {
    #[cold]
    fn look(context: ContextId) -> Option<Error> {
        try_lock(context.channel())?.damage.closure(context)
    }
    if any() { look(context) } else { None }
}

/// Takes in that a process has ended, in one hold of each channel's lock.
pub fn report(peer: PeerId, failed: bool, seats: &[Seat]) {
    for index in channels_in(seats.iter().fold(open_channels(), |mask, seat| mask | 1 << seat.context.channel())) {
        let mut channel = lock(index);
        (0..LAST_WORDS).all(|_| channel.take_in());
        for seat in seats.iter().filter(|seat| seat.context.channel() == index) {
            let harm = channel.damage.harms.entry(base(seat.context)).or_default();
            harm.members.insert(seat.member);
            harm.any_failed |= failed;
            harm.unacknowledged |= failed && seat.source.is_some_and(|rank| harm.sources.insert(rank));
        }
        channel.damage.gone.insert(peer);
        if failed && channel.damage.dead.insert(peer) {
            channel.cut_off(peer);
        }
        channel.assess();
        drop(channel);
        background::summon(process::presence(), index);
    }
    process::presence().rouse();
}

/// Lets receives from any source wait again.
pub fn acknowledge(context: ContextId) {
    lock(context.channel()).damage.harms.entry(base(context)).and_modify(|harm| harm.unacknowledged = false);
}

/// Revokes a context here, and tells the others.
pub fn revoke(context: ContextId, others: impl Iterator<Item = PeerId>) {
    let mut channel = lock(context.channel());
    let header = Header { key: [base(context), 0], ..Kind::Revoke.header(NO_TOKEN) };
    others.for_each(|peer| channel.send_control(peer, header));
    channel.on_revoke(process::me(), context);
    channel.damage.harms.entry(base(context)).and_modify(|harm| harm.revoked_by = Some(process::me()));
    drop(channel);
    process::wake();
}

/// Who told this process that the context is revoked.
pub fn revoked_by(context: ContextId) -> Option<PeerId> {
    try_lock(context.channel()).filter(|_| any())?.damage.harms.get(&base(context))?.revoked_by
}

impl Channel {
    pub(super) fn on_revoke(&mut self, from: PeerId, context: ContextId) {
        let harm = self.damage.harms.entry(base(context)).or_default();
        if harm.revoked_by.is_none() {
            harm.revoked_by = Some(from);
            self.assess();
        }
    }

    fn take_in(&mut self) -> bool {
        // Tasks that are ready would keep `advance` from looking.
        let ready = std::mem::take(&mut self.ready);
        let moved = self.advance(1);
        self.ready.splice(..0, ready);
        moved
    }

    /// Drops all that is queued for a dead peer, and takes back the chunks that it held.
    fn cut_off(&mut self, peer: PeerId) {
        let route = self.routes.to(peer);
        *route = super::route::Route { stashed: route.stashed, ..Default::default() };
        self.backlog.retain(|&other| other != peer);
        self.show_work();
        self.links.forget(peer);
    }

    /// Ends whatever the damage has made hopeless.
    fn assess(&mut self) {
        ANY.store(true, Relaxed);
        self.detour.get_or_insert_default();
        self.news = true;
        let is_useless = |&node: &u32| self.damage.closure(self.unexpected.key(node).context()).is_some();
        let useless: Vec<_> = self.unexpected.iter().filter(is_useless).collect();
        useless.into_iter().for_each(|node| self.discard(node));
        (0..self.operations.slots()).for_each(|slot| self.check(slot));
        self.alert_listeners();
    }

    /// Drops the message that has just been queued, if its context is closed.
    pub(super) fn discard_if_useless(&mut self, envelope: Key) {
        if self.damage.closure(envelope.context()).is_some()
            && let Some(node) = self.unexpected.find(envelope)
        {
            self.discard(node);
        }
    }

    /// Receives an unexpected message into nothing. One whose sender awaits an answer is left for it to retract.
    fn discard(&mut self, node: u32) {
        let slot = self.unexpected.item(node);
        let Work::Arrival(arrival) = &self.operations[slot].work else { unreachable!("slot {slot} is no arrival") };
        if arrival.opening.token == NO_TOKEN || self.damage.is_dead(arrival.opening.from) {
            self.unexpected.remove(node);
            let detour = self.detour.take();
            self.accept(slot, Buffer::empty().into());
            self.detour = detour;
            self.forget(slot);
        }
    }

    /// Ends one operation if it is hopeless. A request for a message from any source is only interrupted.
    pub(super) fn check(&mut self, slot: Slot) {
        let operation = &self.operations[slot];
        match &operation.work {
            &Work::Posted(_, node) => {
                let pattern = self.posted.key(node).pattern();
                let stays =
                    pattern.source.is_none() && (operation.origin.is_some() || operation.watcher == Watcher::Nobody);
                let error =
                    if stays { self.damage.closure(pattern.context) } else { self.damage.against_waiting(pattern) };
                if let Some(error) = error {
                    self.unpost(node);
                    self.finish(slot, failure(error));
                }
            }
            Work::Receiving(it) if self.damage.is_dead(it.from) => self.finish(slot, failure(failed_peer())),
            Work::Sending(it) => match self.damage.against_sending(it.to, it.envelope.context) {
                Some(error) if self.damage.is_dead(it.to) => self.finish(slot, failure(error)),
                Some(error) if it.is_unopened() || it.answer == Answer::Awaited => {
                    self.damage.doomed.insert(slot, error);
                    self.cancel(slot);
                }
                _ => {}
            },
            _ => {}
        }
    }

    /// Checks a receive that has just been started. Whether it becomes a request is known only after this hold of the
    /// lock, so for one from any source a task does that.
    pub(super) fn check_new(&mut self, slot: Slot, pattern: Pattern) {
        if pattern.source.is_some() || !matches!(self.operations[slot].work, Work::Posted(..)) {
            self.check(slot);
        } else if self.damage.against_waiting(pattern).is_some() {
            let index = self.index;
            self.run_later(Runs::Anywhere, move || lock(index).check(slot));
        }
    }

    /// The error of a request that waits for any source while a failure is unacknowledged.
    #[inline(always)]
    pub fn interruption(&self, slot: Slot) -> Option<Outcome> {
        self.detour.as_ref().and_then(|_| self.find_interruption(slot))
    }

    #[cold]
    fn find_interruption(&self, slot: Slot) -> Option<Outcome> {
        let Work::Posted(_, node) = self.operations[slot].work else { return None };
        let cause = self.damage.against_waiting(self.posted.key(node).pattern())?;
        let error = error!(ProcFailedPending, "{cause}; the request is still pending");
        Some(failure(error.or_origin(self.operations[slot].origin)))
    }
}
