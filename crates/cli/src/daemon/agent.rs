//! The commands that start daemons on other hosts.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::Command;

use rankwire_job::{Context, Result, fail, settings};
use rankwire_os::process::is_executable;

use crate::hosts::Scheduler;
use crate::protocol::{Agent, Login, Method};

/// How to reach other hosts, if `needed`. `prefix` is where Rankwire is installed on them, if not where it is here.
pub fn method(needed: bool, scheduler: Option<Scheduler>, prefix: Option<&Path>) -> Result<Method> {
    let mut method = Method {
        agent: Agent::Shell(Vec::new()),
        program: OsString::new(),
        fanout: if settings::FLAT_LAUNCH.get() { u32::MAX } else { settings::LAUNCH_FANOUT.get().max(1) },
        launch_timeout: settings::LAUNCH_TIMEOUT.get(),
        host_timeout: settings::HOST_TIMEOUT.get(),
    };
    if !needed {
        return Ok(method);
    }
    method.program = prefix.map_or_else(crate::own_path, |prefix| Ok(prefix.join("bin/rankwire")))?.into();
    let candidates = settings::AGENT.get().unwrap_or_else(|| match scheduler {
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
    if ["blaunch", "qrsh"].iter().any(|name| is_named(agent, name)) {
        method.fanout = u32::MAX;
    }
    method.agent = Agent::Shell([agent, &split(&settings::AGENT_ARGS.get())?].concat());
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
    command.args(arguments);
    if is_named(agent, "ssh") {
        // A terminal would mangle the link's bytes.
        command.arg("-T");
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
