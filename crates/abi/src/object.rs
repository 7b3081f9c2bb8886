//! Handles as arguments and results.

use std::ops::Deref;

use crate::place::Place;
use crate::prelude::*;

/// A core type that programs know by handles.
pub trait Object: Send + Sync + Sized + 'static {
    const KIND: Kind;

    fn table() -> &'static Table<Self>;

    /// The object of a predefined handle. It is asked about any handle that is not in the table.
    fn predefined(_handle: Handle) -> Result<Option<&'static Arc<Self>>> {
        Ok(None)
    }

    /// The handle of a predefined object.
    fn predefined_handle(object: &Arc<Self>) -> Option<Handle> {
        let null = null_handle(Self::KIND).0;
        let is_it = |&handle: &Handle| matches!(Self::predefined(handle), Ok(Some(it)) if Arc::ptr_eq(it, object));
        (null + 1..null + predefined_span(Self::KIND)).map(Handle).find(is_it)
    }

    /// Called when the object gets its handle.
    fn named(&self, _handle: Handle) {}
}

/// The required part of an `impl Object`, given the [`Kind`].
#[macro_export]
macro_rules! object {
    ($kind:ident) => {
        $crate::object!($kind, $kind);
    };
    ($kind:ident, $type:ty) => {
        const KIND: Kind = Kind::$kind;

        #[inline(always)]
        fn table() -> &'static Table<Self> {
            static TABLE: Table<$type> = Table::empty();
            &TABLE
        }
    };
}

#[inline(always)]
pub(crate) const fn null_handle(kind: Kind) -> Handle {
    match kind {
        Kind::Comm => handles::COMM_NULL,
        Kind::Group => handles::GROUP_NULL,
        Kind::Datatype => handles::DATATYPE_NULL,
        Kind::Op => handles::OP_NULL,
        Kind::Errhandler => handles::ERRHANDLER_NULL,
        Kind::Info => handles::INFO_NULL,
        Kind::Win => handles::WIN_NULL,
        Kind::File => handles::FILE_NULL,
        Kind::Session => handles::SESSION_NULL,
        Kind::Request => handles::REQUEST_NULL,
        Kind::Message => handles::MESSAGE_NULL,
        Kind::Keyval => Handle(constants::KEYVAL_INVALID as u32),
    }
}

/// How many values, from the null handle on, hold the predefined handles of a kind.
const fn predefined_span(kind: Kind) -> u32 {
    match kind {
        Kind::Datatype => 0x100,
        Kind::Op => 0x20,
        Kind::Errhandler => 4,
        Kind::Comm => 3,
        _ => 2,
    }
}

/// The domain in which handles of a kind are translated.
pub(crate) fn domain(kind: Kind) -> Domain {
    match kind {
        Kind::Comm => Domain::Comm,
        Kind::Group => Domain::Group,
        Kind::Datatype => Domain::Datatype,
        Kind::Op => Domain::Op,
        Kind::Errhandler => Domain::Errhandler,
        Kind::Info => Domain::Info,
        Kind::Win => Domain::Win,
        Kind::File => Domain::File,
        Kind::Session => Domain::Session,
        Kind::Request => Domain::Request,
        Kind::Message => Domain::Message,
        Kind::Keyval => Domain::Keyval,
    }
}

#[cold]
fn bad_handle(kind: Kind, problem: &str) -> Error {
    let class = match kind {
        Kind::Comm => Class::Comm,
        Kind::Group => Class::Group,
        Kind::Datatype => Class::Type,
        Kind::Op => Class::Op,
        Kind::Errhandler => Class::Errhandler,
        Kind::Info => Class::Info,
        Kind::Win => Class::Win,
        Kind::File => Class::File,
        Kind::Session => Class::Session,
        Kind::Request | Kind::Message => Class::Request,
        Kind::Keyval => Class::Keyval,
    };
    Error::new(class, format_args!("the {} {problem}", kind.noun()))
}

#[cold]
pub(crate) fn not_found(kind: Kind, handle: Handle) -> Error {
    let problem = match handle.index(kind) {
        _ if handle == null_handle(kind) => "is the null handle",
        Some(_) => "has been freed",
        None => "is not a valid handle",
    };
    bad_handle(kind, problem)
}

/// The reference is good until the handle is freed: clone the `Arc` to keep the object beyond the call.
#[inline(always)]
pub fn lookup<T: Object>(handle: Handle) -> Result<&'static Arc<T>> {
    let found = match handle.index(T::KIND) {
        Some(index) => T::table().get(index),
        None => T::predefined(handle)?,
    };
    found.ok_or_else(|| not_found(T::KIND, handle))
}

/// The object's handle, which the program has to free once more than before.
pub fn publish<T: Object>(object: Arc<T>) -> Result<Handle> {
    if let Some(handle) = T::predefined_handle(&object) {
        return Ok(handle);
    }
    let index = T::table().acquire(&object, |index| object.named(Handle::new(T::KIND, index)));
    index.map(|index| Handle::new(T::KIND, index)).ok_or_else(|| error!(NoMem, "there are no more handles"))
}

/// A handle that stays valid during a callback, even if the program has freed its own.
pub struct Lent<T: Object>(Handle, Arc<T>);

pub fn lend<T: Object>(object: &Arc<T>) -> Result<Lent<T>> {
    Ok(Lent(publish(object.clone())?, object.clone()))
}

impl<T: Object> Lent<T> {
    pub fn handle(&self) -> Handle {
        self.0
    }
}

impl<T: Object> Drop for Lent<T> {
    fn drop(&mut self) {
        if self.0.index(T::KIND).is_some() {
            T::table().release(self.1.clone());
        }
    }
}

impl<T: Object> Decode for &Arc<T> {
    #[inline(always)]
    fn decode(value: Value) -> Result<Self> {
        lookup(value.handle())
    }
}

impl<T: Object> Decode for &T {
    #[inline(always)]
    fn decode(value: Value) -> Result<Self> {
        lookup(value.handle()).map(|object| &**object)
    }
}

impl<T: Object> Decode for Arc<T> {
    fn decode(value: Value) -> Result<Self> {
        lookup(value.handle()).cloned()
    }
}

impl<T: Object> Decode for Option<&Arc<T>> {
    #[inline(always)]
    fn decode(value: Value) -> Result<Self> {
        (value.handle() != null_handle(T::KIND)).then(|| lookup(value.handle())).transpose()
    }
}

impl<T: Object> Decode for Option<&T> {
    #[inline(always)]
    fn decode(value: Value) -> Result<Self> {
        Ok(Option::<&Arc<T>>::decode(value)?.map(|object| &**object))
    }
}

impl<T: Object> Encode for Arc<T> {
    fn encode(self) -> Result<i64> {
        publish(self)?.encode()
    }
}

impl<T: Object> Encode for Option<Arc<T>> {
    fn encode(self) -> Result<i64> {
        self.map_or(null_handle(T::KIND).encode(), Arc::encode)
    }
}

/// A handle that the call may free.
pub struct Owned<T> {
    place: Place,
    handle: Handle,
    object: Arc<T>,
}

impl<T: Object> Decode<Place> for Owned<T> {
    fn decode(place: Place) -> Result<Self> {
        let handle = place.read(0)?.handle();
        Ok(Self { place, handle, object: lookup::<T>(handle)?.clone() })
    }
}

impl<T> Deref for Owned<T> {
    type Target = Arc<T>;

    fn deref(&self) -> &Arc<T> {
        &self.object
    }
}

impl<T: Object> Owned<T> {
    pub fn handle(&self) -> Handle {
        self.handle
    }

    pub fn is_predefined(&self) -> bool {
        self.handle.index(T::KIND).is_none()
    }

    /// Whether freeing it leaves the program with no handle to the object. Never true of a predefined one.
    pub fn is_last(&self) -> bool {
        T::table().references(&self.object) == 1
    }

    pub fn free(self) -> Result<()> {
        if self.is_predefined() {
            return Err(bad_handle(T::KIND, "is predefined and cannot be freed"));
        }
        self.release()
    }

    /// Like `free`, for kinds whose predefined handles may be freed, to no effect.
    pub fn release(self) -> Result<()> {
        T::table().release(self.object);
        self.place.write(0, null_handle(T::KIND))
    }
}
