//! Moving packets between two processes, knowing nothing of MPI.
//!
//! A transport delivers the packets from one endpoint to another reliably and in order. It never blocks: a send takes
//! as much of a payload as it has room for, and the caller offers the rest later.

pub mod ofi;
mod packet;
pub mod remote;
pub mod shm;
pub mod tcp;

pub use packet::{GRAIN, Header, Packet, Payload, Peer};
