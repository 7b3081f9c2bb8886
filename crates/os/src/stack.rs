//! Where the calling thread is.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr;

const DEEPEST: usize = 64;

/// The public start of the loader's record of a file.
#[repr(C)]
struct LinkMap {
    bias: usize,
    name: *const c_char,
}

/// The return addresses on the stack, innermost first, each as a file and the address that the file's symbols use.
pub fn return_addresses() -> Vec<(PathBuf, u64)> {
    let mut addresses = [ptr::null_mut(); DEEPEST];
    // SAFETY: the array has room for that many.
    let depth = unsafe { libc::backtrace(addresses.as_mut_ptr(), DEEPEST as i32) };
    addresses[..depth as usize].iter().filter_map(|&address| locate(address)).collect()
}

fn locate(address: *mut c_void) -> Option<(PathBuf, u64)> {
    const RTLD_DL_LINKMAP: i32 = 2;
    let (mut symbol, mut map) = (MaybeUninit::uninit(), ptr::null_mut());
    // SAFETY: both outputs are writable. A file with a frame on our stack stays loaded, and so does its record.
    let (bias, name) = unsafe {
        libc::dladdr1(address, symbol.as_mut_ptr(), &mut map, RTLD_DL_LINKMAP);
        let map = map.cast::<LinkMap>().as_ref()?;
        (map.bias, OsStr::from_bytes(CStr::from_ptr(map.name).to_bytes()))
    };
    let file = if name.is_empty() { std::env::current_exe() } else { std::path::absolute(name) };
    Some((file.ok()?, (address.addr() - bias) as u64))
}
