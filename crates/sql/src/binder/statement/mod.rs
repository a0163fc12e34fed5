//! Binds statements.

mod alter;
mod change;
mod copy;
mod create;
mod foreign_key;
mod insert;
mod layout;
mod macros;
mod merge;
mod table;
mod update;
mod upsert;

pub use foreign_key::FollowUp;
use thalweg_plan::Result;

use super::Binder;
use crate::ast::{Argument, Ident, Path, Plain, Statement};
use crate::{Attach, Bound, Explain, StatisticsCommand};

impl Binder<'_> {
    pub fn statement(&mut self, statement: &Statement) -> Result<Bound> {
        Ok(match statement {
            Statement::Query(query) => {
                let output = self.query(query)?;
                Bound::Query(self.finish(output))
            }
            Statement::Explain { statement, sql, options, bundle } => Bound::Explain(Explain {
                statement: Box::new(self.statement(statement)?),
                sql: sql.clone(),
                options: *options,
                bundle: bundle.clone(),
            }),
            Statement::Change(change) => match self.copy_to_bucket(change)? {
                Some(call) => Bound::Call(call),
                None => Bound::Change(self.change(change)?),
            },
            Statement::CopyTo { query, path, options } => {
                let (path, options) = (self.path(path)?, self.options(options)?);
                let output = self.query(query)?.with_unique_names();
                Bound::CopyTo { query: self.finish(output), path, options }
            }
            Statement::Create(create) => self.create(create)?,
            Statement::AlterTable { name, if_exists, action } => {
                self.alter_table(name, *if_exists, action)?
            }
            &Statement::Rename { kind, ref name, if_exists, ref new_name } => Bound::Rename {
                kind,
                name: name.to_name(),
                if_exists,
                new_name: new_name.text.clone(),
            },
            &Statement::Place { kind, ref name, if_exists, ref partition, ref change } => {
                if if_exists
                    && partition.is_some()
                    && self.context.catalog.relation(&name.to_name())?.is_none()
                {
                    return Ok(Bound::Nothing);
                }
                let partition =
                    partition.as_deref().map(|it| self.partition(name, it)).transpose()?;
                let (name, change) = (name.to_name(), change.clone());
                Bound::Place(crate::Place { kind, name, if_exists, partition, change })
            }
            &Statement::Drop { kind, ref name, if_exists, cascade } => {
                Bound::Drop { kind, name: name.to_name(), if_exists, cascade }
            }
            Statement::Set(name, value) => {
                Bound::Set { name: name.text.to_ascii_lowercase(), value: self.option(value)? }
            }
            Statement::Reset(name) => Bound::Reset { name: name.text.to_ascii_lowercase() },
            Statement::SetVariable(name, value) => {
                let value = self.constant(value, "a variable")?;
                Bound::SetVariable { name: name.text.to_ascii_lowercase(), value }
            }
            Statement::Use(schema) => Bound::Use(schema.to_name()),
            Statement::Call(name, arguments) => Bound::Call(self.table_call(name, arguments)?),
            Statement::Satisfied(table) => {
                table.iter().try_for_each(|name| self.stored_table(name).map(drop))?;
                Bound::Nothing
            }
            Statement::Attach { target, name, if_exists, options } => Bound::Attach(Attach {
                target: self.path(target)?,
                name: name.as_ref().map(text),
                if_exists: *if_exists,
                options: self.options(options)?,
            }),
            Statement::CreateSecret { name, if_exists, options } => Bound::CreateSecret {
                name: name.as_ref().map(text),
                if_exists: *if_exists,
                options: self.options(options)?,
            },
            Statement::InjectStatistics(table, json) => {
                let json = self.constant(json, "statistics")?;
                let json = json.value.display(&json.ty).to_string();
                Bound::Statistics(StatisticsCommand::Inject { table: table.to_name(), json })
            }
            Statement::Plain(statement) => plain(statement),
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
}

fn plain(statement: &Plain) -> Bound {
    Bound::Statistics(match *statement {
        Plain::Detach { ref name, if_exists } => {
            return Bound::Detach { name: text(name), if_exists };
        }
        Plain::DropSecret { ref name, if_exists } => {
            return Bound::DropSecret { name: text(name), if_exists };
        }
        Plain::Checkpoint(ref database) => return Bound::Checkpoint(database.as_ref().map(text)),
        Plain::Analyze(ref table) => StatisticsCommand::Analyze(table.as_ref().map(Path::to_name)),
        Plain::CreateStatistics { ref name, ref columns, ref table } => {
            let columns = columns.iter().map(text).collect();
            StatisticsCommand::Create { name: text(name), table: table.to_name(), columns }
        }
        Plain::DropStatistics { ref name, if_exists } => {
            StatisticsCommand::Drop { name: text(name), if_exists }
        }
    })
}

fn text(name: &Ident) -> String {
    name.text.clone()
}
