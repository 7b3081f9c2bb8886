//! A first-in, first-out list that can also be searched by key in constant time.
//!
//! Most programs match at or near the front, so an entry is hashed only once a search has had to look further. Index
//! number `k` files the entries under their keys [widened](Key::widened) by `k`.

use super::envelope::Key;

pub type NodeId = u32;
const NONE: NodeId = NodeId::MAX;
/// How many entries a search looks at before it turns to an index.
const GLANCE: usize = 4;

/// Two neighbours in a list, or its two ends.
#[derive(Clone, Copy)]
struct Pair {
    earlier: NodeId,
    later: NodeId,
}

const UNLINKED: Pair = Pair { earlier: NONE, later: NONE };

struct Node<const INDEXES: usize> {
    key: Key,
    order: u64,
    item: u32,
    queue: Pair,
    buckets: [Pair; INDEXES],
}

#[derive(Default)]
struct Index {
    /// The ends of each bucket's list. Their number is a power of two.
    buckets: Vec<Pair>,
    /// The entries whose order is below this are filed.
    horizon: u64,
}

pub struct Queue<const INDEXES: usize> {
    nodes: Vec<Node<INDEXES>>,
    /// The first unused node; they are chained by `queue.later`.
    unused: NodeId,
    ends: Pair,
    len: usize,
    next_order: u64,
    indexes: [Index; INDEXES],
}

pub enum Glance {
    Found(NodeId),
    Absent,
    Unknown,
}

impl Index {
    #[inline]
    fn bucket(&self, Key([context, rest]): Key) -> usize {
        let mixed = (context.wrapping_mul(0xd6e8_feb8_6659_fd93) ^ rest).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> (64 - self.buckets.len().trailing_zeros())) as usize
    }
}

impl<const INDEXES: usize> Default for Queue<INDEXES> {
    fn default() -> Self {
        let indexes = std::array::from_fn(|_| Index::default());
        Self { nodes: Vec::new(), unused: NONE, ends: UNLINKED, len: 0, next_order: 0, indexes }
    }
}

impl<const INDEXES: usize> Queue<INDEXES> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn key(&self, id: NodeId) -> Key {
        self.nodes[id as usize].key
    }

    #[inline(always)]
    pub fn item(&self, id: NodeId) -> u32 {
        self.nodes[id as usize].item
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.iter().map(|id| self.key(id))
    }

    /// The bytes that it holds.
    pub fn footprint(&self) -> usize {
        size_of_val(&*self.nodes) + self.indexes.iter().map(|index| size_of_val(&*index.buckets)).sum::<usize>()
    }

    /// Lower for older entries.
    pub fn order(&self, id: NodeId) -> u64 {
        self.nodes[id as usize].order
    }

    /// The entries, oldest first.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = NodeId> {
        let present = |id| (id != NONE).then_some(id);
        std::iter::successors(present(self.ends.earlier), move |&id| present(self.nodes[id as usize].queue.later))
    }

    #[inline(always)]
    pub fn push(&mut self, key: Key, item: u32) -> NodeId {
        if self.unused == NONE {
            self.grow();
        }
        let id = self.unused;
        let node = &mut self.nodes[id as usize];
        self.unused = node.queue.later;
        (node.key, node.order, node.item) = (key, self.next_order, item);
        self.next_order += 1;
        self.len += 1;
        append(&mut self.nodes, &mut self.ends, id, |node| &mut node.queue);
        id
    }

    #[cold]
    fn grow(&mut self) {
        self.unused = self.nodes.len() as NodeId;
        self.nodes.push(Node { key: Key([0; 2]), order: 0, item: 0, queue: UNLINKED, buckets: [UNLINKED; INDEXES] });
    }

    /// Removes an entry and gives its item.
    #[inline(always)]
    pub fn remove(&mut self, id: NodeId) -> u32 {
        let Node { key, order, item, .. } = self.nodes[id as usize];
        for (kind, index) in self.indexes.iter_mut().enumerate().filter(|(_, index)| order < index.horizon) {
            let bucket = index.bucket(key.widened(kind));
            unlink(&mut self.nodes, &mut index.buckets[bucket], id, |node| &mut node.buckets[kind]);
        }
        unlink(&mut self.nodes, &mut self.ends, id, |node| &mut node.queue);
        self.nodes[id as usize].queue.later = std::mem::replace(&mut self.unused, id);
        self.len -= 1;
        item
    }

    /// Looks among the first few entries for the oldest with a suitable key.
    #[inline(always)]
    pub fn glance(&self, suits: impl Fn(Key) -> bool) -> Glance {
        let mut id = self.ends.earlier;
        for _ in 0..GLANCE {
            match self.nodes.get(id as usize) {
                None => return Glance::Absent,
                Some(node) if suits(node.key) => return Glance::Found(id),
                Some(node) => id = node.queue.later,
            }
        }
        Glance::Unknown
    }

    /// The oldest entry whose key, widened by `kind`, is `key`.
    #[inline(never)]
    pub fn look_up(&mut self, kind: usize, key: Key) -> Option<NodeId> {
        if self.indexes[kind].horizon != self.next_order {
            self.catch_up(kind);
        }
        let index = &self.indexes[kind];
        let mut id = index.buckets[index.bucket(key)].earlier;
        loop {
            let node = self.nodes.get(id as usize)?;
            if node.key.widened(kind) == key {
                return Some(id);
            }
            id = node.buckets[kind].later;
        }
    }

    /// Files the entries that came since the index was last used.
    fn catch_up(&mut self, kind: usize) {
        let index = &mut self.indexes[kind];
        if index.buckets.len() <= self.len {
            *index = Index { buckets: vec![UNLINKED; (2 * self.len + 2).next_power_of_two()], horizon: 0 };
        }
        let (mut id, mut earlier) = (NONE, self.ends.later);
        while let Some(node) = self.nodes.get(earlier as usize).filter(|node| node.order >= index.horizon) {
            (id, earlier) = (earlier, node.queue.earlier);
        }
        while let Some(&Node { key, queue, .. }) = self.nodes.get(id as usize) {
            let bucket = index.bucket(key.widened(kind));
            append(&mut self.nodes, &mut index.buckets[bucket], id, |node| &mut node.buckets[kind]);
            id = queue.later;
        }
        index.horizon = self.next_order;
    }
}

#[inline(always)]
fn append<N>(nodes: &mut [N], ends: &mut Pair, id: NodeId, links: impl Fn(&mut N) -> &mut Pair) {
    *links(&mut nodes[id as usize]) = Pair { earlier: ends.later, later: NONE };
    match nodes.get_mut(ends.later as usize) {
        Some(last) => links(last).later = id,
        None => ends.earlier = id,
    }
    ends.later = id;
}

#[inline(always)]
fn unlink<N>(nodes: &mut [N], ends: &mut Pair, id: NodeId, links: impl Fn(&mut N) -> &mut Pair) {
    let Pair { earlier, later } = *links(&mut nodes[id as usize]);
    match nodes.get_mut(earlier as usize) {
        Some(node) => links(node).later = later,
        None => ends.earlier = later,
    }
    match nodes.get_mut(later as usize) {
        Some(node) => links(node).earlier = earlier,
        None => ends.later = earlier,
    }
}
