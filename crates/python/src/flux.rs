//! The tables of a Flux script as one relation.

use std::collections::HashMap;

use thalweg::vector::arrow::from_arrow_as;
use thalweg::vector::{Batch, Vector};
use thalweg::{DataType, Field, FluxContent, FluxResult, Result, ResultKind, Value};

/// Puts all tables under each other, after the columns `result` and `table`. A table has NULLs in
/// the columns that it lacks. A script that gives only text, such as a plan, gives just that.
pub fn stacked(results: Vec<FluxResult>) -> Result<(ResultKind, Vec<Field>, Vec<Batch>)> {
    let is_text = |result: &FluxResult| matches!(result.content, FluxContent::Text(_));
    let is_all_text = !results.is_empty() && results.iter().all(is_text);
    let mut stack = Stack::default();
    let text = |text: &str, rows| Vector::constant(&DataType::Varchar, &Value::text(text), rows);
    if !is_all_text {
        stack.place("result", &DataType::Varchar);
        stack.place("table", &DataType::BigInt);
    }
    for FluxResult { name, content } in results {
        let tables = match content {
            FluxContent::Tables(tables) => tables,
            FluxContent::Text(value) => {
                let mut row = vec![(stack.place("text", &DataType::Varchar), text(&value, 1))];
                row.extend((!is_all_text).then(|| (0, text(&name, 1))));
                stack.batches.push((row, 1));
                continue;
            }
        };
        for batch in tables {
            let batch = batch?;
            let (rows, number) = (batch.rows.num_rows(), Value::Int(batch.table as i128));
            let mut placed = vec![
                (0, text(&name, rows)),
                (1, Vector::constant(&DataType::BigInt, &number, rows)),
            ];
            for (column, array) in batch.columns.iter().zip(batch.rows.columns()) {
                placed.push((
                    stack.place(&column.name, &column.ty),
                    from_arrow_as(array, &column.ty)?,
                ));
            }
            stack.batches.extend((rows > 0).then_some((placed, rows)));
        }
    }
    let (fields, batches) = stack.finish();
    Ok((if is_all_text { ResultKind::Plan } else { ResultKind::Rows }, fields, batches))
}

#[derive(Default)]
struct Stack {
    fields: Vec<Field>,
    places: HashMap<(String, DataType), usize>,
    /// The columns that each has, with their places, and its number of rows.
    batches: Vec<(Vec<(usize, Vector)>, usize)>,
}

impl Stack {
    /// A name that comes with a second type gets a second column, such as `_value_varchar`.
    fn place(&mut self, name: &str, ty: &DataType) -> usize {
        *self.places.entry((name.into(), ty.clone())).or_insert_with(|| {
            let name = match self.fields.iter().any(|field| field.name == name) {
                true => format!("{name}_{}", ty.to_string().to_lowercase()),
                false => name.into(),
            };
            self.fields.push(Field::new(name, ty.clone()));
            self.fields.len() - 1
        })
    }

    fn finish(self) -> (Vec<Field>, Vec<Batch>) {
        let batches = self.batches.into_iter().map(|(placed, rows)| {
            let mut columns: Vec<_> =
                self.fields.iter().map(|it| Vector::nulls(&it.ty, rows)).collect();
            placed.into_iter().for_each(|(at, vector)| columns[at] = vector);
            Batch::new(columns, rows)
        });
        let batches = batches.collect();
        (self.fields, batches)
    }
}
