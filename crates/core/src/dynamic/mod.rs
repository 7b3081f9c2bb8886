//! Dynamic processes: starting more jobs, and connecting to others. `docs/dynamic-processes.md` gives the whole.

mod connect;
mod directory;
mod door;
mod introduction;
mod lifeline;
pub mod names;
pub mod port;
mod spawn;
mod stream;

pub(crate) use directory::{
    Connection, Guest, Name, Roster, find, guest_numbered, guests_among, has_ended, has_met_other_jobs, name_of,
};
pub(crate) use introduction::introduce;
pub(crate) use lifeline::say_farewell;
pub(crate) use spawn::meet_parents;
pub use spawn::{forget_parent, parent, program};
