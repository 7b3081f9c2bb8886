//! MPI itself, one module per chapter of the standard.

pub mod error;
pub mod handle;
pub mod ids;

pub use error::{Class, Error, Result};
pub use ids::{ContextId, PeerId, Rank, Tag};
