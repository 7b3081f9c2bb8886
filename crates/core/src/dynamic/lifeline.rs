//! Noticing that a guest on this host has ended, which no launcher tells us if another one started it.
//!
//! The connection on which two processes were admitted to each other stays open. The only thing ever said on it is
//! one byte of farewell, by a process that has finished with MPI.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use rankwire_os::local_socket;
use rankwire_os::poll::{Watchlist, set_nonblocking};

use super::directory::{self, Guest};
use crate::{PeerId, engine, fault, runtime};

/// How long after a guest's death the job is ended. A common launcher does it sooner and can say more, and a
/// disconnection that the guest has completed gets time to complete here.
const GRACE: Duration = Duration::from_secs(1);

struct Lifeline {
    stream: UnixStream,
    guest: Weak<Guest>,
    said_farewell: bool,
}

static LIFELINES: Mutex<BTreeMap<PeerId, Lifeline>> = Mutex::new(BTreeMap::new());

fn lifelines() -> MutexGuard<'static, BTreeMap<PeerId, Lifeline>> {
    LIFELINES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Readable when [`Watch::advance`] has something to do.
pub(super) fn watchlist() -> io::Result<&'static Watchlist> {
    static WATCHLIST: OnceLock<Watchlist> = OnceLock::new();
    WATCHLIST.get().map_or_else(|| Watchlist::new().map(|new| WATCHLIST.get_or_init(|| new)), Ok)
}

pub(super) fn exists(guest: &Guest) -> bool {
    lifelines().contains_key(&guest.peer)
}

pub(super) fn keep(guest: &Guest, stream: UnixStream) -> io::Result<()> {
    let weak = Arc::downgrade(&directory::guest(guest.name));
    let mut lifelines = lifelines();
    set_nonblocking(&stream)?;
    watchlist()?.add(&stream, guest.peer.0.into())?;
    lifelines.insert(guest.peer, Lifeline { stream, guest: weak, said_farewell: false });
    Ok(())
}

/// Tells all guests that this process may now exit without harm to them.
pub(crate) fn say_farewell() {
    for lifeline in lifelines().values() {
        // It fails only if the guest has gone first.
        let _ = local_socket::send_all(&lifeline.stream, &[0]);
    }
}

/// The state of the thread that watches.
#[derive(Default)]
pub(super) struct Watch {
    /// Guests that ended without a farewell, and when their grace is over.
    dead: VecDeque<(Instant, Weak<Guest>)>,
}

impl Watch {
    /// Returns how soon it must be called again.
    pub fn advance(&mut self, watchlist: &Watchlist) -> Option<Duration> {
        for key in watchlist.ready().unwrap_or_default() {
            self.listen(PeerId(key as u32), watchlist);
        }
        while let Some((due, guest)) = self.dead.front() {
            if let Some(left) = due.checked_duration_since(Instant::now()) {
                return Some(left);
            }
            if let Some(guest) = guest.upgrade().filter(|guest| guest.is_connected()) {
                runtime::fail(format_args!("rank {} of a connected job has ended without finalizing", guest.name.rank));
            }
            self.dead.pop_front();
        }
        None
    }

    fn listen(&mut self, peer: PeerId, watchlist: &Watchlist) {
        let mut lifelines = lifelines();
        let Some(lifeline) = lifelines.get_mut(&peer) else { return };
        match lifeline.stream.read(&mut [0]) {
            Ok(1) => return lifeline.said_farewell = true,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
            _ => {}
        }
        // Closing it would not do, if a forked child has a copy.
        let _ = watchlist.remove(&lifeline.stream);
        let (guest, is_dead) = (lifeline.guest.upgrade(), !lifeline.said_farewell);
        lifelines.remove(&peer);
        drop(lifelines);
        let Some(guest) = guest else { return };
        guest.set_ended();
        engine::wake();
        match is_dead {
            true if fault::is_enabled() => fault::record(guest.name, true),
            true => self.dead.push_back((Instant::now() + GRACE, Arc::downgrade(&guest))),
            false => {}
        }
    }
}
