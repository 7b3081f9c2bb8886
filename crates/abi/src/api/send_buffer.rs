//! The buffers for buffered sends.

use rankwire_core::comm::Comm;
use rankwire_core::pt2pt::{Attachment, SendBuffer};
use rankwire_core::request::Request;
use rankwire_core::runtime;

use crate::prelude::*;

pub(crate) fn attach(place: &SendBuffer, buffer: Address, size: Result<usize>) -> Result<()> {
    if buffer.is_automatic() {
        return place.attach(Attachment::Automatic);
    }
    let (address, size) = (buffer.contiguous()? as usize, size?);
    ensure!(address != 0 || size == 0, Buffer, "the buffer is a null pointer");
    place.attach(Attachment::Memory { address, size })
}

/// With nothing attached this gives a null pointer, as libraries that swap in a buffer of their own expect.
pub(crate) fn detach(place: &Arc<SendBuffer>) -> (Address, OrUndefined<usize>) {
    let (address, size) = match place.detach() {
        Some(Attachment::Automatic) => (Address::AUTOMATIC, 0),
        Some(Attachment::Memory { address, size }) => ((address as *mut u8).into(), size),
        None => (std::ptr::null_mut::<u8>().into(), 0),
    };
    (address, OrUndefined(Some(size)))
}

fn of_process() -> Result<&'static Arc<SendBuffer>> {
    runtime::require_running().map(|()| SendBuffer::of_process())
}

pub fn buffer_attach(buffer: Address, size: Result<usize>) -> Result<()> {
    attach(of_process()?, buffer, size)
}

pub fn buffer_detach() -> Result<(Address, OrUndefined<usize>)> {
    of_process().map(detach)
}

pub fn buffer_flush() -> Result<()> {
    of_process().map(SendBuffer::flush)
}

pub fn buffer_iflush() -> Result<Request> {
    Ok(of_process()?.start_flush(handles::COMM_SELF))
}

pub fn comm_attach_buffer(comm: &Comm, buffer: Address, size: Result<usize>) -> Result<()> {
    attach(comm.send_buffer(), buffer, size)
}

pub fn comm_detach_buffer(comm: &Comm) -> (Address, OrUndefined<usize>) {
    detach(comm.send_buffer())
}

pub fn comm_flush_buffer(comm: &Comm) {
    comm.send_buffer().flush();
}

pub fn comm_iflush_buffer(comm: &Comm) -> Request {
    comm.send_buffer().start_flush(comm.handle())
}
