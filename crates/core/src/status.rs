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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    pub source: Source,
    /// `None` is `MPI_ANY_TAG`.
    pub tag: Option<Tag>,
    pub bytes: u64,
    pub cancelled: bool,
}

impl Status {
    /// Of a null or inactive request, and of operations that receive no message.
    pub const EMPTY: Self = Self { source: Source::Any, tag: None, bytes: 0, cancelled: false };
    /// Of a receive from `MPI_PROC_NULL`.
    pub const NULL: Self = Self { source: Source::Null, ..Self::EMPTY };
    pub const CANCELLED: Self = Self { cancelled: true, ..Self::EMPTY };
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
