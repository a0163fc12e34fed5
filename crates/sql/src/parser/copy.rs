//! COPY, to a file and from one.

use thalweg_plan::Result;

use super::Parser;
use crate::ast::*;

impl Parser<'_> {
    /// What follows COPY.
    pub(super) fn copy(&mut self) -> Result<Statement> {
        self.refuse("FROM", "COPY FROM DATABASE")?;
        let query = if self.peek() == "(" {
            self.parenthesized(Self::query)?
        } else {
            let (table, columns) = (self.path()?, self.column_names()?);
            if self.eat("FROM") {
                let (path, options) = (self.copy_path()?, self.copy_options()?);
                let change = Change::new(table, ChangeKind::CopyFrom { columns, path, options });
                return Ok(Statement::Change(Box::new(change)));
            }
            let span = table.span();
            let item = |column: Ident| SelectItem::new(column.into(), None);
            let mut items: Vec<_> = columns.into_iter().map(item).collect();
            if items.is_empty() {
                items.push(SelectItem::star(span));
            }
            let from = vec![Source::Named(table).at(span)];
            Query::select(Select { items, from, ..Select::default() }, span)
        };
        self.expect("TO")?;
        Ok(Statement::CopyTo { query, path: self.copy_path()?, options: self.copy_options()? })
    }

    fn copy_path(&mut self) -> Result<Expr> {
        self.refuse("STDIN", "COPY FROM STDIN")?;
        self.refuse("STDOUT", "COPY TO STDOUT")?;
        if self.at_ident() { self.ident().map(Expr::from) } else { self.primary() }
    }

    /// The options of COPY or ATTACH, in parentheses or not.
    pub(super) fn copy_options(&mut self) -> Result<Vec<Argument>> {
        self.eat("WITH");
        if self.peek() == "(" {
            return self.parenthesized_list(|parser| {
                let name = parser.label()?;
                parser.eat("=");
                let value = (!matches!(parser.peek(), "," | ")")).then(|| parser.expr());
                Ok(copy_option(name, value.transpose()?))
            });
        }
        let mut options = Vec::new();
        while !self.at_end() {
            let name = self.label()?;
            self.eat("AS");
            options.push(match self.at_string() {
                true => copy_option(name, Some(self.primary()?)),
                false if name.is("csv") => {
                    copy_option(Ident::new("format", name.span), Some(name.into()))
                }
                false => copy_option(name, None),
            });
        }
        Ok(options)
    }
}

fn copy_option(name: Ident, value: Option<Expr>) -> Argument {
    let on = ExprKind::Literal(Literal::Boolean(true)).at(name.span);
    Argument { name: Some(name), value: value.unwrap_or(on) }
}
