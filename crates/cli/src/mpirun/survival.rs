//! Fault tolerance: which failures a job outlives, and what its other ranks are told.

use rankwire_job::settings;

use super::ledger::Failure;
use crate::protocol::{Ending, Order, RankId};

#[derive(Default)]
pub struct Survival {
    /// The exit status of the first rank that was lost.
    first_loss: Option<u8>,
    /// Whether any rank has ended well.
    survivor: bool,
}

impl Survival {
    pub fn is_wanted() -> bool {
        settings::FAULT_TOLERANCE.get()
    }

    /// Whether the rank has ended while others may still count on it.
    pub fn is_loss(ending: &Ending) -> bool {
        ending.outcome.is_err() || ending.unfinalized
    }

    pub fn lose(&mut self, who: RankId, failure: &Failure) -> Order {
        self.first_loss.get_or_insert(failure.status);
        Order::Departed { who, failed: true }
    }

    pub fn see_off(&mut self, who: RankId) -> Order {
        self.survivor = true;
        Order::Departed { who, failed: false }
    }

    /// A job that has lost every rank has failed after all.
    pub fn status(&self) -> u8 {
        self.first_loss.filter(|_| !self.survivor).unwrap_or(0)
    }
}
