//! Tables as the planner sees them, and the source for rows that a query shares.
//!
//! Start at [`SourceTable`]. Its estimates come from a `sample`, which is drawn when planning first
//! asks, and from `statistics`, which take a scan of the whole table. `docs/statistics.md` gives
//! the whole picture.

mod analysis;
mod distinct;
mod drawing;
mod matching;
mod proofs;
mod sample;
mod selectivity;
mod shared_rows;
mod source_table;
mod statistics;

pub use analysis::Pace;
pub use sample::SampleMemory;
pub use shared_rows::SharedRows;
pub use source_table::SourceTable;
pub use statistics::{
    Bucket, ColumnStatistics, GroupStatistics, History, Lineage, Origin, Staleness, Statistics,
};
