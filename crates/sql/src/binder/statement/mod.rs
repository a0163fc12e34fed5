//! Binds statements.

mod change;
mod create;
mod insert;
mod table;

use thalweg_plan::{Constant, DataType, Result, bail, error};

use super::{Binder, unsupported};
use crate::ast::{Argument, Expr, Statement};
use crate::{Bound, Explain};

impl Binder<'_> {
    pub fn statement(&mut self, statement: &Statement) -> Result<Bound> {
        Ok(match statement {
            Statement::Query(query) => {
                let output = self.query(query)?;
                Bound::Query(self.finish(output))
            }
            Statement::Explain(explained, options) => {
                let statement = Box::new(self.statement(explained)?);
                Bound::Explain(Explain { statement, options: *options })
            }
            Statement::Change(change) => Bound::Change(self.change(change)?),
            Statement::CopyTo { query, path, options } => {
                let (path, options) = (self.path(path)?, self.options(options)?);
                let output = self.query(query)?.with_unique_names();
                Bound::CopyTo { query: self.finish(output), path, options }
            }
            Statement::Create(create) => self.create(create)?,
            Statement::Alter { .. } => return Err(unsupported("ALTER")),
            &Statement::Drop { kind, ref name, if_exists, cascade } => {
                Bound::Drop { kind, name: name.to_name(), if_exists, cascade }
            }
            Statement::Set(name, value) => {
                Bound::Set { name: name.text.to_ascii_lowercase(), value: self.option(value)? }
            }
            Statement::Reset(name) => Bound::Reset { name: name.text.to_ascii_lowercase() },
            Statement::Use(schema) => Bound::Use(schema.to_name()),
            Statement::Call(name, arguments) => Bound::Call(self.table_call(name, arguments)?),
            Statement::Begin => Bound::Begin,
            Statement::Commit => Bound::Commit,
            Statement::Rollback => Bound::Rollback,
            Statement::Prepare(name, statement) => {
                Bound::Prepare { name: name.text.clone(), statement: statement.clone() }
            }
            Statement::Execute(name, arguments) => {
                let argument = |(argument, number): (&Argument, usize)| {
                    let name = argument.name.as_ref().map(|name| name.text.to_ascii_lowercase());
                    let value = self.constant(&argument.value, "an argument of EXECUTE")?;
                    Ok((name.unwrap_or_else(|| number.to_string()), value))
                };
                let arguments = arguments.iter().zip(1..).map(argument).collect::<Result<_>>()?;
                Bound::Execute { name: name.text.clone(), arguments }
            }
            Statement::Deallocate(name) => Bound::Deallocate { name: name.text.clone() },
        })
    }

    fn path(&mut self, expr: &Expr) -> Result<String> {
        let Constant { value, ty } = self.option(expr)?;
        let path = value.as_str().filter(|_| ty == DataType::Varchar);
        path.map(String::from)
            .ok_or_else(|| error!(Binder, "a file's path must be text").at(expr.span))
    }

    /// The options of COPY, each of which has a name.
    fn options(&mut self, options: &[Argument]) -> Result<Vec<(String, Constant)>> {
        let mut bound: Vec<(String, Constant)> = Vec::new();
        for Argument { name, value } in options {
            let name = name.as_ref().map_or(String::new(), |name| name.text.to_ascii_lowercase());
            if bound.iter().any(|(given, _)| *given == name) {
                bail!(Binder, "duplicate option \"{name}\"");
            }
            bound.push((name, self.option(value)?));
        }
        Ok(bound)
    }
}
