//! Evaluates Flux, and lowers its streams of tables to the plans that SQL also makes.
//!
//! Start at [`run`]. The interpreter evaluates a script's statements. A call of a table function
//! only records itself in a stream; when a result needs the stream, each call adds operators to a
//! plan (see `lower`). A function of rows, such as that of `filter`, is run once by the same
//! interpreter on a record of expressions, which turns it into an expression of the plan.
//!
//! # Invariants
//!
//! - This crate does no I/O and executes no plan. All that it needs of a database is a [`Host`].
//! - A row function means the same compiled as interpreted. Whatever stops it from compiling sends
//!   it to the interpreter, which raises the error if there really is one.
//! - Order is data. Each table's order of rows is held in columns, so no operator has to keep it.
//! - A table that has no rows is still a table, and no table is not an empty one.

mod arguments;
mod buckets;
mod host;
mod imports;
mod interpreter;
mod library;
mod lower;
mod script;
mod value;

pub use buckets::*;
pub use host::*;
pub use lower::{Heading, Presence, TablesQuery};
pub use script::{Content, Output, TestOutcome, run, run_test, test_names};
pub use thalweg_flux_syntax::packages::Source;
pub use value::{time_text, type_name};
