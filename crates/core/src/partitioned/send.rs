//! The sending side.

use super::{End, Introduction, Partitions, Side, with_side};
use crate::comm::Comm;
use crate::engine::active::{Letter, Listener, Part, reading};
use crate::engine::{self, Channel, Envelope, Slot, damage};
use crate::ids::Traffic;
use crate::pt2pt::check_peer;
use crate::request::{Request, Runs};
use crate::status::Status;
use crate::{ContextId, PeerId, Rank, Result, Tag, ensure};
use std::ops::{Range, RangeInclusive};

struct Sender {
    context: ContextId,
    /// That of the communicator.
    traffic: ContextId,
    /// `None` is `MPI_PROC_NULL`.
    to: Option<PeerId>,
    partitions: Partitions,
    /// The receiver's context, once it has started the round that is ours now or next.
    receiver: Option<ContextId>,
    round: Option<Slot>,
    ready: Vec<bool>,
    unready: usize,
    /// Bytes that were ready before the receiver was.
    held: Vec<Range<usize>>,
    /// Letters that have not left entirely.
    lent: usize,
}

/// An inactive request. Such calls match those of [`super::prepare_receive`] in the order in which they are made.
pub fn prepare_send(comm: &Comm, to: Option<Rank>, tag: Tag, partitions: Partitions) -> Result<Request> {
    let to = to.map(|rank| check_peer(comm, rank, "destination").map(|rank| comm.peer(rank))).transpose()?;
    let (len, ready) = (partitions.buffer.len(), vec![false; partitions.count]);
    let sender = |context| Sender {
        context,
        traffic: comm.context(),
        to,
        partitions,
        receiver: None,
        round: None,
        ready,
        unready: 0,
        held: Vec::new(),
        lent: 0,
    };
    let end = End::open(comm, sender);
    if let Some(to) = to {
        let envelope = Envelope { context: comm.context().carrying(Traffic::Partitioned), source: comm.rank(), tag };
        let introduction: Introduction = [end.context.0, len as u64].map(u64::to_le_bytes);
        let introduce = async move {
            // SAFETY: the bytes are part of the future, which outlives the transfer.
            engine::send(to, envelope, unsafe { reading(introduction.as_flattened()) }).await
        };
        Request::spawn(comm, Runs::Anywhere, introduce)?.free()?;
    }
    Ok(Request::restartable(comm, end))
}

/// Lets some partitions of a started send leave.
pub fn mark_ready(request: Request, partitions: RangeInclusive<usize>) -> Result<()> {
    let (context, comm) = End::<Sender>::of(request)?;
    let gone = with_side(context, |sender: &mut Sender, channel| sender.mark(channel, partitions));
    if !gone.map_err(|error| error.with_origin(comm))? {
        // The receiver may have started, or made room, since the program last called.
        engine::drain(context.channel());
    }
    Ok(())
}

impl Sender {
    /// Says whether all that is ready has left.
    fn mark(&mut self, channel: &mut Channel, partitions: RangeInclusive<usize>) -> Result<bool> {
        let (first, last) = partitions.into_inner();
        self.partitions.check(last)?;
        ensure!(first <= last, Arg, "the range from partition {first} to {last} is backwards");
        let Some(to) = self.to else { return Ok(true) };
        channel.damage.against_sending(to, self.traffic).map_or(Ok(()), Err)?;
        ensure!(
            self.round.is_some(),
            Request,
            "the send has not been started, or all its partitions are ready already"
        );
        let twice = (first..=last).find(|&partition| self.ready[partition]);
        ensure!(twice.is_none(), Request, "partition {} is ready already", twice.unwrap_or(first));
        self.ready[first..=last].fill(true);
        self.unready -= last + 1 - first;
        let bytes = first * self.partitions.size..(last + 1) * self.partitions.size;
        match self.held.last_mut() {
            Some(held) if held.end == bytes.start => held.end = bytes.end,
            _ => self.held.extend(Some(bytes).filter(|bytes| !bytes.is_empty())),
        }
        self.go_on(channel, to);
        Ok(self.held.is_empty() && self.lent == 0)
    }

    fn go_on(&mut self, channel: &mut Channel, to: PeerId) {
        if let Some(context) = self.receiver {
            for bytes in self.held.drain(..) {
                let letter = Letter { context, code: 0, word: bytes.start as u64 };
                let body = self.partitions.buffer.slice(bytes.start, bytes.len());
                self.lent += usize::from(channel.lend(to, letter, &body, self.context));
            }
        }
        let is_over = self.unready == 0 && self.held.is_empty() && self.lent == 0;
        if let Some(context) = self.receiver
            && let Some(round) = self.round.take_if(|_| is_over)
        {
            self.receiver = None;
            // Empty partitions too must not arrive before they are ready.
            if self.partitions.buffer.is_empty() {
                channel.tell(to, Letter { context, code: 0, word: 0 }, &[]);
            }
            channel.finish(round, Status::EMPTY.into());
            // Another thread may be asleep over the request.
            engine::wake();
        }
    }
}

impl Side for Sender {
    const NAME: &str = "send";

    fn begin(&mut self, channel: &mut Channel, round: Slot) {
        let Some(to) = self.to else { return channel.finish(round, Status::EMPTY.into()) };
        self.ready.fill(false);
        (self.round, self.unready) = (Some(round), self.partitions.count);
        self.go_on(channel, to);
    }

    fn is_active(&self) -> bool {
        self.round.is_some()
    }
}

impl Listener for Sender {
    /// The receiver has started. It cannot do so again before all bytes of this round have left.
    fn hear(&mut self, channel: &mut Channel, part: &Part<'_>) {
        self.receiver = Some(ContextId(part.letter.word));
        self.go_on(channel, part.from);
    }

    fn reconsider(&mut self, channel: &mut Channel) {
        if let Some(to) = self.to
            && let Some(error) = channel.damage.against_sending(to, self.traffic)
            && let Some(round) = self.round.take()
        {
            channel.reclaim(to, self.context);
            (self.lent, self.held) = (0, Vec::new());
            channel.finish(round, damage::failure(error));
        }
    }

    fn returned(&mut self, channel: &mut Channel, to: PeerId, _: Letter) {
        self.lent -= 1;
        self.go_on(channel, to);
    }
}
