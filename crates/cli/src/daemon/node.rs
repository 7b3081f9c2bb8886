//! The ranks of this node: starting them, and reporting how they end.

use std::collections::{HashMap, VecDeque};
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rankwire_job::{Description, Result, control};
use rankwire_os::poll::Wait;
use rankwire_os::process::{self, Exit, FileLimit, Setup};
use rankwire_os::signal::{SIGKILL, Signal};
use rankwire_os::topology::{self, Mask, MemoryPolicy};

use super::command::{Found, Unrunnable};
use super::departures::Departures;
use super::members::{Member, Members};
use super::streams::{Inputs, Outputs};
use crate::protocol::{Ending, JobPlan, MemoryBinding, Order, RankId, RankPlan, Report};

/// For each rank: its two output streams and its connection.
const FILES_PER_RANK: u64 = 3;
const FILES_BESIDES: u64 = 32;

/// How long to go on starting ranks before seeing to anything else.
const STARTING_TURN: Duration = Duration::from_millis(250);

pub struct Node {
    pub host: String,
    is_mpirun_host: bool,
    /// As the daemon found it, and as the ranks get it.
    file_limit: FileLimit,
    pub(super) jobs: HashMap<u32, LocalJob>,
    /// By ticket.
    pub(super) ranks: HashMap<u32, Rank>,
    tickets_by_pid: HashMap<u32, u32>,
    next_ticket: u32,
    /// Ranks yet to be started: the job, and the place among its ranks here.
    queue: VecDeque<(u32, usize, RankPlan)>,
    pub(super) members: Members,
    /// See [`Order::Hold`].
    held: bool,
    /// See [`Order::Listen`].
    pub(super) wave: Option<u32>,
    pub(super) departures: Departures,
    pub(super) outputs: Outputs,
    inputs: Inputs,
    pub reports: Vec<Report>,
}

pub(super) struct LocalJob {
    plan: JobPlan,
    pub description: Description,
    programs: HashMap<u32, Found>,
    /// For each round, its shared memory until every rank here has it, and how many do.
    pub rounds: Vec<(Option<OwnedFd>, usize)>,
}

pub(super) struct Rank {
    pub who: RankId,
    pub program: u32,
    pid: u32,
    /// How many MPI programs it has run.
    pub rounds: u32,
    pub unfinalized: bool,
    /// The process that has joined as this rank: `pid` itself, or one that descends from it.
    pub member: Option<Member>,
}

#[derive(Clone, Copy)]
pub enum Event {
    Caller,
    Requests,
    Output,
    Input,
}

impl Node {
    pub fn new(host: String, is_mpirun_host: bool, file_limit: FileLimit) -> Result<Self> {
        Ok(Self {
            host,
            is_mpirun_host,
            file_limit,
            jobs: HashMap::new(),
            ranks: HashMap::new(),
            tickets_by_pid: HashMap::new(),
            next_ticket: 0,
            queue: VecDeque::new(),
            members: Members::new()?,
            held: false,
            wave: None,
            departures: Departures::default(),
            outputs: Outputs::new()?,
            inputs: Inputs::default(),
            reports: Vec::new(),
        })
    }

    pub fn watch<'a>(&'a self, wait: &mut Wait<'a, super::Event>) {
        if !self.held {
            wait.readable(&self.members.listener, super::Event::Node(Event::Caller));
        }
        wait.readable(&self.members.watchlist, super::Event::Node(Event::Requests));
        self.outputs.watch(wait, super::Event::Node(Event::Output));
        self.inputs.watch(wait, super::Event::Node(Event::Input));
    }

    pub fn deadline(&self) -> Option<Instant> {
        if self.queue.is_empty() { self.members.deadline() } else { Some(Instant::now()) }
    }

    pub fn handle(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Caller => self.accept_callers()?,
            Event::Requests => self.serve_members()?,
            Event::Output => self.outputs.forward(&mut self.reports)?,
            // `advance` feeds it.
            Event::Input => {}
        }
        Ok(())
    }

    pub fn obey(&mut self, order: Order) {
        match order {
            Order::Prepare(plan) => self.prepare(plan),
            Order::Launch { job, ranks, crowded } => {
                if let Err(Unrunnable(status, why)) = self.enqueue(job, ranks, crowded) {
                    self.reports.push(Report::Unstarted { job, status, reason: format!("on {}: {why}", self.host) });
                }
            }
            Order::Input(chunk) => self.inputs.offer(chunk),
            Order::Written(bytes) => self.outputs.written(bytes),
            Order::Answer(key, reply) => self.answer(key, reply),
            Order::Reply { ticket, reply } => self.reply(ticket, &reply),
            Order::Signal(number) => self.signal(Signal(number)),
            Order::Listen(wave) => self.wave = wave,
            Order::Hold(held) => self.held = held,
            Order::Departed { who, failed } => {
                self.jobs.get(&who.job).inspect(|job| self.departures.record(who, job.description.id, failed));
            }
            Order::Forget { job } => {
                self.ranks.values().filter(|rank| rank.who.job == job).for_each(|rank| SIGKILL.send_to_group(rank.pid));
                self.jobs.remove(&job);
                self.members.forget(job);
            }
            Order::Shutdown { .. } => self.queue.clear(),
            Order::Heartbeat | Order::Start(_) | Order::Extend(..) => {}
        }
    }

    fn prepare(&mut self, plan: JobPlan) {
        let description = Description {
            id: plan.id,
            secret: plan.secret,
            size: plan.size,
            universe_size: plan.universe_size,
            nodes: plan.nodes.clone(),
            local_ranks: Vec::new(),
            places: Vec::new(),
            crowded: false,
        };
        self.jobs.insert(plan.job, LocalJob { plan, description, programs: HashMap::new(), rounds: Vec::new() });
    }

    fn enqueue(&mut self, number: u32, ranks: Vec<RankPlan>, crowded: bool) -> Result<(), Unrunnable> {
        let count = (self.ranks.len() + self.queue.len() + ranks.len()) as u64;
        let readers = ranks.iter().filter(|rank| rank.reads_input).count() as u64;
        let (needed, limit) = (count * FILES_PER_RANK + readers + FILES_BESIDES, self.file_limit.hard());
        if needed > limit {
            let why = format!("{count} ranks need {needed} open files, but the hard limit (ulimit -Hn) is {limit}");
            return Err(Unrunnable(1, why));
        }
        let garbled = || Unrunnable(1, "a garbled order".into());
        let job = self.jobs.get_mut(&number).ok_or_else(garbled)?;
        for rank in &ranks {
            if !job.programs.contains_key(&rank.program) {
                let program = job.plan.programs.get(rank.program as usize).ok_or_else(garbled)?;
                job.programs.insert(rank.program, Found::new(program, self.is_mpirun_host)?);
            }
        }
        job.description.local_ranks = ranks.iter().map(|rank| rank.rank).collect();
        job.description.places = ranks.iter().map(|rank| rank.place).collect();
        job.description.crowded = crowded;
        self.queue.extend(ranks.into_iter().enumerate().map(|(index, rank)| (number, index, rank)));
        Ok(())
    }

    /// Does what is due without being asked.
    pub fn advance(&mut self) {
        let began = Instant::now();
        while began.elapsed() < STARTING_TURN
            && let Some((job, index, rank)) = self.queue.pop_front()
        {
            if let Err(error) = self.start(job, index, &rank) {
                let reason = format!("cannot start rank {} on {}: {error}", rank.rank, self.host);
                self.reports.push(Report::Unstarted { job, status: 126, reason });
                self.queue.retain(|queued| queued.0 != job);
            }
        }
        if self.queue.is_empty() {
            self.reports.extend(self.inputs.feed());
        }
        self.report_vanished();
    }

    fn start(&mut self, number: u32, index: usize, plan: &RankPlan) -> Result<()> {
        let Some(job) = self.jobs.get(&number) else { return Ok(()) };
        let (who, ticket) = (RankId { job: number, rank: plan.rank }, self.next_ticket);
        self.next_ticket += 1;
        let mut command = job.programs[&plan.program].command();
        command.env(control::VARIABLE, format!("{}:{ticket}", self.members.listener.name()));
        // Scripts read these, in Open MPI's or Hydra's spelling, to pick a GPU or a file.
        let numbers: [(&[&str], usize); 5] = [
            (&["OMPI_COMM_WORLD_RANK", "PMI_RANK"], plan.rank as usize),
            (&["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"], job.plan.size as usize),
            (&["OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"], index),
            (&["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"], job.description.local_ranks.len()),
            (&["OMPI_COMM_WORLD_NODE_RANK"], ticket as usize),
        ];
        for (names, number) in numbers {
            command.envs(names.iter().map(|name| (name, number.to_string())));
        }
        self.inputs.attach(&mut command, plan.reads_input)?;
        self.outputs.attach(&mut command, ticket, who, job.plan.merge_streams)?;
        let memory = match job.plan.memory {
            MemoryBinding::FirstTouch => None,
            binding if plan.cpus.is_empty() => {
                MemoryPolicy::near(&topology::affinity()?, binding == MemoryBinding::Interleave)
            }
            binding => MemoryPolicy::near(&plan.cpus, binding == MemoryBinding::Interleave),
        };
        let cpus = (!plan.cpus.is_empty()).then(|| Mask::new(&plan.cpus));
        let program = command.get_program().to_owned();
        let name = program.display();
        let setup = Setup { cpus, memory, file_limit: Some(self.file_limit), ..Setup::default() };
        let pid = process::start(command, setup)
            .map_err(|error| match error.kind() {
                std::io::ErrorKind::NotFound => format!("{name}: the interpreter that it names does not exist"),
                std::io::ErrorKind::WouldBlock => "too many processes (see ulimit -u)".into(),
                _ => format!("{name}: {error}"),
            })
            .map_err(rankwire_job::Error)?;
        self.tickets_by_pid.insert(pid, ticket);
        self.reports.push(Report::Started { who, pid, program });
        self.ranks
            .insert(ticket, Rank { who, program: plan.program, pid, rounds: 0, unfinalized: false, member: None });
        Ok(())
    }

    pub fn child_ended(&mut self, pid: u32, exit: Exit) {
        let Some(ticket) = self.tickets_by_pid.remove(&pid) else { return };
        // Its last words and its last requests come before the news of its end.
        self.outputs.catch_up(ticket, &mut self.reports);
        self.serve_member(ticket);
        self.departures.stop_watching(ticket);
        let Some(Rank { who, rounds, unfinalized, .. }) = self.ranks.remove(&ticket) else { return };
        let outcome = match exit {
            Exit::Status(status) => Ok(status),
            Exit::Signal(signal) => Err(signal.0),
        };
        self.reports.push(Report::Ended(Ending { who, pid, outcome, rounds, unfinalized }));
    }

    pub fn signal(&self, signal: Signal) {
        self.ranks.values().for_each(|rank| signal.send_to_group(rank.pid));
    }

    pub fn has_open_streams(&self) -> bool {
        !self.outputs.is_empty()
    }

    pub fn drain_output(&mut self) {
        self.outputs.catch_up_all(&mut self.reports);
    }
}
