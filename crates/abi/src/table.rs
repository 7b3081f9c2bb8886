//! Gives objects their handles.

use std::cell::UnsafeCell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::prelude::*;

const FIRST_SEGMENT: usize = 64;
const SEGMENTS: usize = (Handle::CAPACITY as usize / FIRST_SEGMENT).ilog2() as usize + 2;
/// A slot is used again only when so many are free, so that a freed handle stays an error for a while.
const QUARANTINE: usize = 256;

/// The objects of one kind, by index. Slots never move, so look-up needs no lock.
pub struct Table<T> {
    /// Each is twice as long as the one before.
    segments: [OnceLock<Box<[Slot<T>]>>; SEGMENTS],
    book: Mutex<Book>,
}

struct Slot<T> {
    live: AtomicBool,
    object: UnsafeCell<Option<Arc<T>>>,
}

// SAFETY: `object` is written only under the table's lock, and while the slot is not live.
unsafe impl<T: Send + Sync> Sync for Slot<T> {}

struct Book {
    used: u32,
    free: VecDeque<u32>,
    /// By the object's address: its index, and how many times the program has to free it.
    named: BTreeMap<usize, (u32, usize)>,
}

/// The segment and the position in it.
#[inline(always)]
fn locate(index: u32) -> (usize, usize) {
    let shifted = index as usize + FIRST_SEGMENT;
    let segment = (shifted / FIRST_SEGMENT).ilog2() as usize;
    (segment, shifted - (FIRST_SEGMENT << segment))
}

fn address<T>(object: &Arc<T>) -> usize {
    Arc::as_ptr(object) as usize
}

impl<T> Table<T> {
    pub const fn empty() -> Self {
        let book = Book { used: 0, free: VecDeque::new(), named: BTreeMap::new() };
        Self { segments: [const { OnceLock::new() }; SEGMENTS], book: Mutex::new(book) }
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn slot(&self, index: u32) -> &Slot<T> {
        let (segment, position) = locate(index);
        let empty = |_| Slot { live: AtomicBool::new(false), object: UnsafeCell::new(None) };
        &self.segments[segment].get_or_init(|| (0..FIRST_SEGMENT << segment).map(empty).collect())[position]
    }

    /// The reference is good until the handle is freed, which MPI forbids while a call uses it.
    #[inline(always)]
    pub(crate) fn get(&self, index: u32) -> Option<&Arc<T>> {
        let (segment, position) = locate(index);
        let slot = self.segments.get(segment)?.get()?.get(position)?;
        // SAFETY: a live slot is not written. The load pairs with the store in `acquire`.
        slot.live.load(Ordering::Acquire).then(|| unsafe { (*slot.object.get()).as_ref() })?
    }

    /// Counts one more reference by the program, and calls `named` if the object had no index.
    pub(crate) fn acquire(&self, object: &Arc<T>, named: impl FnOnce(u32)) -> Option<u32> {
        let mut book = self.book();
        if let Some((index, references)) = book.named.get_mut(&address(object)) {
            *references += 1;
            return Some(*index);
        }
        let index = if book.free.len() > QUARANTINE || book.used == Handle::CAPACITY {
            book.free.pop_front()?
        } else {
            book.used += 1;
            book.used - 1
        };
        book.named.insert(address(object), (index, 1));
        named(index);
        let slot = self.slot(index);
        // SAFETY: the lock is held and the slot is not live.
        unsafe { *slot.object.get() = Some(object.clone()) };
        slot.live.store(true, Ordering::Release);
        Some(index)
    }

    /// Searches all the objects.
    pub(crate) fn find(&self, suits: impl Fn(&T) -> bool) -> Option<Arc<T>> {
        let book = self.book();
        (0..book.used).filter_map(|index| self.get(index)).find(|object| suits(object)).cloned()
    }

    pub(crate) fn references(&self, object: &Arc<T>) -> usize {
        self.book().named.get(&address(object)).map_or(0, |entry| entry.1)
    }

    /// Counts one reference less. The caller's `Arc` keeps the object from being dropped under the lock.
    pub(crate) fn release(&self, object: Arc<T>) {
        let mut book = self.book();
        let Some((index, references)) = book.named.get_mut(&address(&object)) else { return };
        *references -= 1;
        if *references == 0 {
            let index = *index;
            book.named.remove(&address(&object));
            book.free.push_back(index);
            let slot = self.slot(index);
            slot.live.store(false, Ordering::Relaxed);
            // SAFETY: the lock is held, the slot is not live, and MPI forbids using a handle while it is freed.
            unsafe { *slot.object.get() = None };
        }
    }
}
