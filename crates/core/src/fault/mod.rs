//! Fault tolerance (ULFM). `docs/fault-tolerance.md` describes the calls and the protocols.
//!
//! The launcher is the failure detector: it tells every process of every death, and is never wrong.

mod agreement;
mod registry;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rankwire_job::{Job, settings};
use rankwire_os::{lifetime, thread};

use self::agreement::{Agreement, Ballot};
pub(crate) use self::registry::{Membership, has_lost_member, record};
use crate::collective::Party;
use crate::comm::Comm;
use crate::dynamic::Name;
use crate::engine::{self, damage};
use crate::group::Group;
use crate::ids::Traffic;
use crate::request::{Request, Runs};
use crate::{Error, Result, Tag, ensure, error, runtime};

static ENABLED: AtomicBool = AtomicBool::new(false);

/// Whether the job goes on when processes die.
#[inline]
pub fn is_enabled() -> bool {
    ENABLED.load(Relaxed)
}

/// Starts listening to the launcher, if the settings ask for that and it has not been done.
pub(crate) fn start(job: &Job) -> Result<()> {
    if is_enabled() || !settings::FAULT_TOLERANCE.get() {
        return Ok(());
    }
    let unwatched = |cause: &dyn std::fmt::Display| error!(Other, "cannot watch for failed processes: {cause}");
    let Some(departures) = job.departures().map_err(|cause| unwatched(&cause))? else {
        ensure!(job.size() == 1, Other, "fault tolerance needs Rankwire's mpirun, which detects the failures");
        return Ok(());
    };
    ENABLED.store(true, Relaxed);
    let watch = || departures.for_each(|it| registry::record(Name { job: it.job, rank: it.rank }, it.failed));
    thread::spawn_unnoticed("rankwire-watch", watch).map(drop).map_err(|cause| unwatched(&cause))
}

/// Under fault tolerance, ends this process over an error that the program cannot yet handle. That is one more failure
/// for the others, whereas the initial error handler would end them all.
pub(crate) fn fail_alone(error: &Error) {
    if is_enabled() {
        runtime::report(format_args!("{error}"));
        lifetime::exit_at_once(1);
    }
}

/// How long a spawned job waits for its parents, who call at once unless they have died.
pub(crate) fn deadline_for_parents() -> Option<Instant> {
    is_enabled().then(|| Instant::now() + Duration::from_secs(10))
}

/// A barrier of the living, which neither failures nor a revocation can break. It is the last thing on `comm`.
pub(crate) fn last_barrier(comm: &Arc<Comm>) -> Result<()> {
    if is_enabled() {
        engine::block_on(comm.context(), Agreement::begin(comm, 0).reach());
        return Ok(());
    }
    let party = Party::among(comm.group(), comm.context().carrying(Traffic::Recovery), Tag::MAX);
    engine::block_on(party.context(), party.barrier())
}

impl Comm {
    /// Makes every pending and later operation on the communicator fail at all its members, apart from those here.
    pub fn revoke(&self) {
        if damage::revoked_by(self.context()).is_none() {
            registry::revoke(self.context(), &registry::everyone(self.group(), self.remote_group()));
        }
    }

    pub fn is_revoked(&self) -> bool {
        engine::drain(self.context().channel());
        damage::revoked_by(self.context()).is_some()
    }

    /// The members that are known to have failed. Later ones are added at the end.
    pub fn failed(&self) -> Group {
        self.membership().failed().into_iter().collect::<Group>().in_session(self.group().session())
    }

    /// Acknowledges the first `count` of [`Self::failed`], and says how many now are.
    pub fn acknowledge_failures(&self, count: usize) -> usize {
        self.membership().acknowledge(count)
    }

    pub fn acknowledged_failures(&self) -> Group {
        let count = self.acknowledge_failures(0);
        self.failed().peers().take(count).collect::<Group>().in_session(self.group().session())
    }

    /// The living members agree on the bitwise AND of their flags; of an intercommunicator, of the other side's. It is
    /// stored even if the result is an error, which at all of them it is unless all had acknowledged every failure.
    pub fn agree(self: &Arc<Self>, flag: i32, store: impl FnOnce(i32) -> Result<()>) -> Result<()> {
        engine::block_on(self.context(), agree(Agreement::begin(self, flag), store))
    }

    pub fn start_agree(
        self: &Arc<Self>,
        flag: i32,
        store: impl FnOnce(i32) -> Result<()> + Send + 'static,
    ) -> Result<Request> {
        Request::spawn(self, Runs::Anywhere, agree(Agreement::begin(self, flag), store))
    }

    /// A communicator of the members that are agreed to be alive, in their order.
    pub fn shrink(self: &Arc<Self>) -> Arc<Self> {
        engine::block_on(self.context(), shrink(Agreement::begin(self, 0)))
    }

    pub fn start_shrink(
        self: &Arc<Self>,
        store: impl FnOnce(Arc<Self>) -> Result<()> + Send + 'static,
    ) -> Result<Request> {
        let agreement = Agreement::begin(self, 0);
        Request::spawn(self, Runs::Anywhere, async { store(shrink(agreement).await) })
    }
}

async fn agree(agreement: Agreement, store: impl FnOnce(i32) -> Result<()>) -> Result<()> {
    let decision: Ballot = agreement.reach().await;
    store(agreement.flag_of(&decision))?;
    ensure!(decision.is_acknowledged(), ProcFailed, "a member has failed, and not all others had acknowledged that");
    Ok(())
}

async fn shrink(agreement: Agreement) -> Arc<Comm> {
    let (decision, comm) = (agreement.reach().await, &agreement.comm);
    let failed = agreement.failed_in(&decision);
    let group = comm.group().difference(&failed);
    let rank = group.rank_of(engine::me()).expect("only the dead are taken for dead");
    Arc::new(comm.derive(decision.context(), rank, group, comm.remote_group().map(|remote| remote.difference(&failed))))
}
