//! `MPI_Alltoall`, `MPI_Alltoallv` and `MPI_Alltoallw`.

use rankwire_data::Buffer;

use crate::collective::blocks::{pieces, slice};
use crate::collective::memory::{Scratch, Span};
use crate::collective::posted::moving;
use crate::collective::team::{Steps, Team};
use crate::collective::tree::powers;
use crate::collective::wire::Wire;
use crate::collective::{Blocks, Collective, select};

/// Even blocks tell a rank that all ranks' blocks are as long as its own.
pub struct Alltoall {
    /// `None` if the blocks to be sent are in place.
    pub outgoing: Option<Blocks>,
    pub incoming: Blocks,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Algorithm {
    Direct,
    Bruck,
    Central,
}

/// How many peers a rank exchanges with at a time, which bounds the requests and what piles up at a slow peer.
const WINDOW: usize = 64;

/// In place, so many bytes are set aside at a time.
const SET_ASIDE: usize = 512 << 10;

impl Collective for Alltoall {
    fn alone(&self) -> Option<[Buffer; 2]> {
        Some([self.outgoing.as_ref()?.block(0), self.incoming.block(0)])
    }

    #[inline(always)]
    fn on_board<W: Wire>(&self, team: Team<'_, W>) -> bool {
        let Some((out, into, each)) = self.even() else { return false };
        select::posted_alltoall(team, each).map(|posts| moving::alltoall(posts, out, into, each)).is_some()
    }

    async fn on<W: Wire>(&self, team: Team<'_, W>) {
        let Some((mut out, into, each)) = self.even().filter(|_| team.remote().is_none()) else {
            return match &self.outgoing {
                Some(outgoing) => direct(team, outgoing, &self.incoming).await,
                None => Box::pin(pairwise(team, &self.incoming)).await,
            };
        };
        if self.on_board(team) {
            return;
        }
        let (mut scratch, aside);
        if out.is_none() && into.len() <= SET_ASIDE {
            scratch = Scratch::default();
            aside = Buffer::from(scratch.span(into.len()));
            team.copy(into, &aside);
            out = Some(&aside);
        }
        let Some(out) = out else { return Box::pin(pairwise(team, &self.incoming)).await };
        let outgoing = &Blocks::Even { whole: out.clone(), each };
        match select::alltoall(team, each) {
            _ if each == 0 => {}
            Algorithm::Direct => direct(team, outgoing, &self.incoming).await,
            Algorithm::Bruck => Box::pin(bruck(team, outgoing, &self.incoming, each)).await,
            Algorithm::Central => Box::pin(central(team, out, into, each)).await,
        }
    }
}

impl Alltoall {
    /// The outgoing and incoming blocks and their length, if that is the same for all.
    #[inline(always)]
    fn even(&self) -> Option<(Option<&Buffer>, &Buffer, usize)> {
        let Blocks::Even { whole: into, each } = &self.incoming else { return None };
        match &self.outgoing {
            Some(Blocks::Even { whole: out, each: same }) if same == each => Some((Some(out), into, *each)),
            Some(_) => None,
            None => Some((None, into, *each)),
        }
    }
}

/// Each block goes straight to its rank, and an empty one not at all.
async fn direct(team: Team<'_, impl Wire>, outgoing: &Blocks, incoming: &Blocks) {
    let (me, peers) = (team.me(), team.remote().unwrap_or(team));
    // Both sides of an intercommunicator count round the same circle, in which the smaller has gaps.
    let circle = team.size().max(peers.size());
    let peer =
        move |place: usize| Some(if place < circle { place } else { place - circle }).filter(|&p| p < peers.size());
    let mut steps = Steps::new();
    let mut first = usize::from(team.remote().is_none());
    loop {
        let distances = first..circle.min(first + WINDOW);
        for to in distances.clone().filter_map(|distance| peer(me + distance)) {
            let block = outgoing.block(to);
            if !block.is_empty() {
                steps.push(peers.deliver(to, block));
            }
        }
        for from in distances.clone().filter_map(|distance| peer(me + circle - distance)) {
            let block = incoming.block(from);
            if !block.is_empty() {
                steps.push(peers.accept(from, block));
            }
        }
        if first == 1 {
            team.copy(&outgoing.block(me), &incoming.block(me));
        }
        (&mut steps).await;
        first = distances.end;
        if first == circle {
            return;
        }
    }
}

/// In place: p rounds, in each of which the members swap blocks in pairs, piece by piece.
async fn pairwise(team: Team<'_, impl Wire>, blocks: &Blocks) {
    let mut scratch = Scratch::default();
    for round in 0..team.size() {
        let partner = (round + team.size() - team.me()) % team.size();
        let block = if partner == team.me() { Buffer::empty() } else { blocks.block(partner) };
        for piece in pieces(block.len(), 1, SET_ASIDE) {
            let (piece, aside) = (slice(&block, piece.clone()), Buffer::from(scratch.span(piece.len())));
            team.copy(&piece, &aside);
            team.exchange(partner, aside, partner, piece).await;
        }
    }
}

/// Bruck's: log p steps. A block that has `distance` members to go takes the steps that are the bits of that number,
/// so each step moves half of the blocks.
async fn bruck(team: Team<'_, impl Wire>, outgoing: &Blocks, incoming: &Blocks, each: usize) {
    let size = team.size();
    let mut scratch = Scratch::default();
    let memory = scratch.span(2 * size * each);
    let blocks = move |first: usize, count: usize| Buffer::from(memory.part(first * each..(first + count) * each));
    let (outbox, inbox) = (size, size + size / 2);
    for distance in 0..size {
        team.copy(&outgoing.block(team.after(distance)), &blocks(distance, 1));
    }
    for bit in powers(2, size) {
        // The runs of distances that have this bit, and where each goes in the message.
        let runs = (bit..size).step_by(2 * bit).map(move |first| (first, bit.min(size - first), (first - bit) / 2));
        let mut moved = 0;
        for (first, count, at) in runs.clone() {
            team.copy(&blocks(first, count), &blocks(outbox + at, count));
            moved += count;
        }
        team.exchange(team.after(bit), blocks(outbox, moved), team.before(bit), blocks(inbox, moved)).await;
        for (first, count, at) in runs {
            team.copy(&blocks(inbox + at, count), &blocks(first, count));
        }
    }
    for distance in 0..size {
        team.copy(&blocks(distance, 1), &incoming.block(team.before(distance)));
    }
}

/// The leader collects all the blocks and deals them out again: two steps, and 2p messages in all.
async fn central(team: Team<'_, impl Wire>, outgoing: &Buffer, incoming: &Buffer, each: usize) {
    if team.me() != 0 {
        return team.exchange(0, outgoing.clone(), 0, incoming.clone()).await;
    }
    let (size, row) = (team.size(), incoming.len());
    let mut scratch = Scratch::default();
    let memory = scratch.span(2 * size * row);
    let row_at = move |index: usize| memory.part(index * row..(index + 1) * row);
    let cell = move |row: Span, index: usize| Buffer::from(row.part(index * each..(index + 1) * each));
    let mut steps = Steps::new();
    team.others().for_each(|from| steps.push(team.receive(from, row_at(from))));
    team.copy(outgoing, &row_at(0).into());
    (&mut steps).await;
    for to in (0..size).rev() {
        let column = row_at(size + to);
        (0..size).for_each(|from| team.copy(&cell(row_at(from), to), &cell(column, from)));
        if to == 0 { team.copy(&column.into(), incoming) } else { steps.push(team.send(to, column)) }
    }
    (&mut steps).await;
}
