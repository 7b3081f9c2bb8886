//! Blocking collectives on a node's [`Board`]: each member posts once, and the others read in place.
//!
//! That takes no matching and one step, whoever comes last. A board belongs to one team of one communicator, which
//! gets it only once it has proved busy. Results have the same bits with and without it.
//!
//! As only blocking calls come here, the algorithms are plain functions, which cost less than futures.

pub mod moving;
pub mod reducing;

use std::ops::Range;

use rankwire_data::Buffer;
use rankwire_transport::shm::{Board, Step};

use super::memory::Span;
use super::operation::{allreduce, bcast};
use super::party::writing;
use super::team::Team;
use super::vector::Piece;
use super::wire::Wire;
use super::{Collective, Fold};

/// The label of a post is the whole length that its writer has in the operation, or this if it has failed.
const FAILED: u64 = u64::MAX;

/// Gives a board to each of this rank's teams that shares memory, unless one of its members has no room.
pub struct SetUp;

impl Collective for SetUp {
    async fn on<W: Wire>(&self, team: Team<'_, W>) {
        for level in team.plan().levels().filter(|level| level.could_use_a_board()) {
            let (team, boards) = (team.at(level), team.wire().boards());
            let claim = boards.filter(|_| team.me() == 0).and_then(|boards| boards.claim(team.size()));
            let mut offset = [claim.unwrap_or(0)];
            bcast::within(team, 0, &writing(&mut offset)).await;
            let boards = boards.filter(|_| offset != [0] && !team.has_failed());
            // SAFETY: the leader claimed the offset for this team.
            let board = boards.and_then(|boards| unsafe { boards.join(offset[0], team.size(), team.me()) });
            let mut joined = [u64::from(board.is_some())];
            let vote = Fold::And.of(&mut joined);
            allreduce::within(team, Piece::stage(team, &vote, 0..size_of::<u64>(), &mut Default::default())).await;
            if let Some(board) = board.filter(|_| joined == [1] && !team.has_failed()) {
                level.install(board);
            }
        }
    }
}

/// A team with its board, in one blocking call.
pub struct Posts<'a, W> {
    pub team: Team<'a, W>,
    board: &'a Board,
    call: u64,
}

impl<'a, W: Wire> Posts<'a, W> {
    #[inline(always)]
    pub fn of(team: Team<'a, W>) -> Option<Self> {
        Some(Self { team, call: team.wire().blocking_call()?.get(), board: team.level().board()? })
    }

    /// All members go through the same rounds, and finish each, whether or not they post or read in it.
    #[inline(always)]
    fn round(&self) -> Round<'a, W> {
        Round { team: self.team, board: self.board, step: self.board.next_step(self.call) }
    }
}

struct Round<'a, W> {
    team: Team<'a, W>,
    board: &'a Board,
    step: Step,
}

impl<W> Clone for Round<'_, W> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<W> Copy for Round<'_, W> {}

impl<W: Wire> Round<'_, W> {
    /// Posts `len` bytes, which `fill` writes, as a part of `total`.
    #[inline(always)]
    fn post(self, total: usize, len: usize, fill: impl FnOnce(Span)) {
        let room = self.board.room(self.step, len);
        if self.until(false, move || self.board.is_free(room)) {
            // SAFETY: the room is free and this long, and the board outlives the call.
            fill(unsafe { Span::new(room.start, len) });
            self.board.publish(self.step, len, if self.team.has_failed() { FAILED } else { total as u64 });
            self.wake_dozers();
        }
    }

    /// Fills a part of a post that only one member reads.
    #[inline(always)]
    fn fill_for_one(self, data: &Buffer, part: Span) {
        if part.len() < Board::FILLED_AT_ONCE {
            return self.team.copy(data, &part.into());
        }
        // SAFETY: it lies in this member's room, which nobody reads yet.
        self.board.fill(data, unsafe { std::slice::from_raw_parts_mut(part.start(), part.len()) });
    }

    /// Waits for the posts, of about `len` bytes, of those of `members` that are others. After a failure they might
    /// never come.
    #[inline(always)]
    fn await_posts(self, members: Range<usize>, len: usize) {
        let (me, mut next, for_all) = (self.team.me(), members.start, members.len() == self.team.size());
        // Fetching a payload early slows a writer that is late, as a root often is.
        let len = if for_all { len } else { 0 };
        if !self.team.has_failed() {
            self.until(for_all, move || {
                while next < members.end && (next == me || self.board.has_post(self.step, next, len)) {
                    next += 1;
                }
                next >= members.end
            });
        }
    }

    /// The post that has come from a member, unless it is not the expected part of `total` or something has failed.
    #[inline(always)]
    fn read(self, member: usize, total: usize, len: usize) -> Option<Span> {
        let label = self.board.label(self.step, member).filter(|_| !self.team.has_failed())?;
        if label != total as u64 {
            self.team.disagree(member, (label != FAILED).then_some(label as usize), total);
            return None;
        }
        // SAFETY: equal totals are cut into equal parts, and no algorithm keeps a post beyond its round.
        Some(unsafe { Span::new(self.board.payload(self.step, member, len), len) })
    }

    /// `saw_all` says that this member has awaited everybody's post.
    #[inline(always)]
    fn finish(self, saw_all: bool) {
        self.board.finish(self.step, saw_all && !self.team.has_failed());
        self.wake_dozers();
    }

    #[inline(always)]
    fn wake_dozers(self) {
        if self.board.has_dozers() {
            wake(self.team);
        }
    }

    /// False if the wait was interrupted. `for_all` says that it is for everybody's post.
    #[inline(always)]
    fn until(self, for_all: bool, mut is_over: impl FnMut() -> bool + Copy) -> bool {
        let is_last_on = |cpu| for_all && self.board.is_last_on(cpu, self.step);
        is_over()
            || self.team.wire().linger(is_over, self.team.size(), is_last_on)
            || doze(self.team, self.board, is_over)
    }
}

/// Leaves the waiting to the engine, which advances messages meanwhile and in the end sleeps.
#[cold]
fn doze(team: Team<'_, impl Wire>, board: &Board, mut is_over: impl FnMut() -> bool) -> bool {
    board.begin_dozing();
    team.wire().wait(&mut || is_over() || team.is_interrupted());
    board.end_dozing();
    is_over()
}

#[cold]
fn wake(team: Team<'_, impl Wire>) {
    team.wire().wake(team.others().map(|member| team.level().rank(member)));
}
