//! Opening, closing and deleting files.

use std::ffi::OsStr;
use std::fs::OpenOptions;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use rankwire_os::file::{FileSystem, SharedFile};

use super::hints::Hints;
use super::pointer::SharedPointer;
use super::settings::{Facts, Settings};
use super::storage::{Locking, Storage, failure};
use super::view::View;
use super::{Direction, File, State, agree, same_everywhere};
use crate::collective::{Fold, Party};
use crate::comm::Comm;
use crate::errhandler::ErrhandlerCell;
use crate::info::Info;
use crate::{Class, Error, Rank, Result, engine, ensure, runtime};

/// An access mode, with the standard ABI's bits.
#[derive(Clone, Copy)]
pub struct Mode(pub i32);

impl Mode {
    const APPEND: i32 = 1;
    const CREATE: i32 = 2;
    const DELETE_ON_CLOSE: i32 = 4;
    const EXCL: i32 = 8;
    const RDONLY: i32 = 16;
    const RDWR: i32 = 32;
    const SEQUENTIAL: i32 = 64;
    const UNIQUE_OPEN: i32 = 128;
    const WRONLY: i32 = 256;
    const ALL: i32 = 511;

    fn has(self, bits: i32) -> bool {
        self.0 & bits != 0
    }

    fn check(self) -> Result<()> {
        let accesses = (self.0 & (Self::RDONLY | Self::RDWR | Self::WRONLY)).count_ones();
        ensure!(!self.has(!Self::ALL), Amode, "the access mode has a bit that is not of an MPI_MODE_ for files");
        ensure!(accesses == 1, Amode, "the access mode needs exactly one of MPI_MODE_RDONLY, _RDWR and _WRONLY");
        let creates = self.has(Self::CREATE | Self::EXCL);
        ensure!(!(creates && self.has(Self::RDONLY)), Amode, "MPI_MODE_RDONLY does not go with _CREATE or _EXCL");
        ensure!(!(self.is_sequential() && self.has(Self::RDWR)), Amode, "MPI_MODE_SEQUENTIAL does not go with _RDWR");
        Ok(())
    }

    pub(super) fn is_sequential(self) -> bool {
        self.has(Self::SEQUENTIAL)
    }

    #[inline]
    pub(super) fn check_allows(self, direction: Direction) -> Result<()> {
        match direction {
            Direction::Read => ensure!(!self.has(Self::WRONLY), Access, "the file is open only for writing"),
            Direction::Write => ensure!(!self.has(Self::RDONLY), ReadOnly, "the file is open only for reading"),
        }
        Ok(())
    }

    #[inline]
    pub(super) fn check_seekable(self) -> Result<()> {
        ensure!(!self.is_sequential(), UnsupportedOperation, "the file was opened with MPI_MODE_SEQUENTIAL");
        Ok(())
    }

    /// Also says whether the file can be read, which sieving needs.
    fn open(self, path: &Path, first: bool) -> io::Result<(SharedFile, bool)> {
        let mut options = OpenOptions::new();
        options.read(true).write(!self.has(Self::RDONLY)).create(self.has(Self::CREATE));
        options.create_new(first && self.has(Self::CREATE) && self.has(Self::EXCL));
        match SharedFile::open(path, &options) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied && self.has(Self::WRONLY) => {
                Ok((SharedFile::open(path, options.read(false))?, false))
            }
            opened => Ok((opened?, true)),
        }
    }
}

/// Removes the prefix by which ROMIO is told the file system. Gives the least care that it asks for.
fn without_prefix(name: &Path) -> (&Path, FileSystem) {
    const PREFIXES: [&str; 9] = ["ufs:", "nfs:", "xfs:", "lustre:", "gpfs:", "panfs:", "pvfs2:", "daos:", "quobyte:"];
    let name = name.as_os_str().as_bytes();
    let starts_with =
        |prefix: &&str| name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()));
    let prefix = PREFIXES.into_iter().find(starts_with).unwrap_or("");
    let path = Path::new(OsStr::from_bytes(&name[prefix.len()..]));
    (path, if prefix == "nfs:" { FileSystem::Nfs } else { FileSystem::Local })
}

/// Rank 0 goes first if the file may be new.
async fn open_everywhere(party: &Party, path: &Path, mode: Mode) -> Result<(Storage, bool)> {
    let open = |first| {
        let (file, readable) = mode.open(path, first).map_err(|error| failure("open", path, error))?;
        Ok((Storage::new(file, path)?, readable))
    };
    let mut created = None;
    if mode.has(Mode::CREATE) {
        created = agree(party, (party.rank() == Rank(0)).then(|| open(true)).transpose()).await?;
    }
    agree(party, created.map_or_else(|| open(false), Ok)).await
}

impl File {
    pub fn open(
        comm: &Arc<Comm>,
        name: &Path,
        mode: Mode,
        info: Option<&Info>,
        errhandler: ErrhandlerCell,
    ) -> Result<Arc<Self>> {
        ensure!(!comm.is_inter(), Comm, "a file cannot be opened on an intercommunicator");
        let comm = comm.duplicate()?;
        let (party, (path, least_care)) = (Party::new(&comm), without_prefix(name));
        let (storage, settings, start) = engine::block_on(party.context(), async {
            same_everywhere(&party, "access mode", mode.0 as u64, mode.check()).await?;
            let (storage, readable) = open_everywhere(&party, path, mode).await?;
            let size = if mode.has(Mode::APPEND) { agree(&party, storage.size()).await? } else { 0 };
            let own = &storage.properties;
            let mut worst = [own.file_system.max(least_care) as u64, (!own.has_locks).into(), (!readable).into(), size];
            party.allreduce(&mut worst, Fold::Max).await?;
            let facts = Facts {
                file_system: [FileSystem::Local, FileSystem::Parallel, FileSystem::Nfs][worst[0] as usize],
                has_locks: worst[1] == 0,
                readable: worst[2] == 0,
                has_outsiders: (comm.size() < runtime::job().size() || crate::dynamic::has_met_other_jobs())
                    && !mode.has(Mode::UNIQUE_OPEN),
            };
            if own.file_system == FileSystem::Nfs && !facts.has_locks {
                // Otherwise the client writes back whole pages, with stale copies of other ranks' bytes.
                storage.attempt("bypass the cache of", SharedFile::bypass_cache)?;
            }
            let hints = Hints::defaults(comm.group(), facts.file_system, own.block_size);
            let hints = hints.updated(&party, comm.group(), info).await?;
            let (view, locking) = (View::initial()?, Locking::default());
            let settings = Settings { facts, view, has_gaps: false, hints, atomic: false, locking };
            Ok::<_, Error>((storage, settings.with_locking(), worst[3]))
        })?;
        Ok(Arc::new(Self {
            shared_pointer: SharedPointer::new(&comm, start),
            comm,
            storage: Arc::new(storage),
            mode,
            // The program may change its directory before it closes the file.
            doomed: mode.has(Mode::DELETE_ON_CLOSE).then(|| std::path::absolute(path).unwrap_or_else(|_| path.into())),
            state: Mutex::new(State { settings: Arc::new(settings), pointer: start }),
            split: Mutex::new(None),
            workers: Default::default(),
            errhandler,
            handle: OnceLock::new(),
        }))
    }

    /// After an error the file is still open. The descriptor is closed when the last reference is dropped.
    pub fn close(&self) -> Result<()> {
        let mut outcome = self.drain();
        if self.settings().facts.file_system != FileSystem::Local
            && !self.mode.has(Mode::RDONLY | Mode::DELETE_ON_CLOSE)
        {
            // A server reports a full disk only when the data reach it.
            outcome = outcome.and(self.storage.attempt("write back", SharedFile::sync));
        }
        self.together(async |party| agree(party, outcome).await)?;
        if let Some(path) = &self.doomed {
            let unless_gone = |error: Error| if error.class() == Class::NoSuchFile { Ok(()) } else { Err(error) };
            self.on_first_rank(|| remove(path).or_else(unless_gone))?;
        }
        self.shared_pointer.stop()
    }

    pub fn delete(name: &Path) -> Result<()> {
        remove(without_prefix(name).0)
    }
}

fn remove(path: &Path) -> Result<()> {
    std::fs::remove_file(path).map_err(|error| failure("delete", path, error))
}
