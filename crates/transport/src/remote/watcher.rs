//! The thread that looks after the channels which nobody attends.
//!
//! Waiting on a channel's descriptor all the time would wake it for every packet. So while a channel hears traffic,
//! the thread only looks at its flags once a tick. It waits on the descriptor when a tick passes without any, or when
//! a thread is about to sleep; and when all channels are silent, it stops ticking.

use super::Host;
use crate::shm::CHANNELS;
use rankwire_os::poll::{Alarm, Wait};
use rankwire_os::thread;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// Each tick takes the CPU from the program for a few microseconds.
const TICK: Duration = Duration::from_millis(1);

/// Since the last tick: anything was sent or received; anything was received.
const ACTIVE: u8 = 1;
const HEARD: u8 = 2;
/// The thread waits on the descriptor; it ticks for this channel.
const WATCHED: u8 = 4;
const TICKING: u8 = 8;

pub struct Watcher {
    /// Makes the thread read the flags again.
    bell: Alarm,
    channels: [Watched; CHANNELS],
}

#[derive(Default)]
#[repr(align(128))]
struct Watched {
    /// Readable while the channel has something to receive.
    descriptor: OnceLock<OwnedFd>,
    flags: AtomicU8,
    /// Not 0 while the endpoint has work that the descriptor does not show, and different for each such stretch.
    errand: AtomicU32,
}

/// An endpoint's side of the watcher.
pub struct Post {
    watcher: Arc<Watcher>,
    channel: usize,
    errands: u32,
}

impl Watcher {
    pub fn start(host: Arc<dyn Host>) -> io::Result<Arc<Self>> {
        let watcher = Arc::new(Self { bell: Alarm::new()?, channels: Default::default() });
        let shared = watcher.clone();
        thread::spawn_unnoticed("rankwire-watch", move || shared.run(&*host))?;
        Ok(watcher)
    }

    pub fn post(self: &Arc<Self>, channel: usize, descriptor: OwnedFd) -> Post {
        self.channels[channel].descriptor.set(descriptor).expect("a channel is opened once");
        self.channels[channel].flags.fetch_or(WATCHED, SeqCst);
        self.ring();
        Post { watcher: self.clone(), channel, errands: 0 }
    }

    pub fn watch(&self, channels: u8) {
        let asked = self.channels.iter().enumerate().filter(|(index, _)| channels >> index & 1 != 0);
        if asked.fold(false, |new, (_, channel)| new | (channel.flags.fetch_or(WATCHED, SeqCst) & WATCHED == 0)) {
            self.ring();
        }
    }

    fn ring(&self) {
        self.bell.set(Some(Duration::ZERO)).expect("the timer is ours");
    }

    fn run(&self, host: &dyn Host) -> io::Result<()> {
        let mut errands = [0; CHANNELS];
        let mut next_tick = None;
        loop {
            let (mut wait, mut ticking) = (Wait::default(), false);
            wait.readable(&self.bell, None);
            for (index, channel) in self.channels.iter().enumerate() {
                let flags = channel.flags.load(SeqCst);
                ticking |= flags & TICKING != 0;
                if let Some(descriptor) = channel.descriptor.get().filter(|_| flags & WATCHED != 0) {
                    wait.readable(descriptor, Some(index));
                }
            }
            next_tick = ticking.then(|| next_tick.unwrap_or_else(|| Instant::now() + TICK));
            for ready in wait.at_most(next_tick.map(|due| due.saturating_duration_since(Instant::now())))? {
                match ready {
                    None => self.bell.set(None)?,
                    // Unless the endpoint has got there first. A sleeper that this wakes asks to be watched again.
                    Some(index) if self.channels[index].mark(ACTIVE | TICKING, WATCHED) & WATCHED != 0 => {
                        host.call_for(index)
                    }
                    Some(_) => {}
                }
            }
            if next_tick.take_if(|due| *due <= Instant::now()).is_some() {
                errands.iter_mut().enumerate().for_each(|(index, errand)| self.tick(host, index, errand));
            }
        }
    }

    fn tick(&self, host: &dyn Host, index: usize, last_errand: &mut u32) {
        let channel = &self.channels[index];
        let errand = channel.errand.load(Relaxed);
        let after = |flags: u8| {
            let watched = if flags & HEARD == 0 { WATCHED } else { flags & WATCHED };
            (flags & TICKING != 0).then_some(watched | if flags & ACTIVE != 0 || errand != 0 { TICKING } else { 0 })
        };
        let Ok(before) = channel.flags.fetch_update(SeqCst, SeqCst, after) else { return };
        if std::mem::replace(last_errand, errand) == errand && errand != 0 {
            host.call_for(index);
        } else if before & ACTIVE == 0 {
            host.fell_silent(index);
        }
    }
}

impl Watched {
    /// Gives the flags as they were.
    fn mark(&self, set: u8, clear: u8) -> u8 {
        self.flags.fetch_update(SeqCst, SeqCst, |flags| Some(flags & !clear | set)).unwrap_or_else(|flags| flags)
    }
}

impl Post {
    #[inline]
    pub fn sent(&self) {
        self.mark(ACTIVE | TICKING, 0);
    }

    /// The caller must wake any sleepers, as the descriptor is no longer watched for them.
    #[inline]
    pub fn heard(&self) {
        self.mark(ACTIVE | HEARD | TICKING, WATCHED);
    }

    /// Says whether there is work that the descriptor does not show. If it lasts a whole tick, help is called.
    #[inline]
    pub fn show_errand(&mut self, any: bool) {
        let errand = &self.watcher.channels[self.channel].errand;
        if any != (errand.load(Relaxed) != 0) {
            self.errands = self.errands.wrapping_add(1);
            errand.store(if any { self.errands | 1 } else { 0 }, SeqCst);
            self.sent();
        }
    }

    /// Writes only once a tick.
    #[inline]
    fn mark(&self, set: u8, clear: u8) {
        let channel = &self.watcher.channels[self.channel];
        if channel.flags.load(SeqCst) & (set | clear) != set && channel.mark(set, clear) & (TICKING | clear) != TICKING
        {
            self.watcher.ring();
        }
    }
}
