//! Sends and receives as futures, for collectives and all else that is written as an `async fn`.

use super::channel::lock;
use super::envelope::{Envelope, Pattern};
use super::operation::{OperationId, Watcher};
use super::outgoing::{Completion, Message};
use super::sink::Combine;
use super::{task, wait};
use crate::status::Status;
use crate::{PeerId, Result};
use rankwire_data::Buffer;
use rankwire_transport::GRAIN;
use std::num::NonZeroU64;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

/// A send or receive that is under way. Dropping it cancels it, or waits for it where that is too late.
///
/// Only [`super::block_on`] and requests can drive it.
#[must_use]
pub struct Transfer(Pending);

enum Pending {
    Nothing,
    One(OperationId),
    Several(Vec<Transfer>),
}

impl Transfer {
    #[inline(always)]
    pub(crate) fn of(operation: Option<OperationId>) -> Self {
        Self(operation.map_or(Pending::Nothing, Pending::One))
    }

    /// Blocks until the transfer is done.
    #[inline(always)]
    pub fn wait(&mut self) -> Result<Status> {
        match std::mem::replace(&mut self.0, Pending::Nothing) {
            Pending::Nothing => Ok(Status::EMPTY),
            Pending::One(id) => wait::wait_for(id).into_result(),
            Pending::Several(transfers) => wait_for_all(transfers),
        }
    }
}

#[inline(always)]
fn start_send(to: PeerId, envelope: Envelope, buffer: &Buffer, shared: Option<NonZeroU64>) -> Option<OperationId> {
    let mut channel = lock(envelope.context.channel());
    let slot = channel.send(Message { to, envelope, buffer, completion: Completion::Local, shared });
    slot.map(|slot| channel.id(slot))
}

/// Starts a send.
#[inline]
pub fn send(to: PeerId, envelope: Envelope, buffer: Buffer) -> Transfer {
    Transfer::of(start_send(to, envelope, &buffer, None))
}

/// Starts a send to each peer. Those on this node read one and the same packed copy.
pub fn multicast(to: &[PeerId], envelope: Envelope, buffer: Buffer) -> Transfer {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    // Short payloads travel in the lanes, and need no number.
    let shared = (buffer.len() > GRAIN && to.len() > 1).then(|| NonZeroU64::new(NEXT.fetch_add(1, Relaxed))).flatten();
    let pending = to.iter().filter_map(|&to| start_send(to, envelope, &buffer, shared));
    Transfer(Pending::Several(pending.map(|id| Transfer(Pending::One(id))).collect()))
}

#[inline(always)]
fn start_receive(pattern: Pattern, buffer: Buffer, combine: Option<Combine>) -> Transfer {
    let mut channel = lock(pattern.context.channel());
    let slot = channel.receive(pattern, buffer, combine);
    Transfer(Pending::One(channel.id(slot)))
}

/// Starts a receive.
#[inline]
pub fn receive(pattern: Pattern, buffer: Buffer) -> Transfer {
    start_receive(pattern, buffer, None)
}

/// Starts a receive that reduces straight out of the transport's memory into `out`, which is contiguous. The size of
/// an element must divide [`GRAIN`].
#[inline]
pub fn receive_combined(pattern: Pattern, combine: Combine, out: Buffer) -> Transfer {
    assert!(out.as_contiguous().is_some() && GRAIN & (combine.kernel.element_size() - 1) == 0);
    start_receive(pattern, out, Some(combine))
}

impl Future for Transfer {
    type Output = Result<Status>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        match &mut self.0 {
            Pending::Nothing => Poll::Ready(Ok(Status::EMPTY)),
            &mut Pending::One(id) => {
                let mut channel = lock(id.channel());
                let Some(outcome) = channel.operations.collect(id.slot()) else {
                    if let Some(task) = task::behind(context.waker()) {
                        channel.operations[id.slot()].watcher = Watcher::Task(task);
                    }
                    return Poll::Pending;
                };
                self.0 = Pending::Nothing;
                Poll::Ready(outcome.into_result())
            }
            Pending::Several(transfers) => poll_all(transfers, context),
        }
    }
}

fn wait_for_all(transfers: Vec<Transfer>) -> Result<Status> {
    transfers.into_iter().try_fold(Status::EMPTY, |_, mut transfer| transfer.wait())
}

fn poll_all(transfers: &mut Vec<Transfer>, context: &mut Context<'_>) -> Poll<Result<Status>> {
    while let Some(last) = transfers.last_mut() {
        ready!(Pin::new(last).poll(context))?;
        transfers.pop();
    }
    Poll::Ready(Ok(Status::EMPTY))
}

impl Drop for Transfer {
    #[inline]
    fn drop(&mut self) {
        if let Pending::One(id) = self.0 {
            abandon(id);
        }
    }
}

#[cold]
fn abandon(id: OperationId) {
    lock(id.channel()).cancel(id.slot());
    wait::wait_for(id);
}
