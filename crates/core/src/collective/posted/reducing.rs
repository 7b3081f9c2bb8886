//! Reduce and allreduce on a board. Like the algorithms that they stand in for, they take the members one by one.

use std::ops::Range;

use rankwire_transport::shm::Board;

use super::{Posts, Round};
use crate::collective::blocks::{part, pieces, share};
use crate::collective::memory::{Scratch, Span};
use crate::collective::select;
use crate::collective::team::Team;
use crate::collective::vector::Piece;
use crate::collective::wire::Wire;

/// Operands are combined in strips of this length, so that the running total stays in the first-level cache.
const STRIP: usize = 8 << 10;

/// Which of the two algorithms below to use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stages {
    One,
    Two,
}

/// Reduces for `root`, or else for everybody, if the team has a board that suits. Says whether it did.
#[inline(always)]
pub fn reduce(team: Team<'_, impl Wire>, root: Option<usize>, vector: Piece<'_>) -> bool {
    let choice = select::posted_reduction(team, vector, root.is_none());
    match choice {
        Some((posts, Stages::One)) => whole(posts, root, vector),
        Some((posts, Stages::Two)) => in_parts(posts, root, vector),
        None => return false,
    }
    true
}

/// Everybody posts its vector, and each member that wants the result reduces all of it: one step.
#[inline(always)]
fn whole(posts: Posts<'_, impl Wire>, root: Option<usize>, vector: Piece<'_>) {
    let (team, total) = (posts.team, vector.len());
    let reads = root.is_none_or(|root| root == team.me());
    for range in pieces(total, vector.unit(), select::posted_piece(team)) {
        let (round, piece) = (posts.round(), vector.part(range));
        if root != Some(team.me()) || piece.is_in_place() {
            round.post(total, piece.len(), |room| team.assign(piece.input, room));
        }
        if reads {
            round.await_posts(0..team.size(), piece.len());
            fold(round, total, piece, 0..piece.len());
        }
        round.finish(reads);
    }
}

/// Everybody posts its vector, reduces one part of all the posts, and posts that: two steps, and 4n bytes each.
#[inline(never)]
fn in_parts(posts: Posts<'_, impl Wire>, root: Option<usize>, vector: Piece<'_>) {
    let (team, total, mut scratch) = (posts.team, vector.len(), Scratch::default());
    for range in pieces(total, vector.unit(), Board::LONGEST) {
        let (round, piece) = (posts.round(), vector.part(range).with_room(&mut scratch));
        let len = piece.len();
        let each = share(len, piece.unit(), select::posted_owners(team, len));
        let part_of = |owner: usize| part(len, each, owner..owner + 1);
        let (mine, owners) = (part_of(team.me()), len.div_ceil(each));
        let fill = |room: Span| {
            let kept = if piece.is_in_place() { 0..0 } else { mine.clone() };
            for range in [0..kept.start, kept.end..len] {
                round.fill_for_one(&piece.input.part(range.clone()).into(), room.part(range));
            }
        };
        round.post(total, len, fill);
        if !mine.is_empty() {
            round.await_posts(0..team.size(), len);
            fold(round, total, piece, mine.clone());
        }
        round.finish(!mine.is_empty());

        let round = posts.round();
        if !mine.is_empty() && root != Some(team.me()) {
            round.post(total, mine.len(), |room| team.assign(piece.output.part(mine.clone()), room));
        }
        if root.is_none_or(|root| root == team.me()) {
            round.await_posts(0..owners, each);
            for owner in team.others().filter(|&owner| owner < owners) {
                if let Some(post) = round.read(owner, total, part_of(owner).len()) {
                    team.assign(post, piece.output.part(part_of(owner)));
                }
            }
        }
        round.finish(false);
    }
}

/// Reduces a range of all the posts into the output. In place, this member's operand is in its own post.
#[inline(always)]
fn fold(round: Round<'_, impl Wire>, total: usize, piece: Piece<'_>, range: Range<usize>) -> Option<()> {
    let team = round.team;
    for strip in pieces(range.len(), piece.unit(), STRIP) {
        let strip = range.start + strip.start..range.start + strip.end;
        let operand = |member: usize| match member == team.me() && !piece.is_in_place() {
            true => Some(piece.input.part(strip.clone())),
            false => Some(round.read(member, total, piece.len())?.part(strip.clone())),
        };
        let (mut so_far, out) = (operand(team.in_turn(piece.reduction, 0).0)?, piece.output.part(strip.clone()));
        for turn in 1..team.size() {
            let (member, side) = team.in_turn(piece.reduction, turn);
            team.combine(piece.reduction, operand(member)?, side, so_far, out);
            so_far = out;
        }
    }
    Some(())
}
