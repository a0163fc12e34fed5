//! Scans of tables and of shared relations.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use thalweg_plan::physical::{NodeId, Scan};
use thalweg_plan::{Locality, Result, ScanColumn, ScanSource, error};

use super::Stages;
use crate::layout::Layout;
use crate::pipeline::{Pipeline, batches_feed};
use crate::scan::{BoundsPruner, RowFilter, RuntimeFilter, ScanFeed};
use crate::{Progress, ScanRequest, Source, SourceTable};

/// One pass of a scan over some of its table.
#[derive(Default)]
struct Round<'a> {
    /// `None` for the whole table.
    localities: Option<&'a [Locality]>,
    is_first: bool,
    passed: Arc<AtomicU64>,
    /// The round is left out if so many rows have `passed` before it.
    enough: Option<u64>,
}

impl Stages {
    pub(super) fn scan(&self, id: NodeId, scan: &Scan) -> Result<Pipeline> {
        // A top-N has its own order for the files.
        let Some(order) = scan.nearest_first.as_ref().filter(|_| !self.cutoffs.contains_key(&id))
        else {
            return self.scan_round(id, scan, Round::default());
        };
        let (mut pipeline, passed) = (Pipeline::default(), Arc::<AtomicU64>::default());
        for (number, localities) in order.rounds.iter().enumerate() {
            let (localities, is_first) = (Some(&localities[..]), number == 0);
            let round =
                Round { localities, is_first, passed: passed.clone(), enough: order.enough };
            pipeline = pipeline.followed_by(self.scan_round(id, scan, round)?);
        }
        Ok(pipeline)
    }

    fn scan_round(&self, id: NodeId, scan: &Scan, round: Round) -> Result<Pipeline> {
        let Round { localities, is_first, passed, enough } = round;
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
        localities.into_iter().for_each(|it| pruner.limit_to_round(it, is_first));
        let stripes = match scan.source {
            ScanSource::Table(table) => self.stripes.get(table.index()).cloned(),
            ScanSource::Cte(_) => None,
        };
        pruner.stripes = stripes.clone();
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
        let rounds = scan.nearest_first.as_ref().map_or(1, |order| order.rounds.len());
        let rows = Progress::rows_of(&self.plan, scan.source) / rounds.max(1) as u64;
        Ok(Pipeline::new(meter.clone(), move || {
            if enough.is_some_and(|enough| passed.load(Relaxed) >= enough) {
                return Ok(batches_feed(0, |_| std::iter::empty()));
            }
            let source = source.scan(request)?;
            let morsel_rows = rows / source.morsel_count().max(1) as u64;
            Ok(Arc::new(ScanFeed {
                source,
                columns,
                filters,
                output,
                morsel_rows,
                passed,
                stripes,
                query,
                meter,
            }))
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
