//! What a rank knows of its job.

use std::fmt;
use std::num::NonZeroU32;

use rankwire_os::topology::{Cpu, Level};
use serde::{Deserialize, Serialize};

/// The part that is the same for all ranks of a node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub id: u64,
    pub secret: Secret,
    pub size: u32,
    pub universe_size: u32,
    pub nodes: NodeMap,
    /// The ranks of this node, ascending.
    pub local_ranks: Vec<u32>,
    /// Where each of `local_ranks` runs.
    pub places: Vec<Place>,
    /// Whether this node has more ranks than usable CPUs.
    pub crowded: bool,
}

/// The hardware groups that a rank is confined to. Ranks with equal numbers share the group, and so do all ranks
/// that are not confined to one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub package: u32,
    pub numa: u32,
    /// The last-level cache.
    pub cache: u32,
}

impl Place {
    /// The number of a rank that may run in several groups.
    pub const SEVERAL: u32 = u32::MAX;

    /// The place of a rank that may run on `cpus`.
    pub fn of(cpus: &[Cpu]) -> Self {
        let group = |level: Level| match cpus {
            [first, rest @ ..] if rest.iter().all(|cpu| cpu[level as usize] == first[level as usize]) => {
                first[level as usize]
            }
            _ => Self::SEVERAL,
        };
        Self { package: group(Level::Package), numa: group(Level::Numa), cache: group(Level::L3) }
    }
}

/// Known only to the processes of one job; whoever proves to know it is let in.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret(pub [u8; 32]);

impl Secret {
    pub fn new() -> std::io::Result<Self> {
        rankwire_os::host::random().map(Self)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Secret(..)")
    }
}

/// The node of every rank. Its size does not depend on the job's when ranks are dealt in blocks or in turn.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeMap(Vec<Stretch>);

/// From `first_rank` on, `per_node` ranks go to each of `nodes` consecutive nodes, round and round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Stretch {
    first_rank: u32,
    first_node: u32,
    nodes: NonZeroU32,
    per_node: NonZeroU32,
}

impl Stretch {
    fn node_of(&self, rank: u32) -> u32 {
        self.first_node.wrapping_add(rank.wrapping_sub(self.first_rank) / self.per_node % self.nodes)
    }
}

impl NodeMap {
    /// From the node of each rank in turn.
    pub fn new(node_of: &[u32]) -> Self {
        let mut stretches = Vec::new();
        let mut first_rank = 0;
        while let rest @ &[first_node, ..] = &node_of[first_rank as usize..] {
            let per_node = rest.iter().take_while(|&&node| node == first_node).count();
            let full = |&(node, block): &(u32, &[u32])| block.iter().all(|&other| other == node);
            let nodes = (first_node..).zip(rest.chunks(per_node)).take_while(full).count();
            let [nodes, per_node] =
                [nodes, per_node].map(|count| NonZeroU32::new(count as u32).expect("the first rank counts"));
            let stretch = Stretch { first_rank, first_node, nodes, per_node };
            first_rank +=
                (first_rank..).zip(rest).take_while(|&(rank, &node)| stretch.node_of(rank) == node).count() as u32;
            stretches.push(stretch);
        }
        Self(stretches)
    }

    /// An empty map has every rank on node 0.
    pub fn node_of(&self, rank: u32) -> u32 {
        let begun = self.0.partition_point(|stretch| stretch.first_rank <= rank);
        self.0[..begun].last().map_or(0, |stretch| stretch.node_of(rank))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_small_assignment_is_reproduced() {
        for code in 0..3u32.pow(8) {
            let nodes: Vec<u32> = (0..8).map(|digit| code / 3u32.pow(digit) % 3).collect();
            let map = NodeMap::new(&nodes);
            assert_eq!((0..8).map(|rank| map.node_of(rank)).collect::<Vec<_>>(), nodes);
        }
    }

    #[test]
    fn regular_assignments_take_one_entry() {
        for node_of in [|rank: u32| rank / 128, |rank| rank % 77, |rank| rank / 4 % 9] {
            assert_eq!(NodeMap::new(&(0..10_000).map(node_of).collect::<Vec<u32>>()).0.len(), 1);
        }
    }
}
