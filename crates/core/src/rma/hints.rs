//! The hints that a window keeps. It is as fast without the standard's promises, so those are only remembered.

use super::Flavor;
use crate::comm::MEMORY_KINDS;
use crate::info::Info;

/// A key, its default, and a test of other values.
type Promise = (&'static str, &'static str, fn(&str) -> bool);

const PROMISES: [Promise; 6] = [
    ("no_locks", "false", is_flag),
    ("accumulate_ordering", "rar,raw,war,waw", is_ordering),
    ("accumulate_ops", "same_op_no_op", |value| matches!(value, "same_op" | "same_op_no_op")),
    ("mpi_accumulate_granularity", "0", |value| value.parse::<u64>().is_ok()),
    ("same_size", "false", is_flag),
    ("same_disp_unit", "false", is_flag),
];

pub struct Hints(Info);

impl Hints {
    pub(super) const NONCONTIGUOUS: &str = "alloc_shared_noncontig";

    pub(super) fn new(flavor: Flavor, info: Option<&Info>) -> Self {
        let hints = Self(PROMISES.iter().map(|promise| (promise.0, promise.1)).chain([MEMORY_KINDS]).collect());
        if flavor == Flavor::Shared {
            hints.0.set(Self::NONCONTIGUOUS, info.and_then(|info| info.flag(Self::NONCONTIGUOUS)).unwrap_or(false));
        }
        info.inspect(|info| hints.update(info));
        hints
    }

    /// Takes the valid hints that `info` has, and leaves the others as they are.
    pub fn update(&self, info: &Info) {
        for (key, _, is_valid) in PROMISES {
            let value = info.get(key).map(|value| value.to_ascii_lowercase().split_whitespace().collect::<String>());
            if let Some(value) = value.filter(|value| is_valid(value)) {
                self.0.set(key, value);
            }
        }
    }

    pub fn to_info(&self) -> Info {
        self.0.clone()
    }
}

fn is_flag(value: &str) -> bool {
    value.parse::<bool>().is_ok()
}

fn is_ordering(value: &str) -> bool {
    value == "none" || value.split(',').all(|pair| matches!(pair, "rar" | "raw" | "war" | "waw"))
}
