//! One-sided communication by letters, for any memory and any transport.
//!
//! Each rank of a window has an agent, which sends its operations and carries out those of others. A target works
//! through an origin's letters in order and answers those that ask, so one answer confirms all that went before.

mod attached;
mod origin;
mod target;
mod verb;

use self::attached::Attached;
use self::origin::Outbound;
pub use self::origin::{Depth, Mark, Order};
use self::target::Inbound;
use self::verb::Code;
pub use self::verb::Verb;
use super::Flavor;
use super::arbiter::Arbiter;
use super::lock::KeptLock;
use crate::comm::Comm;
use crate::engine::Channel;
use crate::engine::active::{Letter, Listener, Part};
use crate::group::Group;
use crate::ids::Traffic;
use crate::{ContextId, Error, PeerId, Rank, Result, error, runtime};

/// How many of an origin's layouts a target remembers.
const LAYOUTS: usize = 8;

pub struct Agent {
    context: ContextId,
    group: Group,
    me: Rank,
    /// By rank; made on first use.
    partners: Vec<Option<Box<Partner>>>,

    /// The targets that may have operations which are not confirmed.
    unsettled: Vec<Rank>,
    /// An operation that a target refused, for the next synchronisation to report.
    refusal: Option<Error>,
    /// Set once a member has failed. From then on the agent neither carries out nor hears anything.
    pub broken: Option<Error>,

    base: *mut u8,
    arbiter: *const Arbiter,
    /// Of a dynamic window.
    attached: Option<Attached>,
    lock: KeptLock,
    /// How many origins have ended their access since the last exposure ended.
    completions: usize,
}

// SAFETY: the pointers lead to memory that is meant to be shared.
unsafe impl Send for Agent {}

struct Partner {
    outbound: Outbound,
    inbound: Inbound,
}

impl Agent {
    /// # Safety
    /// The arbiter, and the memory at `base` that the window exposes, must be valid as long as the agent listens.
    pub unsafe fn new(comm: &Comm, flavor: Flavor, base: *mut u8, arbiter: *const Arbiter) -> Self {
        Self {
            context: comm.context(),
            group: comm.group().clone(),
            me: comm.rank(),
            partners: Vec::new(),
            unsettled: Vec::new(),
            refusal: None,
            broken: None,
            base,
            arbiter,
            attached: (flavor == Flavor::Dynamic).then(Attached::default),
            lock: KeptLock::default(),
            completions: 0,
        }
    }

    pub fn attached(&mut self) -> Result<&mut Attached> {
        self.attached.as_mut().ok_or_else(|| error!(RmaFlavor, "the window is not dynamic"))
    }

    #[inline(always)]
    fn partner(&mut self, rank: Rank) -> &mut Partner {
        if !matches!(self.partners.get(rank.index()), Some(Some(_))) {
            self.add_partner(rank);
        }
        self.partners[rank.index()].as_mut().expect("just added")
    }

    #[cold]
    fn add_partner(&mut self, rank: Rank) {
        self.partners.resize_with(self.partners.len().max(rank.index() + 1), || None);
        let outbound = Outbound::new(self.context, self.group.peer(rank));
        self.partners[rank.index()] = Some(Box::new(Partner { outbound, inbound: Inbound::default() }));
    }

    #[inline(always)]
    fn rank_of(&self, peer: PeerId) -> Rank {
        self.group.rank_of(peer).unwrap_or_else(|| garbled(peer))
    }
}

impl Listener for Agent {
    fn hear(&mut self, channel: &mut Channel, part: &Part<'_>) {
        if self.broken.is_some() {
            return;
        }
        let (rank, code) = (self.rank_of(part.from), Code::from_bits(part.letter.code));
        match code.unwrap_or_else(|| garbled(part.from)) {
            Code { verb: Verb::Answer, flag, .. } => self.on_answer(channel, rank, part, flag),
            Code { verb: verb @ (Verb::Grant | Verb::Post), .. } => self.on_permission(channel, rank, verb),
            code => self.serve(channel, rank, code, part),
        }
    }

    fn reconsider(&mut self, channel: &mut Channel) {
        self.broken = channel.damage.closure(self.context.carrying(Traffic::Collective));
        if let Some(error) = &self.broken {
            self.partners.iter_mut().flatten().for_each(|partner| partner.outbound.give_up(channel, error));
        }
    }

    fn returned(&mut self, channel: &mut Channel, to: PeerId, letter: Letter) {
        if Code::from_bits(letter.code).is_some_and(|code| code.verb != Verb::Answer) {
            self.partner(self.rank_of(to)).outbound.on_returned(channel);
        }
    }
}

#[cold]
fn garbled(from: PeerId) -> ! {
    runtime::fail(format_args!("process {} sent a one-sided message that makes no sense", from.0))
}
