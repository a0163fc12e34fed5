//! COPY. From a file, it is an INSERT of what the format's table function reads.

use thalweg_plan::{Constant, DataType, Field, Result, TableCall, bail, error};

use super::change::{Edit, Target};
use super::insert::listed_or_all;
use crate::ast::{Argument, Expr, Ident};
use crate::binder::Binder;

impl Binder<'_> {
    pub(super) fn copy_from(
        &mut self,
        target: &Target,
        columns: &[Ident],
        path: &Expr,
        options: &[Argument],
    ) -> Result<Edit> {
        let table = &target.table.definition;
        let positions = listed_or_all(table, columns)?;
        let (span, path, mut options) = (path.span, self.path(path)?, self.options(options)?);
        let format = options.extract_if(.., |(name, _)| name == "format").next();
        let is_named = format.is_some();
        let format = match &format {
            Some((_, format)) => format.value.display(&format.ty).to_string(),
            None => {
                path.trim_end_matches(".gz").trim_end_matches(".zst").rsplit('.').take(1).collect()
            }
        }
        .to_ascii_lowercase();
        let function = match (format.as_str(), is_named) {
            ("parquet", _) => "read_parquet",
            ("json" | "jsonl" | "ndjson", _) => "read_json",
            ("csv", _) | (_, false) => "read_csv",
            _ => bail!(Binder, "COPY reads the formats CSV, JSON and PARQUET, not {format}"),
        };
        if function != "read_parquet" {
            let columns = positions.iter().map(|&position| &table.columns[position]);
            let fields = columns.map(|column| Field::new(&column.name, column.ty.clone()));
            options.push(("columns".into(), Constant::of_types(fields.collect())));
        }
        let call = TableCall { options, ..TableCall::new(function, vec![Constant::text(&path)]) };
        let file =
            self.context.catalog.call_table_function(&call).map_err(|error| error.at(span))?;
        let given = self.scan(file, None);
        let (expected, found) = (positions.len(), given.columns.len());
        if expected != found {
            return Err(error!(Binder, "{path} has {found} columns instead of {expected}").at(span));
        }
        let rows = self.complete_rows(table, given, &positions, target.span)?;
        Ok(self.addition(rows))
    }

    pub(super) fn path(&mut self, expr: &Expr) -> Result<String> {
        let Constant { value, ty } = self.option(expr)?;
        let path = value.as_str().filter(|_| ty == DataType::Varchar);
        path.map(String::from)
            .ok_or_else(|| error!(Binder, "a file's path must be text").at(expr.span))
    }

    /// The options of COPY, each of which has a name.
    pub(super) fn options(&mut self, options: &[Argument]) -> Result<Vec<(String, Constant)>> {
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
