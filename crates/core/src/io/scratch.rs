//! Memory that holds a part of a file for a while.

use std::ops::Range;
use std::sync::Mutex;

use rankwire_os::file::PAGE;

use super::lock;
use crate::{Result, error};

/// Fresh memory costs a page fault for each page, more than the I/O itself, so a few small blocks are kept.
static SPARE: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());
const MOST_SPARE: usize = 4;
const LARGEST_SPARE: usize = 2 << 20;

/// Its contents are arbitrary at first.
pub(super) struct Scratch(Vec<u8>);

impl Scratch {
    /// Room for any `len` adjacent bytes of a file.
    pub fn new(len: usize) -> Result<Self> {
        let mut memory = lock(&SPARE).pop().unwrap_or_default();
        let more = (len + PAGE).saturating_sub(memory.len());
        memory.try_reserve_exact(more).map_err(|_| error!(NoMem, "there is no memory for a buffer of {len} bytes"))?;
        memory.resize(memory.len() + more, 0);
        Ok(Self(memory))
    }

    /// The place for a range of the file. It is aligned as the range is, which the kernel copies fastest.
    pub fn image(&mut self, range: &Range<u64>) -> &mut [u8] {
        let skip = (range.start as usize).wrapping_sub(self.0.as_ptr().addr()) % PAGE;
        &mut self.0[skip..][..(range.end - range.start) as usize]
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut spare = lock(&SPARE);
        if spare.len() < MOST_SPARE && self.0.len() <= LARGEST_SPARE {
            spare.push(std::mem::take(&mut self.0));
        }
    }
}
