//! The daemon's end of the conversation with MPI processes; see [`rankwire_job::control`].

use std::collections::{HashMap, VecDeque};
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use rankwire_job::control::{Greeting, Hello, Reply, Request, VERSION};
use rankwire_job::stall::Pulse;
use rankwire_job::{Context, Description, Result, fail, frame};
use rankwire_os::local_socket::{self, Listener};
use rankwire_os::poll::Watchlist;
use rankwire_os::process;

use super::link::Link;
use super::node::Node;
use crate::protocol::{Key, RankId, Report};

/// How long a wrapper has to end, and so to give the real exit status, once its MPI process has gone.
const WRAPPER_GRACE: Duration = Duration::from_secs(1);

/// A member reads a message as soon as it is sent, unless it is stopped.
pub(super) const SENDING_PATIENCE: Option<Duration> = Some(Duration::from_secs(5));

pub struct Members {
    pub listener: Listener,
    /// Every connection, by its number.
    pub watchlist: Watchlist,
    connections: u64,
    /// Connections that have yet to say who they are.
    callers: HashMap<u64, Member>,
    tickets: HashMap<u64, u32>,
    /// Members watch the first; the second closes only when the daemon dies.
    lifeline: (PipeReader, PipeWriter),
    /// Answers are kept, so that a node asks for each value once.
    values: HashMap<Key, Lookup>,
    /// Ranks whose member went without finalizing, and when to report that.
    vanished: VecDeque<(u32, Instant)>,
}

pub struct Member {
    link: Link,
    connection: u64,
    pid: u32,
}

enum Lookup {
    /// The tickets of those who wait.
    Asked(Vec<u32>),
    Answered(Reply),
}

impl Members {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            listener: Listener::new()?,
            watchlist: Watchlist::new()?,
            connections: 0,
            callers: HashMap::new(),
            tickets: HashMap::new(),
            lifeline: io::pipe()?,
            values: HashMap::new(),
            vanished: VecDeque::new(),
        })
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.vanished.front().map(|&(_, due)| due)
    }

    pub fn forget(&mut self, job: u32) {
        self.values.retain(|key, _| key.owner.job != job);
    }
}

impl Member {
    fn tell(&mut self, message: &impl serde::Serialize) {
        self.link.send(message);
        self.link.finish(SENDING_PATIENCE);
    }
}

impl Node {
    pub(super) fn accept_callers(&mut self) -> Result<()> {
        while let Some((stream, pid)) = self.members.listener.accept().context("cannot accept a rank's connection")? {
            let connection = self.members.connections;
            self.members.connections += 1;
            self.members.watchlist.add(&stream, connection)?;
            self.hear(Member { link: Link::new(stream, None)?, connection, pid });
        }
        Ok(())
    }

    pub(super) fn serve_members(&mut self) -> Result<()> {
        for connection in self.members.watchlist.ready()? {
            if let Some(caller) = self.members.callers.remove(&connection) {
                self.hear(caller);
            } else if let Some(&ticket) = self.members.tickets.get(&connection) {
                self.serve_member(ticket);
            }
        }
        Ok(())
    }

    fn hear(&mut self, mut caller: Member) {
        let open = caller.link.fill();
        match caller.link.next_message::<Hello>() {
            Ok(None) if open => drop(self.members.callers.insert(caller.connection, caller)),
            Ok(Some(hello)) => match self.welcome(&hello, &mut caller) {
                Ok(true) => {
                    self.members.tickets.insert(caller.connection, hello.ticket);
                    self.ranks.entry(hello.ticket).and_modify(|rank| rank.member = Some(caller));
                }
                Ok(false) => caller.tell(&Greeting::Alone),
                Err(error) => caller.tell(&Greeting::Refused(error.0)),
            },
            _ => {}
        }
    }

    /// Lets the caller join as its rank, or returns false if it is a child of the process that has.
    fn welcome(&mut self, hello: &Hello, caller: &mut Member) -> Result<bool> {
        if hello.version != VERSION {
            fail!("this program uses Rankwire {}, but mpirun is from Rankwire {VERSION}", hello.version);
        }
        // A program that ran before this one may have ended a moment ago.
        self.serve_member(hello.ticket);
        let rank = self.ranks.get_mut(&hello.ticket).context("the rank that started this process has ended")?;
        match &rank.member {
            Some(member) if process::descends_from(caller.pid, member.pid) => return Ok(false),
            Some(member) => fail!("process {} is already rank {} of this job", member.pid, rank.who.rank),
            None if rank.unfinalized => fail!("an earlier program of rank {} did not finalize", rank.who.rank),
            None => {}
        }
        let job = self.jobs.get_mut(&rank.who.job).context("the job has ended")?;
        let round = rank.rounds;
        if job.rounds.len() == round as usize {
            job.rounds.push((Some(local_socket::memory_file().context("cannot create shared memory")?), 0));
            self.reports.push(Report::Joined { job: rank.who.job, round });
        }
        let (memory, takers) = &mut job.rounds[round as usize];
        let description = Description { id: job.description.id.wrapping_add(round.into()), ..job.description.clone() };
        let greeting = frame::encode(&Greeting::Welcome { rank: rank.who.rank, app_number: rank.program, description });
        let files = [memory.as_ref().context("the round is over")?.as_fd(), self.members.lifeline.0.as_fd()];
        let sent =
            local_socket::send_with_files(&caller.link, &greeting, &files).context("cannot pass on shared memory")?;
        caller.link.send_bytes(&greeting[sent..]);
        caller.link.finish(SENDING_PATIENCE);
        *takers += 1;
        memory.take_if(|_| *takers == job.description.local_ranks.len());
        (rank.rounds, rank.unfinalized) = (round + 1, true);
        Ok(true)
    }

    /// Acts on all that a rank's member has sent.
    pub(super) fn serve_member(&mut self, ticket: u32) {
        let Some(member) = self.member(ticket) else { return };
        let mut open = member.link.fill();
        while let Some(member) = self.member(ticket) {
            match member.link.next_message() {
                Ok(Some(request)) => self.serve_request(ticket, request),
                outcome => {
                    open &= outcome.is_ok();
                    break;
                }
            }
        }
        if let Some(rank) = self.ranks.get_mut(&ticket)
            && let Some(member) = rank.member.take_if(|_| !open)
        {
            self.members.tickets.remove(&member.connection);
            if rank.unfinalized {
                self.members.vanished.push_back((ticket, Instant::now() + WRAPPER_GRACE));
            }
        }
    }

    fn member(&mut self, ticket: u32) -> Option<&mut Member> {
        self.ranks.get_mut(&ticket)?.member.as_mut()
    }

    fn serve_request(&mut self, ticket: u32, request: Request) {
        let Some(rank) = self.ranks.get_mut(&ticket) else { return };
        let (who, round) = (rank.who, rank.rounds - 1);
        match request {
            Request::Service(service) => self.reports.push(Report::Service { job: who.job, ticket, service }),
            Request::Finalize => rank.unfinalized = false,
            Request::Watch => {
                let (Some(member), Some(job)) = (&mut rank.member, self.jobs.get(&who.job)) else { return };
                let id = job.description.id.wrapping_add(round.into());
                if let Err(error) = self.departures.watch(ticket, who.job, id, &member.link) {
                    member.tell(&Reply::Failed(error.to_string()));
                }
            }
            Request::Pulse(_, Pulse::Still) if self.wave.is_none() => {}
            Request::Pulse(thread, pulse) => self.reports.push(Report::Pulse { who, thread, wave: self.wave, pulse }),
            Request::Resume => rank.unfinalized = true,
            Request::Abort { code } => {
                self.outputs.catch_up(ticket, &mut self.reports);
                self.reports.push(Report::Aborted { who, code });
            }
            Request::Put { key, value } => self.reports.push(Report::Put(Key { owner: who, round, name: key }, value)),
            Request::Get { rank, key } => self.look_up(ticket, Key { owner: RankId { rank, ..who }, round, name: key }),
        }
    }

    fn look_up(&mut self, ticket: u32, key: Key) {
        match self.members.values.get_mut(&key) {
            Some(Lookup::Asked(waiting)) => waiting.push(ticket),
            Some(Lookup::Answered(reply)) => {
                let reply = reply.clone();
                self.reply(ticket, &reply);
            }
            None => {
                self.members.values.insert(key.clone(), Lookup::Asked(vec![ticket]));
                self.reports.push(Report::Get(key));
            }
        }
    }

    pub(super) fn answer(&mut self, key: Key, reply: Reply) {
        if let Some(Lookup::Asked(waiting)) = self.members.values.insert(key, Lookup::Answered(reply.clone())) {
            waiting.into_iter().for_each(|ticket| self.reply(ticket, &reply));
        }
    }

    pub(super) fn reply(&mut self, ticket: u32, reply: &Reply) {
        if let Some(member) = self.member(ticket) {
            member.tell(reply);
        }
    }

    pub(super) fn report_vanished(&mut self) {
        while self.members.deadline().is_some_and(|due| due <= Instant::now())
            && let Some((ticket, _)) = self.members.vanished.pop_front()
        {
            if let Some(rank) = self.ranks.get(&ticket) {
                self.outputs.catch_up(ticket, &mut self.reports);
                self.reports.push(Report::Vanished(rank.who));
            }
        }
    }
}
