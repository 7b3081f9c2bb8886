//! Collective access: ranks whose bytes interleave exchange them, so that a few aggregators make large calls.
//!
//! Each aggregator owns a contiguous domain of the file and walks through it one window a round. Ranks describe their
//! regions once, as compact shapes; after that both sides of a message work out its bytes for themselves.

use std::ops::Range;

use rankwire_data::{Buffer, Shape};

use super::hints::Switch;
use super::region::Region;
use super::scratch::Scratch;
use super::settings::Settings;
use super::storage::Storage;
use super::{Direction, agree, independent};
use crate::collective::Party;
use crate::comm::Comm;
use crate::engine::{self, Envelope, Pattern, Transfer};
use crate::{Rank, Result, Tag, error};

/// Where less than one byte in this many is accessed, most windows would be empty.
const SPARSEST: u64 = 64;
/// A smaller domain is not worth another aggregator's messages.
const SMALLEST_DOMAIN: u64 = 32 << 10;
/// Runs as long as this many calls' worth of bytes gain nothing from being joined.
const LONG_RUN_CALLS: usize = 4;

/// One rank's part in a collective access.
pub(super) struct Exchange<'a> {
    pub comm: &'a Comm,
    pub party: &'a Party,
    /// For the data, which go from point to point.
    pub tag: Tag,
    pub storage: &'a Storage,
    pub settings: &'a Settings,
    pub direction: Direction,
    pub region: &'a Region,
    pub data: &'a Buffer,
}

/// What each rank tells the others first.
#[derive(Clone, Copy)]
#[repr(C)]
struct Summary {
    start: u64,
    end: u64,
    bytes: u64,
    file_size: u64,
    /// Each is 0 or 1.
    ascends: u32,
    has_short_runs: u32,
}

// SAFETY: it is integers with no padding.
unsafe impl bytemuck::Zeroable for Summary {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Summary {}

/// How the file is divided among aggregators and rounds.
struct Division {
    span: Range<u64>,
    domain: u64,
    window: u64,
}

impl Division {
    fn domains(&self) -> usize {
        (self.span.end - self.span.start).div_ceil(self.domain) as usize
    }

    fn rounds(&self) -> u64 {
        self.domain.min(self.span.end - self.span.start).div_ceil(self.window)
    }

    fn domain(&self, index: usize) -> Range<u64> {
        let start = self.span.start + index as u64 * self.domain;
        start..self.span.end.min(start + self.domain)
    }

    fn window(&self, index: usize, round: u64) -> Range<u64> {
        let domain = self.domain(index);
        let at = |round: u64| domain.end.min(domain.start + round * self.window);
        at(round)..at(round + 1)
    }
}

/// What one rank does.
struct Roles {
    /// The other aggregators that have bytes of this rank's, each with the index of its domain.
    servers: Vec<(usize, Rank)>,
    aggregator: Option<Aggregator>,
}

struct Aggregator {
    /// Of its domain.
    index: usize,
    /// How many of its own packed bytes lie before its domain.
    own_start: usize,
    /// The ranks with bytes in its domain.
    clients: Vec<(Rank, Region)>,
    /// One is exchanged while the other is read or written.
    rooms: [Scratch; 2],
    /// Marks the bytes of a window that somebody wrote.
    mask: Scratch,
}

/// An aggregator's window in one round, narrowed to the bytes that are accessed.
struct Window {
    /// Which of the aggregator's rooms holds it.
    room: usize,
    span: Range<u64>,
    /// The index of a client, and its packed bytes.
    shares: Vec<(usize, Range<usize>)>,
}

impl Exchange<'_> {
    /// Gives the count of this rank's bytes that were moved. If the access fails for one rank, it fails for all;
    /// `so_far` says whether it has already.
    pub async fn run(&self, so_far: Result<()>) -> Result<usize> {
        let size = if self.direction == Direction::Read { self.storage.size() } else { Ok(u64::MAX) };
        let summaries = self.party.allgather(&[self.summary(*size.as_ref().unwrap_or(&0))]).await?;
        let outcome = if let Some(division) = self.divide(&summaries)
            && let Some(mut roles) = self.introduce(&division).await?
        {
            self.rounds(&division, &mut roles).await?.map(|()| self.region.before(division.span.end))
        } else {
            independent::access(self.storage, self.settings, self.direction, self.region, self.data)
        };
        agree(self.party, so_far.and(size).and(outcome)).await
    }

    fn summary(&self, file_size: u64) -> Summary {
        let (span, len) = (self.region.span(), self.region.len());
        let long_runs = len / (LONG_RUN_CALLS * self.settings.bytes_per_call());
        let has_short_runs = self.region.runs(0..len).nth(long_runs.max(1)).is_some().into();
        let (ascends, Range { start, end }) = (span.is_some().into(), span.unwrap_or_default());
        Summary { start, end, bytes: len as u64, file_size, ascends, has_short_runs }
    }

    /// `None` if each rank should go its own way.
    fn divide(&self, summaries: &[Summary]) -> Option<Division> {
        let hints = &self.settings.hints;
        let mut active: Vec<_> = summaries.iter().filter(|summary| summary.bytes > 0).collect();
        active.sort_unstable_by_key(|summary| summary.start);
        let wanted = match hints.collective(self.direction) {
            Switch::Automatic => {
                let interleaved = active.windows(2).any(|pair| pair[1].start < pair[0].end);
                interleaved && active.iter().any(|summary| summary.has_short_runs == 1)
            }
            choice => choice == Switch::On,
        };
        if !wanted || self.settings.atomic || active.iter().any(|summary| summary.ascends == 0) {
            return None;
        }
        let file_size = summaries.iter().map(|summary| summary.file_size).max()?;
        let (start, end) = (active.first()?.start, active.iter().map(|summary| summary.end).max()?.min(file_size));
        let bytes = active.iter().fold(0, |bytes, summary| summary.bytes.saturating_add(bytes));
        if end <= start || (end - start) / SPARSEST > bytes {
            return None;
        }
        let (unit, buffer) = (hints.striping_unit(), hints.buffer_size());
        let span = start - start % unit..end;
        let domain = (end - span.start).div_ceil(hints.aggregators.len() as u64).max(SMALLEST_DOMAIN.min(buffer));
        let domain = domain.next_multiple_of(unit);
        let window = if buffer >= unit { buffer - buffer % unit } else { buffer };
        Some(Division { span, domain, window: window.min(domain) })
    }

    /// Tells each aggregator which of its bytes this rank accesses. `None` if one of them lacks the memory.
    async fn introduce(&self, division: &Division) -> Result<Option<Roles>> {
        const NO_MEMORY: [i64; 1] = [-1];
        let owners = self.settings.hints.aggregators[..division.domains()].iter().map(|&owner| Rank(owner));
        let mut descriptions = vec![Vec::new(); self.party.size() as usize];
        let (mut servers, mut aggregator) = (Vec::new(), Ok(None));
        for (index, owner) in owners.enumerate() {
            let packed = self.region.within(&division.domain(index));
            if !packed.is_empty() {
                self.region.shape().clip(packed.start, packed.len()).encode(&mut descriptions[owner.index()]);
            }
            if owner == self.party.rank() {
                aggregator = Aggregator::new(index, packed.start, division, self.direction).map(Some);
            } else if !packed.is_empty() {
                servers.push((index, owner));
            }
        }
        if aggregator.is_err() {
            descriptions.fill(NO_MEMORY.into());
        }
        let descriptions = self.party.alltoallv(&descriptions).await?;
        if descriptions.iter().any(|words| *words == NO_MEMORY) {
            return Ok(None);
        }
        let mut aggregator = aggregator?;
        if let Some(aggregator) = &mut aggregator {
            for (rank, words) in (0..).map(Rank).zip(&descriptions).filter(|(_, words)| !words.is_empty()) {
                let shape = Shape::decode(&mut &words[..]).ok_or_else(|| error!(Intern, "a view arrived damaged"))?;
                aggregator.clients.push((rank, Region::new(shape)));
            }
        }
        Ok(Some(Roles { servers, aggregator }))
    }

    /// Each round's messages start before the previous round's are awaited, so they overlap the calls to the file.
    ///
    /// The outer error is of communication. After the inner one, of the file, the rounds go on so that nobody hangs.
    async fn rounds(&self, division: &Division, roles: &mut Roles) -> Result<Result<()>> {
        let (mut outcome, mut previous) = (Ok(()), None);
        for number in 0..=division.rounds() {
            let mut round = None;
            if number < division.rounds() {
                let transfers = self.as_client(division, &roles.servers, number);
                let window = roles.aggregator.as_ref().and_then(|aggregator| aggregator.window(division, number));
                let (transfers, window) = round.insert((transfers, window));
                if let (Some(aggregator), Some(window)) = (&mut roles.aggregator, window) {
                    outcome = outcome.and(self.as_aggregator(aggregator, window, transfers));
                }
            }
            let Some((transfers, window)) = std::mem::replace(&mut previous, round) else { continue };
            for transfer in transfers {
                transfer.await?;
            }
            if let (Some(aggregator), Some(window), Direction::Write) = (&mut roles.aggregator, window, self.direction)
            {
                outcome = outcome.and_then(|()| self.flush(aggregator, &window));
            }
        }
        Ok(outcome)
    }

    /// Starts this rank's messages with other aggregators.
    fn as_client(&self, division: &Division, servers: &[(usize, Rank)], round: u64) -> Vec<Transfer> {
        let start = |&(index, owner): &(usize, Rank)| {
            let packed =
                Some(self.region.within(&division.window(index, round))).filter(|packed| !packed.is_empty())?;
            Some(self.transfer(self.direction == Direction::Write, owner, self.data.slice(packed.start, packed.len())))
        };
        servers.iter().filter_map(start).collect()
    }

    fn transfer(&self, sending: bool, peer: Rank, buffer: Buffer) -> Transfer {
        let (context, tag) = (self.comm.context(), self.tag);
        if sending {
            engine::send(self.comm.peer(peer), Envelope { context, source: self.comm.rank(), tag }, buffer)
        } else {
            engine::receive(Pattern { context, source: Some(peer), tag: Some(tag) }, buffer)
        }
    }

    /// Reads the window, if this is a read, and starts the aggregator's side of the round's messages.
    fn as_aggregator(&self, aggregator: &mut Aggregator, window: &Window, transfers: &mut Vec<Transfer>) -> Result<()> {
        let image = aggregator.rooms[window.room].image(&window.span);
        let reading = self.direction == Direction::Read;
        let mut outcome = Ok(());
        if reading {
            let present = self.storage.read(self.settings.locking, window.span.start, image);
            image[*present.as_ref().unwrap_or(&0)..].fill(0);
            outcome = present.map(drop);
        }
        let mut own = None;
        for (client, packed) in &window.shares {
            let (rank, region) = &aggregator.clients[*client];
            // SAFETY: the round's transfers end before its window is used again, and are dropped before the window.
            let places = unsafe { region.seen_in(packed, image, window.span.start) };
            if *rank == self.party.rank() {
                own = Some((places, packed))
            } else {
                transfers.push(self.transfer(reading, *rank, places))
            }
        }
        if let Some((places, packed)) = own {
            let data = self.data.slice(aggregator.own_start + packed.start, packed.len());
            if reading { data.copy_from(&places) } else { places.copy_from(&data) }
        }
        outcome
    }

    /// Writes the bytes of a window that some rank sent, and no others.
    fn flush(&self, aggregator: &mut Aggregator, window: &Window) -> Result<()> {
        static MARKS: [u8; 8192] = [1; _];
        let (locking, start) = (self.settings.locking, window.span.start);
        // Counting the bytes would not do: ranks may overlap and still leave gaps.
        let mask = aggregator.mask.image(&window.span);
        mask.fill(0);
        for (client, packed) in &window.shares {
            // SAFETY: the buffer is dropped before the mask is read.
            let places = unsafe { aggregator.clients[*client].1.seen_in(packed, mask, start) };
            for done in (0..packed.len()).step_by(MARKS.len()) {
                places.unpack(done, &MARKS[..MARKS.len().min(packed.len() - done)]);
            }
        }
        let image = &*aggregator.rooms[window.room].image(&window.span);
        if mask.iter().fold(1, |all, mark| all & mark) == 1 {
            return self.storage.write(locking, start, image);
        }
        let runs = || {
            let stretches = mask.chunk_by(u8::eq).scan(0, |end, marks| {
                *end += marks.len();
                Some((marks[0] == 1).then(|| *end - marks.len()..*end))
            });
            stretches.flatten()
        };
        let merge = |old: &mut [u8]| {
            for ((old, &new), &mark) in old.iter_mut().zip(image).zip(&*mask) {
                *old = if mark == 1 { new } else { *old };
            }
        };
        let scattered = runs().nth(1 + image.len() / self.settings.bytes_per_call()).is_some();
        if scattered && self.storage.rewrite(locking, window.span.clone(), merge)? {
            return Ok(());
        }
        runs().try_for_each(|run| self.storage.write(locking, start + run.start as u64, &image[run]))
    }
}

impl Aggregator {
    fn new(index: usize, own_start: usize, division: &Division, direction: Direction) -> Result<Self> {
        let room = |needed: bool| Scratch::new(if needed { division.window as usize } else { 0 });
        let (rooms, mask) = ([room(true)?, room(division.rounds() > 1)?], room(direction == Direction::Write)?);
        Ok(Self { index, own_start, clients: Vec::new(), rooms, mask })
    }

    /// `None` if nobody accesses it.
    fn window(&self, division: &Division, round: u64) -> Option<Window> {
        let whole = division.window(self.index, round);
        let shares = self.clients.iter().map(|(_, region)| region.within(&whole)).enumerate();
        let shares: Vec<_> = shares.filter(|(_, packed)| !packed.is_empty()).collect();
        let spans = shares.iter().map(|(client, packed)| self.clients[*client].1.span_of(packed));
        let span = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))?;
        Some(Window { room: round as usize % 2, span, shares })
    }
}
