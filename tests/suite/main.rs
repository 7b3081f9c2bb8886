//! Tests of an installed Rankwire. `docs/testing.md` says how to run and add them.

mod debugger;
#[cfg(feature = "peers")]
mod drop_in;
mod fault;
mod info;
mod installation;
mod launch;
mod programs;
