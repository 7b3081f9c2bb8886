//! One typed function for each procedure, by chapter of the standard.

#![allow(clippy::too_many_arguments, reason = "the standard chooses the parameters")]

pub mod datatype;
pub mod environment;
pub mod errors;
pub mod info;
pub mod op;
