//! Host files and host lists, in Open MPI's and Hydra's dialects.

use std::net::IpAddr;
use std::path::Path;

use rankwire_job::{Context, Result, fail, text};

use super::{Dialect, Mention, Slots};
use crate::protocol::Login;

pub fn read(path: &Path, dialect: Dialect) -> Result<Vec<Mention>> {
    parse(path, &text::read(path)?, dialect)
}

fn parse(path: &Path, text: &str, dialect: Dialect) -> Result<Vec<Mention>> {
    let mut mentions = Vec::new();
    text::for_each_line(path, &without_c_comments(text), |line| {
        mentions.push(parse_line(line, dialect)?);
        Ok(())
    })?;
    if mentions.is_empty() {
        fail!("{} names no host", path.display());
    }
    Ok(mentions)
}

/// Keeps the line ends, so that lines keep their numbers.
pub fn without_c_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some(first) = text.chars().next() {
        let length = if let Some(comment) = text.strip_prefix("/*") {
            comment.find("*/").map_or(text.len(), |end| end + 4)
        } else if text.starts_with("//") || first == '#' {
            text.find('\n').unwrap_or(text.len())
        } else {
            kept.push(first);
            text = &text[first.len_utf8()..];
            continue;
        };
        kept.push(' ');
        kept.extend(text[..length].matches('\n'));
        text = &text[length..];
    }
    kept
}

/// The words of a line, with no space around any of the `joiners`.
pub fn words(line: &str, joiners: &[char]) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in line.split_whitespace() {
        match words.last_mut() {
            Some(last) if last.ends_with(joiners) || word.starts_with(joiners) => last.push_str(word),
            _ => words.push(word.into()),
        }
    }
    words
}

fn parse_line(line: &str, dialect: Dialect) -> Result<Mention> {
    let words = words(line, &['=']);
    let mut mention = parse_host(&words[0], Slots::Turn)?;
    for word in &words[1..] {
        let (key, value) = word
            .split_once('=')
            .context(format_args!("\"{word}\" is not of the form slots=N; a line names one host"))?;
        let number = || value.parse::<u32>().ok().context(format_args!("\"{word}\" is not a number"));
        match key.to_ascii_lowercase().replace('-', "_").as_str() {
            "slots" | "cpu" | "count" => mention.slots = Slots::Limit(number()?),
            "max_slots" | "slots_max" | "max_cpu" | "cpu_max" | "max_count" | "count_max" => {
                mention.max_slots = Some(number()?)
            }
            "port" => mention.login.port = Some(number()?.try_into().context(word)?),
            "user" | "username" | "user_name" => mention.login.user = Some(checked_name(value)?),
            // Hydra's hints, which routes found at run time and the default binding make needless.
            "ifhn" | "binding" => {}
            _ => fail!("\"{key}\" is none of slots, max_slots, port and user"),
        }
    }
    match (mention.slots, mention.max_slots) {
        (Slots::Detect, Some(max)) => mention.slots = Slots::Limit(max),
        (Slots::Detect, None) if dialect == Dialect::Hydra => mention.slots = Slots::Turn(1),
        (slots, Some(max)) if slots.count() > Some(max) => fail!("max_slots is less than slots"),
        _ => {}
    }
    Ok(mention)
}

/// The value of `--host` or `-hosts`, such as `a,b:4`.
pub fn parse_list(list: &str, dialect: Dialect) -> Result<Vec<Mention>> {
    let (excluded, names) = list.strip_prefix("!^").map_or((false, list), |names| (true, names));
    let parse = |word: &str| {
        let mut mention = parse_host(word, if dialect == Dialect::Hydra { Slots::Turn } else { Slots::Limit })?;
        mention.excluded |= excluded;
        if mention.slots == Slots::Detect && !word.contains(":*") && !word.contains(":auto") {
            mention.slots = if dialect == Dialect::Hydra { Slots::Turn(1) } else { Slots::Once };
        }
        Ok(mention)
    };
    let mentions =
        names.split(',').map(str::trim).filter(|word| !word.is_empty()).map(parse).collect::<Result<Vec<_>>>()?;
    Some(mentions).filter(|mentions| !mentions.is_empty()).context("no host is named")
}

/// `[^][user@]host[:count]`. An IPv6 address needs brackets if it has a count.
fn parse_host(word: &str, counted: fn(u32) -> Slots) -> Result<Mention> {
    let (excluded, rest) = word.strip_prefix('^').map_or((false, word), |rest| (true, rest));
    let (user, rest) = rest.rsplit_once('@').map_or((None, rest), |(user, rest)| (Some(user), rest));
    let (host, count) = match rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, count)) => (host, count.strip_prefix(':').unwrap_or(count)),
        None if rest.split('%').next().is_some_and(|address| address.parse::<IpAddr>().is_ok()) => (rest, ""),
        None => rest.split_once(':').unwrap_or((rest, "")),
    };
    let (host, slots) = match count {
        "" | "*" | "auto" => (checked_name(host)?, Slots::Detect),
        _ => {
            let count = count.parse().ok().context(format_args!("\"{count}\" in \"{word}\" is not a number"))?;
            // After `+e`, it is the number of hosts.
            if host.eq_ignore_ascii_case("+e") {
                (format!("+e{count}"), Slots::Detect)
            } else {
                (checked_name(host)?, counted(count))
            }
        }
    };
    let login = Login { host, user: user.map(checked_name).transpose()?, port: None };
    Ok(Mention { login, slots, max_slots: None, excluded })
}

/// A name goes on the agent's command line, where it must not be taken for an option or for shell syntax.
pub fn checked_name(name: &str) -> Result<String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-._:%+".contains(c);
    if name.is_empty() || name.starts_with('-') || !name.chars().all(allowed) {
        fail!("\"{}\" is not the name of a host or a user", name.escape_debug());
    }
    Ok(name.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(text: &str, dialect: Dialect) -> Result<Vec<(String, Slots)>> {
        Ok(parse("hosts".as_ref(), text, dialect)?
            .into_iter()
            .map(|mention| (mention.login.host, mention.slots))
            .collect())
    }

    #[test]
    fn both_dialects_are_read_with_any_comments_and_spacing() {
        let text = "a\tSlots = 4 # four /*\n/* x\ny */ b:2 // two\nfd00::1 max-slots=3\n[fd00::2]:5\nme@c.example\n";
        let expected = [
            ("a", Slots::Limit(4)),
            ("b", Slots::Turn(2)),
            ("fd00::1", Slots::Limit(3)),
            ("fd00::2", Slots::Turn(5)),
            ("c.example", Slots::Detect),
        ];
        assert_eq!(hosts(text, Dialect::OpenMpi).unwrap(), expected.map(|(host, slots)| (host.into(), slots)));
        assert_eq!(hosts("a", Dialect::Hydra).unwrap(), [("a".into(), Slots::Turn(1))]);
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, complaint) in [
            ("/*\n*/\n\na slots=four", "hosts:4: \"slots=four\" is not a number"),
            ("a b", "hosts:1: \"b\" is not of the form slots=N; a line names one host"),
            ("-v", "hosts:1: \"-v\" is not the name of a host or a user"),
            ("a slots=3 max_slots=2", "hosts:1: max_slots is less than slots"),
            ("# nothing", "hosts names no host"),
        ] {
            assert_eq!(hosts(text, Dialect::OpenMpi).unwrap_err().0, complaint);
        }
    }
}
