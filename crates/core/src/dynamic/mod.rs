//! Dynamic processes: starting more jobs, and connecting to others.

mod directory;

pub(crate) use directory::{Guest, Roster, guests_among, name_of};
