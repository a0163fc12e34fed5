//! Functions of lists, structs and maps.

mod list_access;
mod list_build;
mod list_reduce;
mod list_sets;
mod maps;
mod structs;

pub use list_access::slice_range;
pub use list_build::concat_lists;

use crate::registry::Definition;

pub const TABLES: &[&[Definition]] = &[
    list_build::FUNCTIONS,
    list_access::FUNCTIONS,
    list_sets::FUNCTIONS,
    list_reduce::FUNCTIONS,
    structs::FUNCTIONS,
    maps::FUNCTIONS,
];
