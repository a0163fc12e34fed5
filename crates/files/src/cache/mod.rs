//! What is kept from one statement to the next. All of it is inside the memory budget.

mod columns;
mod kept;
mod tables;

pub(crate) use columns::*;
pub(crate) use kept::*;
pub(crate) use tables::*;
