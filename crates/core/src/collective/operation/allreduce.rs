//! `MPI_Allreduce`. Every member gets the same bits: an element is either reduced by one member and copied, or by
//! all of them in the same order.

use std::ops::Range;

use rankwire_data::Buffer;

use super::{allgather, bcast, reduce};
use crate::Rank;
use crate::collective::blocks::{part, share};
use crate::collective::memory::{Scratch, Span};
use crate::collective::posted::reducing;
use crate::collective::team::{Steps, Team};
use crate::collective::tree::powers;
use crate::collective::vector::Piece;
use crate::collective::wire::{Side, Wire};
use crate::collective::{Blocks, Collective, Vector, select};

pub struct Allreduce(pub Vector);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Algorithm {
    /// For two members only.
    Swap,
    Everyone,
    Doubling,
    Halving,
    Owners {
        most: usize,
    },
    /// For commutative operations only.
    Ring,
}

impl Collective for Allreduce {
    fn alone(&self) -> Option<[Buffer; 2]> {
        Some([self.0.input.clone(), self.0.output.clone()])
    }

    #[inline(always)]
    fn on_board<W: Wire>(&self, team: Team<'_, W>) -> bool {
        Piece::whole(team, &self.0).is_some_and(|piece| reducing::reduce(team, None, piece))
    }

    async fn on<W: Wire>(&self, team: Team<'_, W>) {
        let mut staged = Scratch::default();
        for range in self.0.pieces(select::reduction_piece(team)) {
            let piece = Piece::stage(team, &self.0, range.clone(), &mut staged);
            if team.plan().is_flat() {
                within(team, piece).await
            } else {
                Box::pin(composed(team, piece)).await
            }
            piece.unstage(team, &self.0.output, range);
        }
    }

    fn calls_user(&self) -> bool {
        self.0.calls_user()
    }
}

/// Reduces up the hierarchy and broadcasts down it. The sides of an intercommunicator swap results in between.
pub async fn composed(team: Team<'_, impl Wire>, mut piece: Piece<'_>) {
    if let Some(remote) = team.remote() {
        let mut scratch = Scratch::default();
        let ours = scratch.span(if team.me() == 0 { piece.len() } else { 0 });
        reduce::layered(team, Rank(0), Piece { output: ours, ..piece }).await;
        if team.me() == 0 {
            remote.exchange(0, ours.into(), 0, piece.output.into()).await;
        }
        return bcast::layered(team, Rank(0), &piece.output.into()).await;
    }
    let (below, top) = select::reduction_hierarchy(team, piece).split();
    for level in below {
        reduce::within(team.at(level), 0, piece).await;
        piece = piece.reduced();
    }
    if let Some(top) = top {
        within(team.at(top), piece).await;
    }
    for level in below.iter().rev() {
        bcast::within(team.at(level), 0, &piece.output.into()).await;
    }
}

pub async fn within(team: Team<'_, impl Wire>, piece: Piece<'_>) {
    if reducing::reduce(team, None, piece) {
        return;
    }
    match select::allreduce(team, piece.len(), piece.reduction.commutative()) {
        Algorithm::Swap => swap(team, team.me() ^ 1, piece).await,
        Algorithm::Everyone => everyone(team, piece).await,
        Algorithm::Doubling => doubling(team, piece).await,
        Algorithm::Halving => Box::pin(halving(team, piece)).await,
        Algorithm::Owners { most } => owners(team, most, piece).await,
        Algorithm::Ring => Box::pin(ring(team, piece)).await,
    }
}

/// Two members send each other their vectors, and both reduce: one step.
async fn swap(team: Team<'_, impl Wire>, partner: usize, piece: Piece<'_>) {
    let Piece { input, output, reduction } = piece;
    let mut scratch = Scratch::default();
    let mut sent = team.send(partner, input);
    if input != output || sent.is_done() {
        team.fold(reduction, partner, team.side_of(partner), input, output).await;
        sent.await;
    } else {
        // The result must not overwrite what is still being sent.
        let theirs = scratch.span(input.len());
        team.receive(partner, theirs).await;
        sent.await;
        team.combine(reduction, theirs, team.side_of(partner), input, output);
    }
}

/// Everybody reduces all the vectors: one step, but p times the work.
async fn everyone(team: Team<'_, impl Wire>, piece: Piece<'_>) {
    let Piece { input, output, reduction } = piece;
    let mut scratch = Scratch::default();
    let mine = if input == output { scratch.span(input.len()) } else { input };
    team.assign(input, mine);
    let sent = team.send_to_others(mine);
    team.fold_all(reduction, mine, output).await;
    sent.await;
}

/// Recursive doubling: log p steps of n bytes.
async fn doubling(team: Team<'_, impl Wire>, mut piece: Piece<'_>) {
    let cube = Cube::of(team);
    if let Some(corner) = cube.enter(team, &mut piece).await {
        for bit in powers(2, cube.corners) {
            swap(team, cube.member(corner ^ bit), piece).await;
            piece = piece.reduced();
        }
        team.assign(piece.input, piece.output);
    }
    cube.leave(team, piece.output).await;
}

/// Rabenseifner's: recursive halving leaves each corner with one reduced part, and recursive doubling collects the
/// parts. 2 log p steps, 2n bytes.
async fn halving(team: Team<'_, impl Wire>, mut piece: Piece<'_>) {
    let cube = Cube::of(team);
    if let Some(corner) = cube.enter(team, &mut piece).await {
        let (len, unit) = (piece.len(), piece.unit());
        // What a corner is left with after the exchanges along the first few dimensions.
        let kept = move |corner: usize, dimensions: u32| {
            (0..dimensions).fold(0..len, |range, dimension| {
                let middle = range.start + share(range.len(), unit, 2);
                if corner >> dimension & 1 == 0 { range.start..middle } else { middle..range.end }
            })
        };
        let halves = move |dimension: u32| {
            let across = corner ^ 1 << dimension;
            (cube.member(across), kept(corner, dimension + 1), kept(across, dimension + 1))
        };
        for dimension in 0..cube.corners.ilog2() {
            let (partner, mine, theirs) = halves(dimension);
            let sent = team.send(partner, piece.input.part(theirs));
            let (input, output) = (piece.input.part(mine.clone()), piece.output.part(mine));
            team.fold(piece.reduction, partner, team.side_of(partner), input, output).await;
            sent.await;
            piece = piece.reduced();
        }
        team.assign(piece.input, piece.output);
        for dimension in (0..cube.corners.ilog2()).rev() {
            let (partner, mine, theirs) = halves(dimension);
            team.exchange(partner, piece.output.part(mine).into(), partner, piece.output.part(theirs).into()).await;
        }
    }
    cube.leave(team, piece.output).await;
}

/// Each owner reduces one part and multicasts it: two steps, and p messages for each owner.
async fn owners(team: Team<'_, impl Wire>, most: usize, piece: Piece<'_>) {
    let owners = Owners::new(team, piece, most);
    let mut steps = Steps::new();
    owners.reduce(team, piece, &mut steps).await;
    if let Some(mine) = owners.mine(team) {
        steps.push(team.send_to_others(piece.output.part(mine)));
    }
    owners.collect(team, piece, &mut steps);
    (&mut steps).await;
}

/// Each part goes once round the ring to be reduced and once more to be copied: 2p steps, 2n bytes, two neighbours.
async fn ring(team: Team<'_, impl Wire>, piece: Piece<'_>) {
    let each = share(piece.len(), piece.unit(), team.size());
    let part_of = move |span: Span, member: usize| span.part(part(span.len(), each, member..member + 1));
    let mut outgoing = part_of(piece.input, team.before(1));
    for distance in 2..=team.size() {
        let (input, output) =
            (part_of(piece.input, team.before(distance)), part_of(piece.output, team.before(distance)));
        let sent = team.send(team.after(1), outgoing);
        team.fold(piece.reduction, team.before(1), Side::Left, input, output).await;
        sent.await;
        outgoing = output;
    }
    team.assign(outgoing, part_of(piece.output, team.me()));
    allgather::ring(team, &Blocks::Even { whole: piece.output.into(), each }, true).await;
}

/// The largest hypercube in a team. The first members pair up to make one corner each, which keeps the rank order.
#[derive(Clone, Copy)]
struct Cube {
    corners: usize,
    pairs: usize,
}

impl Cube {
    fn of(team: Team<'_, impl Wire>) -> Self {
        let corners = 1 << team.size().ilog2();
        Self { corners, pairs: team.size() - corners }
    }

    fn member(self, corner: usize) -> usize {
        corner + corner.min(self.pairs)
    }

    /// This member's corner, unless it has handed its vector to the other of its pair.
    async fn enter(self, team: Team<'_, impl Wire>, piece: &mut Piece<'_>) -> Option<usize> {
        let me = team.me();
        if me >= 2 * self.pairs {
            Some(me - self.pairs)
        } else if me.is_multiple_of(2) {
            team.fold(piece.reduction, me + 1, Side::Right, piece.input, piece.output).await;
            *piece = piece.reduced();
            Some(me / 2)
        } else {
            team.send(me - 1, piece.input).await;
            None
        }
    }

    async fn leave(self, team: Team<'_, impl Wire>, result: Span) {
        let me = team.me();
        if me < 2 * self.pairs {
            if me.is_multiple_of(2) { team.send(me + 1, result) } else { team.receive(me - 1, result) }.await;
        }
    }
}

/// A vector cut into parts, each reduced by one of the first members.
#[derive(Clone, Copy)]
pub struct Owners {
    len: usize,
    each: usize,
    count: usize,
}

impl Owners {
    pub fn new(team: Team<'_, impl Wire>, piece: Piece<'_>, most: usize) -> Self {
        let each = share(piece.len(), piece.unit(), most.min(team.size()));
        Self { len: piece.len(), each, count: piece.len().div_ceil(each) }
    }

    pub fn mine(self, team: Team<'_, impl Wire>) -> Option<Range<usize>> {
        (team.me() < self.count).then(|| self.part(team.me()))
    }

    /// Leaves this member's part reduced in the output, and its sends to the other owners in `steps`.
    pub async fn reduce<'a, W: Wire>(self, team: Team<'a, W>, piece: Piece<'_>, steps: &mut Steps<'a, W>) {
        for owner in self.others(team.me()) {
            steps.push(team.send(owner, piece.input.part(self.part(owner))));
        }
        if let Some(mine) = self.mine(team) {
            team.fold_all(piece.reduction, piece.input.part(mine.clone()), piece.output.part(mine)).await;
        }
    }

    /// Receives the others' parts. In place this is safe, as an owner has read all of a part before it answers.
    pub fn collect<'a, W: Wire>(self, team: Team<'a, W>, piece: Piece<'_>, steps: &mut Steps<'a, W>) {
        for owner in self.others(team.me()) {
            steps.push(team.receive(owner, piece.output.part(self.part(owner))));
        }
    }

    fn others(self, me: usize) -> impl Iterator<Item = usize> {
        (me + 1..self.count).chain(0..me.min(self.count))
    }

    fn part(self, owner: usize) -> Range<usize> {
        part(self.len, self.each, owner..owner + 1)
    }
}
