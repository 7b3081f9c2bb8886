//! Placement within one host.

use std::ops::Range;

use rankwire_job::{Context, Result, fail};
use rankwire_os::topology::{Cpu, Level};

use super::policy::{Binding, Mapping, Policy};
use super::{Cores, groups};
use crate::protocol::Hardware;

pub struct Machine {
    /// The hardware threads that may be used. Every range here indexes them.
    threads: Vec<Cpu>,
    parallelism: usize,
    /// What the policy counts as CPUs: cores or threads.
    cpus: Vec<Range<usize>>,
    cpus_per_rank: usize,
    /// The objects that ranks are dealt round, each as a range of `cpus`.
    objects: Vec<Range<usize>>,
    /// The object of each seat, and how many seats of that object come before it. Further ranks start again.
    seats: Vec<(u32, u32)>,
    /// `ppr`: how many ranks an object gets before the next gets any.
    per_object: Option<u32>,
    seated: u32,
    rule: Rule,
}

/// How a seat turns into a binding.
enum Rule {
    Unbound,
    /// Equal shares of these units, in order of rank.
    Shares(Vec<Range<usize>>),
    /// One of these objects: that around the seat's object, or the next within it.
    Object(Vec<Range<usize>>),
    /// The seat's own CPUs.
    Cpus,
    /// For each rank in turn.
    Lists(Vec<Vec<Cpu>>),
}

impl Machine {
    pub fn new(hardware: &Hardware, policy: &Policy) -> Result<Self> {
        let unit = policy.cpu_level();
        let threads = match &policy.cpu_list {
            Some(list) => select(&hardware.cpus, unit, list)?,
            None => hardware.cpus.clone(),
        };
        let cpus = groups(&threads, unit);
        let cpus_per_rank = policy.cpus_per_rank.unwrap_or(1) as usize;
        // A rank with several CPUs cannot stay within one core.
        let level = policy.mapped_level().filter(|&level| cpus_per_rank == 1 || level < unit);
        let in_cpus = |range: Range<usize>| {
            cpus.partition_point(|cpu| cpu.end <= range.start)..cpus.partition_point(|cpu| cpu.start < range.end)
        };
        let objects: Vec<_> = match level {
            Some(level) => groups(&threads, level).into_iter().map(in_cpus).collect(),
            None => std::iter::once(0..cpus.len()).collect(),
        };
        let room = |object: &Range<usize>| (object.len() / cpus_per_rank) as u32;
        let rounds = objects.iter().map(room).max().unwrap_or(0);
        let round =
            |turn| (0..).zip(&objects).filter(move |(_, object)| turn < room(object)).map(move |(at, _)| (at, turn));
        let seats = (0..rounds).flat_map(round).collect();
        let parallelism = threads.len().min(hardware.parallelism as usize);
        let per_object = policy.per_object;
        Ok(Self {
            threads,
            parallelism,
            cpus,
            cpus_per_rank,
            objects,
            seats,
            per_object,
            seated: 0,
            rule: Rule::Unbound,
        })
    }

    pub fn cpu_count(&self) -> u32 {
        self.cpus.len() as u32
    }

    pub fn object_count(&self) -> usize {
        self.objects.len()
    }

    /// How many ranks can have CPUs of their own.
    pub fn capacity(&self) -> usize {
        self.seats.len()
    }

    pub fn seated(&self) -> u32 {
        self.seated
    }

    pub fn take_seat(&mut self) -> u32 {
        self.seated += 1;
        self.seated - 1
    }

    pub fn is_crowded(&self) -> bool {
        self.seated as usize > self.parallelism
            || self.is_overloaded() && !matches!(self.rule, Rule::Unbound | Rule::Shares(_))
    }

    fn is_overloaded(&self) -> bool {
        let overflows = |object: &Range<usize>| {
            self.per_object.unwrap_or(0).min(self.seated) as usize * self.cpus_per_rank > object.len()
        };
        self.seated as usize > self.capacity() || self.objects.iter().any(overflows)
    }

    /// The object of a seat, and how many of its seats come before.
    fn locate(&self, seat: u32) -> (usize, usize) {
        let (object, turn) = match self.per_object {
            Some(each) => (seat / each % self.objects.len().max(1) as u32, seat % each),
            None => self.seats.get(seat as usize % self.seats.len().max(1)).copied().unwrap_or_default(),
        };
        (object as usize, turn as usize)
    }

    pub fn object_of(&self, seat: u32) -> usize {
        self.locate(seat).0
    }

    /// The CPUs that a seat would have to itself.
    fn cpus_of(&self, seat: u32) -> impl Iterator<Item = &Range<usize>> {
        let (object, turn) = self.locate(seat);
        let own = &self.cpus[self.objects.get(object).cloned().unwrap_or_default()];
        (0..self.cpus_per_rank.min(own.len())).map(move |nth| &own[(turn * self.cpus_per_rank + nth) % own.len()])
    }

    /// The first thread of the object of `level` that a seat lies in.
    pub fn start_of(&self, level: Level, seat: u32) -> usize {
        let at = self.cpus_of(seat).next().map_or(0, |cpu| cpu.start);
        let outside = |thread: &Cpu| thread[level as usize] != self.threads[at][level as usize];
        self.threads[..at].iter().rposition(outside).map_or(0, |before| before + 1)
    }

    /// Binds the host's next rank as a rank file says.
    pub fn pin(&mut self, cores: &[Cores]) -> Result<()> {
        let unit = if self.cpus.len() == self.threads.len() { Level::Thread } else { Level::Core };
        let mut chosen = Vec::new();
        for Cores { package, cores } in cores {
            let within = package
                .map_or(Ok(self.threads.clone()), |package| select(&self.threads, Level::Package, &[package]))?;
            chosen.extend(cores.as_ref().map_or(Ok(within.clone()), |cores| select(&within, unit, cores))?);
        }
        match &mut self.rule {
            Rule::Lists(lists) => lists.push(chosen),
            rule => *rule = Rule::Lists(vec![chosen]),
        }
        Ok(())
    }

    /// Decides how to bind, now that every rank has its seat.
    pub fn settle(&mut self, policy: &Policy) -> Result<()> {
        if self.seated == 0 || self.threads.is_empty() || policy.mapping == Some(Mapping::RankFile) {
            return Ok(());
        }
        let (ranks, overloaded) = (self.seated as usize, self.is_overloaded());
        let needs_own_cpus = policy.cpus_per_rank.is_some() && policy.oversubscribe != Some(true);
        if overloaded && (policy.no_overload || needs_own_cpus) && policy.binding != Some(Binding::None) {
            fail!(
                "{ranks} ranks of {} CPUs each do not fit the {} CPUs as they are mapped",
                self.cpus_per_rank,
                self.cpus.len()
            );
        }
        if self.objects.len() == 1 && self.cpus_per_rank > 1 {
            self.avoid_straddling();
        }
        self.rule = match (&policy.binding, policy.mapped_level()) {
            (Some(Binding::None), _) if policy.cpu_list.is_none() => Rule::Unbound,
            (Some(Binding::Lists(lists)), _) => {
                let thread = |&number: &u32| {
                    let found = self.threads.iter().find(|thread| thread[Level::Thread as usize] == number);
                    found.copied().context(format_args!("CPU {number} is not one that the job may use"))
                };
                Rule::Lists(lists.iter().map(|list| list.iter().map(thread).collect()).collect::<Result<_>>()?)
            }
            _ if policy.cpus_per_rank.is_some() || policy.ordered => Rule::Cpus,
            (&Some(Binding::Object(level)), _) => Rule::Object(groups(&self.threads, level)),
            (None, Some(level)) if !overloaded => Rule::Object(groups(&self.threads, level)),
            _ if policy.cpu_list.is_some() => Rule::Lists(vec![self.threads.clone()]),
            (None, None) if ranks > 1 && ranks <= self.parallelism => {
                let cores = groups(&self.threads, Level::Core);
                Rule::Shares(if ranks <= cores.len() { cores } else { groups(&self.threads, Level::Thread) })
            }
            _ => Rule::Unbound,
        };
        Ok(())
    }

    /// Skips the CPUs at the end of each package that are too few for a rank, if all ranks fit even so.
    fn avoid_straddling(&mut self) {
        let package = |cpu: &Range<usize>| self.threads[cpu.start][Level::Package as usize];
        let packages = self.cpus.chunk_by(|one, other| package(one) == package(other));
        let kept: Vec<_> = packages.flat_map(|cpus| cpus.chunks_exact(self.cpus_per_rank)).flatten().cloned().collect();
        if kept.len() >= self.seated as usize * self.cpus_per_rank {
            self.cpus[..kept.len()].clone_from_slice(&kept);
        }
    }

    pub fn binding(&self, seat: u32, local: u32) -> Option<Vec<Cpu>> {
        let threads = |range: &Range<usize>| &self.threads[range.clone()];
        let bound = match &self.rule {
            Rule::Unbound => Vec::new(),
            Rule::Shares(units) => {
                let (ranks, local) = (self.seated as usize, local as usize);
                units[local * units.len() / ranks..][..units.len() / ranks].iter().flat_map(threads).copied().collect()
            }
            Rule::Object(objects) => {
                let cpu = self.cpus_of(seat).next()?;
                threads(&objects[objects.partition_point(|object| object.end <= cpu.start)]).to_vec()
            }
            Rule::Cpus => self.cpus_of(seat).flat_map(threads).copied().collect(),
            Rule::Lists(lists) => lists[local as usize % lists.len()].clone(),
        };
        Some(bound).filter(|bound| !bound.is_empty())
    }
}

/// The threads of the objects of `level` at these positions.
fn select(threads: &[Cpu], level: Level, positions: &[u32]) -> Result<Vec<Cpu>> {
    let (objects, mut chosen) = (groups(threads, level), Vec::new());
    for &position in positions {
        let kind = format!("{level:?}").to_lowercase();
        let missing = format_args!("there is no {kind} {position}, as the job may use only {}", objects.len());
        chosen.extend(&threads[objects.get(position as usize).context(missing)?.clone()]);
    }
    Ok(chosen)
}
