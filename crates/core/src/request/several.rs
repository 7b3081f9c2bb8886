//! Waiting for, or testing, any or all of a list of requests. These find the complete ones and end none.

use super::{Request, Standing, Work, damage};
use crate::Result;
use crate::engine::{self, Waiter};

/// A list in which some entries may be null.
pub trait Requests {
    fn count(&self) -> usize;
    fn at(&self, index: usize) -> Result<Option<Request>>;

    /// A null entry counts as inactive.
    #[inline]
    fn standing(&self, index: usize) -> Result<Standing> {
        self.at(index)?.map_or(Ok(Standing::Inactive), Request::standing)
    }
}

impl Requests for &[Option<Request>] {
    fn count(&self) -> usize {
        self.len()
    }

    fn at(&self, index: usize) -> Result<Option<Request>> {
        Ok(self[index])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Any {
    Complete(usize),
    /// None is complete; the first that is pending is on this channel.
    Pending(usize),
    AllInactive,
}

#[inline(always)]
fn scan(list: &impl Requests) -> Result<Any> {
    let (mut found, mut index) = (Any::AllInactive, 0);
    while index < list.count() {
        let Some(request) = list.at(index)? else {
            index += 1;
            continue;
        };
        if request == Request::COMPLETE {
            return Ok(Any::Complete(index));
        }
        let end = skip_pending(list, index, request.0.channel());
        match if end > index { Standing::Pending } else { request.standing()? } {
            Standing::Complete => return Ok(Any::Complete(index)),
            Standing::Pending if found == Any::AllInactive => found = Any::Pending(request.0.channel()),
            _ => {}
        }
        index = end.max(index + 1);
    }
    Ok(found)
}

/// The first index from `start` that is neither null nor plainly pending on this channel. One lock serves them all.
#[inline(always)]
fn skip_pending(list: &impl Requests, start: usize, channel: usize) -> usize {
    let Some(mut locked) = engine::try_lock(channel).filter(|_| !damage::any()) else { return start };
    let mut is_pending = |request: Request| {
        let is_here = request != Request::COMPLETE && request.0.channel() == channel;
        is_here
            && locked.operations.get(request.0.slot()).is_some_and(|operation| {
                operation.origin.is_some()
                    && !matches!(operation.work, Work::Done(_) | Work::General(_) | Work::Persistent(_))
            })
    };
    let is_skipped = |&index: &usize| list.at(index).is_ok_and(|request| request.is_none_or(&mut is_pending));
    start + (start..list.count()).take_while(is_skipped).count()
}

/// The first complete request. If there is none, this waits, or else makes what progress it can.
#[inline(always)]
pub fn any_complete(list: &impl Requests, wait: bool) -> Result<Any> {
    let first = scan(list)?;
    let Any::Pending(channel) = first else { return Ok(first) };
    let look = || Some(scan(list)).filter(|found| !matches!(found, Ok(Any::Pending(_))));
    if wait { Waiter::on(channel).until(look) } else { engine::poll_after_progress(channel, look).unwrap_or(Ok(first)) }
}

/// Makes what progress it can, and says whether no request is then pending.
pub fn all_complete(list: &impl Requests) -> Result<bool> {
    for index in 0..list.count() {
        let Some(request) = list.at(index)? else { continue };
        let look = || Some(request.standing()).filter(|standing| !matches!(standing, Ok(Standing::Pending)));
        if engine::poll(request.0.channel(), look).transpose()?.is_none() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Takes in what has arrived for the requests, so that as many as possible are complete.
pub fn drain(list: &impl Requests) -> Result<()> {
    let mut channels = 0u8;
    for index in 0..list.count() {
        if let Some(request) = list.at(index)?.filter(|request| channels >> request.0.channel() & 1 == 0)
            && request.standing()? == Standing::Pending
        {
            channels |= 1 << request.0.channel();
            engine::drain(request.0.channel());
        }
    }
    Ok(())
}
