//! Reduction operations.

mod user;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use rankwire_data::{Kernel, Operation};

pub use self::user::UserFunction;
use self::user::UserReduction;
use crate::datatype::{Datatype, Family, Kind, Predefined};
use crate::handle::Handle;
use crate::{Result, ensure, error};

macro_rules! table {
    ($($name:ident = $value:literal, $operation:ident;)+) => {
        /// The handles of the predefined operations in the standard ABI.
        pub mod values {
            $(pub const $name: u32 = $value;)+
        }

        fn row(value: u32) -> Option<(Operation, &'static str)> {
            match value {
                $($value => Some((Operation::$operation, concat!("MPI_", stringify!($name)))),)+
                _ => None,
            }
        }
    };
}

table! {
    SUM = 0x21, Sum;
    MIN = 0x22, Min;
    MAX = 0x23, Max;
    PROD = 0x24, Product;
    BAND = 0x28, BitAnd;
    BOR = 0x29, BitOr;
    BXOR = 0x2a, BitXor;
    LAND = 0x30, And;
    LOR = 0x31, Or;
    LXOR = 0x32, Xor;
    MINLOC = 0x38, MinLoc;
    MAXLOC = 0x39, MaxLoc;
    REPLACE = 0x3c, Replace;
    NO_OP = 0x3d, NoOp;
}

const FIRST_PREDEFINED: u32 = 0x20;

pub struct Op {
    function: Function,
    commutative: bool,
    handle: AtomicU32,
}

enum Function {
    Predefined(Operation, &'static str),
    User(Arc<dyn UserFunction>),
}

impl Op {
    /// The operation with one of [`values`]. Each is made when first used.
    #[inline]
    pub fn predefined(value: u32) -> Option<&'static Arc<Self>> {
        static TABLE: [OnceLock<Arc<Op>>; 32] = [const { OnceLock::new() }; 32];
        let slot = TABLE.get(value.wrapping_sub(FIRST_PREDEFINED) as usize)?;
        slot.get().or_else(|| Self::make_predefined(slot, value))
    }

    #[cold]
    fn make_predefined(slot: &'static OnceLock<Arc<Self>>, value: u32) -> Option<&'static Arc<Self>> {
        let (operation, name) = row(value)?;
        let commutative = !matches!(operation, Operation::Replace | Operation::NoOp);
        let function = Function::Predefined(operation, name);
        Some(slot.get_or_init(|| Arc::new(Self { function, commutative, handle: AtomicU32::new(value) })))
    }

    pub fn user(function: impl UserFunction + 'static, commutative: bool) -> Arc<Self> {
        Arc::new(Self { function: Function::User(Arc::new(function)), commutative, handle: AtomicU32::new(0) })
    }

    #[inline]
    pub fn commutative(&self) -> bool {
        self.commutative
    }

    /// `None` for a user's function.
    #[inline]
    pub fn operation(&self) -> Option<Operation> {
        match self.function {
            Function::Predefined(operation, _) => Some(operation),
            Function::User(_) => None,
        }
    }

    /// For a collective or local reduction. The result outlives the operation and the datatype.
    #[inline]
    pub fn bind(&self, datatype: &Arc<Datatype>) -> Result<Reduction> {
        Ok(Reduction(match &self.function {
            &Function::Predefined(operation, name) => {
                ensure!(self.commutative, Op, "{name} is only for one-sided accumulation");
                Method::Kernel(kernel(operation, name, datatype)?)
            }
            Function::User(function) => Method::User(UserReduction::new(function, datatype, self.commutative)?),
        }))
    }

    /// For one-sided accumulation, in which the origin is the left operand and the target the right one.
    #[inline]
    pub fn bind_accumulate(&self, datatype: &Datatype) -> Result<Kernel> {
        match self.function {
            Function::Predefined(operation, name) => kernel(operation, name, datatype),
            Function::User(_) => Err(error!(Op, "one-sided accumulation takes only predefined operations")),
        }
    }

    /// The name by which C and Fortran know this operation; 0 if they do not.
    #[inline]
    pub fn handle(&self) -> Handle {
        Handle(self.handle.load(Relaxed))
    }

    pub fn set_handle(&self, handle: Handle) {
        self.handle.store(handle.0, Relaxed);
    }
}

fn kernel(operation: Operation, name: &str, datatype: &Datatype) -> Result<Kernel> {
    use Operation::*;
    let Some(row) = datatype.uniform() else {
        ensure!(datatype.size() == 0, Op, "{name} is not defined on a datatype that mixes predefined types");
        return Ok(Kernel::choosing(NoOp, 1).expect("this operation suits everything"));
    };
    let kernel = match (row.kind, operation) {
        (_, Replace | NoOp) => Kernel::choosing(operation, row.size().max(1)),
        (Kind::Scalar(family, element) | Kind::Narrowed(family, element, _), _) => {
            let defined = match family {
                Family::Integer | Family::Real => true,
                Family::FortranInteger => !matches!(operation, And | Or | Xor),
                Family::Logical => matches!(operation, And | Or | Xor),
                Family::Byte => matches!(operation, BitAnd | BitOr | BitXor),
                Family::Opaque => false,
            };
            Kernel::scalar(operation, element).filter(|_| defined)
        }
        (Kind::Complex(part), _) => Kernel::complex(operation, part),
        (Kind::Pair(value, index), _) => match [value, index].map(|half| Predefined::known(half).kind) {
            [Kind::Scalar(_, value) | Kind::Narrowed(_, value, _), Kind::Scalar(_, index)] => {
                Kernel::located(operation, value, index)
            }
            _ => None,
        },
        (Kind::LowerBound | Kind::UpperBound, _) => None,
    };
    kernel.ok_or_else(|| error!(Op, "{name} is not defined on {}", row.name))
}

/// An operation bound to a datatype. It works on packed bytes.
#[derive(Clone)]
pub struct Reduction(Method);

#[derive(Clone)]
enum Method {
    Kernel(Kernel),
    User(UserReduction),
}

impl From<Kernel> for Reduction {
    fn from(kernel: Kernel) -> Self {
        Self(Method::Kernel(kernel))
    }
}

impl Reduction {
    /// `None` for a user's function, which must run on the user's thread and under no lock.
    #[inline]
    pub fn kernel(&self) -> Option<Kernel> {
        match self.0 {
            Method::Kernel(kernel) => Some(kernel),
            Method::User(_) => None,
        }
    }

    /// The packed bytes may be cut at any multiple of this, which is never zero.
    #[inline]
    pub fn element_size(&self) -> usize {
        match &self.0 {
            Method::Kernel(kernel) => kernel.element_size(),
            Method::User(user) => user.element_size(),
        }
    }

    #[inline]
    pub fn commutative(&self) -> bool {
        match &self.0 {
            Method::Kernel(_) => true,
            Method::User(user) => user.commutative,
        }
    }

    /// Sets `out[i] = left[i] op right[i]`. A user's function is cheapest when `out` is `right`.
    ///
    /// # Safety
    /// That of [`Kernel::apply`].
    #[inline]
    pub unsafe fn apply(&self, left: *const u8, right: *const u8, out: *mut u8, bytes: usize) {
        // SAFETY: the contract is the same.
        unsafe {
            match &self.0 {
                Method::Kernel(kernel) => kernel.apply(left, right, out, bytes),
                Method::User(user) => user.apply(left, right, out, bytes),
            }
        }
    }

    /// `MPI_Reduce_local`: sets `inout[i] = input[i] op inout[i]` for `count` items of the bound datatype.
    ///
    /// # Safety
    /// The items at `input` must be readable and those at `inout` writable.
    pub unsafe fn apply_local(
        &self,
        input: *const u8,
        inout: *mut u8,
        count: usize,
        datatype: &Datatype,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the items, and those of `input` are only read.
        let (left, right) = unsafe { (datatype.buffer(input.cast_mut(), count)?, datatype.buffer(inout, count)?) };
        if left.is_empty() {
            return Ok(());
        }
        ensure!(input != inout, Buffer, "the two buffers are the same");
        match &self.0 {
            Method::Kernel(kernel) => right.combine_from(*kernel, &left),
            // SAFETY: as above.
            Method::User(user) => unsafe { user.call(input, inout, count) },
        }
        Ok(())
    }
}
