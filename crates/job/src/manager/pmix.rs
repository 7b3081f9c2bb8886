//! PMIx (`srun --mpi=pmix`, Open MPI's and PRRTE's launchers). It standardises a C interface, not a wire format, so
//! this loads the site's library. The layouts are those of `pmix_common.h`, unchanged since version 2.

use std::ffi::{CStr, CString, c_char, c_int};
use std::{env, ptr};

use rankwire_os::library::{self, Library};

use super::foreign::{Client, Start};
use crate::{Context, Result, fail, settings};

const WILDCARD: u32 = u32::MAX - 1;
const SCOPE_GLOBAL: u8 = 3;
const TYPE_BOOL: u16 = 1;
const TYPE_UINT32: u16 = 14;
const TYPE_BYTES: u16 = 27;

#[repr(C)]
#[derive(Clone, Copy)]
struct Process {
    namespace: [u8; 256],
    rank: u32,
}

#[repr(C)]
struct Value {
    kind: u16,
    data: Data,
}

#[repr(C)]
union Data {
    flag: bool,
    number: u32,
    bytes: Bytes,
    /// The largest member, an environment variable: two pointers and a character.
    room: [usize; 3],
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Bytes {
    start: *mut u8,
    length: usize,
}

#[repr(C)]
struct Info {
    key: [u8; 512],
    flags: u32,
    value: Value,
}

impl Info {
    /// A directive that is turned on.
    fn flag(name: &str) -> Self {
        let mut info = Self { key: [0; 512], flags: 0, value: Value { kind: TYPE_BOOL, data: Data { room: [0; 3] } } };
        info.key[..name.len()].copy_from_slice(name.as_bytes());
        info.value.data.flag = true;
        info
    }
}

struct Pmix {
    me: Process,
    put: unsafe extern "C" fn(u8, *const c_char, *mut Value) -> c_int,
    commit: unsafe extern "C" fn() -> c_int,
    fence: unsafe extern "C" fn(*const Process, usize, *const Info, usize) -> c_int,
    get: unsafe extern "C" fn(*const Process, *const c_char, *const Info, usize, *mut *mut Value) -> c_int,
    abort: unsafe extern "C" fn(c_int, *const c_char, *mut Process, usize) -> c_int,
    finalize: unsafe extern "C" fn(*const Info, usize) -> c_int,
    error_string: unsafe extern "C" fn(c_int) -> *const c_char,
}

/// `None` if the launcher does not offer PMIx.
pub fn connect() -> Result<Option<Start>> {
    if env::var_os("PMIX_NAMESPACE").is_none() || env::var_os("PMIX_RANK").is_none() {
        return Ok(None);
    }
    let pmix = Pmix::start().context(
        "this process was started through PMIx, but cannot use it (the setting pmix_library names the library)",
    )?;
    Ok(Some(Start {
        rank: pmix.me.rank,
        size: pmix.number(WILDCARD, c"pmix.job.size").context("the launcher (PMIx) does not tell the job's size")?,
        app_number: pmix.number(pmix.me.rank, c"pmix.appnum").unwrap_or(0),
        universe_size: pmix.number(WILDCARD, c"pmix.univ.size").unwrap_or(0),
        client: Box::new(pmix),
    }))
}

impl Pmix {
    fn start() -> Result<Self> {
        // SAFETY: the library is PMIx, and each field's type is that of the function in its header.
        let (mut pmix, init) = unsafe {
            // The launcher's own library is sure to have the security plug-ins that its server asks for.
            let library = match settings::PMIX_LIBRARY.get() {
                Some(name) => Library::load(&name)?,
                None => match library::loaded_by_parent("libpmix.so").map(|path| Library::load(&path)) {
                    Some(Ok(library)) => library,
                    _ => Library::load("libpmix.so.2")?,
                },
            };
            let init: unsafe extern "C" fn(*mut Process, *mut Info, usize) -> c_int = library.function(c"PMIx_Init")?;
            let pmix = Self {
                me: Process { namespace: [0; 256], rank: 0 },
                put: library.function(c"PMIx_Put")?,
                commit: library.function(c"PMIx_Commit")?,
                fence: library.function(c"PMIx_Fence")?,
                get: library.function(c"PMIx_Get")?,
                abort: library.function(c"PMIx_Abort")?,
                finalize: library.function(c"PMIx_Finalize")?,
                error_string: library.function(c"PMIx_Error_string")?,
            };
            (pmix, init)
        };
        // SAFETY: `me` is writable, and there are no directives.
        let status = unsafe { init(&mut pmix.me, ptr::null_mut(), 0) };
        pmix.check("PMIx_Init", status)?;
        Ok(pmix)
    }

    fn check(&self, call: &str, status: c_int) -> Result<()> {
        if status != 0 {
            // SAFETY: the function gives a static C string for any number.
            fail!("{call}: {}", unsafe { CStr::from_ptr((self.error_string)(status)) }.to_string_lossy());
        }
        Ok(())
    }

    /// The value, if it is of that `kind`. The caller owns what it points to.
    fn fetch(&self, rank: u32, key: &CStr, directives: &[Info], kind: u16) -> Result<Data> {
        let mut value = ptr::null_mut();
        let given = if directives.is_empty() { ptr::null() } else { directives.as_ptr() };
        // SAFETY: all arguments are valid for the call.
        let status =
            unsafe { (self.get)(&Process { rank, ..self.me }, key.as_ptr(), given, directives.len(), &mut value) };
        self.check("PMIx_Get", if value.is_null() && status == 0 { -1 } else { status })?;
        // SAFETY: on success the value is ours, and came from `malloc`.
        let fetched = unsafe { (value.read(), library::free(value)).0 };
        Some(fetched.data).filter(|_| fetched.kind == kind).context("PMIx_Get: a value of the wrong type")
    }

    fn number(&self, rank: u32, key: &CStr) -> Result<u32> {
        // Without this directive, a server that lacks the key waits for someone to put it.
        let data = self.fetch(rank, key, &[Info::flag("pmix.immediate")], TYPE_UINT32)?;
        // SAFETY: the type has been checked.
        Ok(unsafe { data.number })
    }
}

fn own_key(key: &str) -> Result<CString> {
    CString::new(format!("rankwire.{key}")).context("a PMIx key")
}

impl Client for Pmix {
    fn put(&mut self, key: &str, value: &[u8]) -> Result<()> {
        let mut copy = value.to_vec();
        let mut value =
            Value { kind: TYPE_BYTES, data: Data { bytes: Bytes { start: copy.as_mut_ptr(), length: copy.len() } } };
        // SAFETY: the key and the bytes outlive the call, which copies them.
        self.check("PMIx_Put", unsafe { (self.put)(SCOPE_GLOBAL, own_key(key)?.as_ptr(), &mut value) })
    }

    fn fence(&mut self) -> Result<()> {
        // SAFETY: the library is initialised.
        self.check("PMIx_Commit", unsafe { (self.commit)() })?;
        // SAFETY: no processes stand for all of the job, and there is one directive.
        self.check("PMIx_Fence", unsafe { (self.fence)(ptr::null(), 0, &Info::flag("pmix.collect"), 1) })
    }

    fn get(&mut self, rank: u32, key: &str) -> Result<Vec<u8>> {
        let data =
            self.fetch(rank, &own_key(key)?, &[], TYPE_BYTES).context(format_args!("\"{key}\" of rank {rank}"))?;
        // SAFETY: the type has been checked, so this is that many bytes from `malloc`, or null; they are ours.
        unsafe {
            let Bytes { start, length } = data.bytes;
            let value = if start.is_null() { Vec::new() } else { std::slice::from_raw_parts(start, length).to_vec() };
            library::free(start);
            Ok(value)
        }
    }

    fn abort(&mut self, code: i32) {
        // SAFETY: the message is a C string, and no processes stand for all of the job.
        unsafe { (self.abort)(code, c"MPI_Abort".as_ptr(), ptr::null_mut(), 0) };
    }

    fn finalize(&mut self) {
        // SAFETY: the library is initialised, and there are no directives.
        unsafe { (self.finalize)(ptr::null(), 0) };
    }
}
