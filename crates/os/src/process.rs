//! Starting processes, and making sure that they end.

use std::ffi::CStr;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{fs, io};

use rustix::process::{self, Pid, Resource, Rlimit, WaitId, WaitIdOptions, WaitOptions};

use crate::signal::{self, SIGCHLD, SIGKILL, Signal};
use crate::topology::{Mask, MemoryPolicy};

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Status(u8),
    Signal(Signal),
}

impl Exit {
    fn from_raw(raw: i32) -> Self {
        let status = ExitStatus::from_raw(raw);
        status.signal().map_or(Self::Status(status.code().unwrap_or(1) as u8), |number| Self::Signal(Signal(number)))
    }
}

/// What is done to a child before it runs its program. It is always killed when the thread that started it ends.
#[derive(Default)]
pub struct Setup {
    /// The process group to join; by default it leads a new one.
    pub group: Option<u32>,
    pub blocked: &'static [Signal],
    pub cpus: Option<Mask>,
    pub memory: Option<MemoryPolicy>,
    pub file_limit: Option<FileLimit>,
}

/// Starts a child, which must be collected with [`reap`]. Returns its process id.
pub fn start(mut command: Command, setup: Setup) -> io::Result<u32> {
    let parent = process::getpid();
    command.process_group(setup.group.unwrap_or(0) as i32);
    let prepare = move || {
        process::set_parent_process_death_signal(Some(process::Signal::KILL))?;
        if process::getppid() != Some(parent) {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        signal::block_only(setup.blocked);
        setup.cpus.as_ref().map_or(Ok(()), Mask::bind)?;
        setup.memory.as_ref().map_or(Ok(()), MemoryPolicy::apply)?;
        Ok(setup.file_limit.map_or(Ok(()), |limit| process::setrlimit(Resource::Nofile, limit.0))?)
    };
    // SAFETY: `prepare` only makes system calls; it neither allocates nor locks.
    Ok(unsafe { command.pre_exec(prepare) }.spawn()?.id())
}

/// Replaces this process with `command`; returns only if that fails.
pub fn become_command(command: &mut Command) -> io::Error {
    command.exec()
}

/// Splits this process in two. Returns the child's id in the parent, and `None` in the child. Whatever descends
/// from either of them and loses its parent is adopted by it, so that [`kill_descendants`] can find it.
///
/// # Safety
/// The process must have only one thread.
pub unsafe fn fork_adopting() -> io::Result<Option<u32>> {
    // A parent that ignores this would have our children vanish without a status.
    SIGCHLD.restore_default();
    // SAFETY: with one thread, no lock can be held by another.
    let child = unsafe { libc::fork() };
    if child < 0 {
        return Err(io::Error::last_os_error());
    }
    // Some emulators refuse; process groups still reach most descendants there.
    let _ = process::set_child_subreaper(Some(process::getpid()));
    Ok((child > 0).then_some(child as u32))
}

/// Leaves the caller's process group, and takes another name, so that what is aimed at the caller misses this
/// process. Returns the group that it left.
pub fn stand_apart(name: &CStr) -> io::Result<u32> {
    // SAFETY: `getpgrp` has no preconditions. It gives 0 for a group outside our PID namespace, which rustix cannot.
    let group = unsafe { libc::getpgrp() };
    process::setpgid(None, None)?;
    rustix::thread::set_name(name)?;
    Ok(group as u32)
}

/// A child that has ended, if there is one.
pub fn reap() -> Option<(u32, Exit)> {
    let (pid, status) = process::wait(WaitOptions::NOHANG).ok()??;
    Some((pid.as_raw_pid() as u32, Exit::from_raw(status.as_raw())))
}

pub fn wait_for(child: u32) -> io::Result<Exit> {
    let waited = rustix::io::retry_on_intr(|| process::waitpid(Pid::from_raw(child as i32), WaitOptions::empty()))?;
    waited.map(|(_, status)| Exit::from_raw(status.as_raw())).ok_or_else(|| io::ErrorKind::NotFound.into())
}

/// Kills this process's children, then theirs as it adopts them, until none is left. Children in the group
/// `spared` are left alone.
pub fn kill_descendants(spared: Option<u32>) {
    // A process that is stuck in the kernel cannot be killed, and must not keep us for ever.
    let deadline = Instant::now() + Duration::from_secs(10);
    let exists =
        |id| process::waitid(id, WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT).is_ok();
    while Instant::now() < deadline {
        while reap().is_some() {}
        if !exists(WaitId::All) {
            return;
        }
        let everyone = fs::read_dir("/proc").into_iter().flatten().flatten();
        let children = everyone
            .filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok())
            .filter(|&pid| Pid::from_raw(pid as i32).is_some_and(|pid| exists(WaitId::Pid(pid))))
            .filter(|&pid| spared.is_none() || group_of(pid) != spared);
        if children.map(|pid| SIGKILL.send_to(pid)).count() == 0 {
            return;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// The process group of `pid`, or of this process for 0.
pub fn group_of(pid: u32) -> Option<u32> {
    // SAFETY: `getpgid` touches no memory.
    unsafe { libc::getpgid(pid as libc::pid_t) }.try_into().ok()
}

pub fn descends_from(pid: u32, ancestor: u32) -> bool {
    let parent = |pid: &u32| {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()
    };
    std::iter::successors(parent(&pid), parent).any(|pid| pid == ancestor)
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// A process's limits on open files.
#[derive(Clone, Copy)]
pub struct FileLimit(Rlimit);

impl FileLimit {
    /// Raises this process's soft limit to the hard one. Returns the limits as they were.
    pub fn raise() -> Self {
        let before = process::getrlimit(Resource::Nofile);
        // If this is refused, running out of descriptors says so later.
        let _ = process::setrlimit(Resource::Nofile, Rlimit { current: before.maximum, ..before });
        Self(before)
    }

    pub fn hard(self) -> u64 {
        self.0.maximum.unwrap_or(u64::MAX)
    }
}
