//! Reading and writing the fields of a status.

use crate::prelude::*;

pub fn status_get_source(status: StatusRef) -> Result<i32> {
    status.field(Field::Source)
}

pub fn status_get_tag(status: StatusRef) -> Result<i32> {
    status.field(Field::Tag)
}

pub fn status_get_error(status: StatusRef) -> Result<i32> {
    status.field(Field::Error)
}

pub fn status_set_source(status: StatusRef, source: i32) -> Result<()> {
    status.set_field(Field::Source, source)
}

pub fn status_set_tag(status: StatusRef, tag: i32) -> Result<()> {
    status.set_field(Field::Tag, tag)
}

pub fn status_set_error(status: StatusRef, err: i32) -> Result<()> {
    status.set_field(Field::Error, err)
}

pub fn test_cancelled(status: StatusRef) -> Result<bool> {
    Ok(status.get()?.is_cancelled())
}

pub fn status_set_cancelled(status: StatusRef, flag: bool) -> Result<()> {
    status.set_hidden(status.get()?.bytes, flag);
    Ok(())
}
