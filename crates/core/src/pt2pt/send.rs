//! Sending, in each mode: blocking, nonblocking and persistent.

use super::{SendBuffer, check_peer};
use crate::comm::Comm;
use crate::engine::{self, Channel, Completion, Envelope, Message, Slot, Transfer};
use crate::request::Request;
use crate::{PeerId, Rank, Result, Tag};
use rankwire_data::Buffer;
use std::sync::Arc;

/// A ready send is a standard one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Standard,
    Synchronous,
    Buffered,
}

/// The checked arguments of a send.
#[derive(Clone)]
pub struct Send {
    /// `None` is `MPI_PROC_NULL`.
    pub(super) to: Option<PeerId>,
    pub(super) envelope: Envelope,
    pub(super) buffer: Buffer,
}

impl Send {
    #[inline(always)]
    pub fn new(comm: &Comm, to: Option<Rank>, tag: Tag, buffer: Buffer) -> Result<Self> {
        let to = match to {
            Some(rank) => Some(comm.peer(check_peer(comm, rank, "destination")?)),
            None => None,
        };
        Ok(Self { to, envelope: Envelope { context: comm.context(), source: comm.rank(), tag }, buffer })
    }

    /// Starts the send, and gives what `unfinished` makes of it unless it is complete already.
    #[inline(always)]
    fn post<T>(&self, completion: Completion, unfinished: impl FnOnce(&mut Channel, Slot) -> T) -> Option<T> {
        let message = Message { to: self.to?, envelope: self.envelope, buffer: &self.buffer, completion, shared: None };
        let mut channel = engine::lock(self.envelope.context.channel());
        let slot = channel.send(message)?;
        Some(unfinished(&mut channel, slot))
    }

    #[inline(always)]
    pub(super) fn transfer(&self) -> Transfer {
        Transfer::of(self.post(Completion::Local, |channel, slot| channel.id(slot)))
    }

    #[inline(always)]
    pub fn run(&self, comm: &Comm, mode: Mode) -> Result<()> {
        let Some(completion) = mode.completion() else { return SendBuffer::serving(comm).send(&self.clone()) };
        match self.post(completion, |channel, slot| channel.id(slot)) {
            None => Ok(()),
            Some(operation) => engine::wait_for(operation).into_result().map(drop),
        }
    }

    #[inline(always)]
    pub fn start(&self, comm: &Comm, mode: Mode) -> Result<Request> {
        let Some(completion) = mode.completion() else { return self.run(comm, mode).map(|()| Request::COMPLETE) };
        let request = self.post(completion, |channel, slot| Request::publish(channel, slot, comm.handle()));
        Ok(request.unwrap_or(Request::COMPLETE))
    }

    pub fn prepare(self, comm: &Arc<Comm>, mode: Mode) -> Request {
        let kept = comm.clone();
        Request::restartable(comm, move || self.start(&kept, mode))
    }
}

impl Mode {
    /// `None` for a send that is complete once it is copied.
    #[inline(always)]
    fn completion(self) -> Option<Completion> {
        match self {
            Self::Standard => Some(Completion::Local),
            Self::Synchronous => Some(Completion::Matched),
            Self::Buffered => None,
        }
    }
}
