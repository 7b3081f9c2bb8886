//! The reports on placement.

use rankwire_os::topology::{Cpu, Level};

use super::command_line::CommandLine;
use super::plan::Cluster;
use crate::placement::{Placed, Placement, groups};

pub fn allocation(cluster: &Cluster, placement: &Placement) -> String {
    let lines = cluster
        .offers()
        .into_iter()
        .map(|offer| format!("{} slots={}", cluster.name(offer.host), placement.slots(offer)));
    lines.collect::<Vec<_>>().join("\n")
}

/// A line for each rank, with its program if `line` is given.
pub fn map(cluster: &Cluster, placement: &Placement, line: Option<&CommandLine>) -> String {
    let describe = |(rank, placed): (usize, &Placed)| {
        let program = line.map(|line| format!(" ({})", line.segments[placed.program as usize].words[0].display()));
        let binding = match (placement.binding(placed), &cluster.hardware[placed.host]) {
            (Some(bound), Some(hardware)) => binding(&bound, &hardware.cpus),
            _ => "not bound".into(),
        };
        format!("rank {rank}{} on {}: {binding}", program.unwrap_or_default(), cluster.name(placed.host))
    };
    placement.ranks.iter().enumerate().map(describe).collect::<Vec<_>>().join("\n")
}

/// Packages and cores are counted as rank files count them; CPUs have the kernel's numbers.
fn binding(bound: &[Cpu], all: &[Cpu]) -> String {
    let touched = |level: Level| {
        let is_used = |group: &std::ops::Range<usize>| {
            bound.iter().any(|cpu| cpu[level as usize] == all[group.start][level as usize])
        };
        ranges((0..).zip(groups(all, level)).filter(|(_, group)| is_used(group)).map(|(number, _)| number).collect())
    };
    let cpus = ranges(bound.iter().map(|cpu| cpu[Level::Thread as usize]).collect());
    format!("bound to package {}, core {}, CPU {cpus}", touched(Level::Package), touched(Level::Core))
}

/// Writes numbers as in `0-3,8`.
pub fn ranges(mut numbers: Vec<u32>) -> String {
    numbers.sort_unstable();
    numbers.dedup();
    let run = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    numbers.chunk_by(|one, next| one + 1 == *next).map(run).collect::<Vec<_>>().join(",")
}
