//! Taking in what comes from other nodes. It is checked first: a token or a size in it is only another's word.

use super::channel::Channel;
use super::operation::{Operations, Slot, Work};
use super::outgoing::Answer;
use super::route::Routes;
use super::wire::{Kind, NO_TOKEN};
use super::{network, process};
use crate::{PeerId, runtime};
use rankwire_transport::remote::Event;
use rankwire_transport::{Header, Packet};

/// The kind of a piece of a packet: an opening packet goes on as `More`.
fn kind_of(header: &Header, begun: bool) -> Option<Kind> {
    Kind::of(header).map(|kind| match kind {
        Kind::Open | Kind::OpenLong if begun => Kind::More,
        kind => kind,
    })
}

/// The operation that a piece of this kind continues.
fn continued(routes: &Routes, from: PeerId, kind: Kind, token: Slot) -> Option<Slot> {
    match kind {
        Kind::More => Some(routes.get(from)?.filling),
        Kind::Rest => Some(token),
        _ => None,
    }
}

/// How many more bytes an operation expects of a peer.
fn expected(operations: &mut Operations, slot: Slot, from: PeerId) -> Option<usize> {
    match &operations.get(slot)?.work {
        Work::Arrival(it) if it.opening.from == from => Some(it.missing()),
        Work::Receiving(it) if it.from == from => Some(it.missing()),
        _ => None,
    }
}

impl Channel {
    /// Takes one event from the network, and says whether there was any.
    #[inline(never)]
    pub(super) fn step_remote(&mut self) -> bool {
        let Self { links, routes, operations, .. } = self;
        let mut slot = NO_TOKEN;
        let mut landing = |from, header: &Header, begun| {
            slot = continued(routes, PeerId(from), kind_of(header, begun)?, header.token)?;
            match &operations.get(slot)?.work {
                Work::Receiving(it) if it.from == PeerId(from) => it.vacancy(),
                _ => None,
            }
        };
        // SAFETY: a vacancy lies in the buffer of a receive, and the packet is dropped right here.
        let Some(event) = (unsafe { links.receive_remote(&mut landing) }) else { return false };
        match event {
            Event::Piece { packet, begun } => self.on_piece(packet, begun),
            Event::Landed(size) => self.on_landed(slot, size),
            Event::Room => {}
            Event::Lost { peer, reason } => network::report_lost(PeerId(peer), &reason),
        }
        // A sender in shared memory would have done this.
        process::wake();
        true
    }

    fn on_piece(&mut self, mut packet: Packet, begun: bool) {
        let (from, kind) = (PeerId(packet.from), kind_of(&packet.header, begun));
        if self.damage.is_dead(from) {
            return;
        }
        let Some(kind) = kind.filter(|&kind| self.is_in_order(from, kind, &packet)) else {
            runtime::fail(format_args!("process {} sent a packet that fits no message: {:?}", from.0, packet.header))
        };
        packet.header.kind = kind as u8;
        if !self.deliver_whole(&packet) {
            self.dispatch(&packet);
        }
    }

    fn is_in_order(&mut self, from: PeerId, kind: Kind, packet: &Packet) -> bool {
        let (Header { token, size, .. }, length) = (packet.header, packet.payload().len());
        let Ok(size) = usize::try_from(size) else { return false };
        match kind {
            Kind::Open | Kind::OpenLong | Kind::OpenBare => {
                length <= kind.eager(size) && (token != NO_TOKEN || kind.eager(size) == size)
            }
            Kind::More | Kind::Rest => continued(&self.routes, from, kind, token)
                .and_then(|slot| expected(&mut self.operations, slot, from))
                .is_some_and(|missing| length <= missing),
            Kind::Clear | Kind::Retracted => self.operations.get(token).is_some_and(|operation| {
                let Work::Sending(it) = &operation.work else { return false };
                it.to == from
                    && (it.answer == Answer::Retracting || it.answer == Answer::Awaited && kind == Kind::Clear)
            }),
            Kind::Letter => length <= size.saturating_sub(self.routes.get(from).map_or(0, |route| route.mailbox.heard)),
            _ => length == 0,
        }
    }
}
