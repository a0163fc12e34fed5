//! Indexes: sorted copies of some columns of a table, each a table in a schema of their own.
//!
//! `definition` makes and drops them, and `upkeep` has each commit change them as it changes their
//! tables. `stamp` knows in which snapshots that has been so, and only then is one `offered`.
//!
//! # Invariants
//!
//! - A current index has a row for each row of its table, with identical values. Rows are matched
//!   by those values alone, since other programs renumber row ids.
//! - Its columns have the ids that they have in its table, so its files can be read as that table's.
//! - An index that has fallen behind is never written again. A new table takes its place.

mod definition;
mod offered;
mod removed;
pub(crate) mod stamp;
pub(crate) mod upkeep;

pub use self::definition::{Index, SCHEMA};
pub(crate) use self::definition::{TAG, fits};
