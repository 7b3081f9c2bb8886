//! `MPI_Gather` and `MPI_Gatherv`.

use rankwire_data::Buffer;

use crate::collective::memory::Scratch;
use crate::collective::team::{Steps, Team};
use crate::collective::tree::Tree;
use crate::collective::wire::Wire;
use crate::collective::{Blocks, Collective, Root, select};

pub struct Gather {
    /// `None` at a root whose block is in place, and on the root's side of an intercommunicator.
    pub mine: Option<Buffer>,
    /// Used only at the root.
    pub all: Blocks,
    pub root: Root,
    /// Whether all ranks know that the blocks are equally long.
    pub uniform: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Algorithm {
    Direct,
    Tree { radix: usize },
}

impl Collective for Gather {
    fn alone(&self) -> Option<[Buffer; 2]> {
        Some([self.mine.clone().unwrap_or(Buffer::empty()), self.all.block(0)])
    }

    async fn on<W: Wire>(&self, team: Team<'_, W>) {
        let (root, all) = match (self.root, team.remote(), &self.mine) {
            (Root::Rank(root), None, _) => (root.index(), &self.all),
            (Root::Rank(root), Some(remote), Some(mine)) => return remote.deliver(root.index(), mine.clone()).await,
            (Root::Here, Some(remote), _) => return accept_all(remote, None, &self.all).await,
            _ => return,
        };
        let mine = self.mine.clone().unwrap_or_else(|| all.block(root));
        let each = if team.me() == root { all.bytes(0..1) } else { mine.len() };
        match if self.uniform { select::gather(team, each) } else { Algorithm::Direct } {
            Algorithm::Direct if team.me() == root => accept_all(team, Some((root, self.mine.as_ref())), all).await,
            Algorithm::Direct => team.deliver(root, mine).await,
            Algorithm::Tree { radix } => Box::pin(self.tree(team, root, radix, each)).await,
        }
    }
}

/// The root's part in a gather of one step. `own` is its member number and its block, unless that is in place.
pub async fn accept_all(team: Team<'_, impl Wire>, own: Option<(usize, Option<&Buffer>)>, all: &Blocks) {
    let mut steps = Steps::new();
    for member in 0..team.size() {
        if own.is_none_or(|(me, _)| me != member) {
            steps.push(team.accept(member, all.block(member)));
        }
    }
    if let Some((me, Some(mine))) = own {
        team.copy(mine, &all.block(me));
    }
    (&mut steps).await;
}

impl Gather {
    /// log p steps to the base `radix`. Each member collects its subtree's blocks and sends them as one message.
    async fn tree(&self, team: Team<'_, impl Wire>, root: usize, radix: usize, each: usize) {
        let tree = Tree::new(team, root, radix);
        let mut scratch = Scratch::default();
        let (first, subtree) = (tree.numbers().start, Buffer::from(scratch.span(tree.numbers().len() * each)));
        let mut steps = Steps::new();
        for child in tree.children() {
            let blocks = subtree.slice((child.numbers.start - first) * each, child.numbers.len() * each);
            steps.push(team.receive(child.member, blocks));
        }
        if let Some(mine) = &self.mine {
            team.copy(mine, &if team.me() == root { self.all.block(root) } else { subtree.slice(0, each) });
        }
        (&mut steps).await;
        match tree.parent() {
            Some(parent) => team.send(parent, subtree).await,
            None => (1..team.size()).for_each(|number| {
                team.copy(&subtree.slice(number * each, each), &self.all.block(team.after(number)));
            }),
        }
    }
}
