//! Error handlers: what an object does about an error in a call on it.

use std::fmt;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rankwire_job::settings::{self, Handler};

use crate::handle::{Handle, Kind};
use crate::{Result, ensure};

/// Takes the object and the error code, and gives the code that the failed call is to return.
pub type UserHandler = Box<dyn Fn(Handle, i32) -> i32 + Send + Sync>;

pub enum Errhandler {
    Fatal,
    Abort,
    Return,
    /// A user's function, for objects of one kind.
    User(Kind, UserHandler),
}

static PREDEFINED: LazyLock<[Arc<Errhandler>; 3]> =
    LazyLock::new(|| [Errhandler::Fatal, Errhandler::Abort, Errhandler::Return].map(Arc::new));

impl Errhandler {
    /// `MPI_ERRORS_ARE_FATAL`
    pub fn fatal() -> &'static Arc<Self> {
        &PREDEFINED[0]
    }

    /// `MPI_ERRORS_ABORT`
    pub fn abort() -> &'static Arc<Self> {
        &PREDEFINED[1]
    }

    /// `MPI_ERRORS_RETURN`
    pub fn returning() -> &'static Arc<Self> {
        &PREDEFINED[2]
    }

    /// The one that the job was started with.
    pub fn initial() -> &'static Arc<Self> {
        match settings::INITIAL_ERRHANDLER.get() {
            Handler::Fatal => Self::fatal(),
            Handler::Abort => Self::abort(),
            Handler::Return => Self::returning(),
        }
    }

    /// Checks that the handler may be given to an object of this kind.
    pub fn check_for(&self, object: Kind) -> Result<()> {
        if let Self::User(kind, _) = *self {
            ensure!(kind == object, Errhandler, "the error handler is for a {}, not a {}", kind.noun(), object.noun());
        }
        Ok(())
    }
}

impl fmt::Debug for Errhandler {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Fatal => "MPI_ERRORS_ARE_FATAL",
            Self::Abort => "MPI_ERRORS_ABORT",
            Self::Return => "MPI_ERRORS_RETURN",
            Self::User(..) => "a user's error handler",
        })
    }
}

/// The current handler of a communicator, window, file or session. A clone starts with the same handler.
#[derive(Debug)]
pub struct ErrhandlerCell(Mutex<Arc<Errhandler>>);

impl ErrhandlerCell {
    pub fn new(handler: Arc<Errhandler>) -> Self {
        Self(Mutex::new(handler))
    }

    pub fn get(&self) -> Arc<Errhandler> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set(&self, handler: Arc<Errhandler>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = handler;
    }
}

impl Default for ErrhandlerCell {
    fn default() -> Self {
        Self::new(Errhandler::fatal().clone())
    }
}

impl Clone for ErrhandlerCell {
    fn clone(&self) -> Self {
        Self::new(self.get())
    }
}
