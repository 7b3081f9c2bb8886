//! Waiting: spin, then yield, then sleep; and meanwhile advance what this thread can and ask peers to do the same.

use super::channel::{Channel, channels_in, gate, lock, open_channels};
use super::operation::OperationId;
use super::stall::{Subject, Vigil};
use super::{background, cpu, network, process, task};
use crate::status::Outcome;
use rankwire_transport::shm::{Activity, Ticket};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// Polls under one hold of the lock: about 2 us, which is also what switching to another thread costs.
const POLLS: u32 = 64;
/// The most rounds of progress in one test, so that a flood of messages cannot keep it from returning.
const ROUNDS: u32 = 256;
/// How many idle tests pass between two looks at the clock.
const TESTS_BETWEEN_LOOKS: u32 = 32;
/// How often a thread that seems to have its CPU to itself offers it to others, to find out whether it still has.
const BETWEEN_YIELDS: Duration = Duration::from_micros(30);
/// How long a thread stays awake with nothing to do. A sleep interrupts every rank's core and the wake-up takes some
/// 50 us, which after this long is 5% at most.
const AWAKE: Duration = Duration::from_millis(1);
/// With hundreds of ranks to a CPU, one yield outlasts `AWAKE`; yet yielding is still the cheaper way to wait.
const FEWEST_YIELDS: u32 = 8;
/// A sleeper gets up at least this often to see whether a peer needs its progress thread woken.
const LONGEST_SLEEP: Duration = Duration::from_millis(250);

/// One thread's wait. Call [`Waiter::pause`] between looks at whatever is awaited.
pub struct Waiter {
    channel: usize,
    subject: Subject,
    /// Set once the peers have been told that the channel is attended.
    attending: Option<&'static Activity>,
    /// Pauses since anything happened.
    idle: u32,
    /// Boxed, so that a wait which ends quickly has little to set up and drop.
    lull: Option<Box<Lull>>,
}

/// A stretch of time in which nothing has happened.
struct Lull {
    since: Instant,
    next_yield: Duration,
    yields: u32,
    next_summons: Duration,
    /// The alarm that is set, and for which channels.
    alarm: Option<(Ticket, u8, Vigil)>,
    /// Whether the channels have been polled since the alarm was set.
    has_polled: bool,
}

impl Waiter {
    #[inline(always)]
    pub fn on(channel: usize) -> Self {
        Self { channel, subject: Subject::Unknown, attending: None, idle: 0, lull: None }
    }

    /// Says what the wait is for, in case it has to be explained.
    #[inline(always)]
    pub fn about(mut self, subject: Subject) -> Self {
        self.subject = subject;
        self
    }

    /// How many polls a call may spend before it sets up a wait.
    #[inline(always)]
    pub fn polls() -> u32 {
        if cpu::is_crowded() { 1 } else { POLLS }
    }

    #[inline(always)]
    pub fn until<T>(mut self, mut look: impl FnMut() -> Option<T>) -> T {
        loop {
            if let Some(found) = look() {
                return found;
            }
            self.pause();
        }
    }

    /// Returns when something may have changed, or after a moment.
    #[inline(never)]
    pub fn pause(&mut self) {
        let gate = gate(self.channel);
        let mut channel = gate.lock();
        channel.activity.attended.store(true, Relaxed);
        self.attending = Some(channel.activity);
        let moved = channel.advance(Self::polls());
        let tasks = !channel.ready.is_empty();
        drop(channel);
        if tasks {
            task::run_ready(self.channel);
        }
        if moved || advance_others(self.channel) {
            (self.idle, self.lull) = (0, None);
        } else {
            self.rest();
        }
        if gate.is_wanted() {
            // The mutex is not fair, and we are about to take it again.
            std::thread::yield_now();
        }
    }

    #[cold]
    fn rest(&mut self) {
        self.idle += 1;
        let shared = cpu::is_shared();
        if self.idle < 2 && !shared {
            return;
        }
        let now = Instant::now();
        let lull = self.lull.get_or_insert_with(|| {
            Box::new(Lull {
                since: now,
                next_yield: BETWEEN_YIELDS / 2,
                yields: 0,
                next_summons: background::patience(),
                alarm: None,
                has_polled: false,
            })
        });
        let waited = now - lull.since;
        if waited >= lull.next_summons {
            lull.next_summons = waited + waited.min(LONGEST_SLEEP / 2);
            background::summon_peers(within_reach(self.channel));
        }
        if waited >= AWAKE && lull.yields >= FEWEST_YIELDS {
            lull.sleep(self.subject, within_reach(self.channel), waited.min(LONGEST_SLEEP));
        } else if shared || waited >= lull.next_yield {
            (lull.next_yield, lull.yields) = (waited + BETWEEN_YIELDS, lull.yields + 1);
            cpu::offer();
        } else {
            std::hint::spin_loop();
        }
    }
}

impl Lull {
    /// The first call sets the alarm, and the second follows a poll for the packets from before that. Another thread may
    /// have taken those, so the caller has to look once more, and only the third call sleeps.
    fn sleep(&mut self, subject: Subject, channels: u8, limit: Duration) {
        let presence = process::presence();
        match &mut self.alarm {
            Some(_) if !std::mem::replace(&mut self.has_polled, true) => {}
            Some((ticket, covered, vigil)) if channels & !*covered == 0 => {
                vigil.keep(subject);
                if !presence.sleep(*ticket, limit) {
                    self.alarm = None;
                }
            }
            _ => {
                (self.alarm, self.has_polled) = (Some((process::set_alarm(channels), channels, Vigil::begin())), false)
            }
        }
    }
}

impl Drop for Waiter {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(activity) = self.attending {
            activity.leave();
        }
    }
}

/// A thread's own channel and those that no other thread owns. The rest are left to their owners, or, when a peer is
/// held up by one, to the progress thread.
fn within_reach(own: usize) -> u8 {
    channels_in(open_channels())
        .filter(|&index| !gate(index).is_foreign())
        .fold(1 << own, |mask, index| mask | 1 << index)
}

#[inline]
fn advance_others(own: usize) -> bool {
    let others = if open_channels() == 1 << own { 0 } else { within_reach(own) & !(1 << own) };
    channels_in(others).fold(task::run_deferred(), |moved, index| advance(index) | moved)
}

/// Advances a channel without waiting, and says whether anything happened.
#[inline(never)]
pub(super) fn advance(index: usize) -> bool {
    let mut channel = lock(index);
    let moved = channel.advance(1);
    let tasks = !channel.ready.is_empty();
    drop(channel);
    if tasks {
        task::run_ready(index);
    }
    moved
}

/// Takes in what has arrived, but no more than a bounded amount, so that a flood cannot keep the caller here.
pub fn drain(index: usize) {
    (0..ROUNDS).all(|_| advance(index));
}

/// Advances a channel until `look` finds something or there is nothing to do: the test calls' kind of waiting.
#[inline]
pub fn poll<T>(index: usize, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    look().or_else(|| poll_after_progress(index, look))
}

/// The same, for a caller that has just looked.
#[inline]
pub fn poll_after_progress<T>(index: usize, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    if lock(index).test_is_futile() {
        return None;
    }
    (0..ROUNDS).take_while(|_| advance(index) || idle_test(index)).find_map(|_| look())
}

impl Channel {
    /// Whether a test can plainly find nothing to do, in which case it has been counted. Programs test in inner loops.
    #[inline(always)]
    pub fn test_is_futile(&mut self) -> bool {
        let alone = open_channels() == 1 << self.index && network::get().is_none() && !cpu::is_shared();
        let count = self.idle_tests.wrapping_add(1);
        let futile = alone
            && !count.is_multiple_of(TESTS_BETWEEN_LOOKS)
            && self.ready.is_empty()
            && self.backlog.is_empty()
            && !task::any_deferred()
            // SAFETY: the packet is dropped right here.
            && unsafe { self.links.peek() }.is_none();
        if futile {
            self.idle_tests = count;
            self.activity.leave();
        }
        futile
    }
}

/// A program that tests in a loop is waiting, so now and then this does what a waiter does, short of sleeping.
/// Says whether anything happened on other channels.
#[inline(never)]
fn idle_test(index: usize) -> bool {
    let mut channel = lock(index);
    channel.activity.leave();
    channel.idle_tests = channel.idle_tests.wrapping_add(1);
    let now = (channel.idle_tests.is_multiple_of(TESTS_BETWEEN_LOOKS) || cpu::is_shared()).then(Instant::now);
    let summons = now.filter(|&now| now - channel.last_summons >= 4 * background::patience());
    channel.last_summons = summons.unwrap_or(channel.last_summons);
    drop(channel);
    if advance_others(index) {
        return true;
    }
    if summons.is_some() {
        background::summon_peers(within_reach(index));
    }
    if summons.is_some() || cpu::is_shared() {
        cpu::offer();
    }
    false
}

/// Waits for an operation and collects it.
#[inline]
pub fn wait_for(id: OperationId) -> Outcome {
    Waiter::on(id.channel()).about(Subject::Call(id)).until(|| lock(id.channel()).operations.collect(id.slot()))
}
