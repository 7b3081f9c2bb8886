//! The neighbourhood collectives.

use rankwire_core::collective::{Blocks, NeighborExchange};
use rankwire_core::comm::Comm;

use super::Form;
use super::arguments::{Items, Mixed, PerRank, Varying};
use crate::prelude::*;

pub fn neighbor_allgather<F: Form>(
    form: F,
    sendbuf: Address,
    sendcount: Value,
    sendtype: Value,
    recvbuf: Address,
    recvcount: Value,
    recvtype: Value,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    form.carry_out(comm, gathering(comm, Items(sendbuf, sendcount, sendtype), Items(recvbuf, recvcount, recvtype))?)
}

pub fn neighbor_allgatherv<F: Form>(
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
    let incoming = Varying(recvbuf, recvcounts, displs, recvtype);
    form.carry_out(comm, gathering(comm, Items(sendbuf, sendcount, sendtype), incoming)?)
}

pub fn neighbor_alltoall<F: Form>(
    form: F,
    sendbuf: Address,
    sendcount: Value,
    sendtype: Value,
    recvbuf: Address,
    recvcount: Value,
    recvtype: Value,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    form.carry_out(comm, exchanging(comm, Items(sendbuf, sendcount, sendtype), Items(recvbuf, recvcount, recvtype))?)
}

pub fn neighbor_alltoallv<F: Form>(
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
    form.carry_out(comm, exchanging(comm, outgoing, Varying(recvbuf, recvcounts, rdispls, recvtype))?)
}

pub fn neighbor_alltoallw<F: Form>(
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
    form.carry_out(comm, exchanging(comm, outgoing, Mixed(recvbuf, recvcounts, rdispls, recvtypes))?)
}

fn gathering(comm: &Comm, mine: Items, incoming: impl PerRank) -> Result<NeighborExchange> {
    let neighbors = comm.neighbors()?;
    let outgoing = if neighbors.destinations.is_empty() { Blocks::NONE } else { Blocks::Same(mine.buffer()?) };
    Ok(NeighborExchange { outgoing, incoming: incoming.blocks(neighbors.sources.len())? })
}

fn exchanging<Both: PerRank>(comm: &Comm, outgoing: Both, incoming: Both) -> Result<NeighborExchange> {
    let neighbors = comm.neighbors()?;
    let outgoing = outgoing.blocks(neighbors.destinations.len())?;
    Ok(NeighborExchange { outgoing, incoming: incoming.blocks(neighbors.sources.len())? })
}
