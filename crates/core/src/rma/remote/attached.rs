//! The memory that is attached to a dynamic window.

use crate::{Result, ensure};
use rankwire_data::Buffer;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Attached {
    /// The end of each region, by its start.
    regions: BTreeMap<usize, usize>,
    /// The addresses of empty regions, which overlap nothing.
    empty: Vec<usize>,
}

impl Attached {
    pub fn attach(&mut self, start: usize, size: usize) -> Result<()> {
        if size == 0 {
            self.empty.push(start);
            return Ok(());
        }
        ensure!(start != 0 && size <= usize::MAX - start, Arg, "there cannot be {size} bytes at {start:#x}");
        let apart = self.regions.range(..start + size).next_back().is_none_or(|(_, &end)| end <= start);
        ensure!(apart, RmaAttach, "some of the {size} bytes at {start:#x} are attached already");
        self.regions.insert(start, start + size);
        Ok(())
    }

    pub fn detach(&mut self, start: usize) -> Result<()> {
        let empty = self.empty.iter().position(|&empty| empty == start).map(|place| self.empty.swap_remove(place));
        ensure!(empty.is_some() || self.regions.remove(&start).is_some(), Base, "nothing is attached at {start:#x}");
        Ok(())
    }

    /// The address of a byte of the buffer that is not attached, if there is one.
    pub fn first_missing(&self, buffer: &Buffer) -> Option<usize> {
        let mut region = 0..0;
        for (start, len) in buffer.runs() {
            let (mut at, end) = (start.addr(), start.addr().saturating_add(len));
            // A run may continue into the next region.
            while !region.contains(&at) || end > region.end {
                at = if region.contains(&at) { region.end } else { at };
                match self.regions.range(..=at).next_back() {
                    Some((&start, &end)) if at < end => region = start..end,
                    _ => return Some(at),
                }
            }
        }
        None
    }
}
