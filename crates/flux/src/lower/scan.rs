//! Tables of the engine as tables of Flux.

use std::sync::Arc;

use thalweg_plan::{
    ColumnId, DataType, Field, Rel, Result, ScalarId, ScanColumn, ScanSource, Table,
};

use super::builder::Fact;
use super::{Column, Part, ascending};
use crate::interpreter::Interpreter;
use crate::value::TIME;

impl Part {
    /// One table with an empty key, whose order is its source's. Each column has the nearest of
    /// Flux's types.
    pub fn scan(cx: &Interpreter, table: Arc<dyn Table>) -> Part {
        let fields = table.schema().columns.clone();
        let new_column = |field: &Field| cx.ir.new_column(&field.name, field.ty.clone());
        let ids: Vec<ColumnId> = fields.iter().map(new_column).collect();
        let columns = fields.iter().zip(&ids);
        let columns =
            columns.map(|(field, &id)| Column::new(&*field.name, converted(cx, id))).collect();

        let ordinal = cx.ir.new_column("ordinal", DataType::BigInt);
        let scanned = ids.iter().enumerate().map(|(position, &id)| ScanColumn { id, position });
        let ordinal_column = ScanColumn { id: ordinal, position: ScanColumn::ROW_ORDINAL };
        let source = ScanSource::Table(cx.ir.ir.borrow_mut().add_table(table));
        let rel =
            cx.ir.add(Rel::Scan { source, columns: scanned.chain([ordinal_column]).collect() });
        let order = vec![ascending(ordinal)];
        Part { order, presorted: 1, always_exists: true, ..Part::new(rel, columns) }
    }

    /// Reads as times those of `_time`, `_start` and `_stop` that the source has as text.
    pub fn with_times_from_text(mut self, cx: &Interpreter) -> Result<Part> {
        for column in &mut self.columns {
            let (text, is_time) =
                (column.value, matches!(&*column.name, "_time" | "_start" | "_stop"));
            if is_time && cx.ir.ty(text) == DataType::Varchar && cx.ir.as_column(text).is_some() {
                column.value =
                    cx.ir.note(cx.ir.call("flux_stored_time", &[text])?, Fact::TimeOfText);
            }
        }
        Ok(self)
    }

    /// Notes that the source cannot hold NaN, which lets it take over comparisons of floats.
    pub fn without_nan(self, cx: &Interpreter) -> Part {
        for column in self.columns.iter().filter(|it| cx.ir.ty(it.value) == DataType::Double) {
            cx.ir.note(column.value, Fact::NeverNan);
        }
        self
    }
}

fn converted(cx: &Interpreter, column: ColumnId) -> ScalarId {
    use DataType::*;
    let value = cx.ir.read(column);
    match cx.ir.ty(value) {
        Boolean | BigInt | UBigInt | Double | Varchar | TimestampNs => value,
        Date | Timestamp | TimestampTz => cx.ir.rising(cx.ir.cast(value, &TIME)),
        ty if ty.is_integer() => cx.ir.rising(cx.ir.cast(value, &BigInt)),
        ty if ty.is_numeric() => cx.ir.cast(value, &Double),
        _ => cx.ir.cast(value, &Varchar),
    }
}
