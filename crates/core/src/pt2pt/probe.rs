//! Looking at a message before receiving it.

use super::receive::pattern;
use crate::comm::Comm;
use crate::engine::stall::Subject;
use crate::engine::{self, OperationId, Waiter, Work};
use crate::handle::{Handle, Kind};
use crate::request::Request;
use crate::status::{Source, Status};
use crate::{Error, Result, Tag, error};
use rankwire_data::Buffer;

/// A message that a matched probe has set aside; `None` is the one from `MPI_PROC_NULL`.
#[derive(Clone, Copy, Debug)]
pub struct Message(Option<OperationId>);

/// `MPI_MESSAGE_NO_PROC` in the standard ABI.
const NO_PROCESS: Handle = Handle(0x129);

fn find(comm: &Comm, source: Source, tag: Option<Tag>, wait: bool, reserve: bool) -> Result<Option<(Message, Status)>> {
    let Some(pattern) = pattern(comm, source, tag)? else { return Ok(Some((Message(None), Status::NULL))) };
    let index = pattern.context.channel();
    let look = || {
        let mut channel = engine::lock(index);
        match channel.probe(pattern, reserve.then(|| comm.handle())) {
            Some((slot, status)) => Some(Ok((Message(Some(channel.id(slot))), status))),
            None => channel.damage.against_waiting(pattern).map(Err),
        }
    };
    if wait { Some(Waiter::on(index).about(Subject::probe(pattern)).until(look)) } else { engine::poll(index, look) }
        .transpose()
}

/// The status of the message that a receive would take. Unless this is to `wait`, there may be none.
pub fn probe(comm: &Comm, source: Source, tag: Option<Tag>, wait: bool) -> Result<Option<Status>> {
    Ok(find(comm, source, tag, wait, false)?.map(|(_, status)| status))
}

/// The same, and no receive but [`Message::receive`] will take the message.
pub fn matched_probe(comm: &Comm, source: Source, tag: Option<Tag>, wait: bool) -> Result<Option<(Message, Status)>> {
    find(comm, source, tag, wait, true)
}

impl Message {
    pub fn from_handle(handle: Handle) -> Result<Self> {
        match handle.index(Kind::Message) {
            Some(index) => Ok(Self(Some(OperationId(index)))),
            None if handle == NO_PROCESS => Ok(Self(None)),
            None => Err(not_a_message()),
        }
    }

    pub fn handle(self) -> Handle {
        self.0.map_or(NO_PROCESS, |id| Handle::new(Kind::Message, id.nameable().0))
    }

    pub fn receive(self, buffer: Buffer) -> Result<Request> {
        let Some(id) = self.0 else { return Ok(Request::completed(0, Status::NULL)) };
        let mut channel = engine::try_lock(id.channel()).ok_or_else(not_a_message)?;
        let origin = match channel.operations.get(id.slot()).map(|operation| &operation.work) {
            Some(Work::Arrival(arrival)) => arrival.reserved_on,
            _ => None,
        };
        let origin = origin.ok_or_else(not_a_message)?;
        channel.accept(id.slot(), buffer.into());
        Ok(Request::publish(&mut channel, id.slot(), origin))
    }
}

fn not_a_message() -> Error {
    error!(Request, "the handle is not a message, or that message has been received")
}
