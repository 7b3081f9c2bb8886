//! Receiving: blocking, nonblocking and persistent.

use super::check_peer;
use crate::comm::Comm;
use crate::engine::{self, Pattern, Waiter};
use crate::handle::Handle;
use crate::request::Request;
use crate::status::{Outcome, Source, Status};
use crate::{ContextId, Result, Tag};
use rankwire_data::Buffer;

/// The checked arguments of a receive.
#[derive(Clone)]
pub struct Receive {
    /// `None` for `MPI_PROC_NULL`.
    pub(super) pattern: Option<Pattern>,
    pub(super) buffer: Buffer,
}

#[inline(always)]
pub(super) fn pattern(comm: &Comm, source: Source, tag: Option<Tag>) -> Result<Option<Pattern>> {
    let source = match source {
        Source::Rank(rank) => Some(check_peer(comm, rank, "source")?),
        Source::Any => None,
        Source::Null => return Ok(None),
    };
    Ok(Some(Pattern { context: comm.context(), source, tag }))
}

impl Receive {
    #[inline(always)]
    pub fn new(comm: &Comm, source: Source, tag: Option<Tag>, buffer: Buffer) -> Result<Self> {
        Ok(Self { pattern: pattern(comm, source, tag)?, buffer })
    }

    #[inline(always)]
    pub fn run(self) -> Outcome {
        let Some(pattern) = self.pattern else { return Status::NULL.into() };
        let direct = engine::lock(pattern.context.channel()).receive_directly(pattern, &self.buffer, Waiter::polls());
        match direct {
            Some(status) => status.into(),
            None => post_and_wait(Pattern { ..pattern }, self.buffer.moved()),
        }
    }

    /// The context and the handle are the communicator's.
    #[inline(always)]
    pub fn start(self, context: ContextId, origin: Handle) -> Request {
        let Some(pattern) = self.pattern else { return Request::completed(context.channel(), Status::NULL) };
        let mut channel = engine::lock(pattern.context.channel());
        let slot = channel.receive(pattern, self.buffer, None);
        Request::publish(&mut channel, slot, origin)
    }

    pub fn prepare(self, comm: &Comm) -> Request {
        let (context, origin) = (comm.context(), comm.handle());
        Request::restartable(comm, move || Ok(self.clone().start(context, origin)))
    }
}

#[inline(never)]
fn post_and_wait(pattern: Pattern, buffer: Buffer) -> Outcome {
    let mut channel = engine::lock(pattern.context.channel());
    let slot = channel.receive(pattern, buffer, None);
    let operation = channel.id(slot);
    drop(channel);
    engine::wait_for(operation)
}
