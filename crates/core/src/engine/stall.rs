//! Telling the launcher what a thread waits for, once it has slept for a while. A thread that is not asleep pays nothing.

use super::channel::{Channel, channels_in, lock, open_channels};
use super::envelope::{Key, Pattern};
use super::operation::{OperationId, Slot, Work};
use super::process;
use crate::comm::Comm;
use crate::ids::Traffic;
use crate::runtime::{self, ThreadLevel};
use crate::{ContextId, PeerId};
use rankwire_job::stall::{Awaited, Envelope, Frame, Members, Pulse, Stall};
use rankwire_os::{stack, thread};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// How long a thread sleeps undisturbed before it speaks, and between its pulses.
const PERIOD: Duration = Duration::from_millis(450);
/// The most messages, and members, that a report lists.
const MESSAGES: usize = 8;
const MEMBERS: u32 = 64;

/// What a wait is for, as far as the caller knows.
#[derive(Clone, Copy)]
pub enum Subject {
    Unknown,
    /// The operation of a blocking call.
    Call(OperationId),
    Request(OperationId),
    Probe(Key),
    Collective(ContextId),
}

impl Subject {
    pub fn probe(pattern: Pattern) -> Self {
        Self::Probe(pattern.into())
    }
}

/// Things outside the job that could end a wait.
#[derive(Clone, Copy, Debug)]
pub enum Outside {
    Disk,
    OtherJobs,
}

static EXPECTED: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];
static FINALIZING: AtomicBool = AtomicBool::new(false);
static DIRECTORY: OnceLock<Directory> = OnceLock::new();

type Directory = fn(ContextId) -> Option<Arc<Comm>>;

/// While one exists, no wait of this process counts towards a deadlock.
#[derive(Debug)]
pub struct Expectation(Outside);

impl Expectation {
    pub fn of(outside: Outside) -> Self {
        EXPECTED[outside as usize].fetch_add(1, SeqCst);
        Self(outside)
    }
}

impl Drop for Expectation {
    fn drop(&mut self) {
        EXPECTED[self.0 as usize].fetch_sub(1, SeqCst);
    }
}

/// Says whether the process is in its last call, after which it sends nothing.
pub(crate) fn set_finalizing(finalizing: bool) {
    FINALIZING.store(finalizing, SeqCst);
}

/// Gives the way to find the program's communicators, whose names and ranks make a report readable.
pub fn set_directory(find: Directory) {
    DIRECTORY.get_or_init(|| find);
}

/// One undisturbed sleep. Dropping it tells the launcher that the thread is moving again.
pub(super) struct Vigil {
    due: Instant,
    told: Option<Box<Stall>>,
}

impl Vigil {
    pub fn begin() -> Self {
        Self { due: Instant::now() + PERIOD, told: None }
    }

    /// To be called right after a look that found nothing.
    pub fn keep(&mut self, subject: Subject) {
        if Instant::now() < self.due {
            return;
        }
        self.due = Instant::now() + PERIOD;
        let stall = Box::new(observe(subject, self.told.as_deref()));
        tell(if self.told.as_ref() == Some(&stall) { Pulse::Still } else { Pulse::Stalled(stall.clone()) });
        self.told = Some(stall);
    }
}

impl Drop for Vigil {
    fn drop(&mut self) {
        if self.told.is_some() {
            tell(Pulse::Moving);
        }
    }
}

fn tell(pulse: Pulse) {
    process::get().job.pulse(thread::identity() as u64, pulse);
}

/// A send, a receive or an unexpected message: its envelope or pattern, and its peer if that is a known process.
#[derive(Clone, Copy, PartialEq)]
struct Item {
    key: Key,
    outgoing: bool,
    peer: Option<PeerId>,
}

#[derive(Default)]
struct Findings {
    pending: Vec<Item>,
    unreceived: Vec<Item>,
    generalized: bool,
    task_at_work: bool,
}

impl Channel {
    fn item(&self, slot: Slot) -> Option<Item> {
        let item = match &self.operations[slot].work {
            &Work::Posted(_, node) => Item { key: self.posted.pattern(node), outgoing: false, peer: None },
            Work::Sending(sending) => Item { key: sending.envelope.into(), outgoing: true, peer: Some(sending.to) },
            Work::Arrival(it) => Item { key: it.opening.envelope, outgoing: false, peer: Some(it.opening.from) },
            _ => return None,
        };
        let context = ContextId(item.key.0[0]);
        (context == context.carrying(Traffic::PointToPoint)).then_some(item)
    }

    fn examine(&self, findings: &mut Findings) {
        for slot in 0..self.operations.extent() {
            let list = match &self.operations[slot].work {
                Work::Arrival(_) => &mut findings.unreceived,
                work => {
                    findings.generalized |= matches!(work, Work::General(_));
                    findings.task_at_work |= matches!(work, Work::Task(task) if task.is_being_polled());
                    &mut findings.pending
                }
            };
            if list.len() < MESSAGES {
                list.extend(self.item(slot).filter(|item| !list.contains(item)));
            }
        }
    }
}

fn observe(subject: Subject, before: Option<&Stall>) -> Stall {
    let mut stall = Stall { finalizing: FINALIZING.load(SeqCst), threads: 1, ..Stall::default() };
    let expected = |outside| EXPECTED[outside as usize].load(SeqCst) != 0;
    // Read before the channels, so that work which ends in between shows in one or the other.
    let (disk, other_jobs) = (expected(Outside::Disk), expected(Outside::OtherJobs));
    let mut findings = Findings::default();
    for index in channels_in(open_channels()) {
        let channel = lock(index);
        channel.examine(&mut findings);
        stall.traffic += channel.links.traffic();
        stall.network_balance += channel.links.network_balance();
    }
    let doubts = [
        (disk, "it is reading or writing a file in the background"),
        (other_jobs, "it deals with other jobs"),
        (findings.task_at_work, "a nonblocking operation is at work"),
        (findings.generalized, "it has a generalized request"),
    ];
    stall.doubt = doubts.into_iter().find(|doubt| doubt.0).map(|doubt| doubt.1.into());
    if runtime::thread_level() == ThreadLevel::Multiple {
        stall.threads = thread::count_program_threads().unwrap_or(u32::MAX);
    }
    stall.world_collectives = runtime::world().map_or(0, |world| world.sequences_taken());
    stall.unreceived = findings.unreceived.into_iter().map(describe).collect();
    stall.awaits = awaited(subject, findings.pending);
    (stall.inside, stall.outside) = before.map_or_else(frames, |it| (it.inside.clone(), it.outside.clone()));
    stall
}

fn awaited(subject: Subject, mut pending: Vec<Item>) -> Awaited {
    let item = |id: OperationId| lock(id.channel()).item(id.slot());
    match subject {
        Subject::Probe(key) => return Awaited::Message(describe(Item { key, outgoing: false, peer: None })),
        Subject::Call(id) => return item(id).map(describe).map_or(Awaited::Unknown, Awaited::Message),
        Subject::Collective(context) => return find(context).map_or(Awaited::Unknown, |comm| collective(&comm)),
        Subject::Request(id) => {
            if let Some(first) = item(id) {
                pending.retain(|&other| other != first);
                pending.insert(0, first);
            }
        }
        Subject::Unknown => {}
    }
    if pending.is_empty() { Awaited::Unknown } else { Awaited::Requests(pending.into_iter().map(describe).collect()) }
}

fn collective(comm: &Comm) -> Awaited {
    let members = if runtime::world().is_ok_and(|world| world.context() == comm.context()) {
        Members::World
    } else if comm.size() <= MEMBERS && !comm.is_inter() {
        Members::Listed(comm.group().peers().filter_map(rank_in_job).collect())
    } else {
        Members::TooMany
    };
    Awaited::Collective { comm: name(Some(comm)), members }
}

fn find(context: ContextId) -> Option<Arc<Comm>> {
    let context = context.carrying(Traffic::PointToPoint);
    let mut predefined = [runtime::world(), runtime::comm_self()].into_iter().flatten();
    predefined.find(|comm| comm.context() == context).cloned().or_else(|| DIRECTORY.get()?(context))
}

fn name(comm: Option<&Comm>) -> String {
    match comm.map(|comm| (comm.name(), comm.size())) {
        Some((name, _)) if !name.is_empty() => name,
        Some((_, size)) => format!("an unnamed communicator of {size}"),
        None => "a freed communicator".into(),
    }
}

fn rank_in_job(peer: PeerId) -> Option<u32> {
    Some(peer.0).filter(|&rank| rank < process::get().job.size())
}

fn describe(Item { key, outgoing, peer }: Item) -> Envelope {
    let comm = find(ContextId(key.0[0]));
    let source = || comm.as_ref().filter(|comm| key.source().0 < comm.peer_count()).map(|comm| comm.peer(key.source()));
    let (peer, tag) = (peer.or_else(source).and_then(rank_in_job), key.status(0).tag().map(|tag| tag.0));
    Envelope { outgoing, peer, tag, context: key.0[0], comm: name(comm.as_deref()) }
}

/// The library's frames, which are those in the same file as the first, and the rest.
fn frames() -> (Vec<Frame>, Vec<Frame>) {
    let mut frames: Vec<_> =
        stack::return_addresses().into_iter().map(|(file, offset)| Frame { file, offset }).collect();
    let outside = frames.split_off(frames.iter().take_while(|frame| frame.file == frames[0].file).count());
    (frames, outside)
}
