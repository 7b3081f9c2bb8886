//! Sleeping on a word of memory, which may be shared between processes.

use rustix::thread::futex::{self, Flags, Timespec};
use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// Sleeps while `word` holds `value`, for at most `limit`. It may return early; the result is whether time ran out.
pub fn wait(word: &AtomicU32, value: u32, limit: Option<Duration>) -> bool {
    let limit = limit.and_then(|limit| Timespec::try_from(limit).ok());
    futex::wait(word, Flags::empty(), value, limit.as_ref()) == Err(rustix::io::Errno::TIMEDOUT)
}

pub fn wake_all(word: &AtomicU32) {
    // It fails only for an invalid address, which a reference is not.
    let _ = futex::wake(word, Flags::empty(), i32::MAX as u32);
}
