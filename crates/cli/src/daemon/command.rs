//! From a program's description to the command that runs it on this host.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rankwire_os::process::is_executable;

use crate::drop_in;
use crate::protocol::Program;

/// Variables that describe one host or one login, so that `mpirun`'s values would be wrong elsewhere. A final `*`
/// stands for any ending.
const OF_ONE_HOST: &[&str] = &[
    "HOST",
    "HOSTNAME",
    "HOME",
    "USER",
    "LOGNAME",
    "DISPLAY",
    "XAUTHORITY",
    "KRB5CCNAME",
    "TMPDIR",
    "SSH_*",
    "XDG_*",
    "DBUS_*",
    "*_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "ZE_AFFINITY_MASK",
    "SLURMD_*",
    "SLURM_NODEID",
    "SLURM_PROCID",
    "SLURM_LOCALID",
    "SLURM_GTIDS",
    "SLURM_CPUS_ON_NODE",
    "SLURM_TASK_PID",
    "SLURM_TOPOLOGY_*",
    "K_MPI_JOB_ROLE",
];

/// Variables by which an outer launcher would claim our ranks as its own.
const OF_ANOTHER_LAUNCHER: &[&str] =
    &["PMI_*", "PMIX_NAMESPACE", "PMIX_RANK", "PMIX_ID", "PMIX_SERVER_*", super::call_back::VARIABLE];

fn is_among(patterns: &[&str], name: &OsStr) -> bool {
    let name = name.as_bytes();
    patterns.iter().any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start.as_bytes()) && name.ends_with(end.as_bytes()),
        None => name == pattern.as_bytes(),
    })
}

/// Why a program cannot run, with the status that a shell would give.
pub struct Unrunnable(pub u8, pub String);

/// A program as found on this host.
pub struct Found {
    file: PathBuf,
    words: Vec<OsString>,
    folder: Option<PathBuf>,
    environment: BTreeMap<OsString, OsString>,
}

impl Found {
    pub fn new(program: &Program, on_mpirun_host: bool) -> Result<Self, Unrunnable> {
        let mut environment: BTreeMap<_, _> = env::vars_os().filter(|_| !on_mpirun_host).collect();
        let applies = |(name, _): &&(OsString, _)| on_mpirun_host || !is_among(OF_ONE_HOST, name);
        environment.extend(program.inherited.iter().filter(applies).cloned());
        environment.retain(|name, _| !is_among(OF_ANOTHER_LAUNCHER, name));
        environment.extend(program.variables.iter().cloned());
        let auditors = drop_in::auditors(environment.remove(OsStr::new(drop_in::VARIABLE)).as_deref(), program.drop_in);
        environment.extend(auditors.map(|list| (drop_in::VARIABLE.into(), list)));

        let origin = Path::new(&program.origin);
        let folder = match program.folder.as_ref().map(|folder| origin.join(folder)) {
            Some(folder) if !folder.is_dir() => {
                return Err(Unrunnable(1, format!("there is no folder {}", folder.display())));
            }
            Some(folder) => Some(folder),
            None => Some(origin.to_owned()).filter(|origin| origin.is_dir()),
        };
        match &folder {
            Some(folder) => environment.insert("PWD".into(), folder.into()),
            None => environment.remove(OsStr::new("PWD")),
        };

        let name = Path::new(program.words.first().map_or(OsStr::new(""), OsString::as_os_str));
        let here = folder.as_deref().unwrap_or(Path::new("."));
        let is_bare = !name.as_os_str().as_bytes().contains(&b'/');
        let path = environment.get(OsStr::new("PATH")).cloned().or_else(|| env::var_os("PATH"));
        let lists = [program.path.clone(), path.filter(|_| is_bare)];
        let listed = lists.iter().flatten().flat_map(env::split_paths).map(|listed| here.join(listed));
        let candidates: Vec<_> = listed.chain([here.into(), origin.into()]).map(|folder| folder.join(name)).collect();
        match candidates.iter().find(|file| is_executable(file)) {
            Some(file) => {
                Ok(Self { file: file.components().collect(), words: program.words.clone(), folder, environment })
            }
            None if candidates.iter().any(|file| file.exists()) => {
                Err(Unrunnable(126, format!("{} is not an executable file", name.display())))
            }
            None if is_bare => {
                Err(Unrunnable(127, format!("{} is neither on PATH nor in {}", name.display(), here.display())))
            }
            None => {
                Err(Unrunnable(127, format!("there is no file {}", here.join(name).components().as_path().display())))
            }
        }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.file);
        // A program may find its own files through its name, which must then lead to it from where it starts.
        let name = Path::new(&self.words[0]);
        if self.folder.as_ref().is_some_and(|folder| name.components().count() > 1 && folder.join(name) == self.file) {
            command.arg0(name);
        }
        command.args(&self.words[1..]).env_clear().envs(&self.environment);
        self.folder.as_ref().map(|folder| command.current_dir(folder));
        command
    }
}
