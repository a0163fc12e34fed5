//! Reads and writes DuckLake: tables of Parquet files, whose history is kept in a SQL database.
//!
//! Start at [`Lake::begin`]. A [`Transaction`] reads one snapshot, collects its changes in memory
//! and in new files, and `commit` makes them the next snapshot. `catalog` holds all the SQL, and
//! `data` all that touches a file. [`indexes`] keeps sorted copies of tables, and
//! [`functions`] has the history's tables and the maintenance.
//!
//! # Invariants
//!
//! - This crate knows no front end. SQL that a lake stores is text, which a [`Host`] compiles.
//! - A file is synced before a commit names it, never changes, and is removed only once no snapshot
//!   names it.
//! - No lock is held between statements, or while a data file is written.
//! - Other programs write the same lake. So a sort order proves nothing, a file is judged by its own
//!   partition spec, and a key is trusted only for snapshots that have been checked.
//! - DuckDB can read and write all that is written here. What the format lacks goes in tags and in
//!   one table of our own.

pub mod advisor;
mod catalog;
mod commit;
pub mod data;
pub mod functions;
mod host;
pub mod indexes;
mod lake;
mod maintenance;
pub mod model;
pub mod objects;
mod open;
mod rows;
mod transaction;

pub use catalog::sql::Location;
pub use host::{Host, RowFunction};
pub use lake::Lake;
pub use open::{Create, OpenOptions};
pub use rows::writing::Clustering;
pub use rows::{Editor, TableVersion};
pub use transaction::Transaction;
