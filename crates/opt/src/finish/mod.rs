//! The passes that work on the chosen physical plan.

pub mod column_lifetimes;
pub mod runtime_filters;
