//! Scans of tables and of shared relations.

use std::sync::Arc;

use thalweg_plan::physical::{NodeId, Scan};
use thalweg_plan::{Result, ScanColumn, ScanSource, error};

use super::Stages;
use crate::layout::Layout;
use crate::pipeline::Pipeline;
use crate::scan::{BoundsPruner, RowFilter, RuntimeFilter, ScanFeed};
use crate::{Progress, ScanRequest, Source, SourceTable};

impl Stages {
    pub(super) fn scan(&self, id: NodeId, scan: &Scan) -> Result<Pipeline> {
        let (scalars, source) = (&self.plan.scalars, self.source(scan.source)?);
        let layout = Layout::new(scan.columns.iter().map(|column| column.id));
        let published = scan.runtime_filters.iter().filter_map(|(filter, column)| {
            Some(RuntimeFilter {
                id: *filter,
                column: *column,
                keys: self.filters.get(filter)?.clone(),
            })
        });
        let published: Vec<RuntimeFilter> = published.collect();
        let mut pruner = BoundsPruner::new(scalars, &scan.columns, &scan.predicates, &published);
        if let Some((column, cutoff)) = self.cutoffs.get(&id) {
            pruner.add_cutoff(scan.columns[layout.position(*column)?].position, cutoff.clone());
        }

        let predicates =
            scan.predicates.iter().map(|&it| RowFilter::predicate(scalars, &layout, it));
        let runtime = published.into_iter().map(|filter| RowFilter::runtime(&layout, filter));
        let cutoff = self.cutoffs.get(&id).cloned();
        let cutoff = cutoff.map(|(column, cutoff)| RowFilter::cutoff(&layout, column, cutoff));
        let filters = predicates.chain(runtime).chain(cutoff).collect::<Result<_>>()?;

        let columns: Vec<usize> = scan.columns.iter().map(|column| column.position).collect();
        let stored = columns.iter().copied().filter(|&column| column != ScanColumn::ROW_ORDINAL);
        let (query, meter) = (self.query.clone(), self.meter(id));
        let request = ScanRequest {
            columns: stored.collect(),
            pruner: Arc::new(pruner),
            is_sample: false,
            query: query.clone(),
        };
        let output = self.output_positions(id, &layout)?;
        let rows = Progress::rows_of(&self.plan, scan.source);
        Ok(Pipeline::new(meter.clone(), move || {
            let source = source.scan(request)?;
            let morsel_rows = rows / source.morsel_count().max(1) as u64;
            Ok(Arc::new(ScanFeed { source, columns, filters, output, morsel_rows, query, meter }))
        }))
    }

    pub(super) fn source(&self, source: ScanSource) -> Result<Arc<dyn Source>> {
        match source {
            ScanSource::Table(table) => SourceTable::source_of(&*self.plan.tables[table.index()]),
            ScanSource::Cte(cte) => (self.ctes.get(&cte).cloned())
                .ok_or_else(|| error!(Internal, "{cte:?} is scanned outside its scope")),
        }
    }
}
