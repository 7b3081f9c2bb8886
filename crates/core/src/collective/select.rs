//! Which algorithm to use: tables over the fabric, the number of members and the length, on all of which the members
//! agree. The first row that matches counts.
//!
//! The rows for many cores and for networks come from the simulator. `docs/design/collectives.md` says how to run its
//! survey, and what was timed.

use rankwire_transport::shm::Board;

use super::operation::{allgather, allreduce, alltoall, barrier, bcast, gather, reduce, reduce_scatter, scan, scatter};
use super::plan::Fabric::{Cores, Crowd, Network};
use super::plan::Hierarchy;
use super::posted::Posts;
use super::posted::reducing::Stages;
use super::team::Team;
use super::vector::Piece;
use super::wire::Wire;

const K: usize = 1 << 10;
const M: usize = 1 << 20;

/// Short data follows the caches. For long data, a node's ranks do better to work all at once.
#[inline]
pub fn hierarchy<'a>(team: Team<'a, impl Wire>, len: usize) -> Hierarchy<'a> {
    if len <= 4 * K { team.plan().by_cache() } else { team.plan().by_node() }
}

/// A hierarchy does not keep the ranks in order.
#[inline]
pub fn reduction_hierarchy<'a>(team: Team<'a, impl Wire>, piece: Piece<'_>) -> Hierarchy<'a> {
    if piece.reduction.commutative() { hierarchy(team, piece.len()) } else { team.plan().flat() }
}

/// How much of a vector is reduced at a time. The two sides of an intercommunicator differ in size, yet must agree.
#[inline]
pub fn reduction_piece(team: Team<'_, impl Wire>) -> usize {
    match (team.fabric(), team.size()) {
        _ if team.remote().is_some() => M,
        (Network, 9..) => 4 * M,
        (_, members) => (members * 128 * K).clamp(512 * K, 4 * M),
    }
}

/// How much of each rank's share of a reduce-scatter is reduced at a time.
pub const SHARE_PIECE: usize = 256 * K;

pub const SCAN_PIECE: usize = 64 * K;

#[inline]
pub fn bcast_piece(team: Team<'_, impl Wire>) -> usize {
    if team.fabric() == Network { 4 * M } else { usize::MAX }
}

#[inline]
pub fn barrier(team: Team<'_, impl Wire>) -> barrier::Algorithm {
    use barrier::Algorithm::*;
    team.wire().choose(match (team.fabric(), team.size()) {
        (_, ..=2) => Dissemination { radix: 2 },
        (Crowd, _) => Central,
        (_, p @ ..=6) => Dissemination { radix: p },
        _ => Dissemination { radix: 4 },
    })
}

#[inline]
pub fn bcast(team: Team<'_, impl Wire>, len: usize) -> bcast::Algorithm {
    use bcast::Algorithm::*;
    team.wire().choose(match (team.fabric(), team.size()) {
        (_, ..=2) => Direct,
        (Cores, p @ 13..) if len <= 64 * p => Tree { radix: 4 },
        (Cores | Crowd, _) => Direct,
        (Network, _) if len <= 2 * K => Tree { radix: 4 },
        (Network, p) if len <= 12 * K * p.min(96) => Tree { radix: 2 },
        _ => ScatterRing,
    })
}

/// In shared memory all choices take the members one by one, as a board does.
#[inline]
pub fn reduce(team: Team<'_, impl Wire>, len: usize) -> reduce::Algorithm {
    use reduce::Algorithm::*;
    team.wire().choose(match (team.fabric(), team.size()) {
        (_, ..=2) => Direct,
        (Crowd, _) if len <= 64 * K => Direct,
        (Cores, p) if len * p <= 12 * K => Direct,
        (Network, _) if len <= 2 * K => Tree { radix: 4 },
        (Network, _) if len <= 64 * K => Tree { radix: 2 },
        // Beyond this, a connection to every other member costs more than it gains.
        (Network, 33..) => Allreduce,
        _ => Owners,
    })
}

/// In shared memory all choices take the members one by one, as a board does.
#[inline]
pub fn allreduce(team: Team<'_, impl Wire>, len: usize, commutative: bool) -> allreduce::Algorithm {
    use allreduce::Algorithm::*;
    team.wire().choose(match (team.fabric(), team.size()) {
        (_, 2) => Swap,
        (Crowd, _) => Owners { most: len.div_ceil(32 * K) },
        (Cores, p @ ..=8) if len * p <= 2 * K => Everyone,
        (Cores, _) => Owners { most: len.div_ceil(256) },
        (Network, p @ ..=7) if len * p <= 24 * K => Everyone,
        (Network, _) if len <= 12 * K => Doubling,
        (Network, p @ ..=7) => Owners { most: p },
        (Network, p) if len <= 16 * K * p || !commutative => Halving,
        _ => Ring,
    })
}

#[inline]
pub fn reduce_scatter(team: Team<'_, impl Wire>, total: usize) -> reduce_scatter::Algorithm {
    use reduce_scatter::Algorithm::*;
    team.wire().choose(match (team.fabric(), team.size()) {
        (_, ..=4) | (Cores | Network, ..=8) => Direct,
        (Cores, p) if total <= 256 * p => Allreduce,
        (Crowd, p) if total <= K * p => Allreduce,
        (Network, p) if total <= 512 * p => Allreduce,
        _ => Direct,
    })
}

#[inline]
pub fn scan(team: Team<'_, impl Wire>, len: usize) -> scan::Algorithm {
    use scan::Algorithm::*;
    team.wire().choose(match (team.fabric(), team.size()) {
        (_, ..=2) | (Crowd, _) => Chain,
        (_, p) if len <= 4 * K * p => Doubling,
        _ => Chain,
    })
}

#[inline]
pub fn gather(team: Team<'_, impl Wire>, each: usize) -> gather::Algorithm {
    use gather::Algorithm::*;
    team.wire().choose(match (team.fabric(), team.size()) {
        (Cores, 33..) if each <= 128 => Tree { radix: 4 },
        (Network, 17..) if each <= 2 * K => Tree { radix: 4 },
        _ => Direct,
    })
}

#[inline]
pub fn scatter(team: Team<'_, impl Wire>, each: usize) -> scatter::Algorithm {
    use scatter::Algorithm::*;
    team.wire().choose(match (team.fabric(), team.size()) {
        (Cores, 33..) if each <= 128 => Tree { radix: 4 },
        (Network, 17..) if each <= 2 * K => Tree { radix: 4 },
        _ => Direct,
    })
}

/// Whether the nodes' leaders speak for their ranks. Long blocks go round a ring, which also crosses each link once.
#[inline]
pub fn allgather_by_node(team: Team<'_, impl Wire>, total: usize) -> bool {
    team.plan().has_consecutive_nodes() && (1..=4 * M).contains(&total)
}

#[inline]
pub fn allgather(team: Team<'_, impl Wire>, total: usize) -> allgather::Algorithm {
    use allgather::Algorithm::*;
    team.wire().choose(match (team.fabric(), team.size()) {
        (_, ..=3) => Direct,
        (Crowd, p @ 5..) if total <= (4 * K * p).min(M) => Central,
        (Cores, p @ 9..) if total <= 256 * p => Bruck,
        (Cores | Crowd, _) => Direct,
        (Network, ..=6) if total <= 32 * K => Direct,
        (Network, p) if total <= (16 * K * p).min(4 * M) => Bruck,
        _ => Ring,
    })
}

#[inline]
pub fn alltoall(team: Team<'_, impl Wire>, each: usize) -> alltoall::Algorithm {
    use alltoall::Algorithm::*;
    team.wire().choose(match (team.fabric(), team.size()) {
        (Crowd, 8..=128) if each <= 64 => Central,
        (Cores | Crowd, 33..) if each <= 64 => Bruck,
        (Network, 9..) if each <= 512 => Bruck,
        _ => Direct,
    })
}

/// Between two ranks, messages carry longer data better than a board: they overlap the two copies more finely.
const POSTED_BY_TWO: usize = 2 * K;

/// The board, if it is to carry a block of this length from each member that has one.
#[inline(always)]
pub fn posted_move<'a, W: Wire>(team: Team<'a, W>, len: usize) -> Option<Posts<'a, W>> {
    Posts::of(team).filter(|_| team.size() > 2 || len <= POSTED_BY_TWO)
}

/// Longer blocks would take many rounds, each of which waits for everybody.
#[inline(always)]
pub fn posted_alltoall<'a, W: Wire>(team: Team<'a, W>, each: usize) -> Option<Posts<'a, W>> {
    posted_move(team, each).filter(|_| each * team.size() <= 4 * Board::LONGEST)
}

/// In a larger team, reading everybody's post costs more than a second step.
#[inline(always)]
pub fn posted_barrier<'a, W: Wire>(team: Team<'a, W>) -> Option<Posts<'a, W>> {
    Posts::of(team).filter(|_| team.size() <= 256)
}

#[inline(always)]
pub fn posted_reduction<'a, W: Wire>(
    team: Team<'a, W>,
    piece: Piece<'_>,
    for_all: bool,
) -> Option<(Posts<'a, W>, Stages)> {
    let posts = posted_move(team, piece.len()).filter(|_| piece.unit() <= Board::LONGEST)?;
    let read = piece.len().max(64) * team.size();
    let stages = match (team.fabric(), team.size()) {
        (_, 2) => Stages::One,
        (Crowd, _) if read <= if for_all { 16 * K } else { M } => Stages::One,
        (Cores, _) if read <= 8 * K => Stages::One,
        _ => Stages::Two,
    };
    Some((posts, team.wire().choose(stages)))
}

/// Among how many members a posted vector is shared out.
#[inline]
pub fn posted_owners(team: Team<'_, impl Wire>, len: usize) -> usize {
    len.div_ceil(if team.fabric() == Crowd { 4 * K } else { 256 }).min(team.size())
}

/// How much a member posts at a time while others read what it posted before.
#[inline]
pub fn posted_piece(team: Team<'_, impl Wire>) -> usize {
    if team.fabric() == Crowd { Board::LONGEST } else { 16 * K }
}
