//! Which hosts a job may use, and how many ranks each will take.

pub mod hostfile;
pub mod rankfile;
mod scheduler;

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::PathBuf;

use rankwire_job::{Context, Result, fail, settings};
use rankwire_os::host;

pub use self::scheduler::Scheduler;
use crate::placement::Offer;
use crate::protocol::Login;

/// A host as a file, an option or a scheduler names it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mention {
    pub login: Login,
    pub slots: Slots,
    pub max_slots: Option<u32>,
    /// `^host`: it is not to be used.
    pub excluded: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Slots {
    /// As many as it has cores.
    #[default]
    Detect,
    /// Open MPI's `--host a`: one, unless a host file or a scheduler says otherwise. It may be exceeded.
    Once,
    /// Open MPI's `slots=N`: more only with `--oversubscribe`.
    Limit(u32),
    /// Hydra's `host:N`: that many each time round the list.
    Turn(u32),
}

impl Slots {
    pub fn count(self) -> Option<u32> {
        match self {
            Self::Detect => None,
            Self::Once => Some(1),
            Self::Limit(count) | Self::Turn(count) => Some(count),
        }
    }

    /// For a host that is named twice.
    fn plus(self, other: Self) -> Self {
        let sum = self.count().unwrap_or(1).saturating_add(other.count().unwrap_or(1));
        if matches!((self, other), (Self::Limit(_), _) | (_, Self::Limit(_))) {
            Self::Limit(sum)
        } else {
            Self::Turn(sum)
        }
    }
}

/// Whose conventions an option's host names follow, where Open MPI's and Hydra's differ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    OpenMpi,
    Hydra,
}

/// What the command line says of one program's hosts.
#[derive(Clone, Debug, Default)]
pub struct Wish {
    pub file: Option<(PathBuf, Dialect)>,
    pub listed: Vec<Mention>,
}

/// Every host that a job may use, each once.
pub struct Pool {
    pub logins: Vec<Login>,
    /// Which of them `mpirun` runs on.
    pub local: Option<usize>,
    pub scheduler: Option<Scheduler>,
    /// The hosts of a scheduler or of the default host file. Others cannot be added to a scheduler's.
    allocation: Vec<Offer>,
    by_name: HashMap<String, usize>,
    /// By the name up to its first dot.
    by_short_name: HashMap<String, usize>,
    own_name: String,
    own_addresses: Option<Vec<IpAddr>>,
}

impl Pool {
    pub fn new(use_default_file: bool) -> Result<Self> {
        let mut pool = Self {
            logins: Vec::new(),
            local: None,
            scheduler: None,
            allocation: Vec::new(),
            by_name: HashMap::new(),
            by_short_name: HashMap::new(),
            own_name: host::name(),
            own_addresses: None,
        };
        if let Some((scheduler, mentions)) = scheduler::allocation(&|name| std::env::var(name).ok())? {
            pool.allocation = pool.resolve(&mentions, &[])?;
            pool.scheduler = Some(scheduler);
        } else if let Some(path) = settings::HOSTFILE.get().filter(|path| use_default_file && path != "none") {
            pool.allocation = pool.resolve(&hostfile::read(path.as_ref(), Dialect::OpenMpi)?, &[])?;
        }
        Ok(pool)
    }

    /// The hosts for each program. One that names none gets all that the others name.
    pub fn offers(&mut self, wishes: &[&Wish]) -> Result<Vec<Vec<Offer>>> {
        let mut base = self.allocation.clone();
        let mut own = Vec::new();
        for wish in wishes {
            if let Some((path, dialect)) = &wish.file {
                base = self.resolve(&hostfile::read(path, *dialect)?, &self.allocation.clone())?;
            }
            own.push(match wish.listed.is_empty() {
                true => wish.file.as_ref().map(|_| base.clone()),
                false => Some(self.resolve(&wish.listed, &base)?),
            });
        }
        let mut seen = std::collections::HashSet::new();
        let mut all: Vec<Offer> =
            own.iter().flatten().flatten().filter(|offer| seen.insert(offer.host)).cloned().collect();
        if all.is_empty() {
            all = base;
        }
        if all.is_empty() {
            all.push(Offer {
                host: self.find_or_add(&Login { host: "localhost".into(), ..Login::default() })?,
                ..Offer::default()
            });
        }
        Ok(own.into_iter().map(|offers| offers.unwrap_or_else(|| all.clone())).collect())
    }

    /// Merges repeats and drops exclusions. If there is a `base`, the mentions choose among its hosts.
    fn resolve(&mut self, mentions: &[Mention], base: &[Offer]) -> Result<Vec<Offer>> {
        let in_base: HashMap<usize, &Offer> = base.iter().map(|offer| (offer.host, offer)).collect();
        let (mut offers, mut position) = (Vec::<Offer>::new(), HashMap::<usize, usize>::new());
        for mention in mentions.iter().filter(|mention| !mention.excluded) {
            for host in self.hosts_meant(&mention.login, base, &position)? {
                if !base.is_empty() && !in_base.contains_key(&host) {
                    fail!("{} is not among the hosts of the host file or the allocation", mention.login.host);
                }
                match position.get(&host) {
                    Some(&at) => offers[at].slots = offers[at].slots.plus(mention.slots),
                    None => {
                        position.insert(host, offers.len());
                        offers.push(Offer { host, slots: mention.slots, max_slots: mention.max_slots });
                    }
                }
            }
        }
        for offer in &mut offers {
            if let (Slots::Detect | Slots::Once, Some(&known)) = (offer.slots, in_base.get(&offer.host)) {
                *offer = known.clone();
            }
        }
        if offers.is_empty() {
            offers = base.to_vec();
        }
        for mention in mentions.iter().filter(|mention| mention.excluded) {
            let host = self.find(&mention.login.host);
            offers.retain(|offer| Some(offer.host) != host);
        }
        if offers.is_empty() {
            fail!("every host is excluded");
        }
        Ok(offers)
    }

    /// One host, unless the name is `+e`: all hosts of `base` that are not yet `taken`.
    fn hosts_meant(&mut self, login: &Login, base: &[Offer], taken: &HashMap<usize, usize>) -> Result<Vec<usize>> {
        let name = login.host.to_ascii_lowercase();
        let lacking = || format!("{name}: there are only {} hosts to choose from", base.len());
        if let Some(index) = name.strip_prefix("+n").and_then(|index| index.parse::<usize>().ok()) {
            return Ok(vec![base.get(index).context(lacking())?.host]);
        }
        let Some(count) = name.strip_prefix("+e") else { return Ok(vec![self.find_or_add(login)?]) };
        let free: Vec<usize> = base.iter().map(|offer| offer.host).filter(|host| !taken.contains_key(host)).collect();
        Ok(free.get(..count.parse().unwrap_or(free.len().max(1))).context(lacking())?.to_vec())
    }

    /// The host that a line of a rank file names.
    pub fn host_of_rank(&mut self, name: &str, offers: &[Offer]) -> Result<usize> {
        Ok(self.hosts_meant(&Login { host: name.into(), ..Login::default() }, offers, &HashMap::new())?[0])
    }

    /// Two names are one host if they are equal, or one is the other up to its first dot. Nothing is looked up.
    fn find(&mut self, name: &str) -> Option<usize> {
        if self.is_local(name) {
            return self.local;
        }
        let name = name.to_ascii_lowercase();
        let similar = match short(&name) {
            short if short == name => self.by_short_name.get(short),
            short => self.by_name.get(short),
        };
        self.by_name.get(&name).or(similar).copied()
    }

    fn find_or_add(&mut self, login: &Login) -> Result<usize> {
        if let Some(known) = self.find(&login.host) {
            return Ok(known);
        }
        if self.scheduler.is_some() {
            fail!("{} is not among the hosts that the scheduler has allocated", login.host);
        }
        let (index, mut login) = (self.logins.len(), login.clone());
        if self.is_local(&login.host) {
            self.local = Some(index);
            login.host.clone_from(&self.own_name);
        } else {
            let name = login.host.to_ascii_lowercase();
            self.by_short_name.entry(short(&name).into()).or_insert(index);
            self.by_name.insert(name, index);
        }
        self.logins.push(login);
        Ok(index)
    }

    fn is_local(&mut self, name: &str) -> bool {
        if let Ok(address) = name.parse::<IpAddr>() {
            let own = || host::interfaces().unwrap_or_default().iter().map(|interface| interface.address).collect();
            return ["127.0.0.1", "::1"].contains(&name)
                || self.own_addresses.get_or_insert_with(own).contains(&address);
        }
        let same = |one: &str, other: &str| one.eq_ignore_ascii_case(other);
        [&self.own_name, "localhost"]
            .iter()
            .any(|own| same(name, own) || same(short(name), own) || same(name, short(own)))
    }
}

fn short(name: &str) -> &str {
    if name.parse::<IpAddr>().is_ok() { name } else { name.split('.').next().unwrap_or(name) }
}
