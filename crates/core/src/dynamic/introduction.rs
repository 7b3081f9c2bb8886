//! Making every member of one group able to reach every member of another, whatever jobs they belong to.

use rankwire_os::{host, tcp};
use serde::{Deserialize, Serialize};

use super::directory::{self, Guest};
use super::door;
use crate::comm::meeting::Meeting;
use crate::group::Group;
use crate::{Result, engine, error, runtime};

#[derive(Serialize, Deserialize)]
struct Card {
    /// The same for processes that can use each other's doors.
    realm: String,
    door: String,
}

/// Both sides call it at the same step. On return each process is known to all of the other side.
pub(crate) fn introduce(meeting: &mut Meeting<'_, '_>, remote: &Group) -> Result<()> {
    directory::dismiss_ended();
    let me = directory::name_of(engine::me());
    let realm = format!("{}-{}", tcp::network_identity(), host::user_id());
    let door = door::open().map_err(|cause| error!(Other, "cannot open a local socket for other jobs: {cause}"));
    let cards = meeting.exchange(door.map(|door| Card { realm: realm.clone(), door }))?;

    let names = remote.peers().map(directory::name_of).enumerate().filter(|(_, name)| name.job != me.job);
    let guests = names.map(|(rank, name)| (rank, directory::guest(name)));
    let (near, far): (Vec<_>, Vec<_>) = guests.partition(|&(rank, _)| cards[rank].realm == realm);
    // Starting at different doors spreads the callers over them.
    let (first, then) = near.split_at(me.rank as usize % near.len().max(1));
    let mut ours_to_call = then.iter().chain(first).filter(|(_, guest)| me < guest.name);
    let called = ours_to_call.try_for_each(|(rank, guest)| knock(guest, &cards[*rank].door));
    // Two processes that are far apart are on different sides, so all come to the same answer.
    let needs = meeting.exchange(called.map(|()| !far.is_empty()))?;
    if !needs.contains(&true) {
        return Ok(());
    }
    let secret = *runtime::job().secret();
    let addresses = meeting.exchange(engine::network::card().map(|card| (card, secret)))?;
    for (rank, guest) in far {
        let (card, secret) = addresses[rank].clone();
        engine::network::introduce(guest.peer, guest.name.job, guest.name.rank, card, secret);
    }
    meeting.exchange(Ok(())).map(drop)
}

fn knock(guest: &Guest, door: &str) -> Result<()> {
    let rank = guest.name.rank;
    door::knock(guest, door)
        .map_err(|cause| error!(Other, "cannot share memory with rank {rank} of another job: {cause}"))
}
