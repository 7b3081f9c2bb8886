//! Collective operations. Each algorithm is one `async fn` over a [`Team`]: [`run`] polls it on the stack, [`start`]
//! boxes it, [`prepare`] restarts it, and the simulator runs it in virtual time.
//!
//! `docs/design/collectives.md` describes the algorithms, their selection and what happens after an error.

mod blocks;
mod climb;
mod memory;
mod operation;
mod party;
mod plan;
mod posted;
mod select;
#[cfg(any(test, feature = "simulator"))]
pub mod simulator;
mod team;
mod tree;
mod vector;
mod wire;

use std::pin::pin;
use std::sync::Arc;

use rankwire_data::Buffer;

pub use blocks::Blocks;
pub use operation::*;
pub use party::{Fold, Party};
pub use plan::Plan;
use team::{Call, Team};
pub use vector::Vector;
use wire::{EngineWire, Wire};

use crate::comm::Comm;
use crate::ids::Traffic;
use crate::request::{Request, Runs};
use crate::{Rank, Result, Tag, engine};

/// One collective operation with this rank's arguments.
pub trait Collective: Send + Sync + 'static {
    #[doc(hidden)]
    fn on<W: Wire>(&self, team: Team<'_, W>) -> impl Future<Output = ()> + Send;

    /// The same without a future, for a plan that is flat, if its board suits. Says whether it did.
    #[doc(hidden)]
    #[inline(always)]
    fn on_board<W: Wire>(&self, _: Team<'_, W>) -> bool {
        false
    }

    /// On a communicator of one rank: from where to where it copies, if that is all that it does.
    #[doc(hidden)]
    fn alone(&self) -> Option<[Buffer; 2]> {
        None
    }

    /// Whether it may call a function of the user's.
    fn calls_user(&self) -> bool {
        false
    }
}

/// The root of an operation, as this rank names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// A rank of the communicator; of its remote group, if it has one.
    Rank(Rank),
    /// This rank of an intercommunicator: `MPI_ROOT`.
    Here,
    /// Another rank on this side of an intercommunicator: `MPI_PROC_NULL`.
    Beside,
}

/// At this blocking call a communicator tries to get boards, and again at twice the number and so on. That takes some
/// 50 us, which few calls would not repay.
const BUSY: u64 = 16;

/// Carries out an operation and waits for it.
#[inline(always)]
pub fn run(comm: &Comm, operation: &impl Collective) -> Result<()> {
    check_unharmed(comm)?;
    if is_done_alone(comm, operation) {
        return Ok(());
    }
    let (plan, tag) = (Plan::of(comm), next_tag(comm));
    let number = plan.count_blocking_call();
    if number.get().is_multiple_of(BUSY) {
        now_and_then(comm, tag, number.get())?;
    }
    let call = Call::new(EngineWire::of(comm, tag).blocking(number), plan);
    if !(plan.is_flat() && operation.on_board(call.everyone())) {
        block_on(comm, call.everyone(), operation);
    }
    call.outcome()
}

#[inline(never)]
fn block_on(comm: &Comm, team: Team<'_, EngineWire<'_>>, operation: &impl Collective) {
    engine::block_on(comm.context(), pin!(operation.on(team)));
}

#[inline(never)]
fn now_and_then(comm: &Comm, tag: Tag, number: u64) -> Result<()> {
    // A loop of collectives on boards might never get to advance the program's other messages.
    engine::board::nudge(comm.context());
    let whole = Plan::of(comm).whole();
    if let Some(board) =
        whole.board().filter(|_| number.is_multiple_of(4 * BUSY) && engine::board::is_whole_node(whole.size()))
    {
        engine::board::balance(board, whole.me());
    }
    if number.is_power_of_two() { engine::block_on(comm.context(), perform(comm, tag, &posted::SetUp)) } else { Ok(()) }
}

/// Begins an operation.
#[inline(always)]
pub fn start(comm: &Arc<Comm>, operation: impl Collective) -> Result<Request> {
    if check_unharmed(comm).is_ok() && is_done_alone(comm, &operation) {
        return Ok(Request::COMPLETE);
    }
    let (kept, tag) = (comm.clone(), next_tag(comm));
    Request::spawn(comm, runs(&operation), async move { perform(&kept, tag, &operation).await })
}

/// Makes a persistent request. All its rounds use one tag, so ranks may start their requests in different orders.
pub fn prepare(comm: &Arc<Comm>, operation: impl Collective) -> Result<Request> {
    // Odd, so that no other operation meets this tag when the sequence numbers wrap around.
    let tag = Tag(next_tag(comm).0 | 1);
    let runs = runs(&operation);
    let kept = Arc::new((comm.clone(), operation));
    Request::persistent(comm, runs, move || {
        let kept = kept.clone();
        async move { perform(&kept.0, tag, &kept.1).await }
    })
}

async fn perform(comm: &Comm, tag: Tag, operation: &impl Collective) -> Result<()> {
    check_unharmed(comm)?;
    let call = Call::new(EngineWire::of(comm, tag), Plan::of(comm));
    operation.on(call.everyone()).await;
    call.outcome()
}

#[inline(always)]
fn is_done_alone(comm: &Comm, operation: &impl Collective) -> bool {
    #[inline(never)]
    fn copy(operation: &impl Collective) -> bool {
        let Some([from, to]) = operation.alone().filter(|[from, to]| from.len() <= to.len()) else { return false };
        if from.as_contiguous().is_none_or(|start| Some(start) != to.as_contiguous()) {
            to.copy_from(&from);
        }
        true
    }
    comm.size() == 1 && !comm.is_inter() && copy(operation)
}

/// After a failure or revocation, even an operation that would need no message fails.
#[inline(always)]
fn check_unharmed(comm: &Comm) -> Result<()> {
    engine::damage::closure(comm.context().carrying(Traffic::Collective)).map_or(Ok(()), Err)
}

#[inline]
pub(crate) fn next_tag(comm: &Comm) -> Tag {
    Tag((comm.next_sequence().0 << 1) & Tag::MAX.0)
}

fn runs(operation: &impl Collective) -> Runs {
    if operation.calls_user() { Runs::OnUserThread } else { Runs::Anywhere }
}
