//! `MPI_Bcast`.

use rankwire_data::Buffer;

use super::allgather;
use crate::Rank;
use crate::collective::blocks::{part, pieces, share, slice};
use crate::collective::posted::moving;
use crate::collective::team::{Step, Steps, Team};
use crate::collective::tree::Tree;
use crate::collective::wire::Wire;
use crate::collective::{Blocks, Collective, Root, select};

pub struct Bcast {
    pub buffer: Buffer,
    pub root: Root,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Algorithm {
    Direct,
    Tree { radix: usize },
    ScatterRing,
}

impl Collective for Bcast {
    fn alone(&self) -> Option<[Buffer; 2]> {
        Some([Buffer::empty(), Buffer::empty()])
    }

    #[inline(always)]
    fn on_board<W: Wire>(&self, team: Team<'_, W>) -> bool {
        let (Root::Rank(root), Some(posts)) = (self.root, select::posted_move(team, self.buffer.len())) else {
            return false;
        };
        moving::bcast(posts, root.index(), &self.buffer);
        true
    }

    async fn on<W: Wire>(&self, team: Team<'_, W>) {
        let buffer = &self.buffer;
        let root = match (self.root, team.remote()) {
            _ if buffer.is_empty() => return,
            (Root::Rank(root), None) if team.plan().is_flat() && buffer.len() <= select::bcast_piece(team) => {
                return within(team, root.index(), buffer).await;
            }
            (Root::Rank(root), None) => root,
            (Root::Rank(root), Some(remote)) => {
                if team.me() == 0 {
                    remote.receive(root.index(), buffer.clone()).await;
                }
                Rank(0)
            }
            (Root::Here, Some(remote)) => return remote.send(0, buffer.clone()).await,
            _ => return,
        };
        layered(team, root, buffer).await;
    }
}

/// The data enters each of this rank's teams through the member that is the way to the root. That is another rank in
/// at most one of them, which therefore comes first. Across nodes, long data flows through the levels in pieces.
pub async fn layered(team: Team<'_, impl Wire>, root: Rank, buffer: &Buffer) {
    let levels = select::hierarchy(team, buffer.len()).levels;
    let source = levels.iter().position(|level| level.way_to(root) != level.me());
    for piece in pieces(buffer.len(), 1, select::bcast_piece(team)) {
        let piece = slice(buffer, piece);
        let onward = (0..levels.len()).rev().filter(move |&index| Some(index) != source);
        for index in source.into_iter().chain(onward) {
            within(team.at(&levels[index]), levels[index].way_to(root), &piece).await;
        }
    }
}

pub async fn within(team: Team<'_, impl Wire>, root: usize, buffer: &Buffer) {
    if let Some(posts) = select::posted_move(team, buffer.len()) {
        return moving::bcast(posts, root, buffer);
    }
    match select::bcast(team, buffer.len()) {
        Algorithm::Direct => direct(team, root, buffer).await,
        Algorithm::Tree { radix } => tree(team, root, radix, buffer).await,
        Algorithm::ScatterRing => Box::pin(scatter_ring(team, root, buffer)).await,
    }
}

/// One step. On a node the root copies the data out once, however many read it.
#[inline]
pub fn direct<'a, W: Wire>(team: Team<'a, W>, root: usize, buffer: &Buffer) -> Step<'a, W> {
    if team.me() == root { team.send_to_others(buffer.clone()) } else { team.receive(root, buffer.clone()) }
}

/// log p steps to the base `radix`.
async fn tree(team: Team<'_, impl Wire>, root: usize, radix: usize, buffer: &Buffer) {
    let tree = Tree::new(team, root, radix);
    if let Some(parent) = tree.parent() {
        team.receive(parent, buffer.clone()).await;
    }
    if tree.numbers().len() > 1 {
        let sent = team.multicast(tree.children().rev().map(|child| child.member), buffer.clone());
        sent.await;
    }
}

/// The root deals out p parts, which then go round a ring: p steps, and nobody sends more than 2n bytes.
async fn scatter_ring(team: Team<'_, impl Wire>, root: usize, buffer: &Buffer) {
    let each = share(buffer.len(), 1, team.size());
    let part_of = |member: usize| slice(buffer, part(buffer.len(), each, member..member + 1));
    if team.me() == root {
        // The root has every part already, and its buffer must not be written.
        let mut sent = Steps::new();
        for member in team.others() {
            sent.push(team.send(member, part_of(member)));
        }
        for turn in 0..team.size() - 1 {
            sent.push(team.send(team.after(1), part_of(team.before(turn))));
        }
        (&mut sent).await;
    } else {
        team.receive(root, part_of(team.me())).await;
        allgather::ring(team, &Blocks::Even { whole: buffer.clone(), each }, team.after(1) != root).await;
    }
}
