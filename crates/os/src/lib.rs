//! System calls, shared memory, sleeping, processes and CPU topology.

pub mod host;
pub mod lifetime;
pub mod local_socket;
pub mod topology;
