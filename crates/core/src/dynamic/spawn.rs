//! Starting a job from within another.
//!
//! The launcher starts it. Its ranks accept on a port during `MPI_Init`, whose name is the launcher's answer to the
//! parents' root, and the parents connect to that.

use std::env;
use std::ffi::OsString;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rankwire_job::service::{self, Parents, Program, Service};

use super::port;
use crate::collective::{self, Barrier};
use crate::comm::Comm;
use crate::info::Info;
use crate::{Rank, Result, ensure, error, runtime};

static PARENT: Mutex<Option<Arc<Comm>>> = Mutex::new(None);

fn parent_cell() -> MutexGuard<'static, Option<Arc<Comm>>> {
    PARENT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The intercommunicator to the processes that spawned this one, until it is freed.
pub fn parent() -> Result<Option<Arc<Comm>>> {
    runtime::require_running().map(|()| parent_cell().clone())
}

/// To be called when the program frees any communicator.
pub fn forget_parent(comm: &Arc<Comm>) {
    if comm.is_inter() {
        parent_cell().take_if(|parent| Arc::ptr_eq(parent, comm));
    }
}

/// One command of a spawn, with what its hints say.
pub fn program(command: OsString, arguments: Vec<OsString>, count: i32, info: Option<&Info>) -> Result<Program> {
    ensure!(!command.is_empty(), Arg, "the command is empty");
    ensure!(count >= 0, Arg, "maxprocs is {count}");
    let hint = |keys: &[&str]| keys.iter().find_map(|key| info?.get(key)).filter(|value| !value.trim().is_empty());
    Ok(Program {
        words: [command].into_iter().chain(arguments).collect(),
        count: count as u32,
        hosts: hint(&["host", "hosts", "add-host"]),
        host_file: hint(&["hostfile", "machinefile", "add-hostfile"]).map(Into::into),
        folder: hint(&["wdir"]).map(Into::into),
        path: hint(&["path"]).map(Into::into),
        variables: hint(&["env"]).iter().flat_map(|lines| lines.lines()).map(Into::into).collect(),
    })
}

impl Comm {
    /// `MPI_Comm_spawn_multiple`. Only the root calls `programs`. Either all processes start, or none is left.
    pub fn spawn(self: &Arc<Self>, root: i32, programs: impl FnOnce() -> Result<Vec<Program>>) -> Result<Arc<Self>> {
        self.meet(self.check_root(root)?, || {
            let programs = programs()?;
            ensure!(programs.iter().any(|program| program.count > 0), Arg, "no process is asked for");
            let folder =
                env::current_dir().map_err(|cause| error!(Spawn, "cannot tell the current folder: {cause}"))?;
            let request = Service::Spawn { programs, folder: folder.into(), environment: env::vars_os().collect() };
            let name = runtime::job().request(request).map_err(|cause| error!(Spawn, "{cause}"))?;
            port::connect(&name, None)
        })
    }
}

/// The children's half, which does nothing in a job that was not spawned.
pub(crate) fn meet_parents(world: &Arc<Comm>) -> Result<()> {
    let job = runtime::job();
    let Some(parents) = Parents::of(job.id()) else { return Ok(()) };
    // Until the port is named, a rank that fails to get this far is an error that the parents can handle.
    collective::run(world, &Barrier)?;
    let parent = world.meet(Rank(0), || {
        let name = port::open_on(parents == Parents::OnAnotherHost)?;
        job.put(service::PORT_KEY, name.as_bytes()).map_err(|cause| error!(Spawn, "{cause}"))?;
        let line = port::accept(&name, crate::fault::deadline_for_parents());
        port::close(&name).and(line)
    })?;
    parent.set_name("MPI_COMM_PARENT");
    *parent_cell() = Some(parent);
    Ok(())
}
