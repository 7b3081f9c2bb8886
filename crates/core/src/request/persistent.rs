//! Persistent requests. Each round is an ordinary request, which the persistent one stands for while it lasts.

use super::{Finished, Request, Runs};
use crate::comm::Comm;
use crate::engine::Work;
use crate::status::Status;
use crate::{Result, error};
use std::any::Any;

/// Begins the rounds of a persistent request.
pub trait Restart: Any + Send {
    fn start(&mut self) -> Result<Request>;
}

impl<F: FnMut() -> Result<Request> + Send + 'static> Restart for F {
    fn start(&mut self) -> Result<Request> {
        self()
    }
}

pub struct Persistent {
    /// Taken out while it runs, which is not under the channel's lock.
    restart: Option<Box<dyn Restart>>,
    pub(super) active: Option<Request>,
}

impl Request {
    /// An inactive request whose rounds `restart` begins.
    pub fn restartable(comm: &Comm, restart: impl Restart) -> Self {
        let persistent = Persistent { restart: Some(Box::new(restart)), active: None };
        Self::insert(comm.context().channel(), Work::Persistent(persistent), comm.handle())
    }

    /// An inactive request, each round of which runs a new future.
    pub fn persistent<F: Future<Output = Result<()>> + Send + 'static>(
        comm: &Comm,
        runs: Runs,
        mut round: impl FnMut() -> F + Send + 'static,
    ) -> Result<Self> {
        let (channel, origin) = (comm.context().channel(), comm.handle());
        Ok(Self::restartable(comm, move || Ok(Self::spawn_on(channel, origin, runs, round()))))
    }

    #[inline]
    fn with_persistent<T>(self, look: impl FnOnce(&mut Persistent) -> T) -> Result<Option<T>> {
        if self == Self::COMPLETE {
            return Ok(None);
        }
        self.with(|channel, slot| match &mut channel.operations[slot].work {
            Work::Persistent(persistent) => Some(look(persistent)),
            _ => None,
        })
    }

    pub fn start(self) -> Result<()> {
        let restart = self.with_persistent(|it| it.restart.take_if(|_| it.active.is_none()))?;
        let mut restart = restart
            .ok_or_else(|| error!(Request, "the request is not persistent"))?
            .ok_or_else(|| error!(Request, "the request is active already"))?;
        let round = restart.start();
        let origin = self.with(|channel, slot| channel.operations[slot].origin)?;
        self.with_persistent(|it| (it.restart, it.active) = (Some(restart), round.as_ref().ok().copied()))?;
        round.map(drop).map_err(|error| error.or_origin(origin))
    }

    /// Looks at the [`Restart`] of a persistent request, if it is a `T`, under the channel's lock.
    pub fn inspect<T: Restart, R>(self, look: impl FnOnce(&T) -> R) -> Result<Option<R>> {
        let found = self.with_persistent(|it| (it.restart.as_deref()? as &dyn Any).downcast_ref().map(look))?;
        Ok(found.flatten())
    }

    /// `None` unless the request is persistent; else its current round, if it has one.
    pub(super) fn round(self) -> Result<Option<Option<Request>>> {
        self.with_persistent(|it| it.active)
    }

    pub(super) fn try_finish_round(self, round: Option<Request>) -> Result<Option<Finished>> {
        let Some(round) = round else { return Ok(Some(Finished { outcome: Status::EMPTY.into(), persists: true })) };
        let Some(Finished { outcome, persists }) = round.try_finish()? else { return Ok(None) };
        self.with_persistent(|it| it.active.take_if(|_| !persists))?;
        Ok(Some(Finished { outcome, persists: true }))
    }
}
