//! Joining under another launcher, which offers only put, barrier and get.
//!
//! Every rank publishes a card. Rank 0 reads them all and publishes who shares a node, so that the number of gets
//! grows only as fast as the job. The first rank of each node then hands the node's memory to the others.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rankwire_os::local_socket::{self, FileReceiver, Listener};
use rankwire_os::poll::Wait;
use rankwire_os::topology::{self, Level};
use rankwire_os::{host, lifetime, tcp};
use serde::{Deserialize, Serialize};

use super::{Manager, Membership};
use crate::control::VERSION;
use crate::{Context, Description, NodeMap, Place, Result, Secret, fail, frame};

/// A launcher's protocol.
pub trait Client: Send {
    fn put(&mut self, key: &str, value: &[u8]) -> Result<()>;
    /// A barrier, after which all that was put can be got.
    fn fence(&mut self) -> Result<()>;
    fn get(&mut self, rank: u32, key: &str) -> Result<Vec<u8>>;
    fn abort(&mut self, code: i32);
    fn finalize(&mut self);
}

pub struct Start {
    pub rank: u32,
    pub size: u32,
    pub app_number: u32,
    pub universe_size: u32,
    pub client: Box<dyn Client>,
}

#[derive(Serialize, Deserialize)]
struct Card {
    version: String,
    /// Equal for ranks that can reach each other's sockets. Ranks in a container each cannot, and use the network.
    domain: (String, u32),
    socket: String,
    place: Place,
    cpus: Vec<u32>,
    /// How many CPUs a cgroup allows, if fewer than `cpus`.
    quota: Option<u32>,
}

#[derive(Serialize, Deserialize)]
struct Node {
    /// Of its first rank.
    socket: String,
    ranks: Vec<u32>,
    places: Vec<Place>,
    crowded: bool,
}

/// A static, as the launcher is told of the end only when the process exits: until then MPI may be initialised again.
static CLIENT: OnceLock<Mutex<Box<dyn Client>>> = OnceLock::new();

/// The process that has finalized, or 0. A forked child must not speak for it.
static FINALIZED: AtomicU32 = AtomicU32::new(0);

pub fn join(Start { rank, size, app_number, universe_size, mut client }: Start) -> Result<Membership> {
    if rank >= size {
        fail!("the launcher calls this process rank {rank} of {size}");
    }
    let listener = Listener::new()?;
    client.put("card", &frame::encode(&card(&listener)?))?;
    client.fence()?;
    if rank == 0 {
        publish_layout(&mut *client, size)?;
    }
    client.fence()?;
    let (id, secret, nodes): (u64, Secret, NodeMap) = frame::decode_whole(&client.get(0, "job")?)?;
    let node: Node = frame::decode_whole(&client.get(0, &format!("node{}", nodes.node_of(rank)))?)?;
    let memory =
        share_memory(&node, rank, &listener).context("cannot share memory with the other ranks of this node")?;

    CLIENT.get_or_init(|| Mutex::new(client));
    lifetime::at_exit(take_leave);
    let Node { ranks: local_ranks, places, crowded, .. } = node;
    let description =
        Description { id, secret, size, universe_size: universe_size.max(size), nodes, local_ranks, places, crowded };
    Ok(Membership { rank, app_number, description, memory, manager: Box::new(Foreign) })
}

fn card(listener: &Listener) -> Result<Card> {
    let cpus = topology::usable_cpus()?;
    Ok(Card {
        version: VERSION.into(),
        domain: (tcp::network_identity(), host::user()),
        socket: listener.name().into(),
        place: Place::of(&cpus),
        cpus: cpus.iter().map(|cpu| cpu[Level::Thread as usize]).collect(),
        quota: Some(topology::parallelism()).filter(|&quota| (quota as usize) < cpus.len()),
    })
}

fn publish_layout(client: &mut dyn Client, size: u32) -> Result<()> {
    let (mut numbers, mut nodes, mut node_of) = (HashMap::new(), Vec::new(), Vec::new());
    for rank in 0..size {
        let card: Card = frame::decode_whole(&client.get(rank, "card")?).context(format_args!("rank {rank}"))?;
        if card.version != VERSION {
            fail!("rank {rank} uses Rankwire {}, but rank 0 uses {VERSION}", card.version);
        }
        let number = *numbers.entry(card.domain).or_insert_with(|| {
            nodes.push((
                Node { socket: card.socket, ranks: Vec::new(), places: Vec::new(), crowded: false },
                BTreeSet::new(),
            ));
            nodes.len() - 1
        });
        let (node, cpus) = &mut nodes[number];
        node.ranks.push(rank);
        node.places.push(card.place);
        cpus.extend(card.cpus);
        node.crowded = node.ranks.len() > card.quota.map_or(cpus.len(), |quota| quota as usize);
        node_of.push(number as u32);
    }
    for (number, (node, _)) in nodes.iter().enumerate() {
        client.put(&format!("node{number}"), &frame::encode(node))?;
    }
    client.put("job", &frame::encode(&(u64::from_le_bytes(host::random()?), Secret::new()?, NodeMap::new(&node_of))))
}

fn share_memory(node: &Node, rank: u32, listener: &Listener) -> Result<OwnedFd> {
    if node.ranks.first() != Some(&rank) {
        let socket = local_socket::connect(&node.socket)?;
        let mut receiver = FileReceiver::new(&socket);
        receiver.read_exact(&mut [0])?;
        return receiver.files.pop().context("too many open files (see ulimit -n)");
    }
    let (memory, mut served) = (local_socket::memory_file()?, 1);
    while served < node.ranks.len() {
        match listener.accept()? {
            Some((socket, _)) => served += local_socket::send_with_files(socket, &[0], &[memory.as_fd()])?,
            None => drop(Wait::default().readable(listener, ()).at_most(None)?),
        }
    }
    Ok(memory)
}

fn client() -> MutexGuard<'static, Box<dyn Client>> {
    CLIENT.get().expect("set when the job was joined").lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn take_leave() {
    // Relaxed: the flag guards no other data.
    if FINALIZED.load(Ordering::Relaxed) == std::process::id() {
        client().finalize();
    }
}

struct Foreign;

impl Manager for Foreign {
    fn put(&self, key: &str, value: &[u8]) -> Result<()> {
        client().put(key, value)
    }

    fn get(&self, rank: u32, key: &str) -> Result<Vec<u8>> {
        client().get(rank, key)
    }

    fn commit(&self) -> Result<()> {
        client().fence()
    }

    fn abort(&self, code: i32) {
        client().abort(code);
    }

    fn finalize(&self) {
        FINALIZED.store(std::process::id(), Ordering::Relaxed);
    }

    fn resume(&self) {
        FINALIZED.store(0, Ordering::Relaxed);
    }
}
