//! Memory that processes share: a file with no name, and mappings of it.

use rustix::fs::{self, FallocateFlags, MemfdFlags};
use rustix::mm::{self, Advice, MapFlags, ProtFlags};
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::ptr::{self, NonNull};

pub fn page_size() -> usize {
    rustix::param::page_size()
}

/// An empty file in memory. It is not limited by the size of `/dev/shm` and ends with its last user.
pub fn create(purpose: &str) -> io::Result<OwnedFd> {
    Ok(fs::memfd_create(purpose, MemfdFlags::CLOEXEC)?)
}

/// Makes the file at least `len` bytes long. Pages take memory only once touched. Processes may race to do this.
pub fn grow(file: BorrowedFd<'_>, len: u64) -> io::Result<()> {
    // Past the limit the kernel would end the process with SIGXFSZ.
    if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::Fsize).current.filter(|&max| max < len) {
        return Err(io::Error::other(format!("{len} bytes are over the file size limit (ulimit -f) of {limit}")));
    }
    // Unlike `ftruncate`, this never shrinks the file.
    Ok(fs::fallocate(file, FallocateFlags::empty(), len - 1, 1)?)
}

/// How much memory the file takes.
pub fn resident(file: BorrowedFd<'_>) -> io::Result<usize> {
    Ok(fs::fstat(file)?.st_blocks as usize * 512)
}

/// A shared, writable view of part of a file.
#[derive(Debug)]
pub struct Mapping {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: a mapping belongs to the process, and hands out raw pointers only.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// `offset` is a multiple of the page size, and `len` is not 0.
    pub fn new(file: BorrowedFd<'_>, offset: u64, len: usize) -> io::Result<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel picks a free address, so nothing else is affected.
        let start = unsafe { mm::mmap(ptr::null_mut(), len, access, MapFlags::SHARED, file, offset)? };
        Ok(Self { start: NonNull::new(start.cast()).expect("mmap does not choose address 0"), len })
    }

    /// Keeps the mapping out of core dumps, which would touch every page of a sparse file.
    pub fn hide_from_dumps(&self) -> io::Result<()> {
        // SAFETY: the range is ours, and the advice does not change its contents.
        unsafe { mm::madvise(self.start.as_ptr().cast(), self.len, Advice::LinuxDontDump) }.map_err(Into::into)
    }

    /// Gives the pages back to the system. They read as zeros afterwards, in every process.
    ///
    /// # Safety
    /// Nobody may rely on their contents any more.
    pub unsafe fn discard(&self) -> io::Result<()> {
        // SAFETY: the range is ours, and the caller vouches for its contents.
        unsafe { mm::madvise(self.start.as_ptr().cast(), self.len, Advice::LinuxRemove) }.map_err(Into::into)
    }

    #[inline]
    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    pub fn size(&self) -> usize {
        self.len
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range was mapped by `new`, and pointers into it do not outlive `self`.
        let _ = unsafe { mm::munmap(self.start.as_ptr().cast(), self.len) };
    }
}
