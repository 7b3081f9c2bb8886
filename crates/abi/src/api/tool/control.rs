//! Control variables.

use std::ffi::CStr;

use rankwire_core::tool::control::{Control, Value};

use super::{FLAG, Length, NO_ENUMERATION, Room, counted, describe, find, issue, named, nth, valid, withdraw};
use crate::prelude::*;

/// The least room that a handle promises for text, so that longer text can be written than is there.
const TEXT_ROOM: usize = 1024;

struct Access {
    control: Control,
    count: usize,
}

pub fn t_cvar_get_num() -> Result<usize> {
    counted(Control::all().len())
}

pub fn t_cvar_get_index(name: Result<String>) -> Result<usize> {
    named(name, Control::position)
}

pub fn t_cvar_get_info(
    cvar_index: i32,
    name: TextOut,
    name_len: Length,
    desc: TextOut,
    desc_len: Length,
) -> Result<(i32, Handle, usize, i32, i32)> {
    let control = nth(Control::all(), cvar_index)?;
    describe(name, name_len, &control.0.name())?;
    describe(desc, desc_len, control.0.help())?;
    let (datatype, enumeration) = match control.read() {
        Value::Flag(_) => (handles::INT, FLAG),
        Value::Number(_) => (handles::UNSIGNED, NO_ENUMERATION),
        Value::Bytes(_) => (handles::UNSIGNED_LONG_LONG, NO_ENUMERATION),
        Value::Seconds(_) => (handles::DOUBLE, NO_ENUMERATION),
        Value::Text(_) => (handles::CHAR, NO_ENUMERATION),
    };
    let scope = if Control::is_writable() { constants::T_SCOPE_LOCAL } else { constants::T_SCOPE_READONLY };
    Ok((constants::T_VERBOSITY_USER_BASIC, datatype, enumeration, constants::T_BIND_NO_OBJECT, scope))
}

pub fn t_cvar_handle_alloc(cvar_index: i32) -> Result<(usize, usize)> {
    let control = nth(Control::all(), cvar_index)?;
    let count = if let Value::Text(text) = control.read() { TEXT_ROOM.max(text.len() + 1) } else { 1 };
    Ok((issue(|_| Access { control, count })?, count))
}

pub fn t_cvar_handle_free(handle: Result<InOut<usize>>) -> Result<()> {
    let handle = valid(handle)?;
    withdraw::<Access>(valid(handle.get())?)?;
    handle.set(0)
}

pub fn t_cvar_read(handle: usize, buf: Address) -> Result<()> {
    let (access, room) = (find::<Access>(handle)?, Room::at(buf)?);
    // SAFETY: these are the types and the count that the caller was told.
    unsafe {
        match access.control.read() {
            Value::Flag(flag) => room.write(&[i32::from(flag)]),
            Value::Number(number) => room.write(&[number]),
            Value::Bytes(bytes) => room.write(&[bytes]),
            Value::Seconds(seconds) => room.write(&[seconds]),
            Value::Text(text) => room.write(&text.bytes().take(access.count - 1).chain([0]).collect::<Vec<_>>()),
        }
    }
    Ok(())
}

pub fn t_cvar_write(handle: usize, buf: Address) -> Result<()> {
    let (access, room) = (find::<Access>(handle)?, Room::at(buf)?);
    // SAFETY: these are the types that the caller was told.
    let value = unsafe {
        match access.control.read() {
            Value::Flag(_) => Value::Flag(room.read::<i32>(0) != 0),
            Value::Number(_) => Value::Number(room.read(0)),
            Value::Bytes(_) => Value::Bytes(room.read(0)),
            Value::Seconds(_) => Value::Seconds(room.read(0)),
            Value::Text(_) => Value::Text(CStr::from_ptr(room.0.cast()).to_string_lossy().into_owned()),
        }
    };
    ensure!(!matches!(&value, Value::Text(text) if text.len() >= access.count), ToolInvalid, "the text is too long");
    access.control.write(&value)
}
