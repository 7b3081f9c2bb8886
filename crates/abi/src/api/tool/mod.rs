//! The tool interface: its own initialisation, handles and enumerations.

pub mod category;
pub mod control;
pub mod event;
pub mod performance;

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rankwire_core::comm::Comm;
use rankwire_core::runtime::ThreadLevel;

use crate::place::Place;
use crate::prelude::*;
use crate::value::{Parameter, Width};

/// Up to this are the null handles, `MPI_T_PVAR_ALL_HANDLES` and the enumerations.
const RESERVED: usize = 16;

struct Interface {
    users: usize,
    /// A number is never used again, so a stale handle is always an error.
    last_handle: usize,
    objects: BTreeMap<usize, Arc<dyn Any + Send + Sync>>,
}

static INTERFACE: Mutex<Interface> =
    Mutex::new(Interface { users: 0, last_handle: RESERVED, objects: BTreeMap::new() });

impl Interface {
    fn number(&mut self) -> usize {
        self.last_handle += 1;
        self.last_handle
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn interface() -> Result<MutexGuard<'static, Interface>> {
    Some(locked(&INTERFACE)).filter(|it| it.users != 0).ok_or_else(|| error!(ToolNotInitialized, "no tool has begun"))
}

/// Gives a handle to an object, which is told its number.
fn issue<T: Any + Send + Sync>(make: impl FnOnce(usize) -> T) -> Result<usize> {
    let mut interface = interface()?;
    let handle = interface.number();
    interface.objects.insert(handle, Arc::new(make(handle)));
    Ok(handle)
}

fn find<T: Any + Send + Sync>(handle: usize) -> Result<Arc<T>> {
    let object = interface()?.objects.get(&handle).cloned();
    object.and_then(|it| it.downcast().ok()).ok_or_else(|| error!(ToolInvalidHandle, "no such handle"))
}

/// Ends a handle, and gives its object.
fn withdraw<T: Any + Send + Sync>(handle: usize) -> Result<Arc<T>> {
    let object = find(handle)?;
    interface()?.objects.remove(&handle);
    Ok(object)
}

fn nth<T>(items: impl IntoIterator<Item = T>, index: i32) -> Result<T> {
    interface().map(drop)?;
    let item = usize::try_from(index).ok().and_then(|index| items.into_iter().nth(index));
    item.ok_or_else(|| error!(ToolInvalidIndex, "the index is {index}"))
}

fn counted(count: usize) -> Result<usize> {
    interface().map(|_| count)
}

fn named(name: Result<String>, position: impl FnOnce(&str) -> Option<usize>) -> Result<usize> {
    interface().map(drop)?;
    position(&valid(name)?).ok_or_else(|| error!(ToolInvalidName, "no such name"))
}

/// The tool interface has one class for all bad arguments.
fn valid<T>(argument: Result<T>) -> Result<T> {
    argument.map_err(|cause| error!(ToolInvalid, "{cause}"))
}

/// The room for a string, which may be missing.
type Length = Option<InOut<usize>>;

fn describe(room: TextOut, length: Length, text: &str) -> Result<()> {
    valid(room.set_sized(text, length))
}

/// The communicator whose handle is at an address.
fn comm_at(caller: &'static Caller, address: usize) -> Result<Arc<Comm>> {
    const HANDLE: &Parameter =
        &Parameter { name: "obj_handle", width: Width::Handle, domain: Domain::Comm, class: Class::Comm, limit: None };
    // SAFETY: for something that is bound to a communicator, the caller passes the address of a handle.
    let place = unsafe { Place::new(caller, HANDLE, address as *mut u8) };
    valid(place.read(0).and_then(Arc::decode))
}

/// A buffer that the caller made to suit a variable's or an element's type.
struct Room(*mut u8);

impl Room {
    fn at(buffer: Address) -> Result<Self> {
        ensure!(!buffer.pointer().is_null(), ToolInvalid, "the buffer is a null pointer");
        Ok(Self(buffer.pointer()))
    }

    /// # Safety
    /// The interface has told the caller to make room for these.
    unsafe fn write<T: Copy>(&self, values: &[T]) {
        // SAFETY: the caller's promise. Bytes need no alignment.
        unsafe { self.0.copy_from_nonoverlapping(values.as_ptr().cast(), size_of_val(values)) }
    }

    /// # Safety
    /// The interface has told the caller to pass such an element, and any bits are valid for its type.
    unsafe fn read<T>(&self, index: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.0.cast::<T>().add(index).read_unaligned() }
    }
}

pub fn t_init_thread(required: Result<ThreadLevel>) -> Result<ThreadLevel> {
    let level = valid(required)?;
    locked(&INTERFACE).users += 1;
    Ok(level)
}

pub fn t_finalize() -> Result<()> {
    let mut interface = interface()?;
    interface.users -= 1;
    let objects = (interface.users == 0).then(|| std::mem::take(&mut interface.objects));
    // Ending a probe or a subscription takes the channels' locks.
    drop(interface);
    drop(objects);
    Ok(())
}

const NO_ENUMERATION: usize = 0;
const FLAG: usize = 1;
const EVENT_ELEMENTS: usize = 2;

/// The name, and the names of the values from 0 on.
fn enumeration(handle: usize) -> Result<(&'static str, Vec<&'static str>)> {
    interface().map(drop)?;
    match handle {
        FLAG => Ok(("flag", vec!["no", "yes"])),
        EVENT_ELEMENTS => Ok(("message_elements", event::ELEMENTS.iter().map(|element| element.name).collect())),
        _ => Err(error!(ToolInvalidHandle, "no such enumeration")),
    }
}

pub fn t_enum_get_info(enumtype: usize, name: TextOut, name_len: Length) -> Result<usize> {
    let (title, items) = enumeration(enumtype)?;
    describe(name, name_len, title).map(|()| items.len())
}

pub fn t_enum_get_item(enumtype: usize, index: i32, name: TextOut, name_len: Length) -> Result<i32> {
    describe(name, name_len, nth(enumeration(enumtype)?.1, index)?).map(|()| index)
}
