//! The collectives that reduce.

use rankwire_core::collective::{Allreduce, Bcast, Exscan, Reduce, ReduceScatter, Root, Scan, Shares, Vector};
use rankwire_core::comm::Comm;
use rankwire_core::datatype::Datatype;
use rankwire_core::op::Op;
use rankwire_data::Buffer;

use super::Form;
use super::arguments::{Role, check_apart, plus, times};
use crate::prelude::*;

pub fn reduce<F: Form>(
    form: F,
    sendbuf: Address,
    recvbuf: Address,
    count: Value,
    datatype: Value,
    op: Value,
    root: i32,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    let Role { root, is_root, .. } = Role::of(comm, root)?;
    if root == Root::Beside {
        // All the other arguments may be anything. The call only counts as one in the communicator's sequence.
        return form.carry_out(comm, Bcast { buffer: Buffer::empty(), root });
    }
    let (count, operands) = (usize::decode(count)?, Operands(Decode::decode(datatype)?, Decode::decode(op)?));
    let vector = match root {
        Root::Here => operands.in_place(recvbuf, count, count)?,
        _ if is_root => operands.vector(comm, sendbuf, count, recvbuf, count)?,
        _ => operands.input_only(sendbuf, count)?,
    };
    form.carry_out(comm, Reduce { vector, root })
}

pub fn allreduce<F: Form>(
    form: F,
    sendbuf: Address,
    recvbuf: Address,
    count: usize,
    datatype: &Arc<Datatype>,
    op: &Op,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    form.carry_out(comm, Allreduce(Operands(datatype, op).vector(comm, sendbuf, count, recvbuf, count)?))
}

pub fn reduce_scatter_block<F: Form>(
    form: F,
    sendbuf: Address,
    recvbuf: Address,
    recvcount: usize,
    datatype: &Arc<Datatype>,
    op: &Op,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    let total = times(recvcount, comm.size() as usize)?;
    let vector = Operands(datatype, op).vector(comm, sendbuf, total, recvbuf, recvcount)?;
    let shares = Shares::Even(vector.output.len());
    form.carry_out(comm, ReduceScatter { vector, shares, in_place: sendbuf.is_in_place() })
}

pub fn reduce_scatter<F: Form>(
    form: F,
    sendbuf: Address,
    recvbuf: Address,
    recvcounts: Array<usize>,
    datatype: &Arc<Datatype>,
    op: &Op,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    let mut total = 0;
    let ends = recvcounts.iter(comm.size() as usize).map(|count| datatype.packed_size(plus(&mut total, count?)?));
    let shares = Shares::Ends(ends.collect::<Result<_>>()?);
    let vector = Operands(datatype, op).vector(comm, sendbuf, total, recvbuf, recvcounts.get(comm.rank().index())?)?;
    form.carry_out(comm, ReduceScatter { vector, shares, in_place: sendbuf.is_in_place() })
}

pub fn scan<F: Form>(
    form: F,
    sendbuf: Address,
    recvbuf: Address,
    count: usize,
    datatype: &Arc<Datatype>,
    op: &Op,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    ensure!(!comm.is_inter(), Comm, "a scan is not defined on an intercommunicator");
    form.carry_out(comm, Scan(Operands(datatype, op).vector(comm, sendbuf, count, recvbuf, count)?))
}

pub fn exscan<F: Form>(
    form: F,
    sendbuf: Address,
    recvbuf: Address,
    count: usize,
    datatype: &Arc<Datatype>,
    op: &Op,
    comm: &Arc<Comm>,
) -> Result<F::Output> {
    ensure!(!comm.is_inter(), Comm, "a scan is not defined on an intercommunicator");
    let (operands, is_first) = (Operands(datatype, op), comm.rank() == Rank(0));
    // Rank 0 gets no result, so it needs no buffer for one.
    let mut vector = match is_first && recvbuf.pointer().is_null() && !sendbuf.is_in_place() {
        true => operands.input_only(sendbuf, count)?,
        false => operands.vector(comm, sendbuf, count, recvbuf, count)?,
    };
    if is_first {
        vector.output = Buffer::empty();
    }
    form.carry_out(comm, Exscan(vector))
}

#[derive(Clone, Copy)]
struct Operands<'a>(&'a Arc<Datatype>, &'a Op);

impl Operands<'_> {
    #[inline(always)]
    fn vector(self, comm: &Comm, sendbuf: Address, inputs: usize, recvbuf: Address, outputs: usize) -> Result<Vector> {
        if sendbuf.is_in_place() && !comm.is_inter() {
            return self.in_place(recvbuf, inputs, outputs);
        }
        let (input, output) = (sendbuf.buffer(inputs, self.0)?, recvbuf.buffer(outputs, self.0)?);
        check_apart(&input, &output)?;
        self.with(input, output)
    }

    #[inline(always)]
    fn in_place(self, buffer: Address, inputs: usize, outputs: usize) -> Result<Vector> {
        self.with(buffer.buffer(inputs, self.0)?, buffer.buffer(outputs, self.0)?)
    }

    #[inline(always)]
    fn input_only(self, sendbuf: Address, count: usize) -> Result<Vector> {
        self.with(sendbuf.buffer(count, self.0)?, Buffer::empty())
    }

    #[inline(always)]
    fn with(self, input: Buffer, output: Buffer) -> Result<Vector> {
        ensure!(
            self.1.operation().is_some() || self.0.true_extent() < 1 << 40,
            NoMem,
            "a user's operation needs scratch memory as long as the datatype's true extent"
        );
        Ok(Vector { input, output, reduction: self.1.bind(self.0)? })
    }
}
