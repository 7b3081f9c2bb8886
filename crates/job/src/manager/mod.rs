//! The process managers that a rank can talk to, and how it tells which one started it.

mod alone;
mod daemon;
mod foreign;
mod pmi;
mod pmix;
pub mod sponsor;

use std::env;
use std::os::fd::OwnedFd;

use crate::service::Service;
use crate::stall::Pulse;
use crate::{Description, Result, control, fail};

/// See the methods of [`crate::Job`] with the same names.
pub trait Manager: Send + Sync {
    fn put(&self, key: &str, value: &[u8]) -> Result<()>;
    fn get(&self, rank: u32, key: &str) -> Result<Vec<u8>>;
    fn commit(&self) -> Result<()> {
        Ok(())
    }
    /// `None` unless the launcher is our own.
    fn request(&self, _service: &Service) -> Option<Result<Vec<u8>>> {
        None
    }
    fn abort(&self, _code: i32) {}
    fn finalize(&self) {}
    fn resume(&self) {}
    fn pulse(&self, _thread: u64, _pulse: Pulse) {}
    /// The socket on which departures arrive, if this manager tells of them.
    fn watch(&self) -> Result<Option<OwnedFd>> {
        Ok(None)
    }
}

pub struct Membership {
    pub rank: u32,
    pub app_number: u32,
    pub description: Description,
    pub memory: OwnedFd,
    pub manager: Box<dyn Manager>,
}

pub fn join() -> Result<Membership> {
    // Our launcher removes the variables of any outer one, so if those are set, they are an inner one's.
    if let Some(start) = pmi::connect()?.map_or_else(pmix::connect, |start| Ok(Some(start)))? {
        return foreign::join(start);
    }
    if let Ok(address) = env::var(control::VARIABLE) {
        return daemon::join(&address);
    }
    refuse_unknown_launcher()?;
    alone::join()
}

/// A process that is one of several must not run as rank 0 of 1: each would do all the work, and overwrite the
/// others' results.
fn refuse_unknown_launcher() -> Result<()> {
    const USE_MPIRUN: &str = "start it with Rankwire's mpirun";
    let signs = [
        ("SLURM_STEP_NUM_TASKS", "give srun --mpi=pmix or --mpi=pmi2, or start it with Rankwire's mpirun"),
        ("OMPI_COMM_WORLD_SIZE", USE_MPIRUN),
        ("PMI_SIZE", USE_MPIRUN),
        ("MV2_COMM_WORLD_SIZE", USE_MPIRUN),
        ("FLUX_JOB_SIZE", "give flux run -o pmi=simple"),
        ("PALS_LOCAL_SIZE", "give mpiexec --pmi=pmix"),
        ("JSM_NAMESPACE_SIZE", USE_MPIRUN),
    ];
    for (variable, advice) in signs {
        if let Some(size @ 2..) = env::var(variable).ok().and_then(|size| size.parse::<u32>().ok()) {
            fail!(
                "this process is one of several ({variable}={size}), but its launcher offers no way to reach the \
                 others: {advice}; to run it on its own, unset {variable}"
            );
        }
    }
    Ok(())
}
