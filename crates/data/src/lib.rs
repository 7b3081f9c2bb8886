//! Datatype layouts, packing and reduction kernels, with no I/O and no globals.

mod blocks;
mod buffer;
mod clip;
pub mod copy;
mod element;
mod external;
mod layout;
mod pack;
mod reduce;
mod shape;
mod simd;
mod words;

pub use buffer::Buffer;
pub use element::Element;
pub use layout::Layout;
pub use reduce::{Kernel, Operation};
pub use shape::Shape;
