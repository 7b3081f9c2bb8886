//! One-sided operations.

use rankwire_core::datatype::Datatype;
use rankwire_core::op::Op;
use rankwire_core::request::Request;
use rankwire_core::rma::{Completion, Elements, Target, Window};
use rankwire_data::Buffer;

use crate::prelude::*;

#[inline(always)]
pub fn put(
    origin_addr: Address,
    origin_count: usize,
    origin_datatype: &Datatype,
    target_rank: Option<Rank>,
    target_disp: isize,
    target_count: usize,
    target_datatype: &Datatype,
    win: &Window,
) -> Result<()> {
    let target =
        Target { rank: target_rank, displacement: target_disp, count: target_count, datatype: target_datatype };
    win.put(&origin_addr.buffer(origin_count, origin_datatype)?, target, Completion::Epoch).map(drop)
}

pub fn rput(
    origin_addr: Address,
    origin_count: usize,
    origin_datatype: &Datatype,
    target_rank: Option<Rank>,
    target_disp: isize,
    target_count: usize,
    target_datatype: &Datatype,
    win: &Window,
) -> Result<Request> {
    let target =
        Target { rank: target_rank, displacement: target_disp, count: target_count, datatype: target_datatype };
    win.put(&origin_addr.buffer(origin_count, origin_datatype)?, target, Completion::Request)
}

#[inline(always)]
pub fn get(
    origin_addr: Address,
    origin_count: usize,
    origin_datatype: &Datatype,
    target_rank: Option<Rank>,
    target_disp: isize,
    target_count: usize,
    target_datatype: &Datatype,
    win: &Window,
) -> Result<()> {
    let target =
        Target { rank: target_rank, displacement: target_disp, count: target_count, datatype: target_datatype };
    win.get(&origin_addr.buffer(origin_count, origin_datatype)?, target, Completion::Epoch).map(drop)
}

pub fn rget(
    origin_addr: Address,
    origin_count: usize,
    origin_datatype: &Datatype,
    target_rank: Option<Rank>,
    target_disp: isize,
    target_count: usize,
    target_datatype: &Datatype,
    win: &Window,
) -> Result<Request> {
    let target =
        Target { rank: target_rank, displacement: target_disp, count: target_count, datatype: target_datatype };
    win.get(&origin_addr.buffer(origin_count, origin_datatype)?, target, Completion::Request)
}

#[inline(always)]
pub fn accumulate(
    origin_addr: Address,
    origin_count: usize,
    origin_datatype: &Datatype,
    target_rank: Option<Rank>,
    target_disp: isize,
    target_count: usize,
    target_datatype: &Datatype,
    op: &Op,
    win: &Window,
) -> Result<()> {
    let target =
        Target { rank: target_rank, displacement: target_disp, count: target_count, datatype: target_datatype };
    let origin = origin_addr.buffer(origin_count, origin_datatype)?;
    win.accumulate(Elements(&origin, origin_datatype), target, op, Completion::Epoch).map(drop)
}

pub fn raccumulate(
    origin_addr: Address,
    origin_count: usize,
    origin_datatype: &Datatype,
    target_rank: Option<Rank>,
    target_disp: isize,
    target_count: usize,
    target_datatype: &Datatype,
    op: &Op,
    win: &Window,
) -> Result<Request> {
    let target =
        Target { rank: target_rank, displacement: target_disp, count: target_count, datatype: target_datatype };
    let origin = origin_addr.buffer(origin_count, origin_datatype)?;
    win.accumulate(Elements(&origin, origin_datatype), target, op, Completion::Request)
}

pub fn get_accumulate(
    origin_addr: Address,
    origin_count: Result<usize>,
    origin_datatype: Result<&Datatype>,
    result_addr: Address,
    result_count: usize,
    result_datatype: &Datatype,
    target_rank: Option<Rank>,
    target_disp: isize,
    target_count: usize,
    target_datatype: &Datatype,
    op: &Op,
    win: &Window,
) -> Result<()> {
    let target =
        Target { rank: target_rank, displacement: target_disp, count: target_count, datatype: target_datatype };
    let origin = || operand(origin_addr, origin_count?, origin_datatype?);
    let result = result_addr.buffer(result_count, result_datatype)?;
    win.get_accumulate(origin, Elements(&result, result_datatype), target, op, Completion::Epoch).map(drop)
}

pub fn rget_accumulate(
    origin_addr: Address,
    origin_count: Result<usize>,
    origin_datatype: Result<&Datatype>,
    result_addr: Address,
    result_count: usize,
    result_datatype: &Datatype,
    target_rank: Option<Rank>,
    target_disp: isize,
    target_count: usize,
    target_datatype: &Datatype,
    op: &Op,
    win: &Window,
) -> Result<Request> {
    let target =
        Target { rank: target_rank, displacement: target_disp, count: target_count, datatype: target_datatype };
    let origin = || operand(origin_addr, origin_count?, origin_datatype?);
    let result = result_addr.buffer(result_count, result_datatype)?;
    win.get_accumulate(origin, Elements(&result, result_datatype), target, op, Completion::Request)
}

#[inline(always)]
pub fn fetch_and_op(
    origin_addr: Address,
    result_addr: Address,
    datatype: &Datatype,
    target_rank: Option<Rank>,
    target_disp: isize,
    op: &Op,
    win: &Window,
) -> Result<()> {
    ensure!(datatype.is_predefined(), Type, "the datatype is not a predefined one");
    let target = Target { rank: target_rank, displacement: target_disp, count: 1, datatype };
    let (origin, result) = (|| operand(origin_addr, 1, datatype), result_addr.buffer(1, datatype)?);
    win.get_accumulate(origin, Elements(&result, datatype), target, op, Completion::Epoch).map(drop)
}

#[inline(always)]
pub fn compare_and_swap(
    origin_addr: Address,
    compare_addr: Address,
    result_addr: Address,
    datatype: &Datatype,
    target_rank: Option<Rank>,
    target_disp: isize,
    win: &Window,
) -> Result<()> {
    let target = Target { rank: target_rank, displacement: target_disp, count: 1, datatype };
    let (new, expected) = (origin_addr.buffer(1, datatype)?, compare_addr.buffer(1, datatype)?);
    win.compare_and_swap(&new, &expected, &result_addr.buffer(1, datatype)?, target)
}

#[inline(always)]
fn operand(address: Address, count: usize, datatype: &Datatype) -> Result<(Buffer, &Datatype)> {
    Ok((address.buffer(count, datatype)?, datatype))
}
