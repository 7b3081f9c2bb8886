//! Generalized requests, which stand for operations of the program's own.

use super::{Finished, Request};
use crate::engine::{self, Work};
use crate::handle::Handle;
use crate::status::Outcome;
use crate::{Result, ensure, error};
use std::sync::Arc;

/// The program's side of a generalized request. None of these is called under a lock.
pub trait Generalized: Send + Sync {
    fn query(&self) -> Outcome;
    fn free(&self) -> Result<()>;
    fn cancel(&self, complete: bool) -> Result<()>;
}

#[derive(Clone)]
pub struct General {
    callbacks: Arc<dyn Generalized>,
    pub(super) complete: bool,
    /// The program has freed the request before completing it.
    pub(super) freed: bool,
}

impl General {
    pub(super) fn release(self) -> Result<()> {
        self.callbacks.free()
    }
}

impl Request {
    pub fn generalized(callbacks: Arc<dyn Generalized>) -> Self {
        Self::insert(0, Work::General(General { callbacks, complete: false, freed: false }), Handle(0))
    }

    /// Changes the request if it is a generalized one, and gives its state from before.
    fn update_general(self, change: impl FnOnce(&mut General)) -> Result<Option<General>> {
        self.with(|channel, slot| {
            let Work::General(general) = &mut channel.operations[slot].work else { return None };
            let before = general.clone();
            change(general);
            Some(before)
        })
    }

    fn general(self) -> Result<Option<General>> {
        self.update_general(|_| ())
    }

    /// Says that the operation of a generalized request is done.
    pub fn complete(self) -> Result<()> {
        let before = if self == Self::COMPLETE { None } else { self.update_general(|it| it.complete = true)? };
        let before = before.ok_or_else(|| error!(Request, "the request is not a generalized one"))?;
        ensure!(!before.complete, Request, "the request is complete already");
        engine::wake();
        if before.freed { self.free() } else { Ok(()) }
    }

    pub(super) fn query_general(self) -> Result<Outcome> {
        let general = self.general()?.filter(|it| it.complete);
        Ok(general.ok_or_else(|| error!(Pending, "the request is not complete"))?.callbacks.query())
    }

    pub(super) fn try_finish_general(self) -> Result<Option<Finished>> {
        let Some(general) = self.general()?.filter(|it| it.complete) else { return Ok(None) };
        let Outcome { status, error } = general.callbacks.query();
        let error = error.or(self.free().err());
        Ok(Some(Finished { outcome: Outcome { status, error }, persists: false }))
    }

    pub(super) fn cancel_general(self) -> Result<()> {
        self.general()?.map_or(Ok(()), |general| general.callbacks.cancel(general.complete))
    }
}
