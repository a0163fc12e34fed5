//! `json_each` and `json_tree`, which unnest the entries that a scalar function finds.

use thalweg_plan::{DataType, Result, bail};

use crate::ast::Argument;
use crate::binder::{Binder, Output};

impl Binder<'_> {
    pub(super) fn json_rows(
        &mut self,
        name: &str,
        arguments: &[Argument],
        with_ordinality: bool,
    ) -> Result<Output> {
        if !matches!(arguments.len(), 1 | 2) {
            bail!(Binder, "{name} takes a JSON value, and perhaps a path");
        }
        let entries = self.elements(&format!("{name}_entries"), arguments, with_ordinality)?;
        let entry = entries.columns[0].1;
        let DataType::Struct(fields) = self.column_type(entry).clone() else {
            bail!(Internal, "the entries of {name} are no structs")
        };
        let mut values = Vec::new();
        for field in fields.iter() {
            let operands = [self.read(entry), self.text(&field.name)];
            values.push((field.name.clone(), self.call("struct_extract", operands)?));
        }
        values.extend(entries.columns[1..].iter().map(|(name, id)| (name.clone(), self.read(*id))));
        Ok(self.project(entries.rel, values))
    }
}
