//! Makes programs that were linked with another MPI load Rankwire's libraries.
//!
//! This is an auditing library for glibc's loader (`rtld-audit(7)`), named in `LD_AUDIT`. Unlike a search path it also
//! wins over an `RPATH` and over `dlopen` with a full path, and unlike `LD_PRELOAD` it loads nothing that the program
//! did not ask for. It depends on no library, since the loader would load a second copy for it.

#![cfg_attr(panic = "abort", no_std, no_builtins)]

use core::ffi::{c_char, c_int, c_uint};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const OWN_NAME: &[u8] = b"/redirect.so";

/// Each library, relative to this one, with the names by which programs ask for it or for one of its companions.
const LIBRARIES: [(&[u8], &[&[u8]]); 3] = [
    (
        b"/mpich/libmpi.so.12",
        &[
            b"libmpi.so.12",
            b"libmpich.so.12",
            b"libmpifort.so.12",
            b"libmpichfort.so.12",
            b"libmpicxx.so.12",
            b"libmpichcxx.so.12",
        ],
    ),
    (
        b"/openmpi/libmpi.so.40",
        &[
            b"libmpi.so.40",
            b"libmpi_mpifh.so.40",
            b"libmpi_usempi_ignore_tkr.so.40",
            b"libmpi_usempif08.so.40",
            b"libmpi_cxx.so.40",
        ],
    ),
    (b"/../libmpi_abi.so.1", &[b"libmpi_abi.so.1", b"libmpi_abi.so"]),
];

/// The library that this process last asked for. A name with no version gets that one, or else MPICH's ABI, which
/// those that probe (mpi4py, MPI.jl) all know.
static CHOSEN: AtomicUsize = AtomicUsize::new(0);
const UNVERSIONED: &[u8] = b"libmpi.so";

/// This library's directory, which `DIRECTORY_LENGTH` ends, and then the latest answer.
static mut PATH: [u8; 4096] = [0; 4096];
static DIRECTORY_LENGTH: AtomicUsize = AtomicUsize::new(0);

/// # Safety
/// `text` is a C string.
unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    let mut length = 0;
    // SAFETY: the string ends at its first zero.
    unsafe {
        while *text.add(length) != 0 {
            length += 1;
        }
        core::slice::from_raw_parts(text.cast(), length)
    }
}

/// Slices' own comparisons would call the C library.
fn after<'a>(text: &'a [u8], start: &[u8]) -> Option<&'a [u8]> {
    text.get(start.len()..).filter(|_| text.iter().zip(start).all(|(left, right)| left == right))
}

/// Writes `text` and a terminator into `PATH`, if they fit.
fn write_path(at: usize, text: &[u8]) -> Option<*const c_char> {
    let path = &raw mut PATH;
    // SAFETY: the loader calls this library under its lock, and has copied the last answer by now.
    let path = unsafe { &mut *path };
    let room = path.get_mut(at..at + text.len() + 1)?;
    room.iter_mut().zip(text.iter().chain(&[0])).for_each(|(place, byte)| *place = *byte);
    Some(path.as_ptr().cast())
}

/// glibc passes the environment to constructors.
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char) = find_directory;

unsafe extern "C" fn find_directory(_: c_int, _: *const *const c_char, environment: *const *const c_char) {
    // SAFETY: the environment is C strings, up to a null pointer.
    let variables = (0..).map_while(|index| unsafe { (*environment.add(index)).as_ref().map(|text| bytes(text)) });
    let mut auditors =
        variables.filter_map(|text| after(text, b"LD_AUDIT=")).flat_map(|list| list.split(|&byte| byte == b':'));
    let own = auditors.find_map(|path| {
        let (directory, name) = path.split_at_checked(path.len().checked_sub(OWN_NAME.len())?)?;
        after(name, OWN_NAME).map(|_| directory)
    });
    if let Some(directory) = own.filter(|directory| write_path(0, directory).is_some()) {
        DIRECTORY_LENGTH.store(directory.len(), Relaxed);
    }
}

/// The first version of the interface has all that is used here.
#[unsafe(no_mangle)]
extern "C" fn la_version(_: c_uint) -> c_uint {
    1
}

/// The loader asks before each search for a library, and uses the answer in place of `name`.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(name: *const c_char, _: *mut usize, _: c_uint) -> *const c_char {
    // SAFETY: the loader passes a C string.
    let file = unsafe { bytes(name) }.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    // A full path may name the file itself, such as libmpi.so.40.30.4.
    let is_named = |name: &&[u8]| matches!(after(file, name), Some([] | [b'.', ..]));
    let chosen = match after(file, UNVERSIONED) {
        Some([]) => Some(CHOSEN.load(Relaxed)),
        _ => LIBRARIES.iter().position(|library| library.1.iter().any(is_named)),
    };
    let directory = DIRECTORY_LENGTH.load(Relaxed);
    let answer = chosen.filter(|_| directory != 0).and_then(|index| {
        CHOSEN.store(index, Relaxed);
        write_path(directory, LIBRARIES.get(index)?.0)
    });
    answer.unwrap_or(name)
}

/// Nothing here can panic.
#[cfg(panic = "abort")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
