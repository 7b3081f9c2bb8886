//! A socket between the leaders of two groups.

use std::io::{self, ErrorKind, Read};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use rankwire_job::control::VERSION;
use rankwire_job::frame;
use rankwire_os::local_socket::{self, FileReceiver};
use rankwire_os::poll::Wait;

use crate::comm::meeting::Line;
use crate::{Result, ensure, error};

/// Which end speaks first, so that two long messages cannot block each other.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Turn {
    First,
    Second,
}

/// It blocks, whether or not the socket does. Meanwhile the progress thread serves any peer that waits for us.
pub(super) struct Stream<S> {
    socket: S,
    pub deadline: Option<Instant>,
}

impl<S: AsFd> Stream<S> {
    pub fn new(socket: S) -> Self {
        Self { socket, deadline: None }
    }

    fn time_left(&self) -> io::Result<Option<Duration>> {
        let left = self.deadline.map(|due| due.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut));
        Ok(left.transpose()?)
    }

    fn write_all(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match local_socket::send_with_files(&self.socket, bytes, &[]) {
                Ok(sent) => bytes = &bytes[sent..],
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    Wait::default().writable(&self.socket, ()).at_most(self.time_left()?)?;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// The message that comes back may be larger than the socket's buffer only if the two ends take different turns.
    pub fn swap(&mut self, ours: &[u8], turn: Turn) -> io::Result<Vec<u8>> {
        let ours = frame::encode(&ours);
        if turn == Turn::First {
            self.write_all(&ours)?;
            return frame::read(self);
        }
        let theirs = frame::read(&mut *self)?;
        self.write_all(&ours).map(|()| theirs)
    }

    /// The first words, which are the same in every version. The result is the other end's version.
    pub fn greet(&mut self, turn: Turn) -> io::Result<Vec<u8>> {
        self.swap(VERSION.as_bytes(), turn)
    }

    /// For the rest of the meeting, once the greeting has given the other end's `version`.
    pub fn into_line<'a>(mut self, version: &[u8], turn: Turn) -> Result<Line<'a>>
    where
        S: 'a,
    {
        let version = String::from_utf8_lossy(version);
        ensure!(version == VERSION, Port, "the other job uses Rankwire {version}, but this one {VERSION}");
        self.deadline = None;
        let lost = |cause| error!(Port, "lost the connection to the other job: {cause}");
        Ok(Box::new(move |ours| self.swap(ours, turn).map_err(lost)))
    }
}

impl<S: AsFd> Read for Stream<S> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        while Wait::default().readable(&self.socket, ()).at_most(self.time_left()?)?.is_empty() {}
        FileReceiver::new(&self.socket).read(bytes)
    }
}
