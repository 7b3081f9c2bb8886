//! Attributes of communicators, datatypes and windows, and what each language sees of one that another has set.

use rankwire_core::attribute::{Attribute, Attributes, Keyval};
use rankwire_core::comm::Comm;
use rankwire_core::datatype::Datatype;
use rankwire_core::{error_codes, runtime};

use crate::prelude::*;

/// The three ways to set and read an attribute.
#[derive(Clone, Copy)]
enum Interface {
    C,
    Fortran,
    /// `MPI_ATTR_PUT` and the other Fortran procedures of MPI-1.
    OldFortran,
}

impl Interface {
    /// That of the call to which an attribute or extra state was passed.
    fn of(value: Value) -> Self {
        match value.caller.is_fortran() {
            false => Self::C,
            true if value.parameter.is_wide(value.caller) => Self::Fortran,
            true => Self::OldFortran,
        }
    }

    fn store(self, word: i64) -> Attribute {
        match self {
            Self::C => Attribute::Address(word as usize),
            Self::Fortran => Attribute::Wide(Arc::new(word as isize)),
            Self::OldFortran => Attribute::Narrow(Arc::new(word as i32)),
        }
    }
}

/// C sees an integer through a pointer.
fn view(attribute: &Attribute, caller: &Caller) -> i64 {
    match attribute {
        Attribute::Address(address) => *address as i64,
        Attribute::Wide(number) if caller.is_fortran() => **number as i64,
        Attribute::Narrow(number) if caller.is_fortran() => (**number).into(),
        Attribute::Wide(number) => Arc::as_ptr(number) as i64,
        Attribute::Narrow(number) => Arc::as_ptr(number) as i64,
    }
}

impl Decode for Attribute {
    fn decode(value: Value) -> Result<Self> {
        Ok(Interface::of(value).store(value.number))
    }
}

pub(crate) fn create_keyval(
    kind: Kind,
    copy: Option<Callback>,
    delete: Option<Callback>,
    state: Value,
) -> Result<Handle> {
    let (interface, caller, state) = (Interface::of(state), state.caller, state.number);
    let copy = move |object, key, attribute: &Attribute| match copy {
        None => Ok(None),
        Some(copy) if copy.is_dup() => Ok(Some(attribute.clone())),
        Some(copy) => {
            let seen = view(attribute, caller);
            // What is handed back unchanged may point into the attribute, so the copy shares that.
            let store = |word| if word == seen { attribute.clone() } else { interface.store(word) };
            Ok(copy.copy_attribute(kind, object, key, state, seen)?.map(store))
        }
    };
    let delete = move |object, key, attribute: &Attribute| {
        delete.map_or(Ok(()), |delete| delete.delete_attribute(kind, object, key, state, view(attribute, caller)))
    };
    Keyval::create(kind, Box::new(copy), Box::new(delete))
}

pub(crate) fn free_keyval(kind: Kind, key: InOut<Handle>) -> Result<()> {
    Keyval::find(key.get()?, kind)?.free();
    key.set(Handle(constants::KEYVAL_INVALID as u32))
}

/// Gives the caller an attribute, and says whether there is one.
pub(crate) fn give(attribute: Option<Attribute>, out: Out<i64>) -> Result<bool> {
    attribute.map_or(Ok(false), |attribute| out.set(view(&attribute, out.0.caller)).map(|()| true))
}

pub(crate) fn find(attributes: &Attributes, kind: Kind, key: Handle) -> Result<Option<Attribute>> {
    Ok(attributes.get(&*Keyval::find(key, kind)?))
}

/// A predefined attribute that is an `int`.
pub(crate) fn integer(attributes: &Attributes, value: i64) -> Attribute {
    attributes.keep(Attribute::Narrow(Arc::new(value as i32)))
}

pub fn comm_create_keyval(
    comm_copy_attr_fn: Option<Callback>,
    comm_delete_attr_fn: Option<Callback>,
    extra_state: Value,
) -> Result<Handle> {
    create_keyval(Kind::Comm, comm_copy_attr_fn, comm_delete_attr_fn, extra_state)
}

pub fn comm_free_keyval(comm_keyval: InOut<Handle>) -> Result<()> {
    free_keyval(Kind::Comm, comm_keyval)
}

pub fn comm_set_attr(comm: &Comm, comm_keyval: Handle, attribute_val: Attribute) -> Result<()> {
    comm.attributes().set(comm.handle(), Keyval::find(comm_keyval, Kind::Comm)?, attribute_val)
}

pub fn comm_delete_attr(comm: &Comm, comm_keyval: Handle) -> Result<()> {
    comm.attributes().delete(comm.handle(), &*Keyval::find(comm_keyval, Kind::Comm)?)
}

/// Every communicator answers for the predefined keys, as programs expect of duplicates of `MPI_COMM_WORLD`.
pub fn comm_get_attr(
    caller: &'static Caller,
    comm: &Comm,
    comm_keyval: Handle,
    attribute_val: Out<i64>,
) -> Result<bool> {
    /// Programs keep the pointers, even after freeing the communicator that they asked.
    static PREDEFINED: Attributes = Attributes::new();
    let value = match comm_keyval.0 as i32 {
        constants::TAG_UB => Tag::MAX.0.into(),
        constants::IO => caller.encode(Domain::Rank, constants::ANY_SOURCE.into()),
        constants::HOST => caller.encode(Domain::Rank, constants::PROC_NULL.into()),
        constants::WTIME_IS_GLOBAL => 0,
        constants::FT => rankwire_core::fault::is_enabled().into(),
        constants::APPNUM => runtime::job().app_number().into(),
        constants::UNIVERSE_SIZE => runtime::job().universe_size().into(),
        constants::LASTUSEDCODE => caller.error_code(error_codes::last_used()).into(),
        _ => return give(find(comm.attributes(), Kind::Comm, comm_keyval)?, attribute_val),
    };
    give(Some(integer(&PREDEFINED, value)), attribute_val)
}

pub fn type_create_keyval(
    type_copy_attr_fn: Option<Callback>,
    type_delete_attr_fn: Option<Callback>,
    extra_state: Value,
) -> Result<Handle> {
    create_keyval(Kind::Datatype, type_copy_attr_fn, type_delete_attr_fn, extra_state)
}

pub fn type_free_keyval(type_keyval: InOut<Handle>) -> Result<()> {
    free_keyval(Kind::Datatype, type_keyval)
}

pub fn type_set_attr(datatype: &Datatype, type_keyval: Handle, attribute_val: Attribute) -> Result<()> {
    datatype.attributes().set(datatype.handle(), Keyval::find(type_keyval, Kind::Datatype)?, attribute_val)
}

pub fn type_delete_attr(datatype: &Datatype, type_keyval: Handle) -> Result<()> {
    datatype.attributes().delete(datatype.handle(), &*Keyval::find(type_keyval, Kind::Datatype)?)
}

pub fn type_get_attr(datatype: &Datatype, type_keyval: Handle, attribute_val: Out<i64>) -> Result<bool> {
    give(find(datatype.attributes(), Kind::Datatype, type_keyval)?, attribute_val)
}

pub fn win_create_keyval(
    win_copy_attr_fn: Option<Callback>,
    win_delete_attr_fn: Option<Callback>,
    extra_state: Value,
) -> Result<Handle> {
    create_keyval(Kind::Win, win_copy_attr_fn, win_delete_attr_fn, extra_state)
}

pub fn win_free_keyval(win_keyval: InOut<Handle>) -> Result<()> {
    free_keyval(Kind::Win, win_keyval)
}
