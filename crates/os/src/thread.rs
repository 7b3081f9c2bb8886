//! Threads: telling them apart cheaply, and starting ones that the program never notices.

use std::io;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread::{Builder, JoinHandle};

/// A number that no other living thread has, never 0. A thread-local variable would cost a call in a shared library.
#[inline(always)]
pub fn identity() -> usize {
    let pointer: usize;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the ELF ABI keeps the thread's own control block address at fs:0.
    unsafe {
        std::arch::asm!("mov {}, fs:0", out(reg) pointer, options(nostack, pure, nomem, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: it has no preconditions.
    unsafe {
        pointer = libc::pthread_self() as usize;
    }
    pointer
}

/// How many threads from [`spawn_unnoticed`] are at work. It is never more than are alive.
static UNNOTICED: AtomicU32 = AtomicU32::new(0);

/// At least the number of the process's threads that the program started.
pub fn count_program_threads() -> io::Result<u32> {
    let before = UNNOTICED.load(SeqCst);
    let all = std::fs::read_dir("/proc/self/task")?.count() as u32;
    Ok(all.saturating_sub(before.min(UNNOTICED.load(SeqCst))))
}

/// Starts a thread with every signal blocked, so that the program's signals go to the program's threads.
pub fn spawn_unnoticed<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: both sets are written before they are read. The new thread inherits the mask.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let thread = Builder::new().name(name.into()).spawn(|| {
            UNNOTICED.fetch_add(1, SeqCst);
            let result = work();
            UNNOTICED.fetch_sub(1, SeqCst);
            result
        });
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut());
        thread
    }
}

/// How often the calling thread has left its CPU to another although it could have gone on.
pub fn times_displaced() -> u64 {
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: the pointer is valid, and all zeros is a valid `rusage` should the call fail.
    unsafe {
        libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr());
        usage.assume_init().ru_nivcsw as u64
    }
}

/// The CPU that this thread is on, for the moment.
#[inline]
pub fn cpu() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::sched_getcpu() as u32 }
}
