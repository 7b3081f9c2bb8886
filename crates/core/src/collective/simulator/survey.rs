//! Times every algorithm on the simulated machines, beside the selection table's choice.

use std::any::Any;
use std::fmt::Debug;
use std::ptr;

use rankwire_data::{Buffer, Element, Kernel, Operation};

use super::machine::Machine;
use super::{Choice, simulate};
use crate::Rank;
use crate::collective::operation::*;
use crate::collective::{Blocks, Root, Vector};

/// Microseconds on one machine at one length.
pub struct Row {
    pub operation: &'static str,
    /// Whether the ranks are on one node, or on one each.
    pub on_one_node: bool,
    pub ranks: u32,
    /// For each rank, or for each pair of ranks.
    pub bytes: usize,
    pub table: f64,
    pub algorithms: Vec<(String, f64)>,
}

impl Row {
    /// How many times slower the table's choice is than the best.
    pub fn regret(&self) -> f64 {
        self.algorithms.iter().map(|(_, time)| self.table / time).fold(1., f64::max)
    }
}

/// One row for each operation.
pub fn survey(on_one_node: bool, ranks: u32, bytes: usize) -> Vec<Row> {
    // With one cache, only a large node has a hierarchy.
    let flat = Machine::cluster(ranks, if on_one_node { ranks } else { 1 });
    let machine = Machine { ranks_per_cache: ranks, moves_data: false, ..flat };
    let survey = Survey { machine, on_one_node, bytes };
    let (root, all) = (Root::Rank(Rank(0)), ranks as usize);
    let blocks = |at| Blocks::Even { whole: nowhere(at, all * bytes), each: bytes };
    let vector = |input: usize, output: usize| {
        let sum = Kernel::scalar(Operation::Sum, Element::F64).expect("numbers can be added");
        Vector { input: nowhere(1, input), output: nowhere(2, output), reduction: sum.into() }
    };
    let mine = || Some(nowhere(1, bytes));
    let radices = [2, 4, 8];
    // On a node, only those reductions compete that keep the order of a board.
    let mut rows = vec![
        survey.row("barrier", |_| Barrier, radices.map(|radix| barrier::Algorithm::Dissemination { radix })),
        survey.row("bcast", |_| Bcast { buffer: nowhere(1, bytes), root }, {
            use bcast::Algorithm::*;
            radices.map(|radix| Tree { radix }).into_iter().chain([Direct, ScatterRing])
        }),
        survey.row("reduce", |rank| Reduce { vector: vector(bytes, if rank == 0 { bytes } else { 0 }), root }, {
            use reduce::Algorithm::*;
            let others = radices.map(|radix| Tree { radix }).into_iter().chain([Allreduce]);
            others.filter(|_| !on_one_node).chain([Direct, Owners])
        }),
        survey.row("allreduce", |_| Allreduce(vector(bytes, bytes)), {
            use allreduce::Algorithm::*;
            let others = [Doubling, Halving, Ring].into_iter().filter(|_| !on_one_node);
            others.chain([Everyone, Owners { most: 1 }, Owners { most: all }])
        }),
        survey.row("scan", |_| Scan(vector(bytes, bytes)), [scan::Algorithm::Chain, scan::Algorithm::Doubling]),
    ];
    if all * bytes > 64 << 20 {
        return rows;
    }
    rows.extend([
        survey.row(
            "reduce_scatter",
            |_| ReduceScatter { vector: vector(all * bytes, bytes), shares: Shares::Even(bytes), in_place: false },
            [reduce_scatter::Algorithm::Direct, reduce_scatter::Algorithm::Allreduce],
        ),
        survey.row("gather", |_| Gather { mine: mine(), all: blocks(2), root, uniform: true }, {
            use gather::Algorithm::*;
            radices.map(|radix| Tree { radix }).into_iter().chain([Direct])
        }),
        survey.row("scatter", |_| Scatter { mine: mine(), all: blocks(2), root, uniform: true }, {
            use scatter::Algorithm::*;
            radices.map(|radix| Tree { radix }).into_iter().chain([Direct])
        }),
        survey.row("allgather", |_| Allgather { mine: mine(), all: blocks(2) }, {
            use allgather::Algorithm::*;
            [Direct, Central, Bruck, Ring]
        }),
        survey.row(
            "alltoall",
            |_| Alltoall { outgoing: Some(blocks(1)), incoming: blocks(2) },
            [alltoall::Algorithm::Direct, alltoall::Algorithm::Bruck],
        ),
    ]);
    rows
}

struct Survey {
    machine: Machine,
    on_one_node: bool,
    bytes: usize,
}

impl Survey {
    fn row<C: crate::collective::Collective>(
        &self,
        operation: &'static str,
        arguments: impl Fn(u32) -> C,
        algorithms: impl IntoIterator<Item = impl Any + Sync + Debug>,
    ) -> Row {
        let operations: Vec<C> = (0..self.machine.ranks).map(arguments).collect();
        let time = |choice: Choice<'_>| simulate(&self.machine, choice, &operations).microseconds;
        Row {
            operation,
            on_one_node: self.on_one_node,
            ranks: self.machine.ranks,
            bytes: self.bytes,
            table: time(None),
            algorithms: algorithms.into_iter().map(|one| (format!("{one:?}"), time(Some(&one)))).collect(),
        }
    }
}

/// One of several buffers that do not exist.
pub(super) fn nowhere(which: usize, len: usize) -> Buffer {
    // SAFETY: on a machine that moves no data, no buffer is read or written.
    unsafe { Buffer::contiguous(ptr::without_provenance_mut(which << 40), len) }
}
