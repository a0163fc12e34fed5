//! CREATE.

use itertools::Itertools;
use thalweg_plan::{
    ColumnDefinition, DataType, Macro, Result, TableDefinition, Value, View, bail, error,
};

use super::table::column_positions;
use crate::ast::{self, Ident, Query};
use crate::binder::types::enum_of;
use crate::binder::{Binder, Output};
use crate::{Bound, Create, Object};

impl Binder<'_> {
    pub(super) fn create(&mut self, create: &ast::Create) -> Result<Bound> {
        let object = match &create.object {
            ast::Object::Schema => Object::Schema,
            ast::Object::Table(columns, constraints, placement) => {
                let definition = self.table_definition(&create.name, columns, constraints)?;
                Object::Table(TableDefinition { placement: placement.clone(), ..definition }, None)
            }
            ast::Object::TableAs { columns, placement, query, with_data } => {
                let (definition, rows) = self.table_of(query, columns)?;
                let definition = TableDefinition { placement: placement.clone(), ..definition };
                Object::Table(definition, with_data.then(|| self.finish(rows)))
            }
            ast::Object::View { columns, query } => {
                self.named_query(&query.syntax, columns)?;
                let aliases = columns.iter().map(|column| column.text.clone()).collect();
                Object::View(View { sql: query.sql.clone(), aliases, schema: Vec::new() })
            }
            ast::Object::Macro(definitions) => {
                self.check_overloads(&definitions.syntax)?;
                Object::Macro(Macro { sql: definitions.sql.clone() })
            }
            ast::Object::Type(ty) => Object::Type(self.data_type(ty)?),
            ast::Object::EnumOf(query) => Object::Type(self.enum_from(query)?),
            ast::Object::Index { table, columns, unique } => {
                let table = self.stored_table(table)?;
                let stored = column_positions(&table.definition, &columns.stored)?;
                let placement = columns.placement.clone();
                let columns = column_positions(&table.definition, &columns.sorted)?;
                Object::Index { table: table.name, columns, stored, placement, unique: *unique }
            }
        };
        let ast::Create { temporary, if_exists, .. } = *create;
        Ok(Bound::Create(Create { name: create.name.to_name(), temporary, if_exists, object }))
    }

    fn named_query(&mut self, query: &Query, names: &[Ident]) -> Result<Output> {
        let mut rows = self.query(query)?;
        let width = rows.columns.len();
        if let Some(extra) = names.get(width) {
            return Err(error!(Binder, "the query has only {width} columns to name").at(extra.span));
        }
        rows.rename(names.iter().map(|name| &name.text));
        Ok(rows.with_unique_names())
    }

    fn table_of(&mut self, query: &Query, names: &[Ident]) -> Result<(TableDefinition, Output)> {
        let rows = self.named_query(query, names)?;
        let types = self.types_of(&rows);
        let column =
            |((name, _), ty): (&(String, _), &DataType)| ColumnDefinition::new(name, ty.clone());
        let columns = rows.columns.iter().zip(&types).map(column).collect();
        Ok((TableDefinition { columns, ..TableDefinition::default() }, rows))
    }

    fn enum_from(&mut self, query: &Query) -> Result<DataType> {
        let rows = self.query(query)?;
        if rows.columns.len() != 1 {
            bail!(Binder, "the query of an ENUM must return one column");
        }
        let labels = self.conform(rows, &[DataType::Varchar]);
        enum_of(self.run(labels)?.concat().iter().filter_map(Value::as_str).unique())
    }
}
