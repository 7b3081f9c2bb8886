//! How many of a program's ranks each host gets.

use rankwire_job::{Result, fail};

use super::machine::Machine;
use super::policy::Mapping;
use super::{Demand, MAX_RANKS, Request};
use crate::hosts::Slots;

/// What one host can still take.
struct Room {
    host: usize,
    /// How many it takes each time round.
    turn: usize,
    /// Without exceeding its slots.
    free: usize,
    /// Beyond those.
    spare: usize,
}

/// The host of each rank, and whether the ranks are to be numbered in this very order, as Hydra does.
pub fn deal(demand: &Demand, machines: &[Machine], request: &Request) -> Result<(Vec<usize>, bool)> {
    let policy = request.policy;
    let is_turn = |slots| matches!(slots, Slots::Turn(_));
    let wraps = policy.mapping.is_none()
        && (policy.per_turn.is_some() || demand.offers.iter().all(|offer| is_turn(offer.slots)));
    let mut rooms = Vec::new();
    for offer in &demand.offers {
        let machine = &machines[offer.host];
        let seated = machine.seated() as usize;
        let used = if demand.exclusive { 0 } else { seated };
        let slots = offer.slots.count().unwrap_or(machine.cpu_count()) as usize;
        let is_limit =
            !policy.oversubscribe.unwrap_or(!matches!(offer.slots, Slots::Limit(_)) || policy.per_turn.is_some());
        let most = if is_limit || slots == 0 { slots } else { offer.max_slots.map_or(MAX_RANKS, |max| max as usize) };
        let wanted = match (policy.per_turn, policy.per_object, policy.cpus_per_rank) {
            (Some(count), ..) => count as usize,
            (_, Some(count), _) => (count as usize).saturating_mul(machine.object_count()).saturating_add(used),
            (.., Some(_)) => slots.min(machine.capacity()),
            _ => slots,
        };
        if policy.per_object.is_some() && wanted > most && demand.count.is_none() {
            fail!(
                "{} has {most} slots, not the {wanted} that are asked for; --oversubscribe lifts the limit",
                request.hosts[offer.host].0
            );
        }
        let free = wanted.min(most).saturating_sub(used);
        let spare = if policy.per_object.is_some() { 0 } else { most.saturating_sub(used + free) };
        let turn = match policy.mapping {
            _ if policy.per_object.is_some() => free,
            Some(Mapping::Node) => 1,
            _ if policy.span => machine.object_count(),
            _ => wanted,
        };
        rooms.push(Room { host: offer.host, turn: turn.max(1), free, spare });
    }

    let free: usize = rooms.iter().map(|room| room.free).sum();
    let count = demand.count.map_or(free, |count| count as usize);
    let most = free + rooms.iter().map(|room| room.spare).sum::<usize>();
    if count == 0 {
        fail!("the hosts have no free slot");
    } else if count > MAX_RANKS {
        fail!("a job can have at most {MAX_RANKS} ranks");
    } else if count > most && policy.per_object.is_some() {
        fail!(
            "{count} ranks are asked for, but the number for each host or object, and the slots, leave room for {most}"
        );
    } else if count > most {
        fail!(
            "{count} ranks are asked for, but the hosts have {most} slots; --oversubscribe lifts the limit, except for max_slots"
        );
    }

    if count > free && policy.mapping == Some(Mapping::Node) {
        // Once the slots do not suffice, Open MPI pays no heed to them.
        rooms.iter_mut().for_each(|room| room.free += std::mem::take(&mut room.spare));
    }
    let mut hosts = Vec::with_capacity(count);
    go_round(rooms.iter().map(|room| (room.host, room.turn, room.free)).collect(), count, &mut hosts);
    // Open MPI spreads the excess evenly.
    let excess = |room: &Room| (room.host, if wraps { room.turn } else { 1 }, room.spare);
    go_round(rooms.iter().map(excess).collect(), count, &mut hosts);
    Ok((hosts, wraps && policy.mapped_level().is_none()))
}

/// Gives each host its turn, up to its room, until `dealt` has `count` ranks or no host has room.
fn go_round(mut hosts: Vec<(usize, usize, usize)>, count: usize, dealt: &mut Vec<usize>) {
    while dealt.len() < count && !hosts.is_empty() {
        hosts.retain_mut(|(host, turn, room)| {
            let taken = (*turn).min(*room).min(count - dealt.len());
            dealt.extend(std::iter::repeat_n(*host, taken));
            *room -= taken;
            *room > 0
        });
    }
}
