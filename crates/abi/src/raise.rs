//! Takes an error to the right error handler.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rankwire_core::errhandler::{Errhandler, ErrhandlerCell};

use crate::object::null_handle;
use crate::prelude::*;

/// The handler of `MPI_FILE_NULL`, which new files start with.
pub(crate) static FILE_DEFAULT: LazyLock<ErrhandlerCell> =
    LazyLock::new(|| ErrhandlerCell::new(Errhandler::returning().clone()));

thread_local! {
    /// The code and message of this thread's latest error.
    static LATEST: RefCell<(i32, String)> = const { RefCell::new((0, String::new())) };
}

/// The message of this thread's latest error, if it had this code.
pub(crate) fn latest_message(code: i32) -> Option<String> {
    LATEST
        .try_with(|latest| Some(latest.borrow().clone()).filter(|latest| latest.0 == code && code != 0))
        .ok()?
        .map(|latest| latest.1)
}

/// The handler cell of an object that has one.
pub(crate) fn handler_of(kind: Kind, handle: Handle) -> Result<&'static ErrhandlerCell> {
    match kind {
        Kind::Comm => Ok(lookup::<rankwire_core::comm::Comm>(handle)?.errhandler()),
        Kind::Win => Ok(lookup::<rankwire_core::rma::Window>(handle)?.errhandler()),
        Kind::Session => Ok(lookup::<rankwire_core::session::Session>(handle)?.errhandler()),
        Kind::File if handle == handles::FILE_NULL => Ok(&FILE_DEFAULT),
        Kind::File => Ok(lookup::<rankwire_core::io::File>(handle)?.errhandler()),
        _ => Err(crate::object::not_found(kind, handle)),
    }
}

/// The last handler of each freed communicator, for its requests that fail later. Handles are reused, which bounds this.
pub(crate) fn bequests() -> MutexGuard<'static, BTreeMap<u32, Arc<Errhandler>>> {
    static BEQUESTS: Mutex<BTreeMap<u32, Arc<Errhandler>>> = Mutex::new(BTreeMap::new());
    BEQUESTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The handler for an error, and the object to give it.
fn route(kind: Kind, handle: Handle) -> (Arc<Errhandler>, Handle) {
    let of = |kind, handle| Some((handler_of(kind, handle).ok()?.get(), handle));
    let own = match kind {
        // The call was making an object, and names the handler that the object would have had.
        Kind::Errhandler => lookup::<Errhandler>(handle).ok().map(|handler| match **handler {
            Errhandler::User(kind, _) => (handler.clone(), null_handle(kind)),
            _ => (handler.clone(), handle),
        }),
        Kind::File => of(kind, handle).or_else(|| of(kind, handles::FILE_NULL)),
        _ => of(kind, handle),
    };
    // MPI 4.0 moved errors with no object from MPI_COMM_WORLD to MPI_COMM_SELF. Older programs set only the former's.
    own.or_else(|| of(Kind::Comm, handles::COMM_SELF).filter(|found| !matches!(*found.0, Errhandler::Fatal)))
        .or_else(|| of(Kind::Comm, handles::COMM_WORLD))
        .unwrap_or_else(|| (Errhandler::initial().clone(), handles::COMM_NULL))
}

/// Raises the error of a call on its object, and gives the code to return if the handler returns.
#[cold]
#[inline(never)]
pub(crate) fn raise(caller: &Caller, procedure: &str, kind: Kind, handle: Handle, error: Error) -> i32 {
    let (handler, object) = match error.origin() {
        Some(origin) => {
            let kind = [Kind::Win, Kind::File, Kind::Session].into_iter().find(|&kind| origin.index(kind).is_some());
            let bequeathed = || bequests().get(&origin.0).filter(|_| handler_of(Kind::Comm, origin).is_err()).cloned();
            bequeathed().map_or_else(|| route(kind.unwrap_or(Kind::Comm), origin), |it| (it, handles::COMM_NULL))
        }
        None => route(kind, handle),
    };
    let message = format!("{procedure}: {error}");
    // The cell is gone while the thread exits.
    _ = LATEST.try_with(|latest| latest.replace((error.code(), message.clone())));
    caller.error_code(invoke(&handler, object, error.code(), &message))
}

pub(crate) fn invoke(handler: &Errhandler, object: Handle, code: i32, message: &str) -> i32 {
    match handler {
        Errhandler::Return => code,
        Errhandler::User(_, function) => function(object, code),
        Errhandler::Fatal | Errhandler::Abort => rankwire_core::runtime::fail(format_args!("{message}")),
    }
}
