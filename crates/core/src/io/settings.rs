//! All that collective calls can change about a file. An access keeps the settings that it started with.

use rankwire_os::file::FileSystem;

use super::Direction;
use super::hints::{Hints, Switch};
use super::storage::Locking;
use super::view::View;

/// What all ranks found out when they opened the file.
#[derive(Clone, Copy)]
pub(super) struct Facts {
    pub file_system: FileSystem,
    pub has_locks: bool,
    /// It could be opened for reading, even if the program only writes.
    pub readable: bool,
    /// Processes of the job outside the communicator may open it too.
    pub has_outsiders: bool,
}

#[derive(Clone)]
pub(super) struct Settings {
    pub facts: Facts,
    pub view: View,
    /// The view of some rank has gaps.
    pub has_gaps: bool,
    pub hints: Hints,
    pub atomic: bool,
    /// Follows from the rest.
    pub locking: Locking,
}

impl Settings {
    pub fn with_locking(self) -> Self {
        let Facts { file_system, has_locks, readable, has_outsiders } = self.facts;
        // Where locks cross a network, ordinary writes take none unless the program asks for sieving.
        let sieving = has_locks
            && match self.hints.sieving(Direction::Write) {
                Switch::Automatic => file_system != FileSystem::Parallel,
                choice => choice == Switch::On,
            };
        let always = has_locks && file_system == FileSystem::Nfs;
        let outsiders_sieve = has_locks && has_outsiders && file_system == FileSystem::Local;
        let rewrites = sieving && readable && self.has_gaps;
        Self { locking: Locking { reads: always, writes: always || rewrites || outsiders_sieve, rewrites }, ..self }
    }

    /// How many bytes could be moved in the time that a call takes to move none.
    pub fn bytes_per_call(&self) -> usize {
        // Locally a small read took 0.9 us and a page 0.15 us. The other figure is a guess.
        if self.facts.file_system == FileSystem::Local { 16 << 10 } else { 256 << 10 }
    }
}
