//! The origin's side: sending operations, and knowing how far they have got.

use super::verb::{Code, Verb};
use super::{Agent, LAYOUTS};
use crate::engine::active::{Bytes, Part};
use crate::engine::{Channel, Slot, Work, damage};
use crate::handle::Handle;
use crate::request::Request;
use crate::rma::LockKind;
use crate::status::Status;
use crate::{ContextId, Error, PeerId, Rank, Result, error};
use rankwire_data::{Buffer, Layout};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::Arc;

/// An origin waits rather than have more letters to one target waiting for room, or for an answer. That bounds the
/// memory on both sides, however long the epoch.
const MOST_PENDING: usize = 1024;

/// One operation for a target to carry out.
pub struct Order<'a> {
    pub verb: Verb,
    pub rank: Rank,
    /// From the window's base to the first byte, or to the layout's origin if there is a layout.
    pub offset: isize,
    pub layout: Option<&'a Arc<Layout>>,
    pub len: usize,
    pub update: u16,
    pub operand: Buffer,
    pub result: Option<Buffer>,
}

/// How complete operations are to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Their buffers are free.
    Local,
    Remote,
}

/// The operations that a synchronisation waits for. Other threads may issue more meanwhile.
pub struct Mark {
    rank: Rank,
    /// The numbers of the last that must have left, and of the last that must be confirmed.
    sent: u64,
    confirmed: u64,
}

/// The dealings with one target. Operations are numbered from 1.
pub(super) struct Outbound {
    context: ContextId,
    peer: PeerId,
    issued: u64,
    /// The latest operation that asked for an answer, the latest that was answered, and the latest that fetches.
    asked: u64,
    confirmed: u64,
    fetching: u64,
    /// The last operation before the latest flush, and how many there were between that flush and the one before.
    flushed: u64,
    burst: u64,
    /// Whether the target is among the agent's unsettled ones.
    listed: bool,
    expected: VecDeque<Expected>,
    /// The operations whose buffers the engine still reads.
    lent: VecDeque<(u64, Option<Slot>)>,
    /// The layouts that the target knows, and how many it has been told.
    layouts: [Option<Arc<Layout>>; LAYOUTS],
    described: usize,
    granted: bool,
    posts: u32,
}

struct Expected {
    number: u64,
    into: Buffer,
    request: Option<Slot>,
}

impl Outbound {
    pub fn new(context: ContextId, peer: PeerId) -> Self {
        Self {
            context,
            peer,
            issued: 0,
            asked: 0,
            confirmed: 0,
            fetching: 0,
            flushed: 0,
            burst: 1,
            listed: false,
            expected: VecDeque::new(),
            lent: VecDeque::new(),
            layouts: Default::default(),
            described: 0,
            granted: false,
            posts: 0,
        }
    }

    #[inline(never)]
    fn tell(&self, channel: &mut Channel, code: impl Into<Code>, word: u64) {
        channel.tell(self.peer, code.into().letter(self.context, word), &[]);
    }

    /// Notes that the latest operation asks for an answer.
    #[inline(always)]
    fn expect(&mut self, channel: &mut Channel, into: Buffer, request: Option<Slot>) {
        self.asked = self.issued;
        self.expected.push_back(Expected { number: self.issued, into, request });
        channel.expect_answer(self.peer);
    }

    fn ask(&mut self, channel: &mut Channel, verb: Verb) {
        self.tell(channel, Code { flag: true, ..verb.into() }, 0);
        self.expect(channel, Buffer::empty(), None);
    }

    /// The number by which the target knows a layout, which is sent to it unless it has it.
    fn number_of(&mut self, channel: &mut Channel, layout: &Arc<Layout>) -> u8 {
        if let Some(place) = self.layouts.iter().position(|it| it.as_ref().is_some_and(|it| Arc::ptr_eq(it, layout))) {
            return place as u8 + 1;
        }
        let place = self.described % LAYOUTS;
        (self.layouts[place], self.described) = (Some(layout.clone()), self.described + 1);
        let code = Code { layout: place as u8 + 1, ..Verb::Describe.into() };
        let body: Bytes = layout.encode().into_iter().flat_map(i64::to_le_bytes).collect();
        channel.hand_over(self.peer, code.letter(self.context, 0), body);
        code.layout
    }

    /// Lets go of the program's buffers, and ends its requests.
    pub fn give_up(&mut self, channel: &mut Channel, error: &Error) {
        channel.reclaim(self.peer, self.context);
        self.expected.iter().for_each(|_| channel.answered(self.peer));
        let requests = self.expected.drain(..).map(|it| it.request).chain(self.lent.drain(..).map(|it| it.1));
        requests.flatten().for_each(|request| channel.finish(request, damage::failure(error.clone())));
    }

    pub fn on_returned(&mut self, channel: &mut Channel) {
        if let (_, Some(request)) = self.lent.pop_front().expect("a body that returns was lent") {
            channel.finish(request, Status::EMPTY.into());
        }
        channel.announce_news();
    }
}

impl Agent {
    /// The dealings with a target, for which one more operation is being issued.
    #[inline(always)]
    fn issue(&mut self, rank: Rank) -> &mut Outbound {
        if !std::mem::replace(&mut self.partner(rank).outbound.listed, true) {
            self.unsettled.push(rank);
        }
        let target = &mut self.partner(rank).outbound;
        target.issued += 1;
        target
    }

    /// Gives a request, which raises its errors on `owner`, if there is an owner.
    #[inline(always)]
    pub fn send(&mut self, channel: &mut Channel, order: &Order<'_>, owner: Option<Handle>) -> Request {
        if let Some(error) = &self.broken {
            return owner.map_or(Request::COMPLETE, |owner| {
                let slot = channel.operations.insert(Work::Done(damage::failure(error.clone())));
                Request::publish(channel, slot, owner)
            });
        }
        let target = self.issue(order.rank);
        let layout = order.layout.map_or(0, |layout| target.number_of(channel, layout));
        // Programs tend to flush after as many operations as last time. Asking with the last saves the flush its letter.
        let flag = order.result.is_some() || target.issued - target.flushed == target.burst;
        let code = Code { verb: order.verb, flag, layout, update: order.update };
        let letter = code.letter(target.context, order.offset as u64);
        let lent = if order.operand.is_empty() {
            channel.tell(target.peer, letter, &(order.len as u64).to_le_bytes());
            false
        } else {
            channel.lend(target.peer, letter, &order.operand, target.context)
        };
        let request = owner.filter(|_| lent || order.result.is_some()).map(|owner| {
            let slot = channel.operations.insert(Work::Promised);
            (slot, Request::publish(channel, slot, owner))
        });
        let slot = request.map(|request| request.0);
        if lent {
            target.lent.push_back((target.issued, slot.filter(|_| order.result.is_none())));
        }
        if let Some(result) = &order.result {
            target.fetching = target.issued;
            target.expect(channel, result.clone(), slot);
        } else if flag {
            target.expect(channel, Buffer::empty(), None);
        }
        request.map_or(Request::COMPLETE, |request| request.1)
    }

    #[inline(always)]
    pub fn is_congested(&mut self, channel: &Channel, rank: Rank) -> bool {
        let target = &self.partner(rank).outbound;
        target.expected.len().max(channel.letters_waiting(target.peer)) >= MOST_PENDING
    }

    #[inline]
    pub(super) fn on_answer(&mut self, channel: &mut Channel, rank: Rank, part: &Part<'_>, refused: bool) {
        let target = &mut self.partner(rank).outbound;
        let expected = target.expected.front().unwrap_or_else(|| super::garbled(part.from));
        expected.into.unpack(part.at, part.bytes);
        if !part.is_last() {
            return;
        }
        let (number, request) = (expected.number, expected.request);
        target.expected.pop_front();
        target.confirmed = number;
        channel.answered(part.from);
        let address = part.letter.word;
        let mut refusal = refused.then(|| error!(RmaRange, "rank {} has no memory attached at {address:#x}", rank.0));
        if let Some(request) = request {
            channel.finish(request, refusal.take_if(|_| part.size == 0).map_or(Ok(()), Err).into());
        }
        if refusal.is_some() {
            self.refusal = refusal;
        }
    }

    /// What it takes for the operations so far on a target to be complete; `None` if they are.
    #[inline]
    pub fn mark(&mut self, channel: &mut Channel, rank: Rank, depth: Depth) -> Option<Mark> {
        let target = &mut self.partner(rank).outbound;
        if depth == Depth::Remote && target.flushed != target.issued {
            (target.burst, target.flushed) = (target.issued - target.flushed, target.issued);
            if target.asked != target.issued {
                target.ask(channel, Verb::Flush);
            }
        }
        let confirmed = if depth == Depth::Remote { target.issued } else { target.fetching };
        Some(Mark { rank, sent: target.issued, confirmed }).filter(|mark| !self.has_reached(mark))
    }

    pub fn mark_all(&mut self, channel: &mut Channel, depth: Depth) -> SmallVec<[Mark; 8]> {
        let (mut unsettled, mut marks) = (std::mem::take(&mut self.unsettled), SmallVec::new());
        unsettled.retain(|&rank| {
            marks.extend(self.mark(channel, rank, depth));
            let target = &mut self.partner(rank).outbound;
            target.listed = target.confirmed != target.issued;
            target.listed
        });
        self.unsettled = unsettled;
        marks
    }

    #[inline(always)]
    pub fn has_reached(&mut self, mark: &Mark) -> bool {
        let target = &self.partner(mark.rank).outbound;
        target.confirmed >= mark.confirmed && target.lent.front().is_none_or(|lent| lent.0 > mark.sent)
    }

    #[inline(always)]
    pub fn take_refusal(&mut self) -> Result<()> {
        self.refusal.take().map_or(Ok(()), Err)
    }

    pub fn ask_for_lock(&mut self, channel: &mut Channel, rank: Rank, kind: LockKind) {
        let target = &self.partner(rank).outbound;
        target.tell(channel, Verb::Lock, (kind == LockKind::Exclusive).into());
        channel.expect_answer(target.peer);
    }

    pub fn insist(&mut self, channel: &mut Channel, rank: Rank) {
        self.partner(rank).outbound.tell(channel, Verb::Insist, 0);
    }

    pub fn take_grant(&mut self, rank: Rank) -> bool {
        std::mem::take(&mut self.partner(rank).outbound.granted)
    }

    /// Counts as an operation. Its answer makes those of the operations before it needless.
    pub fn unlock(&mut self, channel: &mut Channel, rank: Rank) {
        let target = self.issue(rank);
        target.ask(channel, Verb::Unlock);
        (target.burst, target.flushed) = (0, target.issued);
    }

    pub fn post(&mut self, channel: &mut Channel, origin: Rank) {
        self.partner(origin).outbound.tell(channel, Verb::Post, 0);
    }

    pub fn take_post(&mut self, rank: Rank) -> bool {
        let posts = &mut self.partner(rank).outbound.posts;
        posts.checked_sub(1).map(|left| *posts = left).is_some()
    }

    pub fn complete(&mut self, channel: &mut Channel, rank: Rank) {
        self.partner(rank).outbound.tell(channel, Verb::Complete, 0);
    }

    pub(super) fn on_permission(&mut self, channel: &mut Channel, rank: Rank, verb: Verb) {
        let target = &mut self.partner(rank).outbound;
        if verb == Verb::Grant {
            target.granted = true;
            channel.answered(target.peer);
        } else {
            target.posts += 1;
            channel.announce_news();
        }
    }
}
