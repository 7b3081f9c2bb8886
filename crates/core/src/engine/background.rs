//! The progress thread, and how peers call on it.
//!
//! It sleeps until a rank that has waited for a while sees that this one has work on a channel and no thread attending
//! to it. So it costs nothing unless somebody is really held up. It serves the channel until the work is done or the
//! program comes back.

use super::channel::{channels_in, lock, open_channels};
use super::{network, process, wait};
use crate::{ContextId, Result, error, runtime};
use rankwire_os::thread;
use rankwire_transport::shm::Presence;
use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// How long the thread polls after its last success. It shares a CPU with the program, but a wake-up costs about this.
const LINGER: Duration = Duration::from_micros(50);
const LONGEST_SLEEP: Duration = Duration::from_millis(250);

static THREAD: Mutex<Option<JoinHandle<()>>> = Mutex::new(None);
static STOPPING: AtomicBool = AtomicBool::new(false);

pub(crate) fn start_progress_thread() -> Result<()> {
    STOPPING.store(false, SeqCst);
    let thread = thread::spawn_unnoticed("rankwire", || {
        std::panic::catch_unwind(run).unwrap_or_else(|_| runtime::fail(format_args!("the progress thread has failed")))
    });
    let thread = thread.map_err(|cause| error!(Other, "cannot start the progress thread: {cause}"))?;
    *THREAD.lock().expect("nothing panics under this lock") = Some(thread);
    Ok(())
}

pub(crate) fn stop_progress_thread() {
    if let Some(thread) = THREAD.lock().expect("nothing panics under this lock").take() {
        STOPPING.store(true, SeqCst);
        process::presence().summon(0);
        process::wake();
        thread.join().expect("a panic in the progress thread ends the job");
    }
}

thread_local!(static IS_OURS: Cell<bool> = const { Cell::new(false) });

/// Keeps the program's callbacks off the calling thread.
pub(crate) fn mark_library_thread() {
    IS_OURS.set(true);
}

/// Whether the caller is one of the library's own threads.
pub(super) fn is_current() -> bool {
    IS_OURS.get()
}

/// How long a rank waits before it summons its peers' progress threads. Looking at them takes longer the more there
/// are; and where ranks share CPUs, an absent peer is usually just waiting for its turn.
pub(super) fn patience() -> Duration {
    let job = process::get().job;
    Duration::from_micros(if job.crowded() { 1000 } else { 20 } + job.local_ranks().len() as u64 / 2)
}

/// Wakes a process's progress thread for a channel, unless one of its own threads is there.
pub(super) fn summon(presence: &Presence, channel: usize) {
    if !presence.activity(channel).attended.load(Relaxed) {
        presence.summon(channel);
    }
}

/// Summons the progress thread of each process on the node that may be holding us up.
pub(super) fn summon_peers(channels: u8) {
    let node = &process::get().node;
    for index in channels_in(open_channels()) {
        let ours = channels >> index & 1 != 0;
        node.for_each_presence(|presence| {
            if presence.activity(index).working.load(Relaxed) && !(ours && std::ptr::eq(presence, node.presence())) {
                summon(presence, index);
            }
        });
    }
    for index in channels_in(channels) {
        let channel = &mut *lock(index);
        for (peer, route) in channel.routes.iter() {
            let urgent = route.backlogged || route.unanswered != 0;
            if (urgent || route.unmatched != 0)
                && let Some(presence) = channel.links.presence_of(peer)
                && (urgent || presence.activity(index).listening.load(Relaxed))
            {
                summon(presence, index);
            }
        }
    }
}

fn run() {
    mark_library_thread();
    let mut duty = Duty::default();
    while !STOPPING.load(SeqCst) {
        duty.take_on(process::presence().await_summons());
        duty.serve();
    }
}

/// The channels that the thread has been summoned for.
#[derive(Default)]
struct Duty {
    channels: u8,
    /// How many visits the program had paid each at that time.
    visits: [u32; ContextId::CHANNELS],
}

impl Duty {
    fn take_on(&mut self, channels: u8) {
        for index in channels_in(channels) {
            self.visits[index] = process::presence().activity(index).visits.load(Relaxed);
        }
        self.channels |= channels;
    }

    fn keep(&mut self, stays: impl Fn(usize) -> bool) {
        self.channels = channels_in(self.channels).filter(|&index| stays(index)).map(|index| 1 << index).sum();
    }

    fn advance(&self) -> bool {
        channels_in(self.channels).fold(false, |moved, index| wait::advance(index) | moved)
    }

    fn serve(&mut self) {
        let presence = process::presence();
        let mut last_success = Instant::now();
        while self.channels != 0 && !STOPPING.load(SeqCst) {
            self.take_on(presence.take_summons());
            let visits = self.visits;
            self.keep(|index| {
                let activity = presence.activity(index);
                !activity.attended.load(Relaxed) && activity.visits.load(Relaxed) == visits[index]
            });
            if self.advance() || (last_success.elapsed() >= LINGER && self.doze(last_success.elapsed())) {
                last_success = Instant::now();
            }
        }
    }

    /// Leaves the channels that have no work, and sleeps over the others. Says whether it found work instead.
    fn doze(&mut self, idle: Duration) -> bool {
        let presence = process::presence();
        network::watch(self.channels);
        self.keep(|index| presence.activity(index).working.load(Relaxed));
        if self.channels == 0 {
            return false;
        }
        summon_peers(self.channels);
        let ticket = process::set_alarm(self.channels);
        let moved = self.advance();
        if !moved && !STOPPING.load(SeqCst) {
            presence.doze(ticket, self.channels, idle.clamp(Duration::from_millis(1), LONGEST_SLEEP));
        }
        moved
    }
}
