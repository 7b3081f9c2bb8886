//! Cancelling. It succeeds for a receive that is unmatched, and for an unmatched send that is not yet complete.

use super::channel::Channel;
use super::operation::{Slot, Work};
use super::outgoing::Answer;
use super::route::Queued;
use super::wire::Kind;
use crate::PeerId;
use crate::status::Status;

impl Channel {
    /// Makes the operation finish without the help of any other rank's program, cancelled or not.
    pub fn cancel(&mut self, slot: Slot) {
        match &self.operations[slot].work {
            &Work::Posted(_, node) => {
                self.unpost(node);
                self.finish(slot, Status::CANCELLED.into());
            }
            Work::Sending(sending) if sending.is_unopened() => {
                let queue = &mut self.routes.to(sending.to).queue;
                let at = queue.iter().position(|item| matches!(item, &Queued::Eager(queued) if queued == slot));
                queue.remove(at.expect("an unopened send is queued"));
                self.on_retracted(slot);
            }
            Work::Sending(sending) if sending.answer == Answer::Awaited => {
                let to = sending.to;
                self.stop_awaiting(slot, Answer::Retracting);
                self.send_control(to, Kind::Retract.header(slot));
            }
            _ => {}
        }
    }

    /// If the message is no longer in the queue, a `Clear` answers the sender instead.
    pub(super) fn on_retract(&mut self, from: PeerId, token: Slot) {
        let is_meant = |&node: &u32| match &self.operations[self.unexpected.item(node)].work {
            Work::Arrival(arrival) => (arrival.opening.from, arrival.opening.token) == (from, token),
            _ => false,
        };
        let Some(node) = self.unexpected.iter().find(is_meant) else { return };
        let slot = self.unexpected.remove(node);
        self.unstash(slot);
        self.operations.remove(slot);
        self.send_control(from, Kind::Retracted.header(token));
    }

    pub(super) fn on_retracted(&mut self, slot: Slot) {
        self.stop_awaiting(slot, Answer::Unneeded);
        self.finish(slot, Status::CANCELLED.into());
    }
}
