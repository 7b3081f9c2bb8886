//! Info objects: hints as pairs of strings, kept in the order in which their keys were first set.

use std::str::FromStr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Result, ensure, error};

#[derive(Debug, Default)]
pub struct Info {
    entries: Mutex<Vec<(String, String)>>,
}

impl Info {
    pub const fn new() -> Self {
        Self { entries: Mutex::new(Vec::new()) }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(String, String)>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set(&self, key: &str, value: impl ToString) {
        let value = value.to_string();
        let mut entries = self.lock();
        match entries.iter_mut().find(|entry| entry.0 == key) {
            Some(entry) => entry.1 = value,
            None => entries.push((key.to_owned(), value)),
        }
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.lock().iter().find(|entry| entry.0 == key).map(|entry| entry.1.clone())
    }

    /// A hint's value. One that does not parse counts as absent, since any hint may be ignored.
    pub fn parse<T: FromStr>(&self, key: &str) -> Option<T> {
        self.get(key)?.trim().parse().ok()
    }

    /// A hint that is `true` or `false`, in any case.
    pub fn flag(&self, key: &str) -> Option<bool> {
        self.get(key)?.trim().to_ascii_lowercase().parse().ok()
    }

    pub fn delete(&self, key: &str) -> Result<()> {
        let mut entries = self.lock();
        let position = entries.iter().position(|entry| entry.0 == key);
        entries.remove(position.ok_or_else(|| error!(InfoNokey, "the info object has no key \"{key}\""))?);
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.lock().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn nth_key(&self, n: usize) -> Result<String> {
        let entries = self.lock();
        ensure!(n < entries.len(), Arg, "there is no key {n} among the {} of the info object", entries.len());
        Ok(entries[n].0.clone())
    }

    pub fn entries(&self) -> Vec<(String, String)> {
        self.lock().clone()
    }
}

impl Clone for Info {
    fn clone(&self) -> Self {
        Self { entries: Mutex::new(self.entries()) }
    }
}

impl<K: AsRef<str>, V: ToString> FromIterator<(K, V)> for Info {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let info = Self::new();
        for (key, value) in entries {
            info.set(key.as_ref(), value);
        }
        info
    }
}
