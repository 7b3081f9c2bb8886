//! Packing into and unpacking from the program's own buffers.

use std::ptr::NonNull;

use rankwire_core::comm::Comm;
use rankwire_core::datatype::{Datatype, check_external32};

use crate::prelude::*;

/// Moves `position` past the next `len` of the `size` bytes at `packed`, and gives those bytes.
fn advance(packed: Address, size: usize, position: &InOut<usize>, len: usize) -> Result<*mut [u8]> {
    let start = position.get()?;
    ensure!(start <= size, Arg, "position {start} lies beyond the buffer of {size} bytes");
    ensure!(len <= size - start, Truncate, "{len} bytes from position {start} exceed the buffer of {size} bytes");
    let bytes = match NonNull::new(packed.contiguous()?) {
        _ if len == 0 => NonNull::dangling().as_ptr(),
        Some(base) if !packed.is_in_place() => base.as_ptr().wrapping_add(start),
        _ => return Err(error!(Buffer, "the buffer of packed data is a null pointer or MPI_IN_PLACE")),
    };
    position.set(start + len)?;
    Ok(std::ptr::slice_from_raw_parts_mut(bytes, len))
}

pub fn pack(
    inbuf: Address,
    incount: usize,
    datatype: &Datatype,
    outbuf: Address,
    outsize: usize,
    position: InOut<usize>,
    _comm: &Comm,
) -> Result<()> {
    let items = inbuf.buffer(incount, datatype)?;
    let packed = advance(outbuf, outsize, &position, items.len())?;
    // SAFETY: these bytes lie within the program's output buffer.
    unsafe { items.pack_raw(0, packed.cast(), packed.len()) };
    Ok(())
}

pub fn unpack(
    inbuf: Address,
    insize: usize,
    position: InOut<usize>,
    outbuf: Address,
    outcount: usize,
    datatype: &Datatype,
    _comm: &Comm,
) -> Result<()> {
    let items = outbuf.buffer(outcount, datatype)?;
    let packed = advance(inbuf, insize, &position, items.len())?;
    // SAFETY: these bytes lie within the program's input buffer.
    unsafe { items.unpack_raw(0, packed.cast(), packed.len()) };
    Ok(())
}

pub fn pack_size(incount: usize, datatype: &Datatype, _comm: &Comm) -> Result<OrUndefined<usize>> {
    Ok(OrUndefined(Some(datatype.packed_size(incount)?)))
}

pub fn pack_external(
    datarep: String,
    inbuf: Address,
    incount: usize,
    datatype: &Datatype,
    outbuf: Address,
    outsize: usize,
    position: InOut<usize>,
) -> Result<()> {
    check_external32(&datarep)?;
    let items = inbuf.buffer(incount, datatype)?;
    let external = advance(outbuf, outsize, &position, datatype.external_size(items.len()))?;
    // SAFETY: these bytes lie within the program's output buffer.
    datatype.pack_external(&items, unsafe { &mut *external });
    Ok(())
}

pub fn unpack_external(
    datarep: String,
    inbuf: Address,
    insize: usize,
    position: InOut<usize>,
    outbuf: Address,
    outcount: usize,
    datatype: &Datatype,
) -> Result<()> {
    check_external32(&datarep)?;
    let items = outbuf.buffer(outcount, datatype)?;
    let external = advance(inbuf, insize, &position, datatype.external_size(items.len()))?;
    // SAFETY: these bytes lie within the program's input buffer.
    datatype.unpack_external(unsafe { &*external }, &items);
    Ok(())
}

pub fn pack_external_size(datarep: String, incount: usize, datatype: &Datatype) -> Result<usize> {
    check_external32(&datarep)?;
    Ok(datatype.external_size(datatype.packed_size(incount)?))
}
