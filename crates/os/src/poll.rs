//! Waiting for descriptors.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::event::{self, PollFd, PollFlags, Timespec, epoll};
use rustix::io::Errno;
use rustix::time;

/// One wait for a few descriptors, each known by a label.
pub struct Wait<'a, Label> {
    files: Vec<PollFd<'a>>,
    labels: Vec<Label>,
}

impl<Label> Default for Wait<'_, Label> {
    fn default() -> Self {
        Self { files: Vec::new(), labels: Vec::new() }
    }
}

impl<'a, Label> Wait<'a, Label> {
    pub fn readable(&mut self, file: &'a impl AsFd, label: Label) -> &mut Self {
        self.add(file.as_fd(), PollFlags::IN, label)
    }

    pub fn writable(&mut self, file: &'a impl AsFd, label: Label) -> &mut Self {
        self.add(file.as_fd(), PollFlags::OUT, label)
    }

    fn add(&mut self, file: BorrowedFd<'a>, flags: PollFlags, label: Label) -> &mut Self {
        self.files.push(PollFd::from_borrowed_fd(file, flags));
        self.labels.push(label);
        self
    }

    /// The labels of those that are ready, closed or broken. There may be none before the time is up.
    pub fn at_most(&mut self, time: Option<Duration>) -> io::Result<Vec<Label>> {
        match event::poll(&mut self.files, time.and_then(|time| Timespec::try_from(time).ok()).as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let all = self.files.drain(..).zip(self.labels.drain(..));
        Ok(all.filter(|(file, _)| !file.revents().is_empty()).map(|(_, label)| label).collect())
    }
}

/// Many descriptors that are watched for input at a cost that does not grow with their number. The set itself is
/// readable while any of them is. A descriptor leaves the set when it and all its copies are closed.
pub struct Watchlist(OwnedFd);

impl Watchlist {
    pub fn new() -> io::Result<Self> {
        Ok(Self(epoll::create(epoll::CreateFlags::CLOEXEC)?))
    }

    pub fn add(&self, file: impl AsFd, key: u64) -> io::Result<()> {
        Ok(epoll::add(&self.0, file, epoll::EventData::new_u64(key), epoll::EventFlags::IN)?)
    }

    /// Reports `file` once each time that it becomes readable or writable, not for as long as it is.
    pub fn add_changes(&self, file: impl AsFd, key: u64) -> io::Result<()> {
        let flags = epoll::EventFlags::IN | epoll::EventFlags::OUT | epoll::EventFlags::ET;
        Ok(epoll::add(&self.0, file, epoll::EventData::new_u64(key), flags)?)
    }

    /// Says whether `file`, which is on the list, is also watched for room to write.
    pub fn want_room(&self, file: impl AsFd, key: u64, wanted: bool) -> io::Result<()> {
        let flags = if wanted { epoll::EventFlags::IN | epoll::EventFlags::OUT } else { epoll::EventFlags::IN };
        Ok(epoll::modify(&self.0, file, epoll::EventData::new_u64(key), flags)?)
    }

    pub fn remove(&self, file: impl AsFd) -> io::Result<()> {
        Ok(epoll::delete(&self.0, file)?)
    }

    /// The keys of some that are readable now. Those that stay readable take turns.
    pub fn ready(&self) -> io::Result<Vec<u64>> {
        Ok(self.events()?.into_iter().map(|(key, _)| key).collect())
    }

    /// The same, with what each is ready for.
    pub fn events(&self) -> io::Result<Vec<(u64, Readiness)>> {
        let mut events = [std::mem::MaybeUninit::<epoll::Event>::uninit(); 64];
        let (ready, _) = epoll::wait(&self.0, &mut events, Some(&Timespec::default()))?;
        let room = epoll::EventFlags::OUT;
        let readiness = |flags: epoll::EventFlags| Readiness { input: flags != room, room: flags.contains(room) };
        Ok(ready.iter().map(|event| (event.data.u64(), readiness(event.flags))).collect())
    }
}

pub struct Readiness {
    /// Reading gives bytes, the end or an error.
    pub input: bool,
    pub room: bool,
}

impl AsFd for Watchlist {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// A descriptor that becomes readable after a time, and stays so until it is set again.
pub struct Alarm(OwnedFd);

impl Alarm {
    pub fn new() -> io::Result<Self> {
        Ok(Self(time::timerfd_create(time::TimerfdClockId::Monotonic, time::TimerfdFlags::CLOEXEC)?))
    }

    /// `None` turns it off.
    pub fn set(&self, after: Option<Duration>) -> io::Result<()> {
        // To the kernel, no time at all means off.
        let after = after.map_or(Duration::ZERO, |after| after.max(Duration::from_nanos(1)));
        let it_value = Timespec::try_from(after).map_err(io::Error::other)?;
        let once = time::Itimerspec { it_value, it_interval: Timespec::default() };
        Ok(time::timerfd_settime(&self.0, time::TimerfdTimerFlags::empty(), &once).map(drop)?)
    }
}

impl AsFd for Alarm {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub fn set_nonblocking(file: impl AsFd) -> io::Result<()> {
    Ok(rustix::io::ioctl_fionbio(file, true)?)
}
