//! Tells the tool interface what happens to messages, and how full the queues are.

use super::channel::{Channel, channels_in, open_channels, try_lock};
use super::envelope::{Key, Pattern};
use super::operation::{Slot, Work};
use super::outgoing::Message;
use super::task::Runs;
use super::{detour, process};
use crate::status::Status;
use crate::tool::{self, Happening, Levels, Partner, Stage};
use crate::{ContextId, PeerId};
use std::collections::HashMap;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};

static WATCHERS: AtomicUsize = AtomicUsize::new(0);

/// While one exists, every [`Happening`] is reported. No lock that reporting takes may be held to make or drop it.
pub struct Watch(());

impl Watch {
    pub fn begin() -> Self {
        WATCHERS.fetch_add(1, SeqCst);
        detour::review(u8::MAX);
        Self(())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        WATCHERS.fetch_sub(1, SeqCst);
        detour::review(u8::MAX);
    }
}

pub(super) fn is_wanted() -> bool {
    WATCHERS.load(SeqCst) != 0
}

/// The levels of each channel in use.
pub fn levels() -> impl Iterator<Item = (usize, Levels)> {
    channels_in(open_channels()).filter_map(|index| Some((index, try_lock(index)?.levels())))
}

/// How many receives wait on a context.
pub fn posted_on(context: ContextId) -> usize {
    try_lock(context.channel()).map_or(0, |it| it.posted.keys().filter(|key| key.context() == context).count())
}

/// How many messages wait on a context.
pub fn unexpected_on(context: ContextId) -> usize {
    try_lock(context.channel()).map_or(0, |it| it.unexpected.keys().filter(|key| key.context() == context).count())
}

impl Channel {
    fn levels(&self) -> Levels {
        Levels {
            posted: self.posted.len(),
            unexpected: self.unexpected.len(),
            unexpected_bytes: self.stashed,
            table_bytes: self.operations.footprint() + self.posted.footprint() + self.unexpected.footprint(),
        }
    }
}

#[derive(Default)]
pub struct Tracer {
    /// The latest happening of each unfinished send and receive.
    open: HashMap<Slot, Happening>,
    /// Whether a callback is due for something that the present call has reported.
    due: bool,
}

fn next_operation() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

fn arrival(stage: Stage, operation: u64, (from, envelope, bytes): (PeerId, Key, usize)) -> Happening {
    let (context, tag) = (envelope.context(), Some(envelope.tag()));
    Happening { stage, operation, context, partner: Partner::Process(from), tag, bytes }
}

impl Tracer {
    /// Callbacks cannot run under the channel's lock, so they are left to a task.
    fn report(&mut self, channel: &mut Channel, happening: Happening) {
        let waiting = tool::observe(&happening, channel.index, channel.levels());
        self.due |= waiting != 0;
        if waiting == 1 {
            channel.run_later(Runs::OnUserThread, tool::deliver);
            process::wake();
        }
    }

    /// Keeps a call that has nothing to wait for from completing before its callbacks have run.
    fn report_before(&mut self, channel: &mut Channel, slot: Slot) {
        if std::mem::take(&mut self.due) {
            deliver_before(channel, slot);
        }
    }

    pub(super) fn send_began(&mut self, channel: &mut Channel, message: &Message<'_>) -> Happening {
        let opening = (message.to, message.envelope.into(), message.buffer.len());
        let began = arrival(Stage::SendBegun, next_operation(), opening);
        self.due = false;
        self.report(channel, began);
        began
    }

    /// Takes and gives what [`Channel::send`] returns.
    pub(super) fn send_left(&mut self, channel: &mut Channel, began: Happening, slot: Option<Slot>) -> Option<Slot> {
        if let Some(slot) = slot {
            self.open.insert(slot, began);
            return Some(slot);
        }
        self.report(channel, Happening { stage: Stage::SendEnded, ..began });
        let slot = self.due.then(|| channel.operations.insert(Work::Done(Status::EMPTY.into())))?;
        self.report_before(channel, slot);
        Some(slot)
    }

    pub(super) fn posted(&mut self, channel: &mut Channel, pattern: Pattern, bytes: usize) -> Happening {
        let (Pattern { context, source, tag }, operation) = (pattern, next_operation());
        let partner = source.map_or(Partner::Any, Partner::Rank);
        let posted = Happening { stage: Stage::ReceivePosted, operation, context, partner, tag, bytes };
        self.due = false;
        self.report(channel, posted);
        posted
    }

    pub(super) fn waits(&mut self, channel: &mut Channel, slot: Slot, posted: Happening) {
        self.open.insert(slot, posted);
        self.report(channel, Happening { stage: Stage::ReceiveQueued, ..posted });
    }

    pub(super) fn unexpected(&mut self, channel: &mut Channel, opening: (PeerId, Key, usize)) {
        self.report(channel, arrival(Stage::Unexpected, 0, opening));
    }

    pub(super) fn matched(
        &mut self,
        channel: &mut Channel,
        slot: Slot,
        posted: Option<Happening>,
        opening: (PeerId, Key, usize),
    ) {
        let operation = posted.or_else(|| self.open.get(&slot).copied()).map_or_else(next_operation, |it| it.operation);
        let matched = arrival(Stage::Matched, operation, opening);
        self.open.insert(slot, matched);
        self.report(channel, matched);
    }

    /// A receive has taken a message that was waiting.
    pub(super) fn accepted(
        &mut self,
        channel: &mut Channel,
        slot: Slot,
        posted: Option<Happening>,
        opening: (PeerId, Key, usize),
    ) {
        self.matched(channel, slot, posted, opening);
        if let Work::Done(outcome) = &channel.operations[slot].work {
            self.ended(channel, slot, outcome.status);
            self.report_before(channel, slot);
        }
    }

    pub(super) fn ended(&mut self, channel: &mut Channel, slot: Slot, status: Status) {
        let Some(latest) = self.open.remove(&slot) else { return };
        let (stage, bytes) = match latest.stage {
            _ if status.is_cancelled() => (Stage::Cancelled, 0),
            Stage::SendBegun => (Stage::SendEnded, latest.bytes),
            _ => (Stage::ReceiveEnded, status.bytes as usize),
        };
        self.report(channel, Happening { stage, bytes, ..latest });
    }
}

/// Turns an operation that is done into a task that runs the waiting callbacks and then ends in the same way.
fn deliver_before(channel: &mut Channel, slot: Slot) {
    let Work::Done(outcome) = &channel.operations[slot].work else { return };
    let outcome = outcome.clone();
    let future = async move {
        tool::deliver();
        outcome
    };
    channel.schedule(slot, Runs::OnUserThread, Box::pin(future));
}
