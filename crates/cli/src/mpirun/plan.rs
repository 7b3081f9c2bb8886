//! From the command line to the daemons that are needed, and from their hardware to each one's orders.

use std::env;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rankwire_job::settings::{self, Setting};
use rankwire_job::{Context, NodeMap, Place, Result, Secret, fail};
use rankwire_os::host;
use rankwire_os::topology::Level;

use super::command_line::{CommandLine, Environment, Input, Segment};
use crate::daemon;
use crate::hosts::{Dialect, Mention, Pool, Slots, Wish, hostfile, rankfile};
use crate::placement::policy::{Mapping, Policy, positive};
use crate::placement::{self, Cores, Demand, Offer, Placement, Request, groups};
use crate::protocol::{Agent, Hardware, JobPlan, Login, Order, Program, RankPlan, Subtree};

/// The hosts of a job. From here on a host's number is its daemon's, so host 0 is `mpirun`'s, with ranks or not.
pub struct Cluster {
    pub tree: Subtree,
    pub demands: Vec<Demand>,
    pinned: Vec<(usize, Vec<Cores>)>,
    /// Of each host, once its daemon has told.
    pub hardware: Vec<Option<Hardware>>,
    /// Known once the first job is placed.
    pub universe_size: u32,
    pool: Pool,
    /// The daemon of each host of the pool, if it has one.
    daemons: Vec<Option<usize>>,
}

/// A job that is ready to start.
pub struct Launch {
    pub plan: JobPlan,
    /// The `Launch` order of each daemon that has ranks.
    pub orders: Vec<(u32, Order)>,
    /// The daemons whose ranks read the standard input.
    pub readers: Vec<u32>,
}

impl Cluster {
    pub fn new(line: &mut CommandLine) -> Result<Self> {
        apply_settings(&mut line.policy)?;
        let wishes: Vec<_> = line.segments.iter().map(|segment| &segment.hosts).collect();
        let mut pool = Pool::new(wishes.iter().all(|wish| wish.file.is_none()))?;
        let mut offers = pool.offers(&wishes)?;
        let mut pinned = Vec::new();
        for (name, cores) in pins(line)? {
            pinned.push((pool.host_of_rank(&name, &offers[0])?, cores));
        }

        let mut logins = vec![Login { host: host::name(), ..Login::default() }];
        let mut daemons = vec![None; pool.logins.len()];
        pool.local.inspect(|&local| daemons[local] = Some(0));
        let mut renumber = |host: &mut usize| {
            *host = *daemons[*host].get_or_insert_with(|| {
                logins.push(pool.logins[*host].clone());
                logins.len() - 1
            });
        };
        for offers in &mut offers {
            offers.retain(|offer| pinned.is_empty() && !(line.policy.no_local && Some(offer.host) == pool.local));
            offers.iter_mut().for_each(|offer| renumber(&mut offer.host));
        }
        pinned.iter_mut().for_each(|(host, _)| renumber(host));

        let demand = |(segment, offers): (&Segment, _)| Demand {
            count: segment.count,
            offers,
            exclusive: !segment.hosts.listed.is_empty(),
        };
        Ok(Self {
            demands: line.segments.iter().zip(offers).map(demand).collect(),
            pinned,
            hardware: vec![None; logins.len()],
            tree: Subtree {
                first: 0,
                method: daemon::method(logins.len() > 1, pool.scheduler, line.prefix.as_deref())?,
                logins,
            },
            universe_size: 0,
            pool,
            daemons,
        })
    }

    /// The hosts that a spawn names. Those that have no daemon are given the next numbers.
    pub fn extend(&mut self, wish: &Wish, line: &CommandLine) -> Result<Vec<Offer>> {
        let mut offers = self.pool.offers(&[wish])?.swap_remove(0);
        self.daemons.resize(self.pool.logins.len(), None);
        self.pool.local.inspect(|&local| self.daemons[local] = Some(0));
        for offer in &mut offers {
            if self.daemons[offer.host].is_none() {
                let (login, method) =
                    (&self.pool.logins[offer.host], daemon::method(true, self.pool.scheduler, line.prefix.as_deref())?);
                if matches!(method.agent, Agent::Slurm(_)) {
                    fail!("{} was not among mpirun's hosts, and srun cannot add one; set \"agent\" to ssh", login.host);
                }
                self.daemons[offer.host] = Some(self.hardware.len());
                self.hardware.push(None);
                self.tree.logins.push(login.clone());
                self.tree.method = method;
            }
            offer.host = self.daemons[offer.host].expect("just given one");
        }
        Ok(offers)
    }

    /// Lets a later spawn try a host anew, whose daemon could not be started.
    pub fn disown(&mut self, daemon: usize) {
        self.daemons.iter_mut().filter(|known| **known == Some(daemon)).for_each(|known| *known = None);
    }

    /// The hosts for a spawn that names none: those of the first job.
    pub fn default_offers(&self) -> Vec<Offer> {
        let is_up = |offer: &&Offer| self.hardware[offer.host].is_some();
        let offers: Vec<Offer> = self.offers().into_iter().filter(is_up).cloned().collect();
        // With a rank file there are no offers.
        if offers.is_empty() { vec![Offer::default()] } else { offers }
    }

    pub fn name(&self, host: usize) -> &str {
        &self.tree.logins[host].host
    }

    /// Once every daemon is ready.
    pub fn place(&mut self, policy: &Policy) -> Result<Placement> {
        let hardware: Vec<&Hardware> = self.hardware.iter().flatten().collect();
        if let Some(default) = settings::DEFAULT_SLOTS.get() {
            let undecided = |offer: &&mut Offer| offer.slots == Slots::Detect;
            for offer in self.demands.iter_mut().flat_map(|demand| &mut demand.offers).filter(undecided) {
                let count = |level| groups(&hardware[offer.host].cpus, level).len() as u32;
                offer.slots = Slots::Turn(match default.as_str() {
                    "cores" => count(Level::Core),
                    "hwthreads" => count(Level::Thread),
                    "numas" => count(Level::Numa),
                    "sockets" | "packages" => count(Level::Package),
                    number => positive(number).context("default_slots")?,
                });
            }
        }
        let hosts: Vec<_> = self.tree.logins.iter().map(|login| login.host.as_str()).zip(hardware).collect();
        placement::place(&Request { hosts: &hosts, demands: &self.demands, policy, pinned: &self.pinned })
    }

    /// Each host that may have ranks, once.
    pub fn offers(&self) -> Vec<&Offer> {
        let mut seen = vec![false; self.hardware.len()];
        let all = self.demands.iter().flat_map(|demand| &demand.offers);
        all.filter(|offer| !std::mem::replace(&mut seen[offer.host], true)).collect()
    }

    pub fn launch(&self, job: u32, line: &CommandLine, placement: &Placement) -> Result<Launch> {
        let size = placement.ranks.len() as u32;
        if let Input::Rank(rank) = line.input
            && rank >= size
        {
            fail!("--stdin: there is no rank {rank} among {size}");
        }
        let mut ranks = vec![Vec::new(); self.hardware.len()];
        for (rank, placed) in (0..).zip(&placement.ranks) {
            let bound = placement.binding(placed);
            let all = self.hardware[placed.host].as_ref().map(|hardware| &hardware.cpus[..]);
            ranks[placed.host].push(RankPlan {
                rank,
                program: placed.program,
                place: Place::of(bound.as_deref().or(all).unwrap_or_default()),
                cpus: bound.iter().flatten().map(|cpu| cpu[Level::Thread as usize]).collect(),
                reads_input: [Input::All, Input::Rank(rank)].contains(&line.input)
                    || line.input == Input::First && rank == 0,
            });
        }
        let slots = self.offers().iter().fold(0, |sum: u32, offer| sum.saturating_add(placement.slots(offer)));
        let universe_size = line.universe_size.unwrap_or(slots.max(size)).min(i32::MAX as u32);
        let plan = JobPlan {
            job,
            id: u64::from_le_bytes(host::random()?),
            secret: Secret::new()?,
            size,
            universe_size,
            nodes: NodeMap::new(&placement.ranks.iter().map(|placed| placed.host as u32).collect::<Vec<_>>()),
            programs: line
                .segments
                .iter()
                .map(|segment| program(line, segment, universe_size))
                .collect::<Result<_>>()?,
            merge_streams: line.merge_streams,
            memory: line.memory,
        };
        let readers = (0..)
            .zip(&ranks)
            .filter(|(_, ranks)| ranks.iter().any(|rank| rank.reads_input))
            .map(|(daemon, _)| daemon)
            .collect();
        let order =
            |(daemon, ranks)| (daemon, Order::Launch { job, ranks, crowded: placement.is_crowded(daemon as usize) });
        Ok(Launch {
            plan,
            orders: (0..).zip(ranks).filter(|(_, ranks)| !ranks.is_empty()).map(order).collect(),
            readers,
        })
    }
}

/// Fills in from the settings what the command line leaves open.
fn apply_settings(policy: &mut Policy) -> Result<()> {
    type Apply = fn(&mut Policy, &str) -> Result<()>;
    let oversubscribe = policy.oversubscribe;
    let defaults: [(bool, &Setting<Option<String>>, Apply); 3] = [
        (policy.mapping.is_none(), &settings::MAP_BY, Policy::map_by),
        (policy.ranking.is_none(), &settings::RANK_BY, Policy::rank_by),
        (policy.binding.is_none(), &settings::BIND_TO, Policy::bind_to),
    ];
    for (open, setting, apply) in defaults {
        // A default of ":oversubscribe" holds whatever the mapping.
        if let Some(text) = setting.get().filter(|text| open || text.starts_with(':')) {
            apply(policy, &text).context(setting.entry.name())?;
        }
    }
    policy.oversubscribe = oversubscribe.or(policy.oversubscribe).or(settings::OVERSUBSCRIBE.get().then_some(true));
    policy.per_turn =
        policy.per_turn.or(settings::RANKS_PER_HOST.get().filter(|&count| count > 0 && policy.mapping.is_none()));
    Ok(())
}

/// Each rank's host and cores, if a file decides them.
fn pins(line: &CommandLine) -> Result<Vec<(String, Vec<Cores>)>> {
    let wish = &line.segments[0].hosts;
    let file = line
        .policy
        .file
        .clone()
        .or(wish.file.clone().map(|(path, _)| path))
        .or(settings::HOSTFILE.get().map(PathBuf::from));
    let in_turn =
        |mentions: Vec<Mention>| mentions.into_iter().map(|mention| (mention.login.host, Vec::new())).collect();
    Ok(match line.policy.mapping {
        Some(Mapping::RankFile) => {
            rankfile::read(line.policy.file.as_ref().context("--map-by rankfile needs :FILE=PATH")?)?
        }
        Some(Mapping::Sequence) if line.policy.file.is_none() && !wish.listed.is_empty() => {
            in_turn(wish.listed.clone())
        }
        Some(Mapping::Sequence) => {
            in_turn(hostfile::read(&file.context("--map-by seq needs a host file")?, Dialect::OpenMpi)?)
        }
        _ => Vec::new(),
    })
}

pub fn program(line: &CommandLine, segment: &Segment, universe_size: u32) -> Result<Program> {
    let mut own = Environment::default();
    let arguments = segment.words[1..].join(" ".as_ref());
    own.variables.extend(settings::exported().into_iter().map(|(name, text)| (name.into(), text.into())));
    own.variables.extend([
        ("OMPI_UNIVERSE_SIZE".into(), universe_size.to_string().into()),
        ("OMPI_NUM_APP_CTX".into(), line.segments.len().to_string().into()),
        ("OMPI_COMMAND".into(), Path::new(&segment.words[0]).file_name().unwrap_or_default().into()),
        // The kernel limits a variable's length, but allows many arguments.
        ("OMPI_ARGV".into(), if arguments.len() < 4096 { arguments } else { OsString::new() }),
    ]);
    for variable in settings::EXPORT.get().split(';').map(str::trim).filter(|variable| !variable.is_empty()) {
        own.export(variable.as_ref()).context("the setting \"export\"")?;
    }
    let only = segment.environment.inherit_only.as_ref().or(line.environment.inherit_only.as_ref());
    Ok(Program {
        words: segment.words.clone(),
        path: segment.path.clone(),
        origin: working_folder().context("cannot tell the current folder")?.into(),
        folder: segment.folder.clone(),
        inherited: env::vars_os().filter(|(name, _)| only.is_none_or(|only| only.contains(name))).collect(),
        drop_in: settings::DROP_IN.get(),
        variables: [&own, &line.environment, &segment.environment]
            .into_iter()
            .flat_map(|part| part.variables.clone())
            .collect(),
    })
}

/// The shell's name for it, if that is right: a path through an automounter or a link is the one that other hosts know.
fn working_folder() -> std::io::Result<PathBuf> {
    let identity = |path: &Path| path.metadata().ok().map(|facts| (facts.dev(), facts.ino()));
    let named = env::var_os("PWD").map(PathBuf::from);
    named
        .filter(|path| path.is_absolute() && identity(path) == identity(".".as_ref()))
        .map_or_else(env::current_dir, Ok)
}
