//! Attributes: values that a program caches on communicators, datatypes and windows.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::handle::{Handle, Kind};
use crate::{Result, ensure, error};

/// An attribute remembers how it was set, because that decides what another language reads.
///
/// C reads an integer through a pointer, which is why it is boxed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// A pointer, set from C.
    Address(usize),
    /// An address-sized integer, set from Fortran.
    Wide(Arc<isize>),
    /// A default integer, set by Fortran's `MPI_ATTR_PUT`.
    Narrow(Arc<i32>),
}

/// Takes the object, the key and the value, and gives the duplicate's value, if it is to have one.
pub type CopyFunction = Box<dyn Fn(Handle, Handle, &Attribute) -> Result<Option<Attribute>> + Send + Sync>;
/// Takes the object, the key and the value.
pub type DeleteFunction = Box<dyn Fn(Handle, Handle, &Attribute) -> Result<()> + Send + Sync>;

/// A key. Its handle stays valid after it is freed, for as long as some attribute uses it.
pub struct Keyval {
    handle: Handle,
    kind: Kind,
    copy: CopyFunction,
    delete: DeleteFunction,
}

struct Keyvals {
    next: u32,
    /// By handle: the key, and the program's own reference until it frees the key.
    live: BTreeMap<u32, (Weak<Keyval>, Option<Arc<Keyval>>)>,
}

static KEYVALS: Mutex<Keyvals> = Mutex::new(Keyvals { next: 0, live: BTreeMap::new() });

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Keyval {
    /// Makes a key for objects of one kind.
    pub fn create(kind: Kind, copy: CopyFunction, delete: DeleteFunction) -> Result<Handle> {
        let mut keyvals = lock(&KEYVALS);
        ensure!(keyvals.live.len() < Handle::CAPACITY as usize, NoMem, "there are too many attribute keys");
        let handle = loop {
            let handle = Handle::new(Kind::Keyval, keyvals.next);
            keyvals.next = (keyvals.next + 1) % Handle::CAPACITY;
            if !keyvals.live.contains_key(&handle.0) {
                break handle;
            }
        };
        let keyval = Arc::new(Self { handle, kind, copy, delete });
        keyvals.live.insert(handle.0, (Arc::downgrade(&keyval), Some(keyval)));
        Ok(handle)
    }

    pub fn find(handle: Handle, kind: Kind) -> Result<Arc<Self>> {
        let found = lock(&KEYVALS).live.get(&handle.0).and_then(|entry| entry.0.upgrade());
        let keyval = found.ok_or_else(|| error!(Keyval, "the attribute key is predefined, freed or invalid"))?;
        ensure!(
            keyval.kind == kind,
            Keyval,
            "the attribute key is for a {}, not a {}",
            keyval.kind.noun(),
            kind.noun()
        );
        Ok(keyval)
    }

    pub fn free(self: Arc<Self>) {
        // `self` outlives the lock, which dropping the last reference takes again.
        if let Some(entry) = lock(&KEYVALS).live.get_mut(&self.handle.0) {
            entry.1 = None;
        }
    }
}

impl Drop for Keyval {
    fn drop(&mut self) {
        lock(&KEYVALS).live.remove(&self.handle.0);
    }
}

/// The attributes of one object, oldest first. `owner` is always that object's handle, which callbacks are given.
///
/// Callbacks run with no lock held, and may change the attributes.
#[derive(Default)]
pub struct Attributes {
    entries: Mutex<Vec<(Arc<Keyval>, Attribute)>>,
    kept: Mutex<Vec<Attribute>>,
}

impl Attributes {
    pub const fn new() -> Self {
        Self { entries: Mutex::new(Vec::new()), kept: Mutex::new(Vec::new()) }
    }

    /// Keeps the value of a predefined attribute for as long as the owner lives, so that C may point to it.
    pub fn keep(&self, value: Attribute) -> Attribute {
        let mut kept = lock(&self.kept);
        kept.iter().find(|&known| *known == value).cloned().unwrap_or_else(|| {
            kept.push(value.clone());
            value
        })
    }

    pub fn get(&self, key: &Keyval) -> Option<Attribute> {
        lock(&self.entries).iter().find(|entry| entry.0.handle == key.handle).map(|entry| entry.1.clone())
    }

    pub fn set(&self, owner: Handle, key: Arc<Keyval>, value: Attribute) -> Result<()> {
        if let Some(old) = self.get(&key) {
            (key.delete)(owner, key.handle, &old)?;
        }
        let mut entries = lock(&self.entries);
        entries.retain(|entry| entry.0.handle != key.handle);
        entries.push((key, value));
        Ok(())
    }

    /// The attribute stays if its callback fails.
    pub fn delete(&self, owner: Handle, key: &Keyval) -> Result<()> {
        if let Some(old) = self.get(key) {
            (key.delete)(owner, key.handle, &old)?;
            lock(&self.entries).retain(|entry| entry.0.handle != key.handle);
        }
        Ok(())
    }

    /// Deletes all, newest first, and stops at a callback that fails. Call it before freeing the owner.
    pub fn clear(&self, owner: Handle) -> Result<()> {
        while let Some(key) = self.newest() {
            self.delete(owner, &key)?;
        }
        Ok(())
    }

    fn newest(&self) -> Option<Arc<Keyval>> {
        lock(&self.entries).last().map(|entry| entry.0.clone())
    }

    /// Runs the copy callbacks for a duplicate of the owner. After an error, `duplicate` holds the copies made so far.
    pub fn copy_to(&self, owner: Handle, duplicate: &Self) -> Result<()> {
        let entries = lock(&self.entries).clone();
        for (key, value) in entries {
            if let Some(copy) = (key.copy)(owner, key.handle, &value)? {
                lock(&duplicate.entries).push((key, copy));
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Attributes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_map().entries(lock(&self.entries).iter().map(|entry| (entry.0.handle, &entry.1))).finish()
    }
}
