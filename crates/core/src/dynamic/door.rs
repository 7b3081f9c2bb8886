//! How two processes of different jobs on one host come to share memory.
//!
//! A process that meets other jobs opens a *door*: a local socket, served by a thread. Of each pair, one knocks at the
//! other's. They swap their jobs' memory files and a new one for their lanes, and keep the connection as a lifeline.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rankwire_job::{Context, Result, fail, frame};
use rankwire_os::local_socket::{self, FileReceiver, Listener};
use rankwire_os::poll::{Wait, Watchlist};
use rankwire_os::{shared, thread};
use rankwire_transport::shm::{PairLanes, Seat};
use serde::Serialize;

use super::directory::{self, Guest, Name};
use super::lifeline::{self, Watch};
use crate::engine::{self, guests::node};
use crate::runtime;

/// How long the thread waits for descriptors to come free when it cannot accept.
const RETRY: Duration = Duration::from_millis(10);

type SeatNumbers = [u32; 3];

fn seat_for(guest: &Guest) -> Result<SeatNumbers> {
    let Seat { member, members, slot } = node().seat(guest.peer.0)?;
    Ok([member, members, slot])
}

fn admit(guest: &Guest, [member, members, slot]: SeatNumbers, file: OwnedFd, lanes: PairLanes) -> Result<()> {
    Ok(node().admit(guest.peer.0, Seat { member, members, slot }, file, lanes)?)
}

/// The name of this process's door, which is opened at the first call.
pub(super) fn open() -> Result<String> {
    static NAME: Mutex<String> = Mutex::new(String::new());
    let mut name = NAME.lock().unwrap_or_else(PoisonError::into_inner);
    if name.is_empty() {
        let (door, lifelines) = (Listener::new()?, lifeline::watchlist()?);
        let new_name = door.name().to_owned();
        thread::spawn_unnoticed("rankwire-door", move || serve(&door, lifelines))?;
        *name = new_name;
    }
    Ok(name.clone())
}

fn serve(door: &Listener, lifelines: &Watchlist) -> ! {
    let mut watch = Watch::default();
    // Given up when descriptors run out, so that the caller can still be told why it is turned away.
    let mut spare = None;
    loop {
        spare = spare.or_else(|| door.as_fd().try_clone_to_owned().ok());
        let limit = watch.advance(lifelines);
        let caller =
            Wait::default().readable(door, ()).readable(lifelines, ()).at_most(limit).and_then(|_| door.accept());
        match caller {
            Ok(Some((stream, _))) => answer(stream),
            Ok(None) => {}
            Err(_) if spare.take().is_some() => {
                door.accept().into_iter().flatten().for_each(|(stream, _)| answer(stream))
            }
            Err(_) => std::thread::sleep(RETRY),
        }
    }
}

fn answer(stream: UnixStream) {
    let mut receiver = FileReceiver::new(&stream);
    let Ok((name, there)) = frame::read::<(Name, SeatNumbers)>(&mut receiver) else { return };
    let guest = directory::guest(name);
    let seat = files(receiver).and_then(|[file, lanes]| {
        admit(&guest, there, file, PairLanes::attach(lanes.as_fd(), false)?)?;
        seat_for(&guest)
    });
    // If this fails the caller has ended, which the lifeline shows.
    let _ = say(&stream, &seat.as_ref().map_err(|error| &error.0), None);
    if seat.is_ok()
        && let Err(cause) = lifeline::keep(&guest, stream)
    {
        runtime::fail(format_args!("cannot watch a process of another job: {cause}"));
    }
}

/// Makes a guest on this host and this process able to reach each other, unless they are.
pub(super) fn knock(guest: &Guest, door: &str) -> Result<()> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    if lifeline::exists(guest) {
        return Ok(());
    }
    let (stream, lanes_file) = (local_socket::connect_to_own_user(door)?, shared::create("rankwire-pair")?);
    let lanes = PairLanes::attach(lanes_file.as_fd(), true)?;
    say(&stream, &(directory::name_of(engine::me()), seat_for(guest)?), Some(&lanes_file))?;
    let mut receiver = FileReceiver::new(&stream);
    let there = frame::read::<Result<SeatNumbers, String>>(&mut receiver)?.context("it refuses")?;
    let [file] = files(receiver)?;
    admit(guest, there, file, lanes)?;
    Ok(lifeline::keep(guest, stream)?)
}

/// Sends a message with our job's memory, and with another file if there is one.
fn say(stream: &UnixStream, message: &impl Serialize, other: Option<&OwnedFd>) -> Result<()> {
    let bytes = frame::encode(message);
    let files: Vec<_> = [node().file()].into_iter().chain(other.map(AsFd::as_fd)).collect();
    let sent = local_socket::send_with_files(stream, &bytes, &files)?;
    Ok(local_socket::send_all(stream, &bytes[sent..])?)
}

fn files<const N: usize>(receiver: FileReceiver<'_>) -> Result<[OwnedFd; N]> {
    let Ok(files) = receiver.files.try_into() else { fail!("too many open files (see ulimit -n)") };
    Ok(files)
}
