//! Events. They are recorded under a channel's lock, and delivered in order once a thread of the program has left it.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Instant;

use super::{Binding, Happening, Stage, locked};
use crate::comm::Comm;
use crate::engine::trace::Watch;
use crate::{Rank, Tag};

/// The most events that wait for their callbacks, in 4 MiB. Any more are dropped.
const CAPACITY: usize = 1 << 16;

pub struct EventType {
    pub name: &'static str,
    pub description: &'static str,
    stage: Stage,
}

macro_rules! event_types {
    ($(#[doc = $description:literal] $name:ident = $stage:ident;)+) => {
        pub static TYPES: &[EventType] =
            &[$(EventType { name: stringify!($name), description: $description.trim_ascii(), stage: Stage::$stage }),+];
    };
}

event_types! {
    /// A send has begun its transfer.
    send_begun = SendBegun;
    /// A send is complete.
    send_ended = SendEnded;
    /// A receive has been started. The bytes are the size of its buffer.
    receive_posted = ReceivePosted;
    /// A receive has found no message, and waits for one.
    receive_queued = ReceiveQueued;
    /// A message has found no receive, and waits for one.
    message_unexpected = Unexpected;
    /// A receive has been matched with a message, whose transfer begins.
    receive_matched = Matched;
    /// A receive is complete.
    receive_ended = ReceiveEnded;
    /// A send or receive has been cancelled.
    operation_cancelled = Cancelled;
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    /// See [`now`].
    pub time: u64,
    /// The same in all events of one send or receive; 0 for an unexpected message.
    pub operation: u64,
    pub peer: Option<Rank>,
    pub tag: Option<Tag>,
    pub bytes: usize,
}

/// Is called on a thread of the program, under no lock, and never by two threads at once.
pub trait Listener: Send + Sync {
    fn event(&self, event: &Event);
    fn dropped(&self, count: u64);
}

struct Interest {
    stage: Stage,
    binding: Binding,
    listener: Arc<dyn Listener>,
    dropped: AtomicU64,
}

enum Due {
    Event(Arc<Interest>, Event),
    /// The end of a subscription.
    Last(Arc<Interest>, Box<dyn FnOnce() + Send>),
}

struct Post {
    interests: Vec<Arc<Interest>>,
    due: VecDeque<Due>,
    /// Whether a callback is running.
    delivering: bool,
}

static POST: Mutex<Post> = Mutex::new(Post { interests: Vec::new(), due: VecDeque::new(), delivering: false });

/// Nanoseconds, on the clock of all events.
pub fn now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

/// A listener's interest in one type of event on the point-to-point traffic of one communicator.
pub struct Subscription {
    interest: Arc<Interest>,
    _watch: Watch,
}

impl Subscription {
    pub fn new(kind: &EventType, comm: &Comm, listener: Arc<dyn Listener>) -> Self {
        let interest =
            Arc::new(Interest { stage: kind.stage, binding: Binding::to(comm), listener, dropped: 0.into() });
        locked(&POST).interests.push(interest.clone());
        Self { interest, _watch: Watch::begin() }
    }

    /// Calls `last` after the listener's last event: at once, unless a callback is running.
    pub fn end(self, last: impl FnOnce() + Send + 'static) {
        let interest = self.interest.clone();
        drop(self);
        locked(&POST).due.push_back(Due::Last(interest, Box::new(last)));
        deliver();
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        locked(&POST).interests.retain(|interest| !Arc::ptr_eq(interest, &self.interest));
    }
}

/// See [`super::observe`]. Only the first event of a happening counts towards the result.
pub(super) fn raise(happening: &Happening) -> usize {
    let Post { interests, due, .. } = &mut *locked(&POST);
    let (before, Happening { stage, context, operation, partner, tag, bytes }) = (due.len(), *happening);
    for interest in interests.iter().filter(|it| it.stage == stage && it.binding.context == context) {
        if due.len() < CAPACITY {
            let event = Event { time: now(), operation, peer: interest.binding.rank_of(partner), tag, bytes };
            due.push_back(Due::Event(interest.clone(), event));
        } else {
            interest.dropped.fetch_add(1, Relaxed);
        }
    }
    if due.len() > before { before + 1 } else { 0 }
}

/// Runs the callbacks that are due, unless a call further up this stack, or another thread, is doing so.
pub(crate) fn deliver() {
    /// Ends the turn also if the callback throws.
    struct Turn;

    impl Drop for Turn {
        fn drop(&mut self) {
            locked(&POST).delivering = false;
        }
    }

    loop {
        let mut post = locked(&POST);
        let Some(next) = (!post.delivering).then(|| post.due.pop_front()).flatten() else { return };
        post.delivering = true;
        let _turn = Turn;
        drop(post);
        let (Due::Event(interest, _) | Due::Last(interest, _)) = &next;
        match interest.dropped.swap(0, Relaxed) {
            0 => {}
            count => interest.listener.dropped(count),
        }
        match next {
            Due::Event(interest, event) => interest.listener.event(&event),
            Due::Last(_, last) => last(),
        }
    }
}
