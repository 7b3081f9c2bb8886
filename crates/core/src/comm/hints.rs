//! The hints that a communicator keeps.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::info::Info;

/// The standard's assertions. The engine is as fast without them, so they are only remembered.
const ASSERTIONS: [&str; 5] = [
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
];

/// The kinds of memory that a buffer may be in, as `mpi_memory_alloc_kinds` lists them.
pub const MEMORY_KINDS: (&str, &str) = ("mpi_memory_alloc_kinds", "mpi,system");

#[derive(Debug, Default)]
pub struct Hints([AtomicBool; ASSERTIONS.len()]);

impl Hints {
    /// Takes the hints that `info` has, and leaves the others as they are.
    pub fn update(&self, info: &Info) {
        for (key, asserted) in ASSERTIONS.iter().zip(&self.0) {
            if let Some(value) = info.flag(key) {
                asserted.store(value, Relaxed);
            }
        }
    }

    pub fn to_info(&self) -> Info {
        let info: Info = ASSERTIONS.iter().zip(&self.0).map(|(key, asserted)| (key, asserted.load(Relaxed))).collect();
        info.set(MEMORY_KINDS.0, MEMORY_KINDS.1);
        info
    }
}
