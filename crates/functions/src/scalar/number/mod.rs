//! Functions of numbers.

pub mod arithmetic;

use crate::registry::Definition;

pub const TABLES: &[&[Definition]] = &[arithmetic::FUNCTIONS];
