//! The commands that start daemons on other hosts.

use std::env;
use std::ffi::OsString;
use std::io::{PipeReader, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::Command;

use rankwire_job::{Context, Result, fail, settings};
use rankwire_os::poll::set_nonblocking;
use rankwire_os::process::{self, Setup, is_executable};
use rankwire_os::signal::{SIGHUP, SIGINT, SIGQUIT, SIGTSTP};

use crate::hosts::Scheduler;
use crate::protocol::{Agent, CHUNK, Login, Method, Report};

/// How to reach other hosts, if `needed`. `prefix` is where Rankwire is installed on them, if not where it is here.
pub fn method(needed: bool, scheduler: Option<Scheduler>, prefix: Option<&Path>) -> Result<Method> {
    let mut method = Method {
        agent: Agent::Shell(Vec::new()),
        program: OsString::new(),
        fanout: if settings::FLAT_LAUNCH.get() { u32::MAX } else { settings::LAUNCH_FANOUT.get().max(1) },
        launch_timeout: settings::LAUNCH_TIMEOUT.get(),
        // Under the Kubernetes operator, workers and their names may appear after the launcher has started.
        retry: env::var_os("K_MPI_JOB_ROLE").is_some(),
        host_timeout: settings::HOST_TIMEOUT.get(),
    };
    if !needed {
        return Ok(method);
    }
    method.program = prefix.map_or_else(crate::own_path, |prefix| Ok(prefix.join("bin/rankwire")))?.into();
    let candidates = settings::AGENT.get().unwrap_or_else(|| match scheduler {
        Some(Scheduler::Slurm) => "srun : ssh".into(),
        Some(Scheduler::Lsf) => "blaunch : ssh".into(),
        Some(Scheduler::GridEngine) => "qrsh -inherit -V : ssh".into(),
        _ => "ssh : rsh".into(),
    });
    let split = |text: &str| shlex::split(text).context(format_args!("the quotes in \"{text}\" do not match"));
    let words = split(&candidates)?;
    let is_installed = |words: &&[String]| words.first().is_some_and(|program| is_installed(program));
    let Some(agent) = words.split(|word| word == ":").find(is_installed) else {
        fail!(
            "cannot reach other hosts: \"{candidates}\" is not installed; the setting \"agent\" names another command"
        );
    };
    // A scheduler lets only the job's first host start tasks.
    if ["srun", "blaunch", "qrsh"].iter().any(|name| is_named(agent, name)) {
        method.fanout = u32::MAX;
    }
    // Arguments that are set for the whole site are meant for ssh, not for a scheduler's command.
    let is_chosen = settings::AGENT.get().is_some() || is_named(agent, "ssh") || is_named(agent, "rsh");
    let words = [agent, &split(&if is_chosen { settings::AGENT_ARGS.get() } else { String::new() })?].concat();
    method.agent = if is_named(agent, "srun") { Agent::Slurm(words) } else { Agent::Shell(words) };
    Ok(method)
}

fn is_installed(program: &str) -> bool {
    let on_path = |path| env::split_paths(&path).any(|folder| is_executable(&folder.join(program)));
    if program.contains('/') { is_executable(program.as_ref()) } else { env::var_os("PATH").is_some_and(on_path) }
}

fn is_named(agent: &[String], name: &str) -> bool {
    agent.first().is_some_and(|program| Path::new(program).ends_with(name))
}

/// Runs the daemon on one host. Only its path passes through the remote shell; all else goes over the link.
pub fn shell_command(agent: &[String], login: &Login, program: &OsString) -> Result<Command> {
    let (name, arguments) = agent.split_first().context("no agent is set")?;
    let mut command = Command::new(name);
    if is_named(agent, "ssh") {
        // The link needs the standard input, and a terminal would mangle its bytes.
        command.arg("-x").args(arguments.iter().filter(|&argument| argument != "-n")).arg("-T");
    } else {
        command.args(arguments);
    }
    if let Some(user) = &login.user {
        command.args(["-l", user]);
    }
    if let Some(port) = login.port {
        command.args(["-p", &port.to_string()]);
    }
    let quoted = shlex::bytes::try_quote(program.as_bytes()).context("cannot quote Rankwire's path")?;
    command.arg(&login.host).arg(OsString::from_vec(quoted.into_owned())).arg("daemon");
    Ok(command)
}

pub struct RunningAgent {
    pub pid: u32,
    pub errors: Option<PipeReader>,
}

impl RunningAgent {
    pub fn start(mut command: Command, group: Option<u32>) -> Result<Self> {
        let (errors, writer) = std::io::pipe()?;
        set_nonblocking(&errors)?;
        command.stderr(writer);
        let name = command.get_program().display().to_string();
        // Keys pressed at the terminal are for mpirun, which needs the link to pass them on.
        let blocked: &[_] = if group.is_some() { &[SIGINT, SIGQUIT, SIGTSTP, SIGHUP] } else { &[] };
        let pid = process::start(command, Setup { group, blocked, ..Setup::default() });
        Ok(Self { pid: pid.context(format_args!("cannot run {name}"))?, errors: Some(errors) })
    }

    /// What it has printed since the last call.
    pub fn remarks(&mut self) -> Option<Report> {
        let mut bytes = Vec::new();
        if self.errors.as_ref()?.take(CHUNK as u64).read_to_end(&mut bytes).is_ok_and(|count| count < CHUNK) {
            self.errors = None;
        }
        let text = String::from_utf8_lossy(&bytes).replace('\r', "");
        (!text.trim().is_empty()).then(|| Report::Remark(text.trim_end().into()))
    }
}
