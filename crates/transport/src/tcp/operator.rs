//! The thread that opens connections, so that neither end's program has to be there.
//!
//! Two processes may call each other at once. The one with the lower identity keeps the first connection that it gets
//! for a channel, says so on it with one byte, and closes any other. Its peer uses a connection only after that byte.

use super::{Card, frame};
use crate::Peer;
use crate::remote::{self, Host};
use crate::shm::CHANNELS;
use rankwire_job::network::{Contact, Identity, Outcome, Switchboard};
use rankwire_job::{Error, Result, Secret};
use rankwire_os::poll::{Alarm, Wait};
use rankwire_os::thread;
use std::collections::HashSet;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

const KEPT: [u8; 1] = [b'!'];
/// How long the thread rests after a failure, such as a lack of descriptors.
const REST: Duration = Duration::from_millis(100);

type Mail = Vec<(Peer, Result<TcpStream>)>;

pub struct Operator {
    host: Arc<dyn Host>,
    /// The calls to make, and what tells the thread of them.
    orders: Mutex<Vec<(Peer, usize, Card, Secret)>>,
    bell: Alarm,
    mailboxes: [(AtomicBool, Mutex<Mail>); CHANNELS],
}

/// What only the thread knows. An identity's line is a channel.
struct Desk {
    me: Identity,
    switchboard: Switchboard,
    /// Whom a mailbox is waiting for, and who has a connection.
    wanted: HashSet<Identity>,
    connected: HashSet<Identity>,
    /// Connections of which the peer has yet to say whether it keeps them.
    undecided: Vec<(Identity, TcpStream)>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics under these locks")
}

impl Operator {
    pub fn start(me: Identity, secret: Secret, host: Arc<dyn Host>) -> Result<(Arc<Self>, Contact)> {
        let switchboard = Switchboard::open(me, secret)?;
        let contact = switchboard.contact().clone();
        let operator = Self { host, orders: Mutex::default(), bell: Alarm::new()?, mailboxes: Default::default() };
        let operator = Arc::new(operator);
        let mut desk =
            Desk { me, switchboard, wanted: HashSet::new(), connected: HashSet::new(), undecided: Vec::new() };
        let shared = operator.clone();
        thread::spawn_unnoticed("rankwire-tcp", move || {
            loop {
                if let Err(error) = desk.work(&shared) {
                    shared.host.warn(&error);
                    std::thread::sleep(REST);
                }
            }
        })?;
        Ok((operator, contact))
    }

    /// Asks for a connection, which comes by mail. The caller looks the peer up, so that the thread never waits.
    pub fn dial(&self, peer: Peer, channel: usize) {
        let found =
            self.host.locate(peer).and_then(|(card, secret)| Ok((remote::read_card(&card, frame::VERSION)?, secret)));
        let ordered = found.and_then(|(card, secret)| {
            locked(&self.orders).push((peer, channel, card, secret));
            Ok(self.bell.set(Some(Duration::ZERO))?)
        });
        ordered.unwrap_or_else(|error| self.deliver(peer, channel, Err(error)));
    }

    #[inline]
    pub fn has_mail(&self, channel: usize) -> bool {
        self.mailboxes[channel].0.load(SeqCst)
    }

    pub fn take_mail(&self, channel: usize) -> Mail {
        self.mailboxes[channel].0.store(false, SeqCst);
        std::mem::take(&mut locked(&self.mailboxes[channel].1))
    }

    fn deliver(&self, peer: Peer, channel: usize, outcome: Result<TcpStream>) {
        locked(&self.mailboxes[channel].1).push((peer, outcome));
        self.mailboxes[channel].0.store(true, SeqCst);
        self.host.call_for(channel);
        // Has the thread repeat the call until the mail is taken.
        let _ = self.bell.set(Some(Duration::ZERO));
    }
}

impl Desk {
    fn work(&mut self, operator: &Operator) -> Result<()> {
        let unread = || (0..CHANNELS).filter(|&channel| operator.has_mail(channel));
        let mut wait = Wait::default();
        wait.readable(&operator.bell, ()).readable(&self.switchboard, ());
        self.undecided.iter().for_each(|(_, stream)| _ = wait.readable(stream, ()));
        if wait.at_most(unread().next().map(|_| REST))?.is_empty() {
            unread().for_each(|channel| operator.host.call_for(channel));
        }
        operator.bell.set(None)?;

        let orders = std::mem::take(&mut *locked(&operator.orders));
        for (peer, channel, Card { job, rank, contact, .. }, secret) in orders {
            let callee = Identity { job, rank, line: channel as u32 };
            if !self.connected.contains(&callee) {
                self.wanted.insert(callee);
                let dialled = self.switchboard.dial(callee, &contact, secret);
                dialled.unwrap_or_else(|error| operator.deliver(peer, channel, Err(error)));
            }
        }
        let mut failures = Vec::new();
        for outcome in self.switchboard.advance()? {
            match outcome {
                Outcome::Dialled(peer, stream) | Outcome::Accepted(peer, stream) => {
                    self.consider(operator, peer, stream)
                }
                Outcome::Unreachable(peer, error) => failures.push((peer, error)),
            }
        }
        for (peer, mut stream) in std::mem::take(&mut self.undecided) {
            match stream.read(&mut [0]) {
                Ok(1) => self.conclude(operator, peer, Ok(stream)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.undecided.push((peer, stream)),
                _ => {}
            }
        }
        for (peer, error) in failures {
            if self.wanted.contains(&peer) && self.undecided.iter().all(|(other, _)| *other != peer) {
                self.conclude(operator, peer, Err(error));
            }
        }
        Ok(())
    }

    fn consider(&mut self, operator: &Operator, peer: Identity, mut stream: TcpStream) {
        if (peer.job, peer.rank) < (self.me.job, self.me.rank) {
            self.undecided.push((peer, stream));
        } else if !self.connected.contains(&peer) {
            let kept = stream.write_all(&KEPT).map(|()| stream).map_err(Error::from);
            self.conclude(operator, peer, kept);
        }
    }

    fn conclude(&mut self, operator: &Operator, identity: Identity, outcome: Result<TcpStream>) {
        self.switchboard.hang_up(identity);
        self.wanted.remove(&identity);
        let channel = identity.line as usize;
        if let Some(peer) = operator.host.peer_named(identity.job, identity.rank).filter(|_| channel < CHANNELS) {
            self.connected.extend(outcome.is_ok().then_some(identity));
            operator.deliver(peer, channel, outcome);
        }
    }
}
