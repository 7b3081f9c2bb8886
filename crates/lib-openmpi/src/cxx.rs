//! What a C++ program imports from `libmpi_cxx.so.40` merely by including Open MPI 4's `mpi.h`.
//!
//! The C++ classes themselves left the standard in MPI 3.0. A program that really uses them needs more than this.

use rankwire_abi::handles;
use rankwire_abi::library::export;

use crate::objects;

/// An object of any of the classes.
#[repr(C)]
struct Wrapper {
    virtual_table: usize,
    handle: i64,
}

unsafe extern "C-unwind" {
    fn PMPI_Type_free(datatype: &mut i64) -> i32;
    fn PMPI_Win_free(win: &mut i64) -> i32;
}

/// The class is abstract, so the constructor of a derived one sets the virtual table.
extern "C" fn construct_comm(comm: &mut Wrapper) {
    comm.handle = objects::encode(handles::COMM_NULL.0.into());
}

extern "C-unwind" fn free_datatype(datatype: &mut Wrapper) {
    // SAFETY: the argument is a handle, and the call checks it.
    unsafe { PMPI_Type_free(&mut datatype.handle) };
}

extern "C-unwind" fn free_win(win: &mut Wrapper) {
    // SAFETY: as above.
    unsafe { PMPI_Win_free(&mut win.handle) };
}

/// Only `MPI::Op::Init` gets here.
extern "C" fn refuse_operation() {
    eprintln!("rankwire: MPI::Op::Init belongs to the C++ bindings, which MPI 3.0 removed; use MPI_Op_create");
    std::process::abort();
}

export!(construct_comm: _ZN3MPI4CommC2Ev);
export!(free_datatype: _ZN3MPI8Datatype4FreeEv);
export!(free_win: _ZN3MPI3Win4FreeEv);
export!(refuse_operation: ompi_mpi_cxx_op_intercept ompi_op_set_cxx_callback);
