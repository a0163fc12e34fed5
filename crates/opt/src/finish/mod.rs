//! The passes that work on the chosen physical plan.

pub mod column_lifetimes;
pub mod hints;
pub mod runtime_filters;
