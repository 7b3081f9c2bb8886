//! System calls, shared memory, sleeping, processes and CPU topology.

pub mod biased;
pub mod fence;
pub mod file;
pub mod futex;
pub mod host;
pub mod library;
pub mod lifetime;
pub mod local_socket;
pub mod poll;
pub mod process;
pub mod region;
pub mod shared;
pub mod signal;
pub mod stack;
pub mod tcp;
pub mod terminal;
pub mod thread;
pub mod topology;
