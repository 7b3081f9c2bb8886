//! The types that a setting can have, and how each is spelt.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::{Context, Result, fail};

pub trait Value: Sized {
    /// What the reference page calls the type.
    const KIND: &str;

    fn parse(text: &str) -> Result<Self>;
}

impl Value for bool {
    const KIND: &str = "yes or no";

    fn parse(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "1" | "yes" | "y" | "true" | "t" | "on" | "enabled" => Ok(true),
            "0" | "no" | "n" | "false" | "f" | "off" | "disabled" => Ok(false),
            _ => fail!("\"{text}\" is neither yes nor no"),
        }
    }
}

impl Value for u32 {
    const KIND: &str = "number";

    fn parse(text: &str) -> Result<Self> {
        text.parse().ok().context(format_args!("\"{text}\" is not a whole number from 0 to {}", u32::MAX))
    }
}

/// A number of bytes, which may end in K, M or G.
impl Value for usize {
    const KIND: &str = "bytes";

    fn parse(text: &str) -> Result<Self> {
        let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let unit: Option<usize> = match unit.trim().to_ascii_lowercase().as_str() {
            "" | "b" => Some(1),
            "k" | "kb" | "kib" => Some(1 << 10),
            "m" | "mb" | "mib" => Some(1 << 20),
            "g" | "gb" | "gib" => Some(1 << 30),
            _ => None,
        };
        let bytes = unit.and_then(|unit| unit.checked_mul(digits.parse().ok()?));
        bytes.context(format_args!("\"{text}\" is not a size such as 4096, 64K or 2G"))
    }
}

impl Value for Duration {
    const KIND: &str = "seconds";

    fn parse(text: &str) -> Result<Self> {
        // The limit keeps a deadline within the clock's range.
        let seconds = text.parse().ok().filter(|seconds| (0.0..=f64::from(u32::MAX)).contains(seconds));
        seconds.map(Duration::from_secs_f64).context(format_args!("\"{text}\" is not a number of seconds"))
    }
}

impl Value for String {
    const KIND: &str = "text";

    fn parse(text: &str) -> Result<Self> {
        Ok(text.into())
    }
}

impl Value for Vec<String> {
    const KIND: &str = "list";

    fn parse(text: &str) -> Result<Self> {
        Ok(text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect())
    }
}

impl Value for RangeInclusive<u16> {
    const KIND: &str = "ports";

    fn parse(text: &str) -> Result<Self> {
        let (first, last) = text.split_once(['-', ':']).unwrap_or((text, text));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
            _ => fail!("\"{text}\" is not a range of ports such as 50000-50100"),
        }
    }
}

/// One of MPI's predefined error handlers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handler {
    Fatal,
    Abort,
    Return,
}

impl Value for Handler {
    const KIND: &str = "handler";

    fn parse(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().trim_start_matches("mpi_errors_") {
            "are_fatal" | "fatal" => Ok(Self::Fatal),
            "abort" => Ok(Self::Abort),
            "return" => Ok(Self::Return),
            _ => fail!("\"{text}\" is none of mpi_errors_are_fatal, mpi_errors_abort and mpi_errors_return"),
        }
    }
}

/// Empty text leaves the choice to Rankwire.
impl<T: Value> Value for Option<T> {
    const KIND: &str = T::KIND;

    fn parse(text: &str) -> Result<Self> {
        if text.is_empty() { Ok(None) } else { T::parse(text).map(Some) }
    }
}
