//! What `mpirun` does about stalled ranks: it ends a deadlocked job, mentions a long stall once, and answers questions.

use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rankwire_job::settings;
use rankwire_job::stall::Pulse;

use super::{Head, Phase};
use crate::mpirun::diagnosis::inquiry::{self, Question};
use crate::mpirun::diagnosis::{Diagnosis, Step};
use crate::mpirun::ledger::Failure;
use crate::mpirun::output::Item;
use crate::protocol::{Order, RankId, Stream};

/// `EDEADLK`, as a time limit gives `ETIMEDOUT`.
const DEADLOCKED: u8 = 35;

pub struct Stalls {
    diagnosis: Diagnosis,
    began: Instant,
    /// When to see whether a stall has become long enough to mention.
    pub review: Option<Instant>,
    mentioned: bool,
}

impl Default for Stalls {
    fn default() -> Self {
        Self { diagnosis: Diagnosis::default(), began: Instant::now(), review: None, mentioned: false }
    }
}

impl Head<'_> {
    fn running(&self) -> usize {
        self.jobs.values().map(|job| job.running).sum()
    }

    /// Indented lines on what every rank is doing; none if no rank is stalled.
    pub(super) fn picture(&self) -> String {
        let of_job = |(&job, ledger): (&u32, &super::Ledger)| {
            ledger.running_ranks().into_iter().map(move |rank| RankId { job, rank })
        };
        let diagnosis = &self.stalls.diagnosis;
        if diagnosis.stalled_ranks() == 0 {
            String::new()
        } else {
            diagnosis.picture(self.jobs.iter().flat_map(of_job))
        }
    }

    pub(super) fn take_pulse(&mut self, who: RankId, thread: u64, wave: Option<u32>, pulse: Pulse) -> Option<Failure> {
        if self.stalls.review.is_none() {
            self.review_stalls();
        }
        let step = self.stalls.diagnosis.hear(who, thread, wave, pulse, self.running());
        self.take_step(step)
    }

    pub(super) fn forget_stalls_of(&mut self, who: RankId) {
        let step = self.stalls.diagnosis.rank_ended(who, self.running());
        self.take_step(step);
    }

    fn take_step(&mut self, step: Option<Step>) -> Option<Failure> {
        match step? {
            Step::Listen(wave) => self.order(None, Order::Listen(wave)),
            Step::Deadlock if self.phase != Phase::Running => {}
            Step::Deadlock => {
                let reason = format!("deadlock: the job can never finish{}", self.picture());
                if settings::END_ON_DEADLOCK.get() {
                    return Some(Failure::now(DEADLOCKED, reason));
                }
                self.mention(&reason);
                self.order(None, Order::Listen(None));
            }
        }
        None
    }

    fn mention(&mut self, text: &str) {
        self.stalls.mentioned = true;
        self.show(Item::Message(Stream::Error, format!("{}: {text}", self.name)));
    }

    pub(super) fn review_stalls(&mut self) {
        let (limit, longest) = (settings::STALL_NOTICE.get(), self.stalls.diagnosis.longest());
        let wanted = !limit.is_zero() && !self.stalls.mentioned && self.phase == Phase::Running;
        let left = limit.saturating_sub(longest.unwrap_or(Duration::ZERO));
        self.stalls.review = (wanted && !left.is_zero()).then(|| Instant::now() + left);
        if wanted && left.is_zero() {
            let (seconds, picture) = (limit.as_secs_f64(), self.picture());
            self.mention(&format!(
                "a rank has waited for {seconds} s; this may be no fault, so the job goes on{picture}"
            ));
        }
    }

    pub(super) fn answer_inquiry(&self, question: Question, asker: &UnixStream) {
        let (ranks, stalled) = (self.running(), self.stalls.diagnosis.stalled_ranks());
        let text = match question {
            Question::Summary => {
                let program = self.line.segments.first().and_then(|segment| segment.words.first());
                let program = program.map(|program| program.to_string_lossy()).unwrap_or_default();
                inquiry::summary(ranks, stalled, self.stalls.began.elapsed(), &program)
            }
            Question::Picture => format!("{stalled} of {ranks} ranks are stalled in MPI{}", self.picture()),
        };
        inquiry::answer(asker, &text);
    }
}
