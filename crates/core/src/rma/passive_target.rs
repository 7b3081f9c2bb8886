//! Synchronisation without the target's program: locks and flushes.

use super::epoch::{Access, Epoch};
use super::lock::COURTESY;
use super::remote::{Depth, Mark};
use super::{LockKind, Member, Window};
use crate::engine::{self, Waiter};
use crate::{Rank, Result, ensure};
use smallvec::SmallVec;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;
use std::time::Instant;

impl Window {
    /// Waits for the lock. Unless `checked`, the program promises that nobody wants a conflicting one.
    pub fn lock(&self, rank: Rank, kind: LockKind, checked: bool) -> Result<()> {
        let member = self.member(rank)?;
        self.check_unharmed()?;
        self.check_no_access_to_many()?;
        ensure!(member.access.change(Access::Closed, Access::Locking), RmaSync, "rank {} is locked already", rank.0);
        self.epoch.set(Epoch::None);
        self.locks.fetch_add(1, Relaxed);
        if checked {
            return self.acquire(rank, kind).inspect_err(|_| _ = self.locks.fetch_sub(1, Relaxed));
        }
        member.access.set(Access::Open);
        Ok(())
    }

    pub fn unlock(&self, rank: Rank) -> Result<()> {
        let locked = self.member(rank)?.access.get() >= Access::Open && self.epoch.get() == Epoch::None;
        ensure!(locked, RmaSync, "MPI_Win_lock has not been called for rank {}", rank.0);
        // A letter that unlocks comes after those of the operations, but a reply may still be reading the window.
        let completed = self.settle(rank, self.depth_before_release());
        self.release(rank);
        let released = if self.shared_locks { Ok(()) } else { self.settle_letters(rank, Depth::Remote) };
        self.locks.fetch_sub(1, Relaxed);
        completed.and(released)
    }

    /// Across nodes, targets are locked when first accessed, unless the program could load from them meanwhile.
    pub fn lock_all(&self, checked: bool) -> Result<()> {
        self.check_unharmed()?;
        self.check_no_access()?;
        self.epoch.set(if checked { Epoch::LockedAll } else { Epoch::UncheckedAll });
        if !checked {
            fence(SeqCst);
        } else if self.shared_locks {
            self.acquire_all()?;
        } else {
            let loadable = |rank: &Rank| *rank == self.comm.rank() || self.members[rank.index()].direct;
            self.ranks().filter(loadable).try_for_each(|rank| self.acquire(rank, LockKind::Shared))?;
        }
        Ok(())
    }

    pub fn unlock_all(&self) -> Result<()> {
        let epoch = self.epoch.get();
        ensure!(epoch.locks_all(), RmaSync, "MPI_Win_lock_all has not been called");
        let completed = self.settle_all(self.depth_before_release());
        if epoch == Epoch::LockedAll {
            self.ranks().for_each(|rank| self.release(rank));
        }
        let released = if self.shared_locks { Ok(()) } else { self.settle_all_letters(Depth::Remote) };
        self.epoch.set(Epoch::None);
        completed.and(released)
    }

    /// Completes the operations on a target, there and here.
    #[inline(always)]
    pub fn flush(&self, rank: Rank) -> Result<()> {
        self.check_locked(rank)?;
        self.settle(rank, Depth::Remote)
    }

    /// Completes the operations on a target so far that their buffers are free.
    #[inline(always)]
    pub fn flush_local(&self, rank: Rank) -> Result<()> {
        self.check_locked(rank)?;
        self.settle(rank, Depth::Local)
    }

    pub fn flush_all(&self) -> Result<()> {
        self.check_any_locked()?;
        self.settle_all(Depth::Remote)
    }

    pub fn flush_local_all(&self) -> Result<()> {
        self.check_any_locked()?;
        self.settle_all(Depth::Local)
    }

    /// Orders this process's loads and stores with those of others.
    #[inline]
    pub fn sync(&self) {
        fence(SeqCst);
        self.let_others_on();
    }

    #[inline(always)]
    fn check_locked(&self, rank: Rank) -> Result<()> {
        let (member, epoch) = (self.member(rank)?, self.epoch.get());
        let locked = epoch.locks_all() || (epoch == Epoch::None && member.access.get() >= Access::Open);
        ensure!(locked, RmaSync, "rank {} is not locked", rank.0);
        Ok(())
    }

    fn check_any_locked(&self) -> Result<()> {
        ensure!(self.epoch.get().locks_all() || self.locks.load(Relaxed) != 0, RmaSync, "no target is locked");
        Ok(())
    }

    fn depth_before_release(&self) -> Depth {
        if self.shared_locks { Depth::Remote } else { Depth::Local }
    }

    #[inline(always)]
    fn settle(&self, rank: Rank, depth: Depth) -> Result<()> {
        if !self.members[rank.index()].direct {
            return self.settle_letters(rank, depth);
        }
        self.sync();
        self.check_unharmed()
    }

    pub(super) fn settle_all(&self, depth: Depth) -> Result<()> {
        let completed = if self.all_direct { Ok(()) } else { self.settle_all_letters(depth) };
        self.sync();
        completed.and(self.check_unharmed())
    }

    #[inline(never)]
    fn settle_letters(&self, rank: Rank, depth: Depth) -> Result<()> {
        let mark = self.agent(|agent, channel| agent.mark(channel, rank, depth));
        self.reach(mark.as_slice())
    }

    fn settle_all_letters(&self, depth: Depth) -> Result<()> {
        let marks: SmallVec<[Mark; 8]> = self.agent(|agent, channel| agent.mark_all(channel, depth));
        self.reach(&marks)
    }

    /// Waits for some marks, and reports an operation that a target has refused.
    #[inline(always)]
    fn reach(&self, mut marks: &[Mark]) -> Result<()> {
        if marks.is_empty() {
            self.let_others_on();
        }
        self.wait_for(|agent, _| {
            marks = &marks[marks.iter().take_while(|mark| agent.has_reached(mark)).count()..];
            marks.is_empty().then(|| agent.take_refusal())
        })?
    }

    /// Takes the lock of a target that `lock_all` left for later, or waits for the thread that is doing so.
    pub(super) fn lock_late(&self, rank: Rank) -> Result<()> {
        let access = &self.members[rank.index()].access;
        if access.change(Access::Closed, Access::Locking) {
            let acquired = self.acquire(rank, LockKind::Shared);
            engine::wake();
            acquired?;
        }
        Waiter::on(self.channel()).until(|| (access.get() != Access::Locking).then_some(()));
        self.check_unharmed()
    }

    fn acquire(&self, rank: Rank, kind: LockKind) -> Result<()> {
        let member = &self.members[rank.index()];
        let acquired = if self.shared_locks {
            member.station().lock.acquire(kind, self.comm.rank(), self.channel(), || self.check_unharmed())
        } else {
            self.agent(|agent, channel| agent.ask_for_lock(channel, rank, kind));
            let mut asked = (kind == LockKind::Shared).then(Instant::now);
            self.wait_for(|agent, channel| {
                if asked.take_if(|asked| asked.elapsed() >= COURTESY).is_some() {
                    agent.insist(channel, rank);
                }
                agent.take_grant(rank).then_some(())
            })
        };
        let held = if kind == LockKind::Shared { Access::Shared } else { Access::Exclusive };
        member.access.set(if acquired.is_ok() { held } else { Access::Closed });
        acquired
    }

    /// Holds no other lock while it waits for one, or it could block a rank that holds that one and wants another.
    fn acquire_all(&self) -> Result<()> {
        let try_one = |member: &Member| {
            let taken = member.access.get() == Access::Shared || member.station().lock.try_acquire(LockKind::Shared);
            member.access.set(if taken { Access::Shared } else { Access::Closed });
            taken
        };
        // Queueing once behind those who wait keeps a loop of these calls from shutting them out.
        let mut busy = self.members.iter().position(|member| member.station().lock.is_wanted());
        loop {
            busy.map_or(Ok(()), |rank| self.acquire(Rank(rank as u32), LockKind::Shared))?;
            busy = self.members.iter().position(|member| !try_one(member));
            if busy.is_none() {
                return Ok(());
            }
            self.ranks().for_each(|rank| self.release(rank));
        }
    }

    /// Closes a target, and gives up its lock if one is held.
    fn release(&self, rank: Rank) {
        let member = &self.members[rank.index()];
        let held = member.access.get();
        member.access.set(Access::Closed);
        let kind = match held {
            Access::Shared => LockKind::Shared,
            Access::Exclusive => LockKind::Exclusive,
            _ => return,
        };
        if !self.shared_locks {
            return self.agent(|agent, channel| agent.unlock(channel, rank));
        }
        if let Some(waiting) = member.station().lock.release(kind) {
            engine::board::wake_peers(
                self.ranks().filter(|&rank| waiting.may_hold(rank)).map(|rank| self.comm.peer(rank)),
            );
        }
    }
}
