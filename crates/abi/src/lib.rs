//! The C and Fortran entry points, for every ABI. `docs/design/bindings.md` explains how they are made.

mod address;
mod api;
mod callback;
mod caller;
pub mod fortran;
pub mod library;
mod object;
mod place;
mod raise;
mod status;
mod table;
mod text;
mod value;

include!(concat!(env!("OUT_DIR"), "/constants.rs"));

/// All that a chapter's typed functions need.
pub mod prelude {
    pub use std::sync::Arc;

    pub use rankwire_core::handle::{Handle, Kind};
    pub use rankwire_core::info::Info;
    pub use rankwire_core::{Class, Error, Rank, Result, Tag, ensure, error};

    pub use crate::address::Address;
    pub use crate::callback::Callback;
    pub use crate::caller::Caller;
    pub use crate::object::{Lent, Object, Owned, lend, lookup, publish};
    pub use crate::place::{Array, InOut, Out};
    pub use crate::status::{Field, StatusRef, Statuses};
    pub use crate::table::Table;
    pub use crate::text::{StringLists, Strings, TextOut};
    pub use crate::value::{Decode, Encode, OrUndefined, Value};
    pub use crate::{Domain, Limit, constants, enumeration, handles, object};
}

/// One generated function for each procedure.
///
/// # Safety
/// The arguments must be what the MPI standard demands of that caller: pointers valid for as long and as far as the
/// procedure uses them. `Value`, `Place` and `Text` are made only here, and all their accesses rest on this.
#[allow(clippy::all, clippy::undocumented_unsafe_blocks, unsafe_op_in_unsafe_fn, unused_parens, unused_variables)]
pub mod shims {
    use crate::place::Place;
    use crate::prelude::*;
    use crate::raise::raise;
    use crate::text::Text;
    use crate::value::{Parameter, Width};

    include!(concat!(env!("OUT_DIR"), "/shims.rs"));
}
