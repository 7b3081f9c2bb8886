//! Datatype layouts, packing and reduction kernels, with no I/O and no globals.

pub mod copy;
