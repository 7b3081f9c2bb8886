//! What a rank and the daemon of its node say to each other.
//!
//! The rank connects, sends a [`Hello`] and is sent a [`Greeting`]. From then on it sends [`Request`]s, and waits for
//! the [`Reply`] to those that have one before it sends another that has.

use serde::{Deserialize, Serialize};

use crate::Description;
use crate::service::Service;
use crate::stall::Pulse;

/// Launcher, daemons and library must all have the same one.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The variable that tells a rank whom to ask: `SOCKET:TICKET`.
pub const VARIABLE: &str = "RANKWIRE_DAEMON";

/// This and [`Greeting::Refused`] never change, so that any two versions can tell that they differ.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    pub version: String,
    /// Which of the daemon's processes this is.
    pub ticket: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Greeting {
    Refused(String),
    /// The caller is a child of a process that has joined as this rank, so it is a job of its own.
    Alone,
    /// Comes with two descriptors: the node's memory, and a pipe that the daemon holds open as long as it lives.
    Welcome {
        rank: u32,
        app_number: u32,
        description: Description,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Put {
        key: String,
        value: Vec<u8>,
    },
    /// Has a reply, which comes once `rank` has put the key or has ended.
    Get {
        rank: u32,
        key: String,
    },
    /// Has a reply, from `mpirun`.
    Service(Service),
    Abort {
        code: i32,
    },
    /// The process may now exit without harm to the others.
    Finalize,
    /// Takes back `Finalize`.
    Resume,
    /// Its reply comes with a socket, on which [`Departure`]s arrive.
    Watch,
    /// From the thread with this number.
    Pulse(u64, Pulse),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    Failed(String),
    Value(Vec<u8>),
}

/// Under fault tolerance: a process has ended, and will not touch shared memory again.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Departure {
    /// The id of its job.
    pub job: u64,
    pub rank: u32,
    /// Otherwise it had finalized. Those are told of only once some process has failed.
    pub failed: bool,
}
