//! Pseudo-terminals, and standard streams that may be anything.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use rustix::io::Errno;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions};

use crate::poll::Wait;

/// The reading and the writing end of a pipe that its writer takes for a terminal. Bytes pass unchanged. Once the
/// writer has gone, reading fails rather than giving an end of file.
pub fn pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let reader = pty::openpt(flags)?;
    pty::unlockpt(&reader)?;
    let writer = pty::ioctl_tiocgptpeer(&reader, flags)?;
    let mut modes = termios::tcgetattr(&writer)?;
    modes.make_raw();
    termios::tcsetattr(&writer, OptionalActions::Now, &modes)?;
    Ok((reader, writer))
}

/// Reads standard input, whether or not someone has made it nonblocking. A background job that has blocked SIGTTIN
/// waits here until it is brought to the foreground.
pub fn read_input(bytes: &mut [u8]) -> io::Result<usize> {
    let input = io::stdin();
    loop {
        match rustix::io::read(&input, &mut *bytes) {
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => drop(Wait::default().readable(&input, ()).at_most(None)?),
            Err(Errno::IO) if termios::isatty(&input) => std::thread::sleep(std::time::Duration::from_millis(200)),
            result => return Ok(result?),
        }
    }
}

/// Writes all of `bytes`, whether or not someone has made `file` nonblocking.
pub fn write_all(file: impl AsFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(&file, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => drop(Wait::default().writable(&file, ()).at_most(None)?),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
