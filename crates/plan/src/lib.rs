//! The vocabulary that the rest of the engine shares: types, values, errors and plans.
//!
//! Start at [`Ir`], the arena that holds one query's columns, scalar expressions and relational
//! operators. A front end fills it and hands over a [`Query`]; the optimizer answers with a
//! [`physical::Plan`].
//!
//! # Invariants
//!
//! - This crate does no I/O and knows no front end. What the binder and the optimizer need from
//!   outside is a trait: [`Catalog`], [`Table`], [`Functions`] and [`Evaluator`].
//! - A column is an id that is unique in its query, never a name or a position. Moving an operator
//!   therefore renumbers nothing.
//! - Nodes never change once added. A rewrite adds new ones.
//! - Expressions are fully typed: every conversion is an explicit [`Scalar::Cast`].

mod catalog;
mod error;
mod exchange;
mod functions;
mod index;
mod ir;
mod locality;
pub mod physical;
mod pushdown;
mod table;
mod transform;
mod types;

pub use catalog::*;
pub use error::*;
pub use exchange::{Buckets, Portability};
pub use functions::*;
pub use index::*;
pub use ir::*;
pub use locality::*;
pub use pushdown::*;
pub use table::*;
pub use transform::*;
pub use types::*;

/// Runs one step of a recursion over a plan or an expression, on a larger stack if need be.
pub fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    const LEAST_ROOM: usize = 256 << 10;
    const NEW_STACK: usize = 4 << 20;
    stacker::maybe_grow(LEAST_ROOM, NEW_STACK, step)
}

/// The stack that a statement may count on, for recursions of bounded depth such as those over
/// types. Unoptimized code takes several times as much.
pub const STATEMENT_STACK: usize = if cfg!(debug_assertions) { 4 << 20 } else { 1 << 20 };

/// Runs `work` with [`STATEMENT_STACK`] at least, however small the stack of this thread is.
pub fn with_statement_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STATEMENT_STACK, 4 * STATEMENT_STACK, work)
}
