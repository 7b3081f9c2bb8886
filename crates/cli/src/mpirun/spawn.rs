//! From a request to spawn to the orders that start the new job.
//!
//! Its ranks fill the slots that running ranks leave free, and then go round the hosts. They are not bound, as the
//! CPUs have been shared out already.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::Path;

use rankwire_job::{Context, NodeMap, Place, Result, Secret, fail, service};
use rankwire_os::host;
use rankwire_os::topology::Level;

use super::command_line::{CommandLine, Segment};
use super::plan::{self, Cluster, Launch};
use crate::hosts::{Dialect, Wish, hostfile};
use crate::placement::{Offer, groups};
use crate::protocol::{JobPlan, Order, Program, RankPlan};

/// More for each host than this is taken for a mistake, before it can use up the memory.
const MOST_PER_HOST: usize = 1 << 16;

pub struct Spawn(Vec<Part>);

struct Part {
    program: Program,
    count: usize,
    offers: Vec<Offer>,
    /// Whether the request named the hosts. Their slots are then all its own.
    named: bool,
}

impl Spawn {
    /// Adds to the cluster any host that is new.
    pub fn new(
        cluster: &mut Cluster,
        line: &CommandLine,
        programs: Vec<service::Program>,
        folder: OsString,
        environment: Vec<(OsString, OsString)>,
    ) -> Result<Self> {
        let part = |asked: service::Program| {
            let listed = asked.hosts.map(|list| hostfile::parse_list(&list, Dialect::OpenMpi)).transpose()?;
            let file = asked.host_file.map(|file| (Path::new(&folder).join(file), Dialect::OpenMpi));
            let named = listed.is_some() || file.is_some();
            let offers = match named {
                true => cluster.extend(&Wish { file, listed: listed.unwrap_or_default() }, line)?,
                false => cluster.default_offers(),
            };
            let count = asked.count as usize;
            if count > MOST_PER_HOST * offers.len() || asked.words.is_empty() {
                fail!("{count} processes cannot run on {} hosts", offers.len());
            }
            let mut segment =
                Segment { words: asked.words, folder: asked.folder, path: asked.path, ..Segment::default() };
            for variable in asked.variables.iter().filter(|variable| !variable.is_empty()) {
                segment.environment.export(variable).context("the info key \"env\"")?;
            }
            let program = plan::program(line, &segment, cluster.universe_size)?;
            let program = Program { origin: folder.clone(), inherited: environment.clone(), ..program };
            Ok(Part { program, count, offers, named })
        };
        programs.into_iter().map(part).collect::<Result<_>>().map(Self)
    }

    fn hosts(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(|part| &part.offers).map(|offer| offer.host)
    }

    pub fn uses(&self, host: usize) -> bool {
        self.hosts().any(|other| other == host)
    }

    pub fn is_ready(&self, cluster: &Cluster) -> bool {
        self.hosts().all(|host| cluster.hardware[host].is_some())
    }

    /// Once it is ready. `running` is the number of ranks on each host.
    pub fn launch(
        self,
        job: u32,
        cluster: &Cluster,
        line: &CommandLine,
        running: &HashMap<usize, u32>,
    ) -> Result<Launch> {
        let hardware = |host: usize| cluster.hardware[host].as_ref().expect("the spawn is ready");
        let (mut load, mut nodes) = (running.clone(), Vec::new());
        let mut ranks = BTreeMap::<usize, Vec<RankPlan>>::new();
        for (program, part) in (0..).zip(&self.0) {
            let seats = part.offers.iter().map(|offer| {
                let slots =
                    offer.slots.count().unwrap_or_else(|| groups(&hardware(offer.host).cpus, Level::Core).len() as u32);
                let taken = load.get(&offer.host).copied().filter(|_| !part.named).unwrap_or(0);
                (offer.host, i64::from(slots) - i64::from(taken))
            });
            for host in deal(seats.collect(), part.count) {
                *load.entry(host).or_default() += 1;
                let (rank, place) = (nodes.len() as u32, Place::of(&hardware(host).cpus));
                ranks.entry(host).or_default().push(RankPlan {
                    rank,
                    program,
                    cpus: Vec::new(),
                    place,
                    reads_input: false,
                });
                nodes.push(host as u32);
            }
        }
        let plan = JobPlan {
            job,
            id: u64::from_le_bytes(host::random()?),
            secret: Secret::new()?,
            size: nodes.len() as u32,
            universe_size: cluster.universe_size.max(load.values().sum()),
            nodes: NodeMap::new(&nodes),
            programs: self.0.into_iter().map(|part| part.program).collect(),
            merge_streams: line.merge_streams,
            memory: line.memory,
        };
        let order = |(host, ranks)| {
            (host as u32, Order::Launch { job, ranks, crowded: load[&host] > hardware(host).parallelism })
        };
        Ok(Launch { plan, orders: ranks.into_iter().map(order).collect(), readers: Vec::new() })
    }
}

/// The host of each of `count` ranks, given each host's free slots, which are negative if it has too many ranks.
fn deal(mut hosts: Vec<(usize, i64)>, count: usize) -> Vec<usize> {
    let free = hosts.iter().flat_map(|&(host, free)| std::iter::repeat_n(host, free.max(0) as usize));
    let mut dealt: Vec<usize> = free.take(count).collect();
    hosts.sort_by_key(|&(_, free)| -free.min(0));
    dealt.extend(hosts.iter().map(|&(host, _)| host).cycle().take(count - dealt.len()));
    dealt
}

#[cfg(test)]
mod tests {
    use super::deal;

    #[test]
    fn free_slots_fill_first_and_then_the_least_overfull_hosts() {
        assert_eq!(deal(vec![(0, 0), (1, 2), (2, 4)], 3), [1, 1, 2]);
        assert_eq!(deal(vec![(0, -2), (1, 1), (2, -1)], 5), [1, 1, 2, 0, 1]);
    }
}
