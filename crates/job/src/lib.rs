//! What the launcher and its ranks agree on: settings, the job's description, control messages.

pub mod control;
mod description;
mod error;
pub mod frame;
mod job;
mod manager;
pub mod network;
pub mod service;
pub mod settings;
pub mod stall;
pub mod text;

pub use description::{Description, NodeMap, Place, Secret};
pub use error::{Context, Error, Result};
pub use job::{Job, exit_status};
pub use manager::sponsor::{STAND_IN, stand_in};
