//! Memory that the library allocates for the program.

use crate::info::Info;
use crate::{Result, ensure, error};
use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// A cache line, and the widest vector.
const ALIGNMENT: usize = 64;

static BLOCKS: Mutex<BTreeMap<usize, Layout>> = Mutex::new(BTreeMap::new());

pub fn allocate(size: usize, hints: Option<&Info>) -> Result<*mut u8> {
    let wanted = hints.and_then(|hints| hints.get("mpi_minimum_memory_alignment")?.trim().parse::<usize>().ok());
    let alignment = wanted.filter(|wanted| wanted.is_power_of_two()).unwrap_or(0).max(ALIGNMENT);
    let lacking = || error!(NoMem, "cannot allocate {size} bytes");
    let layout = Layout::from_size_align(size.max(1), alignment).map_err(|_| lacking())?;
    // SAFETY: the size is not 0.
    let block = std::ptr::NonNull::new(unsafe { alloc::alloc(layout) }).ok_or_else(lacking)?.as_ptr();
    BLOCKS.lock().unwrap_or_else(PoisonError::into_inner).insert(block.addr(), layout);
    Ok(block)
}

/// # Safety
/// The memory must not be used afterwards.
pub unsafe fn free(block: *mut u8) -> Result<()> {
    let layout = BLOCKS.lock().unwrap_or_else(PoisonError::into_inner).remove(&block.addr());
    ensure!(layout.is_some() || block.is_null(), Base, "{block:p} is not from MPI_Alloc_mem, or was freed already");
    if let Some(layout) = layout {
        // SAFETY: it was allocated with this layout, and the caller is done with it.
        unsafe { alloc::dealloc(block, layout) };
    }
    Ok(())
}

/// The bytes that the program has not freed.
pub fn allocated() -> usize {
    BLOCKS.lock().unwrap_or_else(PoisonError::into_inner).values().map(Layout::size).sum()
}
