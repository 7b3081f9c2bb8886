//! Buffered sends.
//!
//! The attached buffer sets how many bytes may be on their way. The copies themselves are on the heap, so the space
//! never fragments and a message needs no overhead.

use super::Send;
use super::exchange::Copied;
use crate::comm::Comm;
use crate::engine;
use crate::handle::Handle;
use crate::request::{Request, Runs};
use crate::{ContextId, Result, ensure, error};
use std::collections::BTreeSet;
use std::future::poll_fn;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attachment {
    Memory {
        address: usize,
        size: usize,
    },
    /// `MPI_BUFFER_AUTOMATIC`: as much as is needed.
    Automatic,
}

/// The place where a process, a session or a communicator can have a buffer attached.
#[derive(Default)]
pub struct SendBuffer(Mutex<State>);

#[derive(Default)]
struct State {
    attached: Option<Attachment>,
    used: usize,
    /// The numbers of the messages on their way, and the next number.
    pending: BTreeSet<u64>,
    next: u64,
    /// One bit for each channel that has carried a message.
    channels: u8,
    flushes: Vec<Waker>,
}

impl SendBuffer {
    pub fn of_process() -> &'static Arc<Self> {
        static PROCESS: LazyLock<Arc<SendBuffer>> = LazyLock::new(Arc::default);
        &PROCESS
    }

    /// The most particular buffer that is attached.
    pub(super) fn serving(comm: &Comm) -> &Arc<Self> {
        comm.send_buffers().find(|buffer| buffer.state().attached.is_some()).unwrap_or(Self::of_process())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn attach(&self, attachment: Attachment) -> Result<()> {
        let mut state = self.state();
        ensure!(state.attached.is_none(), Buffer, "a buffer is attached already");
        state.attached = Some(attachment);
        Ok(())
    }

    /// Waits for the messages in the buffer and gives it back, if there is one.
    pub fn detach(self: &Arc<Self>) -> Option<Attachment> {
        self.flush();
        self.state().attached.take()
    }

    /// Waits for the messages that are in the buffer now.
    pub fn flush(self: &Arc<Self>) {
        let (channel, drained) = self.drained();
        engine::block_on_channel(channel, drained);
    }

    pub fn start_flush(self: &Arc<Self>, origin: Handle) -> Request {
        let (channel, drained) = self.drained();
        Request::spawn_on(channel, origin, Runs::Anywhere, async {
            drained.await;
            Ok(())
        })
    }

    /// A future for the present messages, and a channel that carries some of them.
    fn drained(self: &Arc<Self>) -> (usize, impl Future<Output = ()> + use<>) {
        let (buffer, State { next, channels, .. }) = (self.clone(), &*self.state());
        let horizon = *next;
        let drained = poll_fn(move |context| {
            let mut state = buffer.state();
            if state.pending.first().is_none_or(|&oldest| oldest >= horizon) {
                return Poll::Ready(());
            }
            if !state.flushes.iter().any(|waker| waker.will_wake(context.waker())) {
                state.flushes.push(context.waker().clone());
            }
            Poll::Pending
        });
        (channels.checked_ilog2().unwrap_or(0) as usize, drained)
    }

    pub(super) fn send(self: &Arc<Self>, send: &Send) -> Result<()> {
        if send.to.is_none() {
            return Ok(());
        }
        let (size, channel) = (send.buffer.len(), send.envelope.context.channel());
        // Earlier messages may have left without our having noticed.
        let number = self.reserve(size, channel).or_else(|_| {
            let channels = self.state().channels;
            (0..ContextId::CHANNELS).filter(|index| channels >> index & 1 != 0).for_each(engine::drain);
            self.reserve(size, channel)
        })?;
        let (copied, buffer) = (Copied::start(send), self.clone());
        let delivery = async move {
            let sent = copied.finish().await;
            buffer.release(number, size);
            sent
        };
        Request::spawn_on(channel, Handle(0), Runs::Anywhere, delivery).free()
    }

    fn reserve(&self, size: usize, channel: usize) -> Result<u64> {
        let mut state = self.state();
        let attached = state.attached.ok_or_else(|| error!(Buffer, "no buffer is attached for buffered sends"))?;
        if let Attachment::Memory { size: total, .. } = attached {
            let free = total - state.used;
            ensure!(
                size <= free,
                Buffer,
                "the message has {size} bytes, but only {free} of the attached {total} are free"
            );
        }
        let number = state.next;
        state.next += 1;
        state.used += size;
        state.channels |= 1 << channel;
        state.pending.insert(number);
        Ok(number)
    }

    fn release(&self, number: u64, size: usize) {
        let mut state = self.state();
        state.used -= size;
        state.pending.remove(&number);
        let flushes = std::mem::take(&mut state.flushes);
        drop(state);
        flushes.into_iter().for_each(Waker::wake);
    }
}
