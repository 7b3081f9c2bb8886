//! A job whose processes send what they are told to, and compare what they receive with what was sent.

use rankwire_data::Buffer;
use rankwire_job::network::Identity;
use rankwire_job::{Context, Error, Result, Secret, settings};
use rankwire_os::local_socket;
use rankwire_transport::remote::{self, Event, Host, Network};
use rankwire_transport::{GRAIN, Header, Payload, Peer, shm, tcp};
use std::collections::{BTreeMap, VecDeque};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub const SECRET: Secret = Secret([3; 32]);

#[derive(Clone, Copy)]
pub enum Kind {
    Shm,
    Tcp,
    #[cfg(feature = "fabric")]
    Ofi,
}

#[derive(Clone)]
enum Access {
    Node(Arc<shm::Node>),
    Network(Arc<dyn Network>),
}

pub enum Endpoint {
    Shm(Box<shm::Endpoint>),
    Remote(Box<dyn remote::Endpoint>),
}

pub struct Process {
    pub cards: Arc<Mutex<Vec<Vec<u8>>>>,
    /// How often the transport has called for attention.
    pub calls: AtomicU32,
}

impl Host for Process {
    fn locate(&self, peer: Peer) -> Result<(Vec<u8>, Secret)> {
        Ok((self.cards.lock().unwrap().get(peer as usize).cloned().context("no such rank")?, SECRET))
    }

    fn peer_named(&self, _job: u64, rank: u32) -> Option<Peer> {
        Some(rank)
    }

    fn call_for(&self, _channel: usize) {
        self.calls.fetch_add(1, SeqCst);
    }

    fn fell_silent(&self, _channel: usize) {}

    fn warn(&self, trouble: &Error) {
        panic!("{trouble}");
    }
}

/// From one process to another. Packets in a row with equal headers count as one.
#[derive(Default)]
struct Flow {
    /// With how much of each has left.
    unsent: VecDeque<(Header, Vec<u8>, usize)>,
    sent: Vec<(Header, Vec<u8>)>,
    received: Vec<(Header, Vec<u8>)>,
}

pub struct Job {
    access: Vec<Access>,
    pub processes: Vec<Arc<Process>>,
    /// `None` for a process that has exited.
    pub endpoints: Vec<Option<Endpoint>>,
    flows: BTreeMap<(Peer, Peer), Flow>,
    /// Who has lost whom, and why.
    pub losses: Vec<(Peer, Peer, String)>,
}

pub fn header(number: usize) -> Header {
    Header { token: number as u32, ..Header::default() }
}

pub fn bytes(size: usize, seed: usize) -> Vec<u8> {
    // A prime length, so that a shifted piece shows.
    let unit: Vec<u8> =
        (0..size.min(4099)).map(|at| ((at + seed * 31).wrapping_mul(0x9E37_79B1) >> 13) as u8).collect();
    let mut all = unit.repeat(size / 4099 + 1);
    all.truncate(size);
    all
}

fn append(packets: &mut Vec<(Header, Vec<u8>)>, header: Header, bytes: &[u8]) {
    match packets.last_mut() {
        Some((last, payload)) if *last == header => payload.extend(bytes),
        _ => packets.push((header, bytes.into())),
    }
}

impl Job {
    pub fn new(kind: Kind, size: u32) -> Self {
        settings::TCP_INCLUDE.entry.set("lo").unwrap();
        let (cards, ranks) = (Arc::new(Mutex::new(Vec::new())), Vec::from_iter(0..size));
        let processes: Vec<_> =
            (0..size).map(|_| Arc::new(Process { cards: cards.clone(), calls: 0.into() })).collect();
        let file = local_socket::memory_file().unwrap();
        let join = |&rank: &u32| {
            let (me, host) = (Identity::of(1, rank), processes[rank as usize].clone());
            let network: Arc<dyn Network> = match kind {
                Kind::Shm => {
                    return Access::Node(
                        shm::Node::join(file.try_clone().unwrap(), &ranks, rank, false).unwrap().into(),
                    );
                }
                Kind::Tcp => Arc::new(tcp::Network::start(me, SECRET, host).unwrap()),
                #[cfg(feature = "fabric")]
                Kind::Ofi => {
                    // Another provider is tested by setting RANKWIRE_OFI_PROVIDER and RANKWIRE_OFI_DOMAIN.
                    if settings::OFI_PROVIDER.get().is_none() {
                        settings::OFI_DOMAIN.entry.set("lo").unwrap();
                        settings::OFI_PROVIDER.entry.set("tcp").unwrap();
                    }
                    Arc::new(rankwire_transport::ofi::Network::start(me, host).unwrap())
                }
            };
            cards.lock().unwrap().push(network.card());
            Access::Network(network)
        };
        let access = ranks.iter().map(join).collect();
        Self { access, processes, endpoints: Vec::new(), flows: BTreeMap::new(), losses: Vec::new() }.on_channel(0)
    }

    /// The same processes on another channel.
    pub fn on_channel(&self, channel: usize) -> Self {
        let open = |access: &Access| match access {
            Access::Node(node) => Endpoint::Shm(shm::Endpoint::open(node.clone(), channel).unwrap().into()),
            Access::Network(network) => Endpoint::Remote(network.open(channel).unwrap()),
        };
        let (access, processes) = (self.access.clone(), self.processes.clone());
        let endpoints = access.iter().map(open).map(Some).collect();
        Self { access, processes, endpoints, flows: BTreeMap::new(), losses: Vec::new() }
    }

    pub fn post(&mut self, from: Peer, to: Peer, header: Header, payload: Vec<u8>) {
        self.expect(from, to, header, &payload);
        self.flows.entry((from, to)).or_default().unsent.push_back((header, payload, 0));
    }

    pub fn expect(&mut self, from: Peer, to: Peer, header: Header, payload: &[u8]) {
        append(&mut self.flows.entry((from, to)).or_default().sent, header, payload);
    }

    pub fn send(&mut self, from: Peer, to: Peer, header: Header, payload: &Payload<'_>) -> Option<usize> {
        let taken = match self.endpoints[from as usize].as_mut()? {
            Endpoint::Shm(endpoint) => endpoint.send(to, &header, payload),
            Endpoint::Remote(endpoint) => endpoint.send(to, &header, payload),
        }?;
        assert!(taken == payload.size() || taken != 0 && taken < payload.size() && taken % GRAIN == 0);
        Some(taken)
    }

    /// Sends what there is room for, without looking for anything to receive.
    pub fn offer(&mut self, me: Peer) {
        for to in 0..self.endpoints.len() as Peer {
            let mut unsent = std::mem::take(&mut self.flows.entry((me, to)).or_default().unsent);
            while let Some((header, payload, sent)) = unsent.front_mut() {
                // SAFETY: the vector outlives the buffer.
                let buffer = unsafe { Buffer::contiguous(payload.as_mut_ptr(), payload.len()) };
                let rest = Payload { start: *sent, ..Payload::whole(&buffer) };
                let Some(taken) = self.send(me, to, *header, &rest) else { break };
                *sent += taken;
                if *sent == payload.len() {
                    unsent.pop_front();
                }
            }
            self.flows.entry((me, to)).or_default().unsent = unsent;
        }
    }

    pub fn step(&mut self, me: Peer) {
        self.offer(me);
        while self.receive(me).is_some() {}
    }

    fn receive(&mut self, me: Peer) -> Option<()> {
        let mut record = |from, header, bytes: &[u8]| {
            append(&mut self.flows.entry((from, me)).or_default().received, header, bytes);
        };
        match self.endpoints[me as usize].as_mut()? {
            Endpoint::Shm(endpoint) => {
                // SAFETY: the packet is released right here.
                let packet = unsafe { endpoint.peek() }?;
                record(packet.from, packet.header, packet.payload());
                endpoint.release(packet);
            }
            Endpoint::Remote(endpoint) => {
                // The packets with odd tokens are offered a place.
                let (mut place, mut asked) = (Vec::new(), (0, Header::default()));
                let mut landing = |from, header: &Header, _| {
                    (place, asked) = (vec![0; 1 << 20], (from, *header));
                    (header.token % 2 == 1).then(|| NonNull::from(&mut place[..]))
                };
                // SAFETY: the place is a vector's, and the packet is dropped right here.
                match unsafe { endpoint.receive(&mut landing) }? {
                    Event::Piece { packet, .. } => record(packet.from, packet.header, packet.payload()),
                    Event::Landed(size) => record(asked.0, asked.1, &place[..size]),
                    Event::Room => {}
                    Event::Lost { peer, reason } => self.losses.push((me, peer, reason)),
                }
            }
        }
        Some(())
    }

    pub fn has_unsent(&self, me: Peer) -> bool {
        self.flows.iter().any(|(&(from, _), flow)| from == me && !flow.unsent.is_empty())
    }

    pub fn has_delivered(&self, from: Peer, to: Peer) -> bool {
        let Flow { sent, received, .. } = &self.flows[&(from, to)];
        let extent = |packets: &[(Header, Vec<u8>)]| (packets.len(), packets.last().map(|last| last.1.len()));
        let complete = extent(received) >= extent(sent);
        assert!(!complete || received == sent, "{to} has not received what {from} sent");
        complete
    }

    /// Lets the `present` processes work until `is_over`.
    #[track_caller]
    pub fn run(&mut self, present: &[Peer], mut is_over: impl FnMut(&mut Self) -> bool) {
        let start = Instant::now();
        while !is_over(self) {
            assert!(start.elapsed() < Duration::from_secs(100), "stuck, with these losses: {:?}", self.losses);
            present.iter().for_each(|&me| self.step(me));
            std::thread::sleep(Duration::from_micros(50));
        }
    }

    #[track_caller]
    pub fn deliver_all(&mut self) {
        let all = Vec::from_iter(0..self.endpoints.len() as Peer);
        self.run(&all, |job| job.flows.keys().all(|&(from, to)| job.has_delivered(from, to)));
        assert_eq!(self.losses, []);
    }
}
