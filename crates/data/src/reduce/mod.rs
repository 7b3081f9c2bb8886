//! The predefined reduction operations, on packed elements.

mod loops;
mod numbers;

use half::{bf16, f16};

use crate::Element;
use loops::Function;
use numbers::{F80, F128};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Sum,
    Product,
    Min,
    Max,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    Xor,
    MinLoc,
    MaxLoc,
    /// Yields the left operand.
    Replace,
    /// Yields the right operand.
    NoOp,
}

/// One operation on one kind of element, packed and not necessarily aligned.
///
/// A result has the same bits wherever its element lies in the array and whatever instructions the processor has,
/// except for the payload of a NaN made from two NaNs.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    function: Function,
    element_size: usize,
}

impl Kernel {
    /// For plain numbers; `None` if the operation is not defined on them.
    pub fn scalar(operation: Operation, element: Element) -> Option<Self> {
        use Element::*;
        let function = match element {
            I8 => loops::integer::<i8, u8, 64>(operation),
            I16 => loops::integer::<i16, u16, 32>(operation),
            I32 => loops::integer::<i32, u32, 16>(operation),
            I64 => loops::integer::<i64, u64, 8>(operation),
            I128 => loops::integer::<i128, u128, 1>(operation),
            U8 => loops::integer::<u8, u8, 64>(operation),
            U16 => loops::integer::<u16, u16, 32>(operation),
            U32 => loops::integer::<u32, u32, 16>(operation),
            U64 => loops::integer::<u64, u64, 8>(operation),
            F16 => loops::half(operation),
            Bf16 => loops::real::<bf16, 32>(operation),
            F32 => loops::real::<f32, 16>(operation),
            F64 => loops::real::<f64, 8>(operation),
            F80 => loops::real::<self::F80, 1>(operation),
            F128 => loops::real::<self::F128, 1>(operation),
        };
        Some(Self { function: function?, element_size: element.size() })
    }

    /// For complex numbers, each made of two of `part`.
    pub fn complex(operation: Operation, part: Element) -> Option<Self> {
        let function = match (operation, part) {
            (Operation::Sum, _) => Self::scalar(operation, part)?.function,
            (Operation::Product, Element::F16) => loops::complex_product::<f16, 1>,
            (Operation::Product, Element::F32) => loops::complex_product::<f32, 8>,
            (Operation::Product, Element::F64) => loops::complex_product::<f64, 4>,
            (Operation::Product, Element::F80) => loops::complex_product::<F80, 1>,
            (Operation::Product, Element::F128) => loops::complex_product::<F128, 1>,
            _ => return None,
        };
        Some(Self { function, element_size: 2 * part.size() })
    }

    /// For a value followed at once by its index.
    pub fn located(operation: Operation, value: Element, index: Element) -> Option<Self> {
        use Element::*;
        let function = match (value, index) {
            (I16, I32) => loops::located::<i16, i32>(operation),
            (I32, I32) => loops::located::<i32, i32>(operation),
            (I64, I32) => loops::located::<i64, i32>(operation),
            (F32, I32) => loops::located::<f32, i32>(operation),
            (F64, I32) => loops::located::<f64, i32>(operation),
            (F80, I32) => loops::located::<self::F80, i32>(operation),
            (F128, I32) => loops::located::<self::F128, i32>(operation),
            (F32, F32) => loops::located::<f32, f32>(operation),
            (F64, F64) => loops::located::<f64, f64>(operation),
            _ => None,
        };
        Some(Self { function: function?, element_size: value.size() + index.size() })
    }

    /// [`Operation::Replace`] and [`Operation::NoOp`], which suit elements of any kind.
    pub fn choosing(operation: Operation, element_size: usize) -> Option<Self> {
        let function: Function = match operation {
            Operation::Replace => loops::choose::<true>,
            Operation::NoOp => loops::choose::<false>,
            _ => return None,
        };
        Some(Self { function, element_size })
    }

    #[inline]
    pub fn element_size(self) -> usize {
        self.element_size
    }

    /// Sets `out[i] = left[i] op right[i]` for the elements in `bytes` bytes.
    ///
    /// # Safety
    /// The inputs must be readable and `out` writable for `bytes`, a multiple of the element size. `out` may equal
    /// either input, but not overlap one otherwise.
    #[inline]
    pub unsafe fn apply(self, left: *const u8, right: *const u8, out: *mut u8, bytes: usize) {
        // SAFETY: the caller's promise is the function's requirement.
        unsafe { (self.function)(left, right, out, bytes) }
    }
}
