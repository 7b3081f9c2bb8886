//! Opening TCP connections within a job: finding a route that works, and proving who is at each end.
//!
//! A process publishes its [`Contact`]. A caller tries the likely addresses of that together, and keeps the first
//! connection on which the right process answers. Nothing here blocks. The bytes that follow the handshake are
//! neither encrypted nor signed.

mod handshake;
mod route;
mod switchboard;

pub use handshake::Identity;
pub use route::Contact;
pub use switchboard::{Outcome, Switchboard};
