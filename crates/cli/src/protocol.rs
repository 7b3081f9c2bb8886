//! What `mpirun` and its daemons say to each other.
//!
//! The daemons form a tree. Its root, daemon 0, is a child of `mpirun`, and each subtree has consecutive numbers.
//! Orders travel down and reports up; a link keeps their order.

use std::ffi::OsString;
use std::time::Duration;

use rankwire_job::control::Reply;
use rankwire_job::service::Service;
use rankwire_job::stall::Pulse;
use rankwire_job::{NodeMap, Place, Secret};
use rankwire_os::topology::Cpu;
use serde::{Deserialize, Serialize};

/// How much output a daemon may have sent that `mpirun` has not yet written. Past it, ranks block.
pub const OUTPUT_WINDOW: usize = 256 << 10;

/// The most that is read from a stream at once.
pub const CHUNK: usize = 64 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Down {
    /// A daemon's number, or `None` for all.
    pub to: Option<u32>,
    pub order: Order,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Order {
    Heartbeat,
    /// The first order that a daemon gets.
    Start(Subtree),
    /// For the root: start one more daemon, which takes the next number.
    Extend(Login, Method),
    Prepare(JobPlan),
    /// Follows the job's `Prepare`.
    Launch {
        job: u32,
        ranks: Vec<RankPlan>,
        crowded: bool,
    },
    /// For every rank that reads it; empty at the end. The next waits for [`Report::InputTaken`].
    Input(Vec<u8>),
    /// That many bytes of output have been dealt with.
    Written(usize),
    Answer(Key, Reply),
    /// To a [`Report::Service`].
    Reply {
        ticket: u32,
        reply: Reply,
    },
    Signal(i32),
    /// Whether ranks have to wait before they may join their job, for a debugger.
    Hold(bool),
    /// Whether to report the pulses that say nothing new, and as part of which wave.
    Listen(Option<u32>),
    /// Under fault tolerance: a rank has ended, and the job goes on.
    Departed {
        who: RankId,
        failed: bool,
    },
    /// The job is over. Any rank of it that still runs is killed.
    Forget {
        job: u32,
    },
    /// Ends the daemon and all that descends from it. If `patient`, what ranks left behind may first finish writing.
    Shutdown {
        patient: bool,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Up {
    pub from: u32,
    pub report: Report,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Report {
    Heartbeat,
    Ready(Hardware),
    /// Empty when the stream ends.
    Output(Source, Vec<u8>),
    /// What an agent has printed.
    Remark(String),
    InputTaken {
        wants_more: bool,
    },
    Started {
        who: RankId,
        pid: u32,
        program: OsString,
    },
    /// The first of a node's ranks has joined this round.
    Joined {
        job: u32,
        round: u32,
    },
    Put(Key, Vec<u8>),
    Get(Key),
    Service {
        job: u32,
        ticket: u32,
        service: Service,
    },
    /// Some of the job's ranks here cannot be started.
    Unstarted {
        job: u32,
        status: u8,
        reason: String,
    },
    /// A daemon from [`Order::Extend`] cannot be started.
    Unreachable {
        daemon: u32,
        reason: String,
    },
    Aborted {
        who: RankId,
        code: i32,
    },
    /// The MPI process ended without finalizing, though the wrapper that started it lives on.
    Vanished(RankId),
    Ended(Ending),
    Pulse {
        who: RankId,
        thread: u64,
        wave: Option<u32>,
        pulse: Pulse,
    },
    /// These daemons were up, and are cut off or dead.
    Lost {
        daemons: std::ops::Range<u32>,
        reason: String,
    },
    /// The daemon cannot do its work, or cannot start one below it.
    Failed {
        status: u8,
        reason: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RankId {
    /// Jobs are numbered from 0 in the order that they start.
    pub job: u32,
    pub rank: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stream {
    Out,
    Error,
}

pub type Source = (RankId, Stream);

/// A published value's name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key {
    pub owner: RankId,
    /// A rank that is a script may run one MPI program after another. The n-th of every rank form round n, from 0.
    pub round: u32,
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ending {
    pub who: RankId,
    pub pid: u32,
    /// The exit status, or the signal.
    pub outcome: Result<u8, i32>,
    /// How many rounds it joined.
    pub rounds: u32,
    pub unfinalized: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Hardware {
    pub cpus: Vec<Cpu>,
    /// How many of them can be busy at once, given any quota.
    pub parallelism: u32,
}

/// A daemon and those below it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subtree {
    pub first: u32,
    /// One for each daemon from `first` on.
    pub logins: Vec<Login>,
    pub method: Method,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Login {
    pub host: String,
    pub user: Option<String>,
    pub port: Option<u16>,
}

/// How daemons are started on other hosts, and when they are given up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Method {
    pub agent: Agent,
    /// The path of this program on every host.
    pub program: OsString,
    pub fanout: u32,
    pub launch_timeout: Duration,
    /// Whether to try again, within that time, when the agent cannot reach a host.
    pub retry: bool,
    pub host_timeout: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Agent {
    /// A command like `ssh`, run once for each host. The daemon talks through its standard input and output.
    Shell(Vec<String>),
    /// `srun`, run once for all hosts. The daemons call back over TCP.
    Slurm(Vec<String>),
}

/// What all nodes need to know of a job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobPlan {
    pub job: u32,
    pub id: u64,
    pub secret: Secret,
    pub size: u32,
    pub universe_size: u32,
    pub nodes: NodeMap,
    pub programs: Vec<Program>,
    pub merge_streams: bool,
    pub memory: MemoryBinding,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Program {
    /// The program's name, then its arguments.
    pub words: Vec<OsString>,
    /// Folders to look in before `PATH`.
    pub path: Option<OsString>,
    /// Where `mpirun` runs. Ranks start there if their host has it and `folder` is not given.
    pub origin: OsString,
    pub folder: Option<OsString>,
    /// From `mpirun`'s environment. Other hosts leave out the variables that describe a host or a login.
    pub inherited: Vec<(OsString, OsString)>,
    /// Whether to make the program load our libraries if it was built for another MPI.
    pub drop_in: bool,
    /// Set on every host; a later one replaces an earlier.
    pub variables: Vec<(OsString, OsString)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RankPlan {
    pub rank: u32,
    pub program: u32,
    /// The kernel's numbers for the CPUs to bind it to; none if it is not bound.
    pub cpus: Vec<u32>,
    pub place: Place,
    pub reads_input: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MemoryBinding {
    /// Near the CPU that first touches it, and elsewhere when that is full.
    #[default]
    FirstTouch,
    Local,
    Interleave,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;
    use rankwire_job::control::{Greeting, Hello, Request};
    use rankwire_job::frame;
    use rankwire_job::network::Contact;

    use super::*;

    fn samples() -> [Vec<u8>; 3] {
        let program =
            Program { words: vec!["a".into()], variables: vec![("b".into(), "c".into())], ..Program::default() };
        let plan = JobPlan {
            job: 0,
            id: 1,
            secret: Secret([2; 32]),
            size: 4,
            universe_size: 4,
            nodes: NodeMap::new(&[0, 0, 1, 2]),
            programs: vec![program],
            merge_streams: false,
            memory: MemoryBinding::Local,
        };
        let key = Key { owner: RankId { job: 0, rank: 3 }, round: 0, name: "tcp".into() };
        [
            frame::encode(&Down { to: None, order: Order::Prepare(plan) }),
            frame::encode(&Up { from: 1, report: Report::Put(key, vec![5; 20]) }),
            frame::encode(&Up { from: 1, report: Report::Ready(Hardware { cpus: vec![[1; 7]; 2], parallelism: 2 }) }),
        ]
    }

    /// What is decoded must come from within the frame, and be a message that can be sent on.
    fn check<T: Serialize + serde::de::DeserializeOwned>(bytes: &[u8]) -> Option<T> {
        let (message, length) = frame::decode::<T>(bytes).ok()??;
        assert!(length <= bytes.len() && frame::decode_whole::<T>(&frame::encode(&message)).is_ok());
        Some(message)
    }

    fn check_all(bytes: &[u8]) {
        if let Some(Down { order: Order::Prepare(plan), .. }) = check(bytes) {
            let _ = [0, 1, 3, u32::MAX].map(|rank| plan.nodes.node_of(rank));
        }
        let _ = (check::<Up>(bytes), check::<Hello>(bytes), check::<Greeting>(bytes));
        let _ = (check::<Request>(bytes), check::<Reply>(bytes), check::<Contact>(bytes));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 10_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn damaged_messages_are_decoded_or_refused(sample in 0..3usize, edits: [(Index, u8); 2], small: bool) {
            let mut bytes = samples()[sample].clone();
            for (at, byte) in edits {
                *at.get_mut(&mut bytes) = if small { byte % 3 } else { byte };
            }
            check_all(&bytes);
        }

        #[test]
        fn random_bodies_are_decoded_or_refused(body in prop::collection::vec(prop_oneof![0..12u8, any::<u8>()], 0..24)) {
            check_all(&[&(body.len() as u32).to_le_bytes()[..], &body].concat());
        }
    }
}
