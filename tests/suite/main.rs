//! Tests of an installed Rankwire. `docs/testing.md` says how to run and add them.

mod debugger;
mod programs;
