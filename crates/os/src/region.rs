//! Memory for the program: private, or part of a file that other processes map too.
//!
//! A forked child gets copy-on-write mappings in place of the shared ones, so nothing that it does reaches its parent.

use crate::shared::page_size;
use rustix::fs::{self, FallocateFlags};
use rustix::mm::{self, Advice, MapFlags, ProtFlags};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::io;
use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard, Once, PoisonError};

const ACCESS: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

/// A file and an offset in it.
type Source = (BorrowedFd<'static>, u64);
/// The length and the source of each shared region, by address.
type Shared = BTreeMap<usize, (usize, Source)>;

static SHARED: Mutex<Shared> = Mutex::new(BTreeMap::new());
static FORKED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Keeps other threads from mapping and unmapping while this one forks.
    static FORKING: Cell<Option<MutexGuard<'static, Shared>>> = const { Cell::new(None) };
}

/// Whole pages, all zero at first, which take memory once they are touched.
pub struct Region {
    start: NonNull<u8>,
    len: usize,
    source: Option<Source>,
}

// SAFETY: a region belongs to the process, and hands out raw pointers only.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

fn shared() -> MutexGuard<'static, Shared> {
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The machine's memory and swap space together. The kernel refuses private mappings beyond that, but not shared ones.
pub fn most_memory() -> u64 {
    let system = rustix::system::sysinfo();
    (system.totalram + system.totalswap) * u64::from(system.mem_unit)
}

/// Whether this process was forked from one that had shared regions.
pub fn is_forked_child() -> bool {
    FORKED.load(Relaxed)
}

impl Region {
    pub fn private(len: usize) -> io::Result<Self> {
        // SAFETY: the kernel picks a free address, so nothing else is affected.
        let start = unsafe { mm::mmap_anonymous(ptr::null_mut(), len, ACCESS, MapFlags::PRIVATE)? };
        Ok(Self::at(start, len, None))
    }

    /// The range lies within the file, and `offset` is a multiple of the page size.
    pub fn shared(file: BorrowedFd<'static>, offset: u64, len: usize) -> io::Result<Self> {
        static HANDLERS: Once = Once::new();
        // SAFETY: the handlers stay loaded, and the child's one only makes system calls.
        HANDLERS.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) });
        let mut shared = shared();
        // SAFETY: the kernel picks a free address, so nothing else is affected.
        let start = unsafe { mm::mmap(ptr::null_mut(), len, ACCESS, MapFlags::SHARED, file, offset)? };
        shared.insert(start.expose_provenance(), (len, (file, offset)));
        Ok(Self::at(start, len, Some((file, offset))))
    }

    fn at(start: *mut c_void, len: usize, source: Option<Source>) -> Self {
        Self { start: NonNull::new(start.cast()).expect("mmap does not choose address 0"), len, source }
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn size(&self) -> usize {
        self.len
    }

    /// Where it lies in its file, if it has one.
    pub fn offset(&self) -> Option<u64> {
        self.source.map(|(_, offset)| offset)
    }

    /// Keeps the region out of core dumps, as far as the kernel lets us.
    pub fn hide_from_dumps(&self) {
        // SAFETY: the range is ours, and the advice does not change its contents.
        _ = unsafe { mm::madvise(self.start().cast(), self.len, Advice::LinuxDontDump) };
    }

    /// Makes sure that touching a range will not raise SIGBUS. That is a danger only to a shared region, and only where
    /// the kernel does not overcommit: it then counts such a page when the page is first touched.
    pub fn commit(&self, range: Range<usize>) -> io::Result<()> {
        static STRICT: LazyLock<bool> =
            LazyLock::new(|| std::fs::read("/proc/sys/vm/overcommit_memory").is_ok_and(|mode| mode.starts_with(b"2")));
        let Some((file, offset)) = self.source.filter(|_| *STRICT) else { return Ok(()) };
        let (offset, len) = (offset + range.start as u64, range.len() as u64);
        Ok(rustix::io::retry_on_intr(|| fs::fallocate(file, FallocateFlags::empty(), offset, len))?)
    }

    /// Gives back the whole pages in a range, after which they read as zeros. Returns the part so treated.
    ///
    /// # Safety
    /// The range lies within the region, and nobody needs its contents.
    pub unsafe fn discard(&self, range: Range<usize>) -> Range<usize> {
        let pages = range.start.next_multiple_of(page_size())..range.end / page_size() * page_size();
        // The first fails on a private mapping of a file, so a forked child cannot discard its parent's pages.
        let advice = if self.source.is_some() { Advice::LinuxRemove } else { Advice::LinuxDontNeed };
        // SAFETY: the caller's promise.
        let done = !pages.is_empty()
            && unsafe { mm::madvise(self.start().add(pages.start).cast(), pages.len(), advice) }.is_ok();
        if done { pages } else { range.start..range.start }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        let mut shared = shared();
        shared.remove(&self.start.addr().get());
        // SAFETY: the range is ours, and pointers into it do not outlive `self`.
        _ = unsafe { mm::munmap(self.start().cast(), self.len) };
    }
}

extern "C" fn before_fork() {
    _ = FORKING.try_with(|held| held.set(Some(shared())));
}

extern "C" fn in_parent() {
    _ = FORKING.try_with(Cell::take);
}

extern "C" fn in_child() {
    FORKED.store(true, Relaxed);
    let Ok(Some(shared)) = FORKING.try_with(Cell::take) else { return };
    let flags = MapFlags::PRIVATE | MapFlags::FIXED | MapFlags::NORESERVE;
    for (&start, &(len, (file, offset))) in shared.iter() {
        // SAFETY: this replaces a mapping of ours by one with the same contents. There is nobody to tell of a failure.
        _ = unsafe { mm::mmap(ptr::with_exposed_provenance_mut(start), len, ACCESS, flags, file, offset) };
    }
}
