//! Versions, timers and other questions about the implementation.

use std::sync::LazyLock;
use std::time::Instant;

use crate::prelude::*;

pub fn get_version(caller: &'static Caller) -> (i32, i32) {
    caller.abi.imitates().map_or((5, 0), |other| other.version)
}

pub fn get_library_version(caller: &'static Caller, version: TextOut) -> Result<usize> {
    let own = concat!("Rankwire ", env!("CARGO_PKG_VERSION"), ", MPI 5.0");
    match caller.abi.imitates() {
        Some(other) => version.set(&format!("{}ABI provided by {own}", other.banner)),
        None => version.set(&format!("{own}, standard ABI 1.0")),
    }
}

pub fn get_processor_name(name: TextOut) -> Result<usize> {
    name.set(&rankwire_os::host::name())
}

pub fn wtime() -> f64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_secs_f64()
}

pub fn wtick() -> f64 {
    1e-9
}

/// It is there for profiling tools to replace.
pub fn pcontrol() {}

pub fn abi_get_version(caller: &'static Caller) -> (i32, i32) {
    if caller.abi.imitates().is_some() { (-1, -1) } else { (1, 0) }
}

pub fn abi_get_info() -> Arc<Info> {
    Arc::new(
        ["mpi_aint_size", "mpi_count_size", "mpi_offset_size"].map(|key| (key, size_of::<i64>())).into_iter().collect(),
    )
}

/// The sizes of Fortran's types are fixed: the defaults of every compiler on the supported platforms.
pub fn abi_get_fortran_info() -> Arc<Info> {
    let sizes = [("logical", 4), ("integer", 4), ("real", 4), ("double_precision", 8)];
    let info: Info = sizes.into_iter().map(|(name, size)| (format!("mpi_{name}_size"), size)).collect();
    let optional = "logical1 logical2 logical4 logical8 logical16 integer1 integer2 integer4 integer8 integer16 \
                    real2 real4 real8 real16 complex4 complex8 complex16 complex32 double_complex";
    for name in optional.split_whitespace() {
        info.set(&format!("mpi_{name}_supported"), true);
    }
    Arc::new(info)
}

/// The standard lets only a library that does not know Fortran's types be told them.
pub fn abi_set_fortran_info(_info: &Info) -> Result<()> {
    Err(error!(Abi, "the sizes of Fortran's types are set already"))
}

pub fn abi_get_fortran_booleans(logical_size: usize, logical_true: Address, logical_false: Address) -> Result<bool> {
    ensure!([1, 2, 4, 8, 16].contains(&logical_size), Arg, "there is no LOGICAL of {logical_size} bytes");
    for (address, value) in [(logical_true, 1u128), (logical_false, 0)] {
        ensure!(!address.pointer().is_null(), Arg, "the place for a value is a null pointer");
        // SAFETY: the caller has room for a LOGICAL of that size.
        unsafe { address.pointer().copy_from_nonoverlapping(value.to_le_bytes().as_ptr(), logical_size) };
    }
    Ok(true)
}

pub fn abi_set_fortran_booleans() -> Result<()> {
    Err(error!(Abi, "the values of Fortran's LOGICAL are set already"))
}

pub fn status_c2f(c_status: StatusRef, f_status: StatusRef) -> Result<()> {
    c_status.copy_to(f_status)
}

pub fn status_f2c(f_status: StatusRef, c_status: StatusRef) -> Result<()> {
    f_status.copy_to(c_status)
}

pub fn query_cuda_support() -> i64 {
    0
}

pub fn gpu_query_support() -> bool {
    false
}
