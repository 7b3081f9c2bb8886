//! `ompi_info`: answers, in Open MPI's two formats, what build and job scripts ask that program.

use std::ffi::OsString;

use rankwire_job::control::VERSION;
use rankwire_job::settings;
use rankwire_job::{Context, Result, fail};

/// The release whose ABI `lib/rankwire/openmpi` has.
const IMITATED: &str = "5.0.11";

const USAGE: &str = "\
Usage: ompi_info [--parsable] [QUERY...]

  --version                   the release of Open MPI that Rankwire stands in for
  --path NAME                 prefix, bindir, libdir, incdir or all
  --param FRAMEWORK COMPONENT the settings that have an Open MPI key starting so; either may be all
  --arch                      the architecture
  --all                       everything

`rankwire info` tells more.
";

/// The name for people, the name for programs, and the value.
type Line = (String, String, String);

fn line(label: &str, key: &str, value: impl ToString) -> Line {
    (label.into(), key.into(), value.to_string())
}

pub fn run(arguments: &[OsString]) -> Result<u8> {
    settings::load()?;
    let mut words = arguments.iter().map(|word| word.to_string_lossy());
    let (mut lines, mut parsable, mut asked) = (Vec::new(), false, false);
    while let Some(word) = words.next() {
        let mut value = || words.next().context(format_args!("{word} needs a value"));
        let answer = match word.trim_start_matches('-') {
            "h" | "help" => return crate::print(USAGE),
            "V" | "version" => return crate::print(format!("Open MPI v{IMITATED}\n\nThis is Rankwire {VERSION}.\n")),
            "a" | "all" => Some([summary()?, paths("all")?, parameters("all", "all")].concat()),
            "arch" => Some(vec![architecture()]),
            "path" => Some(paths(&value()?)?),
            "param" | "params" => Some(parameters(&value()?, &value()?)),
            format @ ("parsable" | "parseable" | "pretty-print") => {
                parsable = format != "pretty-print";
                None
            }
            "l" | "level" | "color" => value().map(|_| None)?,
            "c" | "config" | "internal" => None,
            _ => fail!("unknown option {word}; see ompi_info --help"),
        };
        asked |= answer.is_some();
        lines.extend(answer.into_iter().flatten());
    }
    let show = |(label, key, value): Line| match parsable {
        true if value.contains(':') => format!("{key}:\"{value}\"\n"),
        true => format!("{key}:{value}\n"),
        false if key.contains(":param:") => {
            format!(
                "{label:>24}: parameter \"{}\" (current value: \"{value}\")\n",
                key.rsplit(':').nth(1).unwrap_or("")
            )
        }
        false => format!("{label:>24}: {value}\n"),
    };
    crate::print(if asked { lines } else { summary()? }.into_iter().map(show).collect::<String>())
}

fn architecture() -> Line {
    line("Configured architecture", "config:arch", format_args!("{}-linux-gnu", std::env::consts::ARCH))
}

fn summary() -> Result<Vec<Line>> {
    let versions = [
        line("Package", "package", format_args!("Rankwire {VERSION}")),
        line("Open MPI", "ompi:version:full", IMITATED),
        line("MPI API", "mpi-api:version:full", "5.0.0"),
        line("Ident string", "ident", IMITATED),
    ];
    let features = [
        ("C bindings", "bindings:c", "yes"),
        ("Fort mpif.h", "bindings:mpif.h", "yes (all)"),
        ("Fort use mpi", "bindings:use_mpi", "yes (full: ignore TKR)"),
        ("Fort use mpi_f08", "bindings:use_mpi_f08", "yes"),
        ("Java bindings", "bindings:java", "no"),
        ("C profiling", "option:profiling:c", "yes"),
        ("Thread support", "option:threads", "posix (MPI_THREAD_MULTIPLE: yes)"),
        ("Heterogeneous support", "options:heterogeneous", "no"),
        ("IPv6 support", "options:ipv6", "yes"),
        ("MPI extensions", "options:mpi_ext", "ftmpi, shortfloat"),
        ("Fault Tolerance support", "options:ft_support", "yes"),
    ];
    let features = features.map(|(label, key, value)| line(label, key, value));
    Ok([&versions[..], &paths("prefix")?, &[architecture()], &features].concat())
}

fn paths(wanted: &str) -> Result<Vec<Line>> {
    let prefix = crate::prefix()?;
    let all = [("Prefix", ""), ("Bindir", "/bin"), ("Libdir", "/lib"), ("Incdir", "/include")];
    let lines: Vec<_> = (all.into_iter().filter(|(name, _)| wanted == "all" || name.eq_ignore_ascii_case(wanted)))
        .map(|(name, end)| {
            line(name, &format!("path:{}", name.to_lowercase()), format_args!("{}{end}", prefix.display()))
        })
        .collect();
    if lines.is_empty() {
        fail!("--path: \"{wanted}\" is none of prefix, bindir, libdir, incdir and all");
    }
    Ok(lines)
}

/// The settings under their Open MPI keys, and the answer to the most common question: is there support for GPUs?
fn parameters(framework: &str, component: &str) -> Vec<Line> {
    let keys = settings::ALL.iter().flat_map(|entry| entry.aliases.iter().map(|&key| (key, entry.text())));
    let gpus = ["mpi_built_with_cuda_support", "opal_built_with_cuda_support"].map(|key| (key, "false".into()));
    let describe = |(key, value): (&str, String)| {
        let (own_framework, rest) = key.split_once('_').filter(|_| !key.starts_with(char::is_uppercase))?;
        let own_component = if own_framework == "btl" { rest.split('_').next()? } else { "base" };
        let is_asked = ["all", own_framework].contains(&framework) && ["all", own_component].contains(&component);
        let label = format!("MCA {own_framework} {own_component}");
        is_asked.then(|| (label, format!("mca:{own_framework}:{own_component}:param:{key}:value"), value))
    };
    keys.chain(gpus).filter_map(describe).collect()
}
