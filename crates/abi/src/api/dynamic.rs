//! Spawning processes, and connecting jobs.

use std::ffi::OsString;
use std::os::fd::BorrowedFd;

use rankwire_core::comm::Comm;
use rankwire_core::dynamic::{self, names, port};

use super::comm::retire;
use crate::prelude::*;

pub fn comm_spawn(
    command: Result<OsString>,
    argv: Strings,
    maxprocs: i32,
    info: Result<Option<&Info>>,
    root: i32,
    comm: &Arc<Comm>,
    array_of_errcodes: Array<i32>,
) -> Result<Arc<Comm>> {
    let mut asked = 0;
    let children = comm.spawn(root, || {
        asked = maxprocs.max(0) as usize;
        Ok(vec![dynamic::program(command?, argv.until_end(), maxprocs, info?)?])
    });
    with_codes(children, asked, array_of_errcodes)
}

pub fn comm_spawn_multiple(
    count: Result<usize>,
    array_of_commands: Strings,
    array_of_argv: StringLists,
    array_of_maxprocs: Array<i32>,
    array_of_info: Array<Option<&Info>>,
    root: i32,
    comm: &Arc<Comm>,
    array_of_errcodes: Array<i32>,
) -> Result<Arc<Comm>> {
    let mut asked = 0;
    let children = comm.spawn(root, || {
        let count = count?;
        let programs = array_of_commands.take(count)?.into_iter().enumerate().map(|(index, command)| {
            let maxprocs = array_of_maxprocs.get(index)?;
            asked += maxprocs.max(0) as usize;
            dynamic::program(command, array_of_argv.list(index, count), maxprocs, array_of_info.get(index)?)
        });
        programs.collect()
    });
    with_codes(children, asked, array_of_errcodes)
}

/// Writes one code for each process. After a failure only the root knows how many were `asked` for.
fn with_codes(children: Result<Arc<Comm>>, asked: usize, codes: Array<i32>) -> Result<Arc<Comm>> {
    if !codes.is_ignored() && !codes.is_null() {
        let (code, count) = match &children {
            Ok(children) => (constants::SUCCESS, children.peer_count() as usize),
            Err(error) => (error.code(), if error.class() == Class::Spawn { asked } else { 0 }),
        };
        codes.fill(std::iter::repeat_n(code, count))?;
    }
    children
}

/// Always the same handle, which one `MPI_Comm_free` frees.
pub fn comm_get_parent() -> Result<Handle> {
    static NAMING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = NAMING.lock();
    match dynamic::parent()? {
        None => Ok(handles::COMM_NULL),
        Some(parent) if parent.handle() == Handle(0) => publish(parent),
        Some(parent) => Ok(parent.handle()),
    }
}

pub fn open_port(port_name: TextOut) -> Result<()> {
    ensure!(!port_name.is_null(), Arg, "port_name is a null pointer");
    port_name.set(&port::open()?).map(drop)
}

pub fn close_port(port_name: String) -> Result<()> {
    port::close(&port_name)
}

pub fn comm_accept(
    port_name: Result<String>,
    info: Result<Option<&Info>>,
    root: i32,
    comm: &Arc<Comm>,
) -> Result<Arc<Comm>> {
    comm.accept(root, port_name, info)
}

pub fn comm_connect(
    port_name: Result<String>,
    info: Result<Option<&Info>>,
    root: i32,
    comm: &Arc<Comm>,
) -> Result<Arc<Comm>> {
    comm.connect(root, port_name, info)
}

pub fn comm_join(fd: i32) -> Result<Arc<Comm>> {
    ensure!(fd >= 0, Arg, "{fd} is not a file descriptor");
    // SAFETY: the standard has the program keep the socket open during the call.
    Comm::join(unsafe { BorrowedFd::borrow_raw(fd) })
}

pub fn comm_disconnect(comm: Owned<Comm>) -> Result<()> {
    retire(&comm)?;
    comm.disconnect()?;
    comm.free()
}

pub fn publish_name(service_name: String, port_name: String) -> Result<()> {
    names::publish(&service_name, &port_name)
}

pub fn unpublish_name(service_name: String, port_name: String) -> Result<()> {
    names::unpublish(&service_name, &port_name)
}

pub fn lookup_name(service_name: String, port_name: TextOut) -> Result<()> {
    port_name.set(&names::look_up(&service_name)?).map(drop)
}
