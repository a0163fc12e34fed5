//! Functions of a row: compiled where they can be, and interpreted where not.

use indexmap::IndexMap;
use itertools::Itertools;
use thalweg_plan::{DataType, Result, ScalarId, bail};

use super::{Column, Heading, Part, Presence};
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::value::{Function, Name, Record, Value, is_column_type, is_script_error, type_name};

/// What a function gave for a row: the fields of a record, or one value that has no name.
type Fields = Vec<(Option<Name>, Value)>;

impl Part {
    /// A record of the part's columns.
    pub fn row(&self, cx: &Interpreter) -> Record {
        self.columns.iter().map(|it| (it.name.clone(), cx.ir.value(it.value))).collect()
    }

    /// The record of one of the rows that [`Interpreter::read`] gives.
    pub fn record(&self, row: &[Value]) -> Record {
        let pairs = self.columns.iter().zip(row);
        let present =
            pairs.filter(|(it, value)| it.presence == Presence::Always || !value.is_null());
        present.map(|(column, value)| (column.name.clone(), value.clone())).collect()
    }

    /// The argument `fn`, applied to each row as `r`.
    pub fn apply(&mut self, cx: &Interpreter, name: &str, args: &Arguments) -> Result<Value> {
        let function: Function = args.get("fn")?;
        self.compute(cx, name, |row| cx.call_back(&function, [("r", Value::Record(row.into()))]))
    }

    /// As [`apply`](Self::apply), for a predicate.
    pub fn test(&mut self, cx: &Interpreter, name: &str, args: &Arguments) -> Result<ScalarId> {
        match self.apply(cx, name, args)? {
            Value::Null(_) => Ok(cx.ir.truth(false)),
            test if test.ty() == DataType::Boolean => {
                // It must not fail on a placeholder.
                Ok(cx.ir.and(self.is_live.into_iter().chain([cx.ir.scalar(&test)?]).collect()))
            }
            other => {
                bail!(InvalidInput, "fn must return a bool, but returns {}", other.type_name())
            }
        }
    }

    /// What `function` gives for each row: a basic value or a record of them. If it has to be
    /// interpreted, this part is replaced by one that holds the results.
    pub fn compute(
        &mut self,
        cx: &Interpreter,
        name: &str,
        function: impl Fn(Record) -> Result<Value>,
    ) -> Result<Value> {
        match cx.compiling(|| function(self.row(cx))) {
            Err(error) if is_script_error(&error) => self.interpret(cx, name, function),
            compiled => compiled,
        }
    }

    fn interpret(
        &mut self,
        cx: &Interpreter,
        name: &str,
        function: impl Fn(Record) -> Result<Value>,
    ) -> Result<Value> {
        let (width, mut tables) = (self.columns.len(), Vec::new());
        let mut types = IndexMap::<Option<Name>, DataType>::new();
        cx.for_each_table(self, |mut table| {
            for row in &mut table.rows {
                for (field, value) in fields_of(function(self.record(row))?) {
                    let entry = types.entry(field);
                    let at = width + entry.index();
                    unify(entry.or_insert(DataType::Null), &value)?;
                    row.resize(row.len().max(at + 1), Value::NULL);
                    row[at] = value;
                }
            }
            tables.push(table);
            Ok(())
        })?;
        for table in &mut tables {
            let rows = table.rows.iter_mut().chain([&mut table.blank]);
            rows.for_each(|row| row.resize(width + types.len(), Value::NULL));
        }
        let results = types.values().enumerate().map(|(at, ty)| {
            let ty = if *ty == DataType::Null { DataType::Boolean } else { ty.clone() };
            Heading::new(&format!("result {at}"), ty)
        });
        let headings = self.headings(cx).into_iter().chain(results).collect_vec();
        *self = cx.materialized_from(name, self, &headings, tables)?;

        let results = self.columns.split_off(width).into_iter().zip(types);
        let mut record = Record::default();
        for (Column { value, .. }, (field, ty)) in results {
            let value = if ty == DataType::Null { Value::NULL } else { cx.ir.value(value) };
            match field {
                Some(field) => record.insert(field, value),
                None => return Ok(value),
            };
        }
        Ok(if record.is_empty() { Value::NULL } else { Value::Record(record.into()) })
    }

    /// Makes the fields of a record the columns, sorted by name. Those that were in the key stay so.
    pub fn set_record(&mut self, cx: &Interpreter, record: &Value) -> Result<()> {
        let fields = match record {
            Value::Record(fields) => fields.iter().sorted_by_key(|(name, _)| *name).collect(),
            // No row was there to be interpreted.
            Value::Null(_) => Vec::new(),
            other => {
                bail!(InvalidInput, "the function must return a record, not {}", other.type_name())
            }
        };
        let mut columns = Vec::new();
        for (name, value) in fields {
            if matches!(value, Value::Null(DataType::Null)) {
                continue;
            }
            if !is_column_type(&value.ty()) || matches!(value, Value::Regexp(_)) {
                bail!(InvalidInput, "column \"{name}\" cannot be of type {}", value.type_name());
            }
            let (old, value) = (self.find(name).cloned(), cx.ir.scalar(value)?);
            columns.push(match old {
                Some(old) if old.value == value => old,
                old => {
                    // Naming the value keeps a chain of maps from growing into one huge expression.
                    let is_plain =
                        cx.ir.as_literal(value).is_some() || cx.ir.basis(value).is_some();
                    let value =
                        if is_plain { value } else { cx.ir.read(self.settle(cx, name, value)) };
                    Column {
                        in_key: old.is_some_and(|it| it.in_key),
                        ..Column::new(name.clone(), value)
                    }
                }
            });
        }
        self.set_columns(cx, columns);
        Ok(())
    }
}

fn fields_of(result: Value) -> Fields {
    match result {
        Value::Record(fields) => {
            fields.iter().map(|(name, it)| (Some(name.clone()), it.clone())).collect()
        }
        other => vec![(None, other)],
    }
}

fn unify(known: &mut DataType, value: &Value) -> Result<()> {
    match value.ty() {
        DataType::Null if value.is_null() => {}
        ty if !is_column_type(&ty) => {
            bail!(InvalidInput, "a column cannot be of type {}", value.type_name())
        }
        ty if *known == DataType::Null => *known = ty,
        ty if ty == *known => {}
        ty => bail!(
            InvalidInput,
            "a column is both of type {} and {}",
            type_name(known),
            type_name(&ty)
        ),
    }
    Ok(())
}
