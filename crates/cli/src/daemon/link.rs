//! A connection that carries control messages and never blocks.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};

use rankwire_job::frame;
use rankwire_os::poll::{Wait, set_nonblocking};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::protocol::CHUNK;

pub struct Link {
    input: File,
    /// `None` if `input` is a socket, which goes both ways.
    output: Option<File>,
    received: Vec<u8>,
    /// How much of `received` has been handed out.
    taken: usize,
    unsent: VecDeque<u8>,
    /// How many heartbeats are due since anything arrived.
    pub silence: u32,
}

impl Link {
    pub fn new(input: impl Into<OwnedFd>, output: Option<OwnedFd>) -> io::Result<Self> {
        let (input, output) = (File::from(input.into()), output.map(File::from));
        set_nonblocking(&input)?;
        output.as_ref().map_or(Ok(()), set_nonblocking)?;
        Ok(Self { input, output, received: Vec::new(), taken: 0, unsent: VecDeque::new(), silence: 0 })
    }

    fn output(&self) -> &File {
        self.output.as_ref().unwrap_or(&self.input)
    }

    pub fn watch<'a, Label: Copy>(&'a self, wait: &mut Wait<'a, Label>, label: Label) {
        wait.readable(&self.input, label);
        if !self.unsent.is_empty() {
            wait.writable(self.output(), label);
        }
    }

    /// Queues a message for [`Self::flush`].
    pub fn send(&mut self, message: &impl Serialize) {
        self.send_bytes(&frame::encode(message));
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.unsent.extend(bytes);
    }

    /// Sends what can be sent now, and tells whether that was all. A broken link is noticed by reading it.
    pub fn flush(&mut self) -> bool {
        while !self.unsent.is_empty() {
            match self.output().write(self.unsent.as_slices().0) {
                Ok(written) => drop(self.unsent.drain(..written)),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return false,
                Err(_) => self.unsent.clear(),
            }
        }
        true
    }

    /// Sends everything, unless the other end takes nothing for `patience`.
    pub fn finish(&mut self, patience: Option<std::time::Duration>) {
        let writable = |link: &Self| Wait::default().writable(link.output(), ()).at_most(patience);
        while !self.flush() && writable(self).is_ok_and(|ready| !ready.is_empty()) {}
    }

    /// Takes in what has arrived, and tells whether the link is still open.
    pub fn fill(&mut self) -> bool {
        self.received.drain(..std::mem::take(&mut self.taken));
        let before = self.received.len();
        // Bounded, so that one busy link cannot starve the others.
        let limit = 16 * CHUNK;
        let result = (&self.input).take(limit as u64).read_to_end(&mut self.received);
        if self.received.len() > before {
            self.silence = 0;
        }
        result.map_or_else(|error| error.kind() == io::ErrorKind::WouldBlock, |count| count == limit)
    }

    pub fn next_message<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let Some((message, length)) = frame::decode(&self.received[self.taken..])? else { return Ok(None) };
        self.taken += length;
        Ok(Some(message))
    }

    /// For the text that comes before the first message. Overlong lines are cut into pieces.
    pub fn next_line(&mut self) -> Option<String> {
        let rest = &self.received[self.taken..];
        let end = rest.iter().position(|&byte| byte == b'\n').or((rest.len() > CHUNK).then_some(CHUNK))?;
        self.taken += end + 1;
        Some(String::from_utf8_lossy(&rest[..end]).into_owned())
    }
}

impl AsFd for Link {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.input.as_fd()
    }
}
