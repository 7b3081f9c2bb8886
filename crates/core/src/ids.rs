//! The numbers that address a message.

/// A position in a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rank(pub u32);

impl Rank {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A message's tag: 0 to [`Tag::MAX`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag(pub u32);

impl Tag {
    pub const MAX: Tag = Tag(i32::MAX as u32);
}

/// A process, as this one numbers it. The ranks of its own job come first, in order; other jobs are appended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PeerId(pub u32);

impl PeerId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Keeps the traffic of one communicator apart from all other. All members use the same value.
///
/// Bits 0-2 name the channel, bits 3-5 the kind of [`Traffic`]; the rest is issued by a leader and never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ContextId(pub u64);

/// The independent streams of messages within one communicator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traffic {
    PointToPoint,
    Collective,
    /// Collectives inside one side of an intercommunicator.
    LocalCollective,
    /// Making a communicator among some members only, told apart by the user's tag.
    Creation,
    Partitioned,
    /// Agreement among survivors, which goes on after a revocation.
    Recovery,
}

impl ContextId {
    pub const CHANNELS: usize = 8;
    /// How many of the low bits are not the leader's to choose.
    pub const RESERVED_BITS: u32 = 6;

    #[inline]
    pub fn channel(self) -> usize {
        self.0 as usize % Self::CHANNELS
    }

    #[inline]
    pub fn carrying(self, traffic: Traffic) -> Self {
        Self(self.0 & !0o70 | (traffic as u64) << 3)
    }
}
