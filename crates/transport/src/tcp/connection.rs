//! One socket, and the bytes that it has not taken yet.

use super::burst::Tally;
use super::frame::{self, Decoder};
use crate::{GRAIN, Header, Payload};
use rankwire_os::tcp;
use std::io::{self, ErrorKind, IoSlice, IoSliceMut};
use std::net::{Shutdown, SocketAddr, TcpStream};

/// What a full socket leaves of a frame is copied, so frames shrink to this where that keeps happening.
const STEP: usize = 1024 * GRAIN;
/// A connection keeps no more memory than this between writes.
const KEPT: usize = 8 << 10;

pub struct Connection {
    pub stream: TcpStream,
    /// Of the other end, for messages.
    pub address: String,
    pub decoder: Decoder,
    /// What was read but is too short to decode.
    carry: ([u8; GRAIN], usize),
    /// Held packets, or what a full socket did not take; and how much of that has left since.
    unsent: Vec<u8>,
    written: usize,
    /// The socket is full, and nothing is accepted until `unsent` has left.
    pub blocked: bool,
    /// The limit, in whole steps, so that no frame ends within a grain.
    steps: usize,
    pub tally: Tally,
    /// Our latest frame was a farewell.
    pub parted: bool,
    /// Why writing failed. The connection is judged only once all that came before has been read.
    failure: Option<io::Error>,
}

impl Connection {
    pub fn new(stream: TcpStream) -> Self {
        tcp::unpace_if_local(&stream);
        let address = stream.peer_addr().map(|it| SocketAddr::new(it.ip().to_canonical(), it.port()).to_string());
        Self {
            stream,
            address: address.unwrap_or_else(|_| "it".into()),
            decoder: Decoder::default(),
            carry: ([0; GRAIN], 0),
            unsent: Vec::new(),
            written: 0,
            blocked: false,
            steps: 4,
            tally: Tally::default(),
            parted: false,
            failure: None,
        }
    }

    /// The longest payload of the next frame.
    pub fn limit(&self) -> usize {
        self.steps * STEP
    }

    pub fn unsent(&self) -> usize {
        self.unsent.len() - self.written
    }

    /// Copies a whole packet, to leave with the next write.
    #[inline]
    pub fn hold(&mut self, header: &Header, payload: &Payload<'_>) {
        self.unsent.extend_from_slice(&frame::head(header, payload.size()));
        let start = self.unsent.len();
        self.unsent.resize(start + payload.size(), 0);
        payload.buffer.pack(payload.start, &mut self.unsent[start..]);
        self.parted = false;
    }

    pub fn hold_farewell(&mut self) {
        self.unsent.extend(frame::farewell());
        self.parted = true;
    }

    /// Writes what is unsent, as far as the socket takes it.
    pub fn flush(&mut self) {
        if self.unsent() != 0 {
            let outcome = tcp::send(&self.stream, &[IoSlice::new(&self.unsent[self.written..])]);
            self.written += self.taken(outcome, self.unsent());
        }
        self.tidy();
    }

    /// Writes what is held and then a frame, straight from `bytes`. What the socket does not take is copied.
    pub fn write(&mut self, header: &Header, bytes: &[u8]) {
        let (head, held) = (frame::head(header, bytes.len()), self.unsent());
        let parts = [&self.unsent[self.written..], &head, bytes].map(IoSlice::new);
        let outcome = tcp::send(&self.stream, &parts);
        let taken = self.taken(outcome, held + head.len() + bytes.len());
        self.written += taken.min(held);
        let taken = taken.saturating_sub(held);
        self.unsent.extend_from_slice(&head[taken.min(head.len())..]);
        self.unsent.extend_from_slice(&bytes[taken.saturating_sub(head.len())..]);
        self.parted = false;
        self.tidy();
        if self.blocked {
            self.steps = self.steps.div_ceil(4);
        } else if bytes.len() == self.limit() {
            self.steps = (self.steps + 1).min(frame::LONGEST / STEP);
        }
    }

    /// How many of `offered` bytes a write has got rid of.
    fn taken(&mut self, outcome: io::Result<usize>, offered: usize) -> usize {
        match outcome {
            Ok(taken) => taken,
            Err(error) if is_passing(&error) => 0,
            Err(error) => {
                // Shutting down makes the socket readable, whatever the error was.
                let _ = self.stream.shutdown(Shutdown::Both);
                self.failure.get_or_insert(error);
                offered
            }
        }
    }

    fn tidy(&mut self) {
        self.blocked = self.unsent() != 0;
        if !self.blocked {
            self.written = 0;
            self.unsent.clear();
            self.unsent.shrink_to(KEPT);
        }
    }

    /// Keeps the end of a read for the next.
    pub fn carry(&mut self, bytes: &[u8]) {
        self.carry.0[..bytes.len()].copy_from_slice(bytes);
        self.carry.1 = bytes.len();
    }

    /// Fills `first`, which is longer than a grain, and then `then` with what was carried and what has come. Gives how
    /// much, or `None` if nothing is new.
    #[inline]
    pub fn read(&mut self, first: &mut [u8], then: &mut [u8]) -> io::Result<Option<usize>> {
        let (front, rest) = first.split_at_mut(self.carry.1);
        let count = if then.is_empty() { 1 } else { 2 };
        match tcp::receive(&self.stream, &mut [IoSliceMut::new(rest), IoSliceMut::new(then)][..count]) {
            Ok(0) => Err(self.failure.take().unwrap_or_else(|| io::Error::other("it was closed at the other end"))),
            Ok(size) => {
                front.copy_from_slice(&self.carry.0[..front.len()]);
                Ok(Some(std::mem::take(&mut self.carry.1) + size))
            }
            Err(error) if is_passing(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn is_passing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Read;
    use std::net::TcpListener;

    #[test]
    fn frames_end_at_grains_however_often_the_socket_fills() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut connection = Connection::new(TcpStream::connect(listener.local_addr().unwrap()).unwrap());
        let (mut other, _) = listener.accept().unwrap();
        [&connection.stream, &other].iter().for_each(|stream| stream.set_nonblocking(true).unwrap());
        let mut bytes = vec![0; frame::LONGEST];
        for _ in 0..20 {
            while !connection.blocked {
                assert_eq!(connection.limit() % GRAIN, 0);
                connection.write(&Header::default(), &bytes[..connection.limit()]);
            }
            while other.read(&mut bytes).is_ok() || connection.blocked {
                connection.flush();
            }
        }
    }
}
