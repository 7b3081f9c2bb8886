use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::Class;

const MILLION: i32 = 1_000_000;

fn group(peers: &[u32]) -> Group {
    peers.iter().copied().map(PeerId).collect()
}

fn listed(group: &Group) -> Vec<u32> {
    group.peers().map(|peer| peer.0).collect()
}

/// Distinct numbers made of a few blocks cut from grids, so that every form of a group comes up.
fn members() -> impl Strategy<Value = Vec<u32>> {
    let block = (0..3000i32, -5..6i32, 1..40i32, -60..60i32, 1..30i32);
    prop::collection::vec(block, 0..5).prop_map(|blocks| {
        let mut seen = std::collections::HashSet::new();
        let numbers = blocks.into_iter().flat_map(|(first, step, len, jump, repeats)| {
            (0..repeats).flat_map(move |row| (0..len).map(move |column| first + row * jump + column * step))
        });
        numbers.filter_map(|number| u32::try_from(number).ok()).filter(|&number| seen.insert(number)).collect()
    })
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_group_maps_both_ways_like_a_list(list in members()) {
        let group = group(&list);
        prop_assert_eq!(&listed(&group), &list);
        for peer in 0..5000 {
            prop_assert_eq!(group.rank_of(PeerId(peer)).map(Rank::index), list.iter().position(|&other| other == peer));
        }
    }

    #[test]
    fn set_operations_keep_the_order_of_the_first_group(left in members(), right in members()) {
        let (shared, only_left): (Vec<u32>, Vec<u32>) = left.iter().partition(|peer| right.contains(peer));
        let both: Vec<u32> = left.iter().chain(right.iter().filter(|peer| !left.contains(peer))).copied().collect();
        let (left, right) = (group(&left), group(&right));
        prop_assert_eq!(listed(&left.intersection(&right)), shared);
        prop_assert_eq!(listed(&left.difference(&right)), only_left);
        prop_assert_eq!(listed(&left.union(&right)), both);
    }
}

#[test]
fn regular_groups_of_a_million_take_constant_space() {
    let world = Group::consecutive(0..2 * MILLION as u32);
    let last = 2 * MILLION - 1;
    let rows: Vec<_> = (0..1000).map(|row| [2000 * row, 2000 * row + 999, 1]).collect();
    let columns: Vec<_> = (0..1000).map(|column| [column, MILLION - 1, 1000]).collect();
    let cases = [
        (world.including_ranges(&[[last, 0, -2]]), 1_000_000, 1_999_799),
        (world.excluding_ranges(&[[1, last, 3]]), 1_333_333, 150),
        (world.excluding(&[17]), 1_999_999, 101),
        (world.including_ranges(&rows), 1_000_000, 100),
        (world.including_ranges(&columns), 1_000_000, 100_000),
    ];
    for (group, size, hundredth) in cases {
        let group = group.unwrap();
        assert_eq!((group.size(), group.peer(Rank(100))), (size, PeerId(hundredth)));
        assert_eq!(group.rank_of(PeerId(hundredth)), Some(Rank(100)));
        assert!(group.members.heap_bytes() < 100, "{} bytes", group.members.heap_bytes());
    }
}

#[test]
fn comparison_tells_order_from_membership() {
    assert_eq!(group(&[4, 1, 2]).compare(&group(&[4, 1, 2])), Likeness::Identical);
    assert_eq!(group(&[4, 1, 2]).compare(&group(&[1, 2, 4])), Likeness::Similar);
    assert_eq!(group(&[4, 1, 2]).compare(&group(&[1, 2, 3])), Likeness::Unequal);
    assert_eq!(group(&[1, 2]).compare(&group(&[1, 2, 3])), Likeness::Unequal);
}

#[test]
fn a_range_may_step_over_a_last_rank_that_does_not_exist() {
    assert_eq!(listed(&Group::consecutive(0..8).including_ranges(&[[1, 9, 3]]).unwrap()), [1, 4, 7]);
}

#[test]
fn bad_ranks_and_ranges_are_refused() {
    let world = Group::consecutive(0..8);
    for ranks in [&[8][..], &[-1], &[2, 2]] {
        assert_eq!(world.including(ranks).unwrap_err().class(), Class::Rank);
        assert_eq!(world.excluding(ranks).unwrap_err().class(), Class::Rank);
    }
    let extreme = [i32::MIN, i32::MAX, i32::MAX];
    for ranges in [&[[0, 8, 1]][..], &[[0, 3, 0]], &[[3, 0, 1]], &[[0, 4, 2], [4, 5, 1]], &[extreme]] {
        assert_eq!(world.including_ranges(ranges).unwrap_err().class(), Class::Arg);
    }
}
