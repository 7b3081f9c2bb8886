//! Shared libraries that are loaded only by a job that needs them, and never unloaded.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub struct Library(*mut c_void);

impl Library {
    /// # Safety
    /// Loading runs the library's initialisers, which must be sound.
    pub unsafe fn load(name: &str) -> io::Result<Self> {
        let name = CString::new(name)?;
        // SAFETY: the name is a C string, and the caller vouches for the library. Its own plug-ins may count on its
        // symbols being global.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) };
        if handle.is_null() { Err(last_error()) } else { Ok(Self(handle)) }
    }

    /// # Safety
    /// `F` must be the function pointer type of the symbol.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> io::Result<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        // SAFETY: the handle is open, and the name is a C string.
        let address = unsafe { libc::dlsym(self.0, name.as_ptr()) };
        // SAFETY: as the caller promises.
        if address.is_null() { Err(last_error()) } else { Ok(unsafe { std::mem::transmute_copy(&address) }) }
    }
}

fn last_error() -> io::Error {
    // SAFETY: `dlerror` gives null, or a C string that lasts until this thread's next call.
    let text = unsafe { libc::dlerror().as_ref().map(|text| CStr::from_ptr(text).to_string_lossy().into_owned()) };
    io::Error::other(text.unwrap_or_default())
}

/// The file that this code was loaded from, as the loader names it.
pub fn own_path() -> Option<PathBuf> {
    // SAFETY: all zeros is a valid `Dl_info`, and the name that `dladdr` stores lasts as long as this code does.
    unsafe {
        let mut facts: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(own_path as *const c_void, &mut facts) != 0 && !facts.dli_fname.is_null();
        found.then(|| OsStr::from_bytes(CStr::from_ptr(facts.dli_fname).to_bytes()).into())
    }
}

/// The path of a library that the parent process has loaded, by the start of its file's name.
pub fn loaded_by_parent(name: &str) -> Option<String> {
    let maps = std::fs::read_to_string(format!("/proc/{}/maps", std::os::unix::process::parent_id())).ok()?;
    let mut paths = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
    paths.find(|path| path.rsplit('/').next().is_some_and(|file| file.starts_with(name))).map(String::from)
}

/// Frees what a C library has allocated.
///
/// # Safety
/// `memory` is null or came from `malloc`, and is not used again.
pub unsafe fn free<T>(memory: *mut T) {
    // SAFETY: as the caller promises.
    unsafe { libc::free(memory.cast()) }
}
