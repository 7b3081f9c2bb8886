//! Sessions, and communicators made from their groups.

use rankwire_core::comm::Comm;
use rankwire_core::errhandler::Errhandler;
use rankwire_core::group::Group;
use rankwire_core::request::Request;
use rankwire_core::session::{PROCESS_SETS, Session};

use super::comm::hinted;
use super::send_buffer::{attach, detach};
use crate::prelude::*;

impl Object for Session {
    object!(Session);
}

/// The standard has no default here, but MPICH and Open MPI take the null handle, and programs pass it.
fn or_fatal(errhandler: Option<&Arc<Errhandler>>) -> Arc<Errhandler> {
    errhandler.unwrap_or(Errhandler::fatal()).clone()
}

pub fn session_init(info: Option<&Info>, errhandler: Option<&Arc<Errhandler>>) -> Result<Arc<Session>> {
    Session::open(info, or_fatal(errhandler))
}

pub fn session_finalize(session: Owned<Session>) -> Result<()> {
    session.close();
    session.free()
}

pub fn session_get_info(session: &Session) -> Arc<Info> {
    Arc::new(session.info())
}

pub fn session_get_num_psets(_session: &Session) -> usize {
    PROCESS_SETS.len()
}

pub fn session_get_nth_pset(_session: &Session, n: usize, pset_len: InOut<usize>, pset_name: TextOut) -> Result<()> {
    ensure!(n < PROCESS_SETS.len(), Arg, "there is no process set {n} among the {}", PROCESS_SETS.len());
    ensure!(pset_len.get()? == 0 || !pset_name.is_null(), Arg, "pset_name is a null pointer");
    pset_name.set_sized(PROCESS_SETS[n].0, pset_len)
}

pub fn session_get_pset_info(session: &Arc<Session>, pset_name: String) -> Result<Arc<Info>> {
    Ok(Arc::new(Info::from_iter([("mpi_size", session.group(&pset_name)?.size())])))
}

pub fn group_from_session_pset(session: &Arc<Session>, pset_name: String) -> Result<Group> {
    session.group(&pset_name)
}

/// Makes a communicator that has no parent to take its error handler from.
fn with_handler(
    info: Option<&Info>,
    errhandler: Option<&Arc<Errhandler>>,
    make: impl FnOnce() -> Result<Option<Arc<Comm>>>,
) -> Result<Option<Arc<Comm>>> {
    let errhandler = or_fatal(errhandler);
    errhandler.check_for(Kind::Comm)?;
    Ok(make()?.map(|comm| hinted(comm, info)).inspect(|comm| comm.errhandler().set(errhandler)))
}

pub fn comm_create_from_group(
    group: &Group,
    stringtag: String,
    info: Option<&Info>,
    errhandler: Option<&Arc<Errhandler>>,
) -> Result<Option<Arc<Comm>>> {
    with_handler(info, errhandler, || Comm::from_group(group, &stringtag))
}

pub fn intercomm_create_from_groups(
    local_group: &Group,
    local_leader: i32,
    remote_group: Result<&Group>,
    remote_leader: i32,
    stringtag: String,
    info: Option<&Info>,
    errhandler: Option<&Arc<Errhandler>>,
) -> Result<Option<Arc<Comm>>> {
    if local_group.size() == 0 || remote_group.as_ref().is_ok_and(|remote| remote.size() == 0) {
        return Ok(None);
    }
    let other_leader = || remote_group.and_then(|remote| Ok(remote.peer(remote.check_rank(remote_leader)?)));
    with_handler(info, errhandler, || {
        Comm::between_groups(local_group, local_leader, &stringtag, other_leader).map(Some)
    })
}

pub fn session_attach_buffer(session: &Session, buffer: Address, size: Result<usize>) -> Result<()> {
    attach(session.send_buffer(), buffer, size)
}

pub fn session_detach_buffer(session: &Session) -> (Address, OrUndefined<usize>) {
    detach(session.send_buffer())
}

pub fn session_flush_buffer(session: &Session) {
    session.send_buffer().flush();
}

pub fn session_iflush_buffer(session: Handle) -> Result<Request> {
    Ok(lookup::<Session>(session)?.send_buffer().start_flush(session))
}
