//! Calls the program's functions, in its own ABI and language.

use std::mem::transmute;

use rankwire_core::status::Status;

use crate::object::domain;
use crate::prelude::*;

// A cell of 64 bits serves as an `int` too.
const _: () = assert!(cfg!(all(target_endian = "little", target_pointer_width = "64")));

/// A function of the program's. Each method is for one type of function, which the procedure that took it fixes.
#[derive(Clone, Copy)]
pub struct Callback {
    address: usize,
    caller: &'static Caller,
}

/// How an argument is passed.
#[derive(Clone, Copy)]
enum Pass {
    /// By value in C, by reference in Fortran.
    Value(i64),
    /// As it is in both.
    Pointer(usize),
}

fn cell(cell: &mut i64) -> Pass {
    Pass::Pointer(&raw mut *cell as usize)
}

impl Decode for Option<Callback> {
    fn decode(value: Value) -> Result<Self> {
        Ok((value.number != 0).then_some(Callback { address: value.raw as usize, caller: value.caller }))
    }
}

impl Decode for Callback {
    fn decode(value: Value) -> Result<Self> {
        Option::decode(value)?.ok_or_else(|| crate::place::null_pointer(value.parameter))
    }
}

impl Callback {
    pub fn caller(self) -> &'static Caller {
        self.caller
    }

    /// Whether this is the standard ABI's `MPI_COMM_DUP_FN` or one of its like, which cannot be called.
    pub(crate) fn is_dup(self) -> bool {
        self.address == 1
    }

    /// Gives the error code: C's result, or Fortran's last argument. It is meaningless for a function that has none.
    fn call(self, arguments: &[Pass]) -> i32 {
        let (mut words, mut cells, mut error) = ([0; 7], [0; 7], 0);
        for ((word, cell), argument) in words.iter_mut().zip(&mut cells).zip(arguments) {
            *word = match *argument {
                Pass::Pointer(pointer) => pointer,
                Pass::Value(value) if self.caller.is_fortran() => {
                    *cell = value;
                    &raw mut *cell as usize
                }
                Pass::Value(value) => value as usize,
            };
        }
        if self.caller.is_fortran() {
            words[arguments.len()] = &raw mut error as usize;
        }
        type Function = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize, usize) -> i32;
        let [a, b, c, d, e, f, g] = words;
        // SAFETY: the program passed a function that takes these arguments, all integers or pointers. The calling
        // conventions that we build for pass each in a word of its own, and ignore surplus ones.
        let result = unsafe { transmute::<usize, Function>(self.address)(a, b, c, d, e, f, g) };
        if self.caller.is_fortran() { error } else { result }
    }

    fn call_checked(self, what: &str, arguments: &[Pass]) -> Result<()> {
        match self.call(arguments) {
            0 => Ok(()),
            code => {
                let standard = self.caller.decode(Domain::Error, code.into()) as i32;
                let known = rankwire_core::error_codes::class_of(standard).map_or(constants::ERR_OTHER, |_| standard);
                Err(Error::with_code(known, format_args!("the {what} function returned error code {code}")))
            }
        }
    }

    fn handle(self, kind: Kind, handle: Handle) -> i64 {
        self.caller.encode(domain(kind), handle.0.into())
    }

    /// The most elements that one call of `reduce` or `convert` can be given.
    pub fn largest_count(self) -> usize {
        if self.caller.is_large() { i64::MAX as usize } else { i32::MAX as usize }
    }

    /// `MPI_User_function`
    ///
    /// # Safety
    /// Both buffers hold `count` elements of the datatype, and `count` is at most [`Self::largest_count`].
    pub unsafe fn reduce(self, input: *const u8, inout: *mut u8, count: usize, datatype: Handle) {
        let (mut count, mut datatype) = (count as i64, self.handle(Kind::Datatype, datatype));
        self.call(&[
            Pass::Pointer(input as usize),
            Pass::Pointer(inout as usize),
            cell(&mut count),
            cell(&mut datatype),
        ]);
    }

    /// `MPI_Comm_errhandler_function` and its like. Gives the code, which the function may have changed.
    pub(crate) fn handle_error(self, kind: Kind, object: Handle, code: i32) -> i32 {
        let given = self.caller.error_code(code);
        let (mut object, mut left) = (self.handle(kind, object), given.into());
        self.call(&[cell(&mut object), cell(&mut left)]);
        if left as i32 == given { code } else { self.caller.decode(Domain::Error, (left as i32).into()) as i32 }
    }

    /// `MPI_Comm_copy_attr_function` and its like. Gives the copy, if there is to be one.
    pub(crate) fn copy_attribute(
        self,
        kind: Kind,
        object: Handle,
        key: Handle,
        state: i64,
        value: i64,
    ) -> Result<Option<i64>> {
        let (mut copy, mut flag) = (0, 0);
        let [object, key, state, value] = [self.handle(kind, object), key.0.into(), state, value].map(Pass::Value);
        self.call_checked("attribute copy", &[object, key, state, value, cell(&mut copy), cell(&mut flag)])?;
        Ok((flag != 0).then_some(copy))
    }

    /// `MPI_Comm_delete_attr_function` and its like.
    pub(crate) fn delete_attribute(
        self,
        kind: Kind,
        object: Handle,
        key: Handle,
        state: i64,
        value: i64,
    ) -> Result<()> {
        self.call_checked("attribute delete", &[self.handle(kind, object), key.0.into(), value, state].map(Pass::Value))
    }

    /// `MPI_Grequest_query_function`. Gives the status that it filled in, even with an error.
    pub fn query_request(self, state: usize) -> (Status, Result<()>) {
        let empty = Status::EMPTY;
        let mut words = [0; 8];
        StatusRef::within(&mut words, self.caller).set(&empty);
        let result = self.call_checked("query", &[state, words.as_mut_ptr() as usize].map(Pass::Pointer));
        (StatusRef::within(&mut words, self.caller).get().unwrap_or(empty), result)
    }

    /// `MPI_Grequest_free_function`
    pub fn free_request(self, state: usize) -> Result<()> {
        self.call_checked("free", &[Pass::Pointer(state)])
    }

    /// `MPI_Grequest_cancel_function`
    pub fn cancel_request(self, state: usize, complete: bool) -> Result<()> {
        self.call_checked("cancel", &[Pass::Pointer(state), Pass::Value(complete.into())])
    }

    /// `MPI_Datarep_conversion_function`
    ///
    /// # Safety
    /// The buffers hold what the standard says, and `count` is at most [`Self::largest_count`].
    pub unsafe fn convert(
        self,
        user: *mut u8,
        datatype: Handle,
        count: usize,
        file: *mut u8,
        position: i64,
        state: usize,
    ) -> Result<()> {
        let [user, file] = [user as usize, file as usize].map(Pass::Pointer);
        let [datatype, count, position, state] =
            [self.handle(Kind::Datatype, datatype), count as i64, position, state as i64].map(Pass::Value);
        self.call_checked("conversion", &[user, datatype, count, file, position, state])
    }

    /// `MPI_Datarep_extent_function`
    pub fn file_extent(self, datatype: Handle, state: usize) -> Result<i64> {
        let mut extent = 0;
        let datatype = Pass::Value(self.handle(Kind::Datatype, datatype));
        self.call_checked("extent", &[datatype, cell(&mut extent), Pass::Value(state as i64)])?;
        Ok(extent)
    }

    /// `MPI_T_event_cb_function`
    pub fn event(self, instance: usize, registration: usize, safety: i32, data: usize) {
        self.call(&[Pass::Pointer(instance), Pass::Pointer(registration), self.safety(safety), Pass::Pointer(data)]);
    }

    /// `MPI_T_event_free_cb_function`
    pub fn event_freed(self, registration: usize, safety: i32, data: usize) {
        self.call(&[Pass::Pointer(registration), self.safety(safety), Pass::Pointer(data)]);
    }

    /// `MPI_T_event_dropped_cb_function`
    pub fn events_dropped(self, count: i64, registration: usize, source: i32, safety: i32, data: usize) {
        let [count, source] = [count, source.into()].map(Pass::Value);
        self.call(&[count, Pass::Pointer(registration), source, self.safety(safety), Pass::Pointer(data)]);
    }

    fn safety(self, safety: i32) -> Pass {
        Pass::Value(self.caller.encode(Domain::Safety, safety.into()))
    }
}
