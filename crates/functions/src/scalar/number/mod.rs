//! Functions of numbers.

pub mod arithmetic;
mod bits;
mod math;
mod rounding;

use crate::registry::Definition;

pub const TABLES: &[&[Definition]] =
    &[arithmetic::FUNCTIONS, rounding::FUNCTIONS, math::FUNCTIONS, bits::FUNCTIONS];
