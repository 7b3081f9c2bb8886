//! Waiting for, testing and querying lists of requests.

use rankwire_core::request::{self, Any, Finished, Request, Requests, Standing};

use super::request::{conclude, report_nothing, wait_if_simple};
use crate::prelude::*;

type Handles = Array<Option<Request>>;

/// What a call does with a list.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Wait,
    Test,
    /// Like a test, but the requests stay.
    Query,
}

#[derive(Clone, Copy)]
struct List {
    handles: Handles,
    count: usize,
    action: Action,
}

impl Requests for List {
    #[inline(always)]
    fn count(&self) -> usize {
        self.count
    }

    #[inline(always)]
    fn at(&self, index: usize) -> Result<Option<Request>> {
        self.handles.get(index)
    }
}

/// Fills an array of statuses. Programs read the error fields even if no request has failed, as other libraries
/// write them then too.
struct Tally {
    statuses: Statuses,
    written: usize,
    failure: Option<Error>,
}

impl Tally {
    #[inline(always)]
    fn new(statuses: Statuses) -> Self {
        Self { statuses, written: 0, failure: None }
    }

    #[inline(always)]
    fn add(&mut self, index: usize, fill: impl FnOnce(StatusRef) -> Result<()>) -> Result<()> {
        let status = self.statuses.at(self.written)?;
        let result = fill(status);
        status.set_error(&result);
        if let Err(cause) = result {
            self.note(index, cause);
        }
        self.written += 1;
        Ok(())
    }

    #[cold]
    fn note(&mut self, index: usize, cause: Error) {
        self.failure.get_or_insert_with(|| error!(InStatus, "request {index}: {cause}").or_origin(cause.origin()));
    }

    #[inline(always)]
    fn end(self) -> Result<()> {
        self.failure.map_or(Ok(()), Err)
    }
}

impl List {
    /// Waits for a request, which only `Action::Wait` really has to, and ends it unless this is a query.
    #[inline(always)]
    fn finish(&self, request: Option<Request>) -> Result<Option<Finished>> {
        match request {
            None => Ok(None),
            Some(request) if self.action == Action::Query => {
                Ok(Some(Finished { outcome: request.outcome()?, persists: true }))
            }
            Some(request) => request.wait().map(Some),
        }
    }

    #[inline(always)]
    fn report(&self, index: usize, finished: Option<Finished>, status: StatusRef) -> Result<()> {
        let Some(finished) = finished else {
            report_nothing(status);
            return Ok(());
        };
        conclude(finished, status, || self.handles.set(index, None))
    }

    /// Ends every request. After a failure it waits no longer, as the others may depend on the one that failed.
    /// Those before `start` have ended already.
    #[inline(never)]
    fn all(self, start: usize, statuses: Statuses) -> Result<()> {
        let mut tally = Tally { written: start, ..Tally::new(statuses) };
        for index in start..self.count {
            let request = self.at(index)?;
            if tally.failure.is_some() && !request::all_complete(&[request].as_slice())? {
                tally.add(index, |_| Err(error!(Pending, "the request is still pending")))?;
            } else {
                let finished = self.finish(request)?;
                tally.add(index, |status| self.report(index, finished, status))?;
            }
        }
        tally.end()
    }

    fn all_if_complete(&self, flag: &Out<bool>, statuses: Statuses) -> Result<()> {
        let complete = request::all_complete(self)?;
        flag.set(complete)?;
        if complete { self.all(0, statuses) } else { Ok(()) }
    }

    #[inline(always)]
    fn any(&self, index: &Out<OrUndefined<usize>>, flag: Option<&Out<bool>>, status: StatusRef) -> Result<()> {
        let found = request::any_complete(self, self.action == Action::Wait)?;
        flag.map_or(Ok(()), |flag| flag.set(!matches!(found, Any::Pending(_))))?;
        index.set(OrUndefined(if let Any::Complete(at) = found { Some(at) } else { None }))?;
        match found {
            Any::Complete(at) => self.end(at, status),
            Any::AllInactive => self.report(0, None, status),
            Any::Pending(_) => Ok(()),
        }
    }

    #[inline(never)]
    fn end(self, index: usize, status: StatusRef) -> Result<()> {
        self.report(index, self.finish(self.at(index)?)?, status)
    }

    fn some(&self, outcount: &Out<OrUndefined<usize>>, indices: Array<usize>, statuses: Statuses) -> Result<()> {
        let first = match request::any_complete(self, self.action == Action::Wait)? {
            Any::Complete(first) => first,
            Any::Pending(_) => return outcount.set(OrUndefined(Some(0))),
            Any::AllInactive => return outcount.set(OrUndefined(None)),
        };
        request::drain(self)?;
        let mut tally = Tally::new(statuses);
        for index in 0..self.count {
            if index == first || self.standing(index)? == Standing::Complete {
                indices.set(tally.written, index)?;
                let finished = self.finish(self.at(index)?)?;
                tally.add(index, |status| self.report(index, finished, status))?;
            }
        }
        outcount.set(OrUndefined(Some(tally.written)))?;
        tally.end()
    }
}

#[inline(always)]
pub fn waitall(count: usize, array_of_requests: Handles, array_of_statuses: Statuses) -> Result<()> {
    for index in 0..count {
        if !wait_if_simple(array_of_requests.get(index)?, array_of_statuses.at(index)?)? {
            // Passing a copy keeps the original's ABI a constant in this loop.
            let statuses = std::hint::black_box(array_of_statuses);
            return List { handles: array_of_requests, count, action: Action::Wait }.all(index, statuses);
        }
        array_of_statuses.at(index)?.set_error(&Ok(()));
        array_of_requests.set(index, None)?;
    }
    Ok(())
}

pub fn testall(count: usize, array_of_requests: Handles, flag: Out<bool>, array_of_statuses: Statuses) -> Result<()> {
    List { handles: array_of_requests, count, action: Action::Test }.all_if_complete(&flag, array_of_statuses)
}

pub fn request_get_status_all(
    count: usize,
    array_of_requests: Handles,
    flag: Out<bool>,
    array_of_statuses: Statuses,
) -> Result<()> {
    List { handles: array_of_requests, count, action: Action::Query }.all_if_complete(&flag, array_of_statuses)
}

pub fn waitany(
    count: usize,
    array_of_requests: Handles,
    index: Out<OrUndefined<usize>>,
    status: StatusRef,
) -> Result<()> {
    List { handles: array_of_requests, count, action: Action::Wait }.any(&index, None, status)
}

#[inline(always)]
pub fn testany(
    count: usize,
    array_of_requests: Handles,
    index: Out<OrUndefined<usize>>,
    flag: Out<bool>,
    status: StatusRef,
) -> Result<()> {
    List { handles: array_of_requests, count, action: Action::Test }.any(&index, Some(&flag), status)
}

pub fn request_get_status_any(
    count: usize,
    array_of_requests: Handles,
    index: Out<OrUndefined<usize>>,
    flag: Out<bool>,
    status: StatusRef,
) -> Result<()> {
    List { handles: array_of_requests, count, action: Action::Query }.any(&index, Some(&flag), status)
}

pub fn waitsome(
    incount: usize,
    array_of_requests: Handles,
    outcount: Out<OrUndefined<usize>>,
    array_of_indices: Array<usize>,
    array_of_statuses: Statuses,
) -> Result<()> {
    List { handles: array_of_requests, count: incount, action: Action::Wait }.some(
        &outcount,
        array_of_indices,
        array_of_statuses,
    )
}

pub fn testsome(
    incount: usize,
    array_of_requests: Handles,
    outcount: Out<OrUndefined<usize>>,
    array_of_indices: Array<usize>,
    array_of_statuses: Statuses,
) -> Result<()> {
    List { handles: array_of_requests, count: incount, action: Action::Test }.some(
        &outcount,
        array_of_indices,
        array_of_statuses,
    )
}

pub fn request_get_status_some(
    incount: usize,
    array_of_requests: Handles,
    outcount: Out<OrUndefined<usize>>,
    array_of_indices: Array<usize>,
    array_of_statuses: Statuses,
) -> Result<()> {
    List { handles: array_of_requests, count: incount, action: Action::Query }.some(
        &outcount,
        array_of_indices,
        array_of_statuses,
    )
}
