//! Memory that the library allocates for the program, which the job's other ranks on the node can map.
//!
//! Blocks are cut from a few large areas, so an allocation usually takes no system call, and never a descriptor.

mod area;
mod ranges;

use self::area::Area;
pub(crate) use self::area::{Location, View};
use self::ranges::Ranges;
use crate::info::Info;
use crate::{Result, ensure, error};
use rankwire_os::region;
use rankwire_os::shared::page_size;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A cache line, and the widest vector.
const ALIGNMENT: usize = 64;
/// The least size of an area. Only its touched pages take memory.
const AREA: usize = 64 << 20;
/// The pages of a block this long go back to the system when it is freed. Shorter ones are likely to be wanted again.
const RETURNED: usize = 16 << 20;
/// From this length on a block has its pages to itself, so they lie near whoever touches them first.
const PAGED: usize = 64 << 10;

/// The areas that blocks are cut from, by address.
static HEAP: Mutex<BTreeMap<usize, Arena>> = Mutex::new(BTreeMap::new());
/// The blocks that the program holds, by address.
static HELD: Mutex<BTreeMap<usize, Block>> = Mutex::new(BTreeMap::new());

struct Arena {
    area: Arc<Area>,
    free: Ranges,
    blocks: usize,
}

pub(crate) struct Block {
    area: Arc<Area>,
    /// Within the area.
    range: Range<usize>,
    /// As asked for.
    size: usize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The alignment that hints ask for, or else the usual one.
pub(crate) fn alignment(hints: Option<&Info>) -> usize {
    let wanted = hints.and_then(|hints| hints.parse::<usize>("mpi_minimum_memory_alignment"));
    wanted.filter(|wanted| wanted.is_power_of_two()).unwrap_or(0).max(ALIGNMENT)
}

pub fn allocate(size: usize, hints: Option<&Info>) -> Result<*mut u8> {
    let block = Block::cut(size, alignment(hints))?.committed()?;
    let start = block.start();
    lock(&HELD).insert(start.addr(), block);
    Ok(start)
}

/// # Safety
/// The memory must not be used afterwards.
pub unsafe fn free(start: *mut u8) -> Result<()> {
    let block = lock(&HELD).remove(&start.addr());
    ensure!(block.is_some() || start.is_null(), Base, "{start:p} is not from MPI_Alloc_mem, or was freed already");
    Ok(())
}

/// How many bytes the program holds.
pub(crate) fn allocated() -> usize {
    lock(&HELD).values().map(|block| block.size).sum()
}

impl Block {
    /// Long blocks are cleared without touching their pages.
    pub fn zeroed(size: usize, alignment: usize) -> Result<Self> {
        let block = Self::cut(size, alignment)?;
        let (region, Range { start, end }) = (block.area.region(), block.range.clone());
        // SAFETY: the range is this block's.
        let cleared = if size >= PAGED { unsafe { region.discard(start..end) } } else { start..start };
        let block = block.committed()?;
        for rest in [start..cleared.start, cleared.end..end] {
            // SAFETY: as above.
            unsafe { block.area.region().start().add(rest.start).write_bytes(0, rest.len()) };
        }
        Ok(block)
    }

    fn cut(size: usize, alignment: usize) -> Result<Self> {
        let grain = if size >= PAGED { page_size() } else { ALIGNMENT };
        let (len, alignment) = (size.max(1).saturating_add(grain - 1) / grain * grain, alignment.max(grain));
        let padded = len.saturating_add(alignment);
        let mut heap = lock(&HEAP);
        if let Some(block) = heap.values_mut().find_map(|arena| arena.cut(size, len, alignment)) {
            return Ok(block);
        }
        let most = region::most_memory();
        ensure!(padded as u64 <= most, NoMem, "cannot allocate {size} bytes on a machine that has {most}");
        let area = Area::new(padded.max(AREA).next_multiple_of(page_size())).map_err(|cause| lacking(size, cause))?;
        let (start, room) = (area.region().start().addr(), area.region().size());
        let arena = heap.entry(start).or_insert(Arena { area, free: Ranges::new(start..start + room), blocks: 0 });
        Ok(arena.cut(size, len, alignment).expect("the area was made long enough"))
    }

    fn committed(self) -> Result<Self> {
        self.area.region().commit(self.range.clone()).map_err(|cause| lacking(self.size, cause))?;
        Ok(self)
    }

    pub fn start(&self) -> *mut u8 {
        self.area.region().start().wrapping_add(self.range.start)
    }
}

fn lacking(size: usize, cause: io::Error) -> crate::Error {
    error!(NoMem, "cannot allocate {size} bytes: {cause}")
}

impl Arena {
    fn cut(&mut self, size: usize, len: usize, alignment: usize) -> Option<Block> {
        let start = self.free.take(len, alignment)? - self.area.region().start().addr();
        self.blocks += 1;
        Some(Block { area: self.area.clone(), range: start..start + len, size })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let region = self.area.region();
        if self.range.len() >= RETURNED {
            // SAFETY: the range is this block's.
            unsafe { region.discard(self.range.clone()) };
        }
        let (base, mut heap) = (region.start().addr(), lock(&HEAP));
        let arena = heap.get_mut(&base).expect("an arena stays while it has blocks");
        arena.free.give(base + self.range.start..base + self.range.end);
        arena.blocks -= 1;
        // One empty arena stays, or a loop that allocates and frees would map and unmap each time.
        if arena.blocks == 0 && (region.size() > AREA || heap.values().filter(|arena| arena.blocks == 0).count() > 1) {
            heap.remove(&base);
        }
    }
}
