//! Tables as the planner sees them, and the source for rows that a query shares.

mod distinct;
mod sample;
mod shared_rows;
mod source_table;
mod uniqueness;

pub use shared_rows::SharedRows;
pub use source_table::SourceTable;
