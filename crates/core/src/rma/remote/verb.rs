//! What a window's letters say. The word of one that names memory is an offset from the window's base.

use crate::ContextId;
use crate::engine::active::Letter;

macro_rules! verbs {
    ($($(#[$doc:meta])* $name:ident,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Verb {
            $($(#[$doc])* $name,)+
        }

        const VERBS: &[Verb] = &[$(Verb::$name),+];
    };
}

verbs! {
    /// The body is the data.
    Put,
    Accumulate,
    GetAccumulate,
    /// The body is the length.
    Get,
    AtomicGet,
    /// The body is a layout, to be remembered under the code's number.
    Describe,
    /// Only asks for an answer.
    Flush,
    /// The body is what was fetched. The flag says that an operation since the last answer was refused; the word, where.
    Answer,
    /// The word is 1 for an exclusive lock.
    Lock,
    /// A shared lock has been waited for long enough.
    Insist,
    Grant,
    Unlock,
    Post,
    Complete,
}

#[derive(Clone, Copy)]
pub struct Code {
    pub verb: Verb,
    /// Asks for an answer.
    pub flag: bool,
    /// The number of a layout, from 1; or 0 for contiguous bytes.
    pub layout: u8,
    /// See [`crate::rma::update::Update::code`].
    pub update: [u8; 2],
}

impl From<Verb> for Code {
    #[inline(always)]
    fn from(verb: Verb) -> Self {
        Self { verb, flag: false, layout: 0, update: [0; 2] }
    }
}

impl Code {
    #[inline(always)]
    pub fn letter(self, context: ContextId, word: u64) -> Letter {
        let bytes = [self.verb as u8, self.layout << 1 | u8::from(self.flag), self.update[0], self.update[1]];
        Letter { context, code: u32::from_le_bytes(bytes), word }
    }

    #[inline(always)]
    pub fn from_bits(bits: u32) -> Option<Self> {
        let [verb, second, op, datatype] = bits.to_le_bytes();
        let verb = *VERBS.get(usize::from(verb))?;
        Some(Self { verb, flag: second & 1 != 0, layout: second >> 1, update: [op, datatype] })
    }
}
