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
    pub update: u16,
}

impl From<Verb> for Code {
    #[inline(always)]
    fn from(verb: Verb) -> Self {
        Self { verb, flag: false, layout: 0, update: 0 }
    }
}

impl Code {
    #[inline(always)]
    pub fn letter(self, context: ContextId, word: u64) -> Letter {
        let low = self.verb as u32 | u32::from(self.flag) << 8 | u32::from(self.layout) << 9;
        Letter { context, code: u32::from(self.update) << 16 | low, word }
    }

    #[inline(always)]
    pub fn from_bits(bits: u32) -> Option<Self> {
        let verb = *VERBS.get(bits as usize & 0xff)?;
        Some(Self { verb, flag: bits >> 8 & 1 != 0, layout: (bits >> 9 & 0x7f) as u8, update: (bits >> 16) as u16 })
    }
}
