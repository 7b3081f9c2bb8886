//! Accumulating, fetching and swapping in memory that is mapped here, for an origin or for a target's agent.

use super::arbiter::Arbiter;
use crate::datatype::{Datatype, Family, Kind, Predefined};
use crate::op::{self, Op};
use crate::{Rank, Result, error};
use rankwire_data::{Buffer, Kernel, Operation};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// The widest element that can be compared and swapped.
pub const WIDEST_COMPARED: usize = 16;
/// A fetching update goes through the target in pieces of about this size, so that it reads each from memory once.
const PIECE: usize = 16 << 10;

/// The handles of the predefined operations and datatypes lie this far from the numbers that stand for them in a code.
const OPS: u32 = 0x20;
const DATATYPES: u32 = 0x200;
/// Stands where a code has its operation, which is never `MPI_OP_NULL`.
const COMPARE: u8 = 0;

/// What is done to each element.
#[derive(Clone, Copy)]
pub struct Update {
    kernel: Kernel,
    effect: Effect,
    /// The operation and the datatype.
    code: [u8; 2],
}

/// The cases for which processors have an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Add,
    Replace,
    Keep,
    /// The operand is the new element and then the expected one.
    Compare,
    Other,
}

pub fn is_integer(row: &Predefined) -> bool {
    matches!(row.kind, Kind::Scalar(family, _) | Kind::Narrowed(family, ..) if family != Family::Real && family != Family::Opaque)
}

impl Update {
    #[inline(always)]
    pub fn new(op: &Op, datatype: &Datatype) -> Result<Self> {
        let (kernel, row) = (op.bind_accumulate(datatype)?, datatype.uniform());
        let effect = match op.operation() {
            Some(Operation::Sum) if row.is_some_and(is_integer) => Effect::Add,
            Some(Operation::Replace) => Effect::Replace,
            Some(Operation::NoOp) => Effect::Keep,
            _ => Effect::Other,
        };
        // A datatype that is not uniform has no elements here, so its code is never sent.
        let code = [op.handle().0 - OPS, row.map_or(0, |row| row.value - DATATYPES)].map(|number| number as u8);
        Ok(Self { kernel, effect, code })
    }

    #[inline]
    pub fn compare(datatype: &Datatype) -> Result<Self> {
        let row = datatype.uniform().filter(|row| datatype.is_predefined() && is_integer(row));
        let row = row.ok_or_else(|| error!(Type, "only predefined integers, logicals and bytes can be compared"))?;
        let kernel = Kernel::choosing(Operation::Replace, datatype.size()).expect("this operation suits everything");
        Ok(Self { kernel, effect: Effect::Compare, code: [COMPARE, (row.value - DATATYPES) as u8] })
    }

    /// The update that leaves the same elements as they are.
    pub fn keeping(self) -> Self {
        Self::from_code([(op::values::NO_OP - OPS) as u8, self.code[1]]).expect("this operation suits everything")
    }

    #[inline(always)]
    pub fn code(self) -> [u8; 2] {
        self.code
    }

    #[inline]
    pub fn from_code([op, datatype]: [u8; 2]) -> Option<Self> {
        let datatype = Datatype::predefined(DATATYPES + u32::from(datatype))?;
        if op == COMPARE { Self::compare(datatype) } else { Self::new(Op::predefined(OPS + u32::from(op))?, datatype) }
            .ok()
    }

    /// Whether it has no operand.
    #[inline(always)]
    pub fn only_reads(self) -> bool {
        self.effect == Effect::Keep
    }

    #[inline(always)]
    pub fn element_size(self) -> usize {
        self.kernel.element_size()
    }

    /// How much of the target an operand of this length updates.
    #[inline(always)]
    pub fn reach(self, operand: usize) -> usize {
        if self.effect == Effect::Compare { operand / 2 } else { operand }
    }

    /// Updates all of `target`, whose former contents go to the start of `result`. `me` only spreads contention.
    #[inline(always)]
    pub fn apply(self, arbiter: &Arbiter, me: Rank, target: &Buffer, operand: &Buffer, result: Option<&Buffer>) {
        let size = target.len();
        let single =
            target.as_contiguous().filter(|place| size == self.element_size() && place.addr() & (size - 1) == 0);

        macro_rules! atomically {
            ($atomic:ty, $word:ty, $place:ident) => {{
                let mut words: [$word; 2] = [0; 2];
                operand.pack(0, &mut bytemuck::bytes_of_mut(&mut words)[..operand.len()]);
                let [word, expected] = words;
                // SAFETY: the place is valid and aligned, and the arbiter keeps other kinds of update away.
                let cell = unsafe { <$atomic>::from_ptr($place.cast()) };
                let combine = |mut old: $word| {
                    let (left, right) = ((&raw const word).cast(), (&raw mut old).cast());
                    // SAFETY: each is one element.
                    unsafe { self.kernel.apply(left, right, right, size) };
                    Some(old)
                };
                let (Ok(old) | Err(old)) = arbiter.atomically(me, || match self.effect {
                    Effect::Add => Ok(cell.fetch_add(word, SeqCst)),
                    Effect::Replace => Ok(cell.swap(word, SeqCst)),
                    Effect::Keep => Ok(cell.load(SeqCst)),
                    Effect::Compare => cell.compare_exchange(expected, word, SeqCst, SeqCst),
                    Effect::Other => cell.fetch_update(SeqCst, SeqCst, combine),
                });
                result.inspect(|result| result.unpack(0, &old.to_ne_bytes()));
            }};
        }

        match (single, size) {
            (Some(place), 8) => atomically!(AtomicU64, u64, place),
            (Some(place), 4) => atomically!(AtomicU32, u32, place),
            (Some(place), 2) => atomically!(AtomicU16, u16, place),
            (Some(place), 1) => atomically!(AtomicU8, u8, place),
            _ => self.apply_to_many(arbiter, target, operand, result),
        }
    }

    #[inline(never)]
    fn apply_to_many(self, arbiter: &Arbiter, target: &Buffer, operand: &Buffer, result: Option<&Buffer>) {
        arbiter.exclusively(|| match (self.effect, result) {
            (Effect::Compare, _) => compare_and_swap(target, operand, result),
            (Effect::Keep, _) => _ = result.inspect(|result| result.copy_from(target)),
            (_, None) => self.combine(target, operand),
            (_, Some(result)) => {
                let step = PIECE - PIECE % self.element_size();
                for start in (0..target.len()).step_by(step) {
                    let [target, operand, result] =
                        [target, operand, result].map(|buffer| buffer.slice(start, step.min(target.len() - start)));
                    result.copy_from(&target);
                    self.combine(&target, &operand);
                }
            }
        });
    }

    fn combine(self, target: &Buffer, operand: &Buffer) {
        if self.effect == Effect::Replace {
            target.copy_from(operand)
        } else {
            target.combine_from(self.kernel, operand)
        }
    }
}

/// For an element that is too wide or misaligned for the processor's instruction.
fn compare_and_swap(target: &Buffer, operand: &Buffer, result: Option<&Buffer>) {
    let (size, mut old, mut both) = (target.len(), [0; WIDEST_COMPARED], [0; 2 * WIDEST_COMPARED]);
    target.pack(0, &mut old[..size]);
    operand.pack(0, &mut both[..2 * size]);
    if old[..size] == both[size..2 * size] {
        target.unpack(0, &both[..size]);
    }
    result.inspect(|result| result.unpack(0, &old[..size]));
}
