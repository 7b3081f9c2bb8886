mod scene;

use std::any::Any;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::task::Poll;

use self::scene::{Memory, Scene};
use super::machine::Machine;
use super::survey::{nowhere, survey};
use super::{Choice, simulate};
use crate::collective::operation::*;
use crate::collective::party::writing;
use crate::collective::posted::reducing::Stages;
use crate::collective::team::Team;
use crate::collective::wire::Wire;
use crate::collective::{Collective, Root, Vector};
use crate::datatype::{Datatype, values};
use crate::op::{self, Op};
use crate::{Class, Rank};

/// Awkward counts on one team, then hierarchies with uneven parts, a crowd and intercommunicators.
fn machines() -> impl Iterator<Item = Machine> {
    let flat =
        [1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 16, 17].map(|ranks| Machine { ranks_per_cache: 99, ..Machine::node(ranks) });
    let layered = [
        Machine { ranks_per_cache: 1, ..Machine::node(37) },
        Machine { ranks_per_cache: 18, ..Machine::cluster(23, 20) },
        Machine { round_robin: true, ..Machine::cluster(11, 4) },
        Machine::cluster(5, 1),
        Machine { crowded: true, ..Machine::node(10) },
        Machine { crowded: true, ..Machine::cluster(7, 3) },
    ];
    let sides = [(2, 1), (6, 1), (7, 3), (9, 7)]
        .map(|(ranks, border)| Machine { second_side: Some(border), ..Machine::cluster(ranks, 3) });
    flat.into_iter().chain(layered).chain(sides)
}

/// Checks the table's choice and each algorithm, then boards, on each machine. Any two of the ways in which scenes differ occur in
/// all four combinations.
fn for_each_scene<A: Any + Sync>(algorithms: &[A], check: impl Fn(&Scene<'_>)) {
    const VARIANTS: [u8; 6] = [0b000000, 0b001111, 0b010001, 0b110110, 0b101010, 0b111101];
    let with_boards = [Some(&Stages::One as _), Some(&Stages::Two as _)].map(|choice| (choice, true));
    for (choice, boards) in
        algorithms.iter().map(|one| Some(one as _)).chain([None]).map(|choice| (choice, false)).chain(with_boards)
    {
        for (turn, machine) in (0..).zip(machines()) {
            // With boards each rank is a thread, which is slow, so each machine gets a third of the variants.
            for variant in VARIANTS.into_iter().skip(if boards { turn as usize % 3 } else { 0 }).step_by(if boards {
                3
            } else {
                1
            }) {
                let has = |bit: u8| variant >> bit & 1 == 1;
                check(&Scene {
                    machine: Machine {
                        boards,
                        without_room: (variant == 0).then_some(1),
                        eager_limit: if has(0) { 0 } else { usize::MAX },
                        ..machine.clone()
                    },
                    choice,
                    words: if has(1) { 1 } else { 37 },
                    varying: has(2),
                    in_place: has(3) && machine.second_side.is_none(),
                    strided: has(4),
                    ordered: has(5),
                    root: (turn + u32::from(variant)) % machine.ranks,
                });
            }
        }
    }
}

/// Many barriers in a row, at each of which another rank is late.
struct Barriers(Arc<[AtomicU32; 20]>, u32);

impl Collective for Barriers {
    async fn on<W: Wire>(&self, team: Team<'_, W>) {
        for (turn, entered) in self.0.iter().enumerate() {
            if turn % team.size() == team.me() {
                // The others go as far as they can meanwhile. With boards there is no virtual time, only the yield.
                if team.wire().boards().is_none() {
                    team.copy(&nowhere(1, 1 << 30), &nowhere(2, 1 << 30));
                }
                team.wire().wake([Rank(team.me() as u32)].into_iter());
                std::thread::yield_now();
                let mut polls = [Poll::Pending].into_iter();
                poll_fn(|_| polls.next().unwrap_or(Poll::Ready(()))).await;
            }
            entered.fetch_add(1, Relaxed);
            Barrier.on(team).await;
            assert_eq!(entered.load(Relaxed), self.1);
        }
    }
}

#[test]
fn nobody_leaves_a_barrier_before_everybody_has_entered() {
    use barrier::Algorithm::*;
    for (algorithm, boards) in
        [(Central, false), (Dissemination { radix: 2 }, false), (Dissemination { radix: 5 }, false), (Central, true)]
    {
        for machine in machines() {
            let entered = Arc::new([const { AtomicU32::new(0) }; 20]);
            let ranks: Vec<_> = (0..machine.ranks).map(|_| Barriers(entered.clone(), machine.ranks)).collect();
            simulate(&Machine { boards, moves_data: boards, ..machine }, Some(&algorithm), &ranks);
        }
    }
}

#[test]
fn bcast_reaches_everybody() {
    use bcast::Algorithm::*;
    for_each_scene(&[Direct, Tree { radix: 2 }, Tree { radix: 3 }, ScatterRing], |scene| {
        Scene { varying: false, ..scene.clone() }.bcast()
    });
}

#[test]
fn reduce_gives_the_serial_result() {
    use reduce::Algorithm::*;
    for_each_scene(&[Direct, Tree { radix: 2 }, Tree { radix: 4 }, Owners, Allreduce], |scene| scene.reduce());
}

const ALLREDUCE: [allreduce::Algorithm; 6] = {
    use allreduce::Algorithm::*;
    [Ring, Everyone, Doubling, Halving, Owners { most: 1 }, Owners { most: 9 }]
};

#[test]
fn allreduce_gives_the_serial_result() {
    for_each_scene(&ALLREDUCE[..1], |scene| Scene { ordered: false, ..scene.clone() }.allreduce());
    for_each_scene(&ALLREDUCE[1..], |scene| scene.allreduce());
}

#[test]
fn reduce_scatter_gives_each_its_share() {
    use reduce_scatter::Algorithm::*;
    for_each_scene(&[Direct, Allreduce], |scene| scene.reduce_scatter());
}

#[test]
fn scans_give_the_running_totals() {
    use scan::Algorithm::*;
    for_each_scene(&[Chain, Doubling], |scene| {
        Scene { machine: Machine { second_side: None, ..scene.machine.clone() }, ..scene.clone() }.scan();
    });
}

#[test]
fn gather_and_scatter_put_each_block_in_its_place() {
    for_each_scene(&[2, 5].map(|radix| gather::Algorithm::Tree { radix }), |scene| scene.gather());
    for_each_scene(&[2, 5].map(|radix| scatter::Algorithm::Tree { radix }), |scene| scene.scatter());
}

#[test]
fn allgather_puts_each_block_in_its_place() {
    use allgather::Algorithm::*;
    for_each_scene(&[Direct, Central, Bruck, Ring], |scene| scene.allgather());
}

#[test]
fn alltoall_transposes() {
    use alltoall::Algorithm::*;
    for_each_scene(&[Direct, Bruck, Central], |scene| scene.alltoall());
    Scene { varying: true, ..Scene::on(Machine::node(131)) }.alltoall();
    Scene::on(Machine { second_side: Some(3), ..Machine::node(80) }).alltoall();
}

#[test]
fn long_data_is_handled_in_pieces() {
    for (machine, in_place) in [(Machine::node(2), true), (Machine::node(3), false), (Machine::cluster(3, 2), true)] {
        let scene = Scene { words: 70_001, in_place, strided: true, root: 1, ..Scene::on(machine) };
        scene.allreduce();
        scene.reduce();
        scene.scan();
        Scene { words: 33_001, varying: true, ..scene.clone() }.reduce_scatter();
        Scene { words: 33_001, choice: Some(&reduce_scatter::Algorithm::Allreduce), ..scene.clone() }.reduce_scatter();
        Scene { in_place: true, ..scene }.alltoall();
    }
    Scene { words: 530_000, root: 1, ..Scene::on(Machine::cluster(3, 2)) }.bcast();
}

#[test]
fn long_data_flows_through_a_board() {
    for (crowded, in_place) in [(false, false), (true, true)] {
        let machine = Machine { boards: true, crowded, ..Machine::node(3) };
        let scene = Scene { words: 70_001, in_place, strided: true, root: 1, ..Scene::on(machine) };
        scene.bcast();
        scene.reduce();
        scene.allreduce();
        Scene { choice: Some(&Stages::One), ..scene.clone() }.reduce();
        Scene { varying: true, words: 20_001, ..scene.clone() }.allgather();
        Scene { words: 40_001, ..scene }.alltoall();
    }
}

#[test]
fn thousands_of_ranks_get_the_right_results() {
    let scene = Scene { words: 1, root: 1234, ..Scene::on(Machine::cluster(4096, 128)) };
    scene.allreduce();
    scene.bcast();
    let scene = Scene { ordered: true, machine: Machine::cluster(4093, 64), ..scene };
    scene.reduce();
    scene.gather();
    let scene = Scene { machine: Machine::cluster(251, 16), ..scene };
    scene.allgather();
    scene.alltoall();
}

/// Runs a sum with `words(rank)` doubles on each rank.
fn sum_doubles(machine: &Machine, choice: Choice<'_>, words: impl Fn(u32) -> usize) -> Vec<Option<Vec<u64>>> {
    let value = |rank: u32, index: usize| (f64::from(rank + 1).powi(7) / (3. + index as f64)).to_bits();
    let mut data: Vec<Vec<_>> =
        (0..machine.ranks).map(|rank| (0..words(rank)).map(|index| value(rank, index)).collect()).collect();
    let reduction = Op::predefined(op::values::SUM).unwrap().bind(Datatype::known(values::DOUBLE)).unwrap();
    let in_place = |words: &mut Vec<u64>| {
        let buffer = writing(words);
        Allreduce(Vector { input: buffer.clone(), output: buffer, reduction: reduction.clone() })
    };
    let outcome = simulate(machine, choice, &data.iter_mut().map(in_place).collect::<Vec<_>>());
    data.into_iter().zip(outcome.results).map(|(words, result)| result.is_ok().then_some(words)).collect()
}

#[test]
fn rounding_is_the_same_on_every_rank_whatever_the_timing() {
    for algorithm in &ALLREDUCE {
        for machine in machines().filter(|machine| machine.second_side.is_none()) {
            let sums = [0, usize::MAX]
                .map(|eager_limit| sum_doubles(&Machine { eager_limit, ..machine.clone() }, Some(algorithm), |_| 11));
            assert!(sums.iter().flatten().all(|sum| sum.is_some() && *sum == sums[0][0]), "{algorithm:?}, {machine:?}");
        }
    }
}

#[test]
fn rounding_is_the_same_with_and_without_boards() {
    for machine in machines().filter(|machine| machine.second_side.is_none()) {
        for words in [1, 40, 700] {
            let [without, with] =
                [false, true].map(|boards| sum_doubles(&Machine { boards, ..machine.clone() }, None, |_| words));
            assert!(with == without, "{words} on {machine:?}");
        }
    }
}

#[test]
fn one_wrong_count_fails_an_allreduce_on_every_rank() {
    let with_boards = [&Stages::One as _, &Stages::Two as _].map(|choice| (choice, true));
    for (choice, boards) in ALLREDUCE[..5].iter().map(|algorithm| (algorithm as _, false)).chain(with_boards) {
        for machine in machines().filter(|machine| machine.ranks > 1 && machine.second_side.is_none()) {
            let machine = Machine { boards, ..machine };
            let sums = sum_doubles(&machine, Some(choice), |rank| if rank == machine.ranks / 2 { 31 } else { 30 });
            assert!(sums.iter().all(Option::is_none), "{machine:?}");
        }
    }
}

#[test]
fn a_wrong_length_at_the_root_fails_a_bcast_down_the_whole_tree() {
    for root_words in [1, 9] {
        let memory: Vec<_> =
            (0..13).map(|rank| Memory::new(&vec![0; if rank == 0 { root_words } else { 4 }], false)).collect();
        let ranks: Vec<_> =
            memory.iter().map(|memory| Bcast { buffer: memory.buffer.clone(), root: Root::Rank(Rank(0)) }).collect();
        let results = simulate(&Machine::cluster(13, 3), Some(&bcast::Algorithm::Tree { radix: 2 }), &ranks).results;
        let classes: Vec<_> = results.iter().map(|result| result.as_ref().err().map(|error| error.class())).collect();
        assert_eq!(classes, [[None].as_slice(), &[Some(Class::Truncate); 12]].concat());
    }
}

#[test]
fn the_table_stays_near_the_best_algorithm_in_the_model() {
    for (on_one_node, ranks) in [(true, 6), (true, 48), (false, 5), (false, 40)] {
        for row in [8, 2 << 10, 1 << 20].into_iter().flat_map(|bytes| survey(on_one_node, ranks, bytes)) {
            assert!(
                row.regret() < 2.,
                "{} {on_one_node} {ranks} {}: {} {:?}",
                row.operation,
                row.bytes,
                row.table,
                row.algorithms
            );
        }
    }
}
