//! Moves messages: matching, the eager and rendezvous protocols, progress and waiting.
//!
//! The engine knows processes, contexts and buffers, but no communicators. All its state is in a few [`channel`]s,
//! each under its own lock; a context names its channel.

pub(crate) mod active;
mod background;
pub(crate) mod board;
mod cancel;
mod channel;
mod cpu;
pub(crate) mod damage;
mod detour;
mod envelope;
pub(crate) mod guests;
mod incoming;
mod links;
mod matching;
pub(crate) mod network;
mod operation;
mod outgoing;
mod process;
mod queue;
mod remote;
mod route;
mod sink;
pub mod stall;
mod task;
pub(crate) mod trace;
mod transfer;
mod wait;
mod wire;

pub(crate) use background::{mark_library_thread, start_progress_thread, stop_progress_thread};
pub(crate) use channel::{Channel, lock, try_lock};
pub use envelope::{Envelope, Pattern};
pub(crate) use operation::{OperationId, Slot, Work};
pub(crate) use outgoing::{Completion, Message};
pub(crate) use process::start;
pub use process::{crowded, me, node_of, place, wake};
pub use sink::Combine;
pub(crate) use task::{Reporting, block_on_channel, spawn};
pub use task::{Runs, block_on};
pub use transfer::{Transfer, multicast, receive, receive_combined, send};
pub(crate) use wait::{Waiter, drain, poll, poll_after_progress, wait_for};
