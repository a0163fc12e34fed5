//! Thalweg's casts and its scalar and aggregate functions.

mod kernel;

pub use kernel::*;
