//! Partitioned communication.

use rankwire_core::comm::Comm;
use rankwire_core::datatype::Datatype;
use rankwire_core::partitioned::{self, Partitions};
use rankwire_core::request::Request;

use crate::prelude::*;

fn partitions_at(buf: Address, partitions: usize, count: usize, datatype: &Datatype) -> Result<Partitions> {
    let items = partitions.checked_mul(count);
    let items =
        items.ok_or_else(|| error!(Count, "{partitions} times {count} items are more than can be addressed"))?;
    Ok(Partitions::new(buf.buffer(items, datatype)?, partitions))
}

pub fn psend_init(
    buf: Address,
    partitions: usize,
    count: usize,
    datatype: &Datatype,
    dest: Option<Rank>,
    tag: Tag,
    comm: &Comm,
    _info: Option<&Info>,
) -> Result<Request> {
    partitioned::prepare_send(comm, dest, tag, partitions_at(buf, partitions, count, datatype)?)
}

pub fn precv_init(
    buf: Address,
    partitions: usize,
    count: usize,
    datatype: &Datatype,
    source: Option<Rank>,
    tag: Tag,
    comm: &Comm,
    _info: Option<&Info>,
) -> Result<Request> {
    partitioned::prepare_receive(comm, source, tag, partitions_at(buf, partitions, count, datatype)?)
}

pub fn pready(partition: usize, request: Request) -> Result<()> {
    partitioned::mark_ready(request, partition..=partition)
}

pub fn pready_range(partition_low: usize, partition_high: usize, request: Request) -> Result<()> {
    partitioned::mark_ready(request, partition_low..=partition_high)
}

pub fn pready_list(length: usize, array_of_partitions: Array<usize>, request: Request) -> Result<()> {
    array_of_partitions.iter(length).try_for_each(|partition| pready(partition?, request))
}

pub fn parrived(request: Option<Request>, partition: usize) -> Result<bool> {
    request.map_or(Ok(true), |request| partitioned::has_arrived(request, partition))
}
