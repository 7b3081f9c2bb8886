//! The processors that this process may use, and how they are grouped.

use std::collections::HashMap;
use std::path::Path;
use std::{fs, io};

/// Groups of hardware threads, from the largest to the smallest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Package,
    Numa,
    L3,
    L2,
    L1,
    Core,
    Thread,
}

/// A hardware thread: for each [`Level`], the lowest CPU number in its group.
pub type Cpu = [u32; 7];

/// CPU numbers above this are taken for mistakes.
const MAX_CPU: u32 = 1 << 16;

/// The CPUs in this process's affinity mask, ordered so that every group is contiguous.
pub fn usable_cpus() -> io::Result<Vec<Cpu>> {
    Ok(describe(Path::new("/sys/devices/system"), &affinity()?))
}

/// Reads each group's list once, not once for every member. What `system` does not tell is guessed: one package,
/// and cores that share nothing.
fn describe(system: &Path, cpus: &[u32]) -> Vec<Cpu> {
    let read = |path: String| parse_list(&fs::read_to_string(system.join(path)).ok()?);
    let mut leaders: [HashMap<u32, u32>; 6] = Default::default();
    let record = |leaders: &mut HashMap<u32, u32>, members: Vec<u32>| {
        leaders.extend(members.iter().map(|&member| (member, members[0])));
    };
    for node in read("node/has_cpu".into()).unwrap_or_default() {
        record(&mut leaders[Level::Numa as usize], read(format!("node/node{node}/cpulist")).unwrap_or_default());
    }
    // The kernel lists caches from the innermost, with the instruction cache at index 1.
    let lists = [
        (Level::Package, "topology/core_siblings_list"),
        (Level::L3, "cache/index3/shared_cpu_list"),
        (Level::L2, "cache/index2/shared_cpu_list"),
        (Level::L1, "cache/index0/shared_cpu_list"),
        (Level::Core, "topology/thread_siblings_list"),
    ];
    for (level, file) in lists {
        for cpu in cpus {
            if !leaders[level as usize].contains_key(cpu) {
                let Some(members) = read(format!("cpu/cpu{cpu}/{file}")) else { break };
                record(&mut leaders[level as usize], members);
            }
        }
    }
    let describe_one = |&cpu: &u32| {
        let leader = |level: Level, guess: u32| leaders[level as usize].get(&cpu).copied().unwrap_or(guess);
        let (package, core) = (leader(Level::Package, 0), leader(Level::Core, cpu));
        let (numa, l3) = (leader(Level::Numa, package), leader(Level::L3, package));
        [package, numa, l3, leader(Level::L2, core), leader(Level::L1, core), core, cpu]
    };
    let mut described: Vec<Cpu> = cpus.iter().map(describe_one).collect();
    described.sort_unstable();
    described
}

/// Reads a list such as `0-3,8`.
pub fn parse_list(text: &str) -> Option<Vec<u32>> {
    let mut numbers = Vec::new();
    for part in text.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let (first, last): (u32, u32) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
        if first > last || last > MAX_CPU || numbers.len() > MAX_CPU as usize {
            return None;
        }
        numbers.extend(first..=last);
    }
    Some(numbers)
}

const WORD: u32 = libc::c_ulong::BITS;

/// The numbers of the CPUs that the calling thread may run on.
pub fn affinity() -> io::Result<Vec<u32>> {
    let mut words: Vec<libc::c_ulong> = vec![0; (MAX_CPU / WORD) as usize];
    // SAFETY: the mask is writable for the size given.
    if unsafe { libc::sched_getaffinity(0, size_of_val(&words[..]), words.as_mut_ptr().cast()) } != 0 {
        return Err(io::Error::last_os_error());
    }
    let used = (0..).zip(words).filter(|&(_, word)| word != 0);
    Ok(used
        .flat_map(|(at, word)| (0..WORD).filter(move |bit| word >> bit & 1 == 1).map(move |bit| at * WORD + bit))
        .collect())
}

/// A set of CPUs in the kernel's form. It has no limit of 1,024, unlike `cpu_set_t`.
pub struct Mask(Vec<libc::c_ulong>);

impl Mask {
    pub fn new(cpus: &[u32]) -> Self {
        let mut words = vec![0; cpus.iter().max().map_or(0, |last| last / WORD) as usize + 1];
        for cpu in cpus {
            words[(cpu / WORD) as usize] |= 1 << (cpu % WORD);
        }
        Self(words)
    }

    /// Confines the calling thread to these CPUs. Safe between `fork` and `exec`.
    pub fn bind(&self) -> io::Result<()> {
        // SAFETY: the mask is readable for the size given.
        let result = unsafe { libc::sched_setaffinity(0, size_of_val(&self.0[..]), self.0.as_ptr().cast()) };
        if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

/// Where a process's memory comes from, if not from wherever it first touches it.
pub struct MemoryPolicy {
    mode: libc::c_int,
    nodes: Mask,
}

impl MemoryPolicy {
    /// Only from the NUMA nodes of `cpus`, or from each of them in turn. `None` if the kernel knows no such nodes.
    pub fn near(cpus: &[u32], interleave: bool) -> Option<Self> {
        let read = |file: String| parse_list(&fs::read_to_string(format!("/sys/devices/system/node/{file}")).ok()?);
        let mut nodes = read("has_memory".into())?;
        nodes.retain(|node| {
            read(format!("node{node}/cpulist")).is_some_and(|own| cpus.iter().any(|cpu| own.contains(cpu)))
        });
        let mode = if interleave { libc::MPOL_INTERLEAVE } else { libc::MPOL_BIND };
        (!nodes.is_empty()).then(|| Self { mode, nodes: Mask::new(&nodes) })
    }

    /// Safe between `fork` and `exec`.
    pub fn apply(&self) -> io::Result<()> {
        // The kernel reads one bit fewer than it is told.
        let bits = self.nodes.0.len() * WORD as usize + 1;
        // SAFETY: the mask is readable for that many bits.
        let result = unsafe { libc::syscall(libc::SYS_set_mempolicy, self.mode, self.nodes.0.as_ptr(), bits) };
        if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

/// How many threads can run at once, given the affinity mask and any cgroup's CPU quota.
pub fn parallelism() -> u32 {
    std::thread::available_parallelism().map_or(1, |count| count.get() as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_and_nonsense_is_not() {
        assert_eq!(parse_list("0-2,8\n"), Some(vec![0, 1, 2, 8]));
        for wrong in ["", "3-1", "a", "0-4000000000", "1,,2"] {
            assert_eq!(parse_list(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn siblings_become_neighbours_however_the_kernel_numbers_them() {
        let system = std::env::temp_dir().join(format!("rankwire-topology-{}", std::process::id()));
        for cpu in 0..8 {
            let folder = system.join(format!("cpu/cpu{cpu}/topology"));
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("core_siblings_list"), ["0,2,4,6\n", "1,3,5,7\n"][cpu % 2]).unwrap();
            fs::write(folder.join("thread_siblings_list"), format!("{},{}\n", cpu % 4, cpu % 4 + 4)).unwrap();
        }
        let cpus = describe(&system, &[0, 1, 2, 3, 4, 5, 7]);
        fs::remove_dir_all(system).unwrap();
        let column = |level: Level| cpus.iter().map(|cpu| cpu[level as usize]).collect::<Vec<_>>();
        assert_eq!(column(Level::Thread), [0, 4, 2, 1, 5, 3, 7]);
        assert_eq!(column(Level::Core), [0, 0, 2, 1, 1, 3, 3]);
        assert_eq!(column(Level::Numa), [0, 0, 0, 1, 1, 1, 1]);
    }
}
