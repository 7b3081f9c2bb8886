//! Matching and clocks: a discrete-event model in the manner of LogGP.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, VecDeque};
use std::num::NonZeroU64;
use std::pin::Pin;
use std::sync::{Mutex, MutexGuard};
use std::task::{Context, Poll};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use rankwire_data::{Buffer, Kernel};
use rankwire_transport::shm::Boards;

use super::Choice;
use super::machine::{LOCAL_PER_BYTE, Machine};
use crate::collective::memory::Span;
use crate::collective::party::reading;
use crate::collective::wire::{Side, Wire};
use crate::op::Reduction;
use crate::topology::Neighbors;
use crate::{Rank, Result, error};

const FOR_EVER: Duration = Duration::from_secs(300);

pub struct World<'a> {
    machine: &'a Machine,
    clocks: Vec<f64>,
    /// When each node's link is free.
    links: Vec<f64>,
    /// When to poll whom. The bits of a time sort as it does.
    events: BinaryHeap<Reverse<(u64, u32)>>,
    threads: Vec<Option<Thread>>,
    transfers: Vec<Progress>,
    /// What is unmatched, by sender and receiver.
    pairs: HashMap<(u32, u32), (VecDeque<Message>, VecDeque<Receive>)>,
}

struct Progress {
    /// How many matches it still waits for.
    awaited: usize,
    /// When its rank can begin to finish it, how long that takes, and when it can be over at the earliest.
    begins: f64,
    work: f64,
    ends: f64,
    result: Result<usize>,
}

struct Message {
    data: Buffer,
    /// An eager message is copied when it is sent, and any other is waited for.
    copy: Option<Vec<u8>>,
    waiting: Option<usize>,
    /// When its first and last bytes arrive.
    arrives: [f64; 2],
}

struct Receive {
    transfer: usize,
    into: Buffer,
    combined: Option<(Kernel, Side, Span)>,
}

impl<'a> World<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        Self {
            machine,
            clocks: vec![0.; machine.ranks as usize],
            links: vec![0.; machine.nodes() as usize],
            events: (0..machine.ranks).map(|rank| Reverse((0, rank))).collect(),
            threads: vec![None; machine.ranks as usize],
            transfers: Vec::new(),
            pairs: HashMap::new(),
        }
    }

    /// The rank whose turn it is.
    pub fn wake_next(&mut self, is_running: impl Fn(usize) -> bool) -> Option<usize> {
        let mut events = std::iter::from_fn(|| self.events.pop()).map(|Reverse((time, rank))| (time, rank as usize));
        let (time, rank) = events.find(|&(_, rank)| is_running(rank))?;
        self.clocks[rank] = self.clocks[rank].max(f64::from_bits(time));
        Some(rank)
    }

    /// With a thread for each rank, nobody takes turns.
    fn unpark_all_due(&mut self) {
        while let Some(rank) = self.wake_next(|_| true) {
            self.threads[rank].iter().for_each(Thread::unpark);
        }
    }

    pub fn latest_clock(&self) -> f64 {
        self.clocks.iter().copied().fold(0., f64::max)
    }

    pub fn unmatched(&self) -> Option<(u32, u32)> {
        self.pairs.keys().next().copied()
    }

    fn begin(&mut self, awaited: usize) -> usize {
        self.transfers.push(Progress { awaited, begins: 0., work: 0., ends: 0., result: Ok(0) });
        self.transfers.len() - 1
    }

    fn send(&mut self, from: u32, targets: &[u32], data: &Buffer) -> usize {
        let eager = data.len() <= self.machine.eager_limit;
        let transfer = self.begin(if eager { 0 } else { targets.len() });
        let (len, node) = (data.len() as f64, self.machine.locate(from).0 as usize);
        let mut shared_since = None;
        for &to in targets {
            let costs = self.machine.costs(from, to);
            let clock = &mut self.clocks[from as usize];
            *clock += costs.overhead;
            let mut leaves = [*clock; 2];
            if costs.link_per_byte > 0. {
                leaves[0] = clock.max(self.links[node]);
                *clock += len * costs.per_byte;
                self.links[node] = leaves[0] + len * costs.link_per_byte;
                leaves[1] = self.links[node];
            } else if let Some(since) = shared_since {
                leaves[0] = if eager { *clock } else { since };
            } else {
                shared_since = Some(*clock);
                *clock += len * costs.per_byte;
                leaves[1] = *clock;
            }
            let copy = (eager && self.machine.moves_data).then(|| data.to_vec());
            let arrives = leaves.map(|time| time + costs.latency);
            let message = Message { data: data.clone(), copy, waiting: (!eager).then_some(transfer), arrives };
            self.pairs.entry((from, to)).or_default().0.push_back(message);
            self.try_match(from, to);
        }
        transfer
    }

    fn receive(&mut self, from: u32, to: u32, into: Buffer, combined: Option<(Kernel, Side, Span)>) -> usize {
        let transfer = self.begin(1);
        self.pairs.entry((from, to)).or_default().1.push_back(Receive { transfer, into, combined });
        self.try_match(from, to);
        transfer
    }

    fn try_match(&mut self, from: u32, to: u32) {
        let (messages, receives) = self.pairs.entry((from, to)).or_default();
        if messages.is_empty() || receives.is_empty() {
            return;
        }
        let Some((message, receive)) = messages.pop_front().zip(receives.pop_front()) else { return };
        if messages.is_empty() && receives.is_empty() {
            self.pairs.remove(&(from, to));
        }
        let (len, room, costs) = (message.data.len(), receive.into.len(), self.machine.costs(from, to));
        if self.machine.moves_data && len <= room {
            receive.land(&message.copy.unwrap_or_else(|| message.data.to_vec()));
        }
        let per_byte = costs.per_byte + if receive.combined.is_some() { LOCAL_PER_BYTE / 2. } else { 0. };
        let result = if len <= room { Ok(len) } else { Err(error!(Truncate, "{len} bytes do not fit in {room}")) };
        let ([begins, ends], work) = (message.arrives, costs.overhead + len as f64 * per_byte);
        self.transfers[receive.transfer] = Progress { awaited: 0, begins, work, ends, result };
        self.events.push(Reverse((begins.to_bits(), to)));
        if let Some(send) = message.waiting {
            let progress = &mut self.transfers[send];
            progress.awaited -= 1;
            progress.begins = progress.begins.max(self.clocks[to as usize] + costs.latency);
            self.events.push(Reverse((progress.begins.to_bits(), from)));
        }
    }

    fn finish(&mut self, rank: u32, transfer: usize) -> Poll<Result<usize>> {
        let (progress, clock) = (&self.transfers[transfer], &mut self.clocks[rank as usize]);
        if progress.awaited > 0 || progress.begins > *clock {
            return Poll::Pending;
        }
        *clock = (*clock + progress.work).max(progress.ends);
        Poll::Ready(progress.result.clone())
    }
}

impl Receive {
    fn land(&self, data: &[u8]) {
        let incoming = reading(data);
        match (self.combined, Span::of(&incoming), Span::of(&self.into)) {
            (Some((kernel, side, operand)), Some(incoming), Some(out)) => {
                let (operand, out) = (operand.part(0..data.len()), out.part(0..data.len()));
                let (left, right) = if side == Side::Left { (incoming, operand) } else { (operand, incoming) };
                out.combine(&kernel.into(), left, right);
            }
            _ => self.into.copy_from(&incoming),
        }
    }
}

#[derive(Clone, Copy)]
pub struct SimulatedWire<'a> {
    world: &'a Mutex<World<'a>>,
    /// Among all the machine's ranks.
    me: u32,
    choice: Choice<'a>,
    boards: Option<&'a Boards>,
}

impl<'a> SimulatedWire<'a> {
    pub fn new(world: &'a Mutex<World<'a>>, me: Rank, choice: Choice<'a>, boards: Option<&'a Boards>) -> Self {
        Self { world, me: me.0, choice, boards }
    }

    fn world(&self) -> MutexGuard<'a, World<'a>> {
        self.world.lock().expect("no rank has panicked")
    }

    fn on_machine(&self, rank: Rank) -> u32 {
        let [ours, theirs] = self.world().machine.sides(self.me);
        ours.chain(theirs).nth(rank.index()).expect("the rank exists")
    }

    /// Charges for local work, and says whether to do it.
    fn work(&self, bytes: usize) -> bool {
        let mut world = self.world();
        world.clocks[self.me as usize] += 0.004 + bytes as f64 * LOCAL_PER_BYTE;
        world.machine.moves_data
    }
}

impl<'a> Wire for SimulatedWire<'a> {
    type Transfer = Transfer<'a>;

    fn send(&self, to: Rank, data: Buffer) -> Transfer<'a> {
        self.multicast(std::iter::once(to), data)
    }

    fn multicast(&self, to: impl Iterator<Item = Rank>, data: Buffer) -> Transfer<'a> {
        let targets: Vec<_> = to.map(|rank| self.on_machine(rank)).collect();
        Transfer(*self, self.world().send(self.me, &targets, &data))
    }

    fn receive(&self, from: Rank, into: Buffer) -> Transfer<'a> {
        let from = self.on_machine(from);
        Transfer(*self, self.world().receive(from, self.me, into, None))
    }

    fn receive_combined(&self, from: Rank, kernel: Kernel, side: Side, operand: Span, out: Span) -> Transfer<'a> {
        let from = self.on_machine(from);
        Transfer(*self, self.world().receive(from, self.me, out.into(), Some((kernel, side, operand))))
    }

    fn neighbors(&self) -> Option<&Neighbors> {
        None
    }

    fn blocking_call(&self) -> Option<NonZeroU64> {
        self.boards.and(Some(NonZeroU64::MIN))
    }

    fn boards(&self) -> Option<&Boards> {
        self.boards.filter(|_| self.world().machine.without_room != Some(self.me))
    }

    fn linger(&self, _: impl FnMut() -> bool, _: usize, _: impl FnOnce(u32) -> bool) -> bool {
        false
    }

    fn wait(&self, is_over: &mut dyn FnMut() -> bool) {
        self.world().threads[self.me as usize] = Some(thread::current());
        loop {
            let over = is_over();
            self.world().unpark_all_due();
            if over {
                return;
            }
            let since = Instant::now();
            thread::park_timeout(FOR_EVER);
            assert!(since.elapsed() < FOR_EVER, "rank {} waits for ever", self.me);
        }
    }

    fn wake(&self, ranks: impl Iterator<Item = Rank>) {
        for rank in ranks.map(|rank| self.on_machine(rank)) {
            let mut world = self.world();
            let now = world.clocks[self.me as usize];
            world.events.push(Reverse((now.to_bits(), rank)));
        }
    }

    fn copy(&self, from: &Buffer, to: &Buffer) {
        if self.work(from.len()) {
            to.copy_from(from);
        }
    }

    fn combine(&self, reduction: &Reduction, left: Span, right: Span, out: Span) {
        if self.work(out.len()) {
            out.combine(reduction, left, right);
        }
    }

    fn choose<Algorithm: Copy + 'static>(&self, from_table: Algorithm) -> Algorithm {
        self.choice.and_then(|choice| (choice as &dyn std::any::Any).downcast_ref().copied()).unwrap_or(from_table)
    }
}

pub struct Transfer<'a>(SimulatedWire<'a>, usize);

impl Future for Transfer<'_> {
    type Output = Result<usize>;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<usize>> {
        self.0.world().finish(self.0.me, self.1)
    }
}
