//! The parts of a machine that processes share, under the names that hwloc has made customary.

use rankwire_os::topology::{self, Level};

use crate::info::Info;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// The processes that can share memory.
    Node,
    Cpus(Level),
}

const SCHEME: &str = "hwloc://";

/// From the largest to the smallest, each with its proper name first.
const NAMES: [(Resource, &[&str]); 8] = [
    (Resource::Node, &["Machine", "mpi_shared_memory", "node", "host", "board"]),
    (Resource::Cpus(Level::Package), &["Package", "socket"]),
    (Resource::Cpus(Level::Numa), &["NUMANode", "numa"]),
    (Resource::Cpus(Level::L3), &["L3Cache", "l3"]),
    (Resource::Cpus(Level::L2), &["L2Cache", "l2"]),
    (Resource::Cpus(Level::L1), &["L1Cache", "l1dcache", "l1"]),
    (Resource::Cpus(Level::Core), &["Core"]),
    (Resource::Cpus(Level::Thread), &["PU", "hwthread"]),
];

/// From the largest to the smallest.
pub fn resources() -> impl Iterator<Item = Resource> {
    NAMES.iter().map(|&(resource, _)| resource)
}

/// `MPI_Get_hw_resource_info`: for each resource, whether this process is confined to one instance of it.
pub fn describe() -> Info {
    resources().map(|resource| (resource.name(), resource.instance().is_some())).collect()
}

impl Resource {
    /// Takes a name in any case, with or without `hwloc://`.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase();
        let bare = name.strip_prefix(SCHEME).unwrap_or(&name);
        let found = NAMES.iter().find(|(_, names)| names.iter().any(|known| known.eq_ignore_ascii_case(bare)));
        found.map(|&(resource, _)| resource)
    }

    pub fn name(self) -> String {
        let (_, names) = NAMES.iter().find(|&&(resource, _)| resource == self).expect("every resource has a name");
        format!("{SCHEME}{}", names[0])
    }

    /// The number, within this node, of the one instance that the calling thread can run on.
    pub fn instance(self) -> Option<u32> {
        let Self::Cpus(level) = self else { return Some(0) };
        let cpus = topology::usable_cpus().ok()?;
        let first = cpus.first()?[level as usize];
        cpus.iter().all(|cpu| cpu[level as usize] == first).then_some(first)
    }
}
