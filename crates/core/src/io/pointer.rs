//! The shared file pointer. It lives in rank 0's memory, where a task answers the other ranks' requests, so it needs
//! neither a side file nor locks. The progress thread runs that task while rank 0 computes.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rankwire_data::Buffer;

use super::lock;
use crate::collective::{Fold, Party};
use crate::comm::Comm;
use crate::engine::{self, Envelope, Pattern, Runs};
use crate::ids::Traffic;
use crate::request::Request;
use crate::status::Source;
use crate::{ContextId, Rank, Result, Tag};

pub(super) const KEEPER: Rank = Rank(0);
const REQUEST: Tag = Tag(0);
const REPLY: Tag = Tag(1);

pub(super) struct SharedPointer {
    link: Link,
    /// In etypes. Only the keeper's is used, and the messages order all that depends on it.
    value: Arc<AtomicU64>,
    server: Mutex<Option<Request>>,
    /// Held from a request to its reply, so that threads do not get each other's.
    asking: Mutex<()>,
}

/// The file's own communicator, on a context that its data do not use.
#[derive(Clone)]
struct Link(Arc<Comm>);

impl Link {
    fn context(&self) -> ContextId {
        self.0.context().carrying(Traffic::Partitioned)
    }

    async fn send(&self, to: Rank, tag: Tag, bytes: &[u8]) -> Result<()> {
        let envelope = Envelope { context: self.context(), source: self.0.rank(), tag };
        // SAFETY: the bytes are only read, by a transfer that ends while they are borrowed.
        let buffer = unsafe { Buffer::contiguous(bytes.as_ptr().cast_mut(), bytes.len()) };
        engine::send(self.0.peer(to), envelope, buffer).await.map(drop)
    }

    async fn receive(&self, source: Option<Rank>, tag: Tag) -> Result<(Source, u64)> {
        let mut bytes = [0; 8];
        // SAFETY: the transfer ends before the bytes are read or dropped.
        let buffer = unsafe { Buffer::contiguous(bytes.as_mut_ptr(), bytes.len()) };
        let status = engine::receive(Pattern { context: self.context(), source, tag: Some(tag) }, buffer).await?;
        Ok((status.source(), u64::from_le_bytes(bytes)))
    }

    /// Until the keeper itself sends a request.
    async fn serve(&self, value: &AtomicU64) -> Result<()> {
        while let (Source::Rank(client), etypes) = self.receive(None, REQUEST).await?
            && client != KEEPER
        {
            self.send(client, REPLY, &value.fetch_add(etypes, Relaxed).to_le_bytes()).await?;
        }
        Ok(())
    }
}

impl SharedPointer {
    pub fn new(comm: &Arc<Comm>, start: u64) -> Self {
        let (link, value) = (Link(comm.clone()), Arc::new(AtomicU64::new(start)));
        let server = (comm.rank() == KEEPER && comm.size() > 1).then(|| {
            let (link, value) = (link.clone(), value.clone());
            let serve = async move { link.serve(&value).await };
            Request::spawn_on(comm.context().channel(), comm.handle(), Runs::Anywhere, serve)
        });
        Self { link, value, server: Mutex::new(server), asking: Mutex::new(()) }
    }

    /// Moves it on, and gives where it was.
    pub fn advance(&self, etypes: u64) -> Result<u64> {
        if self.link.0.rank() == KEEPER {
            return Ok(self.value.fetch_add(etypes, Relaxed));
        }
        let _asking = lock(&self.asking);
        engine::block_on(self.link.context(), async {
            self.link.send(KEEPER, REQUEST, &etypes.to_le_bytes()).await?;
            Ok(self.link.receive(Some(KEEPER), REPLY).await?.1)
        })
    }

    /// Collectively moves it on by the sum, and gives each rank its place in the order of the ranks.
    pub async fn advance_in_order(&self, party: &Party, etypes: u64) -> Result<u64> {
        let mut through_me = [etypes];
        party.scan(&mut through_me, Fold::Sum).await?;
        let mut total = through_me;
        party.bcast(Rank(party.size() - 1), &mut total).await?;
        let mut start = [self.value.fetch_add(total[0], Relaxed)];
        party.bcast(KEEPER, &mut start).await?;
        Ok(start[0].saturating_add(through_me[0] - etypes))
    }

    /// Meaningful on the keeper, between two collectives that keep the other ranks from asking.
    pub fn get(&self) -> u64 {
        self.value.load(Relaxed)
    }

    /// As for [`Self::get`].
    pub fn set(&self, etypes: u64) {
        self.value.store(etypes, Relaxed);
    }

    /// Once no rank will ask again.
    pub fn stop(&self) -> Result<()> {
        let Some(server) = lock(&self.server).take() else { return Ok(()) };
        engine::block_on(self.link.context(), self.link.send(KEEPER, REQUEST, &[]))?;
        server.wait()?.outcome.into_result().map(drop)
    }
}
