//! Performance variables.

use std::sync::{Arc, Mutex};

use super::{Binding, Happening, Levels, Stage, locked};
use crate::comm::Comm;
use crate::engine::trace::{self, Watch};
use crate::ids::Traffic;
use crate::{ContextId, Result, ensure, memory, runtime};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Level,
    HighWatermark,
    Counter,
    Aggregate,
}

#[derive(Clone, Copy)]
enum Source {
    /// Read when asked for.
    Level(fn() -> usize),
    /// The same, about a communicator.
    CommLevel(fn(ContextId) -> usize),
    /// The most that a sum over the channels has been.
    Peak(fn(&Levels) -> usize),
    /// All messages that pass a stage.
    Total(Stage, Unit),
    /// Those of one kind on a communicator, for each of its ranks.
    PerRank(Stage, Unit, Traffic),
}

#[derive(Clone, Copy)]
enum Unit {
    Messages,
    Bytes,
}

pub struct Variable {
    pub name: &'static str,
    pub description: &'static str,
    source: Source,
}

macro_rules! variables {
    ($(#[doc = $description:literal] $name:ident = $source:expr;)+) => {
        pub static VARIABLES: &[Variable] = {
            use {Source::*, Stage::*, Traffic::*, Unit::*};
            &[$(Variable { name: stringify!($name), description: $description.trim_ascii(), source: $source }),+]
        };
    };
}

variables! {
    /// Receives that wait for a message.
    posted_receives = Level(|| sum(|levels| levels.posted));
    /// The most receives that have waited at once.
    posted_receives_peak = Peak(|levels| levels.posted);
    /// Messages that wait for a receive.
    unexpected_messages = Level(|| sum(|levels| levels.unexpected));
    /// The most messages that have waited at once.
    unexpected_messages_peak = Peak(|levels| levels.unexpected);
    /// Messages that came before their receive.
    unexpected_arrivals = Total(Unexpected, Messages);
    /// Point-to-point receives that wait on the communicator.
    comm_posted_receives = CommLevel(trace::posted_on);
    /// Point-to-point messages that wait on the communicator.
    comm_unexpected_messages = CommLevel(trace::unexpected_on);
    /// Messages sent, including those of collectives and the library's own.
    sent_messages = Total(SendBegun, Messages);
    /// Bytes in all messages sent.
    sent_bytes = Total(SendBegun, Bytes);
    /// Messages received, including those of collectives and the library's own.
    received_messages = Total(Matched, Messages);
    /// Bytes in all messages received.
    received_bytes = Total(Matched, Bytes);
    /// Point-to-point messages sent to each rank of the communicator.
    peer_sent_messages = PerRank(SendBegun, Messages, PointToPoint);
    /// Point-to-point bytes sent to each rank of the communicator.
    peer_sent_bytes = PerRank(SendBegun, Bytes, PointToPoint);
    /// Point-to-point messages received from each rank of the communicator.
    peer_received_messages = PerRank(Matched, Messages, PointToPoint);
    /// Point-to-point bytes received from each rank of the communicator.
    peer_received_bytes = PerRank(Matched, Bytes, PointToPoint);
    /// Bytes that collectives sent to each rank of the communicator.
    peer_collective_sent_bytes = PerRank(SendBegun, Bytes, Collective);
    /// Bytes that collectives received from each rank of the communicator.
    peer_collective_received_bytes = PerRank(Matched, Bytes, Collective);
    /// Bytes that hold unexpected messages.
    memory_unexpected = Level(|| sum(|levels| levels.unexpected_bytes));
    /// The most bytes that have held unexpected messages at once.
    memory_unexpected_peak = Peak(|levels| levels.unexpected_bytes);
    /// Bytes in the tables of requests and the matching queues.
    memory_requests = Level(|| sum(|levels| levels.table_bytes));
    /// Bytes that MPI_Alloc_mem has handed out.
    memory_allocated = Level(memory::allocated);
    /// Bytes of shared memory that carry messages, for all the job's ranks on this node together.
    memory_shared = Level(shared_memory);
}

fn sum(part: fn(&Levels) -> usize) -> usize {
    trace::levels().map(|(_, levels)| part(&levels)).sum()
}

fn shared_memory() -> usize {
    runtime::joined_job().and_then(|job| rankwire_os::shared::resident(job.node_memory()).ok()).unwrap_or(0)
}

impl Variable {
    pub fn class(&self) -> Class {
        match self.source {
            Source::Level(_) | Source::CommLevel(_) => Class::Level,
            Source::Peak(_) => Class::HighWatermark,
            Source::Total(_, Unit::Messages) | Source::PerRank(_, Unit::Messages, _) => Class::Counter,
            Source::Total(_, Unit::Bytes) | Source::PerRank(_, Unit::Bytes, _) => Class::Aggregate,
        }
    }

    pub fn is_bound(&self) -> bool {
        matches!(self.source, Source::CommLevel(_) | Source::PerRank(..))
    }

    /// Such a variable is always up to date, and cannot be started, stopped, written or reset.
    pub fn is_continuous(&self) -> bool {
        self.class() == Class::Level
    }
}

/// The probes that are started, and what each channel last reported.
struct Running {
    tallies: Vec<Arc<Tally>>,
    levels: [Levels; ContextId::CHANNELS],
}

static RUNNING: Mutex<Running> = Mutex::new(Running {
    tallies: Vec::new(),
    levels: [Levels { posted: 0, unexpected: 0, unexpected_bytes: 0, table_bytes: 0 }; ContextId::CHANNELS],
});

struct Tally {
    source: Source,
    binding: Option<Binding>,
    values: Mutex<Vec<u64>>,
}

pub(super) fn count(happening: &Happening, channel: usize, levels: Levels) {
    let running = &mut *locked(&RUNNING);
    running.levels[channel] = levels;
    let amount = |unit| if matches!(unit, Unit::Bytes) { happening.bytes as u64 } else { 1 };
    for tally in &running.tallies {
        match (tally.source, &tally.binding) {
            (Source::Peak(part), _) => tally.reach(running.levels.iter().map(part).sum()),
            (Source::Total(stage, unit), _) if stage == happening.stage => tally.add(0, amount(unit)),
            (Source::PerRank(stage, unit, traffic), Some(binding))
                if stage == happening.stage && binding.context.carrying(traffic) == happening.context =>
            {
                binding.rank_of(happening.partner).inspect(|rank| tally.add(rank.index(), amount(unit)));
            }
            _ => {}
        }
    }
}

impl Tally {
    fn add(&self, index: usize, amount: u64) {
        let value = &mut locked(&self.values)[index];
        *value = value.wrapping_add(amount);
    }

    fn reach(&self, level: usize) {
        let value = &mut locked(&self.values)[0];
        *value = (level as u64).max(*value);
    }

    /// What a reset leaves in each element.
    fn start_value(&self) -> u64 {
        if let Source::Peak(part) = self.source { sum(part) as u64 } else { 0 }
    }
}

/// One tool's view of a variable. What it does affects no other.
pub struct Probe {
    pub variable: &'static Variable,
    tally: Arc<Tally>,
    /// Held while it is started.
    watch: Mutex<Option<Watch>>,
}

impl Probe {
    /// A variable that [is bound](Variable::is_bound) needs the communicator.
    pub fn new(variable: &'static Variable, comm: Option<&Comm>) -> Self {
        let binding = comm.map(Binding::to);
        let per_rank = binding.as_ref().filter(|_| matches!(variable.source, Source::PerRank(..)));
        let values = Mutex::new(vec![0; per_rank.map_or(1, |binding| binding.peers.size() as usize)]);
        let tally = Arc::new(Tally { source: variable.source, binding, values });
        let start = tally.start_value();
        locked(&tally.values).fill(start);
        Self { variable, tally, watch: Mutex::new(None) }
    }

    /// The number of elements.
    pub fn count(&self) -> usize {
        locked(&self.tally.values).len()
    }

    pub fn start(&self) -> Result<()> {
        ensure!(!self.variable.is_continuous(), ToolPvarNoStartstop, "{} is continuous", self.variable.name);
        locked(&self.watch).get_or_insert_with(|| {
            let (watch, levels) = (Watch::begin(), trace::levels().collect::<Vec<_>>());
            self.tally.reach(self.tally.start_value() as usize);
            let mut running = locked(&RUNNING);
            levels.into_iter().for_each(|(channel, levels)| running.levels[channel] = levels);
            running.tallies.push(self.tally.clone());
            watch
        });
        Ok(())
    }

    pub fn stop(&self) -> Result<()> {
        ensure!(!self.variable.is_continuous(), ToolPvarNoStartstop, "{} is continuous", self.variable.name);
        self.leave();
        Ok(())
    }

    fn leave(&self) {
        let mut watch = locked(&self.watch);
        locked(&RUNNING).tallies.retain(|tally| !Arc::ptr_eq(tally, &self.tally));
        *watch = None;
    }

    pub fn read(&self) -> Vec<u64> {
        match (self.tally.source, &self.tally.binding) {
            (Source::Level(read), _) => vec![read() as u64],
            (Source::CommLevel(read), Some(binding)) => vec![read(binding.context) as u64],
            _ => locked(&self.tally.values).clone(),
        }
    }

    /// Replaces the values with [`Self::count`] others, and gives the old ones.
    pub fn write(&self, values: Vec<u64>) -> Result<Vec<u64>> {
        ensure!(!self.variable.is_continuous(), ToolPvarNoWrite, "{} is read-only", self.variable.name);
        assert_eq!(values.len(), self.count());
        Ok(std::mem::replace(&mut locked(&self.tally.values), values))
    }

    /// Gives the old values.
    pub fn reset(&self) -> Result<Vec<u64>> {
        self.write(vec![self.tally.start_value(); self.count()])
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.leave();
    }
}
