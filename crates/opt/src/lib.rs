//! Turns a bound logical plan into a cheap physical plan with the same result.

mod api;

pub use api::*;
