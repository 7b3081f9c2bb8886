//! `rankwire ps` and `rankwire why`, and the socket on which `mpirun` answers them.

use std::ffi::OsString;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rankwire_job::{Context, Result, fail, frame};
use rankwire_os::local_socket::{self, Listener};
use rankwire_os::poll::Wait;
use serde::{Deserialize, Serialize};

use crate::print;

/// How long either side waits for the other, which may be stopped. Reading a large program's symbols takes a while.
const PATIENCE: Option<Duration> = Some(Duration::from_secs(30));

#[derive(Serialize, Deserialize)]
pub enum Question {
    Summary,
    Picture,
}

/// The process id of `mpirun` follows.
fn prefix() -> String {
    format!("rankwire-job-{}-", rankwire_os::host::user_id())
}

/// Passes on each question and the place for its answer, until `ask` says to stop. A job runs without this too.
pub fn serve(ask: impl Fn(Question, UnixStream) -> bool) -> Option<()> {
    let listener = Listener::named(format!("{}{}", prefix(), std::process::id())).ok()?;
    loop {
        Wait::default().readable(&listener, ()).at_most(None).ok()?;
        while let Some((stream, _)) = listener.accept().ok()? {
            stream.set_read_timeout(PATIENCE).ok()?;
            if frame::read(&stream).is_ok_and(|question| !ask(question, stream)) {
                return None;
            }
        }
    }
}

/// The asker may have gone.
pub fn answer(asker: &UnixStream, text: &str) {
    let _ = asker.set_write_timeout(Some(Duration::from_secs(1)));
    let _ = local_socket::send_all(asker, &frame::encode(&text));
}

fn jobs() -> Result<Vec<u32>> {
    let prefix = prefix();
    let names = local_socket::names().context("cannot list the sockets of this host")?;
    let mut jobs: Vec<u32> = names.iter().filter_map(|name| name.strip_prefix(&prefix)?.parse().ok()).collect();
    jobs.sort_unstable();
    jobs.dedup();
    Ok(jobs)
}

fn ask(job: u32, question: &Question, patience: Option<Duration>) -> std::io::Result<String> {
    let stream = local_socket::connect_to_own_user(&format!("{}{job}", prefix()))?;
    stream.set_read_timeout(patience)?;
    local_socket::send_all(&stream, &frame::encode(question))?;
    frame::read(&stream)
}

pub fn list() -> Result<u8> {
    let mut table = format!("{:>8} {:>7} {:>8} {:>9}  PROGRAM\n", "PID", "RANKS", "STALLED", "SECONDS");
    for job in jobs()? {
        let summary = ask(job, &Question::Summary, Some(Duration::from_secs(1)));
        table += &format!("{job:>8} {}\n", summary.as_deref().unwrap_or("does not answer"));
    }
    print(table)
}

/// A row of the table, without the process id.
pub fn summary(ranks: usize, stalled: usize, age: Duration, program: &str) -> String {
    format!("{ranks:>7} {stalled:>8} {:>9}  {}", age.as_secs(), program.replace(char::is_control, "?"))
}

pub fn explain(arguments: &[OsString]) -> Result<u8> {
    let job = match (arguments, jobs()?.as_slice()) {
        ([], &[only]) => only,
        ([], []) => fail!("you have no job whose mpirun runs on this host"),
        ([given], _) => given.to_string_lossy().parse().ok().context(format_args!("{given:?} is not a process id"))?,
        _ => fail!("name one job by the process id of its mpirun; rankwire ps lists them"),
    };
    print(
        ask(job, &Question::Picture, PATIENCE)
            .context(format_args!("no answer from an mpirun of yours with process id {job}"))?
            + "\n",
    )
}
