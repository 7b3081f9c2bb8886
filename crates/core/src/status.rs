//! What a completed operation reports.

use crate::{Rank, Tag};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Rank(Rank),
    Any,
    Null,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    pub source: Source,
    pub tag: Option<Tag>,
    pub bytes: u64,
    pub cancelled: bool,
}
