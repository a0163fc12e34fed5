//! How workers can run each operator, other than joins and aggregations.

use thalweg_plan::physical::{Operator, Scan, Share};

use super::{Choices, Distribution, Needs, Order, Placed, Placer};
use crate::prelude::*;
use crate::search::indexes::ascending;
use crate::search::{CandidateId, cost};

/// TUNING: a table that every worker reads is also in every worker's cache.
const MOST_REPLICATED_ROWS: f64 = 4e6;

impl Placer<'_, '_, '_> {
    /// The plans in which workers run `original`, or the first half of it.
    pub(super) fn on_workers(
        &mut self,
        original: CandidateId,
        inputs: &[Choices],
        needs: Needs,
    ) -> Vec<Placed> {
        match self.search[original].operator.clone() {
            Operator::Scan(scan) => self.scans(original, scan),
            Operator::Join(join) => self.joins(original, &join, [&inputs[0], &inputs[1]], needs),
            Operator::Aggregate { .. } => self.aggregates(original, &inputs[0]),
            Operator::Filter { .. } | Operator::Project { .. } => {
                self.in_place(original, inputs[0].on_workers.iter().cloned())
            }
            Operator::Shortlist(_) => self.in_place(original, inputs[0].spread().cloned()),
            // No key tells the order of the elements of one list.
            Operator::Unnest { .. } if !needs.order => {
                self.in_place(original, inputs[0].spread().cloned())
            }
            Operator::Window { partition, .. } => {
                let together = self.together(&inputs[0], &partition.into_iter().collect());
                let sorted = together.into_iter().map(|it| self.in_order(it)).collect_vec();
                self.in_place(original, sorted)
            }
            Operator::Sort { ordering, limit } => {
                inputs[0].spread().map(|it| self.sorted(it, &ordering, limit)).collect()
            }
            Operator::UnionAll { .. } => {
                let cheapest = |input: &Choices| self.cheapest(input.spread().cloned());
                let inputs: Option<Vec<_>> = inputs.iter().map(cheapest).collect();
                let union = |it: Vec<_>| self.copy_over(original, &it, Distribution::Scattered);
                inputs.filter(|_| !needs.order).map(union).into_iter().collect()
            }
            Operator::Unnest { .. }
            | Operator::Values { .. }
            | Operator::Limit { .. }
            | Operator::With { .. }
            | Operator::Recursive { .. }
            | Operator::Exchange(_) => Vec::new(),
        }
    }

    fn in_place(
        &mut self,
        original: CandidateId,
        inputs: impl IntoIterator<Item = Placed>,
    ) -> Vec<Placed> {
        let over = |input: Placed| {
            let distribution = input.distribution.clone();
            self.copy_over(original, &[input], distribution)
        };
        inputs.into_iter().map(over).collect()
    }

    /// A sort is put off. For a top-N, the coordinator takes the best of each worker's best.
    fn sorted(&mut self, input: &Placed, ordering: &[SortKey], limit: Option<u64>) -> Placed {
        let unsorted = Placed { order: input.order.sorted_by(ordering), ..input.clone() };
        if limit.is_none() {
            return unsorted;
        }
        let best = self.sort(unsorted, limit);
        self.gather(&best, limit)
    }

    /// What to add to the search's cost of a scan of files. That leaves out reading them, and the
    /// row groups that are skipped, as both are the same in all plans for one process.
    pub(super) fn decoding(&self, original: CandidateId, scan: &Scan) -> f64 {
        let (search, memo) = (&self.search, &self.search.memo);
        if !matches!(scan.source, ScanSource::Table(it) if memo.table(it).portability().is_some()) {
            return 0.0;
        }
        let (rows, floor) = (memo.rows(search.scanned(original)), search[original].floor);
        let unskipped = |column: &ScanColumn| {
            let share =
                search.constrained_share(original, search.scanned(original), &[column.id])?;
            Some(1.0 - (1.0 - share) * search.table_clustering(original, column.id))
        };
        let columns = scan.columns.iter().filter(|_| rows > cost::CACHED_ROWS);
        let share = columns.filter_map(unskipped).fold(1.0, f64::min);
        let width = cost::width(&memo.scalars, &scan.columns.iter().map(|it| it.id).collect());
        // The floor tells how many rows are passed over, also if an index spares most.
        (floor + cost::decode(rows.min(floor / cost::scan(1.0)), width)) * share - floor
    }

    fn scans(&mut self, original: CandidateId, mut scan: Scan) -> Vec<Placed> {
        let decoding = self.decoding(original, &scan);
        let memo = &mut *self.search.memo;
        let ScanSource::Table(table) = scan.source else { return Vec::new() };
        let portability = memo.table(table).portability().filter(|_| scan.nearest_first.is_none());
        let Some(Portability { is_placed, buckets }) = portability else { return Vec::new() };
        let may_replicate = !is_placed
            && memo.allows("replicated_scan")
            && memo.table(table).estimate_rows() <= MOST_REPLICATED_ROWS;

        // Columns that nothing comes to need are dropped later.
        let mut column_at = |position: usize, name: &str| {
            let known = scan.columns.iter().find(|it| it.position == position).map(|it| it.id);
            known.unwrap_or_else(|| {
                let stored = memo.table(table).schema().columns.get(position);
                let ty = stored.map_or(DataType::BigInt, |field| field.ty.clone());
                let id = memo.scalars.new_column(name, ty);
                scan.columns.push(ScanColumn { id, position });
                id
            })
        };
        let ordinal = column_at(ScanColumn::ROW_ORDINAL, "ordinal");
        let buckets = buckets.filter(|(_, buckets)| f64::from(buckets.count) >= self.workers);
        let buckets = buckets.map(|(at, buckets)| (column_at(at, "bucketed"), buckets));
        let distribution;
        (scan.share, distribution) = match buckets.filter(|_| memo.allows("bucket_join")) {
            Some((key, it)) => (Share::Buckets, Distribution::Bucketed(ColumnSet::of(key), it)),
            None => (Share::Files, Distribution::Scattered),
        };

        let spread = self.copy_whole(original, decoding, distribution);
        self.search[spread.plan].operator = Operator::Scan(scan);
        let order = Order { keys: ascending(&[ordinal]), is_lost: false };
        let whole =
            may_replicate.then(|| self.copy_whole(original, decoding, Distribution::Everywhere));
        [Placed { order, ..spread }].into_iter().chain(whole).collect()
    }
}
