//! Synchronisation in which the target takes part: fences, and post, start, complete and wait.

use super::epoch::{Access, Epoch};
use super::remote::Depth;
use super::{Flavor, Window, lock};
use crate::collective::{self, Barrier};
use crate::group::Group;
use crate::{Rank, Result, engine, ensure, error};
use std::sync::atomic::{Ordering::SeqCst, fence};

impl Window {
    /// Completes all ranks' operations. Unless `opens`, the program promises that none follow.
    pub fn fence(&self, opens: bool) -> Result<()> {
        self.check_no_epoch()?;
        let completed = self.settle_all(Depth::Remote);
        self.epoch.set(if opens { Epoch::Fenced } else { Epoch::None });
        collective::run(&self.comm, &Barrier).and(completed)
    }

    /// Exposes the window to a group. Unless `checked`, the program sees to it that none of them starts earlier.
    pub fn post(&self, origins: &Group, checked: bool) -> Result<()> {
        self.check_no_exposure()?;
        let origins = self.ranks_of(origins)?;
        *lock(&self.posted) = Some(origins.len());
        if checked {
            self.agent(|agent, channel| origins.iter().for_each(|&origin| agent.post(channel, origin)));
        }
        Ok(())
    }

    /// Waits until a group has posted, if `checked`, and opens access to it.
    pub fn start(&self, targets: &Group, checked: bool) -> Result<()> {
        self.check_no_access()?;
        let targets = self.ranks_of(targets)?;
        for &target in &targets {
            if checked {
                self.wait_for(|agent, _| agent.take_post(target).then_some(()))?;
            }
            self.members[target.index()].access.set(Access::Open);
        }
        *lock(&self.started) = targets;
        self.epoch.set(Epoch::Started);
        Ok(())
    }

    pub fn complete(&self) -> Result<()> {
        ensure!(self.epoch.get() == Epoch::Started, RmaSync, "MPI_Win_start has not been called");
        // A target hears of the end after the operations, so their answers are needed only if it may refuse some.
        let completed = self.settle_all(if self.flavor == Flavor::Dynamic { Depth::Remote } else { Depth::Local });
        let targets = std::mem::take(&mut *lock(&self.started));
        self.agent(|agent, channel| targets.iter().for_each(|&target| agent.complete(channel, target)));
        targets.iter().for_each(|target| self.members[target.index()].access.set(Access::Closed));
        self.epoch.set(Epoch::None);
        completed
    }

    pub fn wait(&self) -> Result<()> {
        let origins = self.origins()?;
        let completed = self.wait_for(|agent, _| agent.take_completions(origins).then_some(()));
        self.end_exposure();
        completed
    }

    /// Makes progress, and ends the exposure if all origins have then completed.
    pub fn test(&self) -> Result<bool> {
        let origins = self.origins()?;
        self.check_unharmed()?;
        let ended =
            engine::poll(self.channel(), || self.agent(|agent, _| agent.take_completions(origins).then_some(())));
        Ok(ended.map(|()| self.end_exposure()).is_some())
    }

    fn origins(&self) -> Result<usize> {
        lock(&self.posted).ok_or_else(|| error!(RmaSync, "MPI_Win_post has not been called"))
    }

    fn end_exposure(&self) {
        fence(SeqCst);
        *lock(&self.posted) = None;
    }

    fn ranks_of(&self, group: &Group) -> Result<Vec<Rank>> {
        let ranks: Option<_> = group.peers().map(|peer| self.group().rank_of(peer)).collect();
        ranks.ok_or_else(|| error!(Group, "the group has a process that the window does not"))
    }
}
