//! Tells statements apart, and parses the short ones.

use std::sync::Arc;

use thalweg_plan::{Result, error};

use super::{Parser, unsupported};
use crate::ast::{Expr, ExprKind, Ident, Literal, Query, Source, Statement};
use crate::lexer::Kind;
use crate::{ExplainFormat, ExplainOptions};

#[rustfmt::skip]
const SUPPORTED: &[&str] = &[
    "SELECT", "FROM", "WITH", "VALUES", "PIVOT", "UNPIVOT", "DESCRIBE", "SUMMARIZE", "SHOW",
    "EXPLAIN", "INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "COPY", "CREATE", "ALTER", "DROP",
    "SET", "RESET", "USE", "CALL", "BEGIN", "COMMIT", "ROLLBACK", "PREPARE", "EXECUTE",
    "ATTACH", "DETACH", "COMMENT", "ANALYZE", "CHECKPOINT",
];

#[rustfmt::skip]
const UNSUPPORTED: &[&str] = &[
    "EXPORT", "GRANT", "IMPORT", "RELEASE", "REVOKE", "SAVEPOINT",
];

/// Extensions of DuckDB whose work is built in.
#[rustfmt::skip]
const BUILT_IN: &[&str] = &[
    "json", "parquet", "ducklake", "httpfs", "sqlite", "sqlite_scanner", "postgres",
    "postgres_scanner", "mysql", "mysql_scanner",
];

impl Parser<'_> {
    /// A statement with its text and its parameters.
    pub(super) fn whole_statement(&mut self) -> Result<crate::Statement> {
        let start = self.span();
        let syntax = Arc::new(self.statement()?);
        let seen = std::mem::take(&mut self.parameters);
        let numbers = (1..=seen.highest_number).map(|number| number.to_string());
        let parameters = numbers.chain(seen.names).collect();
        Ok(crate::Statement { text: self.text.into(), span: self.since(start), parameters, syntax })
    }

    fn statement(&mut self) -> Result<Statement> {
        self.nested(|parser| {
            let with = parser.with()?;
            if let Some(mut change) = parser.change()? {
                change.with = with;
                Ok(Statement::Change(Box::new(change)))
            } else if !with.is_empty() || parser.at_query() || parser.peek() == "DESC" {
                parser.query_after(with).map(Statement::Query)
            } else {
                parser.command()
            }
        })
    }

    fn command(&mut self) -> Result<Statement> {
        let (first, word) = (self.next, self.advance());
        match word.key {
            "EXPLAIN" => self.explain(),
            "COPY" => self.copy(),
            "CREATE" if self.eat("STATISTICS") => self.create_statistics(),
            "CREATE" => self.create(),
            "ALTER" => self.alter(),
            "DROP" if self.eat("STATISTICS") => self.drop_statistics(),
            "DROP" if self.eat("SECRET") => self.drop_secret(),
            "DROP" => self.drop(),
            "SET" | "RESET" if self.eat("VARIABLE") => {
                let name = self.ident()?;
                let null = ExprKind::Literal(Literal::Null).at(name.span);
                let value = if word.key == "SET" { self.setting_value()? } else { null };
                Ok(Statement::SetVariable(name, value))
            }
            "SET" => self.set(),
            "RESET" => self.setting().map(Statement::Reset),
            "PRAGMA" => self.pragma(),
            "USE" => self.path().map(Statement::Use),
            "CALL" => Ok(Statement::Call(self.path()?, self.arguments()?)),
            "BEGIN" | "START" => self.transaction(Statement::Begin),
            "COMMIT" | "END" => self.transaction(Statement::Commit),
            "ROLLBACK" | "ABORT" => self.transaction(Statement::Rollback),
            "PREPARE" => {
                let name = self.ident()?;
                self.expect("AS")?;
                self.refuse("PREPARE", "preparing a PREPARE")?;
                Ok(Statement::Prepare(name, self.whole_statement()?))
            }
            "EXECUTE" => {
                let name = self.ident()?;
                let arguments = if self.peek() == "(" { self.arguments()? } else { Vec::new() };
                Ok(Statement::Execute(name, arguments))
            }
            "DEALLOCATE" => {
                self.eat("PREPARE");
                self.ident().map(Statement::Deallocate)
            }
            "ATTACH" => self.attach(),
            "DETACH" => self.detach(),
            "COMMENT" => self.comment(),
            "FORCE" => self.expect("CHECKPOINT").and_then(|()| self.checkpoint()),
            "CHECKPOINT" => self.checkpoint(),
            "ANALYZE" | "ANALYSE" => self.analyze(),
            "VACUUM" if self.eat("ANALYZE") => self.analyze(),
            "VACUUM" => {
                Ok(Statement::Satisfied((!self.at_end()).then(|| self.path()).transpose()?))
            }
            "INSTALL" | "LOAD" => match self.label()? {
                name if BUILT_IN.iter().any(|known| name.is(known)) => {
                    Ok(Statement::Satisfied(None))
                }
                name => Err(unsupported(&format!("the extension {name}"), name.span)),
            },
            key if UNSUPPORTED.contains(&key) => Err(unsupported(key, word.span)),
            key => {
                self.next = first;
                Err(self.unexpected("a statement").suggest(key, SUPPORTED))
            }
        }
    }

    fn transaction(&mut self, statement: Statement) -> Result<Statement> {
        self.eat_one(&[("TRANSACTION", ()), ("WORK", ())]);
        self.refuse("TO", "a savepoint")?;
        self.refuse("READ", "a transaction's access mode")?;
        Ok(statement)
    }

    fn setting(&mut self) -> Result<Ident> {
        self.refuse("LOCAL", "a setting that is local to a transaction")?;
        if self.eat_all(&["TIME", "ZONE"]) {
            return Ok(Ident::new("timezone", self.span()));
        }
        // Each setting has just one scope.
        self.eat_one(&[("SESSION", ()), ("GLOBAL", ())]);
        self.ident()
    }

    fn set(&mut self) -> Result<Statement> {
        let name = self.setting()?;
        Ok(match self.setting_value()? {
            value if matches!(value.kind, ExprKind::Default) => Statement::Reset(name),
            value => Statement::Set(name, value),
        })
    }

    fn setting_value(&mut self) -> Result<Expr> {
        if !self.eat("TO") && !self.at_string() {
            self.expect("=")?;
        }
        self.expr()
    }

    /// `PRAGMA name = value` is SET, and any other reads a table function.
    fn pragma(&mut self) -> Result<Statement> {
        if self.peek_at(1) == "=" {
            return self.set();
        }
        let mut name = self.ident()?;
        if !name.is("show_tables") {
            name.text.insert_str(0, "pragma_");
        }
        let arguments = if self.peek() == "(" { self.arguments()? } else { Vec::new() };
        let span = name.span;
        let source = Source::Function { name: name.into(), arguments, with_ordinality: false };
        Ok(Statement::Query(Query::all_of(source, span)))
    }

    fn explain(&mut self) -> Result<Statement> {
        let analyze = self.eat("ANALYZE") || self.eat("ANALYSE");
        let mut options = ExplainOptions { analyze, ..ExplainOptions::default() };
        let mut bundle = None;
        if self.peek() == "(" && !self.at_query() {
            self.parenthesized_list(|parser| {
                if parser.token_at(parser.next + 1).kind != Kind::String || !parser.eat("DEBUG") {
                    return parser.explain_option(&mut options);
                }
                (options.debug, bundle) = (true, Some(parser.string()?));
                Ok(())
            })?;
        }
        self.refuse("EXPLAIN", "explaining an EXPLAIN")?;
        if options.redact && !options.debug {
            return Err(error!(Parser, "REDACT applies only with DEBUG").at(self.span()));
        }
        let (start, statement) = (self.span(), Box::new(self.statement()?));
        Ok(Statement::Explain {
            statement,
            sql: self.source(self.since(start)).into(),
            options,
            bundle,
        })
    }

    fn explain_option(&mut self, options: &mut ExplainOptions) -> Result<()> {
        let flag = match self.peek() {
            "ANALYZE" | "ANALYSE" => &mut options.analyze,
            "VERBOSE" => &mut options.verbose,
            "PASSES" => &mut options.passes,
            "MEMO" => &mut options.memo,
            "DEBUG" => &mut options.debug,
            "REDACT" => &mut options.redact,
            _ if self.eat("FORMAT") => {
                let format = self.label()?;
                options.format = match format.text.to_ascii_uppercase().as_str() {
                    "TEXT" => ExplainFormat::Text,
                    "JSON" => ExplainFormat::Json,
                    "MERMAID" => ExplainFormat::Mermaid,
                    "HTML" => ExplainFormat::Html,
                    _ => {
                        let error = error!(Parser, "the format is TEXT, JSON, MERMAID or HTML");
                        return Err(error.at(format.span));
                    }
                };
                return Ok(());
            }
            _ => {
                return Err(
                    self.unexpected("ANALYZE, VERBOSE, PASSES, MEMO, DEBUG, REDACT or FORMAT")
                );
            }
        };
        self.advance();
        *flag = self.eat_one(&[("TRUE", true), ("FALSE", false)]).unwrap_or(true);
        Ok(())
    }
}
