//! The caller's statuses.

use rankwire_core::status::{Source, Status};

use crate::library::{INVALID, StatusLayout};
use crate::place::{Place, null_pointer};
use crate::prelude::*;

/// The public fields, in the order that every ABI has them in.
#[derive(Clone, Copy)]
pub enum Field {
    Source,
    Tag,
    Error,
}

impl Field {
    #[inline(always)]
    fn domain(self) -> Domain {
        match self {
            Self::Source => Domain::Rank,
            Self::Tag => Domain::Tag,
            Self::Error => Domain::Error,
        }
    }
}

/// A status of the caller's, or `MPI_STATUS_IGNORE`, which is a null pointer here.
#[derive(Clone, Copy)]
pub struct StatusRef(Place);

impl Decode<Place> for StatusRef {
    #[inline(always)]
    fn decode(place: Place) -> Result<Self> {
        if place.is_sentinel(Domain::Status, constants::STATUS_IGNORE) {
            return Ok(Self(Place { pointer: std::ptr::null_mut(), ..place }));
        }
        if place.is_sentinel(Domain::Status, INVALID as i32) {
            return Err(null_pointer(place.parameter));
        }
        Ok(Self(place))
    }
}

impl StatusRef {
    /// A status in the library's own memory, for a callback.
    pub(crate) fn within(words: &mut [i32; 8], caller: &'static Caller) -> Self {
        use crate::value::{Parameter, Width};
        const STATUS: &Parameter =
            &Parameter { name: "status", width: Width::Int, domain: Domain::Plain, class: Class::Arg, limit: None };
        Self(Place { pointer: words.as_mut_ptr().cast(), caller, parameter: STATUS })
    }

    #[inline(always)]
    pub fn is_ignored(self) -> bool {
        self.0.pointer.is_null()
    }

    #[inline(always)]
    fn layout(self) -> StatusLayout {
        self.0.caller.abi.status()
    }

    fn word(self, index: usize) -> Result<i32> {
        ensure!(!self.is_ignored(), Arg, "{} cannot be MPI_STATUS_IGNORE here", self.0.parameter.name);
        // SAFETY: the index is from the caller's layout, and the pointer is to one of its statuses.
        Ok(unsafe { self.0.pointer.cast::<i32>().add(index).read_unaligned() })
    }

    #[inline(always)]
    fn set_word(self, index: usize, word: i32) {
        if !self.is_ignored() {
            // SAFETY: as in `word`.
            unsafe { self.0.pointer.cast::<i32>().add(index).write_unaligned(word) }
        }
    }

    #[inline(always)]
    fn put_field(self, field: Field, value: i64) {
        self.set_word(self.layout().source + field as usize, self.0.caller.encode(field.domain(), value) as i32);
    }

    pub fn field(self, field: Field) -> Result<i32> {
        let word = self.word(self.layout().source + field as usize)?;
        Ok(self.0.caller.decode(field.domain(), word.into()) as i32)
    }

    pub fn set_field(self, field: Field, value: i32) -> Result<()> {
        self.word(0)?;
        self.put_field(field, value.into());
        Ok(())
    }

    /// Writes all but the error field.
    #[inline(always)]
    pub fn set(self, status: &Status) {
        if !self.is_ignored() {
            self.put_field(Field::Source, status.source().encode().unwrap_or(INVALID));
            self.put_field(Field::Tag, status.tag().encode().unwrap_or(INVALID));
            self.set_hidden(status.bytes, status.is_cancelled());
        }
    }

    /// Writes the fields that a program reads only through calls.
    #[inline(always)]
    pub fn set_hidden(self, bytes: u64, cancelled: bool) {
        let (layout, high) = (self.layout(), (bytes >> 32) as i32);
        self.set_word(layout.bytes, bytes as i32);
        match layout.cancelled {
            Some(flag) => {
                self.set_word(layout.bytes + 1, high);
                self.set_word(flag, cancelled.into());
            }
            None => self.set_word(layout.bytes + 1, high << 1 | i32::from(cancelled)),
        }
    }

    #[inline(always)]
    pub fn set_error<T>(self, result: &Result<T>) {
        self.put_field(Field::Error, result.as_ref().map_or_else(|error| error.code().into(), |_| 0));
    }

    /// A source or tag that the program has made invalid reads as a wildcard.
    pub fn get(self) -> Result<Status> {
        let layout = self.layout();
        let (low, high) = (self.word(layout.bytes)? as u32, self.word(layout.bytes + 1)? as u32);
        let (high, cancelled) = match layout.cancelled {
            Some(flag) => (high, self.word(flag)? != 0),
            None => (high >> 1, high & 1 != 0),
        };
        let source = match self.field(Field::Source)? {
            constants::PROC_NULL => Source::Null,
            source => u32::try_from(source).map_or(Source::Any, |rank| Source::Rank(Rank(rank))),
        };
        let tag = u32::try_from(self.field(Field::Tag)?).ok().map(Tag);
        Ok(Status::new(source, tag, u64::from(high) << 32 | u64::from(low), cancelled))
    }

    /// Each ABI lays a status out alike in C and in Fortran.
    pub(crate) fn copy_to(self, other: Self) -> Result<()> {
        other.word(0)?;
        (0..self.layout().size).try_for_each(|index| self.word(index).map(|word| other.set_word(index, word)))
    }
}

/// An array of statuses, or `MPI_STATUSES_IGNORE`.
#[derive(Clone, Copy)]
pub struct Statuses(Place);

impl Decode<Place> for Statuses {
    #[inline(always)]
    fn decode(place: Place) -> Result<Self> {
        Ok(Self(place))
    }
}

impl Statuses {
    #[inline(always)]
    pub fn is_ignored(self) -> bool {
        self.0.is_sentinel(Domain::Status, constants::STATUSES_IGNORE)
    }

    #[inline(always)]
    pub fn at(self, index: usize) -> Result<StatusRef> {
        let StatusRef(mut place) = StatusRef::decode(self.0)?;
        if !place.pointer.is_null() {
            place.pointer = place.pointer.wrapping_add(index * size_of::<i32>() * place.caller.abi.status().size);
        }
        Ok(StatusRef(place))
    }
}
