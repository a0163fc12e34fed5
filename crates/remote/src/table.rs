//! A remote table, as the optimizer and the executor see it.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use thalweg_exec::{ScanRequest, Source, SourceScan, SourceTable, Statistics};
use thalweg_plan::{
    Bounds, Fit, Pushdown, Result, ScalarId, ScanColumn, Scanned, Table, TableSchema, Work,
};

use crate::scan::{self, Reader};
use crate::select::{Finish, Select};

pub struct RemoteTable {
    schema: TableSchema,
    select: Select,
    pub reader: Reader,
    /// The rows before any filter that the engine applies again, and so takes off once more.
    apparent_rows: f64,
    /// Whether the optimizer has handed it anything. If not, pushdown is off.
    takes_runtime_filters: bool,
}

impl RemoteTable {
    pub fn whole(name: &str, select: Select, reader: Reader) -> Arc<dyn Table> {
        let (schema, apparent_rows) = (schema_of(name.into(), &select), select.rows);
        let table =
            RemoteTable { schema, select, reader, apparent_rows, takes_runtime_filters: false };
        SourceTable::new(Arc::new(table))
    }

    pub fn of(table: &dyn Table) -> Option<&RemoteTable> {
        (table.inner().unwrap_or(table).pushdown()? as &dyn Any).downcast_ref()
    }

    /// Whether the table's own statistics and sample still describe the columns.
    fn is_like_its_table(&self) -> bool {
        self.select.is_open() && self.select.table().is_some()
    }
}

fn schema_of(name: String, select: &Select) -> TableSchema {
    let columns = select.terms.iter().map(|term| term.field.clone()).collect();
    let table = select.table().filter(|_| !matches!(select.finish, Finish::Groups { .. }));
    TableSchema {
        name,
        columns,
        keys: table.map_or_else(Vec::new, |it| it.definition.keys.clone()),
    }
}

impl Source for RemoteTable {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn row_count(&self) -> Option<u64> {
        None
    }

    fn estimate_rows(&self) -> f64 {
        self.apparent_rows
    }

    fn statistics(&self) -> Option<Arc<Statistics>> {
        self.select.table().filter(|_| self.is_like_its_table())?.definition.statistics.clone()
    }

    fn bounds(&self, column: usize) -> Bounds {
        Bounds { never_null: self.select.terms[column].never_null, ..Bounds::default() }
    }

    fn pushdown(&self) -> Option<&dyn Pushdown> {
        Some(self)
    }

    fn scan(self: Arc<Self>, request: ScanRequest) -> Result<Box<dyn SourceScan>> {
        if request.is_sample {
            let select = self.is_like_its_table().then_some(&self.select);
            return scan::sample(&self.reader, select, &request.columns);
        }
        let mut select = self.select.clone();
        if self.takes_runtime_filters && !matches!(select.finish, Finish::FirstRows { .. }) {
            scan::add_runtime_filters(&mut select, &*request.pruner, request.columns.len());
        }
        scan::start(&self.reader, &self.schema.name, select, request)
    }
}

impl Pushdown for RemoteTable {
    fn fit(&self, scan: Scanned<'_>, predicate: ScalarId) -> Fit {
        self.select.fit(scan, predicate)
    }

    fn take(&self, scan: Scanned<'_>, work: Work<'_>, rows: f64) -> Option<Arc<dyn Table>> {
        let (own, mut name) =
            (Some(&self.select).filter(|it| it.is_open())?, self.schema.name.clone());
        let mut apparent_rows = rows;
        let select = match work {
            Work::Filter(predicates) => {
                if predicates.iter().any(|&predicate| own.fit(scan, predicate) != Fit::Exact) {
                    apparent_rows = self.apparent_rows;
                }
                own.filter(scan, predicates, rows)?
            }
            Work::Compute(values) => own.compute(scan, values)?,
            Work::FirstRows { ordering, limit } => own.first_rows(scan, ordering, limit)?,
            Work::Aggregate { keys, calls } => own.aggregate(scan, keys, calls, rows)?,
            Work::Join { kind, right, right_columns, on } => {
                let right = RemoteTable::of(right)?;
                Arc::ptr_eq(&self.reader.connections, &right.reader.connections).then_some(())?;
                name = format!("{name}, {}", right.schema.name);
                let is_stored = |column: &&ScanColumn| column.position != ScanColumn::ROW_ORDINAL;
                let moved =
                    |it: &ScanColumn| ScanColumn { position: it.position + own.terms.len(), ..*it };
                let right_columns = right_columns.iter().filter(is_stored).map(moved);
                let columns: Vec<_> = scan.columns.iter().copied().chain(right_columns).collect();
                own.join(Scanned { columns: &columns, ..scan }, kind, &right.select, on, rows)?
            }
        };
        let (schema, reader) = (schema_of(name, &select), self.reader.clone());
        let table =
            RemoteTable { schema, select, reader, apparent_rows, takes_runtime_filters: true };
        Some(SourceTable::new(Arc::new(table)))
    }

    fn cost(&self, columns: &[usize]) -> f64 {
        self.select.cost(&self.select.sent(columns))
    }

    fn statement(&self, columns: &[usize]) -> String {
        let stored: Vec<_> =
            columns.iter().copied().filter(|&it| it != ScanColumn::ROW_ORDINAL).collect();
        scan::preview(&self.select, &stored)
    }
}

impl fmt::Debug for RemoteTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RemoteTable({})", self.schema.name)
    }
}
