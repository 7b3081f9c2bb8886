//! Fault tolerance: which failures a job outlives, and what its other ranks are told.

use std::collections::BTreeMap;
use std::ops::Range;

use rankwire_job::settings;
use rankwire_os::signal::SIGKILL;

use super::{Head, Phase};
use crate::mpirun::ledger::Failure;
use crate::mpirun::output::Item;
use crate::protocol::{Ending, Order, RankId, Report, Stream};

#[derive(Default)]
pub struct Survival {
    /// The exit status of the first rank that was lost.
    first_loss: Option<u8>,
    /// Whether any rank has ended well.
    survivor: bool,
    /// The daemon and the process id of each rank that runs.
    running: BTreeMap<RankId, (u32, u32)>,
}

impl Survival {
    pub fn is_wanted() -> bool {
        settings::FAULT_TOLERANCE.get()
    }

    /// Whether the rank has ended while others may still count on it.
    pub fn is_loss(ending: &Ending) -> bool {
        ending.outcome.is_err() || ending.unfinalized
    }

    pub fn follow(&mut self, daemon: u32, report: &Report) {
        match *report {
            Report::Started { who, pid, .. } => self.running.insert(who, (daemon, pid)),
            Report::Ended(Ending { who, .. }) => self.running.remove(&who),
            _ => None,
        };
    }

    /// A job that has lost every rank has failed after all.
    pub fn status(&self) -> u8 {
        self.first_loss.filter(|_| !self.survivor).unwrap_or(0)
    }
}

impl Head<'_> {
    /// Under fault tolerance, tells all ranks that one has ended. Gives the failure back unless the job outlives it.
    pub(super) fn outlive(&mut self, who: RankId, lost: bool, failure: Option<Failure>) -> Option<Failure> {
        let Some(survival) = self.survival.as_mut().filter(|_| self.phase == Phase::Running) else { return failure };
        let Some(loss) = failure.as_ref().filter(|_| lost) else {
            survival.survivor = true;
            self.order(None, Order::Departed { who, failed: false });
            return failure;
        };
        survival.first_loss.get_or_insert(loss.status);
        self.order(None, Order::Departed { who, failed: true });
        self.show(Item::Message(Stream::Error, format!("{}: {}; the other ranks go on", self.name, loss.reason)));
        None
    }

    /// Takes the ranks of lost hosts for killed, which they are once their daemons miss us. That needs every rank's
    /// whereabouts, so it is a failure while ranks are still being started.
    pub(super) fn outlive_hosts(&mut self, daemons: Range<u32>, reason: String) -> Option<Failure> {
        let all_started = |survival: &&Survival| {
            let known = survival.running.keys().filter(|who| self.jobs.contains_key(&who.job));
            known.count() == self.jobs.values().map(|job| job.running).sum::<usize>()
        };
        let Some(survival) = self.survival.as_ref().filter(|_| self.phase == Phase::Running).filter(all_started) else {
            return Some(Failure::now(1, reason));
        };
        let lost: Vec<_> = survival.running.clone().into_iter().filter(|(_, at)| daemons.contains(&at.0)).collect();
        self.show(Item::Message(Stream::Error, format!("{}: {reason}", self.name)));
        for daemon in daemons {
            self.cluster.hardware[daemon as usize] = None;
            self.cluster.disown(daemon as usize);
        }
        for (who, (daemon, pid)) in lost {
            let ending = Ending { who, pid, outcome: Err(SIGKILL.0), rounds: 0, unfinalized: true };
            self.hear(daemon, Report::Ended(ending));
        }
        None
    }
}
