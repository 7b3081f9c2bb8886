//! Starting and ending.

use rankwire_core::runtime::{self, ThreadLevel};

use crate::prelude::*;

enumeration!(ThreadLevel {
    Single = THREAD_SINGLE,
    Funneled = THREAD_FUNNELED,
    Serialized = THREAD_SERIALIZED,
    Multiple = THREAD_MULTIPLE,
});

pub fn init() -> Result<()> {
    runtime::init(ThreadLevel::Single)
}

pub fn init_thread(required: ThreadLevel) -> Result<ThreadLevel> {
    runtime::init(required).map(|()| required)
}

pub fn finalize() -> Result<()> {
    runtime::finalize()
}

pub fn initialized() -> bool {
    runtime::is_initialized()
}

pub fn finalized() -> bool {
    runtime::is_finalized()
}

pub fn query_thread() -> Result<ThreadLevel> {
    runtime::world_thread_level()
}

pub fn is_thread_main() -> Result<bool> {
    runtime::is_main_thread()
}

/// Ends the whole job, whichever communicator is named.
pub fn abort(errorcode: i32) {
    runtime::abort(errorcode)
}
