//! What a wait on a board needs of the engine. Boards carry no packets, so the channels know nothing of them.

use super::{cpu, process, wait};
use crate::{ContextId, PeerId};
use rankwire_transport::shm::Boards;
use std::sync::OnceLock;
use std::sync::atomic::{Ordering::SeqCst, fence};

/// How many boards a process is on at most. Each takes 4 KiB of it, and up to 512 KiB more if long data is posted.
const MOST_BOARDS: usize = 32;
/// Looks with a pause between them: about 5 us.
const SPINS: u32 = 200;
const YIELDS: u32 = 4;

/// `None` if there is no memory or address space for them.
pub fn boards() -> Option<&'static Boards> {
    static BOARDS: OnceLock<Option<Boards>> = OnceLock::new();
    BOARDS.get_or_init(|| process::get().node.boards(MOST_BOARDS).ok()).as_ref()
}

/// Waits for a moment, without advancing any channel, and says whether `is_over` came true.
#[inline(always)]
pub fn linger(mut is_over: impl FnMut() -> bool) -> bool {
    let cpu_is_shared = cpu::is_shared();
    (0..if cpu_is_shared { YIELDS } else { SPINS }).any(|_| {
        // The pause also keeps the look that succeeds from flushing the pipeline: an exchange takes 45 ns, not 74.
        if cpu_is_shared {
            std::thread::yield_now()
        } else {
            std::hint::spin_loop()
        }
        is_over()
    })
}

/// Advances a context's channel once, for a caller that might otherwise never do so.
pub fn nudge(context: ContextId) {
    wait::advance(context.channel());
}

/// Wakes those of the peers on this node that sleep.
#[cold]
pub fn wake_peers(peers: impl Iterator<Item = PeerId>) {
    // Pairs with the fence of a sleeper that sets its alarm.
    fence(SeqCst);
    peers.for_each(|peer| process::get().node.wake(peer.0));
}
