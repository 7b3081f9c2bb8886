//! Running futures: on the caller's stack for a blocking call, or as a task that progress polls for a nonblocking one.

use super::channel::lock;
use super::operation::{OperationId, Work};
use super::stall::Subject;
use super::wait::Waiter;
use super::{background, process};
use crate::ContextId;
use crate::handle::Handle;
use crate::status::Outcome;
use std::pin::{Pin, pin};
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

/// Which threads may poll a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runs {
    Anywhere,
    /// It calls a user's function, which expects to run inside a call of the program's.
    OnUserThread,
}

type Boxed = Pin<Box<dyn Future<Output = Outcome> + Send>>;

/// Turns a future's result into an outcome. An `async` block that did so would hold the future twice.
pub(crate) struct Reporting<F>(pub F);

impl<F: Future<Output: Into<Outcome>>> Future for Reporting<F> {
    type Output = Outcome;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Outcome> {
        // SAFETY: the inner future is never moved out of its wrapper.
        unsafe { self.map_unchecked_mut(|it| &mut it.0) }.poll(context).map(Into::into)
    }
}

pub struct Task {
    /// Taken out while it is polled.
    future: Option<Boxed>,
    runs: Runs,
    /// It was woken while being polled.
    again: bool,
}

impl Task {
    pub(super) fn is_being_polled(&self) -> bool {
        self.future.is_none()
    }
}

/// Tasks that the progress thread found ready but may not poll.
static DEFERRED: Mutex<Vec<OperationId>> = Mutex::new(Vec::new());
static ANY_DEFERRED: AtomicBool = AtomicBool::new(false);

/// A task's waker holds its id.
static TASK: RawWakerVTable = RawWakerVTable::new(|id| RawWaker::new(id, &TASK), wake_task, wake_task, drop);
static BLOCKED: RawWakerVTable =
    RawWakerVTable::new(|_| RawWaker::new(ptr::null(), &BLOCKED), |_| process::wake(), |_| process::wake(), drop);

/// Polls a future to its end, advancing the context's channel meanwhile.
#[inline]
pub fn block_on<T>(context: ContextId, future: impl Future<Output = T>) -> T {
    poll_to_end(Waiter::on(context.channel()).about(Subject::Collective(context)), future)
}

#[inline]
pub(crate) fn block_on_channel<T>(channel: usize, future: impl Future<Output = T>) -> T {
    poll_to_end(Waiter::on(channel), future)
}

#[inline(always)]
fn poll_to_end<T>(mut waiter: Waiter, future: impl Future<Output = T>) -> T {
    // SAFETY: the functions of the table ignore the pointer, and may be called from any thread.
    let waker = std::mem::ManuallyDrop::new(unsafe { Waker::new(ptr::null(), &BLOCKED) });
    let mut future = pin!(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            Poll::Pending => waiter.pause(),
        }
    }
}

/// Makes an operation of a future, and polls that for the first time.
pub(crate) fn spawn(channel: usize, runs: Runs, origin: Handle, future: Boxed) -> OperationId {
    let mut channel = lock(channel);
    let slot = channel.operations.insert(Work::Task(Task { future: None, runs, again: false }));
    let id = channel.id(slot);
    channel.operations[slot].origin = Some(origin);
    channel.tasks += 1;
    channel.show_work();
    drop(channel);
    drive(id, future);
    id
}

impl super::Channel {
    /// Makes a task of an operation. It is first polled when the channel is next advanced.
    pub(super) fn schedule(&mut self, slot: super::Slot, runs: Runs, future: Boxed) {
        self.operations[slot].work = Work::Task(Task { future: Some(future), runs, again: false });
        self.tasks += 1;
        self.ready.push(self.id(slot));
    }

    /// Has a function called outside the lock when the channel is next advanced.
    pub(super) fn run_later(&mut self, runs: Runs, work: impl FnOnce() + Send + 'static) {
        let slot = self.operations.insert(Work::Done(Ok(()).into()));
        let future = async {
            work();
            Ok(()).into()
        };
        self.schedule(slot, runs, Box::pin(future));
        self.forget(slot);
    }
}

/// The task that a waker belongs to.
#[inline]
pub(super) fn behind(waker: &Waker) -> Option<OperationId> {
    ptr::eq(waker.vtable(), &TASK).then(|| OperationId(waker.data().addr() as u32))
}

/// A wake-up from outside the engine, perhaps on a thread that will not poll. It must not hold a channel's lock.
fn wake_task(id: *const ()) {
    let id = OperationId(id.addr() as u32);
    lock(id.channel()).ready.push(id);
    process::wake();
    background::summon(process::presence(), id.channel());
}

/// Polls the tasks that a channel has marked ready.
#[inline(never)]
pub(super) fn run_ready(channel: usize) {
    // In the order in which they became ready, so that collectives tend to proceed in the order of their calls.
    let mut batch: smallvec::SmallVec<[OperationId; 8]> = lock(channel).ready.drain(..).collect();
    batch.dedup();
    batch.into_iter().for_each(run);
}

#[inline(always)]
pub(super) fn any_deferred() -> bool {
    ANY_DEFERRED.load(Relaxed)
}

/// Polls the tasks that were left for a thread of the program, and says whether there were any.
#[inline]
pub(super) fn run_deferred() -> bool {
    let due = any_deferred() && !background::is_current() && ANY_DEFERRED.swap(false, Relaxed);
    if due {
        let tasks = std::mem::take(&mut *DEFERRED.lock().expect("nothing panics under this lock"));
        tasks.into_iter().for_each(run);
    }
    due
}

/// The id may be stale; polling another task needlessly does no harm.
fn run(id: OperationId) {
    let mut channel = lock(id.channel());
    let Work::Task(task) = &mut channel.operations[id.slot()].work else { return };
    if task.runs == Runs::OnUserThread && background::is_current() {
        DEFERRED.lock().expect("nothing panics under this lock").push(id);
        ANY_DEFERRED.store(true, Relaxed);
        return process::wake();
    }
    let Some(future) = task.future.take() else { return task.again = true };
    drop(channel);
    drive(id, future);
}

fn drive(id: OperationId, mut future: Boxed) {
    // SAFETY: the functions of the table use the pointer as a number only, and may be called from any thread.
    let waker = unsafe { Waker::new(ptr::without_provenance(id.0 as usize), &TASK) };
    let outcome = loop {
        if let Poll::Ready(outcome) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            break outcome;
        }
        let mut channel = lock(id.channel());
        let Work::Task(task) = &mut channel.operations[id.slot()].work else { unreachable!("a polled task stays") };
        if !std::mem::take(&mut task.again) {
            return task.future = Some(future);
        }
    };
    drop(future);
    let mut channel = lock(id.channel());
    channel.finish(id.slot(), outcome);
    channel.tasks -= 1;
    channel.show_work();
    drop(channel);
    // Another thread may have gone to sleep over this task while it was polled here.
    process::wake();
}
