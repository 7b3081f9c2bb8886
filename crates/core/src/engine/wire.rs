//! The packets of the point-to-point protocol.
//!
//! A message opens with one of the first three kinds. Its *eager part* follows at once, in that packet and in `More`
//! packets. If anything is left after that, or the send is synchronous, the opening packet carries the sender's token,
//! and the receiver answers with `Clear` once it has a matching receive. The remainder then follows in `Rest` packets.

use super::operation::Slot;
use rankwire_transport::Header;

/// The token of a message that needs no answer.
pub const NO_TOKEN: Slot = Slot::MAX;

/// The eager part of an ordinary message. Programs rely on sends of this size being buffered; and for longer ones it
/// hides the round trip of the `Clear`.
pub const EAGER: usize = 64 << 10;
/// The eager part where ranks share CPUs, so that a round trip costs a round of the scheduler.
pub const LONG_EAGER: usize = 512 << 10;

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($(#[$doc])* $name,)+
        }

        impl Kind {
            #[inline(always)]
            pub fn of(header: &Header) -> Option<Self> {
                [$(Self::$name),+].get(usize::from(header.kind)).copied()
            }
        }
    };
}

kinds! {
    /// `key` is the envelope and `size` the length of the message.
    Open,
    /// The same, with a longer eager part.
    OpenLong,
    /// The same, with no eager part.
    OpenBare,
    /// Continues the eager part of the sender's latest message.
    More,
    /// Asks the send `token` for its bytes up to `size`, to be addressed to the receive `key[0]`.
    Clear,
    /// Continues the receive `token`.
    Rest,
    /// The receiver is over its budget for unexpected messages: open with `OpenBare` from now on.
    Throttle,
    /// Ends a `Throttle`.
    Resume,
    /// Cancels the message with this `token`, unless it has been matched.
    Retract,
    /// The send `token` is cancelled.
    Retracted,
    /// All or part of an active message: see [`super::active`].
    Letter,
    /// The communicator with the context `key[0]` is revoked.
    Revoke,
}

impl Kind {
    /// The length of the eager part of a message of `size` bytes that opens with this kind.
    #[inline(always)]
    pub fn eager(self, size: usize) -> usize {
        match self {
            Self::Open => size.min(EAGER),
            Self::OpenLong => size.min(LONG_EAGER),
            _ => 0,
        }
    }

    #[inline(always)]
    pub fn header(self, token: Slot) -> Header {
        Header { kind: self as u8, token, ..Header::default() }
    }
}
