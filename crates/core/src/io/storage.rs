//! One process's open file, and the rules by which it takes locks.
//!
//! Rewriting a range in order to change scattered bytes in it is safe only if every other writer waits for the lock
//! on that range. So all writes through a handle take locks whenever anybody in the job may be rewriting, and nobody
//! rewrites while it has the file open twice, because the other handle's writers would not know.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use rankwire_os::file::{FileSystem, Properties, SharedFile};

use super::scratch::Scratch;
use super::{Direction, lock};
use crate::{Class, Error, Result};

/// When to lock. All ranks of a handle have the same rules.
#[derive(Clone, Copy, Default)]
pub(super) struct Locking {
    pub reads: bool,
    pub writes: bool,
    /// Writes may rewrite the bytes between their own.
    pub rewrites: bool,
}

pub(super) struct Storage {
    file: SharedFile,
    path: PathBuf,
    pub properties: Properties,
    /// Shared by this process's handles to the file. It is held with every range lock, which does not exclude threads.
    turn: Arc<Mutex<()>>,
}

/// The error for a failure to do something to a file: `failure("open", path, error)`.
pub(super) fn failure(verb: &str, path: &Path, error: io::Error) -> Error {
    let class = match error.kind() {
        ErrorKind::NotFound => Class::NoSuchFile,
        ErrorKind::PermissionDenied => Class::Access,
        ErrorKind::AlreadyExists => Class::FileExists,
        ErrorKind::StorageFull => Class::NoSpace,
        ErrorKind::QuotaExceeded => Class::Quota,
        ErrorKind::ReadOnlyFilesystem => Class::ReadOnly,
        ErrorKind::InvalidFilename | ErrorKind::NotADirectory | ErrorKind::IsADirectory => Class::BadFile,
        ErrorKind::ResourceBusy | ErrorKind::ExecutableFileBusy => Class::FileInUse,
        ErrorKind::OutOfMemory => Class::NoMem,
        _ => Class::Io,
    };
    Error::new(class, format_args!("cannot {verb} {}: {error}", path.display()))
}

impl Storage {
    pub fn new(file: SharedFile, path: &Path) -> Result<Self> {
        type Turns = BTreeMap<(u64, u64), Weak<Mutex<()>>>;
        static TURNS: Mutex<Turns> = Mutex::new(BTreeMap::new());
        let properties = file.properties().map_err(|error| failure("examine", path, error))?;
        let turn = {
            let mut turns = lock(&TURNS);
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = turns.get(&properties.identity).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(properties.identity, Arc::downgrade(&turn));
            turn
        };
        // A rewrite through another handle ends before this one can be used.
        drop(lock(&turn));
        Ok(Self { file, path: path.to_owned(), properties, turn })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Does something to the file and names it in the error.
    #[inline]
    pub fn attempt<T>(&self, verb: &str, work: impl FnOnce(&SharedFile) -> io::Result<T>) -> Result<T> {
        work(&self.file).map_err(|error| failure(verb, &self.path, error))
    }

    #[inline]
    fn attempt_locked<T>(
        &self,
        direction: Direction,
        range: Option<Range<u64>>,
        work: impl FnOnce(&SharedFile) -> io::Result<T>,
    ) -> Result<T> {
        self.attempt(direction.verb(), |file| match range {
            Some(range) if !range.is_empty() => {
                let _turn = lock(&self.turn);
                file.locked(range, direction == Direction::Write, || work(file))
            }
            _ => work(file),
        })
    }

    /// Runs a whole access under one lock. `work` must not take others.
    pub fn atomically<T>(
        &self,
        direction: Direction,
        range: Range<u64>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.attempt_locked(direction, Some(range), |_| Ok(work()))?
    }

    pub fn size(&self) -> Result<u64> {
        if self.properties.file_system == FileSystem::Nfs && self.properties.has_locks {
            // Taking a lock makes the client ask the server. It fails, harmlessly, if the file is only for writing.
            _ = self.atomically(Direction::Read, 0..1, || Ok(()));
        }
        self.attempt("examine", SharedFile::size)
    }

    /// Gives the count, which is short only at the end of the file.
    #[inline]
    pub fn read(&self, locking: Locking, offset: u64, bytes: &mut [u8]) -> Result<usize> {
        let range = locking.reads.then(|| offset..offset + bytes.len() as u64);
        self.attempt_locked(Direction::Read, range, |file| file.read(offset, bytes))
    }

    #[inline]
    pub fn write(&self, locking: Locking, offset: u64, bytes: &[u8]) -> Result<()> {
        let range = locking.writes.then(|| offset..offset + bytes.len() as u64);
        self.attempt_locked(Direction::Write, range, |file| file.write(offset, bytes))
    }

    /// Lets `change` alter some bytes of a range, the last among them. Returns false, having done nothing, if that
    /// would not be safe.
    pub fn rewrite(&self, locking: Locking, range: Range<u64>, change: impl FnOnce(&mut [u8])) -> Result<bool> {
        if !locking.rewrites {
            return Ok(false);
        }
        let mut scratch = Scratch::new((range.end - range.start) as usize)?;
        let image = scratch.image(&range);
        self.attempt_locked(Direction::Write, locking.writes.then(|| range.clone()), |file| {
            // Another job may have opened the file, without locks, before it met this one.
            if Arc::strong_count(&self.turn) > 1 || crate::dynamic::has_met_other_jobs() {
                return Ok(false);
            }
            let present = file.read(range.start, image)?;
            image[present..].fill(0);
            change(image);
            file.write(range.start, image).map(|()| true)
        })
    }
}
