//! A process's membership of its job.

use std::fs::File;
use std::io::BufReader;
use std::os::fd::{AsFd, BorrowedFd};

use rankwire_os::lifetime;

use crate::control::Departure;
use crate::manager::{self, Manager, Membership, sponsor};
use crate::service::Service;
use crate::{Context, Place, Result, Secret, fail, frame, settings};

/// The job as one rank sees it. A process joins once, and keeps this until it exits.
pub struct Job(Membership);

impl Job {
    /// Joins the job that this process was started in, by whichever launcher, or makes it a job of its own.
    /// Under `mpirun` this costs one round trip and waits for no other rank.
    pub fn join() -> Result<Self> {
        settings::load()?;
        manager::join().map(Self)
    }

    /// Random, so that no two jobs have the same.
    pub fn id(&self) -> u64 {
        self.0.description.id
    }

    pub fn rank(&self) -> u32 {
        self.0.rank
    }

    pub fn size(&self) -> u32 {
        self.0.description.size
    }

    /// Which of the programs on the launcher's command line this rank runs.
    pub fn app_number(&self) -> u32 {
        self.0.app_number
    }

    /// How many processes there is room for.
    pub fn universe_size(&self) -> u32 {
        self.0.description.universe_size
    }

    /// Ranks with the same number share [`Self::node_memory`]. The numbers may have gaps.
    pub fn node_of(&self, rank: u32) -> u32 {
        self.0.description.nodes.node_of(rank)
    }

    /// The ranks of this node, ascending.
    pub fn local_ranks(&self) -> &[u32] {
        &self.0.description.local_ranks
    }

    /// Where the rank at this index of [`Self::local_ranks`] runs.
    pub fn place_of(&self, local_index: u32) -> Place {
        self.0.description.places[local_index as usize]
    }

    /// Whether this node has more ranks than usable CPUs.
    pub fn crowded(&self) -> bool {
        self.0.description.crowded
    }

    /// A file in memory, at first empty, that the job's ranks on this node share.
    pub fn node_memory(&self) -> BorrowedFd<'_> {
        self.0.memory.as_fd()
    }

    pub fn secret(&self) -> &Secret {
        &self.0.description.secret
    }

    /// Publishes a value, once for each key. Keys are short words.
    pub fn put(&self, key: &str, value: &[u8]) -> Result<()> {
        self.0.manager.put(key, value)
    }

    /// Makes what was put available to [`Self::get`]. All ranks must call it, as some launchers need a barrier for
    /// that; under `mpirun` it does nothing.
    pub fn commit(&self) -> Result<()> {
        self.0.manager.commit()
    }

    /// What `rank` put under `key`. Waits until it has done so, and fails if it ends first.
    pub fn get(&self, rank: u32, key: &str) -> Result<Vec<u8>> {
        self.0.manager.get(rank, key)
    }

    /// The processes that end, each as it does. `None` unless our own `mpirun` started the job.
    pub fn departures(&self) -> Result<Option<impl Iterator<Item = Departure> + Send + use<>>> {
        let socket = self.0.manager.watch()?.map(|socket| BufReader::new(File::from(socket)));
        Ok(socket.map(|mut socket| std::iter::from_fn(move || frame::read(&mut socket).ok())))
    }

    /// Asks `mpirun` for a service. A process that another launcher started, or none, gets an `mpirun` of its own.
    pub fn request(&self, service: Service) -> Result<String> {
        let answer = match self.0.manager.request(&service) {
            Some(answer) => answer,
            None if self.size() > 1 && !matches!(service, Service::Spawn { .. }) => {
                fail!("under this launcher, names need the setting \"name_folder\"")
            }
            None => sponsor::get()?.request(&service).context("mpirun has no services")?,
        };
        Ok(String::from_utf8_lossy(&answer?).into_owned())
    }

    fn managers(&self) -> impl Iterator<Item = &dyn Manager> {
        sponsor::running().into_iter().chain([&*self.0.manager])
    }

    /// Ends every rank of the job.
    pub fn abort(&self, code: i32) -> ! {
        lifetime::flush_c_streams();
        self.managers().for_each(|manager| manager.abort(code));
        lifetime::exit_at_once(exit_status(code))
    }

    /// Tells the launcher that this process may now exit without harm to the others.
    pub fn finalize(&self) {
        self.managers().for_each(Manager::finalize);
    }

    /// Tells our own launcher how a thread that has long been waiting stands.
    pub fn pulse(&self, thread: u64, pulse: crate::stall::Pulse) {
        self.0.manager.pulse(thread, pulse);
    }

    /// Takes back [`Self::finalize`], when MPI is initialised again.
    pub fn resume(&self) {
        self.managers().for_each(Manager::resume);
    }
}

/// The exit status for an abort with `code`: its low byte, unless that would turn a failure into a success.
pub fn exit_status(code: i32) -> u8 {
    if code != 0 && code as u8 == 0 { 1 } else { code as u8 }
}
