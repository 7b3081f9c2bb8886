//! Signals, taken as events rather than by handlers.

use std::fs::File;
use std::io::{self, Read};
use std::mem;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(pub i32);

macro_rules! signals {
    ($($name:ident)+) => {
        $(pub const $name: Signal = Signal(libc::$name);)+

        const NAMES: &[(Signal, &str)] = &[$(($name, stringify!($name))),+];
    };
}

signals! {
    SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM SIGTERM
    SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGPWR SIGSYS
}

impl std::fmt::Display for Signal {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match NAMES.iter().find(|(signal, _)| signal == self) {
            Some((_, name)) => write!(out, "signal {} ({name})", self.0),
            None => write!(out, "signal {}", self.0),
        }
    }
}

impl Signal {
    /// Whether this process was started with the signal ignored, as `nohup` does.
    pub fn is_ignored(self) -> bool {
        // SAFETY: all zeros is a valid `sigaction`, and the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(self.0, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
        }
    }

    pub fn restore_default(self) {
        // SAFETY: no handler is installed.
        unsafe { libc::signal(self.0, libc::SIG_DFL) };
    }

    /// Sends this to a process. One that has ended is no error.
    pub fn send_to(self, pid: u32) {
        // SAFETY: `kill` touches no memory.
        unsafe { libc::kill(pid as libc::pid_t, self.0) };
    }

    /// Sends this to the process group that `leader` started, or to `leader` if that group is empty.
    pub fn send_to_group(self, leader: u32) {
        // SAFETY: `killpg` touches no memory.
        if unsafe { libc::killpg(leader as libc::pid_t, self.0) } != 0 {
            self.send_to(leader);
        }
    }
}

fn set_of(signals: &[Signal]) -> libc::sigset_t {
    // SAFETY: the set is initialised by `sigemptyset` before any other use.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in signals {
            libc::sigaddset(&mut set, signal.0);
        }
        set
    }
}

/// Blocks these and no others, in the calling thread and those that it starts. Safe between `fork` and `exec`.
pub fn block_only(signals: &[Signal]) {
    // SAFETY: the set is valid, and the old one is not asked for.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &set_of(signals), std::ptr::null_mut()) };
}

/// Where blocked signals arrive.
pub struct Signals(File);

impl Signals {
    pub fn new(signals: &[Signal]) -> io::Result<Self> {
        // SAFETY: the set is valid.
        let descriptor = unsafe { libc::signalfd(-1, &set_of(signals), libc::SFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, so nothing else owns it.
        Ok(Self(unsafe { File::from_raw_fd(descriptor) }))
    }

    pub fn wait(&self) -> io::Result<Signal> {
        let mut record = [0; size_of::<libc::signalfd_siginfo>()];
        (&self.0).read_exact(&mut record)?;
        let [a, b, c, d, ..] = record;
        Ok(Signal(i32::from_ne_bytes([a, b, c, d])))
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
