//! Reading and writing files: every combination of direction, pointer and kind of call.

use rankwire_core::datatype::Datatype;
use rankwire_core::io::Direction::{self, Read, Write};
use rankwire_core::io::Position::{self, At, Individual, Shared};
use rankwire_core::io::{Access, File, Items};
use rankwire_core::request::Request;
use rankwire_core::status::Status;

use crate::prelude::*;

// A rank with bad arguments still takes part in a collective access, so their checks are deferred.
type Count = Result<usize>;
type Type<'a> = Result<&'a Arc<Datatype>>;

#[inline]
fn items(buf: Address, count: Count, datatype: Type) -> Result<Items> {
    let (count, datatype) = (count?, datatype?);
    Ok(Items {
        base: buf.contiguous().ok().map(<*mut u8>::expose_provenance),
        buffer: buf.buffer(count, datatype)?,
        datatype: datatype.clone(),
    })
}

fn alone(direction: Direction, position: Position) -> Access {
    Access { direction, position, collective: false }
}

fn all(direction: Direction, position: Position) -> Access {
    Access { direction, position, collective: true }
}

fn report(status: StatusRef, outcome: Result<Status>) -> Result<()> {
    status.set(outcome.as_ref().unwrap_or(&Status::EMPTY));
    outcome.map(drop)
}

pub fn file_read(fh: &File, buf: Address, count: Count, datatype: Type, status: StatusRef) -> Result<()> {
    report(status, fh.access(alone(Read, Individual), items(buf, count, datatype)))
}

pub fn file_iread(fh: &File, buf: Address, count: Count, datatype: Type) -> Result<Request> {
    fh.start(alone(Read, Individual), items(buf, count, datatype))
}

pub fn file_read_at(
    fh: &File,
    offset: i64,
    buf: Address,
    count: Count,
    datatype: Type,
    status: StatusRef,
) -> Result<()> {
    report(status, fh.access(alone(Read, At(offset)), items(buf, count, datatype)))
}

pub fn file_iread_at(fh: &File, offset: i64, buf: Address, count: Count, datatype: Type) -> Result<Request> {
    fh.start(alone(Read, At(offset)), items(buf, count, datatype))
}

pub fn file_read_shared(fh: &File, buf: Address, count: Count, datatype: Type, status: StatusRef) -> Result<()> {
    report(status, fh.access(alone(Read, Shared), items(buf, count, datatype)))
}

pub fn file_iread_shared(fh: &File, buf: Address, count: Count, datatype: Type) -> Result<Request> {
    fh.start(alone(Read, Shared), items(buf, count, datatype))
}

pub fn file_read_all(fh: &File, buf: Address, count: Count, datatype: Type, status: StatusRef) -> Result<()> {
    report(status, fh.access(all(Read, Individual), items(buf, count, datatype)))
}

pub fn file_iread_all(fh: &File, buf: Address, count: Count, datatype: Type) -> Result<Request> {
    fh.start(all(Read, Individual), items(buf, count, datatype))
}

pub fn file_read_all_begin(fh: &File, buf: Address, count: Count, datatype: Type) -> Result<()> {
    fh.begin(all(Read, Individual), items(buf, count, datatype))
}

pub fn file_read_all_end(fh: &File, status: StatusRef) -> Result<()> {
    report(status, fh.end(Read, Individual))
}

pub fn file_read_at_all(
    fh: &File,
    offset: i64,
    buf: Address,
    count: Count,
    datatype: Type,
    status: StatusRef,
) -> Result<()> {
    report(status, fh.access(all(Read, At(offset)), items(buf, count, datatype)))
}

pub fn file_iread_at_all(fh: &File, offset: i64, buf: Address, count: Count, datatype: Type) -> Result<Request> {
    fh.start(all(Read, At(offset)), items(buf, count, datatype))
}

pub fn file_read_at_all_begin(fh: &File, offset: i64, buf: Address, count: Count, datatype: Type) -> Result<()> {
    fh.begin(all(Read, At(offset)), items(buf, count, datatype))
}

pub fn file_read_at_all_end(fh: &File, status: StatusRef) -> Result<()> {
    report(status, fh.end(Read, At(0)))
}

pub fn file_read_ordered(fh: &File, buf: Address, count: Count, datatype: Type, status: StatusRef) -> Result<()> {
    report(status, fh.access(all(Read, Shared), items(buf, count, datatype)))
}

pub fn file_read_ordered_begin(fh: &File, buf: Address, count: Count, datatype: Type) -> Result<()> {
    fh.begin(all(Read, Shared), items(buf, count, datatype))
}

pub fn file_read_ordered_end(fh: &File, status: StatusRef) -> Result<()> {
    report(status, fh.end(Read, Shared))
}

pub fn file_write(fh: &File, buf: Address, count: Count, datatype: Type, status: StatusRef) -> Result<()> {
    report(status, fh.access(alone(Write, Individual), items(buf, count, datatype)))
}

pub fn file_iwrite(fh: &File, buf: Address, count: Count, datatype: Type) -> Result<Request> {
    fh.start(alone(Write, Individual), items(buf, count, datatype))
}

pub fn file_write_at(
    fh: &File,
    offset: i64,
    buf: Address,
    count: Count,
    datatype: Type,
    status: StatusRef,
) -> Result<()> {
    report(status, fh.access(alone(Write, At(offset)), items(buf, count, datatype)))
}

pub fn file_iwrite_at(fh: &File, offset: i64, buf: Address, count: Count, datatype: Type) -> Result<Request> {
    fh.start(alone(Write, At(offset)), items(buf, count, datatype))
}

pub fn file_write_shared(fh: &File, buf: Address, count: Count, datatype: Type, status: StatusRef) -> Result<()> {
    report(status, fh.access(alone(Write, Shared), items(buf, count, datatype)))
}

pub fn file_iwrite_shared(fh: &File, buf: Address, count: Count, datatype: Type) -> Result<Request> {
    fh.start(alone(Write, Shared), items(buf, count, datatype))
}

pub fn file_write_all(fh: &File, buf: Address, count: Count, datatype: Type, status: StatusRef) -> Result<()> {
    report(status, fh.access(all(Write, Individual), items(buf, count, datatype)))
}

pub fn file_iwrite_all(fh: &File, buf: Address, count: Count, datatype: Type) -> Result<Request> {
    fh.start(all(Write, Individual), items(buf, count, datatype))
}

pub fn file_write_all_begin(fh: &File, buf: Address, count: Count, datatype: Type) -> Result<()> {
    fh.begin(all(Write, Individual), items(buf, count, datatype))
}

pub fn file_write_all_end(fh: &File, status: StatusRef) -> Result<()> {
    report(status, fh.end(Write, Individual))
}

pub fn file_write_at_all(
    fh: &File,
    offset: i64,
    buf: Address,
    count: Count,
    datatype: Type,
    status: StatusRef,
) -> Result<()> {
    report(status, fh.access(all(Write, At(offset)), items(buf, count, datatype)))
}

pub fn file_iwrite_at_all(fh: &File, offset: i64, buf: Address, count: Count, datatype: Type) -> Result<Request> {
    fh.start(all(Write, At(offset)), items(buf, count, datatype))
}

pub fn file_write_at_all_begin(fh: &File, offset: i64, buf: Address, count: Count, datatype: Type) -> Result<()> {
    fh.begin(all(Write, At(offset)), items(buf, count, datatype))
}

pub fn file_write_at_all_end(fh: &File, status: StatusRef) -> Result<()> {
    report(status, fh.end(Write, At(0)))
}

pub fn file_write_ordered(fh: &File, buf: Address, count: Count, datatype: Type, status: StatusRef) -> Result<()> {
    report(status, fh.access(all(Write, Shared), items(buf, count, datatype)))
}

pub fn file_write_ordered_begin(fh: &File, buf: Address, count: Count, datatype: Type) -> Result<()> {
    fh.begin(all(Write, Shared), items(buf, count, datatype))
}

pub fn file_write_ordered_end(fh: &File, status: StatusRef) -> Result<()> {
    report(status, fh.end(Write, Shared))
}
