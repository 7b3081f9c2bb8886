//! The 32-bit names by which C and Fortran know objects.

/// What a handle names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Comm = 1,
    Group,
    Datatype,
    Op,
    Errhandler,
    Info,
    Win,
    File,
    Session,
    Request,
    Message,
    Keyval,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Comm => "communicator",
            Self::Group => "group",
            Self::Datatype => "datatype",
            Self::Op => "reduction operation",
            Self::Errhandler => "error handler",
            Self::Info => "info object",
            Self::Win => "window",
            Self::File => "file",
            Self::Session => "session",
            Self::Request => "request",
            Self::Message => "message",
            Self::Keyval => "attribute key",
        }
    }
}

/// Either a predefined handle with the standard ABI's value, below 4096, or a kind and an index.
///
/// The latter are positive, have the top two bits clear and the low 26 not all zero, which no predefined handle of
/// MPICH has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(pub u32);

impl Handle {
    const INDEX_BITS: u32 = 26;
    /// How many objects of one kind can be named at once.
    pub const CAPACITY: u32 = (1 << Self::INDEX_BITS) - 1;

    #[inline]
    pub const fn new(kind: Kind, index: u32) -> Self {
        Self(((kind as u32) << Self::INDEX_BITS) + 1 + index)
    }

    /// The index, unless the handle is predefined or of another kind.
    #[inline]
    pub fn index(self, kind: Kind) -> Option<u32> {
        let index = self.0.wrapping_sub(Self::new(kind, 0).0);
        (index < Self::CAPACITY).then_some(index)
    }
}
