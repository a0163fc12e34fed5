//! Functions of JSON. Text is accepted wherever JSON is, and is an error if it is not valid.

mod build;
mod query;
mod structure;

use crate::registry::Definition;

pub const TABLES: &[&[Definition]] = &[query::FUNCTIONS, build::FUNCTIONS, structure::FUNCTIONS];
