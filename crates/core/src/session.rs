//! Sessions: independent users of the library within one process, and the sets of processes that they start from.

use std::fmt;
use std::sync::Arc;

use crate::comm::MEMORY_KINDS;
use crate::errhandler::{Errhandler, ErrhandlerCell};
use crate::group::Group;
use crate::handle::Kind;
use crate::info::Info;
use crate::pt2pt::SendBuffer;
use crate::runtime::{self, ThreadLevel};
use crate::{PeerId, Result, engine, error};

const LEVEL_KEY: &str = "thread_level";
const LEVELS: [(ThreadLevel, &str); 4] = [
    (ThreadLevel::Single, "MPI_THREAD_SINGLE"),
    (ThreadLevel::Funneled, "MPI_THREAD_FUNNELED"),
    (ThreadLevel::Serialized, "MPI_THREAD_SERIALIZED"),
    (ThreadLevel::Multiple, "MPI_THREAD_MULTIPLE"),
];

/// A name, and what gives the members.
pub type ProcessSet = (&'static str, fn() -> Group);

/// The standard requires the first two.
pub const PROCESS_SETS: [ProcessSet; 3] = [
    ("mpi://WORLD", || Group::consecutive(0..runtime::job().size())),
    ("mpi://SELF", || Group::from_iter([engine::me()])),
    ("mpix://SHARED", || runtime::job().local_ranks().iter().copied().map(PeerId).collect()),
];

/// The members of the set with this name, in any case.
pub(crate) fn process_set(name: &str) -> Option<Group> {
    PROCESS_SETS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, members)| members())
}

pub struct Session {
    level_name: &'static str,
    errhandler: ErrhandlerCell,
    send_buffer: Arc<SendBuffer>,
}

impl Session {
    /// Waits for no other process. Unless `info` asks for less, all threads may call at once.
    pub fn open(info: Option<&Info>, errhandler: Arc<Errhandler>) -> Result<Arc<Self>> {
        errhandler.check_for(Kind::Session)?;
        let (level, level_name) = match info.and_then(|info| info.get(LEVEL_KEY)) {
            Some(asked) => LEVELS
                .into_iter()
                .find(|(_, name)| name.eq_ignore_ascii_case(asked.trim()))
                .ok_or_else(|| error!(InfoValue, "{LEVEL_KEY} is \"{asked}\", which is no MPI_THREAD_ level"))?,
            None => LEVELS[ThreadLevel::Multiple as usize],
        };
        runtime::acquire(level)?;
        Ok(Arc::new(Self { level_name, errhandler: ErrhandlerCell::new(errhandler), send_buffer: Arc::default() }))
    }

    /// Ends the session, once. It waits only for this process's own messages to leave.
    pub fn close(&self) {
        self.send_buffer.detach();
        runtime::release(false);
    }

    pub fn errhandler(&self) -> &ErrhandlerCell {
        &self.errhandler
    }

    pub fn send_buffer(&self) -> &Arc<SendBuffer> {
        &self.send_buffer
    }

    pub fn info(&self) -> Info {
        Info::from_iter([(LEVEL_KEY, self.level_name), MEMORY_KINDS])
    }

    pub fn group(self: &Arc<Self>, set: &str) -> Result<Group> {
        let members = process_set(set).ok_or_else(|| error!(Arg, "there is no process set \"{set}\""))?;
        Ok(members.in_session(Some(self)))
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Session").field("level", &self.level_name).finish_non_exhaustive()
    }
}
