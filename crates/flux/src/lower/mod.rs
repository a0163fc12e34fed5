//! Streams of tables as plans.
//!
//! A stream is a list of [`Part`]s, each of which holds all the tables of one schema in a single
//! relation. What Flux does to each table becomes an operator that groups or partitions by the
//! columns of the group key. No two parts of a stream have a key in common.

mod builder;
mod comparisons;
mod copy;
mod empty_windows;
mod materialize;
mod merge;
mod output;
mod part;
mod per_table;
mod row_function;
mod scan;

pub use builder::Builder;
pub use empty_windows::EmptyWindows;
pub use materialize::Table;
pub use output::{Heading, TablesQuery};
pub use part::{Column, Numbering, Origin, Part, Presence, ascending, reversed};
pub use per_table::{Aggregation, Span, Windowing};
