//! What can go wrong in a call: a class for the program and a sentence for its user.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! classes {
    ($($name:ident = $number:literal, $meaning:literal;)+) => {
        /// The error classes, numbered as in the standard ABI.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Class {
            $(#[doc = $meaning] $name = $number,)+
        }

        impl Class {
            pub fn from_number(number: i32) -> Option<Self> {
                match number {
                    $($number => Some(Self::$name),)+
                    _ => None,
                }
            }

            pub fn meaning(self) -> &'static str {
                match self {
                    $(Self::$name => $meaning,)+
                }
            }
        }
    };
}

classes! {
    Buffer = 1, "invalid buffer pointer";
    Count = 2, "invalid count";
    Type = 3, "invalid datatype";
    Tag = 4, "invalid tag";
    Comm = 5, "invalid communicator";
    Rank = 6, "invalid rank";
    Request = 7, "invalid request";
    Root = 8, "invalid root";
    Group = 9, "invalid group";
    Op = 10, "invalid reduction operation";
    Topology = 11, "invalid topology";
    Dims = 12, "invalid dimensions";
    Arg = 13, "invalid argument";
    Unknown = 14, "unknown error";
    Truncate = 15, "message truncated";
    Other = 16, "error of no other class";
    Intern = 17, "internal error";
    Pending = 18, "request still pending";
    InStatus = 19, "see the error field of each status";
    Access = 20, "permission denied";
    Amode = 21, "invalid file access mode";
    Assert = 22, "invalid assertion";
    BadFile = 23, "invalid file name";
    Base = 24, "invalid base address";
    Conversion = 25, "data conversion failed";
    Disp = 26, "invalid displacement";
    DupDatarep = 27, "data representation already registered";
    FileExists = 28, "file exists";
    FileInUse = 29, "file in use";
    File = 30, "invalid file handle";
    InfoKey = 31, "invalid info key";
    InfoNokey = 32, "no such info key";
    InfoValue = 33, "invalid info value";
    Info = 34, "invalid info object";
    Io = 35, "input or output error";
    Keyval = 36, "invalid attribute key";
    Locktype = 37, "invalid lock type";
    Name = 38, "no such service name";
    NoMem = 39, "out of memory";
    NotSame = 40, "arguments differ between processes";
    NoSpace = 41, "no space left on device";
    NoSuchFile = 42, "no such file";
    Port = 43, "invalid port name";
    Quota = 44, "quota exceeded";
    ReadOnly = 45, "read-only file or file system";
    RmaAttach = 46, "memory cannot be attached";
    RmaConflict = 47, "conflicting accesses to a window";
    RmaRange = 48, "access outside the window";
    RmaShared = 49, "memory cannot be shared";
    RmaSync = 50, "wrong one-sided synchronisation";
    Service = 51, "invalid service name";
    Size = 52, "invalid size";
    Spawn = 53, "processes could not be started";
    UnsupportedDatarep = 54, "unsupported data representation";
    UnsupportedOperation = 55, "unsupported operation";
    Win = 56, "invalid window";
    RmaFlavor = 57, "wrong window flavour";
    ProcAborted = 58, "a peer has aborted";
    ValueTooLarge = 59, "value too large for its output argument";
    Session = 60, "invalid session";
    Errhandler = 61, "invalid error handler";
    Abi = 62, "ABI error";
}

/// One word wide, so that a `Result` comes back in registers.
#[derive(Clone, Debug)]
pub struct Error(Box<(Class, String)>);

impl Error {
    #[cold]
    #[inline(never)]
    pub fn new(class: Class, detail: fmt::Arguments<'_>) -> Self {
        Self(Box::new((class, detail.to_string())))
    }

    pub fn class(&self) -> Class {
        self.0.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.1)
    }
}

impl std::error::Error for Error {}

/// Makes an [`Error`]: `error!(Rank, "rank {rank} is not among the {size}")`.
#[macro_export]
macro_rules! error {
    ($class:ident, $($detail:tt)+) => {
        $crate::Error::new($crate::Class::$class, format_args!($($detail)+))
    };
}

/// Returns an [`Error`] unless a condition holds: `ensure!(count >= 0, Count, "the count is {count}")`.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err($crate::error!($($error)+));
        }
    };
}
