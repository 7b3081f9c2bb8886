use std::ffi::OsString;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rankwire_job::Result;
use rankwire_os::topology::{Cpu, Level};

use super::{Placement, groups};
use crate::mpirun::{Cluster, CommandLine, ranges};
use crate::protocol::Hardware;

/// That many packages, NUMA nodes in each, cores in each, and threads in each.
fn topology([packages, numas, cores, threads]: [u32; 4]) -> Vec<Cpu> {
    let describe = |cpu: u32| {
        let [package, numa, core] = [numas * cores * threads, cores * threads, threads].map(|size| cpu - cpu % size);
        [package, numa, numa, core, core, core, cpu]
    };
    (0..packages * numas * cores * threads).map(describe).collect()
}

fn smt() -> Vec<Cpu> {
    topology([2, 1, 4, 2])
}

fn place(cpus: &[Cpu], options: &str) -> Result<(Cluster, Placement)> {
    // The agent is never run.
    let words = format!("--mca agent true {options} true");
    let mut line = CommandLine::parse(&words.split_whitespace().map(OsString::from).collect::<Vec<_>>())?;
    let mut cluster = Cluster::new(&mut line)?;
    cluster.hardware.fill(Some(Hardware { cpus: cpus.to_vec(), parallelism: cpus.len() as u32 }));
    let placement = cluster.place(&line.policy)?;
    Ok((cluster, placement))
}

/// In the notation of the recorded answers.
fn answer(cpus: &[Cpu], options: &str, by_thread: bool) -> String {
    let Ok((cluster, placement)) = place(cpus, options) else { return "refused".into() };
    let describe = |placed: &super::Placed| {
        let host = cluster.name(placed.host);
        let Some(bound) = placement.binding(placed) else { return host.into() };
        if by_thread {
            return format!("{host}:h{}", ranges(bound.iter().map(|cpu| cpu[Level::Thread as usize]).collect()));
        }
        let cores = (0..)
            .zip(groups(cpus, Level::Core))
            .filter(|(_, core)| cpus[core.clone()].iter().all(|cpu| bound.contains(cpu)));
        format!("{host}:c{}", ranges(cores.map(|(number, _)| number).collect()))
    };
    placement.ranks.iter().map(describe).collect::<Vec<_>>().join(" ")
}

fn check(cpus: &[Cpu], cases: &[(&str, &str)]) {
    for (options, expected) in cases {
        assert_eq!(answer(cpus, options, expected.contains(":h")), *expected, "{options}");
    }
}

#[test]
fn ranks_go_where_open_mpi_puts_them() {
    let mut differences = Vec::new();
    for case in include_str!("open-mpi-answers.txt").lines().filter(|line| !line.starts_with('#')) {
        let [name, options, expected] = case.split(" | ").collect::<Vec<_>>()[..] else { panic!("{case}") };
        let cpus = match name {
            "smt" => smt(),
            "numa" => topology([2, 2, 3, 1]),
            _ => smt()[2..12].to_vec(),
        };
        let ours = answer(&cpus, options, expected.contains(":h"));
        differences.extend((ours != expected).then(|| format!("{case}, not {ours}")));
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

#[test]
fn by_default_ranks_get_equal_shares_unless_alone_or_crowded() {
    let cases = [
        ("-H a -n 1", "a"),
        ("-H a -n 2", "a:c0-3 a:c4-7"),
        ("-H a -n 3", "a:c0-1 a:c2-3 a:c5-6"),
        ("-H a,b -n 4 --map-by node", "a:c0-3 b:c0-3 a:c4-7 b:c4-7"),
        ("-H a -n 1 true : -n 1", "a:c0-3 a:c4-7"),
    ];
    check(&smt(), &cases);
    check(&topology([1, 1, 2, 2]), &[("-H a -n 4", "a:h0 a:h1 a:h2 a:h3"), ("-H a -n 5", "a a a a a")]);
}

#[test]
fn hydra_goes_round_its_list() {
    let cases = [
        ("-hosts a:2,b:1 -n 7 -bind-to none", "a a b a a b a"),
        ("-hosts a,b -n 5 -bind-to none", "a b a b a"),
        ("-hosts a,b -ppn 2 -n 5 -bind-to none", "a a b b a"),
        ("-hosts a,b -ppn 2 -bind-to core:2", "a:c0-1 a:c2-3 b:c0-1 b:c2-3"),
        ("-hosts a -n 3 -bind-to user:0+2,5", "a:h0,2 a:h5 a:h0,2"),
    ];
    check(&smt(), &cases);
}

#[test]
fn spellings_of_open_mpi_4_work() {
    let cases = [
        ("-H a:4 --map-by core --bind-to socket", "a:c0-3 a:c0-3 a:c0-3 a:c0-3"),
        ("-H a:4 --map-by socket --rank-by core --bind-to core", "a:c0 a:c1 a:c4 a:c5"),
        ("-H a:4 --map-by socket --rank-by socket --bind-to core", "a:c0 a:c4 a:c1 a:c5"),
        ("-H a:2 --map-by core:PE=2", "a:c0-1 a:c2-3"),
        ("-H a:2 --cpu-set 1,2,5", "a:c1-2,5 a:c1-2,5"),
        ("-H a:2 --cpu-list 5,2 --bind-to cpu-list:ordered", "a:c5 a:c2"),
        ("-H b,a,b --map-by seq --bind-to none", "b a b"),
        ("-H a:2 -n 1 --bind-to none true : -H a:2,b -n 3", "a a a b"),
    ];
    check(&smt(), &cases);
}

#[test]
fn a_million_ranks_are_placed() {
    let hosts: Vec<_> = (0..8192).map(|host| format!("n{host}:128")).collect();
    let options = format!("-H {} --map-by numa --rank-by node", hosts.join(","));
    let (cluster, placement) = place(&topology([2, 4, 16, 1]), &options).unwrap();
    assert_eq!(placement.ranks.len(), 1 << 20);
    assert_eq!(cluster.name(placement.ranks[(1 << 20) - 2].host), "n8190");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Hosts with no slots and no CPUs included.
    #[test]
    fn any_request_is_refused_or_met(
        mask: u16,
        empty in prop::bool::weighted(0.05),
        count in 1usize..40,
        hosts in "-(H|hosts) a(:[0-4])?(,[bc](:[0-9])?){0,3}",
        mapping in "(--map-by (ppr:[1-3]:)?(slot|node|hwthread|core|l2cache|numa|package)(:PE=[1-5]|:span|:oversubscribe|:hwtcpus|:ordered|:pe-list=[0-3],[0-5]){0,2}|-ppn [1-3])?",
        ranking in "(--rank-by (slot|node|fill|span|core|socket))?",
        binding in "(--bind-to (none|hwthread|core|numa|user:1)(:no-overload)?)?",
    ) {
        let cpus: Vec<Cpu> = smt().into_iter().filter(|cpu| !empty && mask >> cpu[Level::Thread as usize] & 1 == 1).collect();
        if let Ok((_, placement)) = place(&cpus, &format!("{hosts} {mapping} {ranking} {binding} -n {count}")) {
            prop_assert_eq!(placement.ranks.len(), count);
            let mut bound = placement.ranks.iter().filter_map(|placed| placement.binding(placed)).flatten();
            prop_assert!(bound.all(|cpu| cpus.contains(&cpu)));
        }
    }
}
