//! Where received bytes go.

use super::envelope::Key;
use crate::status::Outcome;
use crate::{Error, error};
use rankwire_data::{Buffer, Kernel, copy};

/// Reduces arriving elements with those at `operand` instead of copying them.
#[derive(Clone, Copy)]
pub struct Combine {
    pub kernel: Kernel,
    /// As long as the receive's buffer, and valid as long. It may be that buffer.
    pub operand: *const u8,
    /// Whether the arriving elements are the left operand.
    pub incoming_first: bool,
}

// SAFETY: like a buffer, the operand is memory that its maker vouched for, whichever thread uses it.
unsafe impl Send for Combine {}

pub struct Sink {
    pub buffer: Buffer,
    pub combine: Option<Combine>,
}

impl From<Buffer> for Sink {
    #[inline(always)]
    fn from(buffer: Buffer) -> Self {
        Self { buffer, combine: None }
    }
}

impl Sink {
    /// Takes the bytes of the message from `offset` on, as far as they fit.
    #[inline(always)]
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        let Some(room) = self.buffer.len().checked_sub(offset) else { return };
        let bytes = &bytes[..bytes.len().min(room)];
        match &self.combine {
            None => self.buffer.unpack(offset, bytes),
            Some(combine) => self.reduce(combine, offset, bytes),
        }
    }

    /// The same, past the cache where that is possible.
    pub fn stream(&self, offset: usize, bytes: &[u8]) {
        match self.buffer.as_contiguous() {
            Some(start) if offset + bytes.len() <= self.buffer.len() && self.combine.is_none() => {
                // SAFETY: the bytes fit the buffer, and streaming ends right here.
                unsafe { copy::streaming(bytes.as_ptr(), start.add(offset), bytes.len()) };
                copy::end_streaming();
            }
            _ => self.write(offset, bytes),
        }
    }

    fn reduce(&self, combine: &Combine, offset: usize, bytes: &[u8]) {
        let out = self.buffer.as_contiguous().expect("checked when the receive was made").wrapping_add(offset);
        let own = combine.operand.wrapping_add(offset);
        let (left, right) = if combine.incoming_first { (bytes.as_ptr(), own) } else { (own, bytes.as_ptr()) };
        let whole = bytes.len() & !(combine.kernel.element_size() - 1);
        // SAFETY: `write` cut the bytes to the buffer, and the operand is as long.
        unsafe { combine.kernel.apply(left, right, out, whole) };
    }

    /// How a receive ends that took a message of `size` bytes.
    #[inline(always)]
    pub(super) fn outcome(&self, envelope: Key, size: usize) -> Outcome {
        let room = self.buffer.len();
        Outcome {
            status: envelope.status(size.min(room)),
            error: (size > room).then(|| truncated(envelope, size, room)),
        }
    }
}

#[cold]
fn truncated(envelope: Key, size: usize, room: usize) -> Error {
    let (source, tag) = (envelope.source().0, envelope.tag().0);
    error!(
        Truncate,
        "a message of {size} bytes (from rank {source}, tag {tag}) does not fit the buffer of {room} bytes"
    )
}
