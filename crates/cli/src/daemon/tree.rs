//! The daemons directly below this one: starting them, relaying for them, and noticing their loss.

use std::ops::Range;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rankwire_job::control::VERSION;
use rankwire_job::{Result, fail, frame};
use rankwire_os::poll::Wait;
use rankwire_os::process::Exit;
use rankwire_os::signal::{SIGKILL, SIGTERM};

use super::MISSED_HEARTBEATS;
use super::agent::{self, RunningAgent};
use super::call_back::Reception;
use super::link::Link;
use crate::protocol::{Agent, Down, Login, Method, Order, Report, Subtree, Up};

/// A daemon's first line starts so, and ends with its version. Whatever a login script prints comes before it.
const BANNER: &str = "rankwire daemon ";

/// How many agents may be logging in at once.
const CONCURRENT_STARTS: usize = 128;

/// How long daemons and their agents have to end, once told to.
const FAREWELL: Duration = Duration::from_secs(10);

/// How long an agent has to end, and so to say why, once its link has closed.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// How ssh exits when it cannot reach a host, and how soon it may try again.
const UNREACHABLE: Exit = Exit::Status(255);
const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub fn banner() -> String {
    format!("\n{BANNER}{VERSION}\n")
}

pub struct Tree {
    subtree: Subtree,
    children: Vec<Child>,
    /// How many of them there were at the start. The job does not depend on starting later ones.
    planned: usize,
    /// The terminal's process group. Agents run in it, so that they can ask for a password.
    foreground: Option<u32>,
    /// Under Slurm: the one agent of all children, and where they call.
    srun: Option<RunningAgent>,
    reception: Option<Reception>,
    began: Instant,
    stopping: Option<Instant>,
    pub reports: Vec<Report>,
}

struct Child {
    /// Its own number, then those of the daemons below it.
    numbers: Range<u32>,
    state: State,
    link: Option<Link>,
    agent: Option<RunningAgent>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Queued,
    /// Between two attempts to reach the host.
    Resting {
        until: Instant,
    },
    Starting {
        until: Instant,
    },
    Up,
    /// The link has closed, and the agent may yet say why.
    Closed {
        was_up: bool,
        until: Instant,
    },
    Gone,
}

#[derive(Clone, Copy)]
pub enum Event {
    Link(usize),
    AgentErrors(usize),
    SrunErrors,
    Call,
}

/// Splits `numbers` into at most `fanout` runs of nearly equal length.
fn branches(numbers: Range<u32>, fanout: u32) -> impl Iterator<Item = Range<u32>> {
    let (total, count) = (numbers.len() as u64, u64::from(fanout).min(numbers.len() as u64));
    let start = move |branch| numbers.start + (branch * total / count) as u32;
    (0..count).map(move |branch| start(branch)..start(branch + 1))
}

impl Tree {
    pub fn new(subtree: Subtree, foreground: Option<u32>) -> Self {
        let below = subtree.first.saturating_add(1)..subtree.first.saturating_add(subtree.logins.len() as u32);
        let child = |numbers| Child { numbers, state: State::Queued, link: None, agent: None };
        let children: Vec<_> = branches(below, subtree.method.fanout).map(child).collect();
        Self {
            subtree,
            planned: children.len(),
            children,
            foreground,
            srun: None,
            reception: None,
            began: Instant::now(),
            stopping: None,
            reports: Vec::new(),
        }
    }

    pub fn extend(&mut self, login: Login, method: Method) {
        let number = self.subtree.first + self.subtree.logins.len() as u32;
        self.subtree.logins.push(login);
        self.subtree.method = method;
        self.children.push(Child { numbers: number..number + 1, state: State::Queued, link: None, agent: None });
    }

    pub fn watch<'a>(&'a self, wait: &mut Wait<'a, super::Event>) {
        if let Some(errors) = self.srun.as_ref().and_then(|srun| srun.errors.as_ref()) {
            wait.readable(errors, super::Event::Tree(Event::SrunErrors));
        }
        if let Some(reception) = &self.reception {
            wait.readable(&reception.switchboard, super::Event::Tree(Event::Call));
        }
        for (index, child) in self.children.iter().enumerate() {
            if let Some(errors) = child.agent.as_ref().and_then(|agent| agent.errors.as_ref()) {
                wait.readable(errors, super::Event::Tree(Event::AgentErrors(index)));
            }
            if let Some(link) = &child.link {
                link.watch(wait, super::Event::Tree(Event::Link(index)));
            }
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        let of_child = |child: &Child| match child.state {
            State::Resting { until } | State::Starting { until } | State::Closed { until, .. } => Some(until),
            _ => None,
        };
        self.children.iter().filter_map(of_child).chain(self.stopping.filter(|_| !self.is_gone())).min()
    }

    /// Starts queued daemons, gives up on late ones, and sends what is waiting.
    pub fn advance(&mut self) {
        let mut starting = self.children.iter().filter(|child| matches!(child.state, State::Starting { .. })).count();
        for index in 0..self.children.len() {
            if matches!(self.children[index].state, State::Resting { until } if until <= Instant::now()) {
                self.children[index].state = State::Queued;
            }
            match self.children[index].state {
                State::Queued if starting < CONCURRENT_STARTS => match self.start(index) {
                    Ok(()) => starting += 1,
                    Err(error) => self.lose(index, error),
                },
                State::Starting { until } if until <= Instant::now() => {
                    let seconds = self.subtree.method.launch_timeout.as_secs_f64();
                    self.lose(index, format_args!("no answer within {seconds} s (the setting \"launch_timeout\")"));
                }
                State::Closed { until, .. } if until <= Instant::now() => self.lose(index, "the connection closed"),
                _ => {}
            }
            self.children[index].link.as_mut().map(Link::flush);
        }
    }

    fn start(&mut self, index: usize) -> Result<()> {
        let starting = State::Starting { until: Instant::now() + self.subtree.method.launch_timeout };
        match &self.subtree.method.agent {
            Agent::Shell(words) => {
                let login = &self.subtree.logins[(self.children[index].numbers.start - self.subtree.first) as usize];
                let mut command = agent::shell_command(words, login, &self.subtree.method.program)?;
                let (ours, theirs) = UnixStream::pair()?;
                command.stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs));
                self.children[index].agent = Some(RunningAgent::start(command, self.foreground)?);
                self.children[index].state = starting;
                self.connect(index, ours)
            }
            Agent::Slurm(words) => {
                self.children.iter_mut().for_each(|child| child.state = starting);
                let (reception, command) = Reception::open(words, &self.subtree)?;
                (self.srun, self.reception) = (Some(RunningAgent::start(command, None)?), Some(reception));
                Ok(())
            }
        }
    }

    fn connect(&mut self, index: usize, socket: impl Into<OwnedFd>) -> Result<()> {
        let subtree = self.subtree_of(index);
        let link = self.children[index].link.insert(Link::new(socket, None)?);
        link.send(&Down { to: Some(subtree.first), order: Order::Start(subtree) });
        Ok(())
    }

    fn take_calls(&mut self) -> Result<()> {
        let callers = self.reception.as_mut().map_or(Ok(Vec::new()), Reception::callers)?;
        self.reception.take_if(|reception| reception.is_complete());
        callers.into_iter().try_for_each(|(index, stream)| self.connect(index, stream))
    }

    fn subtree_of(&self, index: usize) -> Subtree {
        let numbers = &self.children[index].numbers;
        let logins = self.subtree.logins[(numbers.start - self.subtree.first) as usize..][..numbers.len()].to_vec();
        Subtree { first: numbers.start, logins, method: self.subtree.method.clone() }
    }

    pub fn handle(&mut self, event: Event, parent: &mut Link) {
        match event {
            Event::AgentErrors(index) => self.relay_errors(index),
            Event::SrunErrors => self.reports.extend(self.srun.as_mut().and_then(RunningAgent::remarks)),
            Event::Call => {
                if let Err(error) = self.take_calls() {
                    self.reception = None;
                    self.reports.push(Report::Failed { status: 1, reason: error.0 });
                }
            }
            Event::Link(index) => {
                if let Err(error) = self.children[index].relay(parent) {
                    self.lose(index, error);
                }
            }
        }
    }

    fn relay_errors(&mut self, index: usize) {
        if let Some(agent) = &mut self.children[index].agent {
            self.reports.extend(agent.remarks());
        }
    }

    pub fn child_ended(&mut self, pid: u32, exit: Exit, parent: &mut Link) {
        if let Some(mut srun) = self.srun.take_if(|srun| srun.pid == pid) {
            self.reports.extend(srun.remarks());
            // A daemon that is up is judged by its link, which may have more to tell.
            for index in 0..self.children.len() {
                if self.children[index].link.is_none() {
                    self.lose(index, describe_agent(exit));
                }
            }
        }
        let ran_it = |child: &Child| child.agent.as_ref().is_some_and(|agent| agent.pid == pid);
        let Some(index) = self.children.iter().position(ran_it) else { return };
        self.handle(Event::Link(index), parent);
        self.relay_errors(index);
        let (child, method) = (&mut self.children[index], &self.subtree.method);
        child.agent = None;
        let may_retry = method.retry && exit == UNREACHABLE && self.began.elapsed() < method.launch_timeout;
        if may_retry && matches!(child.state, State::Starting { .. } | State::Closed { was_up: false, .. }) {
            (child.state, child.link) = (State::Resting { until: Instant::now() + RETRY_PAUSE }, None);
        } else {
            self.lose(index, describe_agent(exit));
        }
    }

    pub fn pass_down(&mut self, down: &Down) {
        let children = match down.to {
            None => &mut self.children[..],
            Some(to) => {
                let after = self.children.partition_point(|child| child.numbers.start <= to);
                &mut self.children[after.saturating_sub(1)..after]
            }
        };
        let mut encoded = None;
        for link in children.iter_mut().filter_map(|child| child.link.as_mut()) {
            link.send_bytes(encoded.get_or_insert_with(|| frame::encode(down)));
        }
    }

    pub fn beat(&mut self) {
        for index in 0..self.children.len() {
            let Child { state: State::Up, link: Some(link), .. } = &mut self.children[index] else { continue };
            link.send(&Down { to: None, order: Order::Heartbeat });
            link.flush();
            link.silence += 1;
            if link.silence > MISSED_HEARTBEATS {
                let seconds = self.subtree.method.host_timeout.as_secs_f64();
                self.lose(index, format_args!("it has been silent for {seconds} s (the setting \"host_timeout\")"));
            }
        }
    }

    /// Stops waiting for daemons that are not up. Those that are have been sent the order.
    pub fn shut_down(&mut self) {
        self.stopping = Some(Instant::now() + FAREWELL);
        self.reception = None;
        if let Some(srun) = self.srun.as_ref().filter(|_| self.children.iter().any(|child| child.state != State::Up)) {
            SIGTERM.send_to(srun.pid);
        }
        self.children.iter_mut().filter(|child| child.state != State::Up).for_each(Child::abandon);
    }

    pub fn is_gone(&self) -> bool {
        let late = self.stopping.is_some_and(|until| until <= Instant::now());
        late || self.srun.is_none() && self.children.iter().all(|child| child.state == State::Gone)
    }

    fn lose(&mut self, index: usize, why: impl std::fmt::Display) {
        let child = &mut self.children[index];
        let host = &self.subtree.logins[(child.numbers.start - self.subtree.first) as usize].host;
        let reason = match child.state {
            State::Gone => return,
            State::Up | State::Closed { was_up: true, .. } => format!("lost the host {host}: {why}"),
            _ => format!("cannot start the daemon on {host}: {why}"),
        };
        let was_up = matches!(child.state, State::Up | State::Closed { was_up: true, .. });
        child.abandon();
        if index >= self.planned && !was_up {
            self.reports.push(Report::Unreachable { daemon: child.numbers.start, reason });
        } else if self.stopping.is_none() && was_up {
            self.reports.push(Report::Lost { daemons: child.numbers.clone(), reason });
        } else if self.stopping.is_none() {
            self.reports.push(Report::Failed { status: 1, reason });
        }
    }
}

fn describe_agent(exit: Exit) -> String {
    match exit {
        Exit::Status(0) => "the agent exited with status 0; does it pass on its standard input?".into(),
        Exit::Status(127) => "the agent exited with status 127; is Rankwire installed at the same path there?".into(),
        Exit::Status(status) => format!("the agent exited with status {status}"),
        Exit::Signal(signal) => format!("the agent was killed by {signal}"),
    }
}

impl Child {
    fn relay(&mut self, parent: &mut Link) -> Result<()> {
        let Some(link) = &mut self.link else { return Ok(()) };
        let open = link.fill();
        while self.state != State::Up
            && let Some(line) = link.next_line()
        {
            match line.strip_prefix(BANNER).map(str::trim) {
                Some(VERSION) => self.state = State::Up,
                Some(version) => fail!("it has Rankwire {version}, but this is {VERSION}"),
                None => {}
            }
        }
        while self.state == State::Up
            && let Some(up) = link.next_message::<Up>()?
        {
            if !self.numbers.contains(&up.from) {
                fail!("it speaks for a daemon that is not below it");
            } else if !matches!(up.report, Report::Heartbeat) {
                parent.send(&up);
            }
        }
        if !open {
            self.link = None;
            self.state = State::Closed { was_up: self.state == State::Up, until: Instant::now() + LAST_WORDS };
        }
        Ok(())
    }

    fn abandon(&mut self) {
        (self.state, self.link) = (State::Gone, None);
        if let Some(agent) = self.agent.take() {
            SIGKILL.send_to(agent.pid);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::branches;

    #[test]
    fn branches_cover_every_daemon_once() {
        assert_eq!(branches(1..11, 3).collect::<Vec<_>>(), [1..4, 4..7, 7..11]);
        assert_eq!(branches(5..7, u32::MAX).collect::<Vec<_>>(), [5..6, 6..7]);
        assert_eq!(branches(1..1, 32).count(), 0);
    }
}
