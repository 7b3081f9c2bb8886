//! Fault tolerance: tells the ranks of this node which processes have ended, anywhere.

use std::collections::HashMap;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use rankwire_job::control::{Departure, Reply};
use rankwire_job::frame;
use rankwire_os::local_socket;

use super::link::Link;
use super::members::SENDING_PATIENCE;
use crate::protocol::RankId;

#[derive(Default)]
pub struct Departures {
    /// With the number of each one's job, in the order in which `mpirun` learnt of them.
    log: Vec<(u32, Departure)>,
    /// Ranks that have ended well matter only once one has failed, so until then nothing is sent.
    any_failed: bool,
    /// By ticket.
    watchers: HashMap<u32, Watcher>,
}

struct Watcher {
    link: Link,
    job: u32,
    /// The id by which it knows its own job, which depends on the round.
    job_id: u64,
    /// How much of the log it has been sent.
    told: usize,
}

impl Departures {
    /// Answers a rank's request with a socket on which it hears of all departures, past and future.
    pub fn watch(&mut self, ticket: u32, job: u32, job_id: u64, asker: &Link) -> std::io::Result<()> {
        let (ours, theirs) = UnixStream::pair()?;
        let link = Link::new(ours, None)?;
        local_socket::send_with_files(asker, &frame::encode(&Reply::Value(Vec::new())), &[theirs.as_fd()])?;
        self.watchers.insert(ticket, Watcher { link, job, job_id, told: 0 });
        self.tell();
        Ok(())
    }

    pub fn stop_watching(&mut self, ticket: u32) {
        self.watchers.remove(&ticket);
    }

    pub fn record(&mut self, who: RankId, job_id: u64, failed: bool) {
        self.log.push((who.job, Departure { job: job_id, rank: who.rank, failed }));
        self.any_failed |= failed;
        self.tell();
    }

    fn tell(&mut self) {
        for watcher in self.watchers.values_mut().filter(|_| self.any_failed) {
            for &(job, departure) in &self.log[std::mem::replace(&mut watcher.told, self.log.len())..] {
                let job = if job == watcher.job { watcher.job_id } else { departure.job };
                watcher.link.send(&Departure { job, ..departure });
            }
            watcher.link.finish(SENDING_PATIENCE);
        }
    }
}
