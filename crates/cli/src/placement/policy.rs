//! What `--map-by`, `--rank-by` and `--bind-to` ask for, in Open MPI 4.1's, 5.0's and Hydra's spellings.

use std::path::PathBuf;

use rankwire_job::{Context, Result, fail};
use rankwire_os::topology::{Level, parse_list};

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub mapping: Option<Mapping>,
    /// `ppr:N`: exactly that many ranks for each of the mapping's objects.
    pub per_object: Option<u32>,
    /// Deal ranks round the objects of all hosts, rather than filling one host after another.
    pub span: bool,
    pub cpus_per_rank: Option<u32>,
    /// Count hardware threads as CPUs, rather than cores.
    pub threads_as_cpus: bool,
    /// Use only these CPUs of each host.
    pub cpu_list: Option<Vec<u32>>,
    /// Give each rank the next CPU of that list, rather than all of it.
    pub ordered: bool,
    /// Whether any number of slots may be exceeded. By default only those that nobody stated may.
    pub oversubscribe: Option<bool>,
    /// Hydra's `-ppn`: that many on each host, round and round.
    pub per_turn: Option<u32>,
    pub no_local: bool,
    /// The rank file, or the sequence of hosts.
    pub file: Option<PathBuf>,
    pub ranking: Option<Ranking>,
    pub binding: Option<Binding>,
    /// Refuse to bind more ranks to an object than it has CPUs.
    pub no_overload: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mapping {
    Slot,
    Node,
    Object(Level),
    /// One rank for each line of a host file.
    Sequence,
    RankFile,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ranking {
    Slot,
    Node,
    Fill,
    Span,
    /// Open MPI 4.1: round the objects of one host, then the next host.
    Object(Level),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Binding {
    None,
    Object(Level),
    /// Hydra's `user:0+2,1+4`: the kernel's CPU numbers for each rank of a host in turn.
    Lists(Vec<Vec<u32>>),
}

fn level(word: &str) -> Option<Level> {
    Some(match word {
        "hwthread" | "hwt" | "thread" | "rr" => Level::Thread,
        "core" => Level::Core,
        "l1cache" | "l1" => Level::L1,
        "l2cache" | "l2" => Level::L2,
        "l3cache" | "l3" => Level::L3,
        "numa" => Level::Numa,
        "socket" | "package" => Level::Package,
        _ => return None,
    })
}

const OBJECTS: &str = "hwthread, core, l1cache, l2cache, l3cache, numa, package";

pub fn positive(text: &str) -> Result<u32> {
    let number = text.trim().parse().ok().filter(|&number| number > 0 && number <= i32::MAX as u32);
    number.context(format_args!("\"{text}\" is not a number from 1 to {}", i32::MAX))
}

pub fn cpu_list(text: &str) -> Result<Vec<u32>> {
    parse_list(text).context(format_args!("\"{text}\" is not a list of CPUs such as 0-3,8"))
}

/// Splits at colons, and at the commas that Open MPI 4.1 allows between modifiers, but not within a value.
fn parts(text: &str) -> Vec<&str> {
    let whole = |part: &str| ["file=", "pe-list="].iter().any(|key| part.to_ascii_lowercase().starts_with(key));
    text.split(':').flat_map(|part| part.splitn(if whole(part) { 1 } else { usize::MAX }, ',')).collect()
}

impl Policy {
    pub fn map_by(&mut self, text: &str) -> Result<()> {
        let mut parts = parts(text).into_iter();
        let mut first = parts.next().unwrap_or_default();
        if first.eq_ignore_ascii_case("ppr") {
            self.per_object = Some(positive(parts.next().unwrap_or_default())?);
            first =
                parts.next().filter(|object| !object.is_empty()).context("ppr needs an object, as in ppr:2:node")?;
        }
        self.mapping = match first.to_ascii_lowercase().as_str() {
            "" => self.mapping,
            "slot" | "board" | "none" => Some(Mapping::Slot),
            "node" => Some(Mapping::Node),
            "seq" => Some(Mapping::Sequence),
            "rankfile" => Some(Mapping::RankFile),
            word if word.starts_with("pe-list=") => self.modify(first).map(|()| self.mapping)?,
            word => {
                let choices =
                    format_args!("\"{first}\" is none of slot, node, {OBJECTS}, ppr:N:OBJECT, seq and rankfile");
                Some(Mapping::Object(level(word).context(choices)?))
            }
        };
        parts.try_for_each(|modifier| self.modify(modifier))
    }

    fn modify(&mut self, modifier: &str) -> Result<()> {
        let (key, value) = modifier.split_once('=').unwrap_or((modifier, ""));
        match key.to_ascii_lowercase().as_str() {
            "pe" => self.cpus_per_rank = Some(positive(value)?),
            "pe-list" => self.cpu_list = Some(cpu_list(value)?),
            "file" => self.file = Some(value.into()),
            "span" => self.span = true,
            "oversubscribe" => self.oversubscribe = Some(true),
            "nooversubscribe" => self.oversubscribe = Some(false),
            "nolocal" => self.no_local = true,
            "hwtcpus" => self.threads_as_cpus = true,
            "corecpus" => self.threads_as_cpus = false,
            "ordered" => self.ordered = true,
            "" | "inherit" | "noinherit" => {}
            _ => fail!(
                "\"{modifier}\" is none of PE=N, SPAN, OVERSUBSCRIBE, NOOVERSUBSCRIBE, NOLOCAL, HWTCPUS, CORECPUS, \
                 PE-LIST=LIST, ORDERED and FILE=PATH"
            ),
        }
        Ok(())
    }

    pub fn rank_by(&mut self, text: &str) -> Result<()> {
        let lower = text.to_ascii_lowercase();
        self.ranking = Some(match parts(&lower)[..] {
            ["slot" | "board"] => Ranking::Slot,
            ["node"] => Ranking::Node,
            ["fill"] => Ranking::Fill,
            ["span"] => Ranking::Span,
            [object, "fill"] if level(object).is_some() => Ranking::Fill,
            [object, "span"] if level(object).is_some() => Ranking::Span,
            _ => Ranking::Object(
                level(&lower).context(format_args!("\"{text}\" is none of slot, node, fill, span, {OBJECTS}"))?,
            ),
        });
        Ok(())
    }

    pub fn bind_to(&mut self, text: &str) -> Result<()> {
        let lower = text.to_ascii_lowercase();
        if let Some(lists) = lower.strip_prefix("user:") {
            let lists = lists.split(',').map(|list| cpu_list(&list.replace('+', ",")));
            self.binding = Some(Binding::Lists(lists.collect::<Result<_>>()?));
            return Ok(());
        }
        let parts = parts(&lower);
        match parts[0] {
            "" | "cpu-list" | "cpulist" => {}
            "none" | "board" => self.binding = Some(Binding::None),
            word => {
                let level = level(word).context(format_args!("\"{word}\" is none of none, {OBJECTS}"))?;
                self.binding = Some(Binding::Object(level));
            }
        }
        for &modifier in &parts[1..] {
            match (modifier, &self.binding) {
                ("overload-allowed" | "overload", _) => self.no_overload = false,
                ("no-overload", _) => self.no_overload = true,
                ("ordered", _) => self.ordered = true,
                ("if-supported", _) => {}
                // Hydra's `core:2`.
                (count, Some(Binding::Object(Level::Core | Level::Thread))) if positive(count).is_ok() => {
                    self.cpus_per_rank = Some(positive(count)?);
                }
                _ => fail!("\"{modifier}\" is none of overload-allowed, no-overload, if-supported and ordered"),
            }
        }
        Ok(())
    }

    /// What counts as one CPU.
    pub fn cpu_level(&self) -> Level {
        let threads = Some(Mapping::Object(Level::Thread)) == self.mapping
            || Some(Binding::Object(Level::Thread)) == self.binding;
        if self.threads_as_cpus || threads { Level::Thread } else { Level::Core }
    }

    /// The objects that a host's ranks are dealt round. A binding with no mapping is both.
    pub fn mapped_level(&self) -> Option<Level> {
        match (self.mapping, &self.binding) {
            (Some(Mapping::Object(level)), _) | (None, &Some(Binding::Object(level))) => Some(level),
            _ => None,
        }
    }
}
