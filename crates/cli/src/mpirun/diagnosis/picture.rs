//! The stalled ranks in words: who waits for what, the cycle, and near misses.

use std::collections::{BTreeMap, HashMap};

use rankwire_job::stall::{Awaited, Envelope, Members, Stall};

use super::Diagnosis;
use super::source::Sources;
use crate::mpirun::display::ranges;
use crate::protocol::RankId;

/// The most lines of each kind.
const LINES: usize = 12;

/// Ranks that are to be named together.
type Folded = Vec<(String, Vec<RankId>)>;

impl Diagnosis {
    /// Indented lines about all the `running` ranks.
    pub fn picture(&self, running: impl Iterator<Item = RankId>) -> String {
        let mut sources = Sources::default();
        let mut site = |stall: &Stall| match (sources.call(&stall.inside), sources.place(&stall.outside)) {
            (call, Some(place)) => format!("in {call} {place}"),
            (call, None) => format!("in {call}"),
        };
        let sites: Vec<_> = self.stalls().map(|(who, stall)| (who, stall, site(stall))).collect();
        let mut lines = lines_of(fold_stalls(&sites));
        let absent = running.filter(|who| !self.ranks.contains_key(who));
        lines.extend(lines_of(fold(
            absent.map(|who| (who, "computing, or polling, or not yet waiting for long".into())),
        )));
        lines.extend(cycle(&sites));
        lines.extend(sites.iter().filter_map(|(who, stall, _)| near_miss(*who, stall)).take(LINES));
        let doubts =
            self.ranks.keys().filter_map(|&who| Some((who, format!("may yet go on: {}", self.doubt_about(who)?))));
        lines.extend(lines_of(fold(doubts)));
        // The names are the program's, and must not be able to drive the terminal.
        lines.iter().map(|line| format!("\n  {}", line.replace(char::is_control, "?"))).collect()
    }
}

/// Gathers the ranks that have the same text, in the order of the first of each.
fn fold(texts: impl Iterator<Item = (RankId, String)>) -> Folded {
    let mut groups = HashMap::<_, Vec<RankId>>::new();
    texts.for_each(|(who, text)| groups.entry((who.job, text)).or_default().push(who));
    let mut groups: Folded = groups.into_iter().map(|((_, text), ranks)| (text, ranks)).collect();
    groups.sort_by(|one, other| (one.1[0], &one.0).cmp(&(other.1[0], &other.0)));
    groups
}

/// Ranks fold if they wait for the same peer or, three or more of them, for a peer at the same distance.
fn fold_stalls(sites: &[(RankId, &Stall, String)]) -> Folded {
    let texts = |relative: bool| -> Vec<_> {
        sites
            .iter()
            .map(|(who, stall, site)| format!("{site}{}", awaits(stall, relative.then_some(who.rank))))
            .collect()
    };
    let (absolute, relative) = (texts(false), texts(true));
    let mut uses = HashMap::<&str, usize>::new();
    absolute.iter().chain(&relative).for_each(|text| *uses.entry(text).or_default() += 1);
    let chosen = absolute.iter().zip(&relative).map(|(absolute, relative)| {
        if uses[absolute.as_str()] == 1 && uses[relative.as_str()] >= 3 { relative } else { absolute }
    });
    fold(sites.iter().map(|site| site.0).zip(chosen.cloned()))
}

fn lines_of(groups: Folded) -> Vec<String> {
    let mut lines: Vec<_> = groups.iter().take(LINES).map(|(text, ranks)| format!("{}: {text}", name(ranks))).collect();
    let left_out: usize = groups.iter().skip(LINES).map(|(_, ranks)| ranks.len()).sum();
    lines.extend((left_out != 0).then(|| format!("and {left_out} more ranks")));
    lines
}

/// They are all of one job.
fn name(ranks: &[RankId]) -> String {
    let job = if ranks[0].job == 0 { String::new() } else { format!(" of job {}", ranks[0].job + 1) };
    let noun = if ranks.iter().all(|&who| who == ranks[0]) { "rank" } else { "ranks" };
    format!("{noun} {}{job}", ranges(ranks.iter().map(|who| who.rank).collect()))
}

/// Peers are named by their distance from `origin`, if that is given.
fn awaits(stall: &Stall, origin: Option<u32>) -> String {
    let message = |message: &Envelope| {
        let peer = match (message.peer, origin) {
            (None, _) => "any rank".into(),
            (Some(peer), Some(origin)) => format!("own rank{:+}", i64::from(peer) - i64::from(origin)),
            (Some(peer), None) => format!("rank {peer}"),
        };
        let verb = if message.outgoing { "to send to" } else { "to receive from" };
        format!("{verb} {peer}, {}, on {}", tag(message), message.comm)
    };
    match &stall.awaits {
        _ if stall.finalizing => String::new(),
        Awaited::Unknown => String::new(),
        Awaited::Message(only) => format!(", waiting {}", message(only)),
        Awaited::Requests(all) => {
            format!(", waiting {}", all.iter().take(3).map(message).collect::<Vec<_>>().join("; "))
        }
        Awaited::Collective { comm, .. } => format!(", on {comm}"),
    }
}

fn tag(message: &Envelope) -> String {
    message.tag.map_or("any tag".into(), |tag| format!("tag {tag}"))
}

fn messages(stall: &Stall) -> &[Envelope] {
    match &stall.awaits {
        Awaited::Message(only) => std::slice::from_ref(only),
        Awaited::Requests(all) => all,
        _ => &[],
    }
}

/// Follows whom each rank waits for. In a collective that is the first member who is somewhere else.
fn cycle(sites: &[(RankId, &Stall, String)]) -> Option<String> {
    let sites: BTreeMap<_, _> = sites.iter().map(|(who, stall, site)| (*who, (*stall, site))).collect();
    let next = |who: RankId| {
        let (stall, site) = sites[&who];
        let elsewhere = |other: &RankId| sites.get(other).is_some_and(|it| it.1 != site || it.0.awaits != stall.awaits);
        let next = match &stall.awaits {
            Awaited::Collective { members: Members::Listed(members), .. } => {
                members.iter().map(|&rank| RankId { rank, ..who }).find(elsewhere)
            }
            Awaited::Collective { members: Members::World, .. } => {
                sites.keys().copied().filter(|other| other.job == who.job).find(elsewhere)
            }
            _ => messages(stall).first()?.peer.map(|rank| RankId { rank, ..who }),
        };
        next.filter(|next| sites.contains_key(next))
    };
    sites.keys().take(LINES).find_map(|&start| {
        let (mut path, mut places) = (Vec::new(), HashMap::new());
        let mut who = start;
        while !places.contains_key(&who) {
            places.insert(who, path.len());
            path.push(who.rank.to_string());
            who = next(who)?;
        }
        let mut ring = path.split_off(places[&who]);
        if ring.len() > LINES {
            ring.splice(3..ring.len() - 1, ["...".into()]);
        }
        Some(format!("cycle of waiting ranks: {} -> {}", ring.join(" -> "), who.rank))
    })
}

/// A message that has arrived and differs from a wanted one in just one respect.
fn near_miss(who: RankId, stall: &Stall) -> Option<String> {
    let me = name(&[who]);
    let compare = |wanted: &Envelope, came: &Envelope| {
        let sender = came.peer?;
        let same_peer = wanted.peer.is_none_or(|peer| peer == sender);
        match (same_peer, wanted.tag.is_none() || wanted.tag == came.tag, wanted.context == came.context) {
            (true, false, true) => Some(format!("rank {sender} sent {}; {me} waits for {}", tag(came), tag(wanted))),
            (false, true, true) => {
                Some(format!("rank {sender} sent {}; {me} waits for it from rank {}", tag(came), wanted.peer?))
            }
            (true, true, false) if came.comm == wanted.comm => {
                Some(format!("rank {sender} sent on another communicator than {me} waits on"))
            }
            (true, true, false) => Some(format!("rank {sender} sent on {}; {me} waits on {}", came.comm, wanted.comm)),
            _ => None,
        }
    };
    let mut receives = messages(stall).iter().filter(|message| !message.outgoing);
    let found = receives.find_map(|wanted| stall.unreceived.iter().find_map(|came| compare(wanted, came)))?;
    Some(format!("near miss: {found}"))
}
