//! Error classes, codes, strings and handlers.

use rankwire_core::errhandler::Errhandler;
use rankwire_core::error_codes;

use crate::prelude::*;
use crate::raise::{handler_of, invoke, latest_message};

impl Object for Errhandler {
    object!(Errhandler);

    fn predefined(handle: Handle) -> Result<Option<&'static Arc<Self>>> {
        Ok(match handle {
            handles::ERRORS_ARE_FATAL => Some(Self::fatal()),
            handles::ERRORS_ABORT => Some(Self::abort()),
            handles::ERRORS_RETURN => Some(Self::returning()),
            _ => None,
        })
    }
}

pub fn error_class(errorcode: i32) -> Result<i32> {
    error_codes::class_of(errorcode)
}

/// Calls return bare classes, since programs compare them with `==`. The details go into the string.
pub fn error_string(errorcode: i32, string: TextOut) -> Result<usize> {
    let meaning = error_codes::string_of(errorcode)?;
    match latest_message(errorcode).filter(|_| errorcode < constants::ERR_LASTCODE) {
        Some(message) => string.set(&format!("{meaning} (most recently in {message})")),
        None => string.set(&meaning),
    }
}

pub fn add_error_class() -> i32 {
    error_codes::add_class()
}

pub fn add_error_code(errorclass: i32) -> Result<i32> {
    error_codes::add_code(errorclass)
}

pub fn add_error_string(errorcode: i32, string: String) -> Result<()> {
    let fits = string.len() < constants::MAX_ERROR_STRING as usize;
    ensure!(fits, Arg, "a string of {} characters is longer than MPI_MAX_ERROR_STRING allows", string.len());
    error_codes::add_string(errorcode, string)
}

pub fn remove_error_class(errorclass: i32) -> Result<()> {
    error_codes::remove_class(errorclass)
}

pub fn remove_error_code(errorcode: i32) -> Result<()> {
    error_codes::remove_code(errorcode)
}

pub fn remove_error_string(errorcode: i32) -> Result<()> {
    error_codes::remove_string(errorcode)
}

pub fn errhandler_free(errhandler: Owned<Errhandler>) -> Result<()> {
    errhandler.release()
}

fn create(kind: Kind, function: Callback) -> Arc<Errhandler> {
    Arc::new(Errhandler::User(kind, Box::new(move |object, code| function.handle_error(kind, object, code))))
}

fn get(kind: Kind, object: Handle) -> Result<Arc<Errhandler>> {
    Ok(handler_of(kind, object)?.get())
}

fn set(kind: Kind, object: Handle, errhandler: Arc<Errhandler>) -> Result<()> {
    errhandler.check_for(kind)?;
    handler_of(kind, object)?.set(errhandler);
    Ok(())
}

fn call(kind: Kind, object: Handle, code: i32) -> Result<()> {
    let meaning = error_codes::string_of(code).unwrap_or_default();
    let message = format!("the program called the {}'s error handler with code {code}: {meaning}", kind.noun());
    invoke(&*get(kind, object)?, object, code, &message);
    Ok(())
}

pub fn comm_create_errhandler(comm_errhandler_fn: Callback) -> Arc<Errhandler> {
    create(Kind::Comm, comm_errhandler_fn)
}

pub fn comm_get_errhandler(comm: Handle) -> Result<Arc<Errhandler>> {
    get(Kind::Comm, comm)
}

pub fn comm_set_errhandler(comm: Handle, errhandler: Arc<Errhandler>) -> Result<()> {
    set(Kind::Comm, comm, errhandler)
}

pub fn comm_call_errhandler(comm: Handle, errorcode: i32) -> Result<()> {
    call(Kind::Comm, comm, errorcode)
}

pub fn file_create_errhandler(file_errhandler_fn: Callback) -> Arc<Errhandler> {
    create(Kind::File, file_errhandler_fn)
}

pub fn file_get_errhandler(file: Handle) -> Result<Arc<Errhandler>> {
    get(Kind::File, file)
}

pub fn file_set_errhandler(file: Handle, errhandler: Arc<Errhandler>) -> Result<()> {
    set(Kind::File, file, errhandler)
}

pub fn file_call_errhandler(fh: Handle, errorcode: i32) -> Result<()> {
    call(Kind::File, fh, errorcode)
}

pub fn session_create_errhandler(session_errhandler_fn: Callback) -> Arc<Errhandler> {
    create(Kind::Session, session_errhandler_fn)
}

pub fn session_get_errhandler(session: Handle) -> Result<Arc<Errhandler>> {
    get(Kind::Session, session)
}

pub fn session_set_errhandler(session: Handle, errhandler: Arc<Errhandler>) -> Result<()> {
    set(Kind::Session, session, errhandler)
}

pub fn session_call_errhandler(session: Handle, errorcode: i32) -> Result<()> {
    call(Kind::Session, session, errorcode)
}

pub fn win_create_errhandler(win_errhandler_fn: Callback) -> Arc<Errhandler> {
    create(Kind::Win, win_errhandler_fn)
}

pub fn win_get_errhandler(win: Handle) -> Result<Arc<Errhandler>> {
    get(Kind::Win, win)
}

pub fn win_set_errhandler(win: Handle, errhandler: Arc<Errhandler>) -> Result<()> {
    set(Kind::Win, win, errhandler)
}

pub fn win_call_errhandler(win: Handle, errorcode: i32) -> Result<()> {
    call(Kind::Win, win, errorcode)
}
