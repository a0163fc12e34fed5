//! Reads a table through one of its indexes: for a few rows, or for rows in order.

use std::sync::Arc;

use thalweg_plan::physical::{Operator, Scan};

use super::copies::Need;
use super::{CandidateId, Required, Search, cost};
use crate::prelude::*;

/// One way to answer a scan.
pub(super) struct Access {
    /// `None` to read the scan's own table.
    rows: Option<Arc<dyn Table>>,
    /// The scan's columns that rows come sorted by.
    pub sorted_by: Vec<ColumnId>,
    /// How many of the scan's columns must be fetched value by value.
    pub fetched: usize,
}

impl Search<'_, '_> {
    /// The cheapest of `plain`, a scan of the relation `table`, and the scans of indexes that its
    /// predicates constrain.
    pub(super) fn cheapest_scan(&mut self, plain: CandidateId, table: RelId) -> CandidateId {
        if let Some(copy) = self.cheapest_copy(plain, Need::All) {
            return copy;
        }
        let mut best = plain;
        for access in self.accesses(plain).iter().filter(|access| access.rows.is_some()) {
            let Some(share) = self.constrained_share(plain, table, &access.sorted_by) else {
                continue;
            };
            let scan = self.scan_through(plain, access, share * self.memo.rows(table));
            self.index_scans.push(scan);
            let skipped = if best == plain { self.pruned_share(plain, access, share) } else { 0.0 };
            let to_beat = self[best].cost - skipped * self[plain].floor;
            if self.memo.allows("index_scan") && self.prefers(self[scan].cost, to_beat, scan) {
                best = scan;
            }
        }
        best
    }

    /// The share of a table that a `plain` scan skips by its bounds, which admit `share` of `access`.
    /// It is large if the table lies in the order of that index, as it often does in its key's.
    fn pruned_share(&self, plain: CandidateId, access: &Access, share: f64) -> f64 {
        /// TUNING: for fewer rows the index wins even so, and no sample need be taken to know.
        const FEW_ROWS: f64 = 200.0;
        let rows = self.memo.rows(self.scanned(plain));
        let skippable = 1.0 - share - cost::CACHED_ROWS / rows;
        if skippable <= 0.0 || share * rows < FEW_ROWS {
            return 0.0;
        }
        skippable * self.table_clustering(plain, access.sorted_by[0])
    }

    /// The indexes that could answer `plan` in their order, if it is a scan of a table.
    pub(super) fn accesses(&self, plan: CandidateId) -> Vec<Access> {
        let Some((table, scan)) = self.as_table_scan(plan) else { return Vec::new() };
        let column_at = |&position: &usize| {
            scan.columns.iter().find(|column| column.position == position).map(|column| column.id)
        };
        let sorted_by = |positions: &[usize]| positions.iter().map_while(column_at).collect_vec();
        if let Some((_, positions)) =
            self.memo.hints.scans.iter().find(|(pinned, _)| *pinned == table)
        {
            return vec![Access { rows: None, sorted_by: sorted_by(positions), fetched: 0 }];
        }
        // An index numbers its rows in its own way.
        if column_at(&ScanColumn::ROW_ORDINAL).is_some() {
            return Vec::new();
        }
        let access = |index: TableIndex| Access {
            sorted_by: sorted_by(&index.columns),
            fetched: scan.columns.iter().filter(|it| !index.covered.contains(&it.position)).count(),
            rows: Some(index.rows),
        };
        let indexes = self.memo.table(table).indexes().into_iter();
        indexes.filter(|index| !index.is_copy).map(access).collect()
    }

    /// How many columns the best index that is sorted by `column` lacks, if `plan` has one.
    pub(super) fn fetched_by_index_on(&self, plan: CandidateId, column: ColumnId) -> Option<usize> {
        let sorted =
            self.accesses(plan).into_iter().filter(|it| it.sorted_by.first() == Some(&column));
        sorted.map(|access| access.fetched).min()
    }

    /// The scan that `plan` is, as it was before any index was chosen for it.
    pub(super) fn as_table_scan(&self, plan: CandidateId) -> Option<(TableId, &Scan)> {
        let Operator::Scan(scan) = &self[plan].operator else { return None };
        match self.memo[self.scanned(plan)] {
            Rel::Scan { source: ScanSource::Table(table), .. } => Some((table, scan)),
            _ => None,
        }
    }

    /// The relation that a scan reads, without its filter.
    pub(super) fn scanned(&self, scan: CandidateId) -> RelId {
        let group = self[scan].group;
        if let Rel::Filter { input, .. } = self.memo[group] { input } else { group }
    }

    /// The share of rows within the bounds that the scan's predicates put on the first of
    /// `columns`, and on each further one that follows equalities. `None` if they put none.
    pub(super) fn constrained_share(
        &self,
        plan: CandidateId,
        table: RelId,
        columns: &[ColumnId],
    ) -> Option<f64> {
        let (_, scan) = self.as_table_scan(plan)?;
        let mut bounds = Vec::new();
        for &column in columns {
            let own = scan.predicates.iter().filter_map(|&it| Some((it, self.bound(it, column)?)));
            let (predicates, are_points): (Vec<_>, Vec<_>) = own.unzip();
            bounds.extend(predicates);
            if !are_points.contains(&true) {
                break;
            }
        }
        let shares = bounds.iter().map(|&bound| self.memo.selectivity(bound, &[table]));
        let share = shares.reduce(|a, b| a * b)?;
        // The scan's own estimate is better, as it does not take the bounds to be independent.
        let is_whole_filter = bounds.len() == scan.predicates.len();
        Some(if is_whole_filter { self.rows(plan) / self.memo.rows(table).max(1.0) } else { share })
    }

    /// If `predicate` bounds `column` by constants, whether to single values.
    pub(super) fn bound(&self, predicate: ScalarId, column: ColumnId) -> Option<bool> {
        use Comparison::*;
        let scalars = &self.memo.scalars;
        let (input, constants, is_point) = match &scalars[predicate] {
            Scalar::Compare(NotEq | Distinct | Same, ..) => return None,
            Scalar::Compare(op, input, other) => (input, std::slice::from_ref(other), *op == Eq),
            Scalar::In(input, list) => (input, &list[..], true),
            _ => return None,
        };
        let are_constant = constants
            .iter()
            .all(|&it| matches!(scalars[it], Scalar::Literal(_) | Scalar::Parameter(_)));
        (scalars.as_column(*input) == Some(column) && are_constant).then_some(is_point)
    }

    /// The scan `plan`, reading about `rows` rows through `access`.
    pub(super) fn scan_through(
        &mut self,
        plan: CandidateId,
        access: &Access,
        rows: f64,
    ) -> CandidateId {
        let Some((table, scan)) = self.as_table_scan(plan) else { return plan };
        let mut scan = Scan { source: ScanSource::Table(table), ..scan.clone() };
        if let Some(index) = &access.rows {
            scan.source = ScanSource::Table(TableId(self.memo.tables.len() as u32));
            self.memo.tables.push(index.clone());
        }
        let group = self[plan].group;
        let floor = cost::index_scan(rows, access.fetched)
            + cost::evaluate(&self.memo.scalars, rows, &scan.predicates);
        let own = floor + cost::copy(self.rows(plan), 1.0 + self.width(group));
        let through = self.add(group, Operator::Scan(scan), &[], own);
        self[through].floor = floor;
        self[through].order = ascending(&access.sorted_by);
        through
    }

    /// The rows of `plan` in the `required` order, if it is a scan and an index has that order.
    pub(super) fn scan_in_order(
        &mut self,
        plan: CandidateId,
        required: &Required,
    ) -> Option<CandidateId> {
        let ordered = self
            .accesses(plan)
            .into_iter()
            .filter(|it| required.is_met_by(&ascending(&it.sorted_by)));
        let access = ordered.min_by_key(|access| access.fetched)?;
        let table = self.scanned(plan);
        let share = self.constrained_share(plan, table, &access.sorted_by).unwrap_or(1.0);
        Some(self.scan_through(plan, &access, share * self.memo.rows(table)))
    }
}

pub(super) fn ascending(columns: &[ColumnId]) -> Vec<SortKey> {
    columns.iter().map(|&column| SortKey { column, order: SortOrder::default() }).collect()
}
