//! The collectives that only move data.

use rankwire_core::collective::{Allgather, Alltoall, Barrier, Bcast, Blocks, Gather, Root, Scatter};
use rankwire_core::comm::Comm;
use rankwire_data::Buffer;

use super::Form;
use super::arguments::{Items, Mixed, PerRank, Role, Varying, check_apart};
use crate::prelude::*;

pub fn barrier<F: Form>(form: F, comm: &Arc<Comm>) -> Result<F::Output> {
    form.carry_out(comm, Barrier)
}

pub fn bcast<F: Form>(
    form: F,
    buffer: Address,
    count: Value,
    datatype: Value,
    root: i32,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    let root = Role::of(comm, root)?.root;
    let buffer = if root == Root::Beside { Buffer::empty() } else { Items(buffer, count, datatype).buffer()? };
    form.carry_out(comm, Bcast { buffer, root })
}

pub fn gather<F: Form>(
    form: F,
    sendbuf: Address,
    sendcount: Value,
    sendtype: Value,
    recvbuf: Address,
    recvcount: Value,
    recvtype: Value,
    root: i32,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    form.carry_out(
        comm,
        gathering(comm, root, Items(sendbuf, sendcount, sendtype), Items(recvbuf, recvcount, recvtype))?,
    )
}

pub fn gatherv<F: Form>(
    form: F,
    sendbuf: Address,
    sendcount: Value,
    sendtype: Value,
    recvbuf: Address,
    recvcounts: Array<usize>,
    displs: Array<isize>,
    recvtype: Value,
    root: i32,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    let all = Varying(recvbuf, recvcounts, displs, recvtype);
    form.carry_out(comm, gathering(comm, root, Items(sendbuf, sendcount, sendtype), all)?)
}

pub fn scatter<F: Form>(
    form: F,
    sendbuf: Address,
    sendcount: Value,
    sendtype: Value,
    recvbuf: Address,
    recvcount: Value,
    recvtype: Value,
    root: i32,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    form.carry_out(
        comm,
        scattering(comm, root, Items(sendbuf, sendcount, sendtype), Items(recvbuf, recvcount, recvtype))?,
    )
}

pub fn scatterv<F: Form>(
    form: F,
    sendbuf: Address,
    sendcounts: Array<usize>,
    displs: Array<isize>,
    sendtype: Value,
    recvbuf: Address,
    recvcount: Value,
    recvtype: Value,
    root: i32,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    let all = Varying(sendbuf, sendcounts, displs, sendtype);
    form.carry_out(comm, scattering(comm, root, all, Items(recvbuf, recvcount, recvtype))?)
}

pub fn allgather<F: Form>(
    form: F,
    sendbuf: Address,
    sendcount: Value,
    sendtype: Value,
    recvbuf: Address,
    recvcount: Value,
    recvtype: Value,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    form.carry_out(comm, allgathering(comm, Items(sendbuf, sendcount, sendtype), Items(recvbuf, recvcount, recvtype))?)
}

pub fn allgatherv<F: Form>(
    form: F,
    sendbuf: Address,
    sendcount: Value,
    sendtype: Value,
    recvbuf: Address,
    recvcounts: Array<usize>,
    displs: Array<isize>,
    recvtype: Value,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    let all = Varying(recvbuf, recvcounts, displs, recvtype);
    form.carry_out(comm, allgathering(comm, Items(sendbuf, sendcount, sendtype), all)?)
}

pub fn alltoall<F: Form>(
    form: F,
    sendbuf: Address,
    sendcount: Value,
    sendtype: Value,
    recvbuf: Address,
    recvcount: Value,
    recvtype: Value,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    form.carry_out(comm, transposing(comm, Items(sendbuf, sendcount, sendtype), Items(recvbuf, recvcount, recvtype))?)
}

pub fn alltoallv<F: Form>(
    form: F,
    sendbuf: Address,
    sendcounts: Array<usize>,
    sdispls: Array<isize>,
    sendtype: Value,
    recvbuf: Address,
    recvcounts: Array<usize>,
    rdispls: Array<isize>,
    recvtype: Value,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    let outgoing = Varying(sendbuf, sendcounts, sdispls, sendtype);
    form.carry_out(comm, transposing(comm, outgoing, Varying(recvbuf, recvcounts, rdispls, recvtype))?)
}

pub fn alltoallw<F: Form>(
    form: F,
    sendbuf: Address,
    sendcounts: Array<usize>,
    sdispls: Array<isize>,
    sendtypes: Array<Value>,
    recvbuf: Address,
    recvcounts: Array<usize>,
    rdispls: Array<isize>,
    recvtypes: Array<Value>,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    let outgoing = Mixed(sendbuf, sendcounts, sdispls, sendtypes);
    form.carry_out(comm, transposing(comm, outgoing, Mixed(recvbuf, recvcounts, rdispls, recvtypes))?)
}

#[inline]
fn gathering<All: PerRank>(comm: &Comm, root: i32, mine: Items, all: All) -> Result<Gather> {
    let Role { root, is_root, is_served } = Role::of(comm, root)?;
    let mine = if is_served { mine.unless_in_place(is_root)? } else { None };
    let all = if is_root { all.blocks(comm.peer_count() as usize)? } else { Blocks::NONE };
    if let Some(mine) = mine.as_ref().filter(|_| is_root) {
        check_apart(mine, &all.block(comm.rank().index()))?;
    }
    Ok(Gather { mine, all, root, uniform: All::UNIFORM })
}

/// A scatter's arguments are those of a gather.
#[inline]
fn scattering(comm: &Comm, root: i32, all: impl PerRank, mine: Items) -> Result<Scatter> {
    gathering(comm, root, mine, all).map(|Gather { mine, all, root, uniform }| Scatter { all, mine, root, uniform })
}

#[inline]
fn allgathering(comm: &Comm, mine: Items, all: impl PerRank) -> Result<Allgather> {
    let (mine, all) = (mine.unless_in_place(!comm.is_inter())?, all.blocks(comm.peer_count() as usize)?);
    if let Some(mine) = mine.as_ref().filter(|_| !comm.is_inter()) {
        check_apart(mine, &all.block(comm.rank().index()))?;
    }
    Ok(Allgather { mine, all })
}

#[inline]
fn transposing<Both: PerRank>(comm: &Comm, outgoing: Both, incoming: Both) -> Result<Alltoall> {
    let (me, peers) = (comm.rank().index(), comm.peer_count() as usize);
    let incoming = incoming.blocks(peers)?;
    if outgoing.address().is_in_place() && !comm.is_inter() {
        return Ok(Alltoall { outgoing: None, incoming });
    }
    let outgoing = outgoing.blocks(peers)?;
    if !comm.is_inter() {
        check_apart(&outgoing.block(me), &incoming.block(me))?;
    }
    Ok(Alltoall { outgoing: Some(outgoing), incoming })
}
