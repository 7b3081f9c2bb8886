//! The standard streams of this node's ranks.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, PipeWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};

use rankwire_os::poll::{Wait, Watchlist, set_nonblocking};
use rankwire_os::terminal;

use crate::protocol::{CHUNK, OUTPUT_WINDOW, RankId, Report, Source, Stream};

/// More than a pipe or a terminal holds, so reading this much gets all that a process wrote before it ended.
const BACKLOG: usize = 1 << 20;

pub struct Outputs {
    /// By twice the rank's ticket, plus one for standard error.
    open: HashMap<u64, (Source, File)>,
    watchlist: Watchlist,
    /// Sent, and not yet written by `mpirun`.
    in_flight: usize,
    buffer: Vec<u8>,
}

fn key(ticket: u32, stream: Stream) -> u64 {
    u64::from(ticket) * 2 + stream as u64
}

impl Outputs {
    pub fn new() -> io::Result<Self> {
        Ok(Self { open: HashMap::new(), watchlist: Watchlist::new()?, in_flight: 0, buffer: vec![0; CHUNK] })
    }

    /// Standard output is a terminal, which makes C write each line at once; a pipe if the system has none left.
    pub fn attach(&mut self, command: &mut Command, ticket: u32, who: RankId, merged: bool) -> io::Result<()> {
        let pipe = || io::pipe().map(|(reader, writer)| (OwnedFd::from(reader), OwnedFd::from(writer)));
        let mut keep = |stream, (reader, writer): (OwnedFd, OwnedFd)| {
            set_nonblocking(&reader)?;
            self.watchlist.add(&reader, key(ticket, stream))?;
            self.open.insert(key(ticket, stream), ((who, stream), reader.into()));
            io::Result::Ok(writer)
        };
        let out = keep(Stream::Out, terminal::pipe().or_else(|_| pipe())?)?;
        command.stderr(if merged { out.try_clone()? } else { keep(Stream::Error, pipe()?)? }).stdout(out);
        Ok(())
    }

    pub fn watch<'a, Label>(&'a self, wait: &mut Wait<'a, Label>, label: Label) {
        if self.in_flight < OUTPUT_WINDOW {
            wait.readable(&self.watchlist, label);
        }
    }

    pub fn written(&mut self, bytes: usize) {
        self.in_flight = self.in_flight.saturating_sub(bytes);
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn forward(&mut self, reports: &mut Vec<Report>) -> io::Result<()> {
        for key in self.watchlist.ready()? {
            self.read(key, CHUNK, reports);
        }
        Ok(())
    }

    /// Forwards what one rank has written so far, however far behind `mpirun` is.
    pub fn catch_up(&mut self, ticket: u32, reports: &mut Vec<Report>) {
        for stream in [Stream::Out, Stream::Error] {
            self.read(key(ticket, stream), BACKLOG, reports);
        }
    }

    pub fn catch_up_all(&mut self, reports: &mut Vec<Report>) {
        for key in self.open.keys().copied().collect::<Vec<_>>() {
            self.read(key, BACKLOG, reports);
        }
    }

    fn read(&mut self, key: u64, limit: usize, reports: &mut Vec<Report>) {
        let Some((source, file)) = self.open.get_mut(&key) else { return };
        let (source, mut bytes) = (*source, Vec::new());
        let ended = loop {
            match file.read(&mut self.buffer) {
                Ok(count @ 1..) => bytes.extend_from_slice(&self.buffer[..count]),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break false,
                _ => break true,
            }
            if bytes.len() >= limit {
                break false;
            }
        };
        self.in_flight += bytes.len();
        if !bytes.is_empty() {
            reports.push(Report::Output(source, bytes));
        }
        if ended {
            self.open.remove(&key);
            reports.push(Report::Output(source, Vec::new()));
        }
    }
}

/// Feeds `mpirun`'s standard input, a chunk at a time, to the ranks that read it.
#[derive(Default)]
pub struct Inputs {
    /// Each with how much of the chunk it has taken.
    readers: Vec<(PipeWriter, usize)>,
    chunk: Option<Vec<u8>>,
}

impl Inputs {
    pub fn attach(&mut self, command: &mut Command, reads: bool) -> io::Result<()> {
        if reads {
            let (reader, writer) = io::pipe()?;
            set_nonblocking(&writer)?;
            self.readers.push((writer, 0));
            command.stdin(reader);
        } else {
            command.stdin(Stdio::null());
        }
        Ok(())
    }

    pub fn offer(&mut self, chunk: Vec<u8>) {
        self.readers.iter_mut().for_each(|(_, taken)| *taken = 0);
        self.chunk = Some(chunk);
    }

    pub fn watch<'a, Label: Copy>(&'a self, wait: &mut Wait<'a, Label>, label: Label) {
        let length = self.chunk.as_ref().map_or(0, Vec::len);
        for (pipe, _) in self.readers.iter().filter(|(_, taken)| *taken < length) {
            wait.writable(pipe, label);
        }
    }

    /// Writes what the ranks will take, and reports when they all have the chunk.
    pub fn feed(&mut self) -> Option<Report> {
        let chunk = self.chunk.as_ref()?;
        self.readers.retain_mut(|(pipe, taken)| match pipe.write(&chunk[*taken..]) {
            Ok(written) => {
                *taken += written;
                !chunk.is_empty()
            }
            Err(error) => error.kind() == io::ErrorKind::WouldBlock,
        });
        let all_have_it = self.readers.iter().all(|(_, taken)| *taken == chunk.len());
        self.chunk.take_if(|_| all_have_it).map(|_| Report::InputTaken { wants_more: !self.readers.is_empty() })
    }
}
