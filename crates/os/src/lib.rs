//! System calls, shared memory, sleeping, processes and CPU topology.
