//! Communicators.

use std::ops::Deref;

use rankwire_core::comm::Comm;
use rankwire_core::group::{Group, Likeness};
use rankwire_core::hardware::{self, Resource};
use rankwire_core::request::Request;
use rankwire_core::{dynamic, runtime};
use rankwire_os::topology::Level;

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
        rankwire_core::engine::stall::set_directory(|context| Self::table().find(|comm| comm.context() == context));
    }
}

#[inline(always)]
pub fn comm_size(comm: &Comm) -> u32 {
    comm.size()
}

#[inline(always)]
pub fn comm_rank(comm: &Comm) -> Rank {
    comm.rank()
}

pub fn comm_group(comm: &Comm) -> Group {
    comm.group().clone()
}

pub fn comm_test_inter(comm: &Comm) -> bool {
    comm.is_inter()
}

pub fn comm_remote_size(comm: &Comm) -> Result<u32> {
    comm.check_inter().map(Group::size)
}

pub fn comm_remote_group(comm: &Comm) -> Result<Group> {
    comm.check_inter().cloned()
}

pub fn comm_compare(comm1: &Comm, comm2: &Comm) -> Likeness {
    comm1.compare(comm2)
}

pub fn comm_get_name(comm: Option<&Comm>, comm_name: TextOut) -> Result<usize> {
    comm_name.set(&comm.map_or_else(|| "MPI_COMM_NULL".into(), Comm::name))
}

pub fn comm_set_name(comm: &Comm, comm_name: String) {
    comm.set_name(comm_name.trim_end_matches(' '));
}

pub fn comm_get_info(comm: &Comm) -> Arc<Info> {
    Arc::new(comm.hints().to_info())
}

pub fn comm_set_info(comm: &Comm, info: Option<&Info>) {
    hinted(comm, info);
}

pub(crate) fn hinted<C: Deref<Target = Comm>>(comm: C, info: Option<&Info>) -> C {
    if let Some(info) = info {
        comm.hints().update(info);
    }
    comm
}

pub fn comm_dup(comm: &Arc<Comm>) -> Result<Handle> {
    comm_dup_with_info(comm, None)
}

pub fn comm_dup_with_info(comm: &Arc<Comm>, info: Option<&Info>) -> Result<Handle> {
    with_attributes_of(comm, hinted(comm.duplicate()?, info))
}

pub fn comm_idup(comm: &Arc<Comm>) -> Result<(Handle, Request)> {
    comm_idup_with_info(comm, None)
}

pub fn comm_idup_with_info(comm: &Arc<Comm>, info: Option<&Info>) -> Result<(Handle, Request)> {
    let (duplicate, request) = comm.start_duplicate()?;
    match with_attributes_of(comm, hinted(duplicate, info)) {
        Ok(handle) => Ok((handle, request)),
        Err(error) => {
            // The other members still need this one's part in the operation.
            request.free()?;
            Err(error)
        }
    }
}

fn with_attributes_of(original: &Comm, duplicate: Arc<Comm>) -> Result<Handle> {
    if let Err(error) = original.attributes().copy_to(original.handle(), duplicate.attributes()) {
        // The failed copy is the error to report, whatever deleting the earlier ones gives.
        let _ = duplicate.attributes().clear(lend(&duplicate)?.handle());
        return Err(error);
    }
    publish(duplicate)
}

pub fn comm_create(comm: &Arc<Comm>, group: &Group) -> Result<Option<Arc<Comm>>> {
    comm.create(group)
}

pub fn comm_create_group(comm: &Comm, group: &Group, tag: Tag) -> Result<Option<Arc<Comm>>> {
    comm.create_among(group, tag)
}

pub fn comm_split(comm: &Arc<Comm>, color: OrUndefined<u32>, key: i32) -> Result<Option<Arc<Comm>>> {
    comm.split(color.0, key)
}

const RESOURCE_KEY: &str = "mpi_hw_resource_type";

pub fn comm_split_type(comm: &Arc<Comm>, split_type: i32, key: i32, info: Option<&Info>) -> Result<Option<Arc<Comm>>> {
    let hint = |key| info.and_then(|info| info.get(key));
    let by = |resource: Option<Resource>| match resource {
        Some(resource) => comm.split_by_resource(resource, key),
        None => comm.split(None, key),
    };
    let part = match (split_type, hint("mpi_pset_name")) {
        (constants::UNDEFINED, _) => by(None)?,
        (constants::COMM_TYPE_RESOURCE_GUIDED, Some(name)) => comm.split_by_process_set(&name, key)?,
        (constants::COMM_TYPE_HW_GUIDED | constants::COMM_TYPE_RESOURCE_GUIDED, _) => {
            by(hint(RESOURCE_KEY).and_then(|name| Resource::from_name(&name)))?
        }
        (constants::COMM_TYPE_HW_UNGUIDED, _) => comm.split_by_hardware(key)?.map(|(part, resource)| {
            if let Some(info) = info {
                info.set(RESOURCE_KEY, resource.name());
            }
            part
        }),
        _ => by(Some(fixed_resource(split_type)?))?,
    };
    Ok(part.map(|part| hinted(part, info)))
}

/// The resource of `MPI_COMM_TYPE_SHARED` or of one of Open MPI's own split types.
fn fixed_resource(split_type: i32) -> Result<Resource> {
    use constants::*;
    Ok(match split_type {
        COMM_TYPE_SHARED | COMM_TYPE_BOARD | COMM_TYPE_HOST | COMM_TYPE_CU | COMM_TYPE_CLUSTER => Resource::Node,
        COMM_TYPE_SOCKET => Resource::Cpus(Level::Package),
        COMM_TYPE_NUMA => Resource::Cpus(Level::Numa),
        COMM_TYPE_L3CACHE => Resource::Cpus(Level::L3),
        COMM_TYPE_L2CACHE => Resource::Cpus(Level::L2),
        COMM_TYPE_L1CACHE => Resource::Cpus(Level::L1),
        COMM_TYPE_CORE => Resource::Cpus(Level::Core),
        COMM_TYPE_HWTHREAD => Resource::Cpus(Level::Thread),
        _ => return Err(error!(Arg, "split_type is none of the MPI_COMM_TYPE_ constants")),
    })
}

pub fn get_hw_resource_info() -> Arc<Info> {
    Arc::new(hardware::describe())
}

pub fn intercomm_create(
    local_comm: &Arc<Comm>,
    local_leader: i32,
    peer_comm: Result<&Comm>,
    remote_leader: i32,
    tag: Result<Tag>,
) -> Result<Arc<Comm>> {
    local_comm.bridge(local_leader, || Ok((peer_comm?, remote_leader, tag?)))
}

pub fn intercomm_merge(intercomm: &Arc<Comm>, high: bool) -> Result<Arc<Comm>> {
    intercomm.merge(high)
}

pub fn comm_free(comm: Owned<Comm>) -> Result<()> {
    retire(&comm)?;
    comm.free()
}

/// What must happen while the communicator still has its handle.
pub(crate) fn retire(comm: &Arc<Comm>) -> Result<()> {
    let predefined = [handles::COMM_WORLD, handles::COMM_SELF].contains(&comm.handle());
    ensure!(!predefined, Comm, "a predefined communicator cannot be freed");
    comm.attributes().clear(comm.handle())?;
    comm.detach_send_buffer();
    crate::raise::bequests().insert(comm.handle().0, comm.errhandler().get());
    dynamic::forget_parent(comm);
    Ok(())
}
