//! Helpers for aggregates that a table's metadata answers.

use crate::prelude::*;

impl Memo<'_> {
    /// Whether the table that `scan` reads knows each of `aggregates` exactly.
    pub fn knows_aggregates(&self, scan: RelId, aggregates: &[Aggregation]) -> bool {
        aggregates.iter().all(|(_, call)| self.known_aggregate(scan, call).is_some())
    }

    pub fn row_of_known_aggregates(
        &mut self,
        scan: RelId,
        aggregates: &[Aggregation],
    ) -> Option<RelId> {
        let mut row = Vec::new();
        for (column, call) in aggregates {
            let (value, ty) = (self.known_aggregate(scan, call)?, self.scalars[*column].ty.clone());
            row.push(self.scalars.literal(value, ty));
        }
        let columns = aggregates.iter().map(|(column, _)| *column).collect();
        Some(self.build(Rel::Values { columns, rows: vec![row] }))
    }

    fn known_aggregate(&self, scan: RelId, call: &AggregateCall) -> Option<Value> {
        let Rel::Scan { source: ScanSource::Table(table), columns, .. } = &self[scan] else {
            return None;
        };
        let table = self.table(*table);
        let extremes = |argument: ColumnId| {
            let position = columns.iter().find(|column| column.id == argument)?.position;
            table.extremes(Some(position).filter(|&at| at != ScanColumn::ROW_ORDINAL)?)
        };
        match (&*call.name, &call.arguments[..]) {
            _ if call.filter.is_some() || !call.parameters.is_empty() => None,
            ("count", []) => table.row_count().map(|rows| Value::Int(rows.into())),
            ("min", &[argument]) => extremes(argument).map(|(least, _)| least),
            ("max", &[argument]) => extremes(argument).map(|(_, greatest)| greatest),
            _ => None,
        }
    }
}
