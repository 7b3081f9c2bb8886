//! Sends and receives.

use rankwire_core::comm::Comm;
use rankwire_core::datatype::Datatype;
use rankwire_core::pt2pt::{self, Mode, Receive, Send};
use rankwire_core::request::Request;
use rankwire_core::status::Source;
use rankwire_data::Buffer;

use super::request::report;
use crate::prelude::*;

/// An empty message needs no datatype: programs written for MPICH pass the null one.
#[inline(always)]
fn data(address: Address, count: usize, datatype: Option<&Datatype>) -> Result<Buffer> {
    match datatype {
        Some(datatype) => address.buffer(count, datatype),
        None if count == 0 => Ok(Buffer::empty()),
        None => Err(error!(Type, "the datatype is the null handle")),
    }
}

#[inline(always)]
pub fn send(
    buf: Address,
    count: usize,
    datatype: Option<&Datatype>,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Comm,
) -> Result<()> {
    Send::new(comm, dest, tag, data(buf, count, datatype)?)?.run(comm, Mode::Standard)
}

#[inline(always)]
pub fn isend(
    buf: Address,
    count: usize,
    datatype: Option<&Datatype>,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Comm,
) -> Result<Request> {
    Send::new(comm, dest, tag, data(buf, count, datatype)?)?.start(comm, Mode::Standard)
}

pub fn send_init(
    buf: Address,
    count: usize,
    datatype: Option<&Datatype>,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Arc<Comm>,
) -> Result<Request> {
    Ok(Send::new(comm, dest, tag, data(buf, count, datatype)?)?.prepare(comm, Mode::Standard))
}

#[inline(always)]
pub fn ssend(
    buf: Address,
    count: usize,
    datatype: Option<&Datatype>,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Comm,
) -> Result<()> {
    Send::new(comm, dest, tag, data(buf, count, datatype)?)?.run(comm, Mode::Synchronous)
}

pub fn issend(
    buf: Address,
    count: usize,
    datatype: Option<&Datatype>,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Comm,
) -> Result<Request> {
    Send::new(comm, dest, tag, data(buf, count, datatype)?)?.start(comm, Mode::Synchronous)
}

pub fn ssend_init(
    buf: Address,
    count: usize,
    datatype: Option<&Datatype>,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Arc<Comm>,
) -> Result<Request> {
    Ok(Send::new(comm, dest, tag, data(buf, count, datatype)?)?.prepare(comm, Mode::Synchronous))
}

pub fn bsend(
    buf: Address,
    count: usize,
    datatype: Option<&Datatype>,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Comm,
) -> Result<()> {
    Send::new(comm, dest, tag, data(buf, count, datatype)?)?.run(comm, Mode::Buffered)
}

pub fn ibsend(
    buf: Address,
    count: usize,
    datatype: Option<&Datatype>,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Comm,
) -> Result<Request> {
    Send::new(comm, dest, tag, data(buf, count, datatype)?)?.start(comm, Mode::Buffered)
}

pub fn bsend_init(
    buf: Address,
    count: usize,
    datatype: Option<&Datatype>,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Arc<Comm>,
) -> Result<Request> {
    Ok(Send::new(comm, dest, tag, data(buf, count, datatype)?)?.prepare(comm, Mode::Buffered))
}

#[inline(always)]
pub fn recv(
    buf: Address,
    count: usize,
    datatype: Option<&Datatype>,
    source: Source,
    tag: Option<Tag>,
    comm: &Comm,
    status: StatusRef,
) -> Result<()> {
    report(Receive::new(comm, source, tag, data(buf, count, datatype)?)?.run(), status)
}

#[inline(always)]
pub fn irecv(
    buf: Address,
    count: usize,
    datatype: Option<&Datatype>,
    source: Source,
    tag: Option<Tag>,
    comm: &Comm,
) -> Result<Request> {
    Ok(Receive::new(comm, source, tag, data(buf, count, datatype)?)?.start(comm.context(), comm.handle()))
}

pub fn recv_init(
    buf: Address,
    count: usize,
    datatype: Option<&Datatype>,
    source: Source,
    tag: Option<Tag>,
    comm: &Comm,
) -> Result<Request> {
    Ok(Receive::new(comm, source, tag, data(buf, count, datatype)?)?.prepare(comm))
}

#[inline(always)]
pub fn sendrecv(
    sendbuf: Address,
    sendcount: usize,
    sendtype: Option<&Datatype>,
    dest: Option<Rank>,
    sendtag: Tag,
    recvbuf: Address,
    recvcount: usize,
    recvtype: Option<&Datatype>,
    source: Source,
    recvtag: Option<Tag>,
    comm: &Comm,
    status: StatusRef,
) -> Result<()> {
    let send = Send::new(comm, dest, sendtag, data(sendbuf, sendcount, sendtype)?)?;
    let receive = Receive::new(comm, source, recvtag, data(recvbuf, recvcount, recvtype)?)?;
    report(pt2pt::exchange(&send, receive), status)
}

pub fn isendrecv(
    sendbuf: Address,
    sendcount: usize,
    sendtype: Option<&Datatype>,
    dest: Option<Rank>,
    sendtag: Tag,
    recvbuf: Address,
    recvcount: usize,
    recvtype: Option<&Datatype>,
    source: Source,
    recvtag: Option<Tag>,
    comm: &Comm,
) -> Result<Request> {
    let send = Send::new(comm, dest, sendtag, data(sendbuf, sendcount, sendtype)?)?;
    let receive = Receive::new(comm, source, recvtag, data(recvbuf, recvcount, recvtype)?)?;
    pt2pt::start_exchange(comm, &send, receive)
}

pub fn sendrecv_replace(
    buf: Address,
    count: usize,
    datatype: Option<&Datatype>,
    dest: Option<Rank>,
    sendtag: Tag,
    source: Source,
    recvtag: Option<Tag>,
    comm: &Comm,
    status: StatusRef,
) -> Result<()> {
    let buffer = data(buf, count, datatype)?;
    let send = Send::new(comm, dest, sendtag, buffer.clone())?;
    report(pt2pt::exchange_in_place(&send, Receive::new(comm, source, recvtag, buffer)?), status)
}

pub fn isendrecv_replace(
    buf: Address,
    count: usize,
    datatype: Option<&Datatype>,
    dest: Option<Rank>,
    sendtag: Tag,
    source: Source,
    recvtag: Option<Tag>,
    comm: &Comm,
) -> Result<Request> {
    let buffer = data(buf, count, datatype)?;
    let send = Send::new(comm, dest, sendtag, buffer.clone())?;
    pt2pt::start_exchange_in_place(comm, &send, Receive::new(comm, source, recvtag, buffer)?)
}
