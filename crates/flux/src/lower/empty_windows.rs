//! The tables of windows that no row falls in.
//!
//! They are added as late as can be. After an aggregate that costs a join with its few rows, where
//! before it would take a second pass over the input.

use std::ops::Range;

use foldhash::HashMap;
use itertools::Itertools;
use thalweg_plan::{
    self as plan, ColumnId, Comparison, Constant, DataType, Grouping, JoinKind, Rel, RelId, Result,
    ScanColumn, ScanSource, TableCall,
};

use super::{Origin, Part};
use crate::interpreter::Interpreter;

/// Says that each series that has a row has a table for each of these windows.
#[derive(Clone)]
pub struct EmptyWindows {
    /// Each row's window, or null if it is in none.
    pub index: ColumnId,
    pub indexes: Range<i64>,
    /// Whether there is one series, which exists even without rows.
    pub is_one_series: bool,
}

impl Part {
    pub fn with_empty_windows(mut self, cx: &Interpreter) -> Result<Part> {
        let Some(windows) = self.empty_windows.take() else { return Ok(self) };
        let series =
            self.table_columns(cx).into_iter().filter(|&it| it != windows.index).collect_vec();
        // Where the join finds no row, columns are null, but an expression of them need not be.
        for at in 0..self.columns.len() {
            let column = self.columns[at].clone();
            if !column.in_key {
                self.columns[at].value = cx.ir.read(self.settle(cx, &column.name, column.value));
            }
        }
        let is_live = self.settle(cx, "is_live", self.is_live.unwrap_or(cx.ir.truth(true)));
        self.is_live = Some(cx.ir.read(is_live));
        (self.presorted, self.origin) = (0, Origin::Derived);

        let (numbers, index) = numbers(cx, windows.indexes)?;
        let same_window = |row| cx.ir.compare(Comparison::Eq, cx.ir.read(index), cx.ir.read(row));
        if windows.is_one_series {
            let on = vec![same_window(windows.index)];
            self.rel =
                cx.ir.add(Rel::Join { kind: JoinKind::Left, left: numbers, right: self.rel, on });
            self.rename_columns(cx, HashMap::from_iter([(windows.index, index)]));
            return Ok(self);
        }

        let (cte, definition) = (cx.ir.ir.borrow_mut().new_cte(), self.rel);
        let columns = self.columns_read(cx).iter().collect_vec();
        let scan = || {
            let ids: HashMap<_, _> =
                columns.iter().map(|&it| (it, cx.ir.copy_column(it))).collect();
            let columns = columns.iter().enumerate();
            let columns =
                columns.map(|(position, it)| ScanColumn { id: ids[it], position }).collect();
            (cx.ir.add(Rel::Scan { source: ScanSource::Cte(cte), columns }), ids)
        };
        let ((input, of_series), (rows, mut renamed)) = (scan(), scan());
        let grouping = Grouping::By(series.iter().map(|it| of_series[it]).collect());
        let left = cx.ir.add(Rel::Aggregate { input, grouping, aggregates: Vec::new() });
        let grid =
            cx.ir.add(Rel::Join { kind: JoinKind::Inner, left, right: numbers, on: Vec::new() });
        let mut on = vec![same_window(renamed[&windows.index])];
        renamed.insert(windows.index, index);
        for column in series {
            let [a, b] = [of_series[&column], renamed[&column]].map(|it| cx.ir.read(it));
            on.push(cx.ir.compare(Comparison::Same, a, b));
            renamed.insert(column, of_series[&column]);
        }
        let body = cx.ir.add(Rel::Join { kind: JoinKind::Left, left: grid, right: rows, on });
        self.rel =
            cx.ir.add(Rel::With { cte, definition, columns, materialized: Some(true), body });
        self.rename_columns(cx, renamed);
        Ok(self)
    }
}

fn numbers(cx: &Interpreter, range: Range<i64>) -> Result<(RelId, ColumnId)> {
    let int = |int: i64| Constant { value: plan::Value::Int(int.into()), ty: DataType::BigInt };
    let arguments = vec![int(range.start), int(range.end)];
    let call = TableCall::new("range", arguments);
    let table = cx.ir.ir.borrow_mut().add_table(cx.host.call_table_function(&call)?);
    let id = cx.ir.new_column("window", DataType::BigInt);
    let columns = vec![ScanColumn { id, position: 0 }];
    Ok((cx.ir.add(Rel::Scan { source: ScanSource::Table(table), columns }), id))
}
