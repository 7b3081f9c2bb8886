//! The daemon: one process on each node, `mpirun`'s own included, that starts the node's ranks and the daemons
//! below it, and serves both until it is told to stop or loses its parent.
//!
//! It decides nothing; `mpirun` does. Its parent on the same host is `mpirun` or a guard, and whichever of the two
//! outlives the other kills every process that is left.

mod agent;
mod call_back;
mod command;
mod departures;
mod link;
mod members;
mod node;
mod streams;
mod tree;

use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rankwire_job::{Context, Result, fail};
use rankwire_os::poll::Wait;
use rankwire_os::process::{self, Exit};
use rankwire_os::signal::{self, *};
use rankwire_os::topology;

use self::link::Link;
use self::node::Node;
use self::tree::Tree;
use crate::protocol::{Down, Hardware, Order, Report, Subtree, Up};

pub use self::agent::method;

/// These end a job.
pub const ENDING_SIGNALS: [Signal; 4] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT];

/// `mpirun` passes these on to the ranks.
pub const FORWARDED_SIGNALS: [Signal; 14] = [
    SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGALRM, SIGVTALRM, SIGPROF, SIGURG, SIGXCPU, SIGXFSZ, SIGPWR, SIGSYS, SIGTRAP,
    SIGABRT,
];

/// A link is dead after this many heartbeats have been due. Counting them, not seconds, means that a job which is
/// suspended and resumed as a whole does not take itself for dead.
const MISSED_HEARTBEATS: u32 = 6;

/// How long processes that ranks left behind may go on writing, as the `tee` in `exec > >(tee log)` does.
const LINGER: Duration = Duration::from_secs(1);

/// Starts the daemon of this node as a child. Returns its process id and the link to it.
///
/// # Safety
/// The process must have only one thread.
pub unsafe fn start_local() -> Result<(u32, UnixStream)> {
    let (ours, theirs) = UnixStream::pair()?;
    // SAFETY: as the caller promises.
    if let Some(daemon) = unsafe { fork() }? {
        return Ok((daemon, ours));
    }
    drop(ours);
    if let Err(error) = Link::new(theirs, None).map_err(Into::into).and_then(serve) {
        eprintln!("mpirun: {error}");
        std::process::exit(1);
    }
    std::process::exit(0)
}

/// `rankwire daemon`, as an agent runs it on another host.
pub fn run_remote() -> Result<u8> {
    let mut parent = match call_back::call()? {
        Some(stream) => Link::new(stream, None)?,
        None if io::stdin().is_terminal() => fail!("a daemon is started by mpirun, and not through a terminal"),
        None => Link::new(io::stdin().as_fd().try_clone_to_owned()?, Some(io::stdout().as_fd().try_clone_to_owned()?))?,
    };
    parent.send_bytes(tree::banner().as_bytes());
    // SAFETY: no thread has been started.
    match unsafe { fork() }? {
        None => serve(parent).map(|()| 0),
        Some(daemon) => match clean_up_after(daemon)? {
            Exit::Status(status) => Ok(status),
            Exit::Signal(signal) => fail!("the daemon was killed by {signal}"),
        },
    }
}

/// # Safety
/// The process must have only one thread.
unsafe fn fork() -> Result<Option<u32>> {
    signal::block_only(&[&ENDING_SIGNALS[..], &FORWARDED_SIGNALS, &[SIGCHLD, SIGTTIN]].concat());
    // SAFETY: as the caller promises.
    unsafe { process::fork_adopting() }.context("cannot start the daemon")
}

/// Waits for the daemon to end, and kills what it could not.
pub fn clean_up_after(daemon: u32) -> Result<Exit> {
    let exit = process::wait_for(daemon)?;
    if exit != Exit::Status(0) {
        // Children in our own group were there before us, like the `tee` in `mpirun > >(tee log)`.
        process::kill_descendants(process::group_of(0));
    }
    Ok(exit)
}

fn serve(mut parent: Link) -> Result<()> {
    let foreground = process::stand_apart(c"rankwired")?;
    let file_limit = process::FileLimit::raise();
    let hardware = Hardware { cpus: topology::usable_cpus()?, parallelism: topology::parallelism() };
    let Some(subtree) = await_start(&mut parent)? else { return Ok(()) };
    let is_root = subtree.first == 0;
    let heartbeat = Some(subtree.method.host_timeout / MISSED_HEARTBEATS).filter(|period| !period.is_zero());
    let mut daemon = Daemon {
        number: subtree.first,
        parent,
        signals: Signals::new(&[&ENDING_SIGNALS[..], &[SIGCHLD]].concat())?,
        node: Node::new(subtree.logins[0].host.clone(), is_root, file_limit)?,
        tree: Tree::new(subtree, Some(foreground).filter(|&group| is_root && group != 0)),
        heartbeat: heartbeat.map(|period| (period, Instant::now() + period)),
        shutdown: None,
    };
    daemon.report(Report::Ready(hardware));
    let outcome = daemon.run();
    daemon.node.signal(SIGKILL);
    process::kill_descendants(None);
    if outcome == Ok(Stop::Told) {
        daemon.node.drain_output();
        daemon.pass_up();
        daemon.parent.finish(heartbeat.filter(|_| !is_root).map(|period| period * MISSED_HEARTBEATS));
    }
    outcome.map(drop)
}

/// `None` if the parent goes away first.
fn await_start(parent: &mut Link) -> Result<Option<Subtree>> {
    loop {
        parent.flush();
        let open = parent.fill();
        match parent.next_message()? {
            Some(Down { order: Order::Start(subtree), .. }) if !subtree.logins.is_empty() => return Ok(Some(subtree)),
            Some(_) => fail!("the daemon was not started by mpirun"),
            None if open => drop(Wait::default().readable(parent, ()).at_most(None)?),
            None => return Ok(None),
        }
    }
}

struct Daemon {
    number: u32,
    parent: Link,
    signals: Signals,
    node: Node,
    tree: Tree,
    /// The period, and when the next is due.
    heartbeat: Option<(Duration, Instant)>,
    /// Once told to stop: until when ranks' streams may stay open.
    shutdown: Option<Instant>,
}

#[derive(PartialEq)]
enum Stop {
    Told,
    Orphaned,
}

#[derive(Clone, Copy)]
enum Event {
    Parent,
    Signal,
    Node(node::Event),
    Tree(tree::Event),
}

impl Daemon {
    fn run(&mut self) -> Result<Stop> {
        loop {
            while let Some(down) = self.parent.next_message()? {
                self.obey(down);
            }
            self.tree.advance();
            self.node.advance();
            if !self.beat() {
                return Ok(Stop::Orphaned);
            }
            self.pass_up();
            let lingering = self.shutdown.filter(|&until| self.node.has_open_streams() && Instant::now() < until);
            if self.shutdown.is_some() && lingering.is_none() && self.tree.is_gone() {
                return Ok(Stop::Told);
            }
            for event in self.wait(lingering)? {
                match event {
                    Event::Parent if !self.parent.fill() => return Ok(Stop::Orphaned),
                    Event::Parent => {}
                    Event::Signal => self.take_signal()?,
                    Event::Node(event) => self.node.handle(event)?,
                    Event::Tree(event) => self.tree.handle(event, &mut self.parent),
                }
            }
        }
    }

    fn wait(&self, until: Option<Instant>) -> io::Result<Vec<Event>> {
        let mut wait = Wait::default();
        self.parent.watch(&mut wait, Event::Parent);
        self.node.watch(&mut wait);
        self.tree.watch(&mut wait);
        wait.readable(&self.signals, Event::Signal);
        let deadlines = [until, self.heartbeat.map(|(_, due)| due), self.node.deadline(), self.tree.deadline()];
        wait.at_most(deadlines.into_iter().flatten().min().map(|due| due.saturating_duration_since(Instant::now())))
    }

    fn obey(&mut self, down: Down) {
        if !matches!(down.order, Order::Heartbeat) {
            self.tree.pass_down(&down);
        }
        if down.to.is_some_and(|to| to != self.number) {
            return;
        }
        if let Order::Shutdown { patient } = down.order {
            self.shutdown = Some(Instant::now() + if patient { LINGER } else { Duration::ZERO });
            self.tree.shut_down();
        }
        if let Order::Extend(login, method) = down.order {
            return self.tree.extend(login, method);
        }
        self.node.obey(down.order);
    }

    fn take_signal(&mut self) -> Result<()> {
        match self.signals.wait()? {
            SIGCHLD => {
                while let Some((pid, exit)) = process::reap() {
                    self.node.child_ended(pid, exit);
                    self.tree.child_ended(pid, exit, &mut self.parent);
                }
            }
            signal if signal.is_ignored() => {}
            signal => {
                let reason = format!("the daemon on {} received {signal}", self.node.host);
                self.report(Report::Failed { status: 128 + signal.0 as u8, reason });
            }
        }
        Ok(())
    }

    /// Sends a heartbeat if one is due, and tells whether the parent is alive. `mpirun` itself needs none: it is on
    /// the root's host, and may be stopped for as long as its user likes.
    fn beat(&mut self) -> bool {
        let Some((period, _)) = self.heartbeat.filter(|&(_, due)| due <= Instant::now()) else { return true };
        self.heartbeat = Some((period, Instant::now() + period));
        self.tree.beat();
        if self.number != 0 {
            self.report(Report::Heartbeat);
            self.parent.silence += 1;
        }
        self.parent.silence <= MISSED_HEARTBEATS
    }

    fn report(&mut self, report: Report) {
        self.parent.send(&Up { from: self.number, report });
    }

    fn pass_up(&mut self) {
        for report in std::mem::take(&mut self.node.reports).into_iter().chain(std::mem::take(&mut self.tree.reports)) {
            self.report(report);
        }
        self.parent.flush();
    }
}
