//! Blocking collectives on a node's [`Board`]: each member posts once, and the others read in place.
//!
//! That takes no matching and one step, whoever comes last. A board belongs to one team of one communicator, which
//! gets it only once it has proved busy. Results have the same bits with and without it.

pub mod moving;
pub mod reducing;

use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll};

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

impl<'a, W: Wire> Round<'a, W> {
    /// Posts `len` bytes, which `fill` writes, as a part of `total`.
    #[inline(always)]
    async fn post(&self, total: usize, len: usize, fill: impl FnOnce(Span)) {
        let room = self.board.room(self.step, len);
        self.until(|| self.board.is_free(room)).await;
        if self.team.has_failed() && self.team.is_interrupted() {
            return;
        }
        // SAFETY: the room is free and this long, and the board outlives the call.
        fill(unsafe { Span::new(room.start, len) });
        self.board.publish(self.step, if self.team.has_failed() { FAILED } else { total as u64 });
        self.wake_dozers();
    }

    #[inline(always)]
    fn post_copy(&self, total: usize, data: &Buffer) -> impl Future<Output = ()> {
        self.post(total, data.len(), move |room| self.team.copy(data, &room.into()))
    }

    /// Waits for the posts of those of `members` that are others. After a failure they might never come.
    #[inline(always)]
    fn arrival_of(&self, mut members: Range<usize>) -> impl Future<Output = ()> {
        self.until(move || {
            let is_there = |member| member == self.team.me() || self.board.label(self.step, member).is_some();
            while !members.is_empty() && is_there(members.start) {
                members.start += 1;
            }
            members.is_empty() || self.team.has_failed()
        })
    }

    /// The post that has arrived from a member, unless it is not the expected part of `total` or something failed.
    #[inline(always)]
    fn read(&self, member: usize, total: usize, len: usize) -> Option<Span> {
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
    fn finish(&self, saw_all: bool) {
        self.board.finish(self.step, saw_all && !self.team.has_failed());
        self.wake_dozers();
    }

    #[inline(always)]
    fn wake_dozers(&self) {
        if self.board.has_dozers() {
            self.team.wire().wake(self.team.others().map(|member| self.team.level().rank(member)));
        }
    }

    #[inline(always)]
    fn until<F: FnMut() -> bool + Unpin>(&self, is_over: F) -> Until<'a, W, F> {
        Until { team: self.team, board: self.board, is_over, dozing: false }
    }
}

/// Lingers, and then leaves the waiting to the engine, which advances messages and in the end sleeps.
struct Until<'a, W, F> {
    team: Team<'a, W>,
    board: &'a Board,
    is_over: F,
    dozing: bool,
}

impl<W: Wire, F: FnMut() -> bool + Unpin> Future for Until<'_, W, F> {
    type Output = ();

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        let Self { team, board, is_over, dozing } = &mut *self;
        if is_over() || !*dozing && team.wire().linger(is_over) || team.is_interrupted() {
            return Poll::Ready(());
        }
        if !std::mem::replace(dozing, true) {
            board.begin_dozing();
        }
        Poll::Pending
    }
}

impl<W, F> Drop for Until<'_, W, F> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.dozing {
            self.board.end_dozing();
        }
    }
}
