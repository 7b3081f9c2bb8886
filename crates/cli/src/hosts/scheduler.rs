//! The hosts that a batch scheduler has allocated, from the variables that it sets.

use std::path::Path;

use rankwire_job::{Context, Result, fail, text};

use super::hostfile::{self, checked_name};
use super::{Dialect, Mention, Slots};
use crate::protocol::Login;

/// More hosts than any machine has: a list that expands beyond this is a mistake.
const MAX_HOSTS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scheduler {
    Slurm,
    Pbs,
    Lsf,
    GridEngine,
}

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

pub fn allocation(variable: Variables) -> Result<Option<(Scheduler, Vec<Mention>)>> {
    let any = |names: &[&str]| names.iter().find_map(|name| variable(name).filter(|value| !value.is_empty()));
    let in_job = |ids: &[&str], hosts: &[&str]| any(ids).and(any(hosts));
    let (scheduler, hosts) =
        if let Some(list) = in_job(&["SLURM_JOB_ID", "SLURM_JOBID"], &["SLURM_JOB_NODELIST", "SLURM_NODELIST"]) {
            let counts = any(&["SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"]);
            (Scheduler::Slurm, slurm(&list, counts.as_deref()).context("Slurm's allocation")?)
        } else if let Some(path) = in_job(&["PBS_JOBID"], &["PBS_NODEFILE"]) {
            let lines = hostfile::read(path.as_ref(), Dialect::OpenMpi)?;
            (Scheduler::Pbs, lines.into_iter().map(|line| Mention { slots: Slots::Limit(1), ..line }).collect())
        } else if let Some(pairs) = in_job(&["LSB_JOBID"], &["LSB_MCPU_HOSTS"]) {
            let words: Vec<&str> = pairs.split_whitespace().collect();
            (Scheduler::Lsf, words.chunks(2).map(host_and_count).collect::<Result<_>>().context("LSB_MCPU_HOSTS")?)
        } else if let Some(path) = in_job(&["JOB_ID"], &["PE_HOSTFILE"]) {
            let (path, mut hosts) = (Path::new(&path), Vec::new());
            text::for_each_line(path, &text::read(path)?, |line| {
                hosts.push(host_and_count(&line.split_whitespace().collect::<Vec<_>>())?);
                Ok(())
            })?;
            (Scheduler::GridEngine, hosts)
        } else {
            return Ok(None);
        };
    Ok(Some((scheduler, hosts)))
}

fn mention(host: &str, slots: Slots) -> Result<Mention> {
    Ok(Mention { login: Login { host: checked_name(host)?, ..Login::default() }, slots, ..Mention::default() })
}

fn host_and_count(words: &[&str]) -> Result<Mention> {
    let count = words.get(1).and_then(|count| count.parse().ok());
    mention(words[0], Slots::Limit(count.context(format_args!("{} has no number of slots", words[0]))?))
}

/// `counts` is like `4(x2),3`.
fn slurm(list: &str, counts: Option<&str>) -> Result<Vec<Mention>> {
    let hosts = expand(list)?;
    let mut slots = Vec::new();
    for part in counts.iter().flat_map(|counts| counts.split(',')) {
        let (count, times) = part.strip_suffix(')').and_then(|part| part.split_once("(x")).unwrap_or((part, "1"));
        let (Ok(count), Ok(times)) = (count.parse(), times.parse::<usize>()) else {
            fail!("\"{part}\" is not a number of tasks")
        };
        slots.extend(std::iter::repeat_n(Slots::Limit(count), times.min(hosts.len())));
    }
    // A job step on fewer nodes leaves counts that do not cover the allocation.
    slots.resize(hosts.len(), Slots::Detect);
    hosts.iter().zip(slots).map(|(host, slots)| mention(host, slots)).collect()
}

/// Expands a list such as `n[01-04,7],rack[1-2]-m[1-3]`.
fn expand(list: &str) -> Result<Vec<String>> {
    let malformed = || format!("\"{list}\" is not a list of hosts");
    let (mut hosts, mut stems, mut rest) = (Vec::new(), vec![String::new()], list);
    loop {
        let (plain, after) = rest.split_at(rest.find(['[', ',']).unwrap_or(rest.len()));
        stems.iter_mut().for_each(|stem| stem.push_str(plain));
        if let Some(bracketed) = after.strip_prefix('[') {
            let ranges;
            (ranges, rest) = bracketed.split_once(']').context(malformed())?;
            let mut endings = Vec::new();
            for range in ranges.split(',') {
                let (first, last) = range.split_once('-').unwrap_or((range, range));
                let (Ok(from), Ok(to)) = (first.parse::<u32>(), last.parse::<u32>()) else { fail!("{}", malformed()) };
                if from > to || (endings.len() + (to - from) as usize + 1) * stems.len() + hosts.len() > MAX_HOSTS {
                    fail!("{}", malformed());
                }
                endings.extend((from..=to).map(|number| format!("{number:0width$}", width = first.len().min(64))));
            }
            stems = stems.iter().flat_map(|stem| endings.iter().map(move |ending| format!("{stem}{ending}"))).collect();
        } else {
            hosts.append(&mut std::mem::replace(&mut stems, vec![String::new()]));
            let Some(next) = after.strip_prefix(',') else { return Ok(hosts) };
            rest = next;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(variables: &[(&str, &str)]) -> Result<String> {
        let lookup = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        let mentions = allocation(&lookup)?.map(|(_, mentions)| mentions).unwrap_or_default();
        Ok(mentions.iter().map(|host| format!("{}:{} ", host.login.host, host.slots.count().unwrap_or(0))).collect())
    }

    #[test]
    fn slurm_lists_keep_their_order_and_padding() {
        let slurm =
            |list, tasks| hosts(&[("SLURM_JOB_ID", "1"), ("SLURM_NODELIST", list), ("SLURM_TASKS_PER_NODE", tasks)]);
        assert_eq!(slurm("n[09-10,7],m3", "4(x2),3,1").unwrap(), "n09:4 n10:4 n7:3 m3:1 ");
        assert_eq!(slurm("r[1-2]n[1-2].x", "2(x4)").unwrap(), "r1n1.x:2 r1n2.x:2 r2n1.x:2 r2n2.x:2 ");
        for wrong in ["n[1-", "n[3-1]", "n[0-4000000000]", "n[0-9999][0-9999]", "a,,b"] {
            assert!(slurm(wrong, "1").is_err(), "{wrong}");
        }
    }

    #[test]
    fn lsf_gives_pairs_and_only_inside_a_job() {
        assert_eq!(hosts(&[("LSB_JOBID", "1"), ("LSB_MCPU_HOSTS", "a 2 b 3 ")]).unwrap(), "a:2 b:3 ");
        assert_eq!(hosts(&[("LSB_MCPU_HOSTS", "a 2")]).unwrap(), "");
        assert_eq!(
            hosts(&[("LSB_JOBID", "1"), ("LSB_MCPU_HOSTS", "a")]).unwrap_err().0,
            "LSB_MCPU_HOSTS: a has no number of slots"
        );
    }
}
