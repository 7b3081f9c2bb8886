//! The ways in which collectives describe their buffers. Counts and datatypes stay undecoded until they are used,
//! because many mean something only at the root or without `MPI_IN_PLACE`.

use rankwire_core::collective::{Blocks, Root};
use rankwire_core::comm::Comm;
use rankwire_core::datatype::Datatype;
use rankwire_data::Buffer;

use crate::prelude::*;

/// An address, a count and a datatype.
#[derive(Clone, Copy)]
pub(super) struct Items(pub Address, pub Value, pub Value);

/// An address, counts, displacements in items, and a datatype.
#[derive(Clone, Copy)]
pub(super) struct Varying(pub Address, pub Array<usize>, pub Array<isize>, pub Value);

/// An address, counts, displacements in bytes, and datatypes.
#[derive(Clone, Copy)]
pub(super) struct Mixed(pub Address, pub Array<usize>, pub Array<isize>, pub Array<Value>);

impl Items {
    #[inline(always)]
    pub(super) fn buffer(self) -> Result<Buffer> {
        self.0.buffer(usize::decode(self.1)?, <&Datatype>::decode(self.2)?)
    }

    /// `None` for `MPI_IN_PLACE`, if that is allowed.
    #[inline(always)]
    pub(super) fn unless_in_place(self, allowed: bool) -> Result<Option<Buffer>> {
        if allowed && self.0.is_in_place() { Ok(None) } else { self.buffer().map(Some) }
    }
}

/// A description of one block for each rank or neighbour.
pub(super) trait PerRank: Copy {
    /// Whether the blocks are equally long, on all ranks.
    const UNIFORM: bool = false;

    fn address(self) -> Address;

    fn blocks(self, number: usize) -> Result<Blocks>;
}

impl PerRank for Items {
    const UNIFORM: bool = true;

    #[inline(always)]
    fn address(self) -> Address {
        self.0
    }

    #[inline(always)]
    fn blocks(self, number: usize) -> Result<Blocks> {
        let (count, datatype) = (usize::decode(self.1)?, <&Datatype>::decode(self.2)?);
        let whole = self.0.buffer(times(count, number)?, datatype)?;
        Ok(Blocks::Even { whole, each: datatype.packed_size(count)? })
    }
}

impl PerRank for Varying {
    fn address(self) -> Address {
        self.0
    }

    fn blocks(self, number: usize) -> Result<Blocks> {
        let Self(address, counts, displacements, datatype) = self;
        let datatype = <&Datatype>::decode(datatype)?;
        listed(number, |index| match counts.get(index)? {
            0 => Ok(Buffer::empty()),
            count => {
                let (items, extent) = (displacements.get(index)?, datatype.extent());
                let bytes = items.checked_mul(extent);
                let bytes =
                    bytes.ok_or_else(|| error!(Disp, "a displacement of {items} times {extent} bytes is too far"))?;
                at(address, bytes, count, datatype)
            }
        })
    }
}

impl PerRank for Mixed {
    fn address(self) -> Address {
        self.0
    }

    fn blocks(self, number: usize) -> Result<Blocks> {
        let Self(address, counts, displacements, datatypes) = self;
        listed(number, |index| match counts.get(index)? {
            0 => Ok(Buffer::empty()),
            count => at(address, displacements.get(index)?, count, <&Datatype>::decode(datatypes.get(index)?)?),
        })
    }
}

fn listed(number: usize, block: impl Fn(usize) -> Result<Buffer>) -> Result<Blocks> {
    let mut total = 0;
    let counted = |index| block(index).and_then(|block| plus(&mut total, block.len()).map(|_| block));
    (0..number).map(counted).collect::<Result<_>>().map(Blocks::Listed)
}

fn at(address: Address, bytes: isize, count: usize, datatype: &Datatype) -> Result<Buffer> {
    ensure!(!address.is_in_place(), Buffer, "MPI_IN_PLACE is not allowed here");
    address.offset(bytes).buffer(count, datatype)
}

#[inline(always)]
pub(super) fn times(count: usize, number: usize) -> Result<usize> {
    count
        .checked_mul(number)
        .ok_or_else(|| error!(Count, "{number} blocks of {count} items are more than can be addressed"))
}

/// Adds to a total, and returns it.
pub(super) fn plus(total: &mut usize, more: usize) -> Result<usize> {
    let sum = total.checked_add(more).filter(|&sum| sum <= isize::MAX as usize);
    *total = sum.ok_or_else(|| error!(Count, "the blocks together are more than can be addressed"))?;
    Ok(*total)
}

/// Refuses two buffers that begin at the same byte, which is how programs get `MPI_IN_PLACE` wrong.
#[inline(always)]
pub(super) fn check_apart(send: &Buffer, receive: &Buffer) -> Result<()> {
    let first = |buffer: &Buffer| buffer.as_contiguous().or_else(|| Some(buffer.runs().next()?.0));
    let apart = send.is_empty() || receive.is_empty() || first(send) != first(receive);
    ensure!(apart, Buffer, "the send and receive buffers are the same memory: pass MPI_IN_PLACE");
    Ok(())
}

/// What a rank is to an operation with a root.
pub(super) struct Role {
    pub root: Root,
    pub is_root: bool,
    /// Whether it is among the ranks that the root serves.
    pub is_served: bool,
}

impl Role {
    #[inline(always)]
    pub(super) fn of(comm: &Comm, root: i32) -> Result<Self> {
        let ranks = comm.peer_count();
        Ok(match root {
            0.. if (root as u32) < ranks => {
                let root = Rank(root as u32);
                Self { root: Root::Rank(root), is_root: !comm.is_inter() && root == comm.rank(), is_served: true }
            }
            constants::ROOT if comm.is_inter() => Self { root: Root::Here, is_root: true, is_served: false },
            constants::PROC_NULL if comm.is_inter() => Self { root: Root::Beside, is_root: false, is_served: false },
            constants::ROOT | constants::PROC_NULL => {
                return Err(error!(Root, "MPI_ROOT and MPI_PROC_NULL are roots only on an intercommunicator"));
            }
            _ => return Err(error!(Root, "the root {root} is not among the {ranks} ranks")),
        })
    }
}
