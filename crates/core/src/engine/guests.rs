//! Letting go of processes: of other jobs' when they have ended, and of all when this one is about to.

use super::channel::{Channel, channels_in, lock, open_channels};
use super::wait::{self, Waiter};
use super::{network, process};
use crate::PeerId;
use rankwire_transport::shm::Node;

/// Where the processes of other jobs on this node are admitted.
pub(crate) fn node() -> &'static Node {
    &process::get().node
}

/// Waits until nothing is left to send to the peers that `matters` accepts. It is asked again and again.
pub(crate) fn settle(matters: impl Fn(PeerId) -> bool) {
    for index in channels_in(open_channels()) {
        Waiter::on(index).until(|| {
            let owed: Vec<PeerId> = lock(index).owed().collect();
            (!owed.into_iter().any(&matters)).then_some(())
        });
    }
}

/// Takes in what a guest has sent, and says whether all of that has been received and no connection is open.
pub(crate) fn is_done_with(peer: PeerId) -> bool {
    channels_in(open_channels()).all(|index| {
        wait::drain(index);
        let mut channel = lock(index);
        let unreceived = channel.routes.get(peer).is_some_and(|route| route.stashed != 0);
        !unreceived && !channel.owed().any(|other| other == peer) && !channel.links.holds_packets_of(peer)
    })
}

/// Frees all that is kept for a guest that we are done with, so that its number can go to another.
pub(crate) fn dismiss(peer: PeerId) {
    node().dismiss(peer.0);
    network::dismiss(peer);
    for index in channels_in(open_channels()) {
        let mut channel = lock(index);
        channel.routes.remove(peer);
        channel.links.vacate(peer);
        channel.damage.forget(peer);
    }
}

impl Channel {
    /// The peers for which there are packets, or sends that they have yet to match.
    fn owed(&self) -> impl Iterator<Item = PeerId> {
        self.routes.iter().filter(|(_, route)| route.backlogged || route.unmatched != 0).map(|(peer, _)| peer)
    }
}
