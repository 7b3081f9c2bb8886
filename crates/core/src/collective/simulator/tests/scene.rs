//! Sets up an operation on every rank, and compares what it leaves with a serial answer.

use std::ops::Range;
use std::sync::Arc;

use rankwire_data::Buffer;

use crate::Rank;
use crate::collective::operation::*;
use crate::collective::simulator::machine::Machine;
use crate::collective::simulator::{Choice, simulate};
use crate::collective::{Blocks, Collective, Root, Vector};
use crate::datatype::{Counts, Datatype, Recipe, values};
use crate::op::{self, Op, Reduction, UserFunction};

const UNTOUCHED: u64 = 0xdead_beef;

/// Words, either adjacent or with gaps that must stay untouched.
pub struct Memory {
    words: Vec<u64>,
    stride: usize,
    pub buffer: Buffer,
}

impl Memory {
    pub fn new(values: &[u64], strided: bool) -> Self {
        let stride = 1 + usize::from(strided);
        let mut words = vec![UNTOUCHED; values.len() * stride];
        words.iter_mut().step_by(stride).zip(values).for_each(|(word, value)| *word = *value);
        let old = Datatype::known(values::UINT64_T).clone();
        let datatype = Datatype::new(Recipe::Resized { lb: 0, extent: 8 * stride as i64, old }, Counts::Int).unwrap();
        datatype.commit();
        // SAFETY: the words live as long as the buffer, and are read only when no operation runs.
        let buffer = unsafe { datatype.buffer(words.as_mut_ptr().cast(), values.len()) }.unwrap();
        Self { words, stride, buffer }
    }

    pub fn values(&self) -> Vec<u64> {
        assert!(self.words.chunks(self.stride).all(|item| item[1..].iter().all(|&gap| gap == UNTOUCHED)));
        self.words.iter().step_by(self.stride).copied().collect()
    }
}

/// Composes maps `x -> a x + b`, held in the halves of a word: associative, and far from commutative.
struct Compose;

fn compose(left: u64, right: u64) -> u64 {
    let [(a, b), (c, d)] = [left, right].map(|word| ((word >> 32) as u32, word as u32));
    u64::from(a.wrapping_mul(c)) << 32 | u64::from(a.wrapping_mul(d).wrapping_add(b))
}

impl UserFunction for Compose {
    unsafe fn call(&self, input: *const u8, inout: *mut u8, count: usize, _: &Arc<Datatype>) {
        let (input, inout) = (input.cast::<u64>(), inout.cast::<u64>());
        // SAFETY: both hold `count` words.
        (0..count).for_each(|index| unsafe { *inout.add(index) = compose(*input.add(index), *inout.add(index)) });
    }
}

/// The word at `index` of what `from` has for `to`. The upper half is odd, so that no product vanishes.
fn word(from: u32, to: u32, index: usize) -> u64 {
    (u64::from(from) << 44 ^ u64::from(to) << 24 ^ index as u64).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        | 1 << 32
}

#[derive(Clone)]
pub struct Scene<'a> {
    pub machine: Machine,
    pub choice: Choice<'a>,
    /// In a vector or a block.
    pub words: usize,
    /// Blocks differ in length, and some are empty.
    pub varying: bool,
    pub in_place: bool,
    /// Every other rank has gaps in its buffers.
    pub strided: bool,
    /// The operation is not commutative.
    pub ordered: bool,
    /// Among all the machine's ranks.
    pub root: u32,
}

/// One rank's buffers, and what its output must hold afterwards.
struct Side {
    input: Memory,
    output: Memory,
    expected: Vec<u64>,
}

impl Scene<'_> {
    pub fn on(machine: Machine) -> Self {
        Self {
            machine,
            choice: None,
            words: 3,
            varying: false,
            in_place: false,
            strided: false,
            ordered: false,
            root: 0,
        }
    }

    /// `setup` gives a rank's input, its output beforehand if that matters, and the expected output.
    fn check<C: Collective>(
        &self,
        setup: impl Fn(u32) -> (Vec<u64>, Option<Vec<u64>>, Vec<u64>),
        operation: impl Fn(u32, Buffer, Buffer) -> C,
    ) {
        let side = |rank: u32| {
            let (input, before, expected) = setup(rank);
            let before = before.unwrap_or_else(|| vec![UNTOUCHED; expected.len()]);
            let memory = |values: &[u64]| Memory::new(values, self.strided && rank % 2 == 1);
            (Side { input: memory(&input), output: memory(&before), expected }, input)
        };
        let sides: Vec<_> = (0..self.machine.ranks).map(side).collect();
        let arguments = |(rank, (side, _)): (u32, &(Side, _))| {
            operation(rank, side.input.buffer.clone(), side.output.buffer.clone())
        };
        let outcome = simulate(&self.machine, self.choice, &(0..).zip(&sides).map(arguments).collect::<Vec<_>>());
        for (rank, ((side, input), result)) in sides.iter().zip(outcome.results).enumerate() {
            let right =
                result.is_ok() && side.output.values().starts_with(&side.expected) && side.input.values() == *input;
            let Self { machine, words, varying, in_place, strided, ordered, root, .. } = self;
            assert!(
                right,
                "rank {rank}: {result:?}, {machine:?} {words} {varying} {in_place} {strided} {ordered} {root}"
            );
        }
    }

    /// The ranks that `rank` gets data from.
    fn peers(&self, rank: u32) -> Range<u32> {
        self.machine.sides(rank)[usize::from(self.machine.second_side.is_some())].clone()
    }

    fn root_for(&self, rank: u32) -> Root {
        match self.peers(rank) {
            peers if peers.contains(&self.root) => Root::Rank(Rank(self.root - peers.start)),
            _ if rank == self.root => Root::Here,
            _ => Root::Beside,
        }
    }

    fn serves_root(&self, rank: u32) -> bool {
        self.peers(self.root).contains(&rank)
    }

    fn len(&self, key: u32) -> usize {
        if self.varying { self.words * (key as usize * 5 % 7) / 3 } else { self.words }
    }

    fn block(&self, from: u32, to: u32) -> Vec<u64> {
        (0..self.len(from + to)).map(|index| word(from, to, index)).collect()
    }

    /// Cuts a buffer into a block for each of the peers of `rank`, with `self.len(peer + shift)` words.
    fn blocks(&self, whole: Buffer, rank: u32, shift: u32) -> Blocks {
        match self.varying {
            _ if whole.is_empty() && !self.varying => Blocks::Even { whole, each: 0 },
            true => Blocks::cut(&whole, self.peers(rank).map(|peer| 8 * self.len(peer + shift))),
            false => Blocks::Even { whole, each: 8 * self.words },
        }
    }

    /// `all` with only the block of `rank` in it.
    fn only_own(&self, rank: u32, block: impl Fn(u32) -> Vec<u64>) -> Option<Vec<u64>> {
        let masked = |peer| block(peer).into_iter().map(move |word| if peer == rank { word } else { UNTOUCHED });
        self.in_place.then(|| self.peers(rank).flat_map(masked).collect())
    }

    fn reduction(&self) -> Reduction {
        let op = if self.ordered { &Op::user(Compose, false) } else { Op::predefined(op::values::SUM).unwrap() };
        op.bind(Datatype::known(values::UINT64_T)).unwrap()
    }

    /// The totals of the first one, two, ... of `ranks`.
    fn running_totals(&self, ranks: Range<u32>, len: usize) -> Vec<Vec<u64>> {
        let combine = if self.ordered { compose } else { u64::wrapping_add };
        let mut totals: Vec<Vec<u64>> = Vec::new();
        for rank in ranks {
            let add =
                |index| totals.last().map_or(word(rank, 0, index), |total| combine(total[index], word(rank, 0, index)));
            totals.push((0..len).map(add).collect());
        }
        totals
    }

    /// For any rank, the total of its peers.
    fn totals(&self, len: usize) -> impl Fn(u32) -> Vec<u64> {
        let of = |rank| self.running_totals(self.peers(rank), len).pop().unwrap();
        let (first_side, totals) = (self.machine.sides(0)[0].clone(), [of(0), of(self.machine.ranks - 1)]);
        move |rank| totals[usize::from(!first_side.contains(&rank))].clone()
    }

    fn check_reduction<C: Collective>(
        &self,
        len: usize,
        expected: impl Fn(u32) -> Vec<u64>,
        operation: impl Fn(u32, Vector) -> C,
    ) {
        let setup = |rank| {
            let (input, expected): (Vec<_>, _) = ((0..len).map(|index| word(rank, 0, index)).collect(), expected(rank));
            let before = (self.in_place && !expected.is_empty()).then(|| input.clone());
            (input, before, expected)
        };
        self.check(setup, |rank, input, output| {
            let input = if self.in_place && !output.is_empty() { output.clone() } else { input };
            operation(rank, Vector { input, output, reduction: self.reduction() })
        });
    }

    pub fn bcast(&self) {
        let data = self.block(0, 0);
        let setup = |rank| {
            let expected = if rank == self.root || self.serves_root(rank) { data.clone() } else { Vec::new() };
            (Vec::new(), (rank == self.root).then(|| data.clone()), expected)
        };
        self.check(setup, |rank, _, buffer| Bcast { buffer, root: self.root_for(rank) });
    }

    pub fn reduce(&self) {
        let totals = self.totals(self.words);
        let expected = |rank| if rank == self.root { totals(rank) } else { Vec::new() };
        self.check_reduction(self.words, expected, |rank, vector| Reduce { vector, root: self.root_for(rank) });
    }

    pub fn allreduce(&self) {
        self.check_reduction(self.words, self.totals(self.words), |_, vector| Allreduce(vector));
    }

    pub fn scan(&self) {
        let totals = self.running_totals(0..self.machine.ranks, self.words);
        self.check_reduction(self.words, |rank| totals[rank as usize].clone(), |_, vector| Scan(vector));
        let before = |rank: u32| rank.checked_sub(1).map_or(Vec::new(), |rank| totals[rank as usize].clone());
        self.check_reduction(self.words, before, |_, vector| Exscan(vector));
    }

    /// On an intercommunicator, the last rank of each side takes what makes the two totals equal.
    pub fn reduce_scatter(&self) {
        let len = (0..self.machine.ranks).map(|rank| self.len(rank)).sum();
        let ends = |rank: u32| {
            let add = |end: &mut usize, rank| Some(*end + self.len(rank)).inspect(|sum| *end = *sum);
            let mut ends: Vec<usize> = self.machine.sides(rank)[0].clone().scan(0, add).collect();
            *ends.last_mut().unwrap() = len;
            ends
        };
        let share = |rank: u32| {
            let (ends, me) = (ends(rank), (rank - self.machine.sides(rank)[0].start) as usize);
            me.checked_sub(1).map_or(0, |before| ends[before])..ends[me]
        };
        let totals = self.totals(len);
        self.check_reduction(
            len,
            |rank| totals(rank)[share(rank)].to_vec(),
            |rank, mut vector| {
                vector.output = vector.output.slice(0, 8 * share(rank).len());
                let shares = match self.varying || self.machine.second_side.is_some() {
                    true => Shares::Ends(ends(rank).iter().map(|end| 8 * end).collect()),
                    false => Shares::Even(8 * self.words),
                };
                ReduceScatter { vector, shares, in_place: self.in_place }
            },
        );
    }

    pub fn gather(&self) {
        let block = |rank| self.block(rank, 0);
        let setup = |rank| match rank == self.root {
            true => (block(rank), self.only_own(rank, block), self.peers(rank).flat_map(block).collect()),
            false => (block(rank), None, Vec::new()),
        };
        self.check(setup, |rank, input, output| Gather {
            mine: (self.serves_root(rank) && !(self.in_place && rank == self.root)).then_some(input),
            all: if rank == self.root { self.blocks(output, rank, 0) } else { Blocks::NONE },
            root: self.root_for(rank),
            uniform: !self.varying,
        });
    }

    pub fn scatter(&self) {
        let receives = |rank| self.serves_root(rank) && !(self.in_place && rank == self.root);
        let setup = |rank| {
            let all = self.peers(rank).take_while(|_| rank == self.root).flat_map(|to| self.block(0, to)).collect();
            (all, None, if receives(rank) { self.block(0, rank) } else { Vec::new() })
        };
        self.check(setup, |rank, input, output| Scatter {
            all: if rank == self.root { self.blocks(input, rank, 0) } else { Blocks::NONE },
            mine: receives(rank).then_some(output),
            root: self.root_for(rank),
            uniform: !self.varying,
        });
    }

    pub fn allgather(&self) {
        let block = |rank| self.block(rank, 0);
        let setup = |rank| (block(rank), self.only_own(rank, block), self.peers(rank).flat_map(block).collect());
        self.check(setup, |rank, input, output| Allgather {
            mine: (!self.in_place).then_some(input),
            all: self.blocks(output, rank, 0),
        });
    }

    pub fn alltoall(&self) {
        let setup = |rank| {
            let outgoing: Vec<_> = self.peers(rank).flat_map(|to| self.block(rank, to)).collect();
            let before = self.in_place.then(|| outgoing.clone());
            (outgoing, before, self.peers(rank).flat_map(|from| self.block(from, rank)).collect())
        };
        self.check(setup, |rank, input, output| Alltoall {
            outgoing: (!self.in_place).then(|| self.blocks(input, rank, rank)),
            incoming: self.blocks(output, rank, rank),
        });
    }
}
