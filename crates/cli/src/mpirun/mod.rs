//! `mpirun`: reads the command line, has daemons start the ranks, and decides how the job ends.

mod command_line;
mod debugger;
pub mod diagnosis;
mod display;
mod head;
mod ledger;
mod options;
mod output;
mod plan;
mod spawn;

use std::ffi::OsString;

use rankwire_job::control::VERSION;
use rankwire_job::{Context, Result, settings};

pub use self::command_line::CommandLine;
use self::command_line::Query;
pub use self::display::ranges;
pub use self::plan::Cluster;
use crate::print;

pub fn run(name: &str, arguments: &[OsString]) -> Result<u8> {
    settings::load()?;
    let mut line = CommandLine::parse(arguments)?;
    match line.query {
        Some(Query::Help) => return print(options::help(name)),
        // Scripts choose their options by looking for a launcher's name in this.
        Some(Query::Version) => return print(format!("{name} (Rankwire) {VERSION}\nTakes the options of Open MPI.\n")),
        None => {}
    }
    let cluster = Cluster::new(&mut line)?;
    let pid = format!("{}\n", std::process::id());
    match line.report_pid.as_deref() {
        Some(path) if path.as_os_str() == "-" => drop(print(pid)?),
        Some(path) if path.as_os_str() == "+" => eprint!("{pid}"),
        Some(path) => std::fs::write(path, pid).context(format_args!("cannot write {}", path.display()))?,
        None => {}
    }
    head::run(name, line, cluster)
}
