//! Probes, and receiving a message that a probe has matched.

use rankwire_core::comm::Comm;
use rankwire_core::datatype::Datatype;
use rankwire_core::pt2pt::{self, Message};
use rankwire_core::request::Request;
use rankwire_core::status::Source;

use super::request::report;
use crate::prelude::*;

pub fn probe(source: Source, tag: Option<Tag>, comm: &Comm, status: StatusRef) -> Result<()> {
    pt2pt::probe(comm, source, tag, true)?.inspect(|found| status.set(found));
    Ok(())
}

#[inline(always)]
pub fn iprobe(source: Source, tag: Option<Tag>, comm: &Comm, status: StatusRef) -> Result<bool> {
    Ok(pt2pt::probe(comm, source, tag, false)?.inspect(|found| status.set(found)).is_some())
}

fn matched(source: Source, tag: Option<Tag>, comm: &Comm, status: StatusRef, wait: bool) -> Result<Handle> {
    let found = pt2pt::matched_probe(comm, source, tag, wait)?.inspect(|(_, found)| status.set(found));
    Ok(found.map_or(handles::MESSAGE_NULL, |(message, _)| message.handle()))
}

pub fn mprobe(source: Source, tag: Option<Tag>, comm: &Comm, status: StatusRef) -> Result<Handle> {
    matched(source, tag, comm, status, true)
}

pub fn improbe(source: Source, tag: Option<Tag>, comm: &Comm, status: StatusRef) -> Result<(bool, Handle)> {
    matched(source, tag, comm, status, false).map(|message| (message != handles::MESSAGE_NULL, message))
}

pub fn imrecv(buf: Address, count: usize, datatype: &Datatype, message: InOut<Handle>) -> Result<Request> {
    let request = Message::from_handle(message.get()?)?.receive(buf.buffer(count, datatype)?)?;
    message.set(handles::MESSAGE_NULL).map(|()| request)
}

pub fn mrecv(buf: Address, count: usize, datatype: &Datatype, message: InOut<Handle>, status: StatusRef) -> Result<()> {
    report(imrecv(buf, count, datatype, message)?.wait()?.outcome, status)
}
