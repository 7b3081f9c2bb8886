//! `MPI_Barrier`.

use rankwire_data::Buffer;

use crate::collective::posted::{Posts, moving};
use crate::collective::team::{Steps, Team};
use crate::collective::tree::powers;
use crate::collective::wire::Wire;
use crate::collective::{Collective, select};

pub struct Barrier;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Algorithm {
    Dissemination { radix: usize },
    Central,
}

const SIGNAL: Buffer = Buffer::empty();

impl Collective for Barrier {
    fn alone(&self) -> Option<[Buffer; 2]> {
        Some([Buffer::empty(), Buffer::empty()])
    }

    #[inline(always)]
    fn on_board<W: Wire>(&self, team: Team<'_, W>) -> bool {
        select::posted_barrier(team).map(|posts| moving::signal(posts, true, 0..team.size())).is_some()
    }

    async fn on<W: Wire>(&self, team: Team<'_, W>) {
        let hierarchy = team.plan().by_cache();
        // The leaders of an intercommunicator's two sides are one more team above all the others.
        let (below, top) = if team.remote().is_some() { (hierarchy.levels, None) } else { hierarchy.split() };
        for level in below {
            arrive(team.at(level)).await;
        }
        if let Some(top) = top {
            let team = team.at(top);
            match (select::posted_barrier(team), select::barrier(team)) {
                (Some(posts), _) => moving::signal(posts, true, 0..team.size()),
                (None, Algorithm::Dissemination { radix }) => dissemination(team, radix).await,
                (None, Algorithm::Central) => central(team).await,
            }
        } else if let Some(remote) = team.remote().filter(|_| team.me() == 0) {
            remote.exchange(0, SIGNAL, 0, SIGNAL).await;
        }
        for level in below.iter().rev() {
            release(team.at(level)).await;
        }
    }
}

/// log p rounds to the base `radix`, in each of which a member signals `radix` - 1 others.
async fn dissemination(team: Team<'_, impl Wire>, radix: usize) {
    for stride in powers(radix, team.size()) {
        let distances = (1..radix).map(move |multiple| multiple * stride).take_while(move |&far| far < team.size());
        let mut sent = Steps::new();
        for distance in distances.clone() {
            sent.push(team.send(team.after(distance), SIGNAL));
        }
        for distance in distances {
            team.receive(team.before(distance), SIGNAL).await;
        }
        (&mut sent).await;
    }
}

/// Two steps, and 2p messages in all.
async fn central(team: Team<'_, impl Wire>) {
    arrive(team).await;
    release(team).await;
}

async fn arrive(team: Team<'_, impl Wire>) {
    if let Some(posts) = Posts::of(team) {
        return moving::signal(posts, team.me() != 0, 0..if team.me() == 0 { team.size() } else { 0 });
    }
    if team.me() != 0 {
        return team.send(0, SIGNAL).await;
    }
    let mut arrivals = Steps::new();
    for member in team.others() {
        arrivals.push(team.receive(member, SIGNAL));
    }
    (&mut arrivals).await;
}

async fn release(team: Team<'_, impl Wire>) {
    if let Some(posts) = Posts::of(team) {
        return moving::signal(posts, team.me() == 0, 0..1);
    }
    if team.me() == 0 { team.send_to_others(SIGNAL) } else { team.receive(0, SIGNAL) }.await;
}
