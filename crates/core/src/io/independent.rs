//! Moving one process's data between its memory and a region of the file.

use std::ops::Range;
use std::slice;

use rankwire_data::Buffer;
use rankwire_os::file::copies_slowly;

use super::Direction;
use super::region::Region;
use super::scratch::Scratch;
use super::settings::Settings;
use super::storage::{Locking, Storage};
use crate::Result;

/// Below this size a slow copy by the kernel costs less than staging.
const WORTH_STAGING: usize = 2048;

/// Gives the count of bytes moved, which is short only when reading meets the end of the file.
pub(super) fn access(
    storage: &Storage,
    settings: &Settings,
    direction: Direction,
    region: &Region,
    data: &Buffer,
) -> Result<usize> {
    let mut mover = Mover { storage, settings, locking: settings.locking, direction, region, data };
    if !settings.atomic {
        return mover.all();
    }
    mover.locking = Locking { reads: false, writes: false, ..settings.locking };
    storage.atomically(direction, region.span().unwrap_or(0..i64::MAX as u64), || mover.all())
}

/// One call between the program's own memory and the file.
pub(super) struct Direct {
    direction: Direction,
    memory: *mut u8,
    len: usize,
    offset: u64,
}

impl Direct {
    /// `None` if the data, which are not empty, should be staged.
    #[inline]
    pub fn new(direction: Direction, data: &Buffer, offset: u64) -> Option<Self> {
        let (memory, len) = (data.as_contiguous()?, data.len());
        let address = memory.addr() as u64;
        let (from, to) = if direction == Direction::Read { (offset, address) } else { (address, offset) };
        (len < WORTH_STAGING || !copies_slowly(from, to)).then_some(Self { direction, memory, len, offset })
    }

    #[inline]
    pub fn run(self, storage: &Storage, locking: Locking) -> Result<usize> {
        let Self { direction, memory, len, offset } = self;
        if direction == Direction::Read {
            // SAFETY: the program gave these bytes to be read into.
            storage.read(locking, offset, unsafe { slice::from_raw_parts_mut(memory, len) })
        } else {
            // SAFETY: the program gave these bytes to be written out.
            storage.write(locking, offset, unsafe { slice::from_raw_parts(memory, len) }).map(|()| len)
        }
    }
}

struct Mover<'a> {
    storage: &'a Storage,
    settings: &'a Settings,
    locking: Locking,
    direction: Direction,
    region: &'a Region,
    data: &'a Buffer,
}

/// Each method gives the position at which it stopped.
impl Mover<'_> {
    fn all(&self) -> Result<usize> {
        let (len, hints) = (self.region.len(), &self.settings.hints);
        if self.region.span().is_none() || !hints.sieves(self.direction) {
            return self.run_by_run(0..len);
        }
        let (mut position, window) = (0, hints.sieve_size(self.direction));
        while position < len {
            let (offset, run) = self.region.locate(position);
            let packed = if run >= window.min(len - position) {
                position..position + run
            } else {
                position..self.region.before(offset + window as u64)
            };
            position = if self.is_scattered(&packed) { self.sieve(&packed)? } else { self.run_by_run(packed.clone())? };
            if position < packed.end {
                break;
            }
        }
        Ok(position)
    }

    /// Whether a call for each run would cost more than moving the gaps too.
    fn is_scattered(&self, packed: &Range<usize>) -> bool {
        let Some((_, _, first)) = self.region.runs(packed.clone()).next().filter(|run| run.2 < packed.len()) else {
            return false;
        };
        let span = self.region.span_of(packed);
        let calls = (span.end - span.start) as usize / self.settings.bytes_per_call();
        self.region.runs(packed.start + first..packed.end).nth(calls).is_some()
    }

    fn sieve(&self, packed: &Range<usize>) -> Result<usize> {
        let span = self.region.span_of(packed);
        if self.direction == Direction::Write {
            let change = |image: &mut [u8]| {
                // SAFETY: the buffer is dropped before the image.
                let places = unsafe { self.region.seen_in(packed, image, span.start) };
                places.copy_from(&self.data.slice(packed.start, packed.len()));
            };
            let rewritten = self.storage.rewrite(self.locking, span.clone(), change)?;
            return if rewritten { Ok(packed.end) } else { self.run_by_run(packed.clone()) };
        }
        let mut scratch = Scratch::new((span.end - span.start) as usize)?;
        let image = scratch.image(&span);
        let present = self.storage.read(self.locking, span.start, image)?;
        let end = if present == image.len() { packed.end } else { self.region.before(span.start + present as u64) };
        // SAFETY: the buffer is dropped before the image.
        let places = unsafe { self.region.seen_in(packed, image, span.start) };
        self.data.slice(packed.start, packed.len()).copy_from(&places.slice(0, end - packed.start));
        Ok(end)
    }

    fn run_by_run(&self, packed: Range<usize>) -> Result<usize> {
        for (position, offset, len) in self.region.runs(packed.clone()) {
            let moved = self.run(&self.data.slice(position, len), offset)?;
            if moved < len {
                return Ok(position + moved);
            }
        }
        Ok(packed.end)
    }

    /// Moves all of `data` to or from adjacent bytes of the file, and gives the count.
    fn run(&self, data: &Buffer, offset: u64) -> Result<usize> {
        match Direct::new(self.direction, data, offset) {
            Some(direct) => direct.run(self.storage, self.locking),
            None => self.staged(data, offset),
        }
    }

    fn staged(&self, data: &Buffer, offset: u64) -> Result<usize> {
        let window = self.settings.hints.sieve_size(self.direction).min(data.len());
        let mut scratch = Scratch::new(window)?;
        for done in (0..data.len()).step_by(window) {
            let start = offset + done as u64;
            let image = scratch.image(&(start..start + window.min(data.len() - done) as u64));
            if self.direction == Direction::Write {
                data.pack(done, image);
                self.storage.write(self.locking, start, image)?;
                continue;
            }
            let present = self.storage.read(self.locking, start, image)?;
            data.unpack(done, &image[..present]);
            if present < image.len() {
                return Ok(done + present);
            }
        }
        Ok(data.len())
    }
}
