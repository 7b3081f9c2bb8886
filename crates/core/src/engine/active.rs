//! Active messages, called *letters*: they match no receive, and go at once to the listener that their context names.
//!
//! Letters from one process to another on one channel arrive in order, and the parts of two never mix. A listener runs
//! under the channel's lock on whichever thread makes progress, so it must not wait, nor call the program.

use super::channel::Channel;
use super::links::Packet;
use super::route::Queued;
use super::wire::Kind;
use crate::{ContextId, PeerId};
use rankwire_data::Buffer;
use rankwire_transport::{Header, Payload};
use smallvec::SmallVec;
use std::any::Any;
use std::collections::VecDeque;

/// A body of up to this many bytes is copied if it has to wait, and takes no allocation.
const SHORT: usize = 32;

pub type Bytes = SmallVec<[u8; SHORT]>;

/// All of a letter but its body. The meaning of `code` and `word` is the listener's.
#[derive(Clone, Copy)]
pub struct Letter {
    pub context: ContextId,
    pub code: u32,
    pub word: u64,
}

/// A piece of a letter's body, which is cut only at multiples of [`rankwire_transport::GRAIN`].
pub struct Part<'a> {
    pub from: PeerId,
    pub letter: Letter,
    /// The length of the whole body, and where in it `bytes` belong.
    pub size: usize,
    pub at: usize,
    pub bytes: &'a [u8],
}

pub trait Listener: Any + Send {
    fn hear(&mut self, channel: &mut Channel, part: &Part<'_>);

    /// The last byte has left of a letter for which [`Channel::lend`] kept this listener's body.
    fn returned(&mut self, _channel: &mut Channel, _to: PeerId, _letter: Letter) {}

    /// A process has failed or a context is revoked. If that concerns the listener, it must end what it has promised.
    fn reconsider(&mut self, channel: &mut Channel);
}

/// In the order of their contexts. A listener is out of its place while it runs.
pub(super) type Listeners = Vec<(u64, Option<Box<dyn Listener>>)>;

/// A route's letters.
#[derive(Default)]
pub(super) struct Mailbox {
    /// One for each [`Queued::Letter`] in the route's queue.
    waiting: VecDeque<Waiting>,
    /// How much has come of the peer's latest letter, unless that is all of it.
    pub(super) heard: usize,
}

struct Waiting {
    letter: Letter,
    body: Body,
    sent: usize,
}

enum Body {
    /// By the listener of this context.
    Lent(Buffer, ContextId),
    Owned(Bytes),
}

impl Letter {
    #[inline(always)]
    fn header(self, size: usize) -> Header {
        Header { size: size as u64, key: [self.context.0, self.word], ..Kind::Letter.header(self.code) }
    }
}

impl Part<'_> {
    #[inline]
    pub fn is_last(&self) -> bool {
        self.at + self.bytes.len() == self.size
    }
}

/// # Safety
/// The result is only read, and only while `bytes` lives.
#[inline(always)]
pub unsafe fn reading(bytes: &[u8]) -> Buffer {
    // SAFETY: the caller's promise.
    unsafe { Buffer::contiguous(bytes.as_ptr().cast_mut(), bytes.len()) }
}

impl Channel {
    /// Letters to a context without a listener are dropped.
    pub fn listen(&mut self, context: ContextId, listener: impl Listener) {
        let place = self.place_of_listener(context).expect_err("a context has one listener");
        self.listeners.insert(place, (context.0, Some(Box::new(listener))));
    }

    pub fn stop_listening(&mut self, context: ContextId) {
        if let Ok(place) = self.place_of_listener(context) {
            self.listeners.remove(place);
        }
    }

    #[inline(always)]
    fn place_of_listener(&self, context: ContextId) -> Result<usize, usize> {
        self.listeners.binary_search_by_key(&context.0, |entry| entry.0)
    }

    #[inline(always)]
    fn visit<R>(&mut self, context: ContextId, work: impl FnOnce(&mut dyn Listener, &mut Self) -> R) -> Option<R> {
        let place = self.place_of_listener(context).ok()?;
        let mut listener = self.listeners[place].1.take().expect("listeners do not nest");
        let result = work(&mut *listener, self);
        self.listeners[place].1 = Some(listener);
        Some(result)
    }

    /// Works on the listener of a context, which is an `L`.
    #[inline(always)]
    pub fn with_listener<L: Listener, R>(
        &mut self,
        context: ContextId,
        work: impl FnOnce(&mut L, &mut Self) -> R,
    ) -> R {
        let result = self.visit(context, |listener, channel| {
            work((listener as &mut dyn Any).downcast_mut().expect("a listener's owner knows its type"), channel)
        });
        result.expect("a listener lasts as long as its owner")
    }

    /// Sends a letter whose body is copied as far as it cannot leave at once.
    #[inline(always)]
    pub fn tell(&mut self, to: PeerId, letter: Letter, body: &[u8]) {
        // SAFETY: the buffer is sent or copied right here.
        if let Some(sent) = self.offer(to, letter, &unsafe { reading(body) }) {
            self.hold(to, Waiting { letter, body: Body::Owned(Bytes::from_slice(body)), sent });
        }
    }

    /// Sends a letter and keeps its body for as long as that takes.
    #[inline]
    pub fn hand_over(&mut self, to: PeerId, letter: Letter, body: Bytes) {
        // SAFETY: the buffer is gone before the body moves.
        if let Some(sent) = self.offer(to, letter, &unsafe { reading(&body) }) {
            self.hold(to, Waiting { letter, body: Body::Owned(body), sent });
        }
    }

    /// Sends a letter, and says whether its body is still needed: until it is [`Listener::returned`] to `lender`.
    #[inline(always)]
    pub fn lend(&mut self, to: PeerId, letter: Letter, body: &Buffer, lender: ContextId) -> bool {
        let Some(sent) = self.offer(to, letter, body) else { return false };
        body.aside(|body| self.hold_lent(to, letter, body, lender, sent))
    }

    #[inline(never)]
    fn hold_lent(&mut self, to: PeerId, letter: Letter, body: &Buffer, lender: ContextId, sent: usize) -> bool {
        let kept = body.len() > SHORT;
        let body = if kept {
            Body::Lent(body.clone(), lender)
        } else {
            let mut copy = Bytes::from_elem(0, body.len());
            body.pack(0, &mut copy);
            Body::Owned(copy)
        };
        self.hold(to, Waiting { letter, body, sent });
        kept
    }

    /// Sends as much as can leave now. Unless that is all, gives how much.
    #[inline(always)]
    fn offer(&mut self, to: PeerId, letter: Letter, body: &Buffer) -> Option<usize> {
        if self.damage.is_dead(to) {
            return None;
        }
        let first = self.routes.get(to).is_none_or(|route| route.queue.is_empty());
        let sent = if first { self.links.send(to, &letter.header(body.len()), &Payload::whole(body)) } else { None };
        let Some(mut sent) = sent else { return Some(0) };
        let whole = sent == body.len() || body.aside(|body| self.send_body(to, letter, body, &mut sent));
        (!whole).then_some(sent)
    }

    /// Sends from `sent` on while there is room, and says whether it reached the end.
    #[inline(never)]
    fn send_body(&mut self, to: PeerId, letter: Letter, body: &Buffer, sent: &mut usize) -> bool {
        let header = letter.header(body.len());
        while let Some(more) = self.links.send(to, &header, &Payload { start: *sent, ..Payload::whole(body) }) {
            *sent += more;
            if *sent == body.len() {
                return true;
            }
        }
        false
    }

    fn hold(&mut self, to: PeerId, waiting: Waiting) {
        self.routes.to(to).mailbox.waiting.push_back(waiting);
        self.enqueue(to, Queued::Letter);
    }

    /// Goes on with the oldest waiting letter, and says whether it has now left.
    pub(super) fn send_waiting_letter(&mut self, to: PeerId) -> bool {
        let mut it = self.routes.to(to).mailbox.waiting.pop_front().expect("the queue and the mailbox keep in step");
        let whole = match &it.body {
            Body::Lent(buffer, _) => self.send_body(to, it.letter, buffer, &mut it.sent),
            // SAFETY: the bytes outlive the call.
            Body::Owned(bytes) => self.send_body(to, it.letter, &unsafe { reading(bytes) }, &mut it.sent),
        };
        if !whole {
            self.routes.to(to).mailbox.waiting.push_front(it);
        } else if let Body::Lent(_, lender) = it.body {
            self.visit(lender, |listener, channel| listener.returned(channel, to, it.letter));
        }
        whole
    }

    /// Copies the bodies that a listener has lent for a peer, so that none is used or returned any more.
    pub fn reclaim(&mut self, to: PeerId, lender: ContextId) {
        for waiting in &mut self.routes.to(to).mailbox.waiting {
            if let Body::Lent(buffer, owner) = &waiting.body
                && *owner == lender
            {
                waiting.body = Body::Owned(buffer.to_vec().into());
            }
        }
    }

    pub(super) fn alert_listeners(&mut self) {
        let contexts: Vec<_> = self.listeners.iter().map(|entry| ContextId(entry.0)).collect();
        for context in contexts {
            self.visit(context, |listener, channel| listener.reconsider(channel));
        }
    }

    /// How many letters to a peer wait for room.
    #[inline]
    pub fn letters_waiting(&self, to: PeerId) -> usize {
        self.routes.get(to).map_or(0, |route| route.mailbox.waiting.len())
    }

    #[inline(never)]
    pub(super) fn on_letter(&mut self, packet: &Packet) {
        let (from, header, bytes) = (PeerId(packet.from), &packet.header, packet.payload());
        let letter = Letter { context: ContextId(header.key[0]), code: header.token, word: header.key[1] };
        let mut part = Part { from, letter, size: header.size as usize, at: 0, bytes };
        if bytes.len() != part.size {
            let heard = &mut self.routes.to(from).mailbox.heard;
            part.at = *heard;
            *heard = if part.is_last() { 0 } else { part.at + bytes.len() };
        }
        self.visit(letter.context, |listener, channel| listener.hear(channel, &part));
    }

    /// Notes that a letter is due from a peer. Until it is [`Self::answered`], a waiter summons the peer's progress
    /// thread.
    #[inline]
    pub fn expect_answer(&mut self, from: PeerId) {
        self.routes.to(from).unanswered += 1;
    }

    #[inline]
    pub fn answered(&mut self, by: PeerId) {
        // A dead peer's count has been cleared.
        let unanswered = &mut self.routes.to(by).unanswered;
        *unanswered = unanswered.saturating_sub(1);
        self.announce_news();
    }

    /// Makes a waiting thread look again at what it waits for.
    #[inline]
    pub fn announce_news(&mut self) {
        self.news = true;
    }
}
