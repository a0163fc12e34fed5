//! An embeddable analytical query engine that speaks DuckDB's SQL.
//!
//! Start at [`Database`]. Its [`Connection`]s run statements, and return [`Rows`] as a stream of
//! Arrow batches.
//!
//! ```
//! let mut connection = thalweg::Database::new().connect();
//! connection.execute("CREATE TABLE river AS SELECT 'Rhine' AS name, 1233 AS km")?;
//! for batch in connection.query("SELECT name FROM river WHERE km > 1000")? {
//!     assert_eq!(batch?.num_rows(), 1);
//! }
//! # Ok::<(), thalweg::Error>(())
//! ```
//!
//! # Invariants
//!
//! - This crate joins the others and owns all state. It knows no terminal and no socket.
//! - A statement sees one snapshot of the catalog, and a failed statement changes nothing.
//! - A query's rows come from the snapshot that it was bound to, however late they are read.
//! - A panic fails the statement that caused it, and nothing else.

mod attached;
mod bundle;
mod catalog;
mod connection;
mod embedding;
mod engine;
mod explain;
mod flux;
mod plan_cache;
mod planning;
mod prepared;
mod rows;
mod scope;
mod session_macros;
mod settings;
mod statements;
mod statistics;
mod storage;
mod table_functions;
pub mod workers;

pub use arrow;
pub use connection::{Connection, Database, Interrupter, TransactionState};
pub use embedding::{BatchStream, Batches, Description, ScalarFunction, TableSource, values};
pub use flux::*;
pub use rows::{Nesting, ResultKind, Rows, TextBatch};
pub use thalweg_exec::parse_bytes;
pub use thalweg_opt::CustomPass;
/// The IR and the physical plan, for a [`CustomPass`] to work on.
pub use thalweg_plan as plan;
pub use thalweg_plan::{Constant, DataType, Error, ErrorKind, Field, Result, Span, Value};
pub use thalweg_sql::{
    Statement, TokenKind, is_complete, is_reserved_word, parse, quoted_name, split, tokens,
};

/// The engine's own form of columns, which [`Rows::next_vectors`] gives. It may change in any
/// release.
pub mod vector {
    pub use thalweg_files::Cells;
    pub use thalweg_functions::cast;
    pub use thalweg_vector::*;
}

/// Runs the examples in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
