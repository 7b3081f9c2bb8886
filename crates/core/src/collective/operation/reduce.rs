//! `MPI_Reduce`.

use rankwire_data::Buffer;

use super::allreduce::{self, Owners};
use crate::Rank;
use crate::collective::blocks::slice;
use crate::collective::memory::Scratch;
use crate::collective::posted::reducing;
use crate::collective::team::{Steps, Team};
use crate::collective::tree::Tree;
use crate::collective::vector::Piece;
use crate::collective::wire::{Side, Wire};
use crate::collective::{Collective, Root, Vector, select};

/// The root of an intercommunicator has no input, and passes its output for both.
pub struct Reduce {
    pub vector: Vector,
    pub root: Root,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Algorithm {
    Direct,
    Tree {
        radix: usize,
    },
    Owners,
    /// Reducing and then gathering the parts takes as long as giving them to everybody.
    Allreduce,
}

impl Collective for Reduce {
    fn alone(&self) -> Option<[Buffer; 2]> {
        Some([self.vector.input.clone(), self.vector.output.clone()])
    }

    #[inline(always)]
    fn on_board<W: Wire>(&self, team: Team<'_, W>) -> bool {
        let Root::Rank(root) = self.root else { return false };
        Piece::whole(team, &self.vector).is_some_and(|piece| reducing::reduce(team, Some(root.index()), piece))
    }

    async fn on<W: Wire>(&self, team: Team<'_, W>) {
        let vector = &self.vector;
        let (mut staged, mut room) = (Scratch::default(), Scratch::default());
        for range in vector.pieces(select::reduction_piece(team)) {
            match (self.root, team.remote()) {
                (Root::Rank(root), remote) => {
                    let mut piece = Piece::stage(team, vector, range.clone(), &mut staged);
                    let speaks = remote.filter(|_| team.me() == 0);
                    if speaks.is_some() {
                        piece = piece.with_room(&mut room);
                    }
                    match remote {
                        None if team.plan().is_flat() => within(team, root.index(), piece).await,
                        None => layered(team, root, piece).await,
                        Some(_) => layered(team, Rank(0), piece).await,
                    }
                    match speaks {
                        Some(remote) => remote.send(root.index(), piece.output).await,
                        None => piece.unstage(team, &vector.output, range),
                    }
                }
                (Root::Here, Some(remote)) => remote.receive(0, slice(&vector.output, range)).await,
                _ => return,
            }
        }
    }

    fn calls_user(&self) -> bool {
        self.vector.calls_user()
    }
}

/// A broadcast backwards: first the teams in which this rank is the way to the root, then the one in which it is not.
pub async fn layered(team: Team<'_, impl Wire>, root: Rank, mut piece: Piece<'_>) {
    let levels = select::reduction_hierarchy(team, piece).levels;
    let mut room = Scratch::default();
    let onward = levels.iter().position(|level| level.way_to(root) != level.me());
    for index in (0..levels.len()).filter(move |&index| Some(index) != onward).chain(onward) {
        if Some(index) != onward {
            piece = piece.with_room(&mut room);
        }
        within(team.at(&levels[index]), levels[index].way_to(root), piece).await;
        piece = piece.reduced();
    }
}

/// Members other than the root need no output, and one that they have is overwritten.
pub async fn within(team: Team<'_, impl Wire>, root: usize, piece: Piece<'_>) {
    if reducing::reduce(team, Some(root), piece) {
        return;
    }
    match select::reduce(team, piece.len()) {
        Algorithm::Direct if team.me() == root => team.fold_all(piece.reduction, piece.input, piece.output).await,
        Algorithm::Direct => team.send(root, piece.input).await,
        Algorithm::Tree { radix } => tree(team, root, radix, piece).await,
        Algorithm::Owners => Box::pin(owners(team, root, piece)).await,
        Algorithm::Allreduce => Box::pin(by_allreduce(team, piece)).await,
    }
}

/// log p steps to the base `radix`. Subtrees are in rank order only below member 0, so if order matters the tree is
/// rooted there, and the result takes one more step.
async fn tree(team: Team<'_, impl Wire>, root: usize, radix: usize, mut piece: Piece<'_>) {
    let top = if piece.reduction.commutative() { root } else { 0 };
    let tree = Tree::new(team, top, radix);
    let mut room = Scratch::default();
    for child in tree.children() {
        piece = piece.with_room(&mut room);
        team.fold(piece.reduction, child.member, Side::Right, piece.input, piece.output).await;
        piece = piece.reduced();
    }
    match tree.parent() {
        Some(parent) => team.send(parent, piece.input).await,
        None if top == root => team.assign(piece.input, piece.output),
        None => team.send(root, piece.input).await,
    }
    if team.me() == root && top != root {
        team.receive(top, piece.output).await;
    }
}

/// Each member reduces one part and sends it to the root: two steps, in which nobody handles more than 3n bytes.
async fn owners(team: Team<'_, impl Wire>, root: usize, piece: Piece<'_>) {
    let mut room = Scratch::default();
    let piece = piece.with_room(&mut room);
    let owners = Owners::new(team, piece, team.size());
    let mut steps = Steps::new();
    owners.reduce(team, piece, &mut steps).await;
    if team.me() == root {
        owners.collect(team, piece, &mut steps);
    } else if let Some(mine) = owners.mine(team) {
        steps.push(team.send(root, piece.output.part(mine)));
    }
    (&mut steps).await;
}

async fn by_allreduce(team: Team<'_, impl Wire>, piece: Piece<'_>) {
    let mut room = Scratch::default();
    allreduce::within(team, piece.with_room(&mut room)).await;
}
