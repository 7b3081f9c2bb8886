//! The receiving side.

use super::{End, Introduction, Partitions, Side, with_side};
use crate::comm::Comm;
use crate::engine::active::{Letter, Listener, Part};
use crate::engine::{self, Channel, Pattern, Slot, damage};
use crate::ids::Traffic;
use crate::pt2pt::check_peer;
use crate::request::{Request, Runs};
use crate::status::{Outcome, Source, Status};
use crate::{ContextId, Error, PeerId, Rank, Result, Tag, error};
use rankwire_data::Buffer;

struct Receiver {
    context: ContextId,
    /// That of the communicator.
    traffic: ContextId,
    /// `None` is `MPI_PROC_NULL`.
    from: Option<(Rank, PeerId)>,
    tag: Tag,
    partitions: Partitions,
    /// The matching send's context and length, once it has introduced itself.
    sender: Option<(ContextId, usize)>,
    round: Option<Slot>,
    /// The bytes that have come in this round: in all, and for each partition.
    received: usize,
    filled: Vec<usize>,
}

/// An inactive request. Such calls match those of [`super::prepare_send`] in the order in which they are made.
pub fn prepare_receive(comm: &Comm, from: Option<Rank>, tag: Tag, partitions: Partitions) -> Result<Request> {
    let from = from.map(|rank| check_peer(comm, rank, "source").map(|rank| (rank, comm.peer(rank)))).transpose()?;
    let filled = vec![0; partitions.count];
    let receiver = |context| Receiver {
        context,
        traffic: comm.context(),
        from,
        tag,
        partitions,
        sender: None,
        round: None,
        received: 0,
        filled,
    };
    let end = End::open(comm, receiver);
    if let Some((rank, _)) = from {
        let context = comm.context().carrying(Traffic::Partitioned);
        let (pattern, end) = (Pattern { context, source: Some(rank), tag: Some(tag) }, end.clone());
        let meet = async move {
            let mut introduction = Introduction::default();
            // SAFETY: the bytes are part of the future, which outlives the transfer.
            let buffer = unsafe { Buffer::contiguous(introduction.as_mut_ptr().cast(), size_of::<Introduction>()) };
            engine::receive(pattern, buffer).await?;
            let [context, len] = introduction.map(u64::from_le_bytes);
            with_side(end.context, |receiver: &mut Receiver, channel| {
                receiver.sender = Some((ContextId(context), len as usize));
                receiver.invite(channel);
            });
            Ok(())
        };
        Request::spawn(comm, Runs::Anywhere, meet)?.free()?;
    }
    Ok(Request::restartable(comm, end))
}

/// Makes progress, and says whether a partition of a receive is complete. Those of an inactive one are.
pub fn has_arrived(request: Request, partition: usize) -> Result<bool> {
    let (context, comm) = End::<Receiver>::of(request)?;
    let look = || match with_side(context, |receiver: &mut Receiver, channel| receiver.has(channel, partition)) {
        Ok(false) => None,
        arrived => Some(arrived.map_err(|error| error.with_origin(comm))),
    };
    engine::poll(context.channel(), look).unwrap_or(Ok(false))
}

impl Receiver {
    fn loss(&self, channel: &Channel) -> Option<Error> {
        channel.damage.against_sending(self.from?.1, self.traffic)
    }

    fn has(&self, channel: &Channel, partition: usize) -> Result<bool> {
        self.partitions.check(partition)?;
        self.loss(channel).map_or(Ok(()), Err)?;
        Ok(self.round.is_none() || (self.partitions.size != 0 && self.filled[partition] == self.partitions.size))
    }

    /// Tells the sender of the round, once there are both.
    fn invite(&mut self, channel: &mut Channel) {
        let (Some((_, peer)), Some((context, _)), Some(_)) = (self.from, self.sender, self.round) else { return };
        channel.tell(peer, Letter { context, code: 0, word: self.context.0 }, &[]);
        channel.expect_answer(peer);
    }

    fn end_round(&mut self, channel: &mut Channel) {
        let (Some((rank, _)), Some(round)) = (self.from, self.round.take()) else { return };
        let (size, room, tag) = (self.received, self.partitions.buffer.len(), self.tag);
        let status = Status::new(Source::Rank(rank), Some(tag), size.min(room) as u64, false);
        let error = (size > room).then(|| {
            let (rank, tag) = (rank.0, tag.0);
            error!(Truncate, "partitions of {size} bytes (from rank {rank}, tag {tag}) do not fit the buffer of {room}")
        });
        channel.finish(round, Outcome { status, error });
    }
}

impl Side for Receiver {
    const NAME: &str = "receive";

    fn begin(&mut self, channel: &mut Channel, round: Slot) {
        if self.from.is_none() {
            return channel.finish(round, Status::NULL.into());
        }
        self.filled.fill(0);
        (self.round, self.received) = (Some(round), 0);
        self.invite(channel);
    }

    fn is_active(&self) -> bool {
        self.round.is_some()
    }
}

impl Listener for Receiver {
    fn reconsider(&mut self, channel: &mut Channel) {
        if let (Some(error), Some((_, peer))) = (self.loss(channel), self.from)
            && let Some(round) = self.round.take()
        {
            self.sender.inspect(|_| channel.answered(peer));
            channel.finish(round, damage::failure(error));
        }
    }

    fn hear(&mut self, channel: &mut Channel, part: &Part<'_>) {
        // The round may have been given up.
        if self.round.is_none() {
            return;
        }
        let Partitions { buffer, size, .. } = &self.partitions;
        let start = part.letter.word as usize + part.at;
        let end = buffer.len().min(start + part.bytes.len());
        if start < end {
            buffer.unpack(start, &part.bytes[..end - start]);
            for partition in start / size..end.div_ceil(*size) {
                self.filled[partition] += end.min((partition + 1) * size) - start.max(partition * size);
            }
        }
        self.received += part.bytes.len();
        if self.sender.is_some_and(|(_, len)| len == self.received) {
            channel.answered(part.from);
            self.end_round(channel);
        }
    }
}
