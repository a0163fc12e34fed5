//! Reads and writes tables in SQLite, MySQL and Postgres, and hands those databases work.
//!
//! Start at [`Database`]. Each transaction of the engine has a [`Session`], whose tables are
//! sources. The optimizer offers them work, which grows a `select`: the one SQL writer. A `scan`
//! cuts that into splits, and runs each on a thread and a connection of its own. What is particular
//! to one database lies behind the traits in `dialect` and `driver`.
//!
//! # Invariants
//!
//! - Pushdown never changes an answer. The right rows are those that the engine finds when it reads
//!   them all. A column goes into a pushed expression only in a form that the source compares as
//!   the engine would, and anything unknown stays local.
//! - Values are bound and names are quoted. Only a user's own query is sent as text.
//! - All connections of a session see one snapshot. One that cannot join it is not used.
//! - A scan ends well only if the source said that it sent every row.
//! - Nothing is learned from a remote table's rows: its only proofs are its declared constraints.

mod database;
mod definition;
mod dialect;
mod driver;
mod mysql;
mod postgres;
mod rows;
mod scan;
mod select;
mod session;
mod sql;
mod sqlite;
mod table;

pub use database::{Database, Kind, Options, Resource, Settings};
pub use definition::TableName;
pub use session::{Inserter, Session};
