//! `MPI_Scatter` and `MPI_Scatterv`.

use rankwire_data::Buffer;

use crate::collective::memory::Scratch;
use crate::collective::team::{Steps, Team};
use crate::collective::tree::Tree;
use crate::collective::wire::Wire;
use crate::collective::{Blocks, Collective, Root, select};

pub struct Scatter {
    /// Used only at the root.
    pub all: Blocks,
    /// `None` at a root whose block stays in place, and on the root's side of an intercommunicator.
    pub mine: Option<Buffer>,
    pub root: Root,
    /// Whether all ranks know that the blocks are equally long.
    pub uniform: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Algorithm {
    Direct,
    Tree { radix: usize },
}

impl Collective for Scatter {
    fn alone(&self) -> Option<[Buffer; 2]> {
        Some([self.all.block(0), self.mine.clone()?])
    }

    async fn on<W: Wire>(&self, team: Team<'_, W>) {
        let root = match (self.root, team.remote(), &self.mine) {
            (Root::Rank(root), None, _) => root.index(),
            (Root::Rank(root), Some(remote), Some(mine)) => return remote.accept(root.index(), mine.clone()).await,
            (Root::Here, Some(remote), _) => return self.deliver_all(remote, None).await,
            _ => return,
        };
        let mine = self.mine.clone().unwrap_or(Buffer::empty());
        let each = if team.me() == root { self.all.bytes(0..1) } else { mine.len() };
        match if self.uniform { select::scatter(team, each) } else { Algorithm::Direct } {
            Algorithm::Direct if team.me() == root => self.deliver_all(team, Some(root)).await,
            Algorithm::Direct => team.accept(root, mine).await,
            Algorithm::Tree { radix } => Box::pin(self.tree(team, root, radix, each)).await,
        }
    }
}

impl Scatter {
    /// The root's part in a scatter of one step.
    async fn deliver_all(&self, team: Team<'_, impl Wire>, me: Option<usize>) {
        let mut steps = Steps::new();
        for member in (0..team.size()).filter(|&member| Some(member) != me) {
            steps.push(team.deliver(member, self.all.block(member)));
        }
        if let (Some(me), Some(mine)) = (me, &self.mine) {
            team.copy(&self.all.block(me), mine);
        }
        (&mut steps).await;
    }

    /// log p steps to the base `radix`. Each member gets its subtree's blocks as one message.
    async fn tree(&self, team: Team<'_, impl Wire>, root: usize, radix: usize, each: usize) {
        let tree = Tree::new(team, root, radix);
        let mut scratch = Scratch::default();
        let (first, subtree) = (tree.numbers().start, Buffer::from(scratch.span(tree.numbers().len() * each)));
        match tree.parent() {
            Some(parent) => team.receive(parent, subtree.clone()).await,
            None => (0..team.size()).for_each(|number| {
                team.copy(&self.all.block(team.after(number)), &subtree.slice(number * each, each));
            }),
        }
        let mut steps = Steps::new();
        for child in tree.children().rev() {
            let blocks = subtree.slice((child.numbers.start - first) * each, child.numbers.len() * each);
            steps.push(team.send(child.member, blocks));
        }
        if let Some(mine) = &self.mine {
            team.copy(&subtree.slice(0, each), mine);
        }
        (&mut steps).await;
    }
}
