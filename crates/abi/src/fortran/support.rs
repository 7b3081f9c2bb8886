//! Procedures that a library exports under other names for Fortran, and for C where predefined callbacks are functions.
//!
//! Fortran passes every argument by reference. An optional one that is absent is `None`.

type Unused = usize;

#[inline(always)]
pub fn finish(ierror: Option<&mut i32>, code: i32) {
    if let Some(ierror) = ierror {
        *ierror = code;
    }
}

/// `MPI_COMM_DUP_FN` and its like. `T` is the type of an attribute.
pub extern "C" fn dup<T: Copy>(
    _: Unused,
    _: Unused,
    _: Unused,
    value: &T,
    copy: &mut T,
    flag: &mut i32,
    ierror: &mut i32,
) {
    (*copy, *flag, *ierror) = (*value, 1, 0);
}

pub extern "C" fn null_copy(_: Unused, _: Unused, _: Unused, _: Unused, _: Unused, flag: &mut i32, ierror: &mut i32) {
    (*flag, *ierror) = (0, 0);
}

pub extern "C" fn null_delete(_: Unused, _: Unused, _: Unused, _: Unused, ierror: &mut i32) {
    *ierror = 0;
}

pub extern "C" fn c_dup(_: Unused, _: Unused, _: Unused, value: usize, copy: &mut usize, flag: &mut i32) -> i32 {
    (*copy, *flag) = (value, 1);
    0
}

pub extern "C" fn c_null_copy(_: Unused, _: Unused, _: Unused, _: Unused, _: Unused, flag: &mut i32) -> i32 {
    *flag = 0;
    0
}

pub extern "C" fn c_null_delete() -> i32 {
    0
}

/// `MPI_F_SYNC_REG` works by being opaque to the compiler, and `MPI_CONVERSION_FN_NULL` by its address.
pub extern "C" fn nothing() {}

/// `==` on handles.
pub extern "C" fn equal(left: &i32, right: &i32) -> i32 {
    (left == right).into()
}

pub extern "C" fn unequal(left: &i32, right: &i32) -> i32 {
    (left != right).into()
}

/// `MPI_SIZEOF` for one type.
pub extern "C" fn size_of<const BYTES: i32>(_: Unused, size: &mut i32, ierror: Option<&mut i32>) {
    *size = BYTES;
    finish(ierror, 0);
}
