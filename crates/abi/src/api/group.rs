//! Groups.

use std::sync::LazyLock;

use rankwire_core::engine;
use rankwire_core::group::{Group, Likeness};

use crate::prelude::*;

impl Object for Group {
    object!(Group);

    fn predefined(handle: Handle) -> Result<Option<&'static Arc<Self>>> {
        static EMPTY: LazyLock<Arc<Group>> = LazyLock::new(|| Arc::new(Group::EMPTY));
        Ok((handle == handles::GROUP_EMPTY).then(|| &*EMPTY))
    }
}

/// Every empty group is `MPI_GROUP_EMPTY`.
impl Encode for Group {
    fn encode(self) -> Result<i64> {
        if self.size() == 0 { handles::GROUP_EMPTY.encode() } else { Arc::new(self).encode() }
    }
}

impl Encode for Likeness {
    fn encode(self) -> Result<i64> {
        Ok(self as i64)
    }
}

pub fn group_size(group: &Group) -> u32 {
    group.size()
}

pub fn group_rank(group: &Group) -> i32 {
    rank_or_undefined(group.rank_of(engine::me()))
}

pub(crate) fn rank_or_undefined(rank: Option<Rank>) -> i32 {
    rank.map_or(constants::UNDEFINED, |rank| rank.0 as i32)
}

pub fn group_translate_ranks(
    group1: &Group,
    n: usize,
    ranks1: Array<i32>,
    group2: &Group,
    ranks2: Array<i32>,
) -> Result<()> {
    let translated = ranks1.iter(n).map(|rank| match rank? {
        constants::PROC_NULL => Ok(constants::PROC_NULL),
        rank => Ok(rank_or_undefined(group2.rank_of(group1.peer(group1.check_rank(rank)?)))),
    });
    ranks2.fill(translated.collect::<Result<Vec<_>>>()?)
}

pub fn group_compare(group1: &Group, group2: &Group) -> Likeness {
    group1.compare(group2)
}

pub fn group_union(group1: &Group, group2: &Group) -> Group {
    group1.union(group2)
}

pub fn group_intersection(group1: &Group, group2: &Group) -> Group {
    group1.intersection(group2)
}

pub fn group_difference(group1: &Group, group2: &Group) -> Group {
    group1.difference(group2)
}

pub fn group_incl(group: &Group, n: usize, ranks: Array<i32>) -> Result<Group> {
    group.including(&ranks.to_vec(at_most_one_each(group, n)?)?)
}

pub fn group_excl(group: &Group, n: usize, ranks: Array<i32>) -> Result<Group> {
    group.excluding(&ranks.to_vec(at_most_one_each(group, n)?)?)
}

pub fn group_range_incl(group: &Group, n: usize, ranges: Array<i32>) -> Result<Group> {
    group.including_ranges(ranges.to_vec(3 * at_most_one_each(group, n)?)?.as_chunks().0)
}

pub fn group_range_excl(group: &Group, n: usize, ranges: Array<i32>) -> Result<Group> {
    group.excluding_ranges(ranges.to_vec(3 * at_most_one_each(group, n)?)?.as_chunks().0)
}

/// Refuses a length that cannot be right before the array is read.
fn at_most_one_each(group: &Group, n: usize) -> Result<usize> {
    ensure!(n <= group.size() as usize, Arg, "n is {n}, but the group has only {} processes", group.size());
    Ok(n)
}

/// Constructors return the predefined empty group, and a program frees whatever they return.
pub fn group_free(group: Owned<Group>) -> Result<()> {
    group.release()
}
