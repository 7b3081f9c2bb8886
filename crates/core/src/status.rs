//! What a finished operation reports.

use crate::{Error, Rank, Result, Tag};

/// Whom a receive listens to, or whom a status names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Rank(Rank),
    /// `MPI_ANY_SOURCE`
    Any,
    /// `MPI_PROC_NULL`
    Null,
}

/// Two plain words, so that it travels in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    pub label: Label,
    pub bytes: u64,
}

/// From the top: whether the operation was cancelled, 31 bits of source, and 32 of tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(u64);

const CANCELLED: u64 = 1 << 63;
const ANY_SOURCE: u32 = i32::MAX as u32;
const NULL_SOURCE: u32 = ANY_SOURCE - 1;

impl Status {
    /// Of a null or inactive request, and of operations that receive no message.
    pub const EMPTY: Self = Self::new(Source::Any, None, 0, false);
    /// Of a receive from `MPI_PROC_NULL`.
    pub const NULL: Self = Self::new(Source::Null, None, 0, false);
    pub const CANCELLED: Self = Self::new(Source::Any, None, 0, true);

    /// A `tag` of `None` is `MPI_ANY_TAG`.
    #[inline(always)]
    pub const fn new(source: Source, tag: Option<Tag>, bytes: u64, cancelled: bool) -> Self {
        let source = match source {
            Source::Rank(rank) => rank.0,
            Source::Any => ANY_SOURCE,
            Source::Null => NULL_SOURCE,
        };
        let tag = if let Some(tag) = tag { tag.0 } else { u32::MAX };
        Self { label: Label(if cancelled { CANCELLED } else { 0 } | (source as u64) << 32 | tag as u64), bytes }
    }

    #[inline(always)]
    pub fn source(self) -> Source {
        match ((self.label.0 & !CANCELLED) >> 32) as u32 {
            ANY_SOURCE => Source::Any,
            NULL_SOURCE => Source::Null,
            rank => Source::Rank(Rank(rank)),
        }
    }

    #[inline(always)]
    pub fn tag(self) -> Option<Tag> {
        Some(Tag(self.label.0 as u32)).filter(|&tag| tag <= Tag::MAX)
    }

    #[inline(always)]
    pub fn is_cancelled(self) -> bool {
        self.label.0 & CANCELLED != 0
    }
}

impl From<()> for Status {
    fn from((): ()) -> Self {
        Self::EMPTY
    }
}

/// How an operation ended. One that failed still has a status: a truncated message names its source and tag.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub status: Status,
    pub error: Option<Error>,
}

impl Outcome {
    #[inline(always)]
    pub fn into_result(self) -> Result<Status> {
        self.error.map_or(Ok(self.status), Err)
    }
}

impl From<Status> for Outcome {
    #[inline(always)]
    fn from(status: Status) -> Self {
        Self { status, error: None }
    }
}

impl<T: Into<Status>> From<Result<T>> for Outcome {
    fn from(result: Result<T>) -> Self {
        result.map_or_else(|error| Self { status: Status::EMPTY, error: Some(error) }, |value| value.into().into())
    }
}
