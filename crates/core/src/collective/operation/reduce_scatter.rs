//! `MPI_Reduce_scatter` and `MPI_Reduce_scatter_block`.

use std::ops::Range;

use rankwire_data::Buffer;

use super::allreduce;
use crate::collective::blocks::{pieces, slice};
use crate::collective::memory::Scratch;
use crate::collective::team::{Steps, Team};
use crate::collective::vector::Piece;
use crate::collective::wire::Wire;
use crate::collective::{Collective, Vector, select};

/// The vector's input holds all the shares, and its output this rank's. In place, both begin at the same byte.
pub struct ReduceScatter {
    pub vector: Vector,
    pub shares: Shares,
    pub in_place: bool,
}

/// Which bytes of the result go to each rank of the local group.
pub enum Shares {
    Even(usize),
    /// Where each one ends.
    Ends(Vec<usize>),
}

impl Shares {
    fn of(&self, rank: usize) -> Range<usize> {
        match self {
            Self::Even(each) => rank * each..(rank + 1) * each,
            Self::Ends(ends) => rank.checked_sub(1).map_or(0, |before| ends[before])..ends[rank],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Algorithm {
    Direct,
    Allreduce,
}

impl Collective for ReduceScatter {
    fn alone(&self) -> Option<[Buffer; 2]> {
        Some([self.vector.input.clone(), self.vector.output.clone()])
    }

    async fn on<W: Wire>(&self, team: Team<'_, W>) {
        match select::reduce_scatter(team, self.vector.input.len()) {
            Algorithm::Direct if team.remote().is_none() => self.direct(team).await,
            _ => Box::pin(self.by_allreduce(team)).await,
        }
    }

    fn calls_user(&self) -> bool {
        self.vector.calls_user()
    }
}

impl ReduceScatter {
    /// Everybody sends each share to its owner: one step and n bytes, in p messages.
    async fn direct(&self, team: Team<'_, impl Wire>) {
        let Vector { input, output, reduction } = &self.vector;
        let mine = slice(input, self.shares.of(team.me()));
        // In place, the start of the buffer is still to be sent, and programs count on the rest staying as it is.
        let mut aside = Scratch::default();
        let is_displaced = self.in_place && self.shares.of(team.me()).start > 0;
        let result = &if is_displaced { Buffer::from(aside.span(mine.len())) } else { output.clone() };
        let longest = (0..team.size()).map(|rank| self.shares.of(rank).len()).max().unwrap_or(0);
        let mut staged = Scratch::default();
        for round in pieces(longest, reduction.element_size(), select::SHARE_PIECE) {
            let of = |share: &Buffer| round.start.min(share.len())..round.end.min(share.len());
            let mut sent = Steps::new();
            for owner in team.others().rev() {
                let share = slice(input, self.shares.of(owner));
                if !of(&share).is_empty() {
                    sent.push(team.send(owner, slice(&share, of(&share))));
                }
            }
            if !of(&mine).is_empty() {
                let piece =
                    Piece::of(team, &slice(&mine, of(&mine)), &slice(result, of(&mine)), reduction, &mut staged);
                team.fold_all(reduction, piece.input, piece.output).await;
                piece.unstage(team, result, of(&mine));
            }
            (&mut sent).await;
        }
        if is_displaced {
            team.copy(result, output);
        }
    }

    /// Everybody gets the whole result, piece by piece, and keeps its share: twice the bytes, but few messages.
    async fn by_allreduce(&self, team: Team<'_, impl Wire>) {
        let Vector { input, output, reduction } = &self.vector;
        let mine = self.shares.of(team.me());
        let (mut staged, mut whole) = (Scratch::default(), Scratch::default());
        for range in self.vector.pieces(select::reduction_piece(team)) {
            let result = Buffer::from(whole.span(range.len()));
            let piece = Piece::of(team, &slice(input, range.clone()), &result, reduction, &mut staged);
            allreduce::composed(team, piece).await;
            let kept = mine.start.max(range.start)..mine.end.min(range.end);
            if !kept.is_empty() {
                let len = kept.len();
                team.copy(&result.slice(kept.start - range.start, len), &output.slice(kept.start - mine.start, len));
            }
        }
    }
}
