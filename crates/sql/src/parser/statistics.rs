//! Statements that collect and show statistics.

use thalweg_plan::Result;

use super::Parser;
use crate::ast::*;

impl Parser<'_> {
    pub(super) fn analyze(&mut self) -> Result<Statement> {
        let table = (!self.at_end()).then(|| self.table_or_file()).transpose()?;
        Ok(Statement::Plain(Plain::Analyze(table)))
    }

    pub(super) fn create_statistics(&mut self) -> Result<Statement> {
        let name = self.ident()?;
        let columns = self.after("ON", |parser| parser.list(Self::ident))?.unwrap_or_default();
        self.expect("FROM")?;
        Ok(Statement::Plain(Plain::CreateStatistics {
            name,
            columns,
            table: self.table_or_file()?,
        }))
    }

    pub(super) fn drop_statistics(&mut self) -> Result<Statement> {
        let if_exists = self.eat_all(&["IF", "EXISTS"]);
        Ok(Statement::Plain(Plain::DropStatistics { name: self.ident()?, if_exists }))
    }

    /// The call that answers what follows SHOW, if that is about statistics. Its arguments are the
    /// parts of the table's name, and for a histogram then the column's.
    pub(super) fn statistics_listing(&mut self) -> Result<Option<Source>> {
        let start = self.span();
        let function = if self.eat("JOBS") {
            "show_jobs"
        } else if self.eat_all(&["STATISTICS", "FOR"]) {
            "show_statistics"
        } else if self.eat_all(&["STATISTICS", "USING", "JSON", "FOR"]) {
            "show_statistics_json"
        } else if self.eat_all(&["HISTOGRAM", "FOR"]) {
            "show_histogram"
        } else {
            return Ok(None);
        };
        let mut names = Vec::new();
        if function != "show_jobs" {
            self.eat("TABLE");
            names = self.table_or_file()?.to_name();
        }
        if function == "show_histogram" {
            names.push(self.parenthesized(Self::ident)?.text);
        }
        let arguments = names.into_iter().map(|name| ExprKind::string(name).at(start).into());
        let name = Ident::new(function, start).into();
        Ok(Some(Source::Function { name, arguments: arguments.collect(), with_ordinality: false }))
    }

    fn table_or_file(&mut self) -> Result<Path> {
        let start = self.span();
        if self.at_string() { Ok(Ident::new(self.string()?, start).into()) } else { self.path() }
    }
}
