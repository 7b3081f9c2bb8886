//! The tool interface (`MPI_T`): control variables, performance variables and events.
//!
//! It needs no job, so it works before MPI is initialised and after it is finalised. While a variable is started or a
//! callback registered, the engine reports every [`Happening`] to [`observe`].

pub mod control;
pub mod event;
pub mod performance;

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::comm::Comm;
use crate::group::Group;
use crate::{ContextId, PeerId, Rank, Tag};

pub(crate) use event::deliver;

/// A step in the life of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    SendBegun,
    SendEnded,
    ReceivePosted,
    ReceiveQueued,
    Unexpected,
    Matched,
    ReceiveEnded,
    Cancelled,
}

/// The other end of a message, as far as it is known.
#[derive(Clone, Copy)]
pub(crate) enum Partner {
    Process(PeerId),
    Rank(Rank),
    Any,
}

#[derive(Clone, Copy)]
pub(crate) struct Happening {
    pub stage: Stage,
    /// The same at all stages of one send or receive.
    pub operation: u64,
    pub context: ContextId,
    pub partner: Partner,
    pub tag: Option<Tag>,
    pub bytes: usize,
}

/// How full one channel is.
#[derive(Clone, Copy, Default)]
pub(crate) struct Levels {
    pub posted: usize,
    pub unexpected: usize,
    pub unexpected_bytes: usize,
    pub table_bytes: usize,
}

/// The communicator that a variable or an event is bound to, which the program may free meanwhile.
struct Binding {
    context: ContextId,
    peers: Group,
}

impl Binding {
    fn to(comm: &Comm) -> Self {
        Self { context: comm.context(), peers: comm.peers().clone() }
    }

    fn rank_of(&self, partner: Partner) -> Option<Rank> {
        match partner {
            Partner::Process(peer) => self.peers.rank_of(peer),
            Partner::Rank(rank) => Some(rank),
            Partner::Any => None,
        }
    }
}

/// Runs under a channel's lock. If a callback is now due, the result is how many are waiting; else 0.
pub(crate) fn observe(happening: &Happening, channel: usize, levels: Levels) -> usize {
    performance::count(happening, channel, levels);
    event::raise(happening)
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
