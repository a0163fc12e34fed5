//! Holds the kernels to their contracts. `tests/functions` holds their results against DuckDB's.

mod aggregates;
mod arithmetic;
mod contracts;
mod like;
mod malformed;
mod reference;
