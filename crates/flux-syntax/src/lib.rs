//! Parses, checks and formats Flux.
//!
//! Start at [`parse`], which turns a script into an [`ast::File`]. [`check()`] finds
//! its mistakes in names and types, with the signatures in [`library`], and [`format()`] lays it out.
//!
//! # Invariants
//!
//! - This crate runs nothing and does no I/O.
//! - Any text gives a tree, at most about [`MAX_DEPTH`] deep. Only a tree that came with errors
//!   holds [`ast::ExprKind::Invalid`] or an empty name.

pub mod ast;
pub mod check;
mod duration;
mod format;
mod lexer;
pub mod library;
pub mod packages;
mod parser;
pub mod visit;

pub use check::check;
pub use format::{Style, format};
pub use lexer::{KEYWORDS, is_identifier, quoted, quoted_if_needed};
pub use parser::MAX_DEPTH;
use thalweg_plan::{Error, Result};

/// Parses a script, or returns its first mistake.
pub fn parse(text: &str) -> Result<ast::File> {
    let (file, errors) = parse_recovering(text);
    errors.into_iter().next().map_or(Ok(file), Err)
}

/// Parses as much as makes sense, and returns the mistakes in the order of their places.
pub fn parse_recovering(text: &str) -> (ast::File, Vec<Error>) {
    parser::Parser::new(text).file()
}

/// Whether more text is not needed: `text` parses, or has a mistake that no more text would mend.
pub fn is_complete(text: &str) -> bool {
    parse(text)
        .err()
        .and_then(|error| error.span())
        .is_none_or(|span| span.start < text.len() && &text[span.start..span.end] != "\"")
}
