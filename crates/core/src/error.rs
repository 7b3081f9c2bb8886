//! What can go wrong in a call: a class for the program and a sentence for its user.

use std::fmt;

use crate::handle::Handle;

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
    // The standard ABI gives fault tolerance no numbers. These are MPICH's.
    ProcFailed = 101, "a peer has failed";
    ProcFailedPending = 102, "a possible sender has failed";
    Revoked = 103, "the communicator is revoked";
    ToolCannotInit = 1001, "the tool interface cannot be initialised";
    ToolNotAccessible = 1002, "not accessible now";
    ToolNotInitialized = 1003, "the tool interface is not initialised";
    ToolNotSupported = 1004, "not supported by the tool interface";
    ToolMemory = 1005, "the tool interface is out of memory";
    ToolInvalid = 1006, "invalid use of the tool interface";
    ToolInvalidIndex = 1007, "invalid index";
    ToolInvalidItem = 1008, "invalid item index";
    ToolInvalidSession = 1009, "invalid performance session";
    ToolInvalidHandle = 1010, "invalid tool handle";
    ToolInvalidName = 1011, "no such variable or category";
    ToolOutOfHandles = 1012, "no more tool handles";
    ToolOutOfSessions = 1013, "no more performance sessions";
    ToolCvarSetNotNow = 1014, "the variable cannot be set now";
    ToolCvarSetNever = 1015, "the variable cannot be set any more";
    ToolPvarNoWrite = 1016, "the variable cannot be written or reset";
    ToolPvarNoStartstop = 1017, "the variable cannot be started or stopped";
    ToolPvarNoAtomic = 1018, "the variable cannot be read and reset at once";
}

/// One word wide, so that a `Result` comes back in registers.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    code: i32,
    sentence: String,
    origin: Option<Handle>,
}

impl Error {
    #[cold]
    #[inline(never)]
    pub fn new(class: Class, detail: fmt::Arguments<'_>) -> Self {
        Self::with_code(class as i32, detail)
    }

    /// An error with any code, such as one that a user's callback returned.
    #[cold]
    pub fn with_code(code: i32, detail: fmt::Arguments<'_>) -> Self {
        Self(Box::new(Details { code, sentence: detail.to_string(), origin: None }))
    }

    /// What the call returns: the number of the class, unless the code is a user's.
    pub fn code(&self) -> i32 {
        self.0.code
    }

    /// A user's code counts as [`Class::Other`].
    pub fn class(&self) -> Class {
        Class::from_number(self.0.code).unwrap_or(Class::Other)
    }

    /// The communicator, window, file or session on which to raise the error, where the call's arguments name none.
    pub fn origin(&self) -> Option<Handle> {
        self.0.origin
    }

    /// Names an origin unless the error has one.
    #[must_use]
    #[cold]
    pub fn or_origin(mut self, origin: Option<Handle>) -> Self {
        self.0.origin = self.0.origin.or(origin);
        self
    }

    #[must_use]
    pub fn with_origin(mut self, origin: Handle) -> Self {
        self.0.origin = Some(origin);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.sentence)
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
