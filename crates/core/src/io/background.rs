//! Threads that carry out nonblocking accesses while the program computes.

use std::sync::{Arc, Mutex, mpsc};
use std::task::{Poll, Waker};
use std::thread::JoinHandle;

use rankwire_os::thread;

use super::lock;
use crate::engine::stall::{Expectation, Outside};
use crate::{Result, error};

type Work = Box<dyn FnOnce() + Send>;

/// Does its work in order, on a thread that starts with the first.
#[derive(Default)]
pub(super) struct Worker(Mutex<Option<(mpsc::Sender<Work>, JoinHandle<()>)>>);

impl Worker {
    /// The work is done whether or not the future is polled.
    pub fn submit<T: Send + 'static, F: FnOnce() -> T + Send + 'static>(
        &self,
        work: F,
    ) -> Result<impl Future<Output = T> + Send + use<T, F>> {
        let mut running = lock(&self.0);
        let (queue, _) = match &mut *running {
            Some(running) => running,
            idle => {
                let (queue, arrivals) = mpsc::channel::<Work>();
                let thread = thread::spawn_unnoticed("rankwire-io", move || {
                    crate::engine::mark_library_thread();
                    arrivals.into_iter().for_each(|work| work());
                });
                idle.insert((queue, thread.map_err(|cause| error!(Other, "cannot start a thread for I/O: {cause}"))?))
            }
        };
        let slot: Arc<Mutex<(Option<T>, Option<Waker>)>> = Arc::default();
        let filled = slot.clone();
        let expectation = Expectation::of(Outside::Disk);
        let sent = queue.send(Box::new(move || {
            let result = work();
            let (_, waker) = std::mem::replace(&mut *lock(&filled), (Some(result), None));
            waker.into_iter().for_each(Waker::wake);
            drop(expectation);
        }));
        sent.map_err(|_| error!(Intern, "the thread for I/O has ended"))?;
        Ok(std::future::poll_fn(move |context| {
            let (result, waker) = &mut *lock(&slot);
            *waker = Some(context.waker().clone());
            result.take().map_or(Poll::Pending, Poll::Ready)
        }))
    }

    /// Waits until all work is done, and ends the thread.
    pub fn drain(&self) -> Result<()> {
        let Some((queue, thread)) = lock(&self.0).take() else { return Ok(()) };
        drop(queue);
        thread.join().map_err(|_| error!(Intern, "the thread for I/O has failed"))
    }
}
