//! One program with many names: `mpirun`, the compiler wrappers and `rankwire`.

mod daemon;
mod drop_in;
mod fortran;
mod hosts;
mod info;
mod mpirun;
mod placement;
mod protocol;
mod wrapper;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use rankwire_job::control::VERSION;
use rankwire_job::{Context, Result, STAND_IN, fail, stand_in};

const USAGE: &str = "\
Usage: rankwire COMMAND [ARGUMENT...]

  mpirun, mpiexec   start a job
  mpicc, mpicxx     compile and link a C or C++ program
  mpifort           compile and link a Fortran program
  ps                list your jobs whose mpirun runs on this host
  why [PID]         say what the ranks of a running job are waiting for
  info [SETTING]    show the version, the transports, the topology and the settings
  env               print the exports that make programs built for Open MPI or MPICH use Rankwire without mpirun
  --version
";

fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let called = PathBuf::from(arguments.next().unwrap_or_default());
    // Distributions add a suffix, as in `mpirun.rankwire`.
    let name = called.file_stem().unwrap_or_default().to_string_lossy();
    ExitCode::from(run(&name, &arguments.collect::<Vec<_>>()).unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "{name}: {error}");
        1
    }))
}

/// Returns the exit status.
fn run(name: &str, arguments: &[OsString]) -> Result<u8> {
    match (name, wrapper::Language::of(name)) {
        (_, Some(language)) => wrapper::run(name, language, arguments),
        ("mpirun" | "mpiexec" | "orterun", _) => mpirun::run(name, arguments),
        ("ps", _) => mpirun::diagnosis::inquiry::list(),
        ("why", _) => mpirun::diagnosis::inquiry::explain(arguments),
        ("info", _) => info::run(arguments),
        ("ompi_info", _) => info::open_mpi::run(arguments),
        ("env", _) => drop_in::print_exports(),
        (STAND_IN, _) => stand_in(arguments.first().and_then(|socket| socket.to_str()).unwrap_or_default()).map(|()| 0),
        ("daemon", _) => daemon::run_remote(),
        ("--version" | "-V", _) => print(format!("Rankwire {VERSION}\n")),
        ("--help" | "-h" | "help", _) => print(USAGE),
        ("rankwire", _) => match arguments.split_first() {
            Some((command, rest)) => run(&command.to_string_lossy(), rest),
            None => fail!("no command given\n{USAGE}"),
        },
        _ => fail!("\"{name}\" is not a command; see rankwire --help"),
    }
}

/// Prints the answer to a query, which is then a success.
fn print(text: impl AsRef<[u8]>) -> Result<u8> {
    match rankwire_os::terminal::write_all(std::io::stdout(), text.as_ref()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => fail!("cannot write the output: {error}"),
        _ => Ok(0),
    }
}

fn own_path() -> Result<PathBuf> {
    std::env::current_exe().context("cannot tell where Rankwire is installed")
}

/// The folder that holds `bin`, `include` and `lib`, wherever it has been moved to.
fn prefix() -> Result<PathBuf> {
    own_path()?.ancestors().nth(2).map(Path::to_owned).context("Rankwire is not installed in a bin folder")
}
