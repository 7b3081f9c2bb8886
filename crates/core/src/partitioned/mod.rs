//! Partitioned communication.
//!
//! A send is matched once, by a message that introduces it to its receive. In each round the receiver then says that
//! it has started, and from then on a partition leaves as soon as it is ready, as a letter that names its offset. The
//! two sides need agree only on bytes, not on partitions.

mod receive;
mod send;

pub use receive::{has_arrived, prepare_receive};
pub use send::{mark_ready, prepare_send};

use crate::comm::Comm;
use crate::engine::active::Listener;
use crate::engine::{self, Channel, Slot, Work};
use crate::handle::Handle;
use crate::ids::Traffic;
use crate::request::{Request, Restart};
use crate::{ContextId, Result, ensure, error};
use rankwire_data::Buffer;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A buffer of equal partitions.
pub struct Partitions {
    buffer: Buffer,
    count: usize,
    /// The bytes of each.
    size: usize,
}

impl Partitions {
    /// `count` divides the length of the buffer.
    pub fn new(buffer: Buffer, count: usize) -> Self {
        Self { size: buffer.len().checked_div(count).unwrap_or(0), buffer, count }
    }

    fn check(&self, partition: usize) -> Result<()> {
        ensure!(partition < self.count, Arg, "there is no partition {partition} among the {}", self.count);
        Ok(())
    }
}

/// The state of one end of a partitioned operation.
trait Side: Listener {
    const NAME: &str;

    /// Begins a round, which ends by finishing the slot.
    fn begin(&mut self, channel: &mut Channel, round: Slot);

    fn is_active(&self) -> bool;
}

/// Keeps a side listening.
struct End<S: Side> {
    context: ContextId,
    comm: Handle,
    side: PhantomData<fn() -> S>,
}

impl<S: Side> End<S> {
    /// The side is given its context, which no other listener of this process has.
    fn open(comm: &Comm, side: impl FnOnce(ContextId) -> S) -> Arc<Self> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let channel = comm.context().channel();
        let context = ContextId(SERIAL.fetch_add(1, Relaxed) << ContextId::RESERVED_BITS | channel as u64);
        let context = context.carrying(Traffic::Partitioned);
        engine::lock(channel).listen(context, side(context));
        Arc::new(Self { context, comm: comm.handle(), side: PhantomData })
    }

    /// The context of a request's side, and the handle on which its errors are raised.
    fn of(request: Request) -> Result<(ContextId, Handle)> {
        let found = request.inspect(|end: &Arc<Self>| (end.context, end.comm))?;
        found.ok_or_else(|| error!(Request, "the request is not a partitioned {}", S::NAME))
    }
}

#[inline]
fn with_side<S: Side, T>(context: ContextId, work: impl FnOnce(&mut S, &mut Channel) -> T) -> T {
    engine::lock(context.channel()).with_listener(context, work)
}

impl<S: Side> Restart for Arc<End<S>> {
    fn start(&mut self) -> Result<Request> {
        Ok(with_side(self.context, |side: &mut S, channel| {
            let round = channel.operations.insert(Work::Promised);
            let request = Request::publish(channel, round, self.comm);
            side.begin(channel, round);
            side.reconsider(channel);
            request
        }))
    }
}

impl<S: Side> Drop for End<S> {
    /// The standard forbids freeing an active request. If a program does, the side stays, so that the round can end.
    fn drop(&mut self) {
        let mut channel = engine::lock(self.context.channel());
        if !channel.with_listener(self.context, |side: &mut S, _| side.is_active()) {
            channel.stop_listening(self.context);
        }
    }
}

/// The message that introduces a send: its context and its length.
type Introduction = [[u8; 8]; 2];
