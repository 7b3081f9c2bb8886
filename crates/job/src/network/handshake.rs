//! Three messages of fixed size by which both ends prove that they know a secret, without showing it.
//!
//! | From | Bytes |
//! |---|---|
//! | caller | magic (8), caller (16), callee (16), nonce (16), proof (32) |
//! | callee | nonce (16), proof (32) |
//! | caller | proof (32) |
//!
//! Each proof is the HMAC-SHA-256 of all the bytes before it. The first lets a stranger be dropped at once; the
//! others cover the other end's nonce, so they cannot be replayed. A caller that has several connections to one
//! callee sends the last message on only one.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use hmac_sha256::HMAC;
use rankwire_os::host;

use crate::Secret;

/// The last byte is the version of this handshake.
const MAGIC: &[u8; 8] = b"RNKWIRE\x01";
const PROOF: usize = 32;
const NONCE: usize = 16;

/// Where each message ends in the transcript.
const HELLO: usize = MAGIC.len() + 2 * Identity::SIZE + NONCE + PROOF;
const ANSWER: usize = HELLO + NONCE + PROOF;
const CONFIRMATION: usize = ANSWER + PROOF;

/// A process: a rank of a job, or a daemon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Identity {
    pub job: u64,
    pub rank: u32,
    /// Tells apart several connections between two processes. The caller chooses it, and both ends see it.
    pub line: u32,
}

impl Identity {
    const SIZE: usize = size_of::<u128>();

    pub const fn of(job: u64, rank: u32) -> Self {
        Self { job, rank, line: 0 }
    }

    fn to_bytes(self) -> [u8; Self::SIZE] {
        (u128::from(self.job) | u128::from(self.rank) << 64 | u128::from(self.line) << 96).to_le_bytes()
    }

    fn from_bytes(bytes: &[u8]) -> Self {
        let number = bytes.first_chunk().map_or(0, |&bytes| u128::from_le_bytes(bytes));
        Self { job: number as u64, rank: (number >> 64) as u32, line: (number >> 96) as u32 }
    }
}

/// One end of a handshake. Its steps fail with `WouldBlock` until they are done, and may be repeated till then.
pub struct Handshake {
    pub stream: TcpStream,
    secret: Secret,
    transcript: Vec<u8>,
    /// How much of the transcript has crossed the wire, either way.
    crossed: usize,
}

impl Handshake {
    pub fn caller(stream: TcpStream, secret: Secret, me: Identity, callee: Identity) -> io::Result<Self> {
        let me = Identity { line: callee.line, ..me };
        let transcript = [&MAGIC[..], &me.to_bytes(), &callee.to_bytes(), &host::random::<NONCE>()?].concat();
        let mut handshake = Self { stream, secret, transcript, crossed: 0 };
        handshake.prove();
        Ok(handshake)
    }

    pub fn callee(stream: TcpStream, secret: Secret) -> Self {
        Self { stream, secret, transcript: Vec::new(), crossed: 0 }
    }

    /// Whether the first message has got through.
    pub fn is_introduced(&self) -> bool {
        self.crossed >= HELLO
    }

    /// The caller's whole part.
    pub fn call(&mut self) -> io::Result<()> {
        self.send()?;
        self.receive(ANSWER)?;
        self.prove();
        // The socket is new, so there is room for this.
        self.send().map_err(io::Error::other)
    }

    /// The callee's whole part. Returns who has called.
    pub fn answer(&mut self, me: Identity) -> io::Result<Identity> {
        if self.transcript.len() < HELLO {
            self.receive(HELLO)?;
            let callee = Identity::from_bytes(&self.transcript[MAGIC.len() + Identity::SIZE..]);
            if !self.transcript.starts_with(MAGIC) || (callee.job, callee.rank) != (me.job, me.rank) {
                return Err(stranger());
            }
            self.transcript.extend(host::random::<NONCE>()?);
            self.prove();
        }
        self.send()?;
        self.receive(CONFIRMATION)?;
        Ok(Identity::from_bytes(&self.transcript[MAGIC.len()..]))
    }

    fn prove(&mut self) {
        self.transcript.extend(HMAC::mac(&self.transcript, self.secret.0));
    }

    fn send(&mut self) -> io::Result<()> {
        while self.crossed < self.transcript.len() {
            self.crossed += self.stream.write(&self.transcript[self.crossed..])?;
        }
        Ok(())
    }

    /// Reads up to `end` of the transcript, and no further, and checks the proof that ends there.
    fn receive(&mut self, end: usize) -> io::Result<()> {
        let missing = end - self.transcript.len();
        let outcome = (&self.stream).take(missing as u64).read_to_end(&mut self.transcript);
        self.crossed = self.transcript.len();
        if outcome? < missing {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "whoever listens there hung up"));
        }
        let (signed, proof) = self.transcript.split_last_chunk().ok_or_else(stranger)?;
        if HMAC::verify(signed, self.secret.0, proof) { Ok(()) } else { Err(stranger()) }
    }
}

fn stranger() -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, "another program answered")
}
