//! Packets between the processes of one node, through memory that they share.
//!
//! Each ordered pair of processes has, on each channel, a *lane*: a ring of cache lines in the reader's memory. Short
//! payloads travel in the lane. Longer ones lie in the writer's *pool* of chunks, and the lane says where.

mod alarm;
mod board;
mod boards;
mod doorbell;
mod endpoint;
mod fill;
mod guest;
mod lane;
mod link;
mod node;
mod pool;
mod presence;
mod ring;
mod segment;

pub use alarm::Ticket;
pub use board::{Board, Step};
pub use boards::Boards;
pub use endpoint::Endpoint;
pub use guest::{PairLanes, Seat};
pub use node::Node;
pub use presence::{Activity, Presence};

/// How many independent sets of lanes and pools a process has.
pub const CHANNELS: usize = 8;

/// What the lock-free modules are built on. The loom tests compile those modules against their own version of this.
mod sync {
    pub use rankwire_os::fence::heavy_across_processes as heavy_fence;
    pub use rankwire_os::futex;
    pub use std::sync::atomic::{AtomicU32, AtomicU64, Ordering, compiler_fence as light_fence, fence};
}
