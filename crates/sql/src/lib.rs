//! Parses SQL in DuckDB's dialect and binds it to the IR.
//!
//! Start at [`split`], which finds the statements of a script. [`parse`] turns one into a syntax
//! tree, and [`bind`] resolves its names and types and returns what to do, as a [`Bound`].
//!
//! # Invariants
//!
//! - This crate knows nothing of costs or execution, and does not optimize: it emits the plainest
//!   plan that has the statement's meaning.
//! - Binding changes nothing. Even an INSERT becomes a query, whose rows the caller stores.
//! - No clause is parsed and then ignored. What is not supported is refused by name.
//! - An error's span lies in the text that was given to [`parse`], never in a view's or a macro's.

mod alteration;
mod ast;
mod binder;
mod bound;
mod lexer;
mod limits;
mod parser;
mod script;
mod stored;
mod tokens;

use std::cell::OnceCell;
use std::sync::Arc;

pub use alteration::*;
pub use binder::FollowUp;
pub use bound::*;
pub use parser::{MacroParts, is_literal, macro_parts, parse_clustering, with_database_replaced};
pub use parser::{Redactor, is_reserved_word};
pub use script::{is_complete, split};
pub use stored::{RowExpressions, bind_row_expressions, reads_column, with_column_renamed};
use thalweg_plan::{Catalog, Constant, DataType, Evaluator, Functions, Result, Span};
pub use tokens::{TokenKind, tokens};

/// A parsed statement. It is cheap to clone, and may be bound many times.
#[derive(Clone, Debug)]
pub struct Statement {
    text: Arc<str>,
    span: Span,
    /// Numbers in order, or names in order of the alphabet.
    parameters: Vec<String>,
    syntax: Arc<ast::Statement>,
}

impl Statement {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text without what surrounds the statement, such as the PREPARE that named it.
    pub fn own_text(&self) -> &str {
        &self.text[self.span.start..self.span.end]
    }

    /// Whether it is a query, of which DESCRIBE and SHOW are forms.
    pub fn is_query(&self) -> bool {
        matches!(*self.syntax, ast::Statement::Query(_))
    }

    /// Whether it leaves all data and definitions as they are, unless it calls a procedure in FROM.
    pub fn only_reads(&self) -> bool {
        use ast::Statement::*;
        match &*self.syntax {
            Explain { statement, options, .. } => {
                !options.analyze || matches!(**statement, Query(_))
            }
            Query(_) | Set(..) | Reset(_) | SetVariable(..) | Use(_) | Prepare(..)
            | Deallocate(_) => true,
            _ => false,
        }
    }

    /// False if its form alone rules that out.
    pub fn may_return_rows(&self) -> bool {
        use ast::Statement::*;
        match &*self.syntax {
            Change(change) => !change.returning.is_empty(),
            Query(_) | Explain { .. } | Call(..) | Execute(..) => true,
            _ => false,
        }
    }

    /// Whether the queries in it are run, rather than explained, described or stored.
    pub fn runs_its_queries(&self) -> bool {
        use ast::Statement::*;
        match &*self.syntax {
            Query(query) => !matches!(query.body, ast::Body::Describe(_)),
            Create(create) => matches!(create.object, ast::Object::TableAs { .. }),
            Change(_) | CopyTo { .. } | Call(..) | Execute(..) | SetVariable(..) => true,
            _ => false,
        }
    }

    /// The parameters' names without `$`, in the order of [`Context::parameters`]. Those written
    /// `?` or `$1` are named "1", "2" and so on.
    pub fn parameters(&self) -> &[String] {
        &self.parameters
    }
}

/// What a statement is bound against.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub catalog: &'a dyn Catalog,
    pub functions: &'a dyn Functions,
    pub evaluator: &'a dyn Evaluator,
    /// A value for each of [`Statement::parameters`].
    pub parameters: &'a [Constant],
    /// For a binding that is only to find types, a place for each parameter. One whose place is
    /// empty is taken for NULL, and the type that it is first converted to is put there.
    pub parameter_types: &'a [OnceCell<DataType>],
}

/// Parses one statement, which may end in a semicolon.
pub fn parse(text: &str) -> Result<Statement> {
    parser::statement(text)
}

pub fn bind(statement: &Statement, context: &Context) -> Result<Bound> {
    binder::Binder::new(context, Some(statement)).statement(&statement.syntax)
}

/// A name as SQL, in quotes if it needs them.
pub fn quoted_name(name: &str) -> String {
    ast::quoted(name).to_string()
}
