//! COPY. From a file, it is an INSERT of what the format's table function reads.

use thalweg_plan::{Constant, DataType, Field, Result, TableCall, bail, error};

use super::change::{Edit, Target};
use super::insert::listed_or_all;
use crate::ast::{Argument, Change, ChangeKind, Expr, Ident};
use crate::binder::Binder;

/// The format in lower case, and whether an option named it rather than the path's extension.
fn take_format(path: &str, options: &mut Vec<(String, Constant)>) -> (String, bool) {
    let named = options.extract_if(.., |(name, _)| name == "format").next();
    let format = match &named {
        Some((_, format)) => format.value.display(&format.ty).to_string(),
        None => path.trim_end_matches(".gz").trim_end_matches(".zst").rsplit('.').take(1).collect(),
    };
    (format.to_ascii_lowercase(), named.is_some())
}

impl Binder<'_> {
    /// Line protocol names its own tables and columns, so a procedure loads it. That gets the path,
    /// and then the parts of the bucket's name.
    pub(super) fn copy_to_bucket(&mut self, change: &Change) -> Result<Option<TableCall>> {
        let ChangeKind::CopyFrom { columns, path, options } = &change.kind else { return Ok(None) };
        let (path, mut options) = (self.path(path)?, self.options(options)?);
        if !matches!(&*take_format(&path, &mut options).0, "lp" | "line_protocol") {
            return Ok(None);
        }
        if let Some(column) = columns.first() {
            return Err(error!(Binder, "line protocol takes no list of columns").at(column.span));
        }
        let texts = [path].into_iter().chain(change.table.to_name());
        let arguments = texts.map(|text| Constant::text(&text)).collect();
        Ok(Some(TableCall { options, ..TableCall::new("import_line_protocol", arguments) }))
    }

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
        let (format, is_named) = take_format(&path, &mut options);
        let function = match (format.as_str(), is_named) {
            ("parquet", _) => "read_parquet",
            ("json" | "jsonl" | "ndjson", _) => "read_json",
            ("csv", _) | (_, false) => "read_csv",
            _ => bail!(Binder, "COPY reads the formats CSV, JSON, PARQUET and LP, not {format}"),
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
