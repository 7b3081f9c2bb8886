//! The loop of `mpirun` itself. Small threads turn everything that can block into [`Event`]s; all decisions are
//! made here.

mod services;
mod stalls;
mod survival;

use std::collections::BTreeMap;
use std::io::BufReader;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use rankwire_job::{Context, Error, Result, frame, settings};
use rankwire_os::process::Exit;
use rankwire_os::signal::{SIGCONT, SIGHUP, SIGPIPE, SIGSTOP, SIGTERM, SIGTSTP, Signal, Signals};
use rankwire_os::{local_socket, terminal};

use self::services::Services;
use self::stalls::Stalls;
use self::survival::Survival;
use super::command_line::CommandLine;
use super::diagnosis::inquiry::{self, Question};
use super::ledger::{Failure, Ledger, describe};
use super::output::{Item, Writer};
use super::plan::Cluster;
use super::{debugger, display};
use crate::daemon::{self, ENDING_SIGNALS, FORWARDED_SIGNALS};
use crate::protocol::{CHUNK, Down, Order, Report, Stream, Up};

/// Open MPI 4.1's, which is `ETIMEDOUT`.
const TIMED_OUT: u8 = 110;

/// When the user wants the job over, how long to wait for the daemons, and then for a stalled reader of the output.
const IMPATIENCE: Duration = Duration::from_secs(2);

pub enum Event {
    Report(Up),
    /// The root daemon has ended, and with it every process on this host.
    DaemonEnded(Result<Exit>),
    Signal(Signal),
    Input(Vec<u8>),
    Written {
        daemon: u32,
        bytes: usize,
    },
    /// `None` if the reader has merely gone away.
    CannotWrite(Option<Error>),
    AllWritten,
    Inquiry(Question, UnixStream),
}

/// A job only moves down this list.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Phase {
    /// Waiting for that many daemons.
    Starting(usize),
    Running,
    /// Ranks may still end by themselves.
    Failing,
    /// Ranks have been sent SIGTERM.
    Terminating,
    ShuttingDown,
    Flushing,
    Done,
}

struct Head<'a> {
    name: &'a str,
    line: CommandLine,
    cluster: Cluster,
    link: UnixStream,
    events: Sender<Event>,
    output: Option<Sender<Item>>,
    jobs: BTreeMap<u32, Ledger>,
    input: Option<InputFlow>,
    phase: Phase,
    /// When the phase is over, whatever happens.
    deadline: Option<Instant>,
    /// The first failure's.
    status: Option<u8>,
    impatient: bool,
    process_table: debugger::Table,
    /// Under fault tolerance.
    survival: Option<Survival>,
    services: Services,
    stalls: Stalls,
}

struct InputFlow {
    /// The daemons that want more.
    readers: Vec<u32>,
    /// How many of them have yet to take the last chunk.
    pending: usize,
    /// Lets the reading thread read the next.
    proceed: Sender<()>,
}

/// Runs the job and returns its exit status.
pub fn run(name: &str, line: CommandLine, cluster: Cluster) -> Result<u8> {
    // SAFETY: no thread has been started yet.
    let (root, link) = unsafe { daemon::start_local() }?;
    let (events, inbox) = mpsc::channel();
    let (output, items) = mpsc::channel();
    let limit = settings::TIMEOUT.get();
    let mut head = Head {
        name,
        phase: Phase::Starting(cluster.hardware.len()),
        deadline: (!limit.is_zero()).then(|| Instant::now() + limit),
        line,
        cluster,
        link: link.try_clone()?,
        events,
        output: Some(output),
        jobs: BTreeMap::new(),
        input: None,
        status: None,
        impatient: false,
        process_table: debugger::Table::default(),
        survival: Survival::is_wanted().then(Survival::default),
        services: Services::default(),
        stalls: Stalls::default(),
    };
    head.order(Some(0), Order::Start(head.cluster.tree.clone()));

    head.start_thread(move |events| {
        let mut reader = BufReader::with_capacity(CHUNK, &link);
        while frame::read(&mut reader).is_ok_and(|up| events.send(Event::Report(up)).is_ok()) {}
        let _ = link.shutdown(std::net::Shutdown::Both);
        let _ = events.send(Event::DaemonEnded(daemon::clean_up_after(root)));
    })?;
    let style = head.line.style.clone();
    head.start_thread(move |events| Writer::new(style, events).run(&items))?;
    let signals = Signals::new(&[&ENDING_SIGNALS[..], &FORWARDED_SIGNALS].concat())?;
    head.start_thread(
        move |events| while signals.wait().is_ok_and(|signal| events.send(Event::Signal(signal)).is_ok()) {},
    )?;
    head.start_thread(|events| {
        inquiry::serve(|question, asker| events.send(Event::Inquiry(question, asker)).is_ok());
    })?;

    while head.phase != Phase::Done {
        let due = head.deadline.into_iter().chain(head.stalls.review).min();
        let left = due.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
        // A flood of events must not keep a deadline from passing.
        match Some(left).filter(|left| !left.is_zero()).and_then(|left| inbox.recv_timeout(left).ok()) {
            Some(event) => head.handle(event),
            None if due == head.deadline => head.time_is_up(),
            None => head.review_stalls(),
        }
    }
    Ok(head.status.or(head.survival.map(|survival| survival.status())).unwrap_or(0))
}

impl Head<'_> {
    fn start_thread(&self, work: impl FnOnce(Sender<Event>) + Send + 'static) -> Result<()> {
        let events = self.events.clone();
        thread::Builder::new().spawn(move || work(events)).map(drop).context("cannot start a thread")
    }

    /// If the daemon has gone, [`Event::DaemonEnded`] is on its way.
    fn order(&self, to: Option<u32>, order: Order) {
        let _ = local_socket::send_all(&self.link, &frame::encode(&Down { to, order }));
    }

    fn order_each(&self, orders: impl IntoIterator<Item = (u32, Order)>) {
        orders.into_iter().for_each(|(daemon, order)| self.order(Some(daemon), order));
    }

    fn show(&self, item: Item) {
        self.output.as_ref().map(|output| output.send(item));
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Report(up) if (up.from as usize) < self.cluster.hardware.len() => self.hear(up.from, up.report),
            Event::Report(_) => {}
            Event::Signal(signal) => self.take_signal(signal),
            Event::Input(chunk) => {
                let readers = self.input.as_mut().map(|input| {
                    input.pending = input.readers.len();
                    std::mem::take(&mut input.readers)
                });
                self.order_each(readers.into_iter().flatten().map(|daemon| (daemon, Order::Input(chunk.clone()))));
            }
            Event::Written { daemon, bytes } => self.order(Some(daemon), Order::Written(bytes)),
            Event::CannotWrite(Some(error)) => self.fail(Failure::now(1, error)),
            Event::CannotWrite(None) => self.fail(Failure::now(128 + SIGPIPE.0 as u8, "")),
            Event::DaemonEnded(exit) => {
                match exit {
                    Ok(Exit::Status(0)) if self.phase == Phase::ShuttingDown => {}
                    Ok(Exit::Signal(signal)) => {
                        self.fail(Failure::now(
                            1,
                            format_args!("the daemon on {} was killed by {signal}", self.cluster.name(0)),
                        ));
                    }
                    _ => self.fail(Failure::now(1, format_args!("the daemon on {} has failed", self.cluster.name(0)))),
                }
                self.enter(Phase::Flushing);
            }
            Event::Inquiry(question, asker) => self.answer_inquiry(question, &asker),
            Event::AllWritten => self.enter(Phase::Done),
        }
    }

    fn hear(&mut self, daemon: u32, report: Report) {
        self.survival.iter_mut().for_each(|survival| survival.follow(daemon, &report));
        let Some(report) = self.serve(daemon, report) else { return };
        let host = self.cluster.name(daemon as usize);
        let failure = match report {
            Report::Heartbeat | Report::Service { .. } | Report::Unstarted { .. } | Report::Unreachable { .. } => None,
            Report::Ready(hardware) => {
                self.cluster.hardware[daemon as usize] = Some(hardware);
                match self.phase {
                    Phase::Starting(1) => self.launch().err().map(|error| Failure::now(1, error)),
                    Phase::Starting(missing) => return self.phase = Phase::Starting(missing - 1),
                    _ => None,
                }
            }
            Report::Output(source, bytes) => return self.show(Item::Output(daemon, source, bytes)),
            Report::Remark(text) => return self.show(Item::Message(Stream::Error, text)),
            Report::InputTaken { wants_more } => return self.input_taken(daemon, wants_more),
            Report::Put(key, value) => {
                let answers = self.jobs.get_mut(&key.owner.job).map(|job| job.put(key, value));
                return self.order_each(answers.into_iter().flatten());
            }
            Report::Get(key) => {
                let answer = self.jobs.get_mut(&key.owner.job).and_then(|job| job.get(key, daemon));
                return self.order_each(answer);
            }
            Report::Started { who, pid, program } => {
                if let (0, Some(job)) = (who.job, self.jobs.get(&0))
                    && self.process_table.add(job.size(), who.rank, host, program, pid)
                {
                    self.order(None, Order::Hold(false));
                }
                None
            }
            Report::Joined { job, round } => self.jobs.get_mut(&job).and_then(|job| job.joined(round)),
            Report::Pulse { who, thread, wave, pulse } => self.take_pulse(who, thread, wave, pulse),
            Report::Aborted { who, code } => Some(Failure::aborted(&describe(who, host), code)),
            Report::Vanished(who) => self.outlive(who, true, Some(Failure::vanished(&describe(who, host)))),
            Report::Lost { daemons, reason } => self.outlive_hosts(daemons, reason),
            Report::Failed { status, reason } => Some(Failure::now(status, reason)),
            Report::Ended(ending) => {
                let Some(job) = self.jobs.get_mut(&ending.who.job) else { return };
                let (failure, answers) = (job.ended(&ending, host), job.answers_about(ending.who.rank));
                let all_ended = job.running == 0;
                let failure = self.outlive(ending.who, Survival::is_loss(&ending), failure);
                if all_ended {
                    self.jobs.remove(&ending.who.job);
                    self.services.job_ended(ending.who.job);
                    self.order(None, Order::Forget { job: ending.who.job });
                }
                self.order_each(answers);
                self.forget_stalls_of(ending.who);
                failure
            }
        };
        if let Some(failure) = failure {
            self.fail(failure);
        }
        // Ranks that could not be started will never be reported to have ended.
        let none_left = self.phase == Phase::Terminating && self.services.is_idle();
        if none_left || self.jobs.is_empty() && self.phase >= Phase::Running {
            self.enter(Phase::ShuttingDown);
        }
    }

    fn launch(&mut self) -> Result<()> {
        self.phase = Phase::Running;
        let placement = self.cluster.place(&self.line.policy)?;
        let (cluster, line) = (&self.cluster, &self.line);
        if line.display.allocation {
            self.show(Item::Message(Stream::Out, display::allocation(cluster, &placement)));
        }
        if line.display.map || line.dry_run {
            self.show(Item::Message(Stream::Out, display::map(cluster, &placement, Some(line))));
        }
        if line.display.bindings {
            self.show(Item::Message(Stream::Error, display::map(cluster, &placement, None)));
        }
        if line.dry_run {
            return Ok(());
        }
        let launch = cluster.launch(0, line, &placement)?;
        self.cluster.universe_size = launch.plan.universe_size;
        self.jobs.insert(0, Ledger::new(launch.plan.size));
        if debugger::is_present() {
            self.order(None, Order::Hold(true));
        }
        self.order(None, Order::Prepare(launch.plan));
        self.order_each(launch.orders);
        if !launch.readers.is_empty() {
            self.start_reading(launch.readers)?;
        }
        Ok(())
    }

    fn start_reading(&mut self, readers: Vec<u32>) -> Result<()> {
        let (proceed, turns) = mpsc::channel();
        self.input = Some(InputFlow { readers, pending: 0, proceed });
        self.start_thread(move |events| {
            let mut buffer = vec![0; CHUNK];
            loop {
                let length = terminal::read_input(&mut buffer).unwrap_or(0);
                if events.send(Event::Input(buffer[..length].to_vec())).is_err() || turns.recv().is_err() {
                    return;
                }
            }
        })
    }

    fn input_taken(&mut self, daemon: u32, wants_more: bool) {
        let Some(input) = &mut self.input else { return };
        input.pending = input.pending.saturating_sub(1);
        input.readers.extend(wants_more.then_some(daemon));
        if input.pending == 0 && (input.readers.is_empty() || input.proceed.send(()).is_err()) {
            self.input = None;
        }
    }

    fn take_signal(&mut self, signal: Signal) {
        if !ENDING_SIGNALS.contains(&signal) {
            self.order(None, Order::Signal(signal.0));
            if signal == SIGTSTP {
                SIGSTOP.send_to(std::process::id());
            }
        } else if self.impatient {
            self.time_is_up();
        } else if signal != SIGHUP || !signal.is_ignored() {
            self.interrupt(Failure::now(128 + signal.0 as u8, format_args!("ending the job on {signal}")));
        }
    }

    /// Ends the job without waiting for anything that may be stuck.
    fn interrupt(&mut self, failure: Failure) {
        self.impatient = true;
        self.fail(failure);
        self.deadline.get_or_insert_with(|| Instant::now() + IMPATIENCE);
    }

    fn time_is_up(&mut self) {
        match self.phase {
            Phase::Starting(_) | Phase::Running => {
                let waiting_for = match self.jobs.values().next() {
                    Some(job) => format!("ranks still running: {}", display::ranges(job.running_ranks())),
                    None => "not every host has answered".into(),
                };
                let (limit, picture) = (settings::TIMEOUT.get().as_secs_f64(), self.picture());
                self.interrupt(Failure::now(
                    TIMED_OUT,
                    format_args!("the time limit of {limit} s is reached; {waiting_for}{picture}"),
                ));
            }
            Phase::Failing => self.enter(Phase::Terminating),
            Phase::Terminating => self.enter(Phase::ShuttingDown),
            Phase::ShuttingDown => self.enter(Phase::Flushing),
            Phase::Flushing | Phase::Done => self.enter(Phase::Done),
        }
    }

    /// The first failure decides the exit status, and is the only one named: the others tend to follow from it.
    fn fail(&mut self, failure: Failure) {
        if self.status.is_none() && !failure.reason.is_empty() {
            self.show(Item::Message(Stream::Error, format!("{}: {}", self.name, failure.reason)));
        }
        if self.status.is_none() {
            debugger::announce_abort();
        }
        self.status.get_or_insert(failure.status);
        match failure.grace {
            Some(Duration::ZERO) => {
                self.enter(if self.jobs.is_empty() { Phase::ShuttingDown } else { Phase::Terminating })
            }
            Some(grace) if self.phase < Phase::Failing => {
                (self.phase, self.deadline) = (Phase::Failing, Some(Instant::now() + grace))
            }
            _ => {}
        }
    }

    fn enter(&mut self, phase: Phase) {
        if phase <= self.phase {
            return;
        }
        let mut patience = self.impatient.then_some(IMPATIENCE);
        match phase {
            Phase::Terminating => {
                // A stopped process acts on no signal until it runs again.
                [SIGTERM, SIGCONT].into_iter().for_each(|signal| self.order(None, Order::Signal(signal.0)));
                patience = Some(settings::KILL_DELAY.get());
            }
            Phase::ShuttingDown => self.order(None, Order::Shutdown { patient: self.phase < Phase::Terminating }),
            Phase::Flushing => self.output = None,
            _ => {}
        }
        (self.phase, self.deadline) = (phase, patience.map(|patience| Instant::now() + patience));
    }
}
