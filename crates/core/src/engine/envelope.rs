//! What a message is matched by.

use crate::status::{Source, Status};
use crate::{ContextId, Rank, Tag};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Envelope {
    pub context: ContextId,
    pub source: Rank,
    pub tag: Tag,
}

/// What a receive asks for; `None` accepts anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub context: ContextId,
    pub source: Option<Rank>,
    pub tag: Option<Tag>,
}

/// An envelope or a pattern in two words: the context, and the source above the tag. A wildcard is all ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(pub [u64; 2]);

/// The bits that each kind of pattern leaves open: none, the tag, the source, both.
pub(super) const WILDCARDS: [u64; 4] = [0, u32::MAX as u64, (u32::MAX as u64) << 32, u64::MAX];

impl Key {
    #[inline(always)]
    fn new(context: ContextId, source: u32, tag: u32) -> Self {
        Self([context.0, u64::from(source) << 32 | u64::from(tag)])
    }

    #[inline(always)]
    pub fn source(self) -> Rank {
        Rank((self.0[1] >> 32) as u32)
    }

    #[inline(always)]
    pub fn tag(self) -> Tag {
        Tag(self.0[1] as u32)
    }

    pub fn context(self) -> ContextId {
        ContextId(self.0[0])
    }

    pub fn pattern(self) -> Pattern {
        let (source, tag) = (Some(self.source()), Some(self.tag()));
        let (source, tag) = (source.filter(|it| it.0 != u32::MAX), tag.filter(|it| it.0 != u32::MAX));
        Pattern { context: self.context(), source, tag }
    }

    /// Which of the [`WILDCARDS`] this pattern has.
    #[inline(always)]
    pub fn kind(self) -> usize {
        usize::from(self.tag().0 == u32::MAX) + 2 * usize::from(self.source().0 == u32::MAX)
    }

    /// The pattern of this kind that accepts the envelope.
    #[inline(always)]
    pub fn widened(self, kind: usize) -> Self {
        Self([self.0[0], self.0[1] | WILDCARDS[kind]])
    }

    #[inline(always)]
    pub fn accepts(self, envelope: Key) -> bool {
        self == envelope || self == envelope.widened(self.kind())
    }

    /// The status of a message with this envelope.
    #[inline(always)]
    pub fn status(self, bytes: usize) -> Status {
        Status::new(Source::Rank(self.source()), Some(self.tag()), bytes as u64, false)
    }
}

impl From<Envelope> for Key {
    #[inline(always)]
    fn from(envelope: Envelope) -> Self {
        Self::new(envelope.context, envelope.source.0, envelope.tag.0)
    }
}

impl From<Pattern> for Key {
    #[inline(always)]
    fn from(Pattern { context, source, tag }: Pattern) -> Self {
        Self::new(context, source.map_or(u32::MAX, |rank| rank.0), tag.map_or(u32::MAX, |tag| tag.0))
    }
}
