//! Barrier, broadcast, allgather and all-to-all on a board.

use rankwire_data::Buffer;
use rankwire_transport::shm::Board;

use super::Posts;
use crate::collective::blocks::{pieces, slice};
use crate::collective::wire::Wire;
use crate::collective::{Blocks, select};

/// Some members post nothing but their arrival, and some wait for that.
#[inline(always)]
pub fn signal(posts: Posts<'_, impl Wire>, posting: bool, awaited: std::ops::Range<usize>) {
    let round = posts.round();
    if posting {
        round.post(0, 0, drop);
    }
    round.await_posts(awaited.clone(), 0);
    round.finish(awaited.len() == posts.team.size());
}

/// The root posts piece after piece, while the others read the earlier ones.
#[inline(always)]
pub fn bcast(posts: Posts<'_, impl Wire>, root: usize, buffer: &Buffer) {
    let (team, total) = (posts.team, buffer.len());
    for piece in pieces(total, 1, select::posted_piece(team)) {
        let (round, piece) = (posts.round(), slice(buffer, piece));
        if team.me() == root {
            round.post(total, piece.len(), |room| team.copy(&piece, &room.into()));
        } else {
            round.await_posts(root..root + 1, piece.len());
            if let Some(post) = round.read(root, total, piece.len()) {
                team.copy(&post.into(), &piece);
            }
        }
        round.finish(false);
    }
}

/// Everybody posts its block, which is as long as its place, and reads the others'.
#[inline(always)]
pub fn allgather(posts: Posts<'_, impl Wire>, mine: Option<&Buffer>, all: &Blocks) {
    let (team, own) = (posts.team, all.block(posts.team.me()));
    for range in pieces(all.longest(team.size()), 1, Board::LONGEST) {
        let part = |block: &Buffer| slice(block, range.start.min(block.len())..range.end.min(block.len()));
        let (round, outgoing) = (posts.round(), part(mine.unwrap_or(&own)));
        round.post(own.len(), outgoing.len(), |room| team.copy(&outgoing, &room.into()));
        if mine.is_some() {
            team.copy(&outgoing, &part(&own));
        }
        round.await_posts(0..team.size(), outgoing.len());
        for member in team.others() {
            let block = all.block(member);
            let piece = part(&block);
            if let Some(post) = round.read(member, block.len(), piece.len()) {
                team.copy(&post.into(), &piece);
            }
        }
        round.finish(true);
    }
}

/// Everybody posts its blocks for the others, by distance, and reads one from each post. This also works in place.
#[inline(always)]
pub fn alltoall(posts: Posts<'_, impl Wire>, outgoing: Option<&Buffer>, incoming: &Buffer, each: usize) {
    let (team, others) = (posts.team, posts.team.size() - 1);
    let limit = if each * others <= Board::LONGEST { each } else { Board::LONGEST / others };
    for range in pieces(each, 1, limit) {
        let (round, len) = (posts.round(), range.len());
        let part = |whole: &Buffer, member: usize| whole.slice(member * each + range.start, len);
        let fill = |room: super::Span| {
            for (index, to) in team.others().enumerate() {
                round.fill_for_one(&part(outgoing.unwrap_or(incoming), to), room.part(index * len..(index + 1) * len));
            }
        };
        round.post(each, others * len, fill);
        if let Some(outgoing) = outgoing {
            team.copy(&part(outgoing, team.me()), &part(incoming, team.me()));
        }
        round.await_posts(0..team.size(), others * len);
        for (index, from) in team.others().rev().enumerate() {
            if let Some(post) = round.read(from, each, others * len) {
                team.copy(&post.part(index * len..(index + 1) * len).into(), &part(incoming, from));
            }
        }
        round.finish(true);
    }
}
