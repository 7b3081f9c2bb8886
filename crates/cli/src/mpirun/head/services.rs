//! What ranks ask of `mpirun`: jobs to be spawned, and names to be kept.
//!
//! A spawn lasts until the new job's rank 0 names its port. Until then, whatever goes wrong is the asker's error and
//! ends only the new job; afterwards the job is like any other.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;

use rankwire_job::control::Reply;
use rankwire_job::service::{self, PORT_KEY, Parents, Service};
use rankwire_job::{Result, fail};

use super::{Head, Phase};
use crate::mpirun::ledger::Ledger;
use crate::mpirun::spawn::Spawn;
use crate::protocol::{Ending, Order, Report};

#[derive(Default)]
pub struct Services {
    /// Each name's port, and the job whose end withdraws it.
    names: HashMap<String, (String, u32)>,
    /// By the number of their job.
    spawns: BTreeMap<u32, Pending>,
    spawned: u32,
    /// How many ranks run on each host.
    load: HashMap<usize, u32>,
}

#[derive(Clone, Copy)]
struct Asker {
    daemon: u32,
    ticket: u32,
}

struct Pending {
    asker: Asker,
    /// Until the daemons that it needs are up.
    waiting: Option<Spawn>,
}

impl Services {
    /// Whether no host runs a rank.
    pub fn is_idle(&self) -> bool {
        self.load.is_empty()
    }

    pub fn job_ended(&mut self, job: u32) {
        self.names.retain(|_, (_, owner)| *owner != job);
    }
}

impl Head<'_> {
    /// Sees a report first, and returns it unless it concerns only a service.
    pub(super) fn serve(&mut self, daemon: u32, report: Report) -> Option<Report> {
        let is_pending = |job: &u32| self.services.spawns.contains_key(job);
        match report {
            Report::Service { job, ticket, service } => {
                let asker = Asker { daemon, ticket };
                if let Some(answer) = self.perform(job, asker, service).transpose() {
                    self.answer(asker, answer);
                }
            }
            Report::Ready(hardware) if self.phase >= Phase::Running => {
                self.cluster.hardware[daemon as usize] = Some(hardware);
                self.start_spawns();
            }
            Report::Unreachable { daemon, reason } => {
                self.cluster.disown(daemon as usize);
                let needs_it = |pending: &Pending| pending.waiting.as_ref().is_some_and(|it| it.uses(daemon as usize));
                let failed = self.services.spawns.iter().filter(|(_, pending)| needs_it(pending)).map(|(&job, _)| job);
                failed.collect::<Vec<_>>().into_iter().for_each(|job| self.cancel(job, &reason));
            }
            Report::Unstarted { job, status, reason } => {
                if self.jobs.contains_key(&job) && !self.services.spawns.contains_key(&job) {
                    return Some(Report::Failed { status, reason });
                }
                self.cancel(job, &reason);
            }
            Report::Put(key, port) if key.name == PORT_KEY && is_pending(&key.owner.job) => {
                let pending = self.services.spawns.remove(&key.owner.job)?;
                self.answer(pending.asker, Ok(String::from_utf8_lossy(&port).into_owned()));
            }
            Report::Started { .. } => {
                *self.services.load.entry(daemon as usize).or_default() += 1;
                return Some(report);
            }
            Report::Ended(ending) => {
                if let Some(load @ 2..) = self.services.load.remove(&(daemon as usize)) {
                    self.services.load.insert(daemon as usize, load - 1);
                }
                if !self.services.spawns.contains_key(&ending.who.job) {
                    return Some(Report::Ended(ending));
                }
                self.cancel(ending.who.job, &early_end(&ending, self.cluster.name(daemon as usize)));
            }
            report => return Some(report),
        }
        None
    }

    fn answer(&self, asker: Asker, answer: Result<String>) {
        let reply = answer.map_or_else(|error| Reply::Failed(error.0), |port| Reply::Value(port.into_bytes()));
        self.order(Some(asker.daemon), Order::Reply { ticket: asker.ticket, reply });
    }

    /// `None` if the answer comes later.
    fn perform(&mut self, job: u32, asker: Asker, request: Service) -> Result<Option<String>> {
        let names = &mut self.services.names;
        match request {
            Service::Spawn { programs, folder, environment } => {
                return self.begin_spawn(asker, programs, folder, environment).map(|()| None);
            }
            Service::Publish { service, .. } if names.contains_key(&service) => fail!("it is published already"),
            Service::Publish { service, port } => drop(names.insert(service, (port, job))),
            Service::Unpublish { service, .. } | Service::LookUp { service } if !names.contains_key(&service) => {
                fail!("it is not published under this mpirun (separate jobs need the setting \"name_folder\")")
            }
            Service::Unpublish { service, port } if names[&service].0 != port => {
                fail!("it is published for another port")
            }
            Service::Unpublish { service, .. } => drop(names.remove(&service)),
            Service::LookUp { service } => return Ok(Some(names[&service].0.clone())),
        }
        Ok(Some(String::new()))
    }

    fn begin_spawn(
        &mut self,
        asker: Asker,
        programs: Vec<service::Program>,
        folder: OsString,
        environment: Vec<(OsString, OsString)>,
    ) -> Result<()> {
        if self.phase != Phase::Running {
            fail!("the job is ending");
        }
        let known = self.cluster.hardware.len();
        let spawn = Spawn::new(&mut self.cluster, &self.line, programs, folder, environment);
        // Even after an error, so that the daemons' numbers stay in step.
        for login in &self.cluster.tree.logins[known..] {
            self.order(Some(0), Order::Extend(login.clone(), self.cluster.tree.method.clone()));
        }
        self.services.spawned += 1;
        self.services.spawns.insert(self.services.spawned, Pending { asker, waiting: Some(spawn?) });
        self.start_spawns();
        Ok(())
    }

    fn start_spawns(&mut self) {
        let due = |(&job, pending): (&u32, &mut Pending)| {
            Some((job, pending.asker, pending.waiting.take_if(|spawn| spawn.is_ready(&self.cluster))?))
        };
        for (job, asker, spawn) in self.services.spawns.iter_mut().filter_map(due).collect::<Vec<_>>() {
            match spawn.launch(job, &self.cluster, &self.line, &self.services.load) {
                Ok(mut launch) => {
                    let is_near = launch.plan.nodes.node_of(0) == asker.daemon;
                    let parents = if is_near { Parents::OnThisHost } else { Parents::OnAnotherHost };
                    let variable = parents.variable(launch.plan.id);
                    launch.plan.programs.iter_mut().for_each(|program| program.variables.push(variable.clone()));
                    self.jobs.insert(job, Ledger::new(launch.plan.size));
                    self.order(None, Order::Prepare(launch.plan));
                    self.order_each(launch.orders);
                }
                Err(error) => self.cancel(job, &error.0),
            }
        }
    }

    /// Ends a job that is still being spawned, and tells its asker why.
    fn cancel(&mut self, job: u32, reason: &str) {
        if let Some(pending) = self.services.spawns.remove(&job) {
            self.jobs.remove(&job);
            self.order(None, Order::Forget { job });
            self.answer(pending.asker, Err(rankwire_job::Error(reason.into())));
        }
    }
}

fn early_end(ending: &Ending, host: &str) -> String {
    let how = match ending.outcome {
        Ok(status) => format!("exited with status {status}"),
        Err(signal) => format!("was killed by {}", rankwire_os::signal::Signal(signal)),
    };
    format!("process {} on {host} {how} before it was through MPI_Init", ending.who.rank)
}
