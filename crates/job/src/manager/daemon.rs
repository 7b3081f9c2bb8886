//! The rank's end of the conversation with our own launcher.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Mutex;

use rankwire_os::lifetime;
use rankwire_os::local_socket::{self, FileReceiver};

use super::{Manager, Membership, alone};
use crate::control::{Greeting, Hello, Reply, Request, VARIABLE, VERSION};
use crate::service::Service;
use crate::stall::Pulse;
use crate::{Context, Result, fail, frame};

const LOST: &str = "lost the connection to mpirun";

struct Daemon {
    socket: UnixStream,
    sending: Mutex<()>,
    /// Held from a request to its reply. It is not `sending`, so that a thread that waits cannot hold up an abort.
    asking: Mutex<()>,
}

pub fn join(address: &str) -> Result<Membership> {
    let parts = address.split_once(':').and_then(|(name, ticket)| Some((name, ticket.parse().ok()?)));
    let (name, ticket) = parts.context(format_args!("{VARIABLE}={address} was not set by mpirun"))?;
    let socket = local_socket::connect(name).context(format_args!(
        "cannot reach the mpirun named in {VARIABLE}; either it has ended, or this process is in another network \
         namespace (give a container the host's network)"
    ))?;
    local_socket::send_all(&socket, &frame::encode(&Hello { version: VERSION.into(), ticket })).context(LOST)?;
    let mut receiver = FileReceiver::new(&socket);
    match frame::read(&mut receiver).context("mpirun did not admit this process, which may be another user's")? {
        Greeting::Refused(reason) => fail!("{reason}"),
        Greeting::Alone => alone::join(),
        Greeting::Welcome { rank, app_number, description } => {
            let Ok([memory, lifeline]) = <[OwnedFd; 2]>::try_from(receiver.files) else {
                fail!("cannot receive the node's shared memory: too many open files (see ulimit -n)");
            };
            // This needs /proc. It is only the last resort, for when mpirun and its daemon are killed together.
            let _ = lifetime::die_with_writer_of(lifeline.as_fd());
            let manager = Box::new(Daemon { socket, sending: Mutex::new(()), asking: Mutex::new(()) });
            Ok(Membership { rank, app_number, description, memory, manager })
        }
    }
}

impl Daemon {
    fn tell(&self, request: &Request) -> Result<()> {
        let _turn = self.sending.lock();
        local_socket::send_all(&self.socket, &frame::encode(request)).context(LOST)
    }

    fn ask(&self, request: &Request) -> Result<Vec<u8>> {
        let _turn = self.asking.lock();
        self.tell(request)?;
        match frame::read(&self.socket).context(LOST)? {
            Reply::Value(value) => Ok(value),
            Reply::Failed(reason) => fail!("{reason}"),
        }
    }
}

// A notice that cannot be sent is dropped: the daemon is gone then, and the job with it.
impl Manager for Daemon {
    fn put(&self, key: &str, value: &[u8]) -> Result<()> {
        self.tell(&Request::Put { key: key.into(), value: value.into() })
    }

    fn get(&self, rank: u32, key: &str) -> Result<Vec<u8>> {
        self.ask(&Request::Get { rank, key: key.into() })
    }

    fn request(&self, service: &Service) -> Option<Result<Vec<u8>>> {
        Some(self.ask(&Request::Service(service.clone())))
    }

    fn abort(&self, code: i32) {
        let _ = self.tell(&Request::Abort { code });
    }

    fn finalize(&self) {
        let _ = self.tell(&Request::Finalize);
    }

    fn watch(&self) -> Result<Option<OwnedFd>> {
        let _turn = self.asking.lock();
        self.tell(&Request::Watch)?;
        let mut receiver = FileReceiver::new(&self.socket);
        match frame::read(&mut receiver).context(LOST)? {
            Reply::Failed(reason) => fail!("{reason}"),
            _ => receiver.files.pop().context("too many open files (see ulimit -n)").map(Some),
        }
    }

    fn pulse(&self, thread: u64, pulse: Pulse) {
        let _ = self.tell(&Request::Pulse(thread, pulse));
    }

    fn resume(&self) {
        let _ = self.tell(&Request::Resume);
    }
}
