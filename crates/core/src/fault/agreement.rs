//! Consensus among the members of a communicator, however many die meanwhile: two messages for each member.
//!
//! Everyone sends a ballot to the *coordinator*, the lowest member alive. That one merges the ballots of all who live
//! and sends them the decision. If it dies, everyone turns to the next. Those that have decided send the decision in
//! place of a ballot, even if their call has long returned, and a decision overrules all ballots. So once any survivor
//! has decided, no other decision can be made.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rankwire_data::Buffer;

use super::registry;
use crate::comm::{self, Comm};
use crate::engine::{self, Envelope, Pattern, Transfer};
use crate::group::Group;
use crate::handle::Handle;
use crate::ids::Traffic;
use crate::request::{Request, Runs};
use crate::{ContextId, Rank, Result, Tag, dynamic};

/// A few words, and then two sets of members as bits: the failed, and those whose failure is acknowledged.
#[derive(Clone)]
pub(super) struct Ballot(Vec<u64>);

const IS_DECISION: usize = 0;
/// One word for each side of an intercommunicator.
const FLAGS: usize = 1;
/// The oldest agreement that is still open.
const OLDEST: usize = 3;
/// The context for a new communicator.
const CONTEXT: usize = 4;
const SETS: usize = 5;

impl Ballot {
    fn blank(members: u32) -> Self {
        let mut words = vec![0; SETS + 2 * members.div_ceil(u64::BITS) as usize];
        words[FLAGS..FLAGS + 2].fill(u64::MAX);
        Self(words)
    }

    fn sets(&self) -> (&[u64], &[u64]) {
        self.0[SETS..].split_at((self.0.len() - SETS) / 2)
    }

    fn mark(&mut self, member: Rank, acknowledged: bool) {
        let (word, bit, half) = (SETS + member.index() / 64, 1 << (member.0 % 64), self.sets().0.len());
        self.0[word] |= bit;
        self.0[word + half] |= if acknowledged { bit } else { 0 };
    }

    fn has_failed(&self, member: Rank) -> bool {
        self.sets().0[member.index() / 64] >> (member.0 % 64) & 1 != 0
    }

    fn merge(&mut self, other: &Self) {
        let acknowledged = SETS + self.sets().0.len();
        for (index, (ours, &theirs)) in self.0.iter_mut().zip(&other.0).enumerate() {
            match index {
                IS_DECISION | CONTEXT => {}
                OLDEST => *ours = theirs.min(*ours),
                _ if (SETS..acknowledged).contains(&index) => *ours |= theirs,
                _ => *ours &= theirs,
            }
        }
    }

    /// Whether every member had acknowledged every failure.
    pub fn is_acknowledged(&self) -> bool {
        self.sets().0 == self.sets().1
    }

    pub fn context(&self) -> ContextId {
        ContextId(self.0[CONTEXT])
    }

    /// # Safety
    /// The ballot outlives the transfer, and is not touched meanwhile.
    unsafe fn buffer(&mut self) -> Buffer {
        // SAFETY: the caller's promise.
        unsafe { Buffer::contiguous(self.0.as_mut_ptr().cast(), size_of_val(&*self.0)) }
    }
}

/// The messages of one agreement.
#[derive(Clone)]
struct Line {
    everyone: Group,
    /// Its source is this member.
    envelope: Envelope,
}

impl Line {
    fn new(context: ContextId, everyone: Group, number: u32) -> Self {
        let source = everyone.rank_of(engine::me()).expect("a process is in its own communicator");
        let (context, tag) = (context.carrying(Traffic::Recovery), Tag(number % Tag::MAX.0));
        Self { everyone, envelope: Envelope { context, source, tag } }
    }

    fn me(&self) -> Rank {
        self.envelope.source
    }

    fn above_me(&self) -> impl Iterator<Item = Rank> + use<> {
        (self.me().0 + 1..self.everyone.size()).map(Rank)
    }

    /// Sends to the coordinator, or as the coordinator to all. A send fails only if nobody is there to miss it.
    async fn tell(self, coordinator: Rank, mut ballot: Ballot) -> Result<()> {
        let to: Vec<_> = if coordinator == self.me() { self.above_me().collect() } else { vec![coordinator] };
        // SAFETY: the transfers end before the ballot, also if this future is dropped.
        let buffer = unsafe { ballot.buffer() };
        let send = |member| engine::send(self.everyone.peer(member), self.envelope, buffer.clone());
        for transfer in to.into_iter().map(send).collect::<Vec<Transfer>>() {
            _ = transfer.await;
        }
        Ok(())
    }

    /// `None` if the member is gone.
    async fn hear(&self, member: Rank) -> Option<Ballot> {
        let (Envelope { context, tag, .. }, mut ballot) = (self.envelope, Ballot::blank(self.everyone.size()));
        // SAFETY: the transfer ends before the ballot moves.
        let transfer =
            engine::receive(Pattern { context, source: Some(member), tag: Some(tag) }, unsafe { ballot.buffer() });
        transfer.await.ok().map(|_| ballot)
    }
}

pub(super) struct Agreement {
    pub comm: Arc<Comm>,
    number: u32,
    line: Line,
    ballot: Ballot,
}

impl Agreement {
    /// Takes the agreement's number, so all members must begin theirs in the same order.
    pub fn begin(comm: &Arc<Comm>, flag: i32) -> Self {
        let (membership, everyone) = (comm.membership(), registry::everyone(comm.group(), comm.remote_group()));
        let (number, mut ballot) = (membership.next_agreement(), Ballot::blank(everyone.size()));
        ballot.0[FLAGS + side_of(comm.group(), &everyone)] = flag as u64;
        ballot.0[OLDEST] = membership.with_verdicts(|verdicts| verdicts.open(number)).into();
        ballot.0[CONTEXT] = comm::issue_context().0;
        let acknowledged = membership.acknowledge(0);
        for (index, member) in membership.failed().into_iter().filter_map(|peer| everyone.rank_of(peer)).enumerate() {
            ballot.mark(member, index < acknowledged);
        }
        Self { comm: comm.clone(), number, line: Line::new(comm.context(), everyone, number), ballot }
    }

    /// The decision. By then this process knows of every failure in it.
    pub async fn reach(&self) -> Ballot {
        let mut coordinator = Rank(0);
        let decision = loop {
            if coordinator == self.line.me() {
                let decision = self.coordinate().await;
                _ = self.line.clone().tell(coordinator, decision.clone()).await;
                break decision;
            }
            _ = self.line.clone().tell(coordinator, self.ballot.clone()).await;
            match self.line.hear(coordinator).await {
                Some(decision) => break decision,
                None => coordinator.0 += 1,
            }
        };
        self.comm.membership().with_verdicts(|verdicts| verdicts.close(self.number, coordinator, &decision));
        self.failed_in(&decision).peers().for_each(|peer| registry::record(dynamic::name_of(peer), true));
        decision
    }

    async fn coordinate(&self) -> Ballot {
        let mut merged = self.ballot.clone();
        (0..self.line.me().0).for_each(|member| merged.mark(Rank(member), false));
        for member in self.line.above_me() {
            match self.line.hear(member).await {
                Some(decision) if decision.0[IS_DECISION] != 0 => return decision,
                Some(ballot) => merged.merge(&ballot),
                None => merged.mark(member, false),
            }
        }
        merged.0[IS_DECISION] = 1;
        merged
    }

    pub fn flag_of(&self, decision: &Ballot) -> i32 {
        decision.0[FLAGS + side_of(self.comm.peers(), &self.line.everyone)] as i32
    }

    pub fn failed_in(&self, decision: &Ballot) -> Group {
        let members = (0..).map(Rank).zip(self.line.everyone.peers());
        members.filter(|&(member, _)| decision.has_failed(member)).map(|(_, peer)| peer).collect()
    }
}

fn side_of(side: &Group, everyone: &Group) -> usize {
    usize::from(!side.contains(everyone.peer(Rank(0))))
}

/// A communicator's decisions that some member may still lack.
#[derive(Default)]
pub(super) struct Verdicts {
    open: BTreeSet<u32>,
    /// By number, each with the coordinator that has it from us or that we have it from.
    kept: BTreeMap<u32, (Rank, Ballot)>,
}

impl Verdicts {
    pub fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    /// Gives the oldest that is open.
    fn open(&mut self, number: u32) -> u32 {
        self.open.insert(number);
        self.open.first().copied().unwrap_or(number)
    }

    fn close(&mut self, number: u32, coordinator: Rank, decision: &Ballot) {
        self.open.remove(&number);
        self.kept.retain(|&older, _| u64::from(older) >= decision.0[OLDEST]);
        self.kept.insert(number, (coordinator, decision.clone()));
    }

    /// Sends each decision whose coordinator is gone to the next one.
    pub fn pass_on(&mut self, context: ContextId, everyone: &Group, gone: &[Rank]) {
        for (&number, (coordinator, decision)) in self.kept.iter_mut().filter(|(_, kept)| gone.contains(&kept.0)) {
            while gone.contains(coordinator) {
                coordinator.0 += 1;
            }
            let sending = Line::new(context, everyone.clone(), number).tell(*coordinator, decision.clone());
            let request = Request::spawn_on(context.channel(), Handle(0), Runs::Anywhere, sending);
            request.free().expect("nobody else has the request");
        }
    }
}
