//! Connecting groups that were started apart, and parting again.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::stream::{Stream, Turn};
use super::{directory, port};
use crate::collective::{self, Barrier};
use crate::comm::Comm;
use crate::info::Info;
use crate::{Rank, Result, error, runtime};

/// The standard wants a call that nobody accepts to end some time. A busy server's queue should not hit this.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(3600);

/// The limit that the key `timeout` gives, in seconds.
fn deadline(info: Option<&Info>) -> Option<Instant> {
    Instant::now().checked_add(Duration::try_from_secs_f64(info?.parse("timeout")?).ok()?)
}

impl Comm {
    pub(super) fn check_root(&self, root: i32) -> Result<Rank> {
        self.group().check_rank(root).map_err(|cause| error!(Root, "{cause}"))
    }

    /// `MPI_Comm_accept`. The port's name and the hints count only at the root.
    pub fn accept(self: &Arc<Self>, root: i32, name: Result<String>, info: Result<Option<&Info>>) -> Result<Arc<Self>> {
        self.meet(self.check_root(root)?, || port::accept(&name?, deadline(info?)))
    }

    /// `MPI_Comm_connect`. The port's name and the hints count only at the root.
    pub fn connect(
        self: &Arc<Self>,
        root: i32,
        name: Result<String>,
        info: Result<Option<&Info>>,
    ) -> Result<Arc<Self>> {
        self.meet(self.check_root(root)?, || {
            port::connect(&name?, deadline(info?).or(Some(Instant::now() + DEFAULT_PATIENCE)))
        })
    }

    /// `MPI_Comm_join`: meets the process at the other end of a socket, and leaves the socket as it was.
    pub fn join(socket: BorrowedFd<'_>) -> Result<Arc<Self>> {
        // With one process a side, every message fits the socket's buffer, so both ends may speak first.
        runtime::comm_self()?.meet(Rank(0), || {
            let mut stream = Stream::new(socket);
            let version = stream.greet(Turn::First).map_err(|cause| error!(Arg, "cannot use the socket: {cause}"))?;
            stream.into_line(&version, Turn::First)
        })
    }

    /// The collective part of `MPI_Comm_disconnect`.
    pub fn disconnect(&self) -> Result<()> {
        let met = collective::run(self, &Barrier);
        directory::dismiss_ended();
        met
    }
}
