//! Runs physical plans: vectorized, in parallel, and within a memory budget.
//!
//! Start at [`Executor::run`]. The `operators` turn each node of a plan into part of a `pipeline`:
//! a feed of morsels and the steps that their batches pass through. An operator that needs all its
//! input, such as a join's build or a sort, runs the pipeline below it into a sink, as a stage of
//! its own. `keys` has the tables and orderings that those operators share. An `exchange` runs
//! stages on other processes.
//!
//! # Invariants
//!
//! - This crate knows no front end and names no source. Data comes through [`Source`].
//! - Morsels are numbered in the order of their rows, and results, limits and collected rows follow
//!   that order however many threads run. So does the choice among errors.
//! - Widths and table layouts rest on ranges measured in the data. What a source promises in
//!   [`Bounds`](thalweg_plan::Bounds) serves only to skip rows.
//! - Memory that outlives a batch is held under a [`Reservation`].
//! - No task blocks a pool thread to wait: a feed or a sink that is not ready keeps a waker.
//! - A panic fails its query and nothing else.

mod context;
mod exchange;
mod execution;
mod executor;
mod expr;
mod in_order;
mod keeper;
mod keys;
mod layout;
mod memory;
mod operators;
mod packed;
mod pipeline;
mod profile;
mod progress;
mod scan;
mod source;
mod tables;

pub use context::*;
pub use exchange::{
    Cluster, Frames, Member, Outflow, Part, Portable, Recipe, Stage, build_signature, start_task,
};
pub use execution::Execution;
pub use executor::{Executor, parallel_map, wait, without_panic};
pub use expr::{ConstantEvaluator, RowProgram};
pub use in_order::InOrder;
pub use keeper::Keeper;
pub use keys::{SORT_BYTES_PER_ROW, sorted_rows};
pub use memory::*;
pub use operators::Replanner;
pub use profile::{FilterProfile, NodeProfile, PipelineProfile, Profile, Split, TaskReport};
pub use progress::Progress;
pub use scan::ChunkColumn;
pub use source::*;
pub use tables::{
    Bucket, ColumnStatistics, GroupStatistics, History, Lineage, Origin, Pace, SampleMemory,
    SourceTable, Staleness, Statistics,
};
