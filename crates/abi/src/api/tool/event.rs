//! Events, their one source, and the registration of callbacks.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Mutex;

use rankwire_core::comm::Comm;
use rankwire_core::tool::event::{self, Event, EventType, Listener, Subscription, TYPES};

use super::{
    EVENT_ELEMENTS, Length, Room, comm_at, counted, describe, find, issue, locked, named, nth, valid, withdraw,
};
use crate::prelude::*;

pub(super) struct Element {
    pub name: &'static str,
    datatype: Handle,
    /// Where it lies in a copy of the event.
    bytes: std::ops::Range<usize>,
}

pub(super) const ELEMENTS: [Element; 4] = [
    Element { name: "peer", datatype: handles::INT, bytes: 0..4 },
    Element { name: "tag", datatype: handles::INT, bytes: 4..8 },
    Element { name: "bytes", datatype: handles::COUNT, bytes: 8..16 },
    Element { name: "operation", datatype: handles::UNSIGNED_LONG_LONG, bytes: 16..24 },
];

/// The name and description of each source.
const SOURCES: [(&str, &str); 1] = [("messages", "The sends and receives of this process, on a monotonic clock.")];

/// Callbacks run on a thread of the program, under no lock and one at a time, so they need no precautions.
const SAFETY: i32 = constants::T_CB_REQUIRE_NONE;
const SAFETY_LEVELS: [i32; 4] = [
    constants::T_CB_REQUIRE_NONE,
    constants::T_CB_REQUIRE_MPI_RESTRICTED,
    constants::T_CB_REQUIRE_THREAD_SAFE,
    constants::T_CB_REQUIRE_ASYNC_SIGNAL_SAFE,
];

/// An instance is good only during its callback, and there is only one at a time.
const INSTANCE: usize = 1;

thread_local! {
    static CURRENT: Cell<Option<Event>> = const { Cell::new(None) };
}

struct Registration {
    kind: &'static EventType,
    comm: Arc<Comm>,
    callbacks: Arc<Callbacks>,
    /// Made with the first callback.
    subscription: Mutex<Option<Subscription>>,
}

#[derive(Default)]
struct Callbacks {
    registration: usize,
    /// With the user's data, by the level of safety that each offers.
    events: Mutex<BTreeMap<i32, (Callback, usize)>>,
    dropped: Mutex<Option<Callback>>,
}

impl Callbacks {
    /// The standard asks for the one with the lowest level that suffices.
    fn least_safe(&self) -> Option<(Callback, usize)> {
        locked(&self.events).values().next().copied()
    }
}

impl Listener for Callbacks {
    fn event(&self, event: &Event) {
        if let Some((callback, data)) = self.least_safe() {
            CURRENT.set(Some(*event));
            callback.event(INSTANCE, self.registration, SAFETY, data);
            CURRENT.set(None);
        }
    }

    fn dropped(&self, count: u64) {
        let (handler, data) = (*locked(&self.dropped), self.least_safe().map_or(0, |(_, data)| data));
        handler.inspect(|handler| handler.events_dropped(count as i64, self.registration, 0, SAFETY, data));
    }
}

fn current(instance: usize) -> Result<Event> {
    super::interface().map(drop)?;
    CURRENT.get().filter(|_| instance == INSTANCE).ok_or_else(|| error!(ToolInvalidHandle, "no such event"))
}

/// The bytes of the [`ELEMENTS`].
fn copy_of(caller: &Caller, event: Event) -> Vec<u8> {
    let peer = event.peer.map_or(constants::ANY_SOURCE.into(), |rank| rank.0.into());
    let tag = event.tag.map_or(constants::ANY_TAG.into(), |tag| tag.0.into());
    let [peer, tag] = [caller.encode(Domain::Rank, peer), caller.encode(Domain::Tag, tag)].map(|it| it as i32);
    [&peer.to_ne_bytes()[..], &tag.to_ne_bytes(), &event.bytes.to_ne_bytes(), &event.operation.to_ne_bytes()].concat()
}

/// No hint is understood, so every info object that is asked for is empty.
fn no_hints(info: Option<Out<Arc<Info>>>) -> Result<()> {
    info.map_or(Ok(()), |info| info.set(Arc::new(Info::new())))
}

fn registration_at(handle: usize, safety: i32) -> Result<Arc<Registration>> {
    let registration = find(handle)?;
    ensure!(SAFETY_LEVELS.contains(&safety), ToolInvalid, "no such level of safety");
    Ok(registration)
}

pub fn t_source_get_num() -> Result<usize> {
    counted(SOURCES.len())
}

pub fn t_source_get_info(
    source_index: i32,
    name: TextOut,
    name_len: Length,
    desc: TextOut,
    desc_len: Length,
    info: Option<Out<Arc<Info>>>,
) -> Result<(i32, i64, i64)> {
    let (title, description) = nth(SOURCES, source_index)?;
    describe(name, name_len, title)?;
    describe(desc, desc_len, description)?;
    no_hints(info).map(|()| (constants::T_SOURCE_ORDERED, 1_000_000_000, i64::MAX))
}

pub fn t_source_get_timestamp(source_index: i32) -> Result<u64> {
    nth(SOURCES, source_index).map(|_| event::now())
}

pub fn t_event_get_num() -> Result<usize> {
    counted(TYPES.len())
}

pub fn t_event_get_index(name: Result<String>) -> Result<usize> {
    named(name, |name| TYPES.iter().position(|kind| kind.name == name))
}

pub fn t_event_get_info(
    event_index: i32,
    name: TextOut,
    name_len: Length,
    array_of_datatypes: Array<Handle>,
    array_of_displacements: Array<usize>,
    num_elements: Length,
    info: Option<Out<Arc<Info>>>,
    desc: TextOut,
    desc_len: Length,
) -> Result<(i32, usize, i32)> {
    let kind = nth(TYPES, event_index)?;
    describe(name, name_len, kind.name)?;
    describe(desc, desc_len, kind.description)?;
    if let Some(room) = num_elements {
        if !array_of_datatypes.is_null() {
            array_of_datatypes.fill(ELEMENTS.iter().take(valid(room.get())?).map(|element| element.datatype))?;
        }
        if !array_of_displacements.is_null() {
            array_of_displacements.fill(ELEMENTS.iter().take(valid(room.get())?).map(|element| element.bytes.start))?;
        }
        room.set(ELEMENTS.len())?;
    }
    no_hints(info).map(|()| (constants::T_VERBOSITY_USER_BASIC, EVENT_ELEMENTS, constants::T_BIND_MPI_COMM))
}

pub fn t_event_handle_alloc(caller: &'static Caller, event_index: i32, obj_handle: usize) -> Result<usize> {
    let (kind, comm) = (nth(TYPES, event_index)?, comm_at(caller, obj_handle)?);
    issue(|registration| {
        let callbacks = Arc::new(Callbacks { registration, ..Callbacks::default() });
        Registration { kind, comm, callbacks, subscription: Mutex::default() }
    })
}

pub fn t_event_handle_free(
    event_registration: usize,
    user_data: usize,
    free_cb_function: Option<Callback>,
) -> Result<()> {
    let subscription = locked(&withdraw::<Registration>(event_registration)?.subscription).take();
    let last = move || free_cb_function.map_or((), |it| it.event_freed(event_registration, SAFETY, user_data));
    subscription.map_or_else(last, |subscription| subscription.end(last));
    Ok(())
}

pub fn t_event_handle_set_info(event_registration: usize, info: Result<Option<&Info>>) -> Result<()> {
    find::<Registration>(event_registration).and(valid(info)).map(drop)
}

pub fn t_event_handle_get_info(event_registration: usize, info_used: Option<Out<Arc<Info>>>) -> Result<()> {
    find::<Registration>(event_registration).and_then(|_| no_hints(info_used))
}

pub fn t_event_register_callback(
    event_registration: usize,
    cb_safety: i32,
    user_data: usize,
    event_cb_function: Option<Callback>,
) -> Result<()> {
    let Registration { kind, comm, callbacks, subscription } = &*registration_at(event_registration, cb_safety)?;
    match event_cb_function {
        Some(callback) => locked(&callbacks.events).insert(cb_safety, (callback, user_data)),
        None => locked(&callbacks.events).remove(&cb_safety),
    };
    locked(subscription).get_or_insert_with(|| Subscription::new(kind, comm, callbacks.clone()));
    Ok(())
}

pub fn t_event_callback_set_info(event_registration: usize, cb_safety: i32, info: Result<Option<&Info>>) -> Result<()> {
    registration_at(event_registration, cb_safety).and(valid(info)).map(drop)
}

pub fn t_event_callback_get_info(
    event_registration: usize,
    cb_safety: i32,
    info_used: Option<Out<Arc<Info>>>,
) -> Result<()> {
    registration_at(event_registration, cb_safety).and_then(|_| no_hints(info_used))
}

pub fn t_event_set_dropped_handler(event_registration: usize, dropped_cb_function: Option<Callback>) -> Result<()> {
    *locked(&find::<Registration>(event_registration)?.callbacks.dropped) = dropped_cb_function;
    Ok(())
}

pub fn t_event_read(caller: &'static Caller, event_instance: usize, element_index: i32, buffer: Address) -> Result<()> {
    let (copy, element) = (copy_of(caller, current(event_instance)?), nth(ELEMENTS, element_index)?);
    // SAFETY: the caller was told the element's type.
    Room::at(buffer).map(|room| unsafe { room.write(&copy[element.bytes]) })
}

pub fn t_event_copy(caller: &'static Caller, event_instance: usize, buffer: Address) -> Result<()> {
    let copy = copy_of(caller, current(event_instance)?);
    // SAFETY: the caller was told the elements' types and places.
    Room::at(buffer).map(|room| unsafe { room.write(&copy) })
}

pub fn t_event_get_timestamp(event_instance: usize) -> Result<u64> {
    current(event_instance).map(|event| event.time)
}

pub fn t_event_get_source(event_instance: usize) -> Result<i32> {
    current(event_instance).map(|_| 0)
}
