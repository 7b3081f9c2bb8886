//! Error codes as numbers: the predefined classes, and the classes, codes and strings that a program adds.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Class, Result, ensure, error};

/// `MPI_ERR_LASTCODE`: a program's own classes and codes lie above it.
pub const LAST_PREDEFINED: i32 = 16383;

struct Added {
    /// A class is its own class.
    class: i32,
    text: Option<String>,
}

static ADDED: Mutex<BTreeMap<i32, Added>> = Mutex::new(BTreeMap::new());

fn added() -> MutexGuard<'static, BTreeMap<i32, Added>> {
    ADDED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn is_predefined(code: i32) -> bool {
    code == 0 || Class::from_number(code).is_some()
}

fn find(added: &mut BTreeMap<i32, Added>, code: i32) -> Result<&mut Added> {
    ensure!(!is_predefined(code), Arg, "the error code is predefined");
    added.get_mut(&code).ok_or_else(|| error!(Arg, "there is no such error code or class"))
}

fn add(class: Option<i32>) -> i32 {
    let mut added = added();
    let code = added.last_key_value().map_or(LAST_PREDEFINED, |(&code, _)| code) + 1;
    added.insert(code, Added { class: class.unwrap_or(code), text: None });
    code
}

pub fn add_class() -> i32 {
    add(None)
}

pub fn add_code(class: i32) -> Result<i32> {
    ensure!(class != 0 && class_of(class)? == class, Arg, "that is not an error class");
    Ok(add(Some(class)))
}

pub fn add_string(code: i32, text: String) -> Result<()> {
    find(&mut added(), code)?.text = Some(text);
    Ok(())
}

pub fn remove_class(class: i32) -> Result<()> {
    remove(class, true)
}

pub fn remove_code(code: i32) -> Result<()> {
    remove(code, false)
}

fn remove(code: i32, is_class: bool) -> Result<()> {
    let mut added = added();
    let entry = find(&mut added, code)?;
    ensure!((entry.class == code) == is_class, Arg, "an error class and an error code are mixed up");
    ensure!(entry.text.is_none(), Arg, "its error string must be removed first");
    let in_use = added.iter().any(|(&other, entry)| other != code && entry.class == code);
    ensure!(!in_use, Arg, "the codes of the class must be removed first");
    added.remove(&code);
    Ok(())
}

pub fn remove_string(code: i32) -> Result<()> {
    ensure!(find(&mut added(), code)?.text.take().is_some(), Arg, "the error code has no string");
    Ok(())
}

pub fn class_of(code: i32) -> Result<i32> {
    if is_predefined(code) { Ok(code) } else { Ok(find(&mut added(), code)?.class) }
}

pub fn string_of(code: i32) -> Result<String> {
    match Class::from_number(code) {
        Some(class) => Ok(class.meaning().to_owned()),
        None if code == 0 => Ok("no error".to_owned()),
        None => Ok(find(&mut added(), code)?.text.clone().unwrap_or_default()),
    }
}

/// `MPI_LASTUSEDCODE`: the largest class.
pub fn last_used() -> i32 {
    added().iter().rev().find(|&(&code, entry)| entry.class == code).map_or(LAST_PREDEFINED, |(&code, _)| code)
}
