//! `rankwire info`: what is installed, what this host offers, and every setting.

pub mod open_mpi;

use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;

use rankwire_job::control::VERSION;
use rankwire_job::settings::{self, Entry};
use rankwire_job::{Context, Result};
use rankwire_os::topology::{self, Level};
use rankwire_os::{fence, host};

use crate::mpirun::ranges;
use crate::placement::groups;

const LIBRARIES: [(&str, &str); 3] = [
    ("MPI 5.0 standard ABI", "lib/libmpi_abi.so.1"),
    ("Open MPI ABI", "lib/rankwire/openmpi/libmpi.so.40"),
    ("MPICH ABI", "lib/rankwire/mpich/libmpi.so.12"),
];

/// With names of settings as arguments, it explains those and shows nothing else.
pub fn run(arguments: &[OsString]) -> Result<u8> {
    settings::load()?;
    if !arguments.is_empty() {
        let find = |name: &OsString| {
            name.to_str().and_then(settings::find).context(format_args!("there is no setting {}", name.display()))
        };
        return crate::print(arguments.iter().map(|name| find(name).map(explain)).collect::<Result<String>>()?);
    }
    let values = settings::ALL.iter().map(|entry| (entry.name(), value(entry)));
    let sections = [
        (format!("Rankwire {VERSION}"), installation(&crate::prefix()?)),
        ("Transports".into(), transports()?),
        (format!("Topology of {}", host::name()), processors()?),
        ("Settings (`rankwire info NAME` explains one)".into(), values.collect()),
    ];
    crate::print(sections.map(|(title, rows)| section(&title, &rows)).join("\n"))
}

type Rows = Vec<(String, String)>;

fn section(title: &str, rows: &Rows) -> String {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    rows.iter().fold(format!("{title}\n"), |mut text, (name, value)| {
        let _ = writeln!(text, "{}", format!("  {name:width$}  {value}").trim_end());
        text
    })
}

fn installation(prefix: &Path) -> Rows {
    let installed = LIBRARIES.into_iter().filter(|(_, file)| prefix.join(file).exists());
    let libraries = installed.map(|(name, file)| (name.into(), file.into()));
    [("prefix".into(), prefix.display().to_string())].into_iter().chain(libraries).collect()
}

fn transports() -> Result<Rows> {
    let note = if fence::heavy_is_allowed() { "" } else { "; membarrier is denied here, so senders have to fence" };
    let mut rows = vec![("shared memory".into(), format!("between the ranks of a host{note}"))];
    for interface in host::interfaces().context("cannot list the network interfaces")? {
        rows.push((format!("TCP on {}", interface.name), format!("{}/{}", interface.address, interface.prefix)));
    }
    Ok(rows)
}

fn processors() -> Result<Rows> {
    let cpus = topology::usable_cpus().context("cannot tell which CPUs may be used")?;
    let levels =
        [("packages", Level::Package), ("NUMA nodes", Level::Numa), ("L3 caches", Level::L3), ("cores", Level::Core)];
    let counts = levels.map(|(name, level)| (name.into(), groups(&cpus, level).len().to_string()));
    let numbers = ranges(cpus.iter().map(|cpu| cpu[Level::Thread as usize]).collect());
    Ok(counts.into_iter().chain([("usable CPUs".into(), numbers)]).collect())
}

fn value(entry: &Entry) -> String {
    match entry.text() {
        text if text == entry.default => text,
        text => format!("{text} (by default {})", if entry.default.is_empty() { "unset" } else { entry.default }),
    }
}

fn explain(entry: &Entry) -> String {
    let names = [entry.variable].iter().chain(entry.aliases).copied().collect::<Vec<_>>().join(", ");
    format!("{} = {}\n  {}\n  Type: {}. Also: {names}.\n", entry.name(), value(entry), entry.help(), entry.kind)
}
