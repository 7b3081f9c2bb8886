//! Requests: the program's hold on an operation that goes on after the call that began it.

mod general;
mod persistent;
mod several;

use crate::comm::Comm;
use crate::engine::stall::Subject;
use crate::engine::{self, Channel, OperationId, Slot, Waiter, Work, damage};
use crate::handle::{Handle, Kind};
use crate::status::{Outcome, Status};
use crate::{Error, Result, error};

pub use crate::engine::Runs;
pub(crate) use general::General;
pub use general::Generalized;
pub(crate) use persistent::Persistent;
pub use persistent::Restart;
pub use several::{Any, Requests, all_complete, any_complete, drain};

/// Names an operation in the engine. A copy that is used after the request has ended gives an error, until the name is
/// used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request(OperationId);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// A persistent request that has not been started.
    Inactive,
    Pending,
    Complete,
}

pub struct Finished {
    pub outcome: Outcome,
    /// Whether the request is still there, to be started again.
    pub persists: bool,
}

impl Request {
    /// Stands for every send that was complete before its call returned.
    pub const COMPLETE: Self = Self(OperationId(Handle::CAPACITY - 1));

    #[inline(always)]
    pub fn from_handle(handle: Handle) -> Result<Self> {
        handle.index(Kind::Request).map(|index| Self(OperationId(index))).ok_or_else(not_a_request)
    }

    #[inline(always)]
    pub fn handle(self) -> Handle {
        Handle::new(Kind::Request, self.0.0)
    }

    /// Hands an operation to the program. Its failure will be raised on `origin`.
    #[inline(always)]
    pub(crate) fn publish(channel: &mut Channel, slot: Slot, origin: Handle) -> Self {
        channel.operations[slot].origin = Some(origin);
        Self(channel.id(slot).nameable())
    }

    fn insert(channel: usize, work: Work, origin: Handle) -> Self {
        let mut channel = engine::lock(channel);
        let slot = channel.operations.insert(work);
        Self::publish(&mut channel, slot, origin)
    }

    /// A request that is complete from the start.
    pub fn completed(channel: usize, status: Status) -> Self {
        if status == Status::EMPTY {
            Self::COMPLETE
        } else {
            Self::insert(channel, Work::Done(status.into()), Handle(0))
        }
    }

    /// Runs a future as a request. It is polled once now, and from then on whenever something that it awaits is done.
    #[inline(always)]
    pub fn spawn<T: Into<Status>>(
        comm: &Comm,
        runs: Runs,
        future: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<Self> {
        Ok(Self::spawn_on(comm.context().channel(), comm.handle(), runs, future))
    }

    /// The same, for a future that belongs to some other object than a communicator.
    #[inline(always)]
    pub fn spawn_on<T: Into<Status>>(
        channel: usize,
        origin: Handle,
        runs: Runs,
        future: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Self {
        // Written in place, a large future costs only its few initial fields.
        let boxed = Box::write(Box::new_uninit(), engine::Reporting(future));
        Self(engine::spawn(channel, runs, origin, Box::into_pin(boxed)).nameable())
    }

    /// Looks at the request's work under its channel's lock.
    #[inline(always)]
    fn with<T>(self, look: impl FnOnce(&mut Channel, Slot) -> T) -> Result<T> {
        let mut channel = engine::try_lock(self.0.channel()).ok_or_else(not_a_request)?;
        match channel.operations.get(self.0.slot()) {
            Some(operation) if operation.origin.is_some() => Ok(look(&mut channel, self.0.slot())),
            _ => Err(not_a_request()),
        }
    }

    /// How the request stands, without any progress.
    #[inline(always)]
    pub fn standing(self) -> Result<Standing> {
        if self == Self::COMPLETE {
            return Ok(Standing::Complete);
        }
        let own = self.with(|channel, slot| match &channel.operations[slot].work {
            Work::Done(_) => Ok(Standing::Complete),
            Work::General(general) if general.complete => Ok(Standing::Complete),
            Work::Persistent(persistent) => persistent.active.map_or(Ok(Standing::Inactive), Err),
            _ if channel.interruption(slot).is_some() => Ok(Standing::Complete),
            _ => Ok(Standing::Pending),
        })?;
        own.or_else(Self::standing_of_round)
    }

    #[inline(never)]
    fn standing_of_round(self) -> Result<Standing> {
        self.standing()
    }

    /// Ends the request if it is complete or inactive, without any progress.
    #[inline(always)]
    pub fn try_finish(self) -> Result<Option<Finished>> {
        if self == Self::COMPLETE {
            return Ok(Some(Finished { outcome: Status::EMPTY.into(), persists: false }));
        }
        let plain = self.with(|channel, slot| match channel.operations[slot].work {
            Work::Persistent(_) | Work::General(_) => None,
            _ => Some(channel.operations.collect(slot)),
        })?;
        match plain {
            Some(Some(outcome)) => Ok(Some(Finished { outcome, persists: false })),
            Some(None) if damage::any() => self.interrupted(),
            Some(None) => Ok(None),
            None => self.try_finish_layered(),
        }
    }

    /// A receive from any source reports a failed process, and stays.
    #[cold]
    fn interrupted(self) -> Result<Option<Finished>> {
        Ok(self.with(|channel, slot| channel.interruption(slot))?.map(|outcome| Finished { outcome, persists: true }))
    }

    #[inline(never)]
    fn try_finish_layered(self) -> Result<Option<Finished>> {
        match self.round()? {
            Some(round) => self.try_finish_round(round),
            None => self.try_finish_general(),
        }
    }

    /// The short way to end a request: it is complete, has not failed and is neither persistent nor generalized.
    #[inline(always)]
    pub fn finish_if_simple(self) -> Option<Status> {
        if self == Self::COMPLETE {
            return Some(Status::EMPTY);
        }
        let mut channel = engine::try_lock(self.0.channel())?;
        let operation = channel.operations.get(self.0.slot())?;
        let simple = matches!(operation.work, Work::Done(Outcome { error: None, .. })) && operation.origin.is_some();
        if simple { channel.operations.collect(self.0.slot()).map(|outcome| outcome.status) } else { None }
    }

    /// Waits until the request is complete or inactive, and leaves it so.
    #[inline(never)]
    pub fn settle(self) -> Result<()> {
        let mut waiter = Waiter::on(self.0.channel()).about(Subject::Request(self.0));
        while self.standing()? == Standing::Pending {
            waiter.pause();
        }
        Ok(())
    }

    pub fn wait(self) -> Result<Finished> {
        loop {
            self.settle()?;
            // Another thread may have acknowledged the failure that interrupted it.
            if let Some(finished) = self.try_finish()? {
                return Ok(finished);
            }
        }
    }

    /// The short way of a test: the request is a send or a receive that is pending, and there is no progress to make.
    #[inline(always)]
    pub fn test_is_futile(self) -> bool {
        let Some(mut channel) = engine::try_lock(self.0.channel()).filter(|_| !damage::any()) else { return false };
        let operation = channel.operations.get(self.0.slot()).filter(|it| it.origin.is_some());
        operation.is_some_and(|it| matches!(it.work, Work::Posted(..) | Work::Sending(_))) && channel.test_is_futile()
    }

    /// Makes progress, and ends the request if it is then complete or inactive.
    #[inline]
    pub fn test(self) -> Result<Option<Finished>> {
        engine::poll(self.0.channel(), || self.try_finish().transpose()).transpose()
    }

    /// The outcome of a complete or inactive request, which stays as it is.
    pub fn outcome(self) -> Result<Outcome> {
        if self == Self::COMPLETE {
            return Ok(Status::EMPTY.into());
        }
        if let Some(round) = self.round()? {
            return round.unwrap_or(Self::COMPLETE).outcome();
        }
        let done = self.with(|channel, slot| channel.operations[slot].outcome().or(channel.interruption(slot)))?;
        done.map_or_else(|| self.query_general(), Ok)
    }

    /// Asks for the operation to be cancelled. It still has to be completed; its status then says whether it was.
    pub fn cancel(self) -> Result<()> {
        if self == Self::COMPLETE {
            return Ok(());
        }
        match self.round()? {
            Some(None) => Err(error!(Request, "the persistent request is not active")),
            Some(Some(active)) => active.cancel(),
            None => {
                self.with(Channel::cancel)?;
                engine::wake();
                self.cancel_general()
            }
        }
    }

    /// Gives up the request. An operation under way runs to its end.
    pub fn free(self) -> Result<()> {
        if self == Self::COMPLETE {
            return Ok(());
        }
        let layered = self.with(|channel, slot| match &mut channel.operations[slot].work {
            Work::General(general) if !general.complete => {
                general.freed = true;
                None
            }
            Work::Persistent(_) | Work::General(_) => Some(channel.operations.remove(slot)),
            _ => {
                channel.forget(slot);
                None
            }
        })?;
        match layered {
            Some(Work::Persistent(persistent)) => persistent.active.map_or(Ok(()), Self::free),
            Some(Work::General(general)) => general.release(),
            _ => Ok(()),
        }
    }
}

#[cold]
fn not_a_request() -> Error {
    error!(Request, "the handle is not a request, or that request has ended")
}
