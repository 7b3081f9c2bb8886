//! Communicators.

use rankwire_core::comm::Comm;
use rankwire_core::runtime;

use crate::prelude::*;

impl Object for Comm {
    object!(Comm);

    #[inline(always)]
    fn predefined(handle: Handle) -> Result<Option<&'static Arc<Self>>> {
        match handle {
            handles::COMM_WORLD => runtime::world().map(Some),
            handles::COMM_SELF => runtime::comm_self().map(Some),
            _ => Ok(None),
        }
    }

    fn named(&self, handle: Handle) {
        self.set_handle(handle);
    }
}

pub fn comm_rank(comm: &Comm) -> Rank {
    comm.rank()
}

pub fn comm_size(comm: &Comm) -> u32 {
    comm.size()
}
