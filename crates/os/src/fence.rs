//! Asymmetric fences: the rare side makes a system call so that the frequent side needs no instruction at all.
//!
//! A compiler fence in one thread and a heavy fence in another together act as two `SeqCst` fences.

use rustix::thread::{MembarrierCommand as Command, membarrier};
use std::sync::LazyLock;
use std::sync::atomic::{Ordering, fence};

static ALLOWED: LazyLock<bool> = LazyLock::new(|| {
    [Command::RegisterGlobalExpedited, Command::RegisterPrivateExpedited].into_iter().all(|it| membarrier(it).is_ok())
});

/// Whether heavy fences reach this process and can be made by it; a container may forbid them.
///
/// The first call registers the process. That is free while it has one thread, and takes milliseconds later.
pub fn heavy_is_allowed() -> bool {
    *ALLOWED
}

/// Fences every running thread of every process for which [`heavy_is_allowed`]; or, where it is not, only the caller.
pub fn heavy_across_processes() {
    heavy(Command::GlobalExpedited);
}

/// The same for the threads of this process.
pub fn heavy_across_threads() {
    heavy(Command::PrivateExpedited);
}

fn heavy(command: Command) {
    if heavy_is_allowed() {
        // After registration it fails only while the kernel is short of memory.
        while membarrier(command) == Err(rustix::io::Errno::NOMEM) {
            std::thread::yield_now();
        }
    } else {
        fence(Ordering::SeqCst);
    }
}
