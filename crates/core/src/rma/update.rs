//! Accumulating, fetching and swapping in memory that is mapped here, for an origin or for a target's agent.

use super::arbiter::Arbiter;
use crate::datatype::{self, Datatype, Family, Kind, Predefined};
use crate::op::{self, Op};
use crate::{Rank, Result, error};
use rankwire_data::{Buffer, Kernel, Operation};
use std::sync::OnceLock;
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
const COMPARE: u32 = 0;

/// What is done to each element.
pub struct Update {
    kernel: Kernel,
    effect: Effect,
    /// The datatype above the operation.
    code: u16,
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
    let (Kind::Scalar(family, _) | Kind::Narrowed(family, ..)) = row.kind else { return false };
    !matches!(family, Family::Real | Family::Opaque)
}

impl Update {
    #[inline(always)]
    pub fn new(op: &Op, datatype: &Datatype) -> Result<&'static Self> {
        let known =
            datatype.uniform().and_then(|row| Self::find(op.handle().0.wrapping_sub(OPS), row.value - DATATYPES));
        known.map_or_else(|| Self::without_elements(op, datatype), Ok)
    }

    /// What is left once the table has no answer: an error, or a datatype with nothing in it.
    #[cold]
    fn without_elements(op: &Op, datatype: &Datatype) -> Result<&'static Self> {
        op.bind_accumulate(datatype)?;
        let op = if op.operation() == Some(Operation::NoOp) { op::values::NO_OP } else { op::values::REPLACE };
        Ok(Self::find(op - OPS, datatype::values::BYTE - DATATYPES).expect("these operations suit everything"))
    }

    #[inline(always)]
    pub fn compare(datatype: &Datatype) -> Result<&'static Self> {
        let row = datatype.uniform().filter(|_| datatype.is_predefined());
        let known = row.and_then(|row| Self::find(COMPARE, row.value - DATATYPES));
        known.ok_or_else(|| error!(Type, "only predefined integers, logicals and bytes can be compared"))
    }

    /// The update that leaves the same elements as they are.
    pub fn keeping(&self) -> &'static Self {
        Self::find(op::values::NO_OP - OPS, u32::from(self.code >> 8)).expect("this operation suits everything")
    }

    /// Names the update to another process.
    #[inline(always)]
    pub fn code(&self) -> u16 {
        self.code
    }

    #[inline(always)]
    pub fn from_code(code: u16) -> Option<&'static Self> {
        Self::find(u32::from(code & 0xff), u32::from(code >> 8))
    }

    /// Each is made when first used. `None` if the operation is not defined on the datatype.
    #[inline(always)]
    fn find(op: u32, datatype: u32) -> Option<&'static Self> {
        type ByDatatype = Box<[OnceLock<Option<Update>>; 256]>;
        static TABLE: [OnceLock<ByDatatype>; 32] = [const { OnceLock::new() }; 32];
        let row = TABLE.get(op as usize)?.get_or_init(|| Box::new([const { OnceLock::new() }; 256]));
        row.get(datatype as usize)?.get_or_init(|| Self::make(op, datatype)).as_ref()
    }

    fn make(op: u32, datatype: u32) -> Option<Self> {
        let (code, datatype) = ((datatype << 8 | op) as u16, Datatype::predefined(DATATYPES + datatype)?);
        let integer = is_integer(datatype.uniform()?);
        if op == COMPARE {
            let kernel = Kernel::choosing(Operation::Replace, datatype.size())?;
            return integer.then_some(Self { kernel, effect: Effect::Compare, code });
        }
        let op = Op::predefined(OPS + op)?;
        let effect = match op.operation()? {
            Operation::Sum if integer => Effect::Add,
            Operation::Replace => Effect::Replace,
            Operation::NoOp => Effect::Keep,
            _ => Effect::Other,
        };
        Some(Self { kernel: op.bind_accumulate(datatype).ok()?, effect, code })
    }

    /// Whether it has no operand.
    #[inline(always)]
    pub fn only_reads(&self) -> bool {
        self.effect == Effect::Keep
    }

    #[inline(always)]
    pub fn element_size(&self) -> usize {
        self.kernel.element_size()
    }

    /// How much of the target an operand of this length updates.
    #[inline(always)]
    pub fn reach(&self, operand: usize) -> usize {
        if self.effect == Effect::Compare { operand / 2 } else { operand }
    }

    /// Updates all of `target`, whose former contents go to the start of `result`. `me` only spreads contention.
    #[inline(always)]
    pub fn apply(&self, arbiter: &Arbiter, me: Rank, target: &Buffer, operand: &Buffer, result: Option<&Buffer>) {
        let size = target.len();
        let single = match target.as_contiguous() {
            Some(place) if size == self.element_size() && place.addr() & (size - 1) == 0 => Some(place),
            _ => None,
        };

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
                let (Ok(old) | Err(old)) = arbiter.atomically(
                    me,
                    #[inline(always)]
                    || match self.effect {
                        Effect::Add => Ok(cell.fetch_add(word, SeqCst)),
                        Effect::Replace => Ok(cell.swap(word, SeqCst)),
                        Effect::Keep => Ok(cell.load(SeqCst)),
                        Effect::Compare => cell.compare_exchange(expected, word, SeqCst, SeqCst),
                        Effect::Other => cell.fetch_update(SeqCst, SeqCst, combine),
                    },
                );
                if let Some(result) = result {
                    result.unpack(0, &old.to_ne_bytes());
                }
            }};
        }

        match (single, size) {
            (Some(place), 8) => atomically!(AtomicU64, u64, place),
            (Some(place), 4) => atomically!(AtomicU32, u32, place),
            (Some(place), 2) => atomically!(AtomicU16, u16, place),
            (Some(place), 1) => atomically!(AtomicU8, u8, place),
            _ => self.apply_to_many(arbiter, &target.clone(), &operand.clone(), result.cloned().as_ref()),
        }
    }

    #[inline(never)]
    fn apply_to_many(&self, arbiter: &Arbiter, target: &Buffer, operand: &Buffer, result: Option<&Buffer>) {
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

    fn combine(&self, target: &Buffer, operand: &Buffer) {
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
