//! Sends and receives.

use rankwire_core::comm::Comm;
use rankwire_core::datatype::Datatype;
use rankwire_core::pt2pt::{self, Mode, Receive, Send};
use rankwire_core::request::Request;
use rankwire_core::status::Source;

use super::request::report;
use crate::prelude::*;

#[inline(always)]
pub fn send(buf: Address, count: usize, datatype: &Datatype, dest: Option<Rank>, tag: Tag, comm: &Comm) -> Result<()> {
    Send::new(comm, dest, tag, buf.buffer(count, datatype)?)?.run(comm, Mode::Standard)
}

#[inline(always)]
pub fn isend(
    buf: Address,
    count: usize,
    datatype: &Datatype,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Comm,
) -> Result<Request> {
    Send::new(comm, dest, tag, buf.buffer(count, datatype)?)?.start(comm, Mode::Standard)
}

pub fn send_init(
    buf: Address,
    count: usize,
    datatype: &Datatype,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Arc<Comm>,
) -> Result<Request> {
    Ok(Send::new(comm, dest, tag, buf.buffer(count, datatype)?)?.prepare(comm, Mode::Standard))
}

#[inline(always)]
pub fn ssend(buf: Address, count: usize, datatype: &Datatype, dest: Option<Rank>, tag: Tag, comm: &Comm) -> Result<()> {
    Send::new(comm, dest, tag, buf.buffer(count, datatype)?)?.run(comm, Mode::Synchronous)
}

pub fn issend(
    buf: Address,
    count: usize,
    datatype: &Datatype,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Comm,
) -> Result<Request> {
    Send::new(comm, dest, tag, buf.buffer(count, datatype)?)?.start(comm, Mode::Synchronous)
}

pub fn ssend_init(
    buf: Address,
    count: usize,
    datatype: &Datatype,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Arc<Comm>,
) -> Result<Request> {
    Ok(Send::new(comm, dest, tag, buf.buffer(count, datatype)?)?.prepare(comm, Mode::Synchronous))
}

pub fn bsend(buf: Address, count: usize, datatype: &Datatype, dest: Option<Rank>, tag: Tag, comm: &Comm) -> Result<()> {
    Send::new(comm, dest, tag, buf.buffer(count, datatype)?)?.run(comm, Mode::Buffered)
}

pub fn ibsend(
    buf: Address,
    count: usize,
    datatype: &Datatype,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Comm,
) -> Result<Request> {
    Send::new(comm, dest, tag, buf.buffer(count, datatype)?)?.start(comm, Mode::Buffered)
}

pub fn bsend_init(
    buf: Address,
    count: usize,
    datatype: &Datatype,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Arc<Comm>,
) -> Result<Request> {
    Ok(Send::new(comm, dest, tag, buf.buffer(count, datatype)?)?.prepare(comm, Mode::Buffered))
}

#[inline(always)]
pub fn recv(
    buf: Address,
    count: usize,
    datatype: &Datatype,
    source: Source,
    tag: Option<Tag>,
    comm: &Comm,
    status: StatusRef,
) -> Result<()> {
    report(Receive::new(comm, source, tag, buf.buffer(count, datatype)?)?.run(), status)
}

#[inline(always)]
pub fn irecv(
    buf: Address,
    count: usize,
    datatype: &Datatype,
    source: Source,
    tag: Option<Tag>,
    comm: &Comm,
) -> Result<Request> {
    Ok(Receive::new(comm, source, tag, buf.buffer(count, datatype)?)?.start(comm.handle()))
}

pub fn recv_init(
    buf: Address,
    count: usize,
    datatype: &Datatype,
    source: Source,
    tag: Option<Tag>,
    comm: &Comm,
) -> Result<Request> {
    Ok(Receive::new(comm, source, tag, buf.buffer(count, datatype)?)?.prepare(comm))
}

#[inline(always)]
pub fn sendrecv(
    sendbuf: Address,
    sendcount: usize,
    sendtype: &Datatype,
    dest: Option<Rank>,
    sendtag: Tag,
    recvbuf: Address,
    recvcount: usize,
    recvtype: &Datatype,
    source: Source,
    recvtag: Option<Tag>,
    comm: &Comm,
    status: StatusRef,
) -> Result<()> {
    let send = Send::new(comm, dest, sendtag, sendbuf.buffer(sendcount, sendtype)?)?;
    let receive = Receive::new(comm, source, recvtag, recvbuf.buffer(recvcount, recvtype)?)?;
    report(pt2pt::exchange(&send, receive), status)
}

pub fn isendrecv(
    sendbuf: Address,
    sendcount: usize,
    sendtype: &Datatype,
    dest: Option<Rank>,
    sendtag: Tag,
    recvbuf: Address,
    recvcount: usize,
    recvtype: &Datatype,
    source: Source,
    recvtag: Option<Tag>,
    comm: &Comm,
) -> Result<Request> {
    let send = Send::new(comm, dest, sendtag, sendbuf.buffer(sendcount, sendtype)?)?;
    let receive = Receive::new(comm, source, recvtag, recvbuf.buffer(recvcount, recvtype)?)?;
    pt2pt::start_exchange(comm, &send, receive)
}

pub fn sendrecv_replace(
    buf: Address,
    count: usize,
    datatype: &Datatype,
    dest: Option<Rank>,
    sendtag: Tag,
    source: Source,
    recvtag: Option<Tag>,
    comm: &Comm,
    status: StatusRef,
) -> Result<()> {
    let buffer = buf.buffer(count, datatype)?;
    let send = Send::new(comm, dest, sendtag, buffer.clone())?;
    report(pt2pt::exchange_in_place(&send, Receive::new(comm, source, recvtag, buffer)?), status)
}

pub fn isendrecv_replace(
    buf: Address,
    count: usize,
    datatype: &Datatype,
    dest: Option<Rank>,
    sendtag: Tag,
    source: Source,
    recvtag: Option<Tag>,
    comm: &Comm,
) -> Result<Request> {
    let buffer = buf.buffer(count, datatype)?;
    let send = Send::new(comm, dest, sendtag, buffer.clone())?;
    pt2pt::start_exchange_in_place(comm, &send, Receive::new(comm, source, recvtag, buffer)?)
}
