//! Memory for the program.

use rankwire_core::memory;

use crate::prelude::*;

pub fn alloc_mem(size: isize, info: Option<&Info>) -> Result<*mut u8> {
    ensure!(size >= 0, Arg, "size is {size}, which is not 0 or more");
    memory::allocate(size as usize, info)
}

pub fn free_mem(base: Address) -> Result<()> {
    // SAFETY: the caller gives the memory up.
    unsafe { memory::free(base.pointer()) }
}
