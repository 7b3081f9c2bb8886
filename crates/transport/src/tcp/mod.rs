//! Packets over TCP: one connection for each pair of processes and channel, opened on first use.
//!
//! See `docs/design/tcp.md`.

mod burst;
mod connection;
mod endpoint;
mod frame;
mod operator;

use crate::remote::{self, Host, Watcher};
use endpoint::Endpoint;
use operator::Operator;
use rankwire_job::network::{Contact, Identity};
use rankwire_job::{Context, Result, Secret, settings};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;

pub struct Network {
    operator: Arc<Operator>,
    watcher: Arc<Watcher>,
    card: Card,
    /// How long a host may ignore what is sent to it.
    patience: Option<Duration>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Card {
    version: u32,
    job: u64,
    rank: u32,
    contact: Contact,
}

impl Network {
    /// Starts to listen for callers who know `secret`.
    pub fn start(me: Identity, secret: Secret, host: Arc<dyn Host>) -> Result<Self> {
        let (operator, contact) = Operator::start(me, secret, host.clone())?;
        Ok(Self {
            operator,
            watcher: Watcher::start(host)?,
            card: Card { version: frame::VERSION, job: me.job, rank: me.rank, contact },
            patience: Some(settings::HOST_TIMEOUT.get()).filter(|limit| !limit.is_zero()),
        })
    }
}

impl remote::Network for Network {
    fn card(&self) -> Vec<u8> {
        postcard::to_stdvec(&self.card).expect("a vector has room")
    }

    fn open(&self, channel: usize) -> Result<Box<dyn remote::Endpoint>> {
        Ok(Box::new(Endpoint::open(self, channel).context("cannot watch TCP connections")?))
    }

    fn watch(&self, channels: u8) {
        self.watcher.watch(channels);
    }
}
