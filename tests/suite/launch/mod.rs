//! `mpirun` and the compiler wrappers.

#[cfg(feature = "cluster")]
mod cluster;
mod command_line;
mod dynamic;
mod failure;
#[cfg(feature = "peers")]
mod foreign;
mod hosts;
mod inquiry;
mod network;
mod streams;
mod wrappers;

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rankwire_tests::{compile, limited, output, prefix, report, scratch, source};

/// `launch/rank.c`, compiled.
static RANK: LazyLock<PathBuf> = LazyLock::new(|| compile(&source("launch/rank.c"), &scratch("launch-rank"), &[]));

/// A shell script, with the installed tools on its `PATH`, `$RANK` set, and an empty folder to itself.
struct Script {
    command: Command,
    folder: PathBuf,
}

impl Script {
    fn new(text: &str) -> Self {
        Self::under(limited("env"), text)
    }

    /// `wrapper` is a command that runs the words added to it.
    fn under(mut command: Command, text: &str) -> Self {
        let folder = scratch(&std::thread::current().name().unwrap().replace("::", "-"));
        let path = format!("{}/bin:{}", prefix().display(), std::env::var("PATH").unwrap());
        command.args(["bash", "-o", "pipefail", "-c", text]).current_dir(&folder);
        command.env("PATH", path).env("RANK", &*RANK).env("LC_ALL", "C").env("LAUNCH_TEST", &folder);
        Self { command, folder }
    }

    fn file(self, name: &str, text: &str) -> Self {
        fs::write(self.folder.join(name), text).unwrap();
        fs::set_permissions(self.folder.join(name), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    #[track_caller]
    fn prints(self, expected: &str) {
        assert_eq!(self.ends(0, &[]), expected);
    }

    /// Checks the status, that the standard error has these texts, and that no process is left. Returns the output.
    #[track_caller]
    fn ends(mut self, status: i32, complaints: &[&str]) -> String {
        let outcome = output(&mut self.command);
        let errors = String::from_utf8_lossy(&outcome.stderr);
        let as_expected = outcome.status.code() == Some(status) && complaints.iter().all(|text| errors.contains(text));
        assert!(as_expected, "expected {status} and {complaints:?} of {}", report(&self.command, &outcome));
        await_no_process(&self.folder);
        String::from_utf8_lossy(&outcome.stdout).into_owned()
    }

    /// Starts the script, and waits until it has printed that many lines saying "ready".
    fn until_ready(mut self, count: usize) -> Running {
        let mut child = self.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut out = BufReader::new(child.stdout.take().unwrap());
        assert_eq!((&mut out).lines().take(count).filter(|line| line.as_ref().unwrap() == "ready").count(), count);
        Running { child, out, folder: self.folder }
    }
}

struct Running {
    child: Child,
    out: BufReader<ChildStdout>,
    folder: PathBuf,
}

impl Running {
    /// The process ids of this script's processes of that name.
    fn named(&self, name: &str) -> Vec<String> {
        let is_named =
            |pid: &String| fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|own| own.trim() == name);
        processes(&self.folder).into_iter().filter(is_named).collect()
    }

    fn signal(&self, signal: &str, names: &[&str]) {
        let pids: Vec<String> = names.iter().flat_map(|name| self.named(name)).collect();
        assert!(!pids.is_empty(), "none of {names:?} runs");
        // One of them may go by itself as soon as another has.
        Command::new("bash").args(["-c", "kill \"$@\" 2>/dev/null", "kill", "-s", signal]).args(pids).status().unwrap();
    }

    /// The exit status, and the rest of what was printed, once no process is left.
    fn end(self) -> (Option<i32>, String) {
        let text = std::io::read_to_string(self.out).unwrap();
        let outcome = self.child.wait_with_output().unwrap();
        await_no_process(&self.folder);
        (outcome.status.code(), text + &String::from_utf8_lossy(&outcome.stderr))
    }
}

/// The processes that descend from the script with this folder.
fn processes(folder: &Path) -> Vec<String> {
    let mark = format!("LAUNCH_TEST={}", folder.display());
    let is_marked = |pid: &String| {
        fs::read(format!("/proc/{pid}/environ"))
            .is_ok_and(|all| all.split(|&byte| byte == 0).any(|one| one == mark.as_bytes()))
    };
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(is_marked)
        .collect()
}

#[track_caller]
fn await_no_process(folder: &Path) {
    let give_up = Instant::now() + Duration::from_secs(60);
    while let left @ [_, ..] = &processes(folder)[..] {
        assert!(Instant::now() < give_up, "processes are left: {left:?}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
