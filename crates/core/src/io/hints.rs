//! The hints that a file honours. Rank 0's values hold for all ranks, so they can never disagree.

use std::collections::BTreeMap;

use rankwire_os::file::{FileSystem, PAGE};

use super::Direction;
use crate::collective::Party;
use crate::group::Group;
use crate::info::Info;
use crate::{Rank, Result, engine};

/// On a local file system a buffer should stay in the second-level cache between the kernel's copy and ours.
const LOCAL_BUFFER: u64 = 256 << 10;
/// Yet with many ranks each one's share of a buffer should be worth a message.
const LOCAL_BUFFER_PER_RANK: u64 = 16 << 10;
const NETWORK_BUFFER: u64 = 16 << 20;
const NETWORK_SIEVE: u64 = 4 << 20;
const LARGEST_BUFFER: u64 = 1 << 30;
const LOCAL_AGGREGATORS_PER_NODE: u64 = 8;

/// The index of each hint.
#[derive(Clone, Copy)]
enum Key {
    BufferSize,
    Aggregators,
    StripingUnit,
    ReadSieve,
    WriteSieve,
    CollectiveRead,
    CollectiveWrite,
    SieveRead,
    SieveWrite,
}

const NUMBERS: [&str; 5] = ["cb_buffer_size", "cb_nodes", "striping_unit", "ind_rd_buffer_size", "ind_wr_buffer_size"];
const SWITCHES: [&str; 4] = ["romio_cb_read", "romio_cb_write", "romio_ds_read", "romio_ds_write"];
const CHOICES: [(&str, Switch); 3] =
    [("automatic", Switch::Automatic), ("enable", Switch::On), ("disable", Switch::Off)];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Switch {
    Automatic,
    On,
    Off,
}

#[derive(Clone)]
pub(super) struct Hints {
    /// By [`Key`]; a switch is an index into `CHOICES`.
    values: [u64; NUMBERS.len() + SWITCHES.len()],
    /// The ranks that do the I/O of a collective access.
    pub aggregators: Vec<u32>,
}

impl Hints {
    /// What rank 0 would choose. [`Self::updated`] makes them the same everywhere.
    pub fn defaults(group: &Group, file_system: FileSystem, block_size: u64) -> Self {
        let (buffer, per_node, sieve) = match file_system {
            FileSystem::Local => {
                let buffer = (u64::from(group.size()) * LOCAL_BUFFER_PER_RANK).clamp(LOCAL_BUFFER, NETWORK_BUFFER);
                (buffer, LOCAL_AGGREGATORS_PER_NODE, LOCAL_BUFFER)
            }
            _ => (NETWORK_BUFFER, 1, NETWORK_SIEVE),
        };
        let aggregators = candidates(group).iter().filter(|candidate| candidate.0 < per_node).count() as u64;
        let unit = block_size.clamp(PAGE as u64, LARGEST_BUFFER);
        Self { values: [buffer, aggregators, unit, sieve, sieve, 0, 0, 0, 0], aggregators: Vec::new() }
    }

    /// Applies the hints in rank 0's `info`. One that makes no sense is ignored, as the standard allows.
    pub async fn updated(&self, party: &Party, group: &Group, info: Option<&Info>) -> Result<Self> {
        let mut shared = Vec::new();
        if party.rank() == Rank(0) {
            let mut values = self.values;
            info.inspect(|info| apply(info, &mut values));
            let count = &mut values[Key::Aggregators as usize];
            *count = (*count).min(group.size().into());
            let mut aggregators = candidates(group);
            aggregators.truncate(*count as usize);
            shared.extend(values.into_iter().chain(aggregators.into_iter().map(|candidate| candidate.1.into())));
        }
        party.bcast_vec(Rank(0), &mut shared).await?;
        let aggregators = shared[self.values.len()..].iter().map(|&rank| rank as u32).collect();
        Ok(Self { values: std::array::from_fn(|key| shared[key]), aggregators })
    }

    pub fn report(&self, info: &Info) {
        let (numbers, switches) = self.values.split_at(NUMBERS.len());
        NUMBERS.iter().zip(numbers).for_each(|(key, number)| info.set(key, number));
        SWITCHES.iter().zip(switches).for_each(|(key, &choice)| info.set(key, CHOICES[choice as usize].0));
        let buffering = [Direction::Read, Direction::Write].iter().any(|&way| self.collective(way) != Switch::Off);
        info.set("collective_buffering", buffering);
    }

    pub fn buffer_size(&self) -> u64 {
        self.values[Key::BufferSize as usize]
    }

    pub fn striping_unit(&self) -> u64 {
        self.values[Key::StripingUnit as usize]
    }

    pub fn sieve_size(&self, direction: Direction) -> usize {
        self.pick(direction, Key::ReadSieve, Key::WriteSieve)
    }

    pub fn collective(&self, direction: Direction) -> Switch {
        CHOICES[self.pick(direction, Key::CollectiveRead, Key::CollectiveWrite)].1
    }

    pub fn sieving(&self, direction: Direction) -> Switch {
        CHOICES[self.pick(direction, Key::SieveRead, Key::SieveWrite)].1
    }

    pub fn sieves(&self, direction: Direction) -> bool {
        self.sieving(direction) != Switch::Off
    }

    fn pick(&self, direction: Direction, read: Key, write: Key) -> usize {
        self.values[if direction == Direction::Read { read } else { write } as usize] as usize
    }
}

fn apply(info: &Info, values: &mut [u64]) {
    if let Some(buffering) = info.flag("collective_buffering") {
        let choice = if buffering { Switch::Automatic } else { Switch::Off };
        values[Key::CollectiveRead as usize..=Key::CollectiveWrite as usize].fill(choice as u64);
    }
    if let Some(stripes) = info.parse("striping_factor").filter(|&stripes: &u64| stripes > 0) {
        values[Key::Aggregators as usize] = stripes;
    }
    let numbers =
        NUMBERS.map(|key| info.parse(key).filter(|&number: &u64| number > 0).map(|number| number.min(LARGEST_BUFFER)));
    let switches = SWITCHES.map(|key| {
        let text = info.get(key)?;
        CHOICES.iter().position(|choice| choice.0.eq_ignore_ascii_case(text.trim())).map(|choice| choice as u64)
    });
    for (value, given) in values.iter_mut().zip(numbers.into_iter().chain(switches)) {
        *value = given.unwrap_or(*value);
    }
}

/// Every rank, with its place on its node: first each node's first rank, then each one's second, and so on.
fn candidates(group: &Group) -> Vec<(u64, u32)> {
    let mut seen = BTreeMap::new();
    let places = (0..group.size()).map(|rank| {
        let count = seen.entry(engine::node_of(group.peer(Rank(rank)))).or_insert(0);
        *count += 1;
        (*count - 1, rank)
    });
    let mut candidates: Vec<_> = places.collect();
    candidates.sort_unstable();
    candidates
}
