//! Daemons that `srun` starts. One `srun` starts them all, so they cannot each talk through its streams: they call
//! the root over TCP, with a secret that reaches them in their environment.

use std::collections::HashMap;
use std::env;
use std::net::TcpStream;
use std::process::{Command, Stdio};

use rankwire_job::network::{Contact, Identity, Outcome, Switchboard};
use rankwire_job::{Context, Result, Secret, frame, settings};
use rankwire_os::poll::Wait;

use crate::protocol::Subtree;

pub const VARIABLE: &str = "RANKWIRE_CALL_BACK";

const ROOT: Identity = Identity::of(0, 0);

/// A daemon is known by Slurm's name for its node, hashed with FNV-1a.
fn identity(node: &str) -> Identity {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte.to_ascii_lowercase())).wrapping_mul(0x100_0000_01b3);
    Identity::of(node.bytes().fold(0xcbf2_9ce4_8422_2325, mix), 1)
}

/// The root's end, for as long as a daemon has yet to call.
pub struct Reception {
    pub switchboard: Switchboard,
    /// The position of each among the root's children.
    expected: HashMap<Identity, usize>,
}

impl Reception {
    /// Also returns the command that starts every daemon but the root.
    pub fn open(srun: &[String], subtree: &Subtree) -> Result<(Self, Command)> {
        let secret = Secret::new()?;
        let switchboard = Switchboard::open(ROOT, secret)?;
        let nodes: Vec<&str> = subtree.logins[1..].iter().map(|login| login.host.as_str()).collect();
        let (name, arguments) = srun.split_first().context("no agent is set")?;
        let mut command = Command::new(name);
        command
            .args(["--ntasks-per-node=1", "--kill-on-bad-exit", "--mpi=none", "--cpu-bind=none", "--export=ALL"])
            .args([format!("--nodes={}", nodes.len()), format!("--ntasks={}", nodes.len())])
            .arg(format!("--nodelist={}", nodes.join(",")))
            .args(arguments)
            .arg(&subtree.method.program)
            .arg("daemon")
            .env(VARIABLE, hex::encode(frame::encode(&(switchboard.contact(), secret))))
            // Several jobs may run in one allocation. Unlike the option, the variable does no harm to an old Slurm.
            .env("SLURM_OVERLAP", "1")
            .envs(settings::exported())
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        // A daemon needs all of its node's CPUs, not one task's.
        for name in ["SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_TRES_PER_TASK", "SLURM_CPU_BIND"] {
            command.env_remove(name);
        }
        Ok((Self { switchboard, expected: nodes.iter().map(|node| identity(node)).zip(0..).collect() }, command))
    }

    pub fn callers(&mut self) -> Result<Vec<(usize, TcpStream)>> {
        let expected = |outcome| match outcome {
            Outcome::Accepted(caller, stream) => Some((self.expected.remove(&caller)?, stream)),
            _ => None,
        };
        Ok(self.switchboard.advance()?.into_iter().filter_map(expected).collect())
    }

    pub fn is_complete(&self) -> bool {
        self.expected.is_empty()
    }
}

/// The connection to the root, if this daemon was started by `srun`.
pub fn call() -> Result<Option<TcpStream>> {
    let Some(text) = env::var_os(VARIABLE) else { return Ok(None) };
    let (contact, secret): (Contact, Secret) =
        frame::decode_whole(&hex::decode(text.as_encoded_bytes()).context(VARIABLE)?)?;
    settings::load()?;
    let mut switchboard =
        Switchboard::open(identity(&env::var("SLURMD_NODENAME").context("SLURMD_NODENAME")?), secret)?;
    switchboard.dial(ROOT, &contact, secret)?;
    loop {
        Wait::default().readable(&switchboard, ()).at_most(None)?;
        for outcome in switchboard.advance()? {
            match outcome {
                Outcome::Dialled(_, stream) => return Ok(Some(stream)),
                Outcome::Unreachable(_, error) => return Err(error),
                Outcome::Accepted(..) => {}
            }
        }
    }
}
