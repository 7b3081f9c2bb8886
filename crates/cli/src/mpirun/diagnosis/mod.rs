//! Why a job hangs: what its stalled ranks have said, and whether that proves a deadlock.
//!
//! A thread reports once it has slept undisturbed for half a second, and again when that ends. If the reports show
//! that nobody can proceed, a *wave* asks every stalled thread for fresh pulses. If all send them unchanged, there was a
//! moment at which all were stalled, and each has looked since and found nothing. A rank that computes, polls or is
//! stopped sends none.

pub mod inquiry;
mod picture;
mod source;

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use rankwire_job::stall::{Awaited, Members, Pulse, Stall};

use crate::protocol::RankId;

/// The first pulse of a wave may have been on its way already. The third gives a wake-up time to travel.
const PULSES: u32 = 3;

struct Stalled {
    stall: Stall,
    since: Instant,
    /// In the current wave.
    pulses: u32,
}

#[derive(Default)]
pub struct Diagnosis {
    /// For each rank, its stalled threads.
    ranks: BTreeMap<RankId, HashMap<u64, Stalled>>,
    waves: u32,
    /// While a wave is under way: how many threads have yet to send their pulses.
    unconfirmed: Option<usize>,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// Daemons should forward pulses as part of this wave, or stop doing so.
    Listen(Option<u32>),
    Deadlock,
}

impl Diagnosis {
    /// Takes a report. `running` is the number of ranks that have not ended.
    pub fn hear(&mut self, who: RankId, thread: u64, wave: Option<u32>, pulse: Pulse, running: usize) -> Option<Step> {
        match pulse {
            Pulse::Still => return self.confirm(who, thread, wave),
            Pulse::Stalled(stall) => {
                let threads = self.ranks.entry(who).or_default();
                let since = threads.get(&thread).map_or_else(Instant::now, |before| before.since);
                threads.insert(thread, Stalled { stall: *stall, since, pulses: 0 });
            }
            Pulse::Moving => {
                if self
                    .ranks
                    .get_mut(&who)
                    .is_some_and(|threads| threads.remove(&thread).is_some() && threads.is_empty())
                {
                    self.ranks.remove(&who);
                }
            }
        }
        self.start_over(running)
    }

    pub fn rank_ended(&mut self, who: RankId, running: usize) -> Option<Step> {
        self.ranks.remove(&who);
        self.start_over(running)
    }

    fn start_over(&mut self, running: usize) -> Option<Step> {
        let was_listening = self.unconfirmed.take().is_some();
        if running == 0 || self.ranks.len() != running || !self.is_hopeless() {
            return was_listening.then_some(Step::Listen(None));
        }
        self.ranks.values_mut().flat_map(HashMap::values_mut).for_each(|thread| thread.pulses = 0);
        self.unconfirmed = Some(self.stalls().count());
        self.waves += 1;
        Some(Step::Listen(Some(self.waves)))
    }

    fn confirm(&mut self, who: RankId, thread: u64, wave: Option<u32>) -> Option<Step> {
        let unconfirmed = self.unconfirmed.as_mut().filter(|_| wave == Some(self.waves))?;
        let thread = self.ranks.get_mut(&who)?.get_mut(&thread)?;
        thread.pulses += 1;
        *unconfirmed -= usize::from(thread.pulses == PULSES);
        self.unconfirmed.take_if(|left| *left == 0).map(|_| Step::Deadlock)
    }

    fn stalls(&self) -> impl Iterator<Item = (RankId, &Stall)> {
        self.ranks.iter().flat_map(|(&who, threads)| threads.values().map(move |thread| (who, &thread.stall)))
    }

    /// With every rank stalled: whether nothing can change that.
    fn is_hopeless(&self) -> bool {
        let first_threads = self.ranks.values().filter_map(|threads| threads.values().next());
        first_threads.map(|thread| thread.stall.network_balance).sum::<i64>() == 0
            && (self.ranks.keys().all(|&who| self.doubt_about(who).is_none()) || self.waits_for_finalized())
    }

    fn doubt_about(&self, who: RankId) -> Option<&str> {
        let threads = self.ranks.get(&who)?;
        threads.values().find_map(|Stalled { stall, .. }| {
            let others = stall.threads as usize > threads.len() && !stall.finalizing;
            stall.doubt.as_deref().or(others.then_some("it has other threads, which may call MPI"))
        })
    }

    /// Whether some blocking call needs a rank that is in `MPI_Finalize`. No other thread can help that call.
    fn waits_for_finalized(&self) -> bool {
        let finalizing: HashMap<RankId, &Stall> = self.stalls().filter(|(_, stall)| stall.finalizing).collect();
        let mut fewest_collectives = HashMap::new();
        for (who, stall) in &finalizing {
            let fewest = fewest_collectives.entry(who.job).or_insert(u32::MAX);
            *fewest = stall.world_collectives.min(*fewest);
        }
        self.stalls().filter(|(_, stall)| !stall.finalizing && stall.doubt.is_none()).any(|(who, stall)| {
            let is_gone = |rank: u32| finalizing.contains_key(&RankId { rank, ..who });
            match &stall.awaits {
                Awaited::Message(message) => message.peer.is_some_and(is_gone),
                Awaited::Collective { members: Members::World, .. } => {
                    fewest_collectives.get(&who.job).is_some_and(|&fewest| fewest < stall.world_collectives)
                }
                Awaited::Collective { members: Members::Listed(members), .. } => {
                    members.len() > 1 && members.iter().all(|&rank| rank == who.rank || is_gone(rank))
                }
                _ => false,
            }
        })
    }

    /// How long the oldest stall has lasted.
    pub fn longest(&self) -> Option<Duration> {
        self.ranks.values().flat_map(HashMap::values).map(|thread| thread.since).min().map(|since| since.elapsed())
    }

    pub fn stalled_ranks(&self) -> usize {
        self.ranks.len()
    }
}

#[cfg(test)]
mod tests {
    use rankwire_job::stall::Envelope;

    use super::*;

    fn receiving_from(peer: u32) -> Stall {
        let message = Envelope { outgoing: false, peer: Some(peer), tag: Some(0), context: 0, comm: String::new() };
        Stall { awaits: Awaited::Message(message), threads: 1, ..Stall::default() }
    }

    /// Reports the stalls of ranks 0 and 1 and three rounds of pulses, and gives the steps that result.
    fn steps(stalls: [Stall; 2], running: usize, disturb: impl FnOnce(&mut Diagnosis)) -> Vec<Step> {
        let (mut diagnosis, who) = (Diagnosis::default(), |rank| RankId { job: 0, rank });
        let mut steps = Vec::new();
        for (rank, stall) in (0..).zip(stalls) {
            steps.extend(diagnosis.hear(who(rank), 9, None, Pulse::Stalled(Box::new(stall)), running));
        }
        disturb(&mut diagnosis);
        steps.extend(
            [0, 1, 0, 1, 0, 1]
                .into_iter()
                .filter_map(|rank| diagnosis.hear(who(rank), 9, Some(1), Pulse::Still, running)),
        );
        steps
    }

    fn is_proof(stalls: [Stall; 2], running: usize) -> bool {
        steps(stalls, running, |_| ()).contains(&Step::Deadlock)
    }

    #[test]
    fn a_deadlock_needs_every_rank_stalled_and_nothing_in_transit_or_in_doubt() {
        let with = |second: Stall| [receiving_from(1), second];
        assert_eq!(steps(with(receiving_from(0)), 2, |_| ()), [Step::Listen(Some(1)), Step::Deadlock]);
        assert!(!is_proof(with(receiving_from(0)), 3));
        assert!(!is_proof(with(Stall { network_balance: 1, ..receiving_from(0) }), 2));
        assert!(!is_proof(with(Stall { threads: 2, ..receiving_from(0) }), 2));
        assert!(!is_proof(with(Stall { doubt: Some("a port".into()), ..receiving_from(0) }), 2));
    }

    #[test]
    fn pulses_of_an_earlier_wave_prove_nothing() {
        let stall_again = |diagnosis: &mut Diagnosis| {
            let pulse = Pulse::Stalled(Box::new(Stall { traffic: 1, ..receiving_from(1) }));
            assert_eq!(diagnosis.hear(RankId { job: 0, rank: 0 }, 9, Some(1), pulse, 2), Some(Step::Listen(Some(2))));
        };
        assert_eq!(steps([receiving_from(1), receiving_from(0)], 2, stall_again), [Step::Listen(Some(1))]);
    }

    #[test]
    fn other_threads_cannot_help_a_call_that_needs_a_finalizing_rank() {
        let gone = || Stall { finalizing: true, threads: 4, world_collectives: 5, ..Stall::default() };
        let collective = |number| Stall {
            awaits: Awaited::Collective { comm: String::new(), members: Members::World },
            world_collectives: number,
            threads: 4,
            ..Stall::default()
        };
        assert!(is_proof([gone(), Stall { threads: 4, ..receiving_from(0) }], 2));
        assert!(!is_proof([gone(), Stall { threads: 4, ..receiving_from(1) }], 2));
        assert!(is_proof([gone(), collective(6)], 2));
        assert!(!is_proof([gone(), collective(5)], 2));
    }
}
