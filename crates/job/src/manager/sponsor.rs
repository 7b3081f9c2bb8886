//! An `mpirun` for a process that has none, started when the process first asks for a service.
//!
//! That `mpirun` runs one rank, a *stand-in*, which only passes on its daemon's address. The process then joins as
//! that rank, as a program behind a wrapper script does. So from then on its fate is tied to that of what it spawns.

use std::env;
use std::io::Read;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use rankwire_os::local_socket::{self, Listener};
use rankwire_os::poll::Wait;
use rankwire_os::process::is_executable;
use rankwire_os::{host, library, topology};

use super::{Manager, daemon};
use crate::control::VARIABLE;
use crate::{Context, Result, fail, frame};

/// The command of the `rankwire` program that runs [`stand_in`].
pub const STAND_IN: &str = "stand-in";

/// How often to look whether `mpirun` has given up.
const CHECK: Duration = Duration::from_millis(20);

/// The stand-in ends when the stream closes, which is when this process does.
static SPONSOR: OnceLock<(Box<dyn Manager>, UnixStream)> = OnceLock::new();

pub fn running() -> Option<&'static dyn Manager> {
    SPONSOR.get().map(|(manager, _)| &**manager)
}

pub fn get() -> Result<&'static dyn Manager> {
    static STARTING: Mutex<()> = Mutex::new(());
    let _turn = STARTING.lock();
    if let Some(manager) = running() {
        return Ok(manager);
    }
    let sponsor = start().context("cannot start an mpirun for this process")?;
    Ok(&*SPONSOR.get_or_init(|| sponsor).0)
}

fn start() -> Result<(Box<dyn Manager>, UnixStream)> {
    let (listener, program) = (Listener::new()?, launcher());
    let here = format!("{}:{}", host::name(), topology::parallelism());
    let mut command = Command::new(&program);
    command.args(["mpirun", "-n", "1", "--stdin", "none", "--bind-to", "none", "--host", &here]);
    command.arg(&program).args([STAND_IN, listener.name()]).env_remove(VARIABLE).stdin(Stdio::null());
    let mut mpirun = command.spawn().context(program.display())?;
    loop {
        Wait::default().readable(&listener, ()).at_most(Some(CHECK))?;
        if let Some((stream, _)) = listener.accept()? {
            return Ok((daemon::join(&frame::read::<String>(&stream)?)?.manager, stream));
        }
        if let Some(status) = mpirun.try_wait()? {
            fail!("it ended with {status}");
        }
    }
}

/// The `rankwire` program of the tree that this library is installed in, or else the one on `PATH`.
fn launcher() -> PathBuf {
    let own = library::own_path().and_then(|path| path.canonicalize().ok()).unwrap_or_default();
    // The deepest library is `lib/rankwire/ABI/NAME`.
    let mut installed = own.ancestors().skip(2).take(3).map(|prefix| prefix.join("bin/rankwire"));
    installed.find(|program| is_executable(program)).unwrap_or_else(|| "rankwire".into())
}

/// The rank that a sponsor starts: tells the process listening at `socket` whom to join, and waits for it to end.
pub fn stand_in(socket: &str) -> Result<()> {
    let address = env::var(VARIABLE).context("only the library runs this command")?;
    let mut stream = local_socket::connect_to_own_user(socket)?;
    local_socket::send_all(&stream, &frame::encode(&address))?;
    Ok(stream.read_to_end(&mut Vec::new()).map(drop)?)
}
