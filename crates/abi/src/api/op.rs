//! Reduction operations.

use rankwire_core::datatype::Datatype;
use rankwire_core::op::{Op, UserFunction};

use crate::prelude::*;

impl Object for Op {
    object!(Op);

    #[inline(always)]
    fn predefined(handle: Handle) -> Result<Option<&'static Arc<Self>>> {
        Ok(Op::predefined(handle.0))
    }

    fn predefined_handle(op: &Arc<Self>) -> Option<Handle> {
        op.operation().map(|_| op.handle())
    }

    fn named(&self, handle: Handle) {
        self.set_handle(handle);
    }
}

impl UserFunction for Callback {
    unsafe fn call(&self, input: *const u8, inout: *mut u8, count: usize, datatype: &Arc<Datatype>) {
        // The program may have freed its handle while the reduction was under way.
        let lent = lend(datatype);
        // SAFETY: the caller vouches for the items, and the count fits an `int`.
        unsafe { self.reduce(input, inout, count, lent.as_ref().map_or(handles::DATATYPE_NULL, Lent::handle)) }
    }
}

pub fn op_create(user_fn: Callback, commute: bool) -> Arc<Op> {
    Op::user(user_fn, commute)
}

pub fn op_free(op: Owned<Op>) -> Result<()> {
    op.free()
}

pub fn op_commutative(op: &Op) -> bool {
    op.commutative()
}

pub fn reduce_local(inbuf: Address, inoutbuf: Address, count: usize, datatype: &Arc<Datatype>, op: &Op) -> Result<()> {
    ensure!(!inbuf.is_in_place() && !inoutbuf.is_in_place(), Buffer, "MPI_IN_PLACE is not allowed here");
    let reduction = op.bind(datatype)?;
    if let (Ok(input), Ok(inout)) = (inbuf.contiguous(), inoutbuf.contiguous()) {
        // SAFETY: the standard has the program pass `count` items in each buffer.
        return unsafe { reduction.apply_local(input, inout, count, datatype) };
    }
    // Fortran's array sections are reduced as packed bytes.
    let inout = inoutbuf.buffer(count, datatype)?;
    let (left, mut right) = (inbuf.buffer(count, datatype)?.to_vec(), inout.to_vec());
    let out = right.as_mut_ptr();
    // SAFETY: both vectors hold the same whole elements.
    unsafe { reduction.apply(left.as_ptr(), out, out, left.len()) };
    inout.unpack(0, &right);
    Ok(())
}
