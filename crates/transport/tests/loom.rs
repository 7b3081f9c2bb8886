//! The lock-free parts of the shared-memory transport, under every interleaving and memory ordering that loom knows.

#![allow(dead_code, reason = "each model uses only part of the modules")]

use loom::cell::UnsafeCell;
use loom::sync::Arc;
use loom::thread;
use std::time::Duration;
use sync::{AtomicU32, AtomicU64, Ordering, fence};

#[path = "../src/shm/alarm.rs"]
mod alarm;
#[path = "../src/shm/doorbell.rs"]
mod doorbell;
#[path = "../src/shm/ring.rs"]
mod ring;

/// A light and a heavy fence together promise what two full fences do.
mod sync {
    pub use loom::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence, fence as light_fence};

    pub fn heavy_fence() {
        fence(Ordering::SeqCst);
    }

    /// With no time limit, so that a lost wake-up is a deadlock, which loom reports.
    pub mod futex {
        use super::{AtomicU32, Ordering};
        use loom::sync::{Condvar, Mutex};

        loom::lazy_static! {
            static ref KERNEL: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());
        }

        pub fn boot() {
            drop(KERNEL.0.lock());
        }

        pub fn wait(word: &AtomicU32, value: u32, _: Option<std::time::Duration>) {
            let held = KERNEL.0.lock().unwrap();
            if word.load(Ordering::Relaxed) == value {
                drop(KERNEL.1.wait(held));
            }
        }

        pub fn wake_all(_: &AtomicU32) {
            let _held = KERNEL.0.lock().unwrap();
            KERNEL.1.notify_all();
        }
    }
}

const LINES: u32 = 4;

/// Loom reports any access to a body that is not ordered with the other side's.
#[derive(Default)]
struct Lane {
    seals: [AtomicU32; LINES as usize + 1],
    bodies: [UnsafeCell<u32>; LINES as usize + 1],
    credit: AtomicU64,
}

impl ring::Memory for Lane {
    fn seal(&self, line: u32) -> &AtomicU32 {
        &self.seals[line as usize]
    }

    fn credit(&self) -> &AtomicU64 {
        &self.credit
    }
}

fn spin<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    loop {
        match attempt() {
            Some(found) => return found,
            None => thread::yield_now(),
        }
    }
}

#[test]
fn packets_arrive_whole_and_in_order_across_the_wrap_although_a_payload_looks_like_a_seal() {
    // The third runs into the spare line. The fifth starts where the first had its payload.
    const PACKETS: [u32; 5] = [2, 1, 2, 1, 1];
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(|| {
        let lane = Arc::new(Lane::default());
        let written = lane.clone();
        let writer = thread::spawn(move || {
            let mut writer = ring::Writer::new(LINES);
            for (number, lines) in (1..).zip(PACKETS) {
                let first = spin(|| writer.claim(&*written, lines));
                for line in first..first + lines {
                    // SAFETY: loom checks that the reader is done with the line.
                    written.bodies[line as usize].with_mut(|body| unsafe { *body = number });
                    if line != first {
                        written.seals[line as usize].store(2 << 16 | 99, Ordering::Relaxed);
                    }
                }
                writer.publish(&*written, lines, number as u16);
            }
        });
        let mut reader = ring::Reader::new(LINES);
        for (number, lines) in (1..).zip(PACKETS) {
            let (first, note) = spin(|| reader.peek(&*lane));
            assert_eq!(u32::from(note), number);
            for line in first..first + lines {
                // SAFETY: loom checks that the writer is done with the line.
                assert_eq!(lane.bodies[line as usize].with(|body| unsafe { *body }), number);
            }
            reader.consume(&*lane, lines, false);
        }
        writer.join().unwrap();
    });
}

/// Each sender publishes a word and wakes as a link does; the sleeper must come to see them all.
fn sleep_until_all_have_sent(senders: usize) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(if senders == 1 { 6 } else { 2 });
    model.check(move || {
        sync::futex::boot();
        let shared = Arc::new((alarm::Alarm::default(), [AtomicU32::new(0), AtomicU32::new(0)]));
        let start = |sender: usize| {
            let shared = shared.clone();
            thread::spawn(move || {
                shared.1[sender].store(7, Ordering::Release);
                if !shared.0.is_quiet(1 << sender) {
                    shared.0.wake(1 << sender);
                }
            })
        };
        let threads: Vec<_> = (0..senders).map(start).collect();
        let (alarm, words) = &*shared;
        let total = || words.iter().map(|word| word.load(Ordering::Acquire)).sum::<u32>();
        loop {
            let ticket = alarm.set(0b11);
            if total() == 7 * senders as u32 {
                break;
            }
            alarm.sleep(ticket, Duration::MAX);
        }
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn a_sleeper_never_misses_a_packet() {
    sleep_until_all_have_sent(1);
}

#[test]
fn a_sleeper_that_was_woken_for_one_packet_does_not_miss_the_next() {
    sleep_until_all_have_sent(2);
}

#[test]
fn the_doorbell_reports_every_lane_and_only_once_its_packet_is_visible() {
    const LANES: [u32; 2] = [3, 64 + 5];
    #[derive(Default)]
    struct Shared {
        summary: AtomicU64,
        words: [AtomicU64; 2],
        packets: [AtomicU32; 2],
    }
    fn doorbell(shared: &Shared) -> doorbell::Doorbell<'_> {
        doorbell::Doorbell { summary: &shared.summary, words: &shared.words }
    }
    loom::model(|| {
        let shared = Arc::new(Shared::default());
        let writers = LANES.map(|lane| {
            let shared = shared.clone();
            thread::spawn(move || {
                shared.packets[lane as usize / 64].store(lane, Ordering::Relaxed);
                doorbell(&shared).ring(lane);
            })
        });
        let mut heard = Vec::new();
        let mut listen =
            || doorbell(&shared).answer(|lane| heard.push(shared.packets[lane as usize / 64].load(Ordering::Relaxed)));
        listen();
        writers.into_iter().for_each(|writer| writer.join().unwrap());
        fence(Ordering::Acquire);
        listen();
        heard.sort_unstable();
        assert_eq!(heard, LANES);
    });
}
