//! Collective communication. Each function checks its arguments, describes the operation, and hands it to its
//! [`Form`]. A call that is refused here has not begun, so the rank can repeat it with better arguments.

mod arguments;
pub mod movement;
pub mod neighbor;
pub mod reduction;

use rankwire_core::collective::{self, Collective};
use rankwire_core::comm::Comm;
use rankwire_core::request::Request;

use crate::prelude::*;

/// Which of a collective's three procedures was called.
pub trait Form {
    type Output;

    fn carry_out(self, comm: &Arc<Comm>, operation: impl Collective) -> Result<Self::Output>;
}

pub struct Blocking;
pub struct Nonblocking;
pub struct Persistent;

impl Form for Blocking {
    type Output = ();

    #[inline(always)]
    fn carry_out(self, comm: &Arc<Comm>, operation: impl Collective) -> Result<()> {
        collective::run(comm, &operation)
    }
}

impl Form for Nonblocking {
    type Output = Request;

    #[inline(always)]
    fn carry_out(self, comm: &Arc<Comm>, operation: impl Collective) -> Result<Request> {
        collective::start(comm, operation)
    }
}

impl Form for Persistent {
    type Output = Request;

    fn carry_out(self, comm: &Arc<Comm>, operation: impl Collective) -> Result<Request> {
        collective::prepare(comm, operation)
    }
}

/// From the info argument, which must be valid although no hint in it changes anything.
impl Decode for Persistent {
    fn decode(info: Value) -> Result<Self> {
        Option::<&Info>::decode(info).map(|_| Self)
    }
}
