//! Reads and writes: by any pointer, independent or collective, and blocking, nonblocking or split.

use std::pin::Pin;
use std::sync::Arc;

use rankwire_data::{Buffer, Shape};
use rankwire_os::file::FileSystem;

use super::independent::{self, Direct};
use super::region::Region;
use super::representation::{Items, Representation};
use super::settings::Settings;
use super::storage::{Locking, Storage};
use super::two_phase::Exchange;
use super::{Direction, File, State, lock};
use crate::collective::Party;
use crate::comm::Comm;
use crate::engine::{self, Runs};
use crate::request::Request;
use crate::status::Status;
use crate::{Result, Tag, ensure, error};

/// A nonblocking access to this much of a local file is over sooner than a thread could be woken.
const DONE_AT_ONCE: u64 = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// In etypes.
    At(i64),
    Individual,
    /// A collective access goes in the order of the ranks.
    Shared,
}

/// The kind of a read or write.
#[derive(Clone, Copy)]
pub struct Access {
    pub direction: Direction,
    pub position: Position,
    pub collective: bool,
}

type Pending = Pin<Box<dyn Future<Output = Result<Status>> + Send>>;

/// A split collective access that has begun.
pub(super) struct Split(Access, Pending);

/// An access whose place in the file is settled.
struct Job {
    storage: Arc<Storage>,
    settings: Arc<Settings>,
    direction: Direction,
    /// An error, if this rank only takes part so that the others do not wait for ever.
    payload: Result<Payload>,
    collective: Option<(Arc<Comm>, Party, Tag)>,
}

struct Payload {
    region: Region,
    items: Items,
    /// The items as they are in the file, if that differs.
    converted: Option<Vec<u8>>,
}

impl Job {
    /// Calls no function of the program's. Gives the count of the file's bytes.
    fn run(&mut self) -> Result<usize> {
        let nothing = Region::new(Shape::EMPTY);
        let so_far = self.payload.as_ref().map(drop).map_err(Clone::clone);
        let (region, data) = match &mut self.payload {
            Ok(Payload { region, converted: Some(bytes), .. }) => {
                // SAFETY: the bytes outlive this call, and nothing else uses them meanwhile.
                (&*region, &unsafe { Buffer::contiguous(bytes.as_mut_ptr(), bytes.len()) })
            }
            Ok(Payload { region, items, .. }) => (&*region, &items.buffer),
            Err(_) => (&nothing, &Buffer::empty()),
        };
        let (storage, settings, direction) = (&*self.storage, &*self.settings, self.direction);
        let Some((comm, party, tag)) = &self.collective else {
            return so_far.and_then(|()| independent::access(storage, settings, direction, region, data));
        };
        let exchange = Exchange { comm, party, tag: *tag, storage, settings, direction, region, data };
        engine::block_on(party.context(), exchange.run(so_far))
    }

    fn finish(self, moved: usize) -> Result<Status> {
        let Payload { items, converted, .. } = self.payload?;
        let bytes = match (converted, self.direction) {
            (None, _) => moved,
            (Some(_), Direction::Write) => items.buffer.len(),
            (Some(mut bytes), Direction::Read) => {
                self.settings.view.representation.convert(Direction::Read, &items, &mut bytes[..moved])?
            }
        };
        Ok(Status { bytes: bytes as u64, ..Status::EMPTY })
    }

    fn is_brief(&self) -> bool {
        let span = self.payload.as_ref().map_or(Some(0..0), |payload| payload.region.span());
        let local = self.settings.facts.file_system == FileSystem::Local && !self.settings.atomic;
        local && self.collective.is_none() && span.is_some_and(|span| span.end - span.start <= DONE_AT_ONCE)
    }
}

impl File {
    /// `items` is a result because a rank with bad arguments must still take part in a collective access.
    #[inline]
    pub fn access(&self, access: Access, items: Result<Items>) -> Result<Status> {
        match items.as_ref().ok().and_then(|items| self.claim_direct(access, &items.buffer)) {
            Some((direct, locking)) => {
                Ok(Status { bytes: direct.run(&self.storage, locking)? as u64, ..Status::EMPTY })
            }
            None => self.access_as_job(access, items),
        }
    }

    /// Recognises an access that is one call and nothing else, and moves the pointer for it. A job would add a fifth
    /// to the time of a small read.
    #[inline]
    fn claim_direct(
        &self,
        Access { direction, position, collective }: Access,
        data: &Buffer,
    ) -> Option<(Direct, Locking)> {
        let State { settings, pointer } = &mut *lock(&self.state);
        let view = &settings.view;
        if collective || data.is_empty() || settings.atomic || view.representation.converts(direction) {
            return None;
        }
        self.mode.check_allows(direction).and(self.mode.check_seekable()).ok()?;
        let etypes = view.etypes_in(data.len()).ok()?;
        let (offset, advance) = match position {
            Position::At(offset) => (offset.try_into().ok()?, 0),
            Position::Individual => (*pointer, etypes),
            Position::Shared => return None,
        };
        let direct = Direct::new(direction, data, view.run_at(offset, data.len())?)?;
        *pointer += advance;
        Some((direct, settings.locking))
    }

    #[inline(never)]
    fn access_as_job(&self, access: Access, items: Result<Items>) -> Result<Status> {
        let mut job = self.prepare(access, items);
        let moved = job.run()?;
        job.finish(moved)
    }

    pub fn start(&self, access: Access, items: Result<Items>) -> Result<Request> {
        let calls_back = matches!(self.settings().view.representation, Representation::User(..));
        let runs = if calls_back { Runs::OnUserThread } else { Runs::Anywhere };
        Ok(Request::spawn_on(self.comm.context().channel(), self.handle(), runs, self.launch(access, items)?))
    }

    pub fn begin(&self, access: Access, items: Result<Items>) -> Result<()> {
        ensure!(lock(&self.split).is_none(), Io, "a split collective access to the file has begun and not ended");
        let pending = self.launch(access, items)?;
        *lock(&self.split) = Some(Split(access, pending));
        Ok(())
    }

    /// The offset in `position` is not looked at.
    pub fn end(&self, direction: Direction, position: Position) -> Result<Status> {
        let matches = |Split(begun, _): &mut Split| {
            begun.direction == direction && std::mem::discriminant(&begun.position) == std::mem::discriminant(&position)
        };
        let split = lock(&self.split).take_if(matches);
        let Split(_, pending) = split.ok_or_else(|| error!(Io, "no split collective access of this kind has begun"))?;
        engine::block_on(self.comm.context(), pending)
    }

    fn launch(&self, access: Access, items: Result<Items>) -> Result<Pending> {
        let mut job = self.prepare(access, items);
        let refusal = job.payload.as_ref().err().cloned();
        let pending: Pending = if job.is_brief() {
            Box::pin(std::future::ready(job.run().and_then(|moved| job.finish(moved))))
        } else {
            let done = self.workers[usize::from(access.collective)].submit(move || (job.run(), job))?;
            Box::pin(async {
                let (moved, job) = done.await;
                job.finish(moved?)
            })
        };
        refusal.map_or(Ok(pending), Err)
    }

    /// Checks the arguments, converts what is to be written, and moves the pointer.
    fn prepare(&self, Access { direction, position, collective }: Access, items: Result<Items>) -> Job {
        let settings = self.settings();
        let view = &settings.view;
        let measured = items.and_then(|items| {
            self.mode.check_allows(direction)?;
            if position != Position::Shared {
                self.mode.check_seekable()?;
            }
            let representation = &view.representation;
            let mut converted = representation.converts(direction).then(|| representation.room(&items)).transpose()?;
            if let (Some(bytes), Direction::Write) = (&mut converted, direction) {
                representation.convert(direction, &items, bytes)?;
            }
            let len = converted.as_ref().map_or(items.buffer.len(), Vec::len);
            Ok((view.etypes_in(len)?, len, items, converted))
        });
        let offset = self.claim(position, collective, measured.as_ref().map_or(0, |measured| measured.0));
        let payload = measured.and_then(|(_, len, items, converted)| {
            Ok(Payload { region: view.region(offset?, len)?, items, converted })
        });
        let collective = collective.then(|| (self.comm.clone(), Party::new(&self.comm), self.comm.next_sequence()));
        Job { storage: self.storage.clone(), settings, direction, payload, collective }
    }

    /// The offset of the next `etypes` etypes. The pointer moves past them, even if a read will meet the end first.
    fn claim(&self, position: Position, collective: bool, etypes: u64) -> Result<u64> {
        match position {
            Position::At(offset) => u64::try_from(offset).map_err(|_| error!(Arg, "the offset is {offset}")),
            Position::Individual => {
                let pointer = &mut lock(&self.state).pointer;
                Ok(std::mem::replace(pointer, pointer.saturating_add(etypes)))
            }
            Position::Shared if collective => {
                self.together(async |party| self.shared_pointer.advance_in_order(party, etypes).await)
            }
            Position::Shared => self.shared_pointer.advance(etypes),
        }
    }
}
