//! `MPI_Allgather` and `MPI_Allgatherv`.

use rankwire_data::Buffer;

use super::{bcast, gather};
use crate::Rank;
use crate::collective::memory::Scratch;
use crate::collective::plan::Level;
use crate::collective::posted::moving;
use crate::collective::team::{Steps, Team};
use crate::collective::tree::powers;
use crate::collective::wire::Wire;
use crate::collective::{Blocks, Collective, select};

pub struct Allgather {
    /// `None` if it is in place.
    pub mine: Option<Buffer>,
    pub all: Blocks,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Algorithm {
    Direct,
    Central,
    Bruck,
    Ring,
}

impl Collective for Allgather {
    fn alone(&self) -> Option<[Buffer; 2]> {
        Some([self.mine.clone().unwrap_or(Buffer::empty()), self.all.block(0)])
    }

    #[inline(always)]
    fn on_board<W: Wire>(&self, team: Team<'_, W>) -> bool {
        posted(team, self.mine.as_ref(), &self.all)
    }

    async fn on<W: Wire>(&self, team: Team<'_, W>) {
        if let (Some(remote), Some(mine)) = (team.remote(), &self.mine) {
            return Box::pin(across(team, remote, mine, &self.all)).await;
        }
        let total = self.all.bytes(0..team.size());
        if select::allgather_by_node(team, total) {
            Box::pin(by_node(team, self.mine.as_ref(), &self.all, total)).await;
        } else if total > 0 {
            within(team, self.mine.as_ref(), &self.all, total).await;
        }
    }
}

/// Each node gathers its blocks, the leaders exchange them, and each tells its node.
async fn by_node(team: Team<'_, impl Wire>, mine: Option<&Buffer>, all: &Blocks, total: usize) {
    let (node, leaders) = team.plan().by_node().split();
    let mut scratch = Scratch::default();
    let packed = Packed::new(all, team.size(), &mut scratch);
    let own = mine.cloned().unwrap_or_else(|| all.block(team.me()));
    let blocks_of = |level: &Level| {
        let rest = packed.from(all.bytes(0..level.led_by(0).start));
        Blocks::cut(&rest, (0..level.size()).map(|member| all.bytes(level.led_by(member))))
    };
    if leaders.is_some() {
        team.copy(&own, &packed.from(all.bytes(0..team.me())).slice(0, all.block(team.me()).len()));
    }
    if let Some(level) = node.first() {
        match level.me() {
            0 => gather::accept_all(team.at(level), Some((0, None)), &blocks_of(level)).await,
            _ => team.at(level).deliver(0, own).await,
        }
    }
    if let Some(level) = leaders {
        within(team.at(level), None, &blocks_of(level), total).await;
    }
    if let Some(level) = node.first() {
        bcast::within(team.at(level), 0, &packed.whole).await;
    }
    packed.spread(team);
}

/// Each side sends its blocks to the other's leader, which broadcasts them.
async fn across<W: Wire>(team: Team<'_, W>, remote: Team<'_, W>, mine: &Buffer, all: &Blocks) {
    let mut scratch = Scratch::default();
    let packed = Packed::new(all, remote.size(), &mut scratch);
    let sent = remote.deliver(0, mine.clone());
    if team.me() == 0 {
        gather::accept_all(remote, None, &packed.blocks()).await;
    }
    sent.await;
    bcast::layered(team, Rank(0), &packed.whole).await;
    packed.spread(team);
}

async fn within(team: Team<'_, impl Wire>, mine: Option<&Buffer>, all: &Blocks, total: usize) {
    if posted(team, mine, all) {
        return;
    }
    let algorithm = select::allgather(team, total);
    if let Some(mine) = mine.filter(|_| algorithm != Algorithm::Direct) {
        team.copy(mine, &all.block(team.me()));
    }
    match algorithm {
        Algorithm::Direct => direct(team, mine, all).await,
        Algorithm::Central => Box::pin(central(team, all)).await,
        Algorithm::Bruck => bruck(team, all, total).await,
        Algorithm::Ring => ring(team, all, true).await,
    }
}

#[inline(always)]
fn posted(team: Team<'_, impl Wire>, mine: Option<&Buffer>, all: &Blocks) -> bool {
    let Some(posts) = select::posted_move(team, all.longest(team.size())) else { return false };
    moving::allgather(posts, unless_placed(team, mine, &all.block(team.me())), all);
    true
}

/// A block that is not as long as its place is sent from there, so that its length is the one that is due.
#[inline]
fn unless_placed<'a>(team: Team<'_, impl Wire>, mine: Option<&'a Buffer>, place: &Buffer) -> Option<&'a Buffer> {
    let mine = mine?;
    if mine.len() != place.len() {
        team.copy(mine, place);
    }
    (mine.len() == place.len()).then_some(mine)
}

/// Everybody multicasts its block: one step, p messages each.
async fn direct(team: Team<'_, impl Wire>, mine: Option<&Buffer>, all: &Blocks) {
    let own = all.block(team.me());
    let mut steps = Steps::new();
    let early = unless_placed(team, mine, &own);
    steps.push(team.send_to_others(early.unwrap_or(&own).clone()));
    for member in team.others().rev() {
        steps.push(team.receive(member, all.block(member)));
    }
    if let Some(mine) = early {
        team.copy(mine, &own);
    }
    (&mut steps).await;
}

/// Gather and broadcast: two steps, and 2p messages in all.
async fn central(team: Team<'_, impl Wire>, all: &Blocks) {
    let mut scratch = Scratch::default();
    let packed = Packed::new(all, team.size(), &mut scratch);
    let mut steps = Steps::new();
    if team.me() == 0 {
        let blocks = packed.blocks();
        team.others().for_each(|member| steps.push(team.receive(member, blocks.block(member))));
        if packed.is_copy() {
            team.copy(&all.block(0), &blocks.block(0));
        }
    } else {
        steps.push(team.send(0, all.block(team.me())));
    }
    (&mut steps).await;
    bcast::direct(team, 0, &packed.whole).await;
    packed.spread(team);
}

/// Bruck's: log p steps, in each of which a member doubles the run of blocks that it has, beginning with its own.
async fn bruck(team: Team<'_, impl Wire>, all: &Blocks, total: usize) {
    let (me, size) = (team.me(), team.size());
    let run = move |count: usize| all.bytes(me..size.min(me + count)) + all.bytes(0..(me + count).saturating_sub(size));
    let mut scratch = Scratch::default();
    let rotated = scratch.span(total);
    team.copy(&all.block(me), &rotated.into());
    for have in powers(2, size) {
        let more = have.min(size - have);
        let (outgoing, incoming) = (rotated.part(0..run(more)), rotated.part(run(have)..run(have + more)));
        team.exchange(team.before(have), outgoing.into(), team.after(have), incoming.into()).await;
    }
    let mut start = run(1);
    for block in team.others().map(|member| all.block(member)) {
        team.copy(&rotated.part(start..start + block.len()).into(), &block);
        start += block.len();
    }
}

/// p steps between neighbours, of one block each. `forwards` is false if the next member needs nothing.
pub async fn ring(team: Team<'_, impl Wire>, all: &Blocks, forwards: bool) {
    for turn in 1..team.size() {
        let sent = forwards.then(|| team.send(team.after(1), all.block(team.before(turn - 1))));
        team.receive(team.before(1), all.block(team.before(turn))).await;
        if let Some(sent) = sent {
            sent.await;
        }
    }
}

/// All the blocks as one buffer: the user's own if they are even, else scratch memory.
struct Packed<'a> {
    whole: Buffer,
    all: &'a Blocks,
    count: usize,
}

impl<'a> Packed<'a> {
    fn new(all: &'a Blocks, count: usize, scratch: &mut Scratch) -> Self {
        match all {
            Blocks::Even { whole, .. } => Self { whole: whole.clone(), all, count },
            _ => Self { whole: scratch.span(all.bytes(0..count)).into(), all, count },
        }
    }

    fn is_copy(&self) -> bool {
        !matches!(self.all, Blocks::Even { .. })
    }

    fn from(&self, start: usize) -> Buffer {
        self.whole.slice(start, self.whole.len() - start)
    }

    fn blocks(&self) -> Blocks {
        let lengths = (0..self.count).map(|index| self.all.bytes(index..index + 1));
        if self.is_copy() { Blocks::cut(&self.whole, lengths) } else { self.all.clone() }
    }

    /// Moves the blocks to where the user wants them.
    fn spread(&self, team: Team<'_, impl Wire>) {
        if self.is_copy() {
            let blocks = self.blocks();
            (0..self.count).for_each(|index| team.copy(&blocks.block(index), &self.all.block(index)));
        }
    }
}
