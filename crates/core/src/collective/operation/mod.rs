//! One file for each operation: its arguments, how it is composed across nodes or sides, and its algorithms.
//!
//! In the costs, p is the number of members and n the bytes that one of them holds.

pub(super) mod allgather;
pub(super) mod allreduce;
pub(super) mod alltoall;
pub(super) mod barrier;
pub(super) mod bcast;
pub(super) mod gather;
mod neighbor;
pub(super) mod reduce;
pub(super) mod reduce_scatter;
pub(super) mod scan;
pub(super) mod scatter;

pub use allgather::Allgather;
pub use allreduce::Allreduce;
pub use alltoall::Alltoall;
pub use barrier::Barrier;
pub use bcast::Bcast;
pub use gather::Gather;
pub use neighbor::NeighborExchange;
pub use reduce::Reduce;
pub use reduce_scatter::{ReduceScatter, Shares};
pub use scan::{Exscan, Scan};
pub use scatter::Scatter;
