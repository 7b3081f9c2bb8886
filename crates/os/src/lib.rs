//! System calls, shared memory, sleeping, processes and CPU topology.

pub mod host;
pub mod lifetime;
pub mod local_socket;
pub mod poll;
pub mod process;
pub mod signal;
pub mod terminal;
pub mod topology;
pub mod biased;
pub mod fence;
pub mod futex;
pub mod shared;
pub mod thread;
