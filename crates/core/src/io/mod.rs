//! Parallel I/O. `docs/io.md` gives the rules that it keeps.

mod access;
mod background;
mod hints;
mod independent;
mod open;
mod pointer;
mod region;
mod representation;
mod scratch;
mod settings;
mod storage;
mod two_phase;
mod view;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rankwire_os::file::SharedFile;

use self::access::Split;
pub use self::access::{Access, Position};
use self::background::Worker;
pub use self::open::Mode;
use self::pointer::{KEEPER, SharedPointer};
pub use self::representation::{Converter, Items, Representation};
use self::settings::Settings;
use self::storage::Storage;
pub use self::view::View;
use crate::collective::{Fold, Party};
use crate::comm::Comm;
use crate::datatype::Datatype;
use crate::errhandler::ErrhandlerCell;
use crate::group::Group;
use crate::handle::Handle;
use crate::info::Info;
use crate::{Class, Error, Result, engine, ensure, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

impl Direction {
    fn verb(self) -> &'static str {
        if self == Self::Read { "read" } else { "write" }
    }
}

/// What a seek counts from.
#[derive(Clone, Copy)]
pub enum Whence {
    Start,
    Current,
    End,
}

pub struct File {
    /// A private duplicate.
    comm: Arc<Comm>,
    storage: Arc<Storage>,
    mode: Mode,
    /// What to delete on closing.
    doomed: Option<PathBuf>,
    state: Mutex<State>,
    shared_pointer: SharedPointer,
    split: Mutex<Option<Split>>,
    /// For independent accesses and for collective ones, which may wait for other ranks.
    workers: [Worker; 2],
    errhandler: ErrhandlerCell,
    handle: OnceLock<Handle>,
}

struct State {
    settings: Arc<Settings>,
    /// The individual file pointer, in etypes.
    pointer: u64,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes a failure on one rank a failure of the same class on all. It is also a barrier.
async fn agree<T>(party: &Party, outcome: Result<T>) -> Result<T> {
    let mut failure =
        [outcome.as_ref().map_or_else(|error| u64::from(party.rank().0) << 32 | error.class() as u64, |_| u64::MAX)];
    party.allreduce(&mut failure, Fold::Min).await?;
    match Class::from_number(failure[0] as i32) {
        Some(class) if outcome.is_ok() => {
            Err(Error::new(class, format_args!("the call failed on rank {}: {}", failure[0] >> 32, class.meaning())))
        }
        _ => outcome,
    }
}

/// [`agree`], and then checks that all ranks passed the same value.
async fn same_everywhere<T>(party: &Party, what: &str, value: u64, outcome: Result<T>) -> Result<T> {
    let outcome = agree(party, outcome).await?;
    let mut bits = [value, !value];
    party.allreduce(&mut bits, Fold::Or).await?;
    ensure!(bits[0] & bits[1] == 0, NotSame, "the {what} is not the same on all ranks");
    Ok(outcome)
}

impl File {
    fn settings(&self) -> Arc<Settings> {
        lock(&self.state).settings.clone()
    }

    fn change_settings(&self, change: impl FnOnce(&mut Settings)) {
        let mut settings = Settings::clone(&self.settings());
        change(&mut settings);
        lock(&self.state).settings = Arc::new(settings.with_locking());
    }

    /// Runs a blocking collective call.
    fn together<T>(&self, call: impl AsyncFnOnce(&Party) -> T) -> T {
        let party = Party::new(&self.comm);
        engine::block_on(party.context(), call(&party))
    }

    /// Has rank 0 do something on behalf of all, who wait for it.
    fn on_first_rank(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let outcome = if self.comm.rank() == KEEPER { work() } else { Ok(()) };
        self.together(async |party| agree(party, outcome).await)
    }

    /// Waits for the nonblocking accesses that are under way.
    fn drain(&self) -> Result<()> {
        self.workers.iter().try_for_each(Worker::drain)
    }

    pub fn errhandler(&self) -> &ErrhandlerCell {
        &self.errhandler
    }

    /// The name by which C and Fortran know this file; 0 if they do not.
    pub fn handle(&self) -> Handle {
        self.handle.get().copied().unwrap_or(Handle(0))
    }

    pub fn set_handle(&self, handle: Handle) {
        self.handle.get_or_init(|| handle);
    }

    pub fn group(&self) -> &Group {
        self.comm.group()
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn size(&self) -> Result<u64> {
        self.storage.size()
    }

    pub fn set_size(&self, size: i64) -> Result<()> {
        self.resize(size, "resize", SharedFile::set_size)
    }

    pub fn preallocate(&self, size: i64) -> Result<()> {
        self.resize(size, "allocate space for", SharedFile::allocate)
    }

    fn resize(&self, size: i64, verb: &str, resize: fn(&SharedFile, u64) -> std::io::Result<()>) -> Result<()> {
        let checked = if size < 0 { Err(error!(Arg, "the size is {size}")) } else { self.mode.check_seekable() };
        let checked = checked.and(self.mode.check_allows(Direction::Write)).and(self.drain());
        self.together(async |party| same_everywhere(party, "size", size as u64, checked).await)?;
        self.on_first_rank(|| self.storage.attempt(verb, |file| resize(file, size as u64)))
    }

    pub fn sync(&self) -> Result<()> {
        let outcome = self.drain().and_then(|()| self.storage.attempt("write back", SharedFile::sync));
        self.together(async |party| agree(party, outcome).await)
    }

    pub fn is_atomic(&self) -> bool {
        self.settings().atomic
    }

    pub fn set_atomic(&self, atomic: bool) -> Result<()> {
        let possible = !atomic || self.settings().facts.has_locks;
        let checked = if possible {
            self.drain()
        } else {
            Err(error!(UnsupportedOperation, "atomic mode needs locks, which this file system lacks"))
        };
        self.together(async |party| same_everywhere(party, "flag", atomic.into(), checked).await)?;
        self.change_settings(|settings| settings.atomic = atomic);
        Ok(())
    }

    /// The hints in use.
    pub fn info(&self) -> Info {
        let info = Info::new();
        self.settings().hints.report(&info);
        info.set("filename", self.storage.path().display());
        info
    }

    pub fn set_info(&self, info: Option<&Info>) -> Result<()> {
        let (old, drained) = (self.settings(), self.drain());
        let hints = self.together(async |party| {
            // No rank may start to write by new rules of locking while another still writes by the old.
            agree(party, drained).await?;
            old.hints.updated(party, self.group(), info).await
        })?;
        self.change_settings(|settings| settings.hints = hints);
        Ok(())
    }

    pub fn view(&self) -> View {
        self.settings().view.clone()
    }

    /// A displacement of `None` is where the shared pointer is.
    pub fn set_view(
        &self,
        displacement: Option<i64>,
        etype: &Arc<Datatype>,
        filetype: &Arc<Datatype>,
        representation: &str,
        info: Option<&Info>,
    ) -> Result<()> {
        let old = self.settings();
        let mut current = [0];
        if self.mode.is_sequential() {
            self.together(async |party| {
                party.barrier().await?;
                current[0] = self.shared_pointer.get();
                party.bcast(KEEPER, &mut current).await
            })?;
        }
        let view = self.drain().and_then(|()| {
            ensure!(
                displacement.is_some() || self.mode.is_sequential(),
                Arg,
                "MPI_DISPLACEMENT_CURRENT needs MPI_MODE_SEQUENTIAL"
            );
            let displacement = displacement.map_or_else(|| old.view.byte_offset(current[0]).map(|at| at as i64), Ok)?;
            View::new(
                displacement,
                etype,
                filetype,
                Representation::named(representation)?,
                self.mode.check_allows(Direction::Write).is_ok(),
            )
        });
        let (view, has_gaps, hints) = self.together(async |party| {
            let view = agree(party, view).await?;
            self.shared_pointer.set(0);
            let mut has_gaps = [view.has_gaps().into()];
            party.allreduce(&mut has_gaps, Fold::Or).await?;
            Ok::<_, Error>((view, has_gaps[0] != 0, old.hints.updated(party, self.group(), info).await?))
        })?;
        self.change_settings(|settings| (settings.view, settings.has_gaps, settings.hints) = (view, has_gaps, hints));
        lock(&self.state).pointer = 0;
        Ok(())
    }

    /// The extent of a datatype in the file's representation.
    pub fn type_extent(&self, datatype: &Datatype) -> Result<isize> {
        Ok(self.settings().view.representation.type_map(datatype)?.extent())
    }

    pub fn byte_offset(&self, offset: u64) -> Result<u64> {
        self.settings().view.byte_offset(offset)
    }

    pub fn position(&self) -> Result<u64> {
        self.mode.check_seekable()?;
        Ok(lock(&self.state).pointer)
    }

    pub fn seek(&self, offset: i64, whence: Whence) -> Result<()> {
        let target = self.target(offset, whence, self.position()?)?;
        lock(&self.state).pointer = target;
        Ok(())
    }

    pub fn shared_position(&self) -> Result<u64> {
        self.shared_pointer.advance(0)
    }

    pub fn seek_shared(&self, offset: i64, whence: Whence) -> Result<()> {
        self.together(async |party| same_everywhere(party, "offset", offset as u64, self.mode.check_seekable()).await)?;
        self.on_first_rank(|| {
            self.target(offset, whence, self.shared_pointer.get()).map(|to| self.shared_pointer.set(to))
        })
    }

    fn target(&self, offset: i64, whence: Whence, current: u64) -> Result<u64> {
        let base = match whence {
            Whence::Start => 0,
            Whence::Current => current,
            Whence::End => self.settings().view.end(self.size()?),
        };
        let target = base.checked_add_signed(offset).filter(|&target| target <= i64::MAX as u64);
        target.ok_or_else(|| error!(Arg, "a seek by {offset} from {base} leads outside the file"))
    }
}
