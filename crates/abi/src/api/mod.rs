//! One typed function for each procedure, by chapter of the standard.

#![allow(clippy::too_many_arguments, reason = "the standard chooses the parameters")]

pub mod attribute;
pub mod collective;
pub mod comm;
pub mod datatype;
pub mod dynamic;
pub mod environment;
pub mod errors;
pub mod fault;
pub mod file;
pub mod file_access;
pub mod group;
pub mod info;
pub mod lifecycle;
pub mod memory;
pub mod one_sided;
pub mod op;
pub mod pack;
pub mod partitioned;
pub mod probe;
pub mod pt2pt;
pub mod request;
pub mod requests;
pub mod send_buffer;
pub mod session;
pub mod status;
pub mod tool;
pub mod topology;
pub mod window;
