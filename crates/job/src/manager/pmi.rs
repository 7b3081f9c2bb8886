//! PMI-1 (Hydra, Flux) and PMI-2 (Slurm): requests and replies in turn, each a list of `key=value` fields.

use std::collections::HashMap;
use std::env;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;
use std::os::fd::OwnedFd;

use rankwire_os::local_socket;

use super::foreign::{Client, Start};
use crate::{Context, Result, fail, settings};

const LOST: &str = "lost the connection to the launcher (PMI)";

/// Bytes in one value, which is twice as long in hexadecimal. Some servers allow 1,024 characters for a whole line.
const PIECE: usize = 350;

/// Longer than any reply to what we ask.
const MAX_REPLY: u64 = 1 << 16;

type Fields = HashMap<String, String>;

struct Pmi {
    socket: BufReader<File>,
    is_second_version: bool,
    rank: u32,
    /// The name of the job's keys.
    space: String,
}

/// `None` if the launcher does not offer PMI.
pub fn connect() -> Result<Option<Start>> {
    // SAFETY: the launcher opened this socket for the process's MPI library, which joins once.
    let inherited = variable("PMI_FD").and_then(|number| unsafe { local_socket::inherited(number as i32) });
    let (socket, id) = match (inherited, env::var("PMI_PORT"), variable("PMI_ID")) {
        (Some(socket), ..) => (socket, None),
        (None, Ok(address), Some(id)) => {
            let socket =
                TcpStream::connect(&address).context(format_args!("cannot reach the launcher at {address}"))?;
            (OwnedFd::from(socket), Some(id))
        }
        _ => return Ok(None),
    };
    let mut pmi =
        Pmi { socket: BufReader::new(socket.into()), is_second_version: false, rank: 0, space: String::new() };
    let (mut rank, mut size) = (variable("PMI_RANK"), variable("PMI_SIZE"));
    if let Some(id) = id {
        pmi.ask("initack", &[("pmiid", &id.to_string())])?;
        let facts: Fields = [pmi.receive()?, pmi.receive()?, pmi.receive()?].into_iter().flatten().collect();
        (rank, size) = (number(&facts, "rank"), number(&facts, "size"));
    }
    pmi.rank = rank.context("the launcher has not set PMI_RANK")?;

    let under_srun = env::var_os("PMI_JOBID").is_some() && env::var_os("SLURM_STEP_ID").is_some();
    let (app_number, universe_size) = match settings::PMI_VERSION.get().unwrap_or(if under_srun { 2 } else { 1 }) {
        1 => {
            pmi.ask("init", &[("pmi_version", "1"), ("pmi_subversion", "1")])?;
            pmi.space = pmi.ask("get_my_kvsname", &[])?.remove("kvsname").unwrap_or_default();
            let universe_size = pmi.ask("get_universe_size", &[]).ok().and_then(|reply| number(&reply, "size"));
            (number(&pmi.ask("get_appnum", &[])?, "appnum"), universe_size)
        }
        2 => {
            pmi.ask("init", &[("pmi_version", "2"), ("pmi_subversion", "0")])?;
            pmi.is_second_version = true;
            let (job, rank) = (env::var("PMI_JOBID").unwrap_or_default(), pmi.rank.to_string());
            let fields = [("pmijobid", &*job), ("pmirank", &rank), ("threaded", "FALSE")];
            let reply = pmi.ask("fullinit", &fields[usize::from(job.is_empty())..])?;
            size = number(&reply, "size").or(size);
            pmi.space = pmi.ask("job-getid", &[])?.remove("jobid").unwrap_or_default();
            (number(&reply, "appnum"), None)
        }
        other => fail!("pmi_version is {other}, not 1 or 2"),
    };
    Ok(Some(Start {
        rank: pmi.rank,
        size: size.context("the launcher has not set PMI_SIZE")?,
        app_number: app_number.unwrap_or(0),
        universe_size: universe_size.unwrap_or(0),
        client: Box::new(pmi),
    }))
}

fn variable(name: &str) -> Option<u32> {
    env::var(name).ok()?.parse().ok()
}

/// `None` also for the -1 that stands for "unknown".
fn number(fields: &Fields, key: &str) -> Option<u32> {
    fields.get(key)?.parse().ok()
}

impl Pmi {
    /// The name of a request in the version that is spoken.
    fn either(&self, first: &'static str, second: &'static str) -> &'static str {
        if self.is_second_version { second } else { first }
    }

    fn send(&mut self, command: &str, fields: &[(&str, &str)]) -> Result<()> {
        let fields: Vec<_> =
            [("cmd", command)].iter().chain(fields).map(|(key, value)| format!("{key}={value}")).collect();
        let message = if self.is_second_version {
            let body: String = fields.iter().map(|field| field.replace(';', ";;") + ";").collect();
            format!("{:<6}{body}", body.len())
        } else {
            fields.join(" ") + "\n"
        };
        local_socket::send_all(self.socket.get_ref(), message.as_bytes()).context(LOST)
    }

    fn receive(&mut self) -> Result<Fields> {
        let mut text = String::new();
        if self.is_second_version {
            (&mut self.socket).take(6).read_to_string(&mut text).context(LOST)?;
            let length = std::mem::take(&mut text).trim().parse().ok().context(LOST)?;
            (&mut self.socket).take(length).read_to_string(&mut text).context(LOST)?;
        } else {
            (&mut self.socket).take(MAX_REPLY).read_line(&mut text).context(LOST)?;
        }
        let fields = parse(&text, self.is_second_version);
        if fields.contains_key("cmd") { Ok(fields) } else { fail!("{LOST}") }
    }

    fn ask(&mut self, command: &str, fields: &[(&str, &str)]) -> Result<Fields> {
        self.send(command, fields)?;
        let reply = self.receive()?;
        if reply.get("rc").is_some_and(|code| code != "0") {
            let why = reply.get("msg").or(reply.get("errmsg")).map_or("no reason given", String::as_str);
            fail!("the launcher refused the PMI request {command}: {why}");
        }
        Ok(reply)
    }
}

fn parse(text: &str, is_second_version: bool) -> Fields {
    // A doubled semicolon is one within a value.
    let (text, separator) = if is_second_version { (text.replace(";;", "\0"), ';') } else { (text.into(), ' ') };
    let fields = text.trim_end().split(separator).filter_map(|field| field.split_once('='));
    fields.map(|(key, value)| (key.into(), value.replace('\0', ";"))).collect()
}

fn piece_key(rank: u32, key: &str, piece: usize) -> String {
    format!("rankwire-{rank}-{key}-{piece}")
}

/// A value travels in pieces, of which the last is the first that is not full. Each starts with a letter, as an empty
/// one is not allowed.
impl Client for Pmi {
    fn put(&mut self, key: &str, value: &[u8]) -> Result<()> {
        let space = self.space.clone();
        for piece in 0..=value.len() / PIECE {
            let text = format!("x{}", hex::encode(&value[piece * PIECE..value.len().min((piece + 1) * PIECE)]));
            let fields = [("kvsname", &*space), ("key", &piece_key(self.rank, key, piece)), ("value", &text)];
            self.ask(self.either("put", "kvs-put"), &fields[usize::from(self.is_second_version)..])?;
        }
        Ok(())
    }

    fn fence(&mut self) -> Result<()> {
        self.ask(self.either("barrier_in", "kvs-fence"), &[]).map(drop)
    }

    fn get(&mut self, rank: u32, key: &str) -> Result<Vec<u8>> {
        let (space, mut value) = (self.space.clone(), Vec::new());
        loop {
            let name = piece_key(rank, key, value.len() / PIECE);
            let reply = match self.is_second_version {
                true => self.ask("kvs-get", &[("jobid", &space), ("srcid", "-1"), ("key", &name)])?,
                false => self.ask("get", &[("kvsname", &space), ("key", &name)])?,
            };
            let piece = reply.get("value").and_then(|text| hex::decode(text.strip_prefix('x')?).ok());
            let piece = piece.context(format_args!("rank {rank} has published no \"{key}\""))?;
            value.extend(&piece);
            if piece.len() != PIECE {
                return Ok(value);
            }
        }
    }

    fn abort(&mut self, code: i32) {
        let code = code.to_string();
        let _ = match self.is_second_version {
            true => self.send("abort", &[("isworld", "TRUE"), ("msg", &format!("MPI_Abort with code {code}"))]),
            false => self.send("abort", &[("exitcode", &code)]),
        };
    }

    fn finalize(&mut self) {
        let _ = self.ask("finalize", &[]);
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn replies_are_split_into_fields() {
        assert_eq!(parse("cmd=get_result  rc=0 value=a=b\n", false)["value"], "a=b");
        assert_eq!(parse("cmd=x;errmsg=a;;b c;rc=1;", true)["errmsg"], "a;b c");
    }
}
