//! Calls on one request.

use rankwire_core::request::{Finished, Generalized, Request, all_complete};
use rankwire_core::runtime;
use rankwire_core::status::{Outcome, Status};

use crate::prelude::*;

impl Decode for Option<Request> {
    #[inline(always)]
    fn decode(value: Value) -> Result<Self> {
        if value.handle() == handles::REQUEST_NULL { Ok(None) } else { Request::from_handle(value.handle()).map(Some) }
    }
}

impl Decode for Request {
    #[inline(always)]
    fn decode(value: Value) -> Result<Self> {
        Option::decode(value)?.ok_or_else(|| error!(Request, "the request is MPI_REQUEST_NULL"))
    }
}

impl Encode for Request {
    #[inline(always)]
    fn encode(self) -> Result<i64> {
        self.handle().encode()
    }
}

impl Encode for Option<Request> {
    #[inline(always)]
    fn encode(self) -> Result<i64> {
        self.map_or(handles::REQUEST_NULL, Request::handle).encode()
    }
}

/// Writes the status, even of an operation that failed, and returns the failure.
#[inline(always)]
pub(crate) fn report(outcome: Outcome, status: StatusRef) -> Result<()> {
    status.set(&outcome.status);
    outcome.error.map_or(Ok(()), Err)
}

/// The empty status includes the error field.
#[inline(always)]
pub(crate) fn report_nothing(status: StatusRef) {
    status.set(&Status::EMPTY);
    status.set_error(&Ok(()));
}

/// Reports a request that has ended, after which `clear` makes its handle null unless it is persistent.
#[inline(always)]
pub(crate) fn conclude(finished: Finished, status: StatusRef, clear: impl FnOnce() -> Result<()>) -> Result<()> {
    if !finished.persists {
        clear()?;
    } else if finished.outcome.status == Status::EMPTY {
        report_nothing(status);
    }
    report(finished.outcome, status)
}

/// Waits for a request, and says whether it has ended in the common way. If not, it is still there.
#[inline(always)]
pub(crate) fn wait_if_simple(request: Option<Request>, status: StatusRef) -> Result<bool> {
    let Some(request) = request else { return Ok(false) };
    let mut found = request.finish_if_simple();
    if found.is_none() {
        request.settle()?;
        found = request.finish_if_simple();
    }
    Ok(found.inspect(|found| status.set(found)).is_some())
}

#[inline(always)]
pub fn wait(request: InOut<Option<Request>>, status: StatusRef) -> Result<()> {
    if wait_if_simple(request.get()?, status)? { request.set(None) } else { wait_in_full(request, status) }
}

#[inline(never)]
fn wait_in_full(request: InOut<Option<Request>>, status: StatusRef) -> Result<()> {
    let Some(active) = request.get()? else {
        report_nothing(status);
        return Ok(());
    };
    conclude(active.wait()?, status, || request.set(None))
}

#[inline(always)]
pub fn test(request: InOut<Option<Request>>, flag: Out<bool>, status: StatusRef) -> Result<()> {
    if request.get()?.is_some_and(Request::test_is_futile) {
        flag.set(false)
    } else {
        test_in_full(request, flag, status)
    }
}

#[inline(always)]
fn test_in_full(request: InOut<Option<Request>>, flag: Out<bool>, status: StatusRef) -> Result<()> {
    let Some(active) = request.get()? else {
        report_nothing(status);
        return flag.set(true);
    };
    let finished = active.test()?;
    let is_interrupted =
        |it: &Finished| it.outcome.error.as_ref().is_some_and(|it| it.class() == Class::ProcFailedPending);
    flag.set(finished.as_ref().is_some_and(|it| !is_interrupted(it)))?;
    finished.map_or(Ok(()), |finished| conclude(finished, status, || request.set(None)))
}

pub fn request_get_status(request: Option<Request>, flag: Out<bool>, status: StatusRef) -> Result<()> {
    let complete = all_complete(&[request].as_slice())?;
    flag.set(complete)?;
    match request {
        Some(request) if complete => return report(request.outcome()?, status),
        Some(_) => {}
        None => report_nothing(status),
    }
    Ok(())
}

pub fn request_free(request: InOut<Option<Request>>) -> Result<()> {
    let freed = request.get()?.ok_or_else(|| error!(Request, "the request is MPI_REQUEST_NULL"))?;
    request.set(None)?;
    freed.free()
}

pub fn cancel(request: InOut<Request>) -> Result<()> {
    request.get()?.cancel()
}

#[inline(always)]
pub fn start(request: InOut<Request>) -> Result<()> {
    request.get()?.start()
}

#[inline(always)]
pub fn startall(count: usize, array_of_requests: Array<Request>) -> Result<()> {
    array_of_requests.iter(count).try_for_each(|request| request?.start())
}

struct Callbacks {
    query: Option<Callback>,
    free: Option<Callback>,
    cancel: Option<Callback>,
    state: usize,
}

impl Generalized for Callbacks {
    fn query(&self) -> Outcome {
        let (status, result) = self.query.map_or((Status::EMPTY, Ok(())), |query| query.query_request(self.state));
        Outcome { status, error: result.err() }
    }

    fn free(&self) -> Result<()> {
        self.free.map_or(Ok(()), |free| free.free_request(self.state))
    }

    fn cancel(&self, complete: bool) -> Result<()> {
        self.cancel.map_or(Ok(()), |cancel| cancel.cancel_request(self.state, complete))
    }
}

pub fn grequest_start(
    query_fn: Option<Callback>,
    free_fn: Option<Callback>,
    cancel_fn: Option<Callback>,
    extra_state: usize,
) -> Result<Request> {
    runtime::require_running()?;
    Ok(Request::generalized(Arc::new(Callbacks {
        query: query_fn,
        free: free_fn,
        cancel: cancel_fn,
        state: extra_state,
    })))
}

pub fn grequest_complete(request: Request) -> Result<()> {
    request.complete()
}
