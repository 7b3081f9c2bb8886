//! Making and closing windows, and attaching memory to dynamic ones.

use super::epoch::State;
use super::remote::{Agent, Depth};
use super::{Flavor, Hints, Holdings, Member, Segment, Station, Window};
use crate::collective::{Fold, Party};
use crate::comm::Comm;
use crate::fault;
use crate::info::Info;
use crate::memory::{self, Block, Location};
use crate::{PeerId, Rank, Result, engine, ensure, error, runtime};
use bytemuck::{Pod, Zeroable};
use rankwire_os::shared::page_size;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// What each rank tells the others of itself.
#[derive(Clone, Copy)]
#[repr(C)]
struct Card {
    /// 0 if the rank lacks memory.
    ready: u64,
    size: u64,
    unit: u64,
    memory: [u64; 3],
    station: [u64; 3],
}

// SAFETY: it is nothing but integers of one size.
unsafe impl Zeroable for Card {}
// SAFETY: as above.
unsafe impl Pod for Card {}

impl Window {
    /// Exposes the program's memory. Like the other constructors, it is collective.
    ///
    /// # Safety
    /// The segment must stay valid for reading and writing until the window is closed.
    pub unsafe fn create(comm: &Arc<Comm>, segment: Segment, info: Option<&Info>) -> Result<Arc<Self>> {
        check(comm, segment.unit)?;
        ensure!(!segment.base.is_null() || segment.size == 0, Arg, "the window's base is a null pointer");
        Self::open(comm, Flavor::Create, Ok(segment), Holdings::default(), info)
    }

    pub fn dynamic(comm: &Arc<Comm>, info: Option<&Info>) -> Result<Arc<Self>> {
        check(comm, 1)?;
        let segment = Segment { base: ptr::null_mut(), size: 0, unit: 1 };
        Self::open(comm, Flavor::Dynamic, Ok(segment), Holdings::default(), info)
    }

    /// The memory is all zero.
    pub fn allocate(comm: &Arc<Comm>, size: usize, unit: usize, info: Option<&Info>) -> Result<Arc<Self>> {
        check(comm, unit)?;
        let mut holdings = Holdings::default();
        let base = holdings.allocate(size, memory::alignment(info));
        Self::open(comm, Flavor::Allocate, base.map(|base| Segment { base, size, unit }), holdings, info)
    }

    /// All ranks' memory is one block, in the order of the ranks. It is all zero.
    pub fn allocate_shared(comm: &Arc<Comm>, size: usize, unit: usize, info: Option<&Info>) -> Result<Arc<Self>> {
        check(comm, unit)?;
        let together = comm.group().peers().all(|peer| runtime::job().local_ranks().binary_search(&peer.0).is_ok());
        ensure!(together, RmaShared, "the ranks are not all of one job and on one node");
        let (party, mut holdings) = (Party::new(comm), Holdings::default());
        let base = engine::block_on(party.context(), holdings.allocate_together(&party, size, info))?;
        Self::open(comm, Flavor::Shared, base.map(|base| Segment { base, size, unit }), holdings, info)
    }

    /// A rank that has no `segment` still takes part, so that all fail together.
    fn open(
        comm: &Arc<Comm>,
        flavor: Flavor,
        segment: Result<Segment>,
        mut holdings: Holdings,
        info: Option<&Info>,
    ) -> Result<Arc<Self>> {
        let comm = comm.duplicate()?;
        let station = holdings.allocate(size_of::<Station>(), align_of::<Station>());
        let own = segment.and_then(|segment| Ok((segment, station?.cast_const().cast::<Station>())));
        let card = own.as_ref().map_or(Card::zeroed(), |&(segment, station)| Card::new(segment, station));
        let party = Party::new(&comm);
        let cards = engine::block_on(party.context(), party.allgather(&[card]))?;
        let (segment, station) = own?;
        if let Some(rank) = cards.iter().position(|card| card.ready == 0) {
            return Err(error!(NoMem, "rank {rank} lacks the memory for its part of the window"));
        }
        let member = |(rank, card)| match Rank(rank) {
            rank if rank != comm.rank() => holdings.meet(comm.peer(rank), card, flavor),
            _ => Member { segment, station, direct: flavor != Flavor::Dynamic, access: State::default() },
        };
        let members: Box<[Member]> = (0..).zip(&cards).map(member).collect();
        let all_direct = members.iter().all(|member| member.direct);
        let shared_locks = members.iter().all(|member| !member.station.is_null()) && comm.group().peers().all(is_near);
        // SAFETY: the window holds the station, and dismisses the agent when it is dropped.
        let agent = unsafe { Agent::new(&comm, flavor, segment.base, &raw const (*station).arbiter) };
        engine::lock(comm.context().channel()).listen(comm.context(), agent);
        let mut window = Self {
            comm,
            flavor,
            members,
            all_direct,
            shared_locks,
            epoch: State::default(),
            locks: 0.into(),
            started: Default::default(),
            posted: Default::default(),
            closed: false.into(),
            calls: 0.into(),
            handle: 0.into(),
            name: Default::default(),
            hints: Hints::new(flavor, info),
            errhandler: Default::default(),
            attributes: Default::default(),
            _holdings: holdings,
        };
        window.members[window.comm.rank().index()].station().arbiter.serve(window.comm.context());
        // No rank gets past this before every agent listens.
        let mut agreed = [all_direct, shared_locks].map(u64::from);
        engine::block_on(party.context(), party.allreduce(&mut agreed, Fold::And))?;
        [window.all_direct, window.shared_locks] = agreed.map(|word| word != 0);
        ensure!(window.all_direct || flavor != Flavor::Shared, NoMem, "a rank cannot map the window's memory");
        Ok(Arc::new(window))
    }

    /// The collective part of freeing a window, after which no rank touches this one's memory. It happens once.
    pub fn close(&self) -> Result<()> {
        if self.check_unharmed().is_ok() {
            self.check_no_epoch()?;
        }
        if self.closed.swap(true, Relaxed) {
            Ok(())
        } else if fault::is_enabled() {
            // A fence may fail at one rank while another survivor still writes to its memory.
            let completed = self.settle_all(Depth::Remote);
            fault::last_barrier(&self.comm)?;
            if self.check_unharmed().is_ok() { completed } else { Ok(()) }
        } else {
            self.fence(false)
        }
    }

    /// # Safety
    /// The memory must stay valid for reading and writing until it is detached or the window is closed.
    pub unsafe fn attach(&self, base: *mut u8, size: usize) -> Result<()> {
        self.agent(|agent, _| agent.attached()?.attach(base.expose_provenance(), size))
    }

    pub fn detach(&self, base: *const u8) -> Result<()> {
        self.agent(|agent, _| agent.attached()?.detach(base.addr()))
    }
}

fn check(comm: &Comm, unit: usize) -> Result<()> {
    ensure!(!comm.is_inter(), Comm, "a window cannot be made on an intercommunicator");
    ensure!(unit != 0, Disp, "the displacement unit is 0");
    Ok(())
}

/// Whether a process has our node's file and can be woken through it.
fn is_near(peer: PeerId) -> bool {
    engine::place(peer).is_some()
}

impl Card {
    fn new(Segment { base, size, unit }: Segment, station: *const Station) -> Self {
        let (memory, station) = (Location::of(base, size).0, Location::of(station.cast(), size_of::<Station>()).0);
        Self { ready: 1, size: size as u64, unit: unit as u64, memory, station }
    }
}

impl Holdings {
    fn allocate(&mut self, size: usize, alignment: usize) -> Result<*mut u8> {
        let block = Block::zeroed(size, alignment)?;
        let start = block.start();
        self.blocks.push(block);
        Ok(start)
    }

    fn view(&mut self, location: [u64; 3]) -> Option<*mut u8> {
        let view = Location(location).view()?;
        let start = view.start;
        self.views.push(view);
        Some(start)
    }

    /// Maps what it can of another rank.
    fn meet(&mut self, peer: PeerId, card: &Card, flavor: Flavor) -> Member {
        let station = (flavor == Flavor::Shared || is_near(peer)).then(|| self.view(card.station)).flatten();
        let base = station.and_then(|_| self.view(card.memory));
        Member {
            segment: Segment { base: base.unwrap_or_default(), size: card.size as usize, unit: card.unit as usize },
            station: station.unwrap_or_default().cast_const().cast(),
            direct: station.is_some() && (base.is_some() || card.size == 0) && flavor != Flavor::Dynamic,
            access: State::default(),
        }
    }

    /// This rank's part of a block that rank 0 allocates. The inner error is one that only some ranks may have.
    async fn allocate_together(&mut self, party: &Party, size: usize, info: Option<&Info>) -> Result<Result<*mut u8>> {
        let apart = info.and_then(|info| info.flag(Hints::NONCONTIGUOUS)).unwrap_or(false);
        let wishes = party.allgather(&[[size, apart.into(), memory::alignment(info)]]).await?;
        let grain = if wishes.iter().all(|wish| wish[1] != 0) { page_size() } else { 1 };
        let padded = |wish: &[usize; 3]| wish[0].next_multiple_of(grain);
        let bytes_of = |ranks: usize| wishes[..ranks].iter().map(padded).fold(0, usize::saturating_add);
        // One byte more gives empty parts at the end a place within the block.
        let total = bytes_of(wishes.len()).saturating_add(1);
        let alignment = wishes.iter().map(|wish| wish[2]).fold(page_size(), usize::max);
        let block = (party.rank() == Rank(0)).then(|| self.allocate(total, alignment));
        let mut location = block.iter().flatten().next().map_or(Location::NOWHERE, |&it| Location::of(it, total)).0;
        party.bcast(Rank(0), &mut location).await?;
        let unmapped = || error!(NoMem, "cannot get {} bytes of shared memory", total - 1);
        let block = block.unwrap_or_else(|| self.view(location).ok_or_else(unmapped));
        // An empty part needs an address only to keep the parts adjacent.
        let (has_address, offset) = (size != 0 || grain == 1, bytes_of(party.rank().index()));
        Ok(block.map(|start| if has_address { start.wrapping_add(offset) } else { ptr::null_mut() }))
    }
}
