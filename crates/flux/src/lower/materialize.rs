//! Tables as plain values, for what no plan can compute.

use itertools::Itertools;
use thalweg_plan::{self as plan, DataType, Field, Result, bail};

use super::{Heading, Numbering, Part};
use crate::interpreter::Interpreter;
use crate::value::Value;

/// One table. Its columns are those of the part or the headings that it comes with.
#[derive(Clone)]
pub struct Table {
    /// A row that has the key's values, and null in the other columns.
    pub blank: Vec<Value>,
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    /// An empty table with the key that `row` has.
    pub fn like(headings: &[Heading], row: &[Value]) -> Table {
        let value = |(heading, value): (&Heading, &Value)| match heading.in_key {
            true => value.clone(),
            false => Value::Null(heading.ty.clone()),
        };
        Table { blank: headings.iter().zip(row).map(value).collect(), rows: Vec::new() }
    }

    pub fn has_key_of(&self, headings: &[Heading], row: &[Value]) -> bool {
        let mut pairs = headings.iter().zip(self.blank.iter().zip(row));
        pairs.all(|(heading, (own, other))| !heading.in_key || own.compare(other).is_eq())
    }
}

impl Interpreter<'_> {
    /// To be called for each row that is kept as values. It fails once they outgrow the limit.
    pub fn check_growth(&self, rows: usize, columns: usize) -> Result<()> {
        const ROWS_BETWEEN_CHECKS: usize = 1 << 16;
        if !rows.is_multiple_of(ROWS_BETWEEN_CHECKS) {
            return Ok(());
        }
        self.host.check_interrupt()?;
        self.host.check_room(rows * (columns + 1) * size_of::<Value>())
    }

    /// Runs a part's plan, and hands over its tables one at a time.
    pub fn for_each_table(
        &self,
        part: &Part,
        mut consume: impl FnMut(Table) -> Result<()>,
    ) -> Result<()> {
        self.refuse_while_compiling()?;
        let tables = part.query(self);
        let headings = &tables.columns;
        let typed = |row: &[plan::Value]| {
            row.iter()
                .zip(headings)
                .map(|(value, it)| Value::from_plan(value, &it.ty))
                .collect_vec()
        };
        let constants = headings.iter().map(|it| it.constant.clone().unwrap_or(plan::Value::Null));
        let constants = typed(&constants.collect_vec());
        let mut current = tables.always_exists.then(|| Table::like(headings, &constants));
        let mut count = 0;
        self.host.for_each_row(tables.query, &mut |row| {
            let is_live = !tables.has_placeholders || row.last() == Some(&plan::Value::TRUE);
            let row = typed(&row);
            if let Some(finished) = current.take_if(|table| !table.has_key_of(headings, &row)) {
                consume(finished)?;
            }
            let table = current.get_or_insert_with(|| Table::like(headings, &row));
            table.rows.extend(is_live.then_some(row));
            count += 1;
            self.check_growth(count, headings.len())
        })?;
        current.map_or(Ok(()), consume)
    }

    pub fn read(&self, part: &Part) -> Result<Vec<Table>> {
        let mut tables = Vec::new();
        self.for_each_table(part, |table| {
            tables.push(table);
            Ok(())
        })?;
        Ok(tables)
    }

    /// Computes each table of `part` anew with `transform`, which may drop it.
    pub fn materialize(
        &self,
        function: &str,
        part: &Part,
        headings: &[Heading],
        mut transform: impl FnMut(Table) -> Result<Option<Table>>,
    ) -> Result<Part> {
        let mut tables = Vec::new();
        self.for_each_table(part, |table| {
            tables.extend(transform(table)?);
            Ok(())
        })?;
        self.materialized_from(function, part, headings, tables)
    }

    /// Gives each table the rows that `compute` returns, which have the columns `added`, and its key.
    pub fn summarize(
        &self,
        function: &str,
        part: &Part,
        added: &[(&str, DataType)],
        mut compute: impl FnMut(&Table) -> Result<Vec<Vec<Value>>>,
    ) -> Result<Part> {
        let own = part.headings(self);
        let key = own.iter().filter(|heading| heading.in_key).cloned();
        let headings =
            key.chain(added.iter().map(|(name, ty)| Heading::new(name, ty.clone()))).collect_vec();
        if let Some(name) = headings.iter().map(|heading| &heading.name).duplicates().next() {
            bail!(InvalidInput, "column \"{name}\" is part of the group key");
        }
        self.materialize(function, part, &headings, |table| {
            let key =
                own.iter().zip(&table.blank).filter(|(it, _)| it.in_key).map(|(_, it)| it.clone());
            let keyed = |values: Vec<Value>| key.clone().chain(values).collect();
            let rows = compute(&table)?.into_iter().map(keyed).collect();
            Ok(Some(Table { blank: keyed(vec![Value::NULL; added.len()]), rows }))
        })
    }

    /// The part for tables that `function` has computed from those of `input`.
    pub fn materialized_from(
        &self,
        function: &str,
        input: &Part,
        headings: &[Heading],
        tables: Vec<Table>,
    ) -> Result<Part> {
        let mut made = self.materialized.borrow_mut();
        let name = format!("Materialize {} ({function})", made.len() + 1);
        made.push((name.clone(), input.clone()));
        let part = self.part_of(&name, headings, tables)?;
        Ok(Part { bounds: input.bounds, is_rekeyed: input.is_rekeyed, ..part })
    }

    /// The part for tables that have distinct keys.
    pub fn part_of(&self, name: &str, headings: &[Heading], tables: Vec<Table>) -> Result<Part> {
        let constant = |at: usize| {
            let mut values = tables.iter().map(|table| &table.blank[at]);
            let first = values.next().filter(|_| headings[at].in_key)?;
            values.all(|value| value.compare(first).is_eq()).then(|| first.clone())
        };
        let constants = (0..headings.len()).map(constant).collect_vec();
        let (is_one, has_empty) = (tables.len() == 1, tables.iter().any(|it| it.rows.is_empty()));

        let hidden = [DataType::BigInt, DataType::Boolean];
        let types = headings.iter().map(|heading| &heading.ty).chain(&hidden);
        let names = headings.iter().map(|heading| &*heading.name).chain(["table", "is_live"]);
        let fields = names.zip(types).map(|(name, ty)| (Field::new(name, ty.clone()), Vec::new()));
        let mut columns = fields.collect_vec();
        for (number, Table { blank, rows }) in tables.into_iter().enumerate() {
            let is_live = !rows.is_empty();
            for row in rows.into_iter().chain((!is_live && !is_one).then_some(blank)) {
                let row = row.into_iter().chain([Value::Int(number as i64), Value::Bool(is_live)]);
                for ((_, values), value) in columns.iter_mut().zip(row) {
                    values.push(value.to_plan()?);
                }
            }
        }

        let mut part = Part::scan(self, self.host.table(name, columns)?);
        let hidden = part.columns.split_off(headings.len());
        for ((column, heading), constant) in part.columns.iter_mut().zip(headings).zip(constants) {
            (column.in_key, column.presence) = (heading.in_key, heading.presence);
            if let Some(constant) = constant {
                column.value = self.ir.literal(constant.to_plan()?, heading.ty.clone());
            }
        }
        if !is_one {
            let covers = part.table_columns(self).into_iter().collect();
            part.numbering =
                self.ir.as_column(hidden[0].value).map(|column| Numbering { column, covers });
            (part.is_live, part.always_exists) = (has_empty.then_some(hidden[1].value), false);
        }
        Ok(part)
    }
}
