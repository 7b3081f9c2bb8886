//! Which processes have ended, and which groups that concerns. The engine knows no groups, so it is told from here.
//!
//! The registry's lock comes before any channel's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::agreement::Verdicts;
use crate::dynamic::{self, Name};
use crate::engine::damage::{self, Seat};
use crate::engine::{self, trace};
use crate::group::Group;
use crate::{ContextId, PeerId, Rank};

struct Registry {
    /// With whether each failed.
    ended: BTreeSet<(Name, bool)>,
    /// By context.
    scopes: BTreeMap<u64, Scope>,
}

/// The processes of a communicator, or of a party that has a context of its own.
struct Scope {
    context: ContextId,
    everyone: Group,
    /// Those that a receive can name.
    sources: Group,
    users: usize,
    failed: Vec<PeerId>,
    acknowledged: usize,
    /// The failed and the finalized.
    gone: Vec<Rank>,
    verdicts: Verdicts,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { ended: BTreeSet::new(), scopes: BTreeMap::new() });

/// The contexts that have lost a member. Its lock comes last, so it can be read under a channel's.
static BEREAVED: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());
static ANY_BEREAVED: AtomicBool = AtomicBool::new(false);

/// This is true a moment before the channel knows, so it also serves a wait that holds the channel's lock.
#[inline]
pub(crate) fn has_lost_member(context: ContextId) -> bool {
    ANY_BEREAVED.load(Relaxed) && bereaved().contains(&context.0)
}

#[cold]
fn bereaved() -> MutexGuard<'static, BTreeSet<u64>> {
    BEREAVED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Both sides of a communicator, in an order that both agree on.
pub(super) fn everyone(group: &Group, remote: Option<&Group>) -> Group {
    let Some(remote) = remote else { return group.clone() };
    let leader = |side: &Group| side.peers().next().map(dynamic::name_of);
    if leader(group) < leader(remote) { group.union(remote) } else { remote.union(group) }
}

pub(super) fn revoke(context: ContextId, everyone: &Group) {
    damage::revoke(context, everyone.peers().filter(|&peer| peer != engine::me()));
}

/// Takes in that a process has ended.
pub(crate) fn record(name: Name, failed: bool) {
    let mut registry = registry();
    if !registry.ended.insert((name, failed)) {
        return;
    }
    let Some(process) = dynamic::find(name) else { return };
    let peer = process.peer(Rank(0));
    let seats: Vec<_> = registry.scopes.values_mut().filter_map(|scope| scope.lose(peer, failed)).collect();
    damage::report(peer, failed, &seats);
    for seat in &seats {
        let scope = registry.scopes.get_mut(&seat.context.0).expect("the seat came from it");
        scope.stand_in();
    }
}

impl Scope {
    fn lose(&mut self, peer: PeerId, failed: bool) -> Option<Seat> {
        let member = self.everyone.rank_of(peer)?;
        self.gone.push(member);
        if failed {
            self.failed.push(peer);
            bereaved().insert(self.context.0);
            ANY_BEREAVED.store(true, Relaxed);
        }
        Some(Seat { context: self.context, source: self.sources.rank_of(peer), member })
    }

    /// Spreads the revocation or the decisions that came from a process which may have died before it had told all.
    fn stand_in(&mut self) {
        if damage::revoked_by(self.context).is_some_and(|teller| self.failed.contains(&teller)) {
            revoke(self.context, &self.everyone);
        }
        self.verdicts.pass_on(self.context, &self.everyone, &self.gone);
    }

    /// Whether a later death could still call for something, although the program has freed the communicator.
    fn is_needed(&self) -> bool {
        let may_have_to_revoke = damage::revoked_by(self.context).is_some_and(|teller| teller != engine::me());
        !self.verdicts.is_empty() || may_have_to_revoke || trace::posted_on(self.context) != 0
    }
}

/// Keeps a context in the registry. Without fault tolerance it does nothing.
#[derive(Default)]
pub(crate) struct Membership {
    /// 0 if it is not registered.
    context: AtomicU64,
    agreements: AtomicU32,
}

impl Membership {
    #[inline]
    pub fn new(context: ContextId, group: &Group, remote: Option<&Group>) -> Self {
        let membership = Self::default();
        membership.enter(context, group, remote);
        membership
    }

    /// Leaves the context that it had, if any.
    pub fn enter(&self, context: ContextId, group: &Group, remote: Option<&Group>) {
        if !super::is_enabled() {
            return;
        }
        let (everyone, sources) = (everyone(group, remote), remote.unwrap_or(group).clone());
        let Registry { ended, scopes } = &mut *registry();
        let scope = scopes.entry(context.0).or_insert_with(|| {
            let (failed, gone, verdicts) = Default::default();
            let mut scope = Scope { context, everyone, sources, users: 0, failed, acknowledged: 0, gone, verdicts };
            for (process, failed) in ended.iter().filter_map(|&(name, failed)| Some((dynamic::find(name)?, failed))) {
                let peer = process.peer(Rank(0));
                scope.lose(peer, failed).into_iter().for_each(|seat| damage::report(peer, failed, &[seat]));
            }
            scope.stand_in();
            scope
        });
        scope.users += 1;
        leave(scopes, self.context.swap(context.0, Relaxed));
    }

    fn with<T: Default>(&self, work: impl FnOnce(&mut Scope) -> T) -> T {
        registry().scopes.get_mut(&self.context.load(Relaxed)).map(work).unwrap_or_default()
    }

    pub(super) fn failed(&self) -> Vec<PeerId> {
        self.with(|scope| scope.failed.clone())
    }

    pub(super) fn acknowledge(&self, count: usize) -> usize {
        self.with(|scope| {
            scope.acknowledged = scope.acknowledged.max(count.min(scope.failed.len()));
            if scope.failed[scope.acknowledged..].iter().all(|&peer| !scope.sources.contains(peer)) {
                damage::acknowledge(scope.context);
            }
            scope.acknowledged
        })
    }

    /// Agreements are numbered apart from other collectives, which members may have given up at different points.
    pub(super) fn next_agreement(&self) -> u32 {
        self.agreements.fetch_add(1, Relaxed)
    }

    /// Works on the kept decisions, and passes on any whose coordinator is gone.
    pub(super) fn with_verdicts<T: Default>(&self, work: impl FnOnce(&mut Verdicts) -> T) -> T {
        self.with(|scope| {
            let result = work(&mut scope.verdicts);
            scope.stand_in();
            result
        })
    }
}

fn leave(scopes: &mut BTreeMap<u64, Scope>, context: u64) {
    if let Some(scope) = scopes.get_mut(&context) {
        scope.users -= 1;
        if scope.users == 0 && !scope.is_needed() {
            scopes.remove(&context);
        }
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        if *self.context.get_mut() != 0 {
            leave(&mut registry().scopes, *self.context.get_mut());
        }
    }
}
