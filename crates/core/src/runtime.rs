//! Starting and ending MPI in a process.
//!
//! The world model (`MPI_Init`) happens once. It is one user of the library among others, such as sessions, which are
//! counted: the first joins the job, and the last tells the launcher that the process may exit.

use crate::comm::Comm;
use crate::pt2pt::SendBuffer;
use crate::{Error, PeerId, Result, dynamic, engine, ensure, error};
use rankwire_job::Job;
use rankwire_os::{fence, host, lifetime, thread};
use std::fmt;
use std::io::Write;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThreadLevel {
    Single,
    Funneled,
    Serialized,
    Multiple,
}

struct World {
    comm: Arc<Comm>,
    comm_self: Arc<Comm>,
    level: ThreadLevel,
    main_thread: usize,
}

const BEFORE: u8 = 0;
const RUNNING: u8 = 1;
const FINALIZED: u8 = 2;

static JOB: OnceLock<Job> = OnceLock::new();
static USERS: Mutex<usize> = Mutex::new(0);
/// The highest level that any user has asked for.
static LEVEL: AtomicU8 = AtomicU8::new(0);
static WORLD: OnceLock<World> = OnceLock::new();
static PHASE: AtomicU8 = AtomicU8::new(BEFORE);

fn users() -> MutexGuard<'static, usize> {
    USERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Counts one more user of the library. Every level is granted.
pub fn acquire(level: ThreadLevel) -> Result<&'static Job> {
    let mut users = users();
    if *users == 0 {
        match JOB.get() {
            Some(job) => job.resume(),
            None => {
                // Before joining, which may start threads.
                fence::heavy_is_allowed();
                let job = Job::join().map_err(|cause| error!(Other, "{cause}"))?;
                JOB.get_or_init(|| job);
            }
        }
        engine::start(job())?;
        crate::fault::start(job())?;
        engine::start_progress_thread()?;
    }
    *users += 1;
    LEVEL.fetch_max(level as u8, Relaxed);
    Ok(job())
}

/// Counts one user less. If all ranks have just `met`, they need nothing more from this one.
pub fn release(met: bool) {
    let mut users = users();
    *users -= 1;
    if *users == 0 {
        engine::guests::settle(|peer| if peer.0 < job().size() { !met } else { !dynamic::has_ended(peer) });
        engine::network::part();
        dynamic::say_farewell();
        engine::stop_progress_thread();
        job().finalize();
    }
}

/// Checks that the library is in use, for calls that name no object which would prove it.
pub fn require_running() -> Result<()> {
    if *users() == 0 { Err(not_running()) } else { Ok(()) }
}

pub fn init(level: ThreadLevel) -> Result<()> {
    ensure!(!is_finalized(), Other, "MPI cannot be initialised again after MPI_Finalize; sessions can");
    ensure!(!is_initialized(), Other, "MPI is initialised already");
    let job = acquire(level)?;
    let (comm, comm_self) = (Comm::world(job.id(), job.rank(), job.size()), Comm::single(job.id(), PeerId(job.rank())));
    WORLD.get_or_init(|| World { comm, comm_self, level, main_thread: thread::identity() });
    // Pairs with the load in `running`.
    PHASE.store(RUNNING, Release);
    dynamic::meet_parents(world()?).inspect_err(crate::fault::fail_alone)
}

pub fn finalize() -> Result<()> {
    let world = running()?;
    // The delete functions of MPI_COMM_SELF are the standard's way to clean up while all of MPI still works.
    let cleared = [&world.comm_self, &world.comm].map(|comm| comm.attributes().clear(comm.handle()));
    for buffer in world.comm.send_buffers().chain(world.comm_self.send_buffers()).chain([SendBuffer::of_process()]) {
        buffer.detach();
    }
    // Past this, every rank has received all that it wants.
    engine::stall::set_finalizing(*users() == 1);
    let met = crate::fault::last_barrier(&world.comm);
    engine::stall::set_finalizing(false);
    PHASE.store(FINALIZED, Release);
    release(true);
    cleared.into_iter().chain([met]).collect()
}

pub fn is_initialized() -> bool {
    PHASE.load(Acquire) != BEFORE
}

pub fn is_finalized() -> bool {
    PHASE.load(Acquire) == FINALIZED
}

#[inline(always)]
fn running() -> Result<&'static World> {
    WORLD.get().filter(|_| PHASE.load(Acquire) == RUNNING).ok_or_else(not_running)
}

#[cold]
fn not_running() -> Error {
    error!(Other, "called {}", if is_finalized() { "after MPI_Finalize" } else { "before MPI_Init" })
}

#[inline(always)]
pub fn world() -> Result<&'static Arc<Comm>> {
    Ok(&running()?.comm)
}

#[inline(always)]
pub fn comm_self() -> Result<&'static Arc<Comm>> {
    Ok(&running()?.comm_self)
}

/// The job, once the library has had a user.
pub fn job() -> &'static Job {
    JOB.get().expect("objects exist only after the job was joined")
}

/// The job, if the library has had a user.
pub fn joined_job() -> Option<&'static Job> {
    JOB.get()
}

/// The highest level in use.
pub fn thread_level() -> ThreadLevel {
    use ThreadLevel::{Funneled, Multiple, Serialized, Single};
    [Single, Funneled, Serialized, Multiple][usize::from(LEVEL.load(Relaxed))]
}

/// The level that `init` was asked for.
pub fn world_thread_level() -> Result<ThreadLevel> {
    Ok(running()?.level)
}

pub fn is_main_thread() -> Result<bool> {
    Ok(running()?.main_thread == thread::identity())
}

/// Prints a line on standard error that says which process speaks.
pub fn report(message: fmt::Arguments<'_>) {
    let who = JOB.get().map(|job| format!("rank {} on {}: ", job.rank(), host::name())).unwrap_or_default();
    // In one write, so that lines of several threads do not mix. There is nowhere to report a failure.
    let _ = std::io::stderr().write_all(format!("rankwire: {who}{message}\n").as_bytes());
}

/// Ends the whole job with this exit code.
pub fn abort(code: i32) -> ! {
    if let Some(job) = JOB.get() {
        job.abort(code);
    }
    lifetime::flush_c_streams();
    lifetime::exit_at_once(rankwire_job::exit_status(code))
}

/// Ends the job over something that no call can return.
#[cold]
pub fn fail(message: fmt::Arguments<'_>) -> ! {
    report(message);
    abort(1)
}
