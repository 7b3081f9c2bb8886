//! A lock that costs its usual user two plain stores.
//!
//! A thread that takes the lock many times in a row becomes its owner and from then on only marks its seat. Any other
//! thread takes the mutex, ends the ownership with a heavy fence and waits for the seat to empty.

use crate::{fence, thread};
use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, compiler_fence};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How many times in a row a thread takes the mutex before it is considered as owner.
const STREAK: u32 = 16;
/// Ending an ownership takes a few microseconds, so this spacing keeps that near 1% where threads take turns.
const BETWEEN_OWNERS: Duration = Duration::from_micros(250);

/// Each thread has its own, so a former owner that was overtaken cannot disturb the mark of the next.
#[repr(align(128))]
struct Seat {
    thread: usize,
    taken: AtomicBool,
}

static NOBODY: Seat = Seat { thread: 0, taken: AtomicBool::new(false) };

struct History {
    /// Never freed, as a thread may still be looking at one. Identities are reused, which bounds their number.
    seats: Vec<&'static Seat>,
    last_thread: usize,
    streak: u32,
    granted: Option<Instant>,
}

/// Aligned apart from the data, so that a glance at the owner does not take the data's cache line.
#[repr(align(128))]
struct Gate {
    owner: AtomicPtr<Seat>,
    queued: AtomicU32,
    history: Mutex<History>,
}

pub struct BiasedLock<T> {
    gate: Gate,
    data: UnsafeCell<T>,
}

// SAFETY: a `Guard` is the only way to the data, and at most one exists at a time.
unsafe impl<T: Send> Sync for BiasedLock<T> {}

pub struct Guard<'a, T> {
    data: &'a UnsafeCell<T>,
    hold: Hold<'a>,
}

enum Hold<'a> {
    Seat(&'static Seat),
    Mutex { _guard: MutexGuard<'a, History> },
}

impl<T> BiasedLock<T> {
    pub const fn new(data: T) -> Self {
        let history = Mutex::new(History { seats: Vec::new(), last_thread: 0, streak: 0, granted: None });
        let owner = AtomicPtr::new(ptr::from_ref(&NOBODY).cast_mut());
        Self { gate: Gate { owner, queued: AtomicU32::new(0), history }, data: UnsafeCell::new(data) }
    }

    /// A thread must not take the lock while it holds it.
    #[inline(always)]
    pub fn lock(&self) -> Guard<'_, T> {
        match self.lock_as_owner() {
            Some(guard) => guard,
            None => Guard { data: &self.data, hold: Hold::Mutex { _guard: self.gate.enter() } },
        }
    }

    /// Takes the lock if the caller owns it.
    #[inline(always)]
    pub fn lock_as_owner(&self) -> Option<Guard<'_, T>> {
        let seat = self.gate.owner();
        if seat.thread != thread::identity() {
            return None;
        }
        assert!(!seat.taken.load(Relaxed), "a thread took a lock that it holds");
        seat.taken.store(true, Relaxed);
        // Pairs with the heavy fence in `enter`: either that sees the mark, or this sees the ownership end.
        compiler_fence(SeqCst);
        let guard = Guard { data: &self.data, hold: Hold::Seat(seat) };
        ptr::eq(self.gate.owner(), seat).then_some(guard)
    }

    /// Whether taking the lock would end another thread's ownership.
    #[inline]
    pub fn is_foreign(&self) -> bool {
        let owner = self.gate.owner().thread;
        owner != 0 && owner != thread::identity()
    }

    /// Whether another thread is waiting for the lock.
    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.gate.queued.load(Relaxed) != 0
    }
}

impl Gate {
    #[inline(always)]
    fn owner(&self) -> &'static Seat {
        // SAFETY: only pointers to immortal seats are stored. Acquire pairs with the store in `grant`.
        unsafe { &*self.owner.load(Acquire) }
    }

    #[cold]
    fn enter(&self) -> MutexGuard<'_, History> {
        let mut history = self.history.try_lock().unwrap_or_else(|_| {
            self.queued.fetch_add(1, Relaxed);
            let history = self.history.lock().unwrap_or_else(PoisonError::into_inner);
            self.queued.fetch_sub(1, Relaxed);
            history
        });
        let owner = self.owner();
        if owner.thread != 0 {
            self.owner.store(ptr::from_ref(&NOBODY).cast_mut(), Relaxed);
            fence::heavy_across_threads();
            // Acquire pairs with the store in `Guard::drop`. Yielding alone would not let an owner of lower priority run.
            for attempt in (0..).take_while(|_| owner.taken.load(Acquire)) {
                if attempt < 100 { std::thread::yield_now() } else { std::thread::sleep(Duration::from_micros(50)) }
            }
        }
        let me = thread::identity();
        history.streak = if history.last_thread == me { history.streak.wrapping_add(1) } else { 1 };
        history.last_thread = me;
        if history.streak.is_multiple_of(STREAK) && self.queued.load(Relaxed) == 0 {
            self.grant(&mut history, me);
        }
        history
    }

    fn grant(&self, history: &mut History, me: usize) {
        if !fence::heavy_is_allowed() || history.granted.is_some_and(|then| then.elapsed() < BETWEEN_OWNERS) {
            return;
        }
        history.granted = Some(Instant::now());
        let seat = history.seats.iter().copied().find(|seat| seat.thread == me).unwrap_or_else(|| {
            let seat = &*Box::leak(Box::new(Seat { thread: me, taken: AtomicBool::new(false) }));
            history.seats.push(seat);
            seat
        });
        self.owner.store(ptr::from_ref(seat).cast_mut(), Release);
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Hold::Seat(seat) = self.hold {
            seat.taken.store(false, Release);
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the guard holds the lock.
        unsafe { &*self.data.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the lock.
        unsafe { &mut *self.data.get() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_update_is_lost_while_ownership_changes_hands() {
        let lock = BiasedLock::new(0u64);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for round in 0..400_000 {
                        let mut count = lock.lock();
                        *count = std::hint::black_box(*count) + 1;
                        drop(count);
                        if round % 5000 == 0 {
                            std::thread::yield_now();
                        }
                    }
                });
            }
        });
        assert_eq!(*lock.lock(), 1_600_000);
    }

    #[test]
    fn a_lone_user_becomes_the_owner_until_another_comes() {
        let lock = BiasedLock::new(());
        (0..STREAK).for_each(|_| drop(lock.lock()));
        assert_eq!(lock.lock_as_owner().is_some(), fence::heavy_is_allowed());
        std::thread::scope(|scope| drop(scope.spawn(|| drop(lock.lock()))));
        assert!(lock.lock_as_owner().is_none());
    }
}
