//! Performance variables and their sessions.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rankwire_core::tool::performance::{self, Probe, VARIABLES, Variable};

use super::{
    Length, NO_ENUMERATION, Room, comm_at, counted, describe, find, issue, locked, named, nth, valid, withdraw,
};
use crate::prelude::*;

/// `MPI_T_PVAR_ALL_HANDLES`
const ALL: usize = 1;

#[derive(Default)]
struct Session(Mutex<BTreeMap<usize, Arc<Probe>>>);

fn class_of(variable: &Variable) -> i32 {
    match variable.class() {
        performance::Class::Level => constants::T_PVAR_CLASS_LEVEL,
        performance::Class::HighWatermark => constants::T_PVAR_CLASS_HIGHWATERMARK,
        performance::Class::Counter => constants::T_PVAR_CLASS_COUNTER,
        performance::Class::Aggregate => constants::T_PVAR_CLASS_AGGREGATE,
    }
}

fn session(handle: Result<usize>) -> Result<Arc<Session>> {
    find(handle.unwrap_or(0)).map_err(|error| match error.class() {
        Class::ToolInvalidHandle => error!(ToolInvalidSession, "no such session"),
        _ => error,
    })
}

fn probe(session: &Session, handle: Result<usize>) -> Result<Arc<Probe>> {
    let probe = handle.ok().and_then(|handle| locked(&session.0).get(&handle).cloned());
    probe.ok_or_else(|| error!(ToolInvalidHandle, "the session has no such handle"))
}

/// Acts on one handle, or on all of the session's that are not continuous.
fn each(pe_session: Result<usize>, handle: Result<usize>, act: fn(&Probe) -> Result<()>) -> Result<()> {
    let session = session(pe_session)?;
    if !matches!(handle, Ok(ALL)) {
        return act(&*probe(&session, handle)?);
    }
    locked(&session.0).values().filter(|probe| !probe.variable.is_continuous()).try_for_each(|probe| act(probe))
}

pub fn t_pvar_get_num() -> Result<usize> {
    counted(VARIABLES.len())
}

pub fn t_pvar_get_index(name: Result<String>, var_class: i32) -> Result<usize> {
    named(name, |name| VARIABLES.iter().position(|it| it.name == name && class_of(it) == var_class))
}

#[allow(clippy::type_complexity, reason = "the standard chooses the outputs")]
pub fn t_pvar_get_info(
    pvar_index: i32,
    name: TextOut,
    name_len: Length,
    desc: TextOut,
    desc_len: Length,
) -> Result<(i32, i32, Handle, usize, i32, bool, bool, bool)> {
    let variable = nth(VARIABLES, pvar_index)?;
    describe(name, name_len, variable.name)?;
    describe(desc, desc_len, variable.description)?;
    let bind = if variable.is_bound() { constants::T_BIND_MPI_COMM } else { constants::T_BIND_NO_OBJECT };
    let (verbosity, datatype) = (constants::T_VERBOSITY_USER_BASIC, handles::UNSIGNED_LONG_LONG);
    let continuous = variable.is_continuous();
    Ok((verbosity, class_of(variable), datatype, NO_ENUMERATION, bind, continuous, continuous, !continuous))
}

pub fn t_pvar_session_create() -> Result<usize> {
    issue(|_| Session::default())
}

pub fn t_pvar_session_free(pe_session: Result<InOut<usize>>) -> Result<()> {
    let handle = valid(pe_session)?;
    session(handle.get())?;
    withdraw::<Session>(handle.get()?)?;
    handle.set(0)
}

pub fn t_pvar_handle_alloc(
    caller: &'static Caller,
    pe_session: Result<usize>,
    pvar_index: i32,
    obj_handle: usize,
) -> Result<(usize, usize)> {
    let (session, variable) = (session(pe_session)?, nth(VARIABLES, pvar_index)?);
    let comm = variable.is_bound().then(|| comm_at(caller, obj_handle)).transpose()?;
    let (handle, probe) = (super::interface()?.number(), Arc::new(Probe::new(variable, comm.as_deref())));
    locked(&session.0).insert(handle, probe.clone());
    Ok((handle, probe.count()))
}

pub fn t_pvar_handle_free(pe_session: Result<usize>, handle: Result<InOut<usize>>) -> Result<()> {
    let (session, handle) = (session(pe_session)?, valid(handle)?);
    probe(&session, handle.get())?;
    locked(&session.0).remove(&handle.get()?);
    handle.set(0)
}

pub fn t_pvar_start(pe_session: Result<usize>, handle: Result<usize>) -> Result<()> {
    each(pe_session, handle, Probe::start)
}

pub fn t_pvar_stop(pe_session: Result<usize>, handle: Result<usize>) -> Result<()> {
    each(pe_session, handle, Probe::stop)
}

pub fn t_pvar_reset(pe_session: Result<usize>, handle: Result<usize>) -> Result<()> {
    each(pe_session, handle, |probe| probe.reset().map(drop))
}

pub fn t_pvar_read(pe_session: Result<usize>, handle: Result<usize>, buf: Address) -> Result<()> {
    let probe = probe(&*session(pe_session)?, handle)?;
    // SAFETY: the caller was told this type and count.
    Room::at(buf).map(|room| unsafe { room.write(&probe.read()) })
}

pub fn t_pvar_readreset(pe_session: Result<usize>, handle: Result<usize>, buf: Address) -> Result<()> {
    let (probe, room) = (probe(&*session(pe_session)?, handle)?, Room::at(buf)?);
    // SAFETY: the caller was told this type and count.
    probe.reset().map(|values| unsafe { room.write(&values) })
}

pub fn t_pvar_write(pe_session: Result<usize>, handle: Result<usize>, buf: Address) -> Result<()> {
    let (probe, room) = (probe(&*session(pe_session)?, handle)?, Room::at(buf)?);
    // SAFETY: the caller was told this type and count.
    probe.write((0..probe.count()).map(|index| unsafe { room.read(index) }).collect()).map(drop)
}
