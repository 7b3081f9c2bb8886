//! Open MPI's rank files: `rank 0=host slot=1:0-2`.

use std::collections::BTreeMap;
use std::path::Path;

use rankwire_job::{Context, Result, fail, text};
use rankwire_os::topology::parse_list;

use super::hostfile::{checked_name, without_c_comments, words};
use crate::placement::Cores;

/// The host of each rank in turn, and its cores: none if it is not bound.
pub fn read(path: &Path) -> Result<Vec<(String, Vec<Cores>)>> {
    parse(path, &text::read(path)?)
}

fn parse(path: &Path, text: &str) -> Result<Vec<(String, Vec<Cores>)>> {
    let mut ranks = BTreeMap::new();
    text::for_each_line(path, &without_c_comments(text), |line| {
        let words = words(&line.to_ascii_lowercase(), &['=', ',', ';']);
        let malformed = || format!("\"{line}\" is not of the form rank N=HOST slot=CORES");
        let (assignment, cores) = match &words[..] {
            [rank, assignment] if rank == "rank" => (assignment, Vec::new()),
            [rank, assignment, slot] if rank == "rank" => {
                let cores = slot.strip_prefix("slot=").or(slot.strip_prefix("slots=")).context(malformed())?;
                (assignment, cores.split(';').map(parse_cores).collect::<Result<_>>()?)
            }
            _ => fail!("{}", malformed()),
        };
        let (rank, host) = assignment.split_once('=').context(malformed())?;
        let rank: usize = rank.parse().ok().context(format_args!("\"{rank}\" is not a rank"))?;
        if ranks.insert(rank, (checked_name(host)?, cores)).is_some() {
            fail!("rank {rank} is placed twice");
        }
        Ok(())
    })?;
    match (0..ranks.len().max(1)).find(|rank| !ranks.contains_key(rank)) {
        Some(missing) => fail!("{} does not place rank {missing}", path.display()),
        None => Ok(ranks.into_values().collect()),
    }
}

/// `[package:]cores`, where `cores` is a list or `*`.
fn parse_cores(text: &str) -> Result<Cores> {
    let malformed = || format!("\"{text}\" is not a list of cores such as 0-3 or 1:0,2");
    let (package, cores) = match text.split_once(':') {
        Some((package, cores)) => (Some(package.trim_start_matches('s').parse().ok().context(malformed())?), cores),
        None => (None, text),
    };
    let cores = if cores == "*" { None } else { Some(parse_list(cores.trim_start_matches('c')).context(malformed())?) };
    Ok(Cores { package, cores })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_come_out_in_order_with_their_cores() {
        let ranks = parse("ranks".as_ref(), "Rank 1 = b  slot = 1:0-1, 3\nrank 0=+n0 slot=0:*\nrank 2=a\n").unwrap();
        let cores = |package, cores| vec![Cores { package: Some(package), cores }];
        assert_eq!(
            ranks,
            [("+n0".into(), cores(0, None)), ("b".into(), cores(1, Some(vec![0, 1, 3]))), ("a".into(), vec![])]
        );
    }

    #[test]
    fn gaps_and_repeats_are_refused() {
        let complaint = |text| parse("ranks".as_ref(), text).unwrap_err().0;
        assert_eq!(complaint("rank 0=a\nrank 2=a"), "ranks does not place rank 1");
        assert_eq!(complaint("rank 0=a\nrank 0=b"), "ranks:2: rank 0 is placed twice");
    }
}
