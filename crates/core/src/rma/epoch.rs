//! Which targets this process may access now.

use super::{Member, Window, lock};
use crate::{Rank, Result, ensure, error};
use std::marker::PhantomData;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// An enumeration that threads share. It starts as the first value.
pub struct State<T>(AtomicU8, PhantomData<T>);

pub trait Numbered: Copy + 'static {
    const ALL: &[Self];

    fn number(self) -> u8;
}

macro_rules! states {
    ($(#[$doc:meta])* $name:ident { $($(#[$meaning:meta])* $value:ident,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
        pub enum $name {
            $($(#[$meaning])* $value,)+
        }

        impl Numbered for $name {
            const ALL: &[Self] = &[$(Self::$value),+];

            #[inline(always)]
            fn number(self) -> u8 {
                self as u8
            }
        }
    };
}

states! {
    /// The access epoch of the window as a whole.
    Epoch {
        /// There is none, or targets are locked one by one.
        None,
        Started,
        /// Each target is locked at the latest when it is first accessed.
        LockedAll,
        /// The program promised that no lock is needed.
        UncheckedAll,
        Fenced,
    }
}

states! {
    /// What has been done to open one target.
    Access {
        Closed,
        /// A thread is waiting for the lock.
        Locking,
        /// Open without a lock.
        Open,
        Shared,
        Exclusive,
    }
}

impl<T> Default for State<T> {
    fn default() -> Self {
        Self(AtomicU8::new(0), PhantomData)
    }
}

impl<T: Numbered> State<T> {
    /// Pairs with `set`, so that a thread which finds a target open sees what the lock protects.
    #[inline(always)]
    pub fn get(&self) -> T {
        T::ALL[usize::from(self.0.load(Acquire))]
    }

    #[inline(always)]
    pub fn set(&self, value: T) {
        self.0.store(value.number(), Release);
    }

    /// Says whether the state was `from`.
    #[inline]
    pub fn change(&self, from: T, to: T) -> bool {
        self.0.compare_exchange(from.number(), to.number(), Relaxed, Relaxed).is_ok()
    }
}

impl Epoch {
    #[inline(always)]
    pub fn locks_all(self) -> bool {
        matches!(self, Self::LockedAll | Self::UncheckedAll)
    }
}

impl Window {
    /// A target that may be accessed now.
    #[inline(always)]
    pub(super) fn admit(&self, rank: Rank) -> Result<&Member> {
        let member = self.member(rank)?;
        if member.access.get() < Access::Open && self.epoch.get() < Epoch::UncheckedAll {
            self.admit_late(rank)?;
        }
        Ok(member)
    }

    #[cold]
    fn admit_late(&self, rank: Rank) -> Result<()> {
        match self.epoch.get() {
            Epoch::LockedAll => self.lock_late(rank),
            Epoch::Started => Err(error!(RmaSync, "rank {} is not in the group given to MPI_Win_start", rank.0)),
            _ => Err(error!(RmaSync, "no fence, lock or MPI_Win_start has opened an epoch for rank {}", rank.0)),
        }
    }

    /// Checks that another kind of access epoch may begin. That of a fence simply ends, as every fence seems to open one.
    pub(super) fn check_no_access(&self) -> Result<()> {
        self.check_no_access_to_many()?;
        ensure!(self.locks.load(Relaxed) == 0, RmaSync, "a target is still locked");
        Ok(())
    }

    #[inline]
    pub(super) fn check_no_access_to_many(&self) -> Result<()> {
        let epoch = self.epoch.get();
        ensure!(epoch != Epoch::Started, RmaSync, "MPI_Win_start has not been followed by MPI_Win_complete");
        ensure!(!epoch.locks_all(), RmaSync, "MPI_Win_lock_all has not been followed by MPI_Win_unlock_all");
        Ok(())
    }

    pub(super) fn check_no_exposure(&self) -> Result<()> {
        ensure!(lock(&self.posted).is_none(), RmaSync, "MPI_Win_post has not been followed by MPI_Win_wait");
        Ok(())
    }

    /// Checks that a fence may come now, or the window be closed.
    pub(super) fn check_no_epoch(&self) -> Result<()> {
        self.check_no_access().and_then(|()| self.check_no_exposure())
    }
}
