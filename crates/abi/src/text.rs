//! Strings: terminated in C, padded with blanks to a known length in Fortran.

use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::place::Place;
use crate::prelude::*;
use crate::value::Parameter;

/// A string argument, or an array of them.
#[derive(Clone, Copy)]
pub struct Text {
    place: Place,
    /// The length of each string, in Fortran.
    length: usize,
}

impl Text {
    pub(crate) unsafe fn new(caller: &'static Caller, parameter: &'static Parameter, raw: (*mut u8, usize)) -> Self {
        let pointer = caller.decode(parameter.domain, raw.0 as i64) as *mut u8;
        Self { place: Place { pointer, caller, parameter }, length: raw.1 }
    }

    fn is_fortran(self) -> bool {
        self.place.caller.is_fortran()
    }

    fn bytes(&self) -> Result<&[u8]> {
        let pointer = self.place.require()?.pointer;
        if !self.is_fortran() {
            // SAFETY: the caller passed a C string.
            return Ok(unsafe { CStr::from_ptr(pointer.cast()) }.to_bytes());
        }
        // SAFETY: Fortran passed that many characters.
        let padded = unsafe { std::slice::from_raw_parts(pointer, self.length) };
        // Leading blanks count only in the name of an object.
        let is_a_name = matches!(self.place.parameter.name, "comm_name" | "type_name" | "win_name");
        Ok(if is_a_name { padded.trim_ascii_end() } else { padded.trim_ascii() })
    }

    /// An element of an array: of pointers in C, of strings in Fortran.
    fn element(mut self, index: usize) -> Result<Self> {
        let array = self.place.require()?.pointer;
        self.place.pointer = if self.is_fortran() {
            array.wrapping_add(index * self.length)
        } else {
            // SAFETY: the caller passed that many pointers.
            unsafe { *array.cast::<*mut u8>().add(index) }
        };
        Ok(self)
    }
}

impl Decode<Text> for String {
    fn decode(text: Text) -> Result<Self> {
        Ok(String::from_utf8_lossy(text.bytes()?).into_owned())
    }
}

impl Decode<Text> for OsString {
    fn decode(text: Text) -> Result<Self> {
        Ok(OsStr::from_bytes(text.bytes()?).to_owned())
    }
}

impl Decode<Text> for PathBuf {
    fn decode(text: Text) -> Result<Self> {
        OsString::decode(text).map(Self::from)
    }
}

/// Room for a string.
pub struct TextOut(Text);

impl Decode<Text> for TextOut {
    fn decode(text: Text) -> Result<Self> {
        Ok(Self(text))
    }
}

impl TextOut {
    pub fn is_null(&self) -> bool {
        self.0.place.pointer.is_null()
    }

    /// Writes as much as the caller's `MPI_MAX_` constant allows, and gives that length.
    pub fn set(&self, text: &str) -> Result<usize> {
        let Place { caller, parameter, .. } = self.0.place;
        self.set_at_most(text, parameter.limit.map_or(usize::MAX, |limit| caller.longest(limit)))
    }

    /// Writes up to `most` characters, and in C a terminator after them.
    pub fn set_at_most(&self, text: &str, most: usize) -> Result<usize> {
        let pointer = self.0.place.require()?.pointer;
        let length = text.len().min(most).min(if self.0.is_fortran() { self.0.length } else { usize::MAX });
        let (filler, count) = if self.0.is_fortran() { (b' ', self.0.length - length) } else { (0, 1) };
        // SAFETY: the caller has room for `most` characters and a terminator, or for its Fortran length.
        unsafe {
            pointer.copy_from_nonoverlapping(text.as_ptr(), length);
            pointer.add(length).write_bytes(filler, count);
        }
        Ok(length)
    }

    /// Writes as much as `length` has room for, then sets that to what the whole text needs.
    ///
    /// In C, both lengths count the terminator. With no room, or a null pointer, only the length is written.
    pub fn set_sized(&self, text: &str, length: impl Into<Option<InOut<usize>>>) -> Result<()> {
        let Some(length) = length.into() else { return Ok(()) };
        let (room, terminator) = (length.get()?, usize::from(!self.0.is_fortran()));
        if room > 0 && !self.is_null() {
            self.set_at_most(text, room - terminator)?;
        }
        length.set(text.len() + terminator)
    }
}

/// An array of strings.
pub struct Strings {
    array: Text,
    /// In Fortran, the strings may be a row of a matrix.
    stride: usize,
}

impl Decode<Text> for Strings {
    fn decode(array: Text) -> Result<Self> {
        Ok(Self { array, stride: 1 })
    }
}

impl Strings {
    pub fn take(&self, count: usize) -> Result<Vec<OsString>> {
        (0..count).map(|index| OsString::decode(self.array.element(index * self.stride)?)).collect()
    }

    /// The strings before a null pointer, or before a blank string in Fortran. `MPI_ARGV_NULL` has none.
    pub fn until_end(&self) -> Vec<OsString> {
        let read = |index| OsString::decode(self.array.element(index * self.stride).ok()?).ok();
        (0..).map_while(read).take_while(|string| !(self.array.is_fortran() && string.is_empty())).collect()
    }
}

/// The arguments of several commands.
pub struct StringLists(Text);

impl Decode<Text> for StringLists {
    fn decode(text: Text) -> Result<Self> {
        Ok(Self(text))
    }
}

impl StringLists {
    /// The arguments of one of `count` commands. `MPI_ARGVS_NULL` has none.
    pub fn list(&self, index: usize, count: usize) -> Vec<OsString> {
        let stride = if self.0.is_fortran() { count } else { 1 };
        self.0.element(index).map_or(Vec::new(), |array| Strings { array, stride }.until_end())
    }
}
