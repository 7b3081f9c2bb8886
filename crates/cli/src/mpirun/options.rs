//! Every option of `mpirun`: its spellings, its help and its effect.

use std::ffi::OsStr;
use std::fmt::Write;

use rankwire_job::{Context, Result, fail, settings};
use rankwire_os::topology::Level;

use super::command_line::{CommandLine, Environment, Input, Query};
use super::output::{Files, Label};
use crate::hosts::{Dialect, hostfile};
use crate::placement::policy::{self, Binding, Mapping, positive};
use crate::protocol::MemoryBinding;

pub struct Flag {
    /// With spaces between them. Help shows the first as it is written; any may have one dash or two.
    names: &'static str,
    /// What follows it, a word for each value.
    pub values: &'static str,
    /// Empty for a spelling that exists only so that other launchers' scripts run.
    help: &'static str,
    pub apply: fn(&mut CommandLine, &[&OsStr]) -> Result<()>,
}

macro_rules! flags {
    ($($names:literal $values:literal $help:literal |$line:pat_param, $given:pat_param| $effect:expr;)+) => {
        &[$(Flag { names: $names, values: $values, help: $help, apply: |$line, $given| { $effect; Ok(()) } }),+]
    };
}

const PROGRAM: &[Flag] = flags! {
    "-n np c" "N" "number of ranks; by default, one for each slot"
        |line, given| line.segment.count = Some(count(given)?);
    "-x" "NAME[=VALUE]" "set a variable for the ranks; before the first program, for all programs"
        |line, given| if line.segments.is_empty() { &mut line.environment } else { &mut line.segment.environment }
            .export(given[0])?;
    "--wdir wd" "FOLDER" "start the ranks there"
        |line, given| line.segment.folder = Some(given[0].into());
    "--path" "FOLDERS" "look there for the program before PATH"
        |line, given| line.segment.path = Some(given[0].into());
    "--host H" "A,B:N" "use these hosts, with N slots on B"
        |line, given| line.segment.hosts.listed.extend(hostfile::parse_list(text(given)?, Dialect::OpenMpi)?);
    "--hostfile machinefile machine" "FILE" "use the hosts in this file"
        |line, given| line.segment.hosts.file = Some((given[0].into(), Dialect::OpenMpi));
    "-hosts hostlist" "A,B:N" ""
        |line, given| line.segment.hosts.listed.extend(hostfile::parse_list(text(given)?, Dialect::Hydra)?);
    "-f" "FILE" "" |line, given| line.segment.hosts.file = Some((given[0].into(), Dialect::Hydra));
    "-env" "NAME VALUE" "" |line, given| line.segment.environment.set(given[0], given[1])?;
    "-envlist" "NAMES" "" |line, given| inherit_only(&mut line.segment.environment, text(given)?);
    "-envnone" "" "" |line, _| inherit_only(&mut line.segment.environment, "");
    "-envall" "" "" |line, _| line.segment.environment.inherit_only = None;
};

const JOB: &[Flag] = flags! {
    "--timeout" "SECONDS" "end the job after this long, with status 110"
        |_, given| settings::TIMEOUT.entry.set(text(given)?)?;
    "--no-drop-in" "" "let programs built for Open MPI or MPICH load those libraries"
        |_, _| settings::DROP_IN.entry.set("no")?;
    "--mca gmca omca prtemca pmixmca" "KEY VALUE" "change a setting"
        |line, given| set(line, text(given)?, text(&given[1..])?)?;
    "--tune am" "FILE" "change the settings in this file"
        |line, given| for path in text(given)?.split(',') {
            settings::for_each_in_file(path.as_ref(), |key, value| set(line, key, value))?;
        };
    "-genv" "NAME VALUE" "set a variable for the ranks of every program"
        |line, given| line.environment.set(given[0], given[1])?;
    "--app configfile" "FILE" "read programs and their options from a file, one on each line"
        |line, given| line.app_file = Some(given[0].into());
    "--prefix" "FOLDER" "where Rankwire is on other hosts, if not where it is here"
        |line, given| line.prefix = Some(given[0].into());
    "--with-ft" "ulfm" "let the job go on when ranks die"
        |_, given| settings::FAULT_TOLERANCE.entry.set(match text(given)? { "ulfm" | "mpi" => "yes", other => other })?;
    "-disable-auto-cleanup" "" "" |_, _| settings::FAULT_TOLERANCE.entry.set("yes")?;
    "--initial-errhandler" "NAME" "mpi_errors_return lets errors be returned from the start"
        |_, given| settings::INITIAL_ERRHANDLER.entry.set(text(given)?)?;
    // A request that may be declined. Every kind of host memory is always supported, and no other.
    "--memory-alloc-kinds" "KINDS" "" |_, _| {};
    "--help h" "" "print this" |line, _| line.query = Some(Query::Help);
    "--version V info" "" "print the version" |line, _| line.query = Some(Query::Version);
    "-genvlist" "NAMES" "" |line, given| inherit_only(&mut line.environment, text(given)?);
    "-genvnone" "" "" |line, _| inherit_only(&mut line.environment, "");
    "-genvall" "" "" |line, _| line.environment.inherit_only = None;
    "-usize" "N" "" |line, given| line.universe_size = match text(given)? {
        "SYSTEM" | "INFINITE" => None,
        number => Some(positive(number)?),
    };
    "--report-pid" "FILE" "" |line, given| line.report_pid = Some(given[0].into());
    "--default-hostfile" "FILE" "" |_, given| settings::HOSTFILE.entry.set(text(given)?)?;
    "-launcher-exec bootstrap-exec" "COMMAND" "" |_, given| settings::AGENT.entry.set(text(given)?)?;
    "-launcher bootstrap" "NAME" "" |_, given| if let agent @ ("ssh" | "rsh") = text(given)? {
        settings::AGENT.entry.set(&settings::AGENT.get().unwrap_or(agent.into()))?;
    };
    "-iface" "NAME" "" |_, given| settings::TCP_INCLUDE.entry.set(text(given)?)?;
    "--allow-run-as-root q quiet v verbose noprefix enable-orterun-prefix-by-default" "" "" |_, _| {};
    "--get-stack-traces report-state-on-timeout" "" "" |_, _| {};
    "-rmk" "NAME" "" |_, _| {};
};

const STREAMS: &[Flag] = flags! {
    "--stdin" "RANK" "who reads the standard input: a rank (0 by default), all or none"
        |line, given| line.input = match text(given)? {
            "all" => Input::All,
            "none" => Input::Nobody,
            rank => Input::Rank(rank.parse().ok().context(format_args!("\"{rank}\" is not a rank, all or none"))?),
        };
    "--tag-output" "" "start each line with [job,rank]<stream>:" |line, _| output(line, "tag")?;
    "--timestamp-output" "" "start each line with the time" |line, _| output(line, "timestamp")?;
    "--merge-stderr-to-stdout" "" "send the ranks' errors to the standard output" |line, _| line.merge_streams = true;
    "--output-filename output-directory" "FOLDER" "also write FOLDER/1/rank.N/stdout and stderr"
        |line, given| to_files(line, given[0], Files::Folder);
    "--output" "LIST" "any of tag, rank, timestamp, merge-stderr-to-stdout, dir=FOLDER, file=STEM, nocopy"
        |line, given| text(given)?.split(',').try_for_each(|directive| output(line, directive))?;
    "-l prepend-rank" "" "" |line, _| line.style.label = Some(Label::Pattern("[%r] ".into()));
    "-prepend-pattern" "PATTERN" "" |line, given| line.style.label = Some(Label::Pattern(text(given)?.into()));
    "-outfile-pattern outfile" "PATTERN" "" |line, given| line.style.redirect(0, text(given)?);
    "-errfile-pattern errfile" "PATTERN" "" |line, given| line.style.redirect(1, text(given)?);
};

const PLACEMENT: &[Flag] = flags! {
    "-N npernode" "N" "that many ranks on each host" |line, given| per(line, count(given)?, Mapping::Node);
    "--map-by" "WHAT[:HOW]" "deal ranks by slot, node, core, numa, package, ppr:N:WHAT...; HOW is PE=N, SPAN..."
        |line, given| line.policy.map_by(text(given)?)?;
    "--rank-by" "WHAT" "number ranks by slot, node, fill or span" |line, given| line.policy.rank_by(text(given)?)?;
    "--bind-to" "WHAT" "bind to none, hwthread, core, l3cache, numa or package; by default, to equal shares"
        |line, given| line.policy.bind_to(text(given)?)?;
    "--mem-bind membind" "HOW" "take memory only from a rank's own NUMA nodes: local or interleave"
        |line, given| line.memory = match text(given)? {
            "none" | "firsttouch" => MemoryBinding::FirstTouch,
            "local" | "bind" => MemoryBinding::Local,
            "interleave" => MemoryBinding::Interleave,
            other => fail!("\"{other}\" is none of local, interleave and none"),
        };
    "--cpu-set cpu-list" "LIST" "use only these cores of each host"
        |line, given| line.policy.cpu_list = Some(policy::cpu_list(text(given)?)?);
    "--use-hwthread-cpus" "" "count hardware threads as CPUs, not cores" |line, _| line.policy.threads_as_cpus = true;
    "--rankfile rf" "FILE" "place each rank as this file says"
        |line, given| (line.policy.mapping, line.policy.file) = (Some(Mapping::RankFile), Some(given[0].into()));
    "--oversubscribe" "" "allow more ranks than the stated slots" |line, _| line.policy.oversubscribe = Some(true);
    "--report-bindings" "" "print each rank's CPUs" |line, _| line.display.bindings = true;
    "--display-map print-rank-map" "" "print where each rank runs" |line, _| line.display.map = true;
    "--display-allocation" "" "print the hosts and their slots" |line, _| line.display.allocation = true;
    "--dry-run do-not-launch" "" "print where each rank would run, and start none" |line, _| line.dry_run = true;
    "--display" "LIST" "" |line, given| for what in text(given)?.to_ascii_lowercase().split(',') {
        match what {
            "bind" | "bindings" => line.display.bindings = true,
            "map" | "map-devel" => line.display.map = true,
            "allocation" | "alloc" => line.display.allocation = true,
            _ => fail!("\"{what}\" is none of bind, map and allocation"),
        }
    };
    "--runtime-options" "LIST" "" |line, given| match text(given)?.to_ascii_lowercase().as_str() {
        "donotlaunch" => line.dry_run = true,
        other => fail!("\"{other}\" is not supported; donotlaunch is"),
    };
    "-ppn perhost grr" "N" "" |line, given| line.policy.per_turn = Some(count(given)?);
    "--pernode" "" "" |line, _| per(line, 1, Mapping::Node);
    "--npersocket" "N" "" |line, given| per(line, count(given)?, Mapping::Object(Level::Package));
    "--cpus-per-proc cpus-per-rank" "N" "" |line, given| line.policy.cpus_per_rank = Some(count(given)?);
    "--nooversubscribe" "" "" |line, _| line.policy.oversubscribe = Some(false);
    "--nolocal" "" "" |line, _| line.policy.no_local = true;
    "--bynode rr" "" "" |line, _| line.policy.mapping = Some(Mapping::Node);
    "--byslot" "" "" |line, _| line.policy.mapping = Some(Mapping::Slot);
    "--bycore" "" "" |line, _| line.policy.mapping = Some(Mapping::Object(Level::Core));
    "--bysocket" "" "" |line, _| line.policy.mapping = Some(Mapping::Object(Level::Package));
    "--bind-to-none" "" "" |line, _| line.policy.binding = Some(Binding::None);
    "--bind-to-core" "" "" |line, _| line.policy.binding = Some(Binding::Object(Level::Core));
    "--bind-to-socket" "" "" |line, _| line.policy.binding = Some(Binding::Object(Level::Package));
};

const SECTIONS: [(&str, &[Flag]); 4] =
    [("For each program", PROGRAM), ("For the job", JOB), ("Input and output", STREAMS), ("Placement", PLACEMENT)];

pub fn named(name: &str) -> Option<&'static Flag> {
    let mut all = SECTIONS.iter().flat_map(|(_, flags)| *flags);
    all.find(|flag| flag.names.split(' ').any(|own| own.trim_start_matches('-') == name))
}

pub fn help(name: &str) -> String {
    let mut text = format!(
        "Usage: {name} [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM [ARGUMENT...]]...\n\n\
         Starts the ranks of an MPI job and waits for them. For example:\n  \
         {name} -n 4 ./solver input.dat\n  \
         {name} --hostfile hosts -n 1 ./manager : -n 63 ./worker\n"
    );
    for (title, flags) in SECTIONS {
        let _ = writeln!(text, "\n{title}:");
        for flag in flags.iter().filter(|flag| !flag.help.is_empty()) {
            let usage = format!("{} {}", flag.names.split(' ').next().unwrap_or_default(), flag.values);
            let _ = writeln!(text, "  {usage:<26}{}", flag.help);
        }
    }
    text + "\nOpen MPI's and Hydra's other spellings, such as -np, -ppn and -f, work too.\n"
}

fn text<'a>(given: &[&'a OsStr]) -> Result<&'a str> {
    given[0].to_str().context(format_args!("\"{}\" is not UTF-8", given[0].display()))
}

fn count(given: &[&OsStr]) -> Result<u32> {
    positive(text(given)?)
}

fn per(line: &mut CommandLine, count: u32, mapping: Mapping) {
    (line.policy.per_object, line.policy.mapping) = (Some(count), Some(mapping));
}

fn inherit_only(environment: &mut Environment, names: &str) {
    environment.inherit_only = Some(names.split(',').map(Into::into).collect());
}

/// Open MPI has thousands of keys that mean nothing here, and scripts set them, so an unknown key is no mistake.
fn set(line: &mut CommandLine, key: &str, value: &str) -> Result<()> {
    match settings::find(key) {
        Some(entry) => entry.set(value).context(key)?,
        None if key.to_ascii_lowercase().starts_with("rankwire_") => fail!("there is no setting {key}"),
        None => {}
    }
    line.environment.set(format!("OMPI_MCA_{key}").as_ref(), value.as_ref())
}

fn to_files(line: &mut CommandLine, path: &OsStr, layout: fn(std::path::PathBuf) -> Files) {
    let mut parts = path.to_str().map(|path| path.rsplit_once(':'));
    parts.take_if(|parts| !parts.is_some_and(|(_, last)| ["nocopy", "raw"].contains(&&*last.to_ascii_lowercase())));
    match parts.flatten() {
        Some((path, qualifier)) => {
            line.style.only_files = [line.style.only_files[0] || qualifier.eq_ignore_ascii_case("nocopy"); 2];
            to_files(line, path.as_ref(), layout);
        }
        None => line.style.files = [Some(layout(path.into())), Some(layout(path.into()))],
    }
}

fn output(line: &mut CommandLine, directive: &str) -> Result<()> {
    let (key, value) = directive.split_once('=').unwrap_or((directive, ""));
    match key.to_ascii_lowercase().trim_end_matches(":raw") {
        "tag" | "tag-detailed" | "tag-fullname" => line.style.label = Some(Label::Tag),
        "rank" => line.style.label = Some(Label::Rank),
        "timestamp" => line.style.timestamps = true,
        "merge" | "merge-stderr-to-stdout" => line.merge_streams = true,
        "dir" | "directory" => to_files(line, value.as_ref(), Files::Folder),
        "file" | "filename" => to_files(line, value.as_ref(), Files::Stem),
        "nocopy" => line.style.only_files = [true; 2],
        "raw" | "" => {}
        _ => fail!(
            "\"{directive}\" is none of tag, rank, timestamp, merge-stderr-to-stdout, dir=FOLDER, file=STEM and nocopy"
        ),
    }
    Ok(())
}
