//! The state of one job's ranks, what they have published, and whether what happens to them is a failure.

use std::collections::HashMap;
use std::time::Duration;

use rankwire_job::control::Reply;
use rankwire_job::{exit_status, settings};
use rankwire_os::signal::Signal;

use crate::protocol::{Ending, Key, Order, RankId};

/// After a failure, how long the other ranks have to end by themselves. Often all have met the same error, and only
/// one of them prints it.
const GRACE: Duration = Duration::from_millis(100);

/// The same when the failed rank had finalized: the others are probably writing their results.
const GRACE_AFTER_FINALIZE: Duration = Duration::from_secs(2);

pub struct Failure {
    pub status: u8,
    /// Empty if there is nothing to say.
    pub reason: String,
    /// How soon the job must be ended; `None` if it may run on.
    pub grace: Option<Duration>,
}

impl Failure {
    pub fn now(status: u8, reason: impl ToString) -> Self {
        Self { status, reason: reason.to_string(), grace: Some(Duration::ZERO) }
    }

    fn of_rank(status: u8, reason: String) -> Self {
        Self { status, reason, grace: Some(GRACE) }
    }

    pub fn aborted(rank: &str, code: i32) -> Self {
        Self::of_rank(exit_status(code), format!("{rank} aborted the job with code {code}"))
    }

    pub fn vanished(rank: &str) -> Self {
        Self::of_rank(1, format!("the MPI program of {rank} ended without calling MPI_Finalize"))
    }
}

/// How a message names a rank.
pub fn describe(who: RankId, host: &str) -> String {
    let job = if who.job == 0 { String::new() } else { format!(" of job {}", who.job + 1) };
    format!("rank {}{job} on {host}", who.rank)
}

pub struct Ledger {
    ended: Vec<bool>,
    pub running: usize,
    /// How many rounds the most advanced rank has joined.
    rounds: u32,
    /// Of the ranks that have ended, the one that joined the fewest rounds: how many, its status and its description.
    earliest_leaver: Option<(u32, u8, String)>,
    values: HashMap<Key, Vec<u8>>,
    /// For each rank, the keys that it has yet to put and the daemons that wait for them.
    awaited: HashMap<u32, Vec<(Key, u32)>>,
}

impl Ledger {
    pub fn new(size: u32) -> Self {
        let (ended, running) = (vec![false; size as usize], size as usize);
        Self { ended, running, rounds: 0, earliest_leaver: None, values: HashMap::new(), awaited: HashMap::new() }
    }

    pub fn size(&self) -> usize {
        self.ended.len()
    }

    pub fn running_ranks(&self) -> Vec<u32> {
        (0..).zip(&self.ended).filter(|(_, ended)| !**ended).map(|(rank, _)| rank).collect()
    }

    pub fn joined(&mut self, round: u32) -> Option<Failure> {
        self.rounds = self.rounds.max(round.saturating_add(1));
        self.deserter()
    }

    pub fn ended(&mut self, ending: &Ending, host: &str) -> Option<Failure> {
        if std::mem::replace(self.ended.get_mut(ending.who.rank as usize)?, true) {
            return None;
        }
        self.running -= 1;
        let rank = || format!("{} (pid {})", describe(ending.who, host), ending.pid);
        let status = match ending.outcome {
            Ok(status) => status,
            Err(signal) => {
                return Some(Failure::of_rank(
                    128 | signal as u8,
                    format!("{} was killed by {}", rank(), Signal(signal)),
                ));
            }
        };
        if ending.unfinalized {
            let reason = format!("{} exited with status {status} without calling MPI_Finalize", rank());
            return Some(Failure::of_rank(status.max(1), reason));
        }
        if self.earliest_leaver.as_ref().is_none_or(|(rounds, ..)| ending.rounds < *rounds) {
            self.earliest_leaver = Some((ending.rounds, status, rank()));
        }
        let grace = if ending.rounds > 0 { GRACE_AFTER_FINALIZE } else { GRACE };
        self.deserter().or_else(|| {
            (status != 0).then(|| Failure {
                status,
                reason: format!("{} exited with status {status}", rank()),
                grace: settings::ABORT_ON_NONZERO_EXIT.get().then_some(grace),
            })
        })
    }

    /// A rank that has gone without joining the others leaves them waiting for ever.
    fn deserter(&self) -> Option<Failure> {
        let (_, status, rank) = self.earliest_leaver.as_ref().filter(|(rounds, ..)| *rounds < self.rounds)?;
        let reason =
            format!("{rank} exited with status {status} without calling MPI_Init, which other ranks have called");
        Some(Failure::of_rank((*status).max(1), reason))
    }

    /// Returns the answers that are now due, each with the daemon that asked.
    pub fn put(&mut self, key: Key, value: Vec<u8>) -> Vec<(u32, Order)> {
        let rank = key.owner.rank;
        self.values.insert(key, value);
        self.answers_about(rank)
    }

    pub fn get(&mut self, key: Key, daemon: u32) -> Option<(u32, Order)> {
        let reply = match self.values.get(&key) {
            Some(value) => Reply::Value(value.clone()),
            None if self.ended.get(key.owner.rank as usize) == Some(&false) => {
                self.awaited.entry(key.owner.rank).or_default().push((key, daemon));
                return None;
            }
            None => {
                Reply::Failed(format!("rank {} is not running, and has published no \"{}\"", key.owner.rank, key.name))
            }
        };
        Some((daemon, Order::Answer(key, reply)))
    }

    pub fn answers_about(&mut self, rank: u32) -> Vec<(u32, Order)> {
        let awaited = self.awaited.remove(&rank).unwrap_or_default();
        awaited.into_iter().filter_map(|(key, daemon)| self.get(key, daemon)).collect()
    }
}
