//! Fault tolerance: the `MPIX_` procedures of ULFM.

use rankwire_core::comm::Comm;
use rankwire_core::group::Group;
use rankwire_core::request::Request;

use crate::prelude::*;

pub fn comm_revoke(comm: &Comm) {
    comm.revoke();
}

pub fn comm_is_revoked(comm: &Comm) -> bool {
    comm.is_revoked()
}

pub fn comm_get_failed(comm: &Comm) -> Group {
    comm.failed()
}

pub fn comm_ack_failed(comm: &Comm, num_to_ack: usize) -> usize {
    comm.acknowledge_failures(num_to_ack)
}

pub fn comm_failure_ack(comm: &Comm) {
    comm.acknowledge_failures(usize::MAX);
}

pub fn comm_failure_get_acked(comm: &Comm) -> Group {
    comm.acknowledged_failures()
}

pub fn comm_agree(comm: &Arc<Comm>, flag: InOut<i32>) -> Result<()> {
    comm.agree(flag.get()?, |agreed| flag.set(agreed))
}

pub fn comm_iagree(comm: &Arc<Comm>, flag: InOut<i32>) -> Result<Request> {
    comm.start_agree(flag.get()?, move |agreed| flag.set(agreed))
}

pub fn comm_shrink(comm: &Arc<Comm>) -> Arc<Comm> {
    comm.shrink()
}

pub fn comm_ishrink(comm: &Arc<Comm>, newcomm: Out<Option<Arc<Comm>>>) -> Result<Request> {
    newcomm.set(None)?;
    comm.start_shrink(move |shrunk| newcomm.set(Some(shrunk)))
}
