//! Datatypes paired with their type maps, written out entry by entry as the standard defines them.

use std::fmt;
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rankwire_core::datatype::{Counts, Datatype, Distributed, Recipe, Step, Subarray, values};

const ORDER_C: i32 = 12;
const ORDER_FORTRAN: i32 = 15;
const DISTRIBUTE_CYCLIC: i32 = 18;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

#[derive(Clone)]
pub struct Model {
    pub datatype: Arc<Datatype>,
    /// The displacement and size of each basic element.
    pub entries: Vec<(i64, i64)>,
    bounds: Option<(i64, i64)>,
    marked: bool,
}

impl fmt::Debug for Model {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?} of {:?} within {:?}", self.datatype.combiner(), self.entries, self.bounds)
    }
}

impl Model {
    pub fn named(value: u32) -> Self {
        let datatype = Datatype::known(value).clone();
        let (entries, ub) = match value {
            values::SHORT_INT => (vec![(0, 2), (4, 4)], 8),
            values::DOUBLE_INT => (vec![(0, 8), (8, 4)], 16),
            _ => (vec![(0, datatype.size() as i64)], datatype.size() as i64),
        };
        Self { datatype, entries, bounds: Some((0, ub)), marked: false }
    }

    pub fn lb(&self) -> i64 {
        self.bounds.map_or(0, |(lb, _)| lb)
    }

    pub fn extent(&self) -> i64 {
        self.bounds.map_or(0, |(lb, ub)| ub - lb)
    }

    /// The offset of each packed byte of `count` items.
    pub fn bytes(&self, count: usize) -> Vec<i64> {
        let item = |shift| self.entries.iter().flat_map(move |&(at, size)| shift + at..shift + at + size);
        (0..count as i64).flat_map(|index| item(index * self.extent())).collect()
    }

    /// The datatype of `recipe`, which should be these blocks: (length, displacement, type).
    fn of<'a>(recipe: Recipe, blocks: impl IntoIterator<Item = (i64, i64, &'a Model)>) -> Self {
        let block = |(length, at, old): (i64, i64, &'a Model)| (0..length).map(move |i| (at + i * old.extent(), old));
        let copies: Vec<_> = blocks.into_iter().flat_map(block).collect();
        let entries: Vec<_> =
            copies.iter().flat_map(|&(by, old)| old.entries.iter().map(move |&(at, size)| (at + by, size))).collect();
        let marked = copies.iter().any(|(_, old)| old.marked);
        let bounding = copies.iter().filter(|(_, old)| old.marked == marked);
        let bounds = bounding.filter_map(|(by, old)| old.bounds.map(|(lb, ub)| (lb + by, ub + by)));
        let alignment = if marked { 1 } else { entries.iter().map(|entry| entry.1).max().unwrap_or(1) };
        let bounds = bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let bounds = bounds.map(|(lb, ub)| (lb, ub + (lb - ub).rem_euclid(alignment)));
        let datatype = Datatype::new(recipe, Counts::Int).unwrap();
        datatype.commit();
        Self { datatype, entries, bounds, marked }
    }

    fn bounded(self, lb: i64, extent: i64) -> Self {
        Self { bounds: Some((lb, lb + extent)), marked: true, ..self }
    }

    fn unit(&self, step: Step) -> i64 {
        if step == Step::Bytes { 1 } else { self.extent() }
    }

    pub fn vector(&self, count: i64, length: i64, stride: i64, step: Step) -> Self {
        let recipe = Recipe::Vector { count, length, stride, step, old: self.datatype.clone() };
        Self::of(recipe, (0..count).map(|i| (length, i * stride * self.unit(step), self)))
    }

    fn indexed(&self, blocks: &[(i64, i64)], step: Step) -> Self {
        let (lengths, displacements) = blocks.iter().copied().unzip();
        let recipe = Recipe::Indexed { lengths, displacements, step, old: self.datatype.clone() };
        Self::of(recipe, blocks.iter().map(|&(length, at)| (length, at * self.unit(step), self)))
    }

    pub fn indexed_block(&self, length: i64, at: &[i64]) -> Self {
        let (displacements, old) = (at.to_vec(), self.datatype.clone());
        let recipe = Recipe::IndexedBlock { length, displacements, step: Step::Extents, old };
        Self::of(recipe, at.iter().map(|at| (length, at * self.extent(), self)))
    }

    pub fn structure(members: &[(i64, i64, Model)]) -> Self {
        let recipe = Recipe::Struct {
            lengths: members.iter().map(|member| member.0).collect(),
            displacements: members.iter().map(|member| member.1).collect(),
            types: members.iter().map(|member| member.2.datatype.clone()).collect(),
        };
        Self::of(recipe, members.iter().map(|(length, at, old)| (*length, *at, old)))
    }

    pub fn resized(&self, lb: i64, extent: i64) -> Self {
        Self::of(Recipe::Resized { lb, extent, old: self.datatype.clone() }, [(1, 0, self)]).bounded(lb, extent)
    }

    /// The cells of an array for which `chosen(dimension, index)` holds in every dimension.
    fn cells(&self, recipe: Recipe, sizes: &[i64], order: i32, chosen: impl Fn(usize, i64) -> bool) -> Self {
        let total = sizes.iter().product();
        let inside = |&cell: &i64| {
            (0..sizes.len()).all(|d| {
                let faster = if order == ORDER_C { &sizes[d + 1..] } else { &sizes[..d] };
                chosen(d, cell / faster.iter().product::<i64>() % sizes[d])
            })
        };
        let cells = (0..total).filter(inside).map(|cell| (1, cell * self.extent(), self));
        Self::of(recipe, cells).bounded(0, total * self.extent())
    }

    /// Each dimension is the cells before, in and after the subarray.
    fn subarray(&self, dimensions: &[[i64; 3]], order: i32) -> Self {
        let column = |pick: fn(&[i64; 3]) -> i64| dimensions.iter().map(pick).collect::<Vec<_>>();
        let sizes = column(|d| d.iter().sum());
        let part = Subarray { sizes: sizes.clone(), subsizes: column(|d| d[1]), starts: column(|d| d[0]), order };
        let chosen = |d: usize, index| (0..dimensions[d][1]).contains(&(index - dimensions[d][0]));
        self.cells(Recipe::Subarray(part, self.datatype.clone()), &sizes, order, chosen)
    }

    /// Each dimension is its size, block size, processes and a coordinate.
    fn distributed(&self, dimensions: &[(i64, i32, i32, i32)], order: i32) -> Self {
        let sizes: Vec<_> = dimensions.iter().map(|d| d.0).collect();
        let array = Distributed {
            size: dimensions.iter().map(|d| d.2).product(),
            rank: dimensions.iter().fold(0, |rank, d| rank * d.2 + d.3 % d.2),
            sizes: sizes.clone(),
            distributions: vec![DISTRIBUTE_CYCLIC; sizes.len()],
            blocks: dimensions.iter().map(|d| Some(d.1)).collect(),
            grid: dimensions.iter().map(|d| d.2).collect(),
            order,
        };
        self.cells(Recipe::Distributed(array, self.datatype.clone()), &sizes, order, |d, index| {
            let (_, block, processes, coordinate) = dimensions[d];
            index as i32 / block % processes == coordinate % processes
        })
    }
}

pub fn models() -> impl Strategy<Value = Model> {
    use values::*;
    let named = proptest::sample::select(vec![BYTE, SHORT, INT, DOUBLE, SHORT_INT, DOUBLE_INT]).prop_map(Model::named);
    named.prop_recursive(4, 16, 2, |old| {
        let old =
            old.prop_filter("too large to list", |old| old.entries.len() < 150 && old.extent().abs() < 5000).boxed();
        let step = || prop_oneof![Just(Step::Extents), Just(Step::Bytes)];
        let order = || prop_oneof![Just(ORDER_C), Just(ORDER_FORTRAN)];
        prop_oneof![
            (old.clone(), 0..20i64, 0..4i64, -6..9i64, step())
                .prop_map(|(old, count, length, stride, step)| old.vector(count, length, stride, step)),
            (old.clone(), vec((0..4i64, -40..40i64), 0..12), step())
                .prop_map(|(old, blocks, step)| old.indexed(&blocks, step)),
            (old.clone(), 0..3i64, vec(-60..60i64, 0..20)).prop_map(|(old, length, at)| old.indexed_block(length, &at)),
            vec((0..3i64, -300..300i64, old.clone()), 0..4).prop_map(|members| Model::structure(&members)),
            (old.clone(), -9..9i64, -9..40i64).prop_map(|(old, lb, more)| old.resized(lb, old.extent() + more)),
            (old.clone(), vec([0..2i64, 1..4i64, 0..2i64], 1..4), order())
                .prop_map(|(old, all, order)| old.subarray(&all, order)),
            (old, vec((1..9i64, 1..4, 1..4, 0..6), 1..3), order())
                .prop_map(|(old, all, order)| old.distributed(&all, order)),
        ]
    })
}
