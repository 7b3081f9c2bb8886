//! How a rank's process ends.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd};

/// Not in the libc crate; the same on every architecture that Rust supports.
const F_SETSIG: libc::c_int = 10;

/// Has the kernel kill this process when the last writer of `pipe` closes it. Unlike a parent-death signal, this
/// reaches a process behind any number of wrapper scripts, and it needs no thread.
pub fn die_with_writer_of(pipe: BorrowedFd<'_>) -> io::Result<()> {
    use std::os::unix::fs::OpenOptionsExt;
    // The owner of a signal belongs to the open file, which all who were sent this pipe share: so open it anew.
    let path = format!("/proc/self/fd/{}", pipe.as_raw_fd());
    let own = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?.into_raw_fd();
    let pid = std::process::id() as libc::c_int;
    for (command, value) in [(libc::F_SETOWN, pid), (F_SETSIG, libc::SIGKILL), (libc::F_SETFL, libc::O_ASYNC)] {
        // SAFETY: these commands take an integer, and `own` stays open for good.
        if unsafe { libc::fcntl(own, command, value) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

/// Writes out what the program has printed through C's standard streams.
pub fn flush_c_streams() {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
        static stderr: *mut libc::FILE;
    }
    // Not all streams: that would wait for a thread that is reading standard input.
    // SAFETY: the C library keeps both streams valid.
    unsafe {
        libc::fflush(stdout);
        libc::fflush(stderr);
    }
}

/// Has `work` run when the process exits normally.
pub fn at_exit(work: extern "C" fn()) {
    // SAFETY: the library that holds `work` is never unloaded.
    unsafe { libc::atexit(work) };
}

/// Ends the process without running exit handlers, which might call MPI and wait for ever.
pub fn exit_at_once(status: u8) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status.into()) }
}
