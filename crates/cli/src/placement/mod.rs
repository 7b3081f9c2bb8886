//! Which rank runs where, and on which CPUs: a pure function of the hosts and the command line.
//!
//! Each program's ranks are dealt to hosts ([`deal`]), given a seat there ([`machine`]) and then numbered. Binding
//! comes last, when every host's total is known.

mod deal;
mod machine;
pub mod policy;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ops::Range;

use rankwire_job::{Context, Result, fail};
use rankwire_os::topology::Cpu;

use self::machine::Machine;
use self::policy::{Mapping, Policy, Ranking};
use crate::hosts::Slots;
use crate::protocol::Hardware;

/// More than this is taken for a slip of the finger, before it can use up the memory.
const MAX_RANKS: usize = 1 << 25;

/// A host that a program may use.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Offer {
    pub host: usize,
    pub slots: Slots,
    pub max_slots: Option<u32>,
}

/// Cores as a rank file names them: by their position in a package, or in the host.
#[derive(Clone, Debug, PartialEq)]
pub struct Cores {
    pub package: Option<u32>,
    /// `None` for all.
    pub cores: Option<Vec<u32>>,
}

/// One program's part of the job.
#[derive(Clone, Debug, Default)]
pub struct Demand {
    /// By default, one for each slot.
    pub count: Option<u32>,
    pub offers: Vec<Offer>,
    /// Whether the offers were made to this program alone, so that earlier programs have used none of them.
    pub exclusive: bool,
}

pub struct Request<'a> {
    /// The name and the hardware of each host.
    pub hosts: &'a [(&'a str, &'a Hardware)],
    pub demands: &'a [Demand],
    pub policy: &'a Policy,
    /// From a rank file or a sequence: each rank's host and cores.
    pub pinned: &'a [(usize, Vec<Cores>)],
}

pub struct Placement {
    /// In order of rank.
    pub ranks: Vec<Placed>,
    machines: Vec<Machine>,
}

#[derive(Clone, Copy, Debug)]
pub struct Placed {
    pub host: usize,
    pub program: u32,
    /// How many ranks were dealt to the host before it.
    seat: u32,
    /// How many of the host's ranks have lower numbers.
    local: u32,
}

pub fn place(request: &Request) -> Result<Placement> {
    let policy = request.policy;
    let machine =
        |(name, hardware): &(&str, &Hardware)| Machine::new(hardware, policy).context(format_args!("on {name}"));
    let mut machines = request.hosts.iter().map(machine).collect::<Result<Vec<_>>>()?;
    let mut ranks = Vec::new();
    for (program, demand) in (0..).zip(request.demands) {
        if ranks.len() + demand.count.unwrap_or(0) as usize > MAX_RANKS {
            fail!("a job can have at most {MAX_RANKS} ranks");
        }
        let (hosts, in_order) = match request.pinned {
            [] => deal::deal(demand, &machines, request)?,
            pinned => {
                let rest = &pinned[ranks.len()..];
                let own = rest.get(..demand.count.map_or(rest.len(), |count| count as usize));
                (
                    own.context(format_args!("the file places only {} ranks", pinned.len()))?
                        .iter()
                        .map(|pin| pin.0)
                        .collect(),
                    true,
                )
            }
        };
        let first = ranks.len();
        ranks.extend(hosts.into_iter().map(|host| Placed {
            host,
            program,
            seat: machines[host].take_seat(),
            local: 0,
        }));
        if let Some(ranking) =
            policy.ranking.or((!in_order).then(|| usual_ranking(policy))).filter(|_| request.pinned.is_empty())
        {
            number(&mut ranks[first..], ranking, &demand.offers, &machines);
        }
    }

    let mut counted = vec![0; machines.len()];
    for (rank, placed) in ranks.iter_mut().enumerate() {
        placed.local = counted[placed.host];
        counted[placed.host] += 1;
        if let Some((host, cores)) = request.pinned.get(rank).filter(|_| policy.mapping == Some(Mapping::RankFile)) {
            machines[*host].pin(cores).context(format_args!("rank {rank} on {}", request.hosts[*host].0))?;
        }
    }
    for (machine, (name, _)) in machines.iter_mut().zip(request.hosts) {
        machine.settle(policy).context(format_args!("on {name}"))?;
    }
    Ok(Placement { ranks, machines })
}

fn usual_ranking(policy: &Policy) -> Ranking {
    match policy.mapping {
        _ if policy.per_object.is_some() => Ranking::Slot,
        Some(Mapping::Node) => Ranking::Node,
        _ if policy.span => Ranking::Span,
        _ => Ranking::Fill,
    }
}

/// Puts one program's ranks in the order of their numbers.
fn number(ranks: &mut [Placed], ranking: Ranking, offers: &[Offer], machines: &[Machine]) {
    let position: HashMap<usize, u32> = offers.iter().map(|offer| offer.host).zip(0..).collect();
    // How many of these ranks each object of each host has had so far.
    let mut turns: Vec<Vec<u32>> = vec![Vec::new(); machines.len()];
    let mut last = (usize::MAX, 0);
    let key = |placed: &Placed| {
        if last.0 != placed.host {
            last = (placed.host, position[&placed.host]);
        }
        let (host, machine) = (last.1, &machines[placed.host]);
        let object = match ranking {
            Ranking::Slot | Ranking::Node => 0,
            Ranking::Fill | Ranking::Span => machine.object_of(placed.seat),
            Ranking::Object(level) => machine.start_of(level, placed.seat),
        };
        let turns = &mut turns[placed.host];
        turns.resize(turns.len().max(object + 1), 0);
        turns[object] += 1;
        let (turn, object) = (turns[object], object as u32);
        match ranking {
            Ranking::Slot | Ranking::Fill => (host, object, turn),
            Ranking::Node | Ranking::Span => (turn, host, object),
            Ranking::Object(_) => (host, turn, object),
        }
    };
    let mut keyed: Vec<_> = ranks.iter().map(key).zip(ranks.iter().copied()).collect();
    keyed.sort_by_key(|&(key, _)| key);
    ranks.iter_mut().zip(keyed).for_each(|(rank, (_, placed))| *rank = placed);
}

impl Placement {
    /// The CPUs that a rank is bound to; `None` if it may use all of its host's.
    pub fn binding(&self, placed: &Placed) -> Option<Vec<Cpu>> {
        self.machines[placed.host].binding(placed.seat, placed.local)
    }

    /// Whether a host has more ranks than CPUs to run them.
    pub fn is_crowded(&self, host: usize) -> bool {
        self.machines[host].is_crowded()
    }

    pub fn slots(&self, offer: &Offer) -> u32 {
        offer.slots.count().unwrap_or_else(|| self.machines[offer.host].cpu_count())
    }
}

/// The runs of `cpus` that form one object of a level.
pub fn groups(cpus: &[Cpu], level: rankwire_os::topology::Level) -> Vec<Range<usize>> {
    let mut end = 0;
    let run = |group: &[Cpu]| {
        end += group.len();
        end - group.len()..end
    };
    cpus.chunk_by(|one, other| one[level as usize] == other[level as usize]).map(run).collect()
}
