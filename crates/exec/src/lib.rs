//! Runs physical plans.

mod context;
mod memory;
mod source;

pub use context::*;
pub use memory::*;
pub use source::*;
