//! Communicators: a group, or two, with a context of their own.

mod context;
mod create;
mod hints;
mod inter;
pub(crate) mod meeting;
pub(crate) mod relay;
mod split;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use self::context::Context;
pub(crate) use self::context::issue as issue_context;
pub(crate) use self::create::agree;
pub use self::hints::{Hints, MEMORY_KINDS};
use crate::attribute::Attributes;
use crate::collective::Plan;
use crate::dynamic::Connection;
use crate::errhandler::{Errhandler, ErrhandlerCell};
use crate::fault::Membership;
use crate::group::{Group, Likeness};
use crate::handle::Handle;
use crate::ids::{ContextId, PeerId, Rank, Tag};
use crate::pt2pt::SendBuffer;
use crate::topology::{Neighbors, Topology};
use crate::{Result, ensure, error};

/// As in the standard ABI.
const WORLD_HANDLE: Handle = Handle(0x101);
const SELF_HANDLE: Handle = Handle(0x102);

/// A communicator. It owns no shared memory and no state in the engine, so an idle one costs only this struct.
pub struct Comm {
    context: Context,
    rank: Rank,
    /// Whom a message can be addressed to: the remote group of an intercommunicator, else the only one.
    peers: Group,
    /// This process's side of an intercommunicator.
    local: Option<Group>,
    sequence: AtomicU32,
    handle: AtomicU32,
    topology: Option<Arc<Topology>>,
    errhandler: ErrhandlerCell,
    attributes: Attributes,
    hints: Hints,
    membership: Membership,
    _connection: Connection,
    name: Mutex<String>,
    send_buffer: OnceLock<Arc<SendBuffer>>,
    pub(crate) plan: OnceLock<Plan>,
}

impl Comm {
    /// All the ranks of a job.
    pub fn world(job_id: u64, rank: u32, size: u32) -> Arc<Self> {
        let context = context::numbered(job_id, context::WORLD, 0);
        Self::new(context, Rank(rank), Group::consecutive(0..size), None).predefined("MPI_COMM_WORLD", WORLD_HANDLE)
    }

    /// This process alone.
    pub fn single(job_id: u64, me: PeerId) -> Arc<Self> {
        let context = context::numbered(job_id, context::SELF, 0);
        Self::new(context, Rank(0), Group::consecutive(me.0..me.0 + 1), None).predefined("MPI_COMM_SELF", SELF_HANDLE)
    }

    fn predefined(mut self, name: &str, handle: Handle) -> Arc<Self> {
        self.set_name(name);
        self.set_handle(handle);
        self.errhandler = ErrhandlerCell::new(Errhandler::initial().clone());
        Arc::new(self)
    }

    /// A communicator on a context that its members have already agreed on.
    pub(crate) fn new(context: ContextId, rank: Rank, group: Group, remote: Option<Group>) -> Self {
        let membership = Membership::new(context, &group, remote.as_ref());
        let connection = Connection::to([&group].into_iter().chain(&remote));
        let (peers, local) = match remote {
            Some(remote) => (remote, Some(group)),
            None => (group, None),
        };
        Self {
            context: Context::new(context),
            rank,
            peers,
            local,
            sequence: AtomicU32::new(0),
            handle: AtomicU32::new(0),
            topology: None,
            errhandler: ErrhandlerCell::default(),
            attributes: Attributes::new(),
            hints: Hints::default(),
            membership,
            _connection: connection,
            plan: OnceLock::new(),
            name: Mutex::default(),
            send_buffer: OnceLock::new(),
        }
    }

    /// The context of point-to-point traffic; [`ContextId::carrying`] gives the others.
    #[inline]
    pub fn context(&self) -> ContextId {
        self.context.id()
    }

    #[inline]
    pub fn rank(&self) -> Rank {
        self.rank
    }

    #[inline]
    pub fn size(&self) -> u32 {
        self.group().size()
    }

    #[inline]
    pub fn group(&self) -> &Group {
        self.local.as_ref().unwrap_or(&self.peers)
    }

    #[inline]
    pub fn remote_group(&self) -> Option<&Group> {
        self.local.as_ref().map(|_| &self.peers)
    }

    #[inline]
    pub fn is_inter(&self) -> bool {
        self.local.is_some()
    }

    pub fn check_intra(&self) -> Result<()> {
        ensure!(!self.is_inter(), Comm, "an intercommunicator is not allowed here");
        Ok(())
    }

    /// The remote group.
    pub fn check_inter(&self) -> Result<&Group> {
        self.remote_group().ok_or_else(|| error!(Comm, "the communicator is not an intercommunicator"))
    }

    /// The group that the ranks in messages refer to: the remote one, if there is one.
    #[inline]
    pub fn peers(&self) -> &Group {
        &self.peers
    }

    #[inline]
    pub fn peer_count(&self) -> u32 {
        self.peers.size()
    }

    /// The process that a rank below [`Self::peer_count`] addresses.
    #[inline]
    pub fn peer(&self, rank: Rank) -> PeerId {
        self.peers.peer(rank)
    }

    /// The tag of the next collective operation, which is the same on every member.
    #[inline]
    pub fn next_sequence(&self) -> Tag {
        // MPI has the program order its collectives on one communicator, so two threads never race here.
        let sequence = self.sequence.load(Relaxed);
        self.sequence.store((sequence + 1) & Tag::MAX.0, Relaxed);
        Tag(sequence)
    }

    /// How many collective operations have been begun, modulo 2^31.
    pub(crate) fn sequences_taken(&self) -> u32 {
        self.sequence.load(Relaxed)
    }

    /// The name by which C and Fortran know this communicator; 0 if they do not.
    #[inline]
    pub fn handle(&self) -> Handle {
        Handle(self.handle.load(Relaxed))
    }

    pub fn set_handle(&self, handle: Handle) {
        self.handle.store(handle.0, Relaxed);
    }

    pub fn errhandler(&self) -> &ErrhandlerCell {
        &self.errhandler
    }

    pub fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    pub(crate) fn membership(&self) -> &Membership {
        &self.membership
    }

    pub fn hints(&self) -> &Hints {
        &self.hints
    }

    /// Where the communicator's own buffer for buffered sends is attached.
    pub fn send_buffer(&self) -> &Arc<SendBuffer> {
        self.send_buffer.get_or_init(Arc::default)
    }

    /// Waits for the buffered sends from its own buffer, which the program may then reuse.
    pub fn detach_send_buffer(&self) {
        self.send_buffer.get().map(SendBuffer::detach);
    }

    /// The places, short of the process's, where a buffered send may find a buffer; the most particular first.
    pub(crate) fn send_buffers(&self) -> impl Iterator<Item = &Arc<SendBuffer>> {
        self.send_buffer.get().into_iter().chain(self.group().session().map(|session| session.send_buffer()))
    }

    pub fn name(&self) -> String {
        self.name.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_name(&self, name: &str) {
        *self.name.lock().unwrap_or_else(PoisonError::into_inner) = name.to_owned();
    }

    pub(crate) fn shaped(self, topology: Topology) -> Arc<Self> {
        Arc::new(Self { topology: Some(Arc::new(topology)), ..self })
    }

    #[inline]
    pub fn topology(&self) -> Option<&Topology> {
        self.topology.as_deref()
    }

    /// Whom this process exchanges with in a neighbourhood collective.
    #[inline]
    pub fn neighbors(&self) -> Result<&Neighbors> {
        self.topology().map(Topology::neighbors).ok_or_else(|| error!(Topology, "the communicator has no topology"))
    }

    pub fn compare(&self, other: &Self) -> Likeness {
        if std::ptr::eq(self, other) {
            return Likeness::Identical;
        }
        let remote = match (self.remote_group(), other.remote_group()) {
            (None, None) => Likeness::Identical,
            (Some(mine), Some(theirs)) => mine.compare(theirs),
            _ => Likeness::Unequal,
        };
        self.group().compare(other.group()).max(remote).max(Likeness::Congruent)
    }
}
