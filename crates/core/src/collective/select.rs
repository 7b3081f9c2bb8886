//! Which algorithm to use: tables over the fabric, the number of members and the length, on all of which the members
//! agree. The first row that matches counts.
//!
//! Rows for two ranks and for crowds are measured. Those for many cores and for networks come from the simulator:
//! `docs/design/collectives.md` says how to run its survey.

use super::operation::{allgather, allreduce, alltoall, barrier, bcast, gather, reduce, reduce_scatter, scan, scatter};
use super::plan::Fabric::{Cores, Crowd, Network};
use super::plan::Hierarchy;
use super::team::Team;
use super::vector::Piece;
use super::wire::Wire;

const K: usize = 1 << 10;
const M: usize = 1 << 20;

/// Writes a table, in which a row's last column is an upper limit on the length.
macro_rules! table {
    ($team:expr, $len:expr; $($fabric:pat, $members:pat, $limit:expr => $choice:expr,)+ _ => $otherwise:expr,) => {
        $team.wire().choose(match ($team.fabric(), $team.size()) {
            $(($fabric, $members) if $len <= $limit => $choice,)+
            _ => $otherwise,
        })
    };
}

const ANY: usize = isize::MAX as usize;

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
    if team.fabric() == Network { 4 * M } else { ANY }
}

#[inline]
pub fn barrier(team: Team<'_, impl Wire>) -> barrier::Algorithm {
    use barrier::Algorithm::*;
    table! { team, 0;
        _, ..=2, ANY => Dissemination { radix: 2 },
        Crowd, _, ANY => Central,
        Cores, ..=8, ANY => Dissemination { radix: 8 },
        _ => Dissemination { radix: 4 },
    }
}

#[inline]
pub fn bcast(team: Team<'_, impl Wire>, len: usize) -> bcast::Algorithm {
    use bcast::Algorithm::*;
    table! { team, len;
        _, ..=2, ANY => Direct,
        Cores, 33.., K => Tree { radix: 8 },
        Cores | Crowd, _, ANY => Direct,
        Network, _, 2 * K => Tree { radix: 4 },
        Network, _, 16 * K * team.size() => Tree { radix: 2 },
        _ => ScatterRing,
    }
}

#[inline]
pub fn reduce(team: Team<'_, impl Wire>, len: usize) -> reduce::Algorithm {
    use reduce::Algorithm::*;
    table! { team, len;
        _, ..=2, ANY => Direct,
        Crowd, _, 64 * K => Direct,
        Crowd, _, ANY => Owners,
        Cores, ..=8, 2 * K => Direct,
        _, _, 2 * K => Tree { radix: 4 },
        Cores, _, 4 * K * team.size() => Tree { radix: 2 },
        Cores, _, ANY => Owners,
        Network, _, 32 * K => Tree { radix: 2 },
        _ => Allreduce,
    }
}

#[inline]
pub fn allreduce(team: Team<'_, impl Wire>, len: usize, commutative: bool) -> allreduce::Algorithm {
    use allreduce::Algorithm::*;
    table! { team, len;
        _, 2, ANY => Swap,
        Crowd, 3.., ANY => Owners { most: len.div_ceil(32 * K) },
        Cores, ..=8, 256 => Everyone,
        Cores, _, 2 * K => Doubling,
        Cores, 17.., 2 * K * team.size() => Halving,
        Cores, _, ANY => Owners { most: team.size() },
        Network, _, 8 * K => Doubling,
        Network, _, if commutative { 32 * K * team.size() } else { ANY } => Halving,
        _ => Ring,
    }
}

#[inline]
pub fn reduce_scatter(team: Team<'_, impl Wire>, total: usize) -> reduce_scatter::Algorithm {
    use reduce_scatter::Algorithm::*;
    table! { team, total;
        _, ..=4, ANY => Direct,
        Cores, ..=16, ANY => Direct,
        Cores | Crowd, _, K * team.size() => Allreduce,
        Network, _, 4 * K * team.size() => Allreduce,
        _ => Direct,
    }
}

#[inline]
pub fn scan(team: Team<'_, impl Wire>, len: usize) -> scan::Algorithm {
    use scan::Algorithm::*;
    table! { team, len;
        _, ..=3, ANY => Chain,
        Crowd, _, ANY => Chain,
        _, _, 16 * K * team.size() => Doubling,
        _ => Chain,
    }
}

#[inline]
pub fn gather(team: Team<'_, impl Wire>, each: usize) -> gather::Algorithm {
    use gather::Algorithm::*;
    table! { team, each;
        Cores, 65.., 256 => Tree { radix: 8 },
        Network, 17.., K => Tree { radix: 4 },
        _ => Direct,
    }
}

#[inline]
pub fn scatter(team: Team<'_, impl Wire>, each: usize) -> scatter::Algorithm {
    use scatter::Algorithm::*;
    table! { team, each;
        Cores, 65.., 256 => Tree { radix: 8 },
        Network, 17.., K => Tree { radix: 4 },
        _ => Direct,
    }
}

/// Whether the nodes' leaders speak for their ranks. Long blocks go round a ring, which also crosses each link once.
#[inline]
pub fn allgather_by_node(team: Team<'_, impl Wire>, total: usize) -> bool {
    team.plan().has_consecutive_nodes() && (1..=4 * M).contains(&total)
}

#[inline]
pub fn allgather(team: Team<'_, impl Wire>, total: usize) -> allgather::Algorithm {
    use allgather::Algorithm::*;
    table! { team, total;
        _, ..=2, ANY => Direct,
        Crowd, 5.., (4 * K * team.size()).min(M) => Central,
        Cores, 17.., 256 * team.size() => Bruck,
        Cores | Crowd, _, ANY => Direct,
        Network, _, (16 * K * team.size()).min(4 * M) => Bruck,
        _ => Ring,
    }
}

#[inline]
pub fn alltoall(team: Team<'_, impl Wire>, each: usize) -> alltoall::Algorithm {
    use alltoall::Algorithm::*;
    table! { team, each;
        Crowd, 8..=128, 64 => Central,
        Cores | Crowd, 33.., 64 => Bruck,
        Network, 9.., 512 => Bruck,
        _ => Direct,
    }
}
