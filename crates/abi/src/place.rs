//! Arguments that point to numbers or handles: outputs and arrays.

use std::marker::PhantomData;

use crate::prelude::*;
use crate::value::{Parameter, Width};

/// A pointer from the caller, which may be null.
#[derive(Clone, Copy)]
pub struct Place {
    pub(crate) pointer: *mut u8,
    pub(crate) caller: &'static Caller,
    pub(crate) parameter: &'static Parameter,
}

// SAFETY: the memory is the caller's, and MPI lets a nonblocking call write its outputs from any thread.
unsafe impl Send for Place {}

#[cold]
pub(crate) fn null_pointer(parameter: &Parameter) -> Error {
    error!(Arg, "{} is a null pointer", parameter.name)
}

impl Place {
    #[inline(always)]
    pub(crate) unsafe fn new(caller: &'static Caller, parameter: &'static Parameter, pointer: *mut u8) -> Self {
        Self { pointer, caller, parameter }
    }

    #[inline(always)]
    pub(crate) fn require(self) -> Result<Self> {
        if self.pointer.is_null() { Err(null_pointer(self.parameter)) } else { Ok(self) }
    }

    /// What the pointer itself means, if it is one of a domain's sentinels.
    #[inline(always)]
    pub(crate) fn is_sentinel(self, domain: Domain, sentinel: i32) -> bool {
        self.caller.decode(domain, self.pointer as i64) == i64::from(sentinel)
    }

    #[inline(always)]
    pub(crate) fn read(self, index: usize) -> Result<Value> {
        let pointer = self.require()?.pointer;
        // SAFETY: the caller passed that many elements of this width.
        unsafe {
            let raw = if self.parameter.is_wide(self.caller) {
                pointer.cast::<i64>().add(index).read_unaligned()
            } else {
                pointer.cast::<i32>().add(index).read_unaligned().into()
            };
            Ok(Value::new(self.caller, self.parameter, raw))
        }
    }

    #[inline(always)]
    pub(crate) fn write<T: Encode>(self, index: usize, value: T) -> Result<()> {
        let pointer = self.require()?.pointer;
        let raw = self.caller.encode(self.parameter.domain, value.encode()?);
        if self.parameter.is_wide(self.caller) {
            // SAFETY: the caller passed room for that many elements of this width.
            unsafe { pointer.cast::<i64>().add(index).write_unaligned(raw) };
            return Ok(());
        }
        let narrow = match i32::try_from(raw) {
            Ok(narrow) => narrow,
            Err(_) if self.parameter.width == Width::Old => raw as i32,
            Err(_) if T::SATURATES => constants::UNDEFINED,
            Err(_) => return Err(too_large(self.parameter, raw)),
        };
        // SAFETY: as above.
        unsafe { pointer.cast::<i32>().add(index).write_unaligned(narrow) };
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn write_if_given(self, value: impl Encode) -> Result<()> {
        if self.pointer.is_null() { Ok(()) } else { self.write(0, value) }
    }

    /// Makes a handle null after an error.
    #[cold]
    pub(crate) fn reset(self, null: Handle) {
        // Any handle fits.
        _ = self.write_if_given(null);
    }

    /// The handle that is here, or an invalid one.
    #[cold]
    pub(crate) fn handle(self) -> Handle {
        self.read(0).map_or(Handle(0), Value::handle)
    }
}

#[cold]
fn too_large(parameter: &Parameter, value: i64) -> Error {
    error!(ValueTooLarge, "{} is {value}, which does not fit an int; use the large-count procedure", parameter.name)
}

/// An input that is also an output.
pub struct InOut<T>(pub(crate) Place, PhantomData<fn(T) -> T>);

/// An output that the function writes itself.
pub type Out<T> = InOut<T>;

impl<T> Decode<Place> for InOut<T> {
    #[inline(always)]
    fn decode(place: Place) -> Result<Self> {
        Ok(Self(place.require()?, PhantomData))
    }
}

impl<T> Decode<Place> for Option<InOut<T>> {
    #[inline(always)]
    fn decode(place: Place) -> Result<Self> {
        Ok((!place.pointer.is_null()).then_some(InOut(place, PhantomData)))
    }
}

impl<T: Decode> InOut<T> {
    #[inline(always)]
    pub fn get(&self) -> Result<T> {
        T::decode(self.0.read(0)?)
    }
}

impl<T: Encode> InOut<T> {
    #[inline(always)]
    pub fn set(&self, value: T) -> Result<()> {
        self.0.write(0, value)
    }
}

/// An array whose length the function works out from other arguments. Indices must stay below that length.
pub struct Array<T>(Place, PhantomData<fn(T) -> T>);

impl<T> Clone for Array<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Array<T> {}

impl<T> Decode<Place> for Array<T> {
    #[inline(always)]
    fn decode(place: Place) -> Result<Self> {
        Ok(Self(place, PhantomData))
    }
}

impl<T> Array<T> {
    #[inline(always)]
    pub fn is_null(&self) -> bool {
        self.0.pointer.is_null()
    }

    /// `MPI_ERRCODES_IGNORE`
    pub fn is_ignored(&self) -> bool {
        self.0.is_sentinel(Domain::Array, constants::ERRCODES_IGNORE)
    }

    pub fn is_unweighted(&self) -> bool {
        self.0.is_sentinel(Domain::Array, constants::UNWEIGHTED)
    }

    pub fn is_weights_empty(&self) -> bool {
        self.0.is_sentinel(Domain::Array, constants::WEIGHTS_EMPTY)
    }
}

impl<T: Decode> Array<T> {
    #[inline(always)]
    pub fn get(&self, index: usize) -> Result<T> {
        T::decode(self.0.read(index)?)
    }

    #[inline(always)]
    pub fn iter(&self, len: usize) -> impl ExactSizeIterator<Item = Result<T>> + Clone + use<T> {
        let array = *self;
        (0..len).map(move |index| array.get(index))
    }

    pub fn to_vec(&self, len: usize) -> Result<Vec<T>> {
        let mut values = Vec::new();
        values.try_reserve_exact(len).map_err(|_| error!(NoMem, "no memory for {len} of {}", self.0.parameter.name))?;
        for value in self.iter(len) {
            values.push(value?);
        }
        Ok(values)
    }
}

impl<T: Encode> Array<T> {
    #[inline(always)]
    pub fn set(&self, index: usize, value: T) -> Result<()> {
        self.0.write(index, value)
    }

    pub fn fill(&self, values: impl IntoIterator<Item = T>) -> Result<()> {
        values.into_iter().enumerate().try_for_each(|(index, value)| self.set(index, value))
    }
}
