//! Rows on disk, for operators whose state outgrows the memory limit.
//!
//! An operator asks its budget whether it [may keep](crate::MemoryBudget::may_keep) what it holds.
//! If not, it writes batches to a [`SpillFile`] as [`Block`]s. It later reads them back as
//! [`Spilled`] rows, in parts of the size that the budget [advises](crate::MemoryBudget::part_bytes).

pub(crate) mod codec;
mod file;
mod policy;
mod rows;
mod source;

pub use file::{Block, SpillFile, SpillSpace};
pub use rows::Spilled;
pub use source::SpilledTable;
