//! The MPIR process acquisition interface, through which a parallel debugger finds the ranks of the first job.
//!
//! A debugger that starts `mpirun` sets `MPIR_being_debugged` and stops in `MPIR_Breakpoint`, while the ranks wait in
//! `MPI_Init`. One that attaches later just reads the table.

#![allow(non_upper_case_globals, non_snake_case, reason = "the interface chooses the names")]

use std::ffi::{CString, OsString, c_char};
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicPtr};

const SPAWNED: i32 = 1;
const ABORTING: i32 = 2;

#[repr(C)]
struct MPIR_PROCDESC {
    host_name: *const c_char,
    executable_name: *const c_char,
    pid: i32,
}

#[unsafe(no_mangle)]
static MPIR_proctable: AtomicPtr<MPIR_PROCDESC> = AtomicPtr::new(std::ptr::null_mut());
#[unsafe(no_mangle)]
static MPIR_proctable_size: AtomicI32 = AtomicI32::new(0);
#[unsafe(no_mangle)]
static MPIR_being_debugged: AtomicI32 = AtomicI32::new(0);
#[unsafe(no_mangle)]
static MPIR_debug_state: AtomicI32 = AtomicI32::new(0);
/// That it exists says that this process is no rank.
#[unsafe(no_mangle)]
static MPIR_i_am_starter: AtomicI32 = AtomicI32::new(0);
/// That it exists says that `mpirun` releases the ranks, so the debugger need not attach to all of them.
#[unsafe(no_mangle)]
static MPIR_partial_attach_ok: AtomicI32 = AtomicI32::new(1);

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn MPIR_Breakpoint() {
    // A body of its own, so that it is neither dropped nor merged with another function.
    std::hint::black_box(&MPIR_debug_state);
}

fn announce(state: i32) {
    MPIR_debug_state.store(state, SeqCst);
    MPIR_Breakpoint();
}

pub fn is_present() -> bool {
    MPIR_being_debugged.load(SeqCst) != 0
}

pub fn announce_abort() {
    announce(ABORTING);
}

/// The ranks that have been started so far, with their hosts, programs and process ids.
#[derive(Default)]
pub struct Table(Vec<(u32, MPIR_PROCDESC)>);

impl Table {
    /// With the last of `size` ranks, this hands the table to the debugger and returns true once that has let go.
    pub fn add(&mut self, size: usize, rank: u32, host: &str, program: OsString, pid: u32) -> bool {
        let lasting = |text: Vec<u8>| CString::new(text).unwrap_or_default().into_raw().cast_const();
        let (host_name, executable_name) = (lasting(host.into()), lasting(program.into_vec()));
        self.0.push((rank, MPIR_PROCDESC { host_name, executable_name, pid: pid as i32 }));
        if self.0.len() < size {
            return false;
        }
        self.0.sort_by_key(|&(rank, _)| rank);
        let table: Vec<_> = self.0.drain(..).map(|(_, entry)| entry).collect();
        MPIR_proctable.store(table.leak().as_mut_ptr(), SeqCst);
        MPIR_proctable_size.store(size as i32, SeqCst);
        announce(SPAWNED);
        true
    }
}
