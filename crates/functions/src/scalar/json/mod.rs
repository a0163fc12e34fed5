//! Functions of JSON. Any value converts to JSON where that is wanted, and text must then be valid.

mod build;
mod change;
mod entries;
mod query;
mod structure;

use crate::registry::Definition;

pub const TABLES: &[&[Definition]] = &[
    query::FUNCTIONS,
    build::FUNCTIONS,
    change::FUNCTIONS,
    entries::FUNCTIONS,
    structure::FUNCTIONS,
];
