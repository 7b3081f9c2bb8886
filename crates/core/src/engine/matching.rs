//! MPI's matching rule: a message takes the oldest receive that accepts it, a receive the oldest message it accepts.

use super::envelope::{Key, WILDCARDS};
use super::queue::{Glance, NodeId, Queue};

/// Receives that wait for a message.
#[derive(Default)]
pub struct Posted {
    /// Filed under their patterns as they are.
    queue: Queue<1>,
    /// How many there are with each kind of pattern.
    kinds: [u32; WILDCARDS.len()],
}

impl Posted {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    #[inline(always)]
    pub fn push(&mut self, pattern: Key, item: u32) -> NodeId {
        self.kinds[pattern.kind()] += 1;
        self.queue.push(pattern, item)
    }

    pub fn pattern(&self, id: NodeId) -> Key {
        self.queue.key(id)
    }

    #[inline(always)]
    pub fn remove(&mut self, id: NodeId) -> u32 {
        self.kinds[self.queue.key(id).kind()] -= 1;
        self.queue.remove(id)
    }

    #[inline(always)]
    pub fn find(&mut self, envelope: Key) -> Option<NodeId> {
        match self.queue.glance(|pattern| pattern.accepts(envelope)) {
            Glance::Found(id) => Some(id),
            Glance::Absent => None,
            Glance::Unknown => self.look_up(envelope),
        }
    }

    pub fn len(&self) -> usize {
        self.queue.len()
    }

    pub fn item(&self, id: NodeId) -> u32 {
        self.queue.item(id)
    }

    pub fn key(&self, id: NodeId) -> Key {
        self.queue.key(id)
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.queue.keys()
    }

    pub fn footprint(&self) -> usize {
        self.queue.footprint()
    }

    fn look_up(&mut self, envelope: Key) -> Option<NodeId> {
        let kinds = (0..WILDCARDS.len()).filter(|&kind| self.kinds[kind] != 0);
        let found =
            kinds.filter_map(|kind| self.queue.look_up(0, envelope.widened(kind)).map(|id| (self.queue.order(id), id)));
        found.min().map(|(_, id)| id)
    }
}

/// Messages that wait for a receive, with an index for each kind of pattern.
pub type Unexpected = Queue<{ WILDCARDS.len() }>;

impl Unexpected {
    #[inline(always)]
    pub fn find(&mut self, pattern: Key) -> Option<NodeId> {
        match self.glance(|envelope| pattern.accepts(envelope)) {
            Glance::Found(id) => Some(id),
            Glance::Absent => None,
            Glance::Unknown => self.look_up(pattern.kind(), pattern),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Envelope, Pattern};
    use crate::{ContextId, Rank, Tag};
    use proptest::option::weighted;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[derive(Clone, Debug)]
    enum Event {
        Arrive(Envelope),
        Post(Pattern),
        Cancel(usize),
    }

    fn event() -> impl Strategy<Value = Event> {
        let (context, source, tag) =
            (|| (0..3u64).prop_map(ContextId), || (0..4u32).prop_map(Rank), || (0..9u32).prop_map(Tag));
        prop_oneof![
            10 => (context(), source(), tag()).prop_map(|(context, source, tag)| Event::Arrive(Envelope { context, source, tag })),
            10 => (context(), weighted(0.85, source()), weighted(0.85, tag()))
                .prop_map(|(context, source, tag)| Event::Post(Pattern { context, source, tag })),
            1 => any::<usize>().prop_map(Event::Cancel),
        ]
    }

    fn accepts(pattern: &Pattern, envelope: &Envelope) -> bool {
        pattern.context == envelope.context
            && pattern.source.is_none_or(|source| source == envelope.source)
            && pattern.tag.is_none_or(|tag| tag == envelope.tag)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn matches_are_those_of_two_plain_lists(events in prop::collection::vec(event(), 0..600)) {
            let (mut posted, mut unexpected) = (Posted::default(), Unexpected::default());
            let (mut receives, mut messages) = (Vec::<(Pattern, u32, NodeId)>::new(), Vec::<(Envelope, u32)>::new());
            for (number, event) in (0..).zip(events) {
                match event {
                    Event::Arrive(envelope) => {
                        let due = receives.iter().position(|it| accepts(&it.0, &envelope)).map(|at| receives.remove(at).1);
                        prop_assert_eq!(posted.find(envelope.into()).map(|id| posted.remove(id)), due);
                        if due.is_none() {
                            unexpected.push(envelope.into(), number);
                            messages.push((envelope, number));
                        }
                    }
                    Event::Post(pattern) => {
                        let due = messages.iter().position(|it| accepts(&pattern, &it.0)).map(|at| messages.remove(at).1);
                        prop_assert_eq!(unexpected.find(pattern.into()).map(|id| unexpected.remove(id)), due);
                        if due.is_none() {
                            receives.push((pattern, number, posted.push(pattern.into(), number)));
                        }
                    }
                    Event::Cancel(which) if !receives.is_empty() => {
                        let (_, number, id) = receives.remove(which % receives.len());
                        prop_assert_eq!(posted.remove(id), number);
                    }
                    Event::Cancel(_) => {}
                }
            }
        }
    }
}
