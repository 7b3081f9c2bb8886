//! One-sided communication.
//!
//! An origin works on a target's memory itself if it has that mapped, and otherwise sends letters to the target's
//! [`remote::Agent`]. `docs/design/one-sided.md` has the whole picture.

mod access;
mod active_target;
mod arbiter;
mod create;
mod epoch;
mod hints;
mod lock;
mod passive_target;
mod remote;
mod update;

pub use self::access::{Completion, Elements, Target};
use self::arbiter::Arbiter;
use self::epoch::{Access, Epoch, State};
pub use self::hints::Hints;
pub use self::lock::LockKind;
use self::lock::SharedLock;
use self::remote::Agent;
use crate::attribute::Attributes;
use crate::comm::Comm;
use crate::engine::{self, Channel, Waiter};
use crate::errhandler::ErrhandlerCell;
use crate::fault;
use crate::group::Group;
use crate::handle::Handle;
use crate::memory::{Block, View};
use crate::{Rank, Result, ensure, error};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Create,
    Allocate,
    Dynamic,
    Shared,
}

/// One rank's memory in a window.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub base: *mut u8,
    pub size: usize,
    /// The bytes that one step of displacement stands for.
    pub unit: usize,
}

pub struct Window {
    /// A duplicate that only the window uses. Its context also names the agent.
    comm: Arc<Comm>,
    flavor: Flavor,
    members: Box<[Member]>,
    /// Whether every rank maps the memory of every other, so that no letter carries data.
    all_direct: bool,
    /// Whether every rank maps the station of every other, and takes locks there.
    shared_locks: bool,

    epoch: State<Epoch>,
    /// How many targets are locked one by one.
    locks: AtomicU32,
    /// The targets of the epoch that `start` began.
    started: Mutex<Vec<Rank>>,
    /// The number of origins in the epoch that `post` began.
    posted: Mutex<Option<usize>>,
    closed: AtomicBool,
    /// Counts the calls that had no need to make progress.
    calls: AtomicU32,

    handle: AtomicU32,
    name: Mutex<String>,
    hints: Hints,
    errhandler: ErrhandlerCell,
    attributes: Attributes,
    /// Keeps the pointers in `members` valid.
    _holdings: Holdings,
}

// SAFETY: the pointers lead to memory that the window holds or that its maker vouched for, whichever thread uses it.
unsafe impl Send for Window {}
// SAFETY: as above; all that changes is atomic or under a lock.
unsafe impl Sync for Window {}

/// A rank of a window, as this process sees it.
struct Member {
    /// The base is an address in this process, or null if the memory is not mapped here.
    segment: Segment,
    /// Null if it is not mapped here.
    station: *const Station,
    /// Whether this process works on the memory itself.
    direct: bool,
    access: State<Access>,
}

/// Where those who map a rank's memory take turns. All zeros is its initial state.
#[repr(C)]
struct Station {
    lock: SharedLock,
    arbiter: Arbiter,
}

#[derive(Default)]
struct Holdings {
    blocks: Vec<Block>,
    views: Vec<View>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Member {
    /// Of a member that is direct, or of any if the window has shared locks.
    #[inline(always)]
    fn station(&self) -> &Station {
        // SAFETY: a pointer that is not null leads to a station, which holds only atomics, in the window's holdings.
        unsafe { self.station.as_ref() }.expect("the station is mapped")
    }
}

impl Window {
    pub fn group(&self) -> &Group {
        self.comm.group()
    }

    pub fn flavor(&self) -> Flavor {
        self.flavor
    }

    /// This process's memory.
    pub fn segment(&self) -> Segment {
        self.members[self.comm.rank().index()].segment
    }

    /// A rank's memory as far as this process can load from it and store to it; for `None`, the first that has any.
    pub fn shared_segment(&self, rank: Option<Rank>) -> Result<Segment> {
        ensure!(self.flavor != Flavor::Dynamic, RmaFlavor, "a dynamic window has no memory to query");
        let first = || self.members.iter().find(|member| member.direct && member.segment.size != 0);
        let member = match rank {
            Some(rank) => self.member(rank)?,
            None => first().unwrap_or(&self.members[0]),
        };
        Ok(Segment { size: if member.direct { member.segment.size } else { 0 }, ..member.segment })
    }

    /// The name by which C and Fortran know this window; 0 if they do not.
    #[inline]
    pub fn handle(&self) -> Handle {
        Handle(self.handle.load(Relaxed))
    }

    pub fn set_handle(&self, handle: Handle) {
        self.handle.store(handle.0, Relaxed);
    }

    pub fn name(&self) -> String {
        lock(&self.name).clone()
    }

    pub fn set_name(&self, name: &str) {
        *lock(&self.name) = name.to_owned();
    }

    pub fn hints(&self) -> &Hints {
        &self.hints
    }

    pub fn errhandler(&self) -> &ErrhandlerCell {
        &self.errhandler
    }

    pub fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    #[inline(always)]
    fn member(&self, rank: Rank) -> Result<&Member> {
        let size = self.members.len();
        self.members.get(rank.index()).ok_or_else(|| error!(Rank, "rank {} is not among the window's {size}", rank.0))
    }

    fn ranks(&self) -> impl Iterator<Item = Rank> + use<> {
        (0..self.comm.size()).map(Rank)
    }

    #[inline(always)]
    fn channel(&self) -> usize {
        self.comm.context().channel()
    }

    #[inline(always)]
    fn agent<T>(&self, work: impl FnOnce(&mut Agent, &mut Channel) -> T) -> T {
        engine::lock(self.channel()).with_listener(self.comm.context(), work)
    }

    /// A window that has lost a member is of no more use: the dead one may hold any lock.
    #[inline(always)]
    fn check_unharmed(&self) -> Result<()> {
        ensure!(!fault::has_lost_member(self.comm.context()), ProcFailed, "a member of the window has failed");
        Ok(())
    }

    /// Makes progress until `look` finds something, or a member fails.
    #[inline(always)]
    fn wait_for<T>(&self, mut look: impl FnMut(&mut Agent, &mut Channel) -> Option<T>) -> Result<T> {
        let mut look = |agent: &mut Agent, channel: &mut Channel| match &agent.broken {
            None => look(agent, channel).map(Ok),
            Some(error) => Some(Err(error.clone())),
        };
        Waiter::on(self.channel()).until(|| self.agent(&mut look))
    }

    /// A program that repeats a call which needs nobody's help may well be waiting for another rank. So now and then
    /// such a call makes progress, and yields if the CPU is shared; more often if letters may be coming.
    #[inline(always)]
    fn let_others_on(&self) {
        // Threads may lose a count, which does no harm.
        let calls = self.calls.load(Relaxed).wrapping_add(1);
        self.calls.store(calls, Relaxed);
        if calls.is_multiple_of(if self.all_direct { 64 } else { 4 }) {
            self.poll();
        }
    }

    #[inline(never)]
    fn poll(&self) {
        engine::poll(self.channel(), || None::<()>);
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        engine::lock(self.channel()).stop_listening(self.comm.context());
    }
}
