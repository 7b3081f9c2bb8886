//! Failures to start or to join a job. They are for a person to read, so each is a sentence.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub String);

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

/// Puts what was being done in front of what went wrong.
pub trait Context<T> {
    fn context(self, doing: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for Result<T, E> {
    fn context(self, doing: impl fmt::Display) -> Result<T> {
        self.map_err(|error| Error(format!("{doing}: {error}")))
    }
}

impl<T> Context<T> for Option<T> {
    fn context(self, problem: impl fmt::Display) -> Result<T> {
        self.ok_or_else(|| Error(problem.to_string()))
    }
}

/// Returns an [`Error`] with a formatted sentence.
#[macro_export]
macro_rules! fail {
    ($($sentence:tt)+) => {
        return Err($crate::Error(format!($($sentence)+)))
    };
}
