//! The table of a channel's unfinished and uncollected operations.

use super::incoming::{Arrival, Receiving};
use super::outgoing::Sending;
use super::queue::NodeId;
use super::sink::Sink;
use super::task::Task;
use crate::handle::Handle;
use crate::request::{General, Persistent};
use crate::status::Outcome;
use crate::{ContextId, runtime};
use std::mem;
use std::ops::{Index, IndexMut};

/// A place in one channel's table.
pub type Slot = u32;

/// A channel and a slot. It fits the index of a handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperationId(pub u32);

const CHANNELS: u32 = ContextId::CHANNELS as u32;
/// The most operations that one channel can name.
const LIMIT: Slot = Handle::CAPACITY / CHANNELS;

impl OperationId {
    #[inline(always)]
    pub fn new(channel: usize, slot: Slot) -> Self {
        Self(slot * CHANNELS + channel as u32)
    }

    #[inline(always)]
    pub fn channel(self) -> usize {
        (self.0 % CHANNELS) as usize
    }

    #[inline(always)]
    pub fn slot(self) -> Slot {
        self.0 / CHANNELS
    }

    /// Ends the job unless the id fits a handle. The operation is under way by now, so the call cannot simply fail.
    #[inline(always)]
    pub fn nameable(self) -> Self {
        if self.slot() >= LIMIT {
            runtime::fail(format_args!(
                "more than {LIMIT} requests and messages are pending; are requests never completed?"
            ));
        }
        self
    }
}

#[repr(u8)]
pub enum Work {
    /// Holds the next free slot.
    Free(Slot),
    Done(Outcome),
    Sending(Sending),
    /// A receive, and its place among the posted ones.
    Posted(Sink, NodeId),
    Receiving(Receiving),
    /// A message that no receive has taken.
    Arrival(Arrival),
    /// A listener will finish it.
    Promised,
    Task(Task),
    Persistent(Persistent),
    General(General),
}

/// Who is told when an operation is done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Watcher {
    /// Somebody will come and look.
    Caller,
    Task(OperationId),
    /// The operation is forgotten.
    Nobody,
}

pub struct Operation {
    pub work: Work,
    pub watcher: Watcher,
    /// If the program holds a request for it: the object on which a failure is raised.
    pub origin: Option<Handle>,
}

impl Operation {
    /// A copy of the outcome, if it is done.
    pub fn outcome(&self) -> Option<Outcome> {
        let Work::Done(Outcome { status, error }) = &self.work else { return None };
        Some(Outcome { status: *status, error: error.clone().map(|error| error.or_origin(self.origin)) })
    }
}

pub struct Operations {
    table: Vec<Operation>,
    free: Slot,
}

impl Default for Operations {
    fn default() -> Self {
        Self { table: Vec::new(), free: Slot::MAX }
    }
}

impl Operations {
    /// The slot that `insert` will use.
    #[inline(always)]
    pub fn next_slot(&mut self) -> Slot {
        if self.free == Slot::MAX {
            self.grow();
        }
        self.free
    }

    pub fn slots(&self) -> Slot {
        self.table.len() as Slot
    }

    /// The bytes that it holds.
    pub fn footprint(&self) -> usize {
        size_of_val(&*self.table)
    }

    #[cold]
    fn grow(&mut self) {
        self.free = self.table.len() as Slot;
        self.table.push(Operation { work: Work::Free(Slot::MAX), watcher: Watcher::Caller, origin: None });
    }

    pub fn insert(&mut self, work: Work) -> Slot {
        self.insert_with(|| work)
    }

    /// Makes the work in its place, rather than on the stack and then moving it: see `Buffer::aside`.
    #[inline(always)]
    pub fn insert_with(&mut self, work: impl FnOnce() -> Work) -> Slot {
        let slot = self.next_slot();
        let operation = &mut self.table[slot as usize];
        let Work::Free(next) = operation.work else { unreachable!("the free list holds free slots") };
        self.free = next;
        // A free slot owns nothing, so the general code for dropping it can be skipped.
        mem::forget(mem::replace(&mut operation.work, work()));
        slot
    }

    #[inline(always)]
    pub fn remove(&mut self, slot: Slot) -> Work {
        let operation = &mut self.table[slot as usize];
        (operation.watcher, operation.origin) = (Watcher::Caller, None);
        mem::replace(&mut operation.work, Work::Free(mem::replace(&mut self.free, slot)))
    }

    /// Removes the operation if it is done.
    #[inline(always)]
    pub fn collect(&mut self, slot: Slot) -> Option<Outcome> {
        let operation = &mut self.table[slot as usize];
        let Work::Done(outcome) = &mut operation.work else { return None };
        let (status, origin) = (outcome.status, operation.origin.take());
        let error = outcome.error.take();
        operation.watcher = Watcher::Caller;
        // Without its error the outcome owns nothing.
        mem::forget(mem::replace(&mut operation.work, Work::Free(mem::replace(&mut self.free, slot))));
        Some(Outcome { status, error: error.map(|error| error.or_origin(origin)) })
    }

    /// All slots are below this.
    pub fn extent(&self) -> Slot {
        self.table.len() as Slot
    }

    #[inline(always)]
    pub fn get(&mut self, slot: Slot) -> Option<&mut Operation> {
        self.table.get_mut(slot as usize)
    }
}

impl Index<Slot> for Operations {
    type Output = Operation;

    #[inline(always)]
    fn index(&self, slot: Slot) -> &Operation {
        &self.table[slot as usize]
    }
}

impl IndexMut<Slot> for Operations {
    #[inline(always)]
    fn index_mut(&mut self, slot: Slot) -> &mut Operation {
        &mut self.table[slot as usize]
    }
}
