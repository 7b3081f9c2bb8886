//! What a wait on a board needs of the engine. Boards carry no packets, so the channels know nothing of them.

use super::stall::Subject;
use super::{cpu, process, wait};
use crate::{ContextId, PeerId};
use rankwire_os::thread;
use rankwire_os::topology::{self, Mask};
use rankwire_transport::shm::{Board, Boards};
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
///
/// `is_last_on` is asked in a crowd: if all the ranks on this CPU wait for the same, a yield would only make the wait end
/// on the wrong one.
#[inline(always)]
pub fn linger(mut is_over: impl FnMut() -> bool, is_last_on: impl FnOnce(u32) -> bool) -> bool {
    let shared = cpu::is_shared();
    if !shared || is_last_on(thread::cpu()) {
        for _ in 0..SPINS {
            // The pause also keeps the look that succeeds from flushing the pipeline: an exchange takes 45 ns, not 74.
            std::hint::spin_loop();
            if is_over() {
                return true;
            }
        }
    }
    shared
        && (0..YIELDS).any(|_| {
            std::thread::yield_now();
            is_over()
        })
}

/// Advances the context's channel, and in the end sleeps, until `is_over`.
pub fn wait(context: ContextId, is_over: &mut dyn FnMut() -> bool) {
    let waiter = wait::Waiter::on(context.channel()).about(Subject::Collective(context));
    waiter.until(|| is_over().then_some(()));
}

/// Whether so many ranks are all that this job has on this node.
#[inline]
pub fn is_whole_node(ranks: usize) -> bool {
    process::get().job.local_ranks().len() == ranks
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

/// Moves this thread to an emptier CPU, if it is the last of too many ranks on its own. The board is that of all the
/// node's ranks. The thread stays unbound.
///
/// Ranks that all wait for each other go at the pace of the fullest CPU, and Linux lets eight of them stay split five
/// to three: a barrier then takes 9.7 us instead of 7.6.
pub fn balance(board: &Board, me: usize) {
    if !cpu::is_crowded() {
        return;
    }
    let own = thread::cpu();
    let cpus = board.cpus(own);
    if cpus.clone().skip(me + 1).any(|cpu| cpu == Some(own)) {
        return;
    }
    let load = |of: u32| cpus.clone().filter(|&cpu| cpu == Some(of)).count();
    let Ok(allowed) = topology::affinity() else { return };
    // Each CPU looks first at the ones after it, so that they do not all pick the same.
    let emptiest = allowed.iter().copied().min_by_key(|&cpu| (load(cpu), cpu.wrapping_sub(own)));
    if let Some(target) = emptiest.filter(|&target| load(target) + 1 < load(own)) {
        // It is only a matter of speed, and the second call asks for what the thread has just had.
        _ = Mask::new(&[target]).bind().and_then(|()| Mask::new(&allowed).bind());
        _ = board.cpus(thread::cpu());
    }
}
