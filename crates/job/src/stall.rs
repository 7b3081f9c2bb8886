//! What a thread that has waited in MPI for a while tells its launcher, so that a hang can be explained.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Pulse {
    /// The thread is stalled, or something about its stall has changed.
    Stalled(Box<Stall>),
    /// It has just looked again, and nothing has changed.
    Still,
    Moving,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stall {
    /// The library's frames and then the program's, innermost first.
    pub inside: Vec<Frame>,
    pub outside: Vec<Frame>,
    pub awaits: Awaited,
    /// The first few messages that have arrived and match no receive.
    pub unreceived: Vec<Envelope>,
    /// What might end the wait although no other rank acts.
    pub doubt: Option<String>,
    /// How many of the program's threads may call MPI meanwhile, this one included.
    pub threads: u32,
    /// In `MPI_Finalize`, from where the process will never send again.
    pub finalizing: bool,
    /// How many collective operations it has begun on `MPI_COMM_WORLD`.
    pub world_collectives: u32,
    /// Grows with every packet that the process takes in.
    pub traffic: u64,
    /// What it has put on the network less what it has taken off. Over all processes, that is what is in transit.
    pub network_balance: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Awaited {
    #[default]
    Unknown,
    /// A blocking call's own send or receive.
    Message(Envelope),
    /// The first few of the process's pending sends and receives, the one that is waited for in front.
    Requests(Vec<Envelope>),
    Collective {
        comm: String,
        members: Members,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Members {
    World,
    /// Their ranks in the job.
    Listed(Vec<u32>),
    TooMany,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    pub outgoing: bool,
    /// The other end's rank in the job; `None` for any source, or if it cannot be told.
    pub peer: Option<u32>,
    /// `None` for any tag.
    pub tag: Option<u32>,
    pub context: u64,
    pub comm: String,
}

/// A return address, as an offset into a program or library.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub file: PathBuf,
    pub offset: u64,
}
