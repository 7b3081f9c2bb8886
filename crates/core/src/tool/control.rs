//! Control variables: the settings, as typed values.
//!
//! A process reads its settings when it joins its job, so they can be written until then and are fixed afterwards.

use std::time::Duration;

use rankwire_job::settings::{self, Entry, Value as Spelling};

use crate::{Result, ensure, error, runtime};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Flag(bool),
    Number(u32),
    Bytes(usize),
    Seconds(f64),
    Text(String),
}

#[derive(Clone, Copy)]
pub struct Control(pub &'static Entry);

impl Control {
    pub fn all() -> impl ExactSizeIterator<Item = Self> {
        settings::ALL.iter().map(|&entry| Self(entry))
    }

    /// The place in [`Self::all`] of the setting with this name or alias.
    pub fn position(name: &str) -> Option<usize> {
        let entry = settings::find(name)?;
        Self::all().position(|control| std::ptr::eq(control.0, entry))
    }

    /// The variant is always the same for one setting. A number that may be left unset is text.
    pub fn read(self) -> Value {
        let text = self.0.text();
        let typed = match self.0.kind {
            _ if self.0.default.is_empty() => None,
            bool::KIND => bool::parse(&text).ok().map(Value::Flag),
            u32::KIND => u32::parse(&text).ok().map(Value::Number),
            usize::KIND => usize::parse(&text).ok().map(Value::Bytes),
            Duration::KIND => Duration::parse(&text).ok().map(|time| Value::Seconds(time.as_secs_f64())),
            _ => None,
        };
        typed.unwrap_or(Value::Text(text))
    }

    pub fn is_writable() -> bool {
        runtime::joined_job().is_none()
    }

    pub fn write(self, value: &Value) -> Result<()> {
        ensure!(Self::is_writable(), ToolCvarSetNever, "settings are fixed once MPI has been initialised");
        let text = match value {
            Value::Flag(flag) => flag.to_string(),
            Value::Number(number) => number.to_string(),
            Value::Bytes(bytes) => bytes.to_string(),
            Value::Seconds(seconds) => seconds.to_string(),
            Value::Text(text) => text.clone(),
        };
        self.0.set(&text).map_err(|cause| error!(ToolInvalid, "{cause}"))
    }
}
