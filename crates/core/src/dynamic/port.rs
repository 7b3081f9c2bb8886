//! Ports: where the leader of one group waits for the leader of another.
//!
//! A port's name is `SOCKET;KEY;CONTACT`. Callers on its host use the local socket, which admits only its own user.
//! Others use the TCP port and addresses of the contact, and prove that they know the key.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rankwire_job::network::{Contact, Identity, Outcome, Switchboard};
use rankwire_job::{Context, Secret, fail};
use rankwire_os::local_socket::{self, Listener};
use rankwire_os::{host, poll::Wait};

use super::stream::{Stream, Turn};
use crate::comm::meeting::Line;
use crate::engine::stall::{Expectation, Outside};
use crate::{Result, error, runtime};

/// The least `MPI_MAX_PORT_NAME` of any ABI, less the terminator.
const LONGEST_NAME: usize = 255;

/// How often a waiting call looks whether another thread has closed its port.
const CLOSING_CHECK: Duration = Duration::from_millis(100);

/// The key is what tells ports apart, so every port answers to the same identity.
const ANY_PORT: Identity = Identity::of(0, 0);

struct Port {
    local: Listener,
    network: Option<Mutex<Network>>,
    _callers: Expectation,
}

struct Network {
    switchboard: Switchboard,
    /// Callers that are through their handshake.
    queue: VecDeque<OwnedFd>,
}

static PORTS: Mutex<BTreeMap<String, Arc<Port>>> = Mutex::new(BTreeMap::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn secret_of(key: u128) -> Secret {
    Secret(std::array::from_fn(|index| key.to_le_bytes()[index % 16]))
}

/// Opens a port and gives its name. It works across hosts if this one has a network.
pub fn open() -> Result<String> {
    runtime::require_running()?;
    open_on(true).or_else(|_| open_on(false))
}

pub(super) fn open_on(network: bool) -> Result<String> {
    let open = || -> rankwire_job::Result<_> {
        let (local, key) = (Listener::new()?, u128::from_le_bytes(host::random()?));
        let mut name = format!("{};{key:032x};", local.name());
        let switchboard = network.then(|| Switchboard::open(ANY_PORT, secret_of(key))).transpose()?;
        name.extend(switchboard.as_ref().map(|it| it.contact().to_text(LONGEST_NAME - name.len())));
        let network = switchboard.map(|switchboard| Mutex::new(Network { switchboard, queue: VecDeque::new() }));
        Ok((name, Port { local, network, _callers: Expectation::of(Outside::OtherJobs) }))
    };
    let (name, port) = open().map_err(|cause| error!(Port, "cannot open a port: {cause}"))?;
    lock(&PORTS).insert(name.clone(), Arc::new(port));
    Ok(name)
}

/// Callers that are waiting at the port get an error.
pub fn close(name: &str) -> Result<()> {
    lock(&PORTS).remove(name).map(drop).ok_or_else(|| not_open(name))
}

fn not_open(name: &str) -> crate::Error {
    error!(Port, "this process has no open port \"{}\"", public_part(name))
}

/// A name without its key, for messages.
fn public_part(name: &str) -> &str {
    name.split(';').next().unwrap_or(name)
}

/// Waits for the next caller that has not given up.
pub(super) fn accept(name: &str, deadline: Option<Instant>) -> Result<Line<'static>> {
    loop {
        let port = lock(&PORTS).get(name).cloned().ok_or_else(|| not_open(name))?;
        crate::ensure!(deadline.is_none_or(|due| Instant::now() < due), Port, "nobody has connected in time");
        let Some(socket) = port.next_caller().map_err(|cause| error!(Port, "cannot accept: {cause}"))? else {
            continue;
        };
        let mut stream = Stream::new(socket);
        stream.deadline = deadline;
        if let Ok(version) = stream.greet(Turn::First) {
            return stream.into_line(&version, Turn::First);
        }
    }
}

impl Port {
    fn next_caller(&self) -> rankwire_job::Result<Option<OwnedFd>> {
        let mut network = self.network.as_ref().map(lock);
        if let Some(Network { switchboard, queue }) = network.as_deref_mut() {
            for outcome in switchboard.advance()? {
                if let Outcome::Accepted(_, stream) = outcome {
                    queue.push_back(stream.into());
                }
            }
            if !queue.is_empty() {
                return Ok(queue.pop_front());
            }
        }
        if let Some((stream, _)) = self.local.accept()? {
            return Ok(Some(stream.into()));
        }
        let mut wait = Wait::default();
        if let Some(network) = &network {
            wait.readable(&network.switchboard, ());
        }
        wait.readable(&self.local, ()).at_most(Some(CLOSING_CHECK))?;
        Ok(None)
    }
}

/// Calls a port, and waits until its owner accepts.
pub(super) fn connect(name: &str, deadline: Option<Instant>) -> Result<Line<'static>> {
    let call = || {
        let mut stream = Stream::new(dial(name, deadline)?);
        stream.deadline = deadline;
        match stream.greet(Turn::Second) {
            Ok(version) => Ok((stream, version)),
            Err(error) if error.kind() == io::ErrorKind::TimedOut => fail!("{NOT_IN_TIME}"),
            Err(_) => fail!("it was closed"),
        }
    };
    let (stream, version) =
        call().map_err(|cause| error!(Port, "cannot connect to \"{}\": {cause}", public_part(name)))?;
    stream.into_line(&version, Turn::Second)
}

const NOT_IN_TIME: &str = "its owner has not accepted in time (the info key \"timeout\")";

fn dial(name: &str, deadline: Option<Instant>) -> rankwire_job::Result<OwnedFd> {
    const GARBLED: &str = "the name is not one that MPI_Open_port gave";
    let [socket, key, contact] = name.trim().split(';').collect::<Vec<_>>()[..] else { fail!("{GARBLED}") };
    let key = u128::from_str_radix(key, 16).ok().context(GARBLED)?;
    match local_socket::connect_to_own_user(socket) {
        Ok(stream) => return Ok(stream.into()),
        Err(error) if error.kind() != io::ErrorKind::ConnectionRefused => return Err(error.into()),
        Err(_) if contact.is_empty() => fail!("it is closed, or on a host that has no network"),
        Err(_) => {}
    }
    let contact = Contact::from_text(contact).context(GARBLED)?;
    let me = Identity::of(runtime::job().id(), runtime::job().rank());
    let mut switchboard = Switchboard::open(me, Secret::new()?)?;
    switchboard.dial(ANY_PORT, &contact, secret_of(key))?;
    loop {
        let left = deadline.map(|due| due.checked_duration_since(Instant::now()).context(NOT_IN_TIME)).transpose()?;
        Wait::default().readable(&switchboard, ()).at_most(left)?;
        match switchboard.advance()?.pop() {
            Some(Outcome::Dialled(_, stream)) => return Ok(stream.into()),
            Some(Outcome::Unreachable(_, cause)) => fail!("it is not open on this host; {cause}"),
            _ => {}
        }
    }
}
