//! Sending and receiving in one call.

use super::{Receive, Send};
use crate::comm::Comm;
use crate::engine::{self, Transfer};
use crate::request::{Request, Runs};
use crate::status::{Outcome, Status};
use crate::{Class, Result};
use rankwire_data::Buffer;

/// A send that reads a copy of its data, which must outlive the transfer.
pub(super) struct Copied {
    pub transfer: Transfer,
    _bytes: Vec<u8>,
}

impl Copied {
    pub fn start(send: &Send) -> Self {
        let mut bytes = if send.to.is_some() { send.buffer.to_vec() } else { Vec::new() };
        // SAFETY: the bytes stay in place until the transfer has ended, as fields are dropped in order.
        let buffer = unsafe { Buffer::contiguous(bytes.as_mut_ptr(), bytes.len()) };
        Self { transfer: Send { buffer, ..*send }.transfer(), _bytes: bytes }
    }

    pub async fn finish(mut self) -> Result<Status> {
        (&mut self.transfer).await
    }
}

#[inline(always)]
pub fn exchange(send: &Send, receive: Receive) -> Outcome {
    finish(&mut send.transfer(), receive)
}

/// Both have the same buffer.
pub fn exchange_in_place(send: &Send, receive: Receive) -> Outcome {
    finish(&mut Copied::start(send).transfer, receive)
}

#[inline(always)]
fn finish(sending: &mut Transfer, receive: Receive) -> Outcome {
    let from_anyone = receive.pattern.is_some_and(|pattern| pattern.source.is_none());
    let Outcome { status, error } = receive.run();
    // A failure ends the partner's receive from any source too, so the send might never be matched. It is cancelled.
    if from_anyone && error.as_ref().is_some_and(|error| error.class() == Class::ProcFailed) {
        return Outcome { status, error };
    }
    let sent = sending.wait();
    Outcome { status, error: error.or(sent.err()) }
}

pub fn start_exchange(comm: &Comm, send: &Send, receive: Receive) -> Result<Request> {
    spawn(comm, send.transfer(), receive)
}

pub fn start_exchange_in_place(comm: &Comm, send: &Send, receive: Receive) -> Result<Request> {
    spawn(comm, Copied::start(send).finish(), receive)
}

fn spawn(
    comm: &Comm,
    sending: impl Future<Output = Result<Status>> + std::marker::Send + 'static,
    receive: Receive,
) -> Result<Request> {
    let receiving = receive.pattern.map(|pattern| engine::receive(pattern, receive.buffer));
    Request::spawn(comm, Runs::Anywhere, async move {
        let received = match receiving {
            Some(receiving) => receiving.await,
            None => Ok(Status::NULL),
        };
        sending.await.and(received)
    })
}
