//! Point-to-point communication.

mod buffered;
mod exchange;
mod probe;
mod receive;
mod send;

pub use buffered::{Attachment, SendBuffer};
pub use exchange::{exchange, exchange_in_place, start_exchange, start_exchange_in_place};
pub use probe::{Message, matched_probe, probe};
pub use receive::Receive;
pub use send::{Mode, Send};

use crate::comm::Comm;
use crate::{Error, Rank, Result, error};

#[inline(always)]
pub(crate) fn check_peer(comm: &Comm, rank: Rank, role: &str) -> Result<Rank> {
    #[cold]
    fn outside(comm: &Comm, rank: Rank, role: &str) -> Error {
        let group = if comm.is_inter() { "remote group" } else { "communicator" };
        error!(Rank, "the {role} is rank {}, but the {group} has only {}", rank.0, comm.peer_count())
    }
    if rank.0 < comm.peer_count() { Ok(rank) } else { Err(outside(comm, rank, role)) }
}
