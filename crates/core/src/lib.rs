//! MPI itself, one module per chapter of the standard.

pub mod attribute;
pub mod collective;
pub mod comm;
pub mod datatype;
pub mod dynamic;
pub mod engine;
pub mod errhandler;
pub mod error;
pub mod error_codes;
pub mod fault;
pub mod group;
pub mod handle;
pub mod hardware;
pub mod ids;
pub mod info;
pub mod io;
pub mod memory;
pub mod op;
pub mod partitioned;
pub mod pt2pt;
pub mod request;
pub mod rma;
pub mod runtime;
pub mod session;
pub mod status;
pub mod tool;
pub mod topology;

pub use error::{Class, Error, Result};
pub use ids::{ContextId, PeerId, Rank, Tag};
