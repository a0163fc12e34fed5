//! Helpers for limits and sorts.

use crate::passes::column_pruning;
use crate::prelude::*;

impl Memo<'_> {
    pub fn keeps_all_rows(&self, input: RelId, limit: Option<u64>, offset: u64) -> bool {
        offset == 0 && limit.is_none_or(|limit| self.properties(input).max_rows <= limit)
    }

    pub fn keeps_first_row(&self, limit: Option<u64>, offset: u64) -> bool {
        offset == 0 && limit != Some(0)
    }

    /// The number of rows that a limit reads, if `input` may have more.
    pub fn rows_needed_from(&self, input: RelId, limit: Option<u64>, offset: u64) -> Option<u64> {
        limit?.checked_add(offset).filter(|&needed| needed < self.properties(input).max_rows)
    }

    pub fn is_ordering_of(&self, ordering: &[SortKey], rel: RelId) -> bool {
        ordering.iter().all(|key| self.output(rel).contains(key.column))
    }

    /// `ordering` without the keys that earlier ones fix, if it has any.
    pub fn reduced_ordering(&self, ordering: &[SortKey], input: RelId) -> Option<Vec<SortKey>> {
        let dependencies = self.dependencies(input);
        let mut earlier = ColumnSet::new();
        let mut reduced = ordering.to_vec();
        reduced.retain(|key| {
            let is_fixed = dependencies.determines(&earlier, &ColumnSet::of(key.column));
            earlier.insert(key.column);
            !is_fixed
        });
        (reduced.len() < ordering.len()).then_some(reduced)
    }

    pub fn rows_needed_from_any(
        &self,
        inputs: &[(RelId, Vec<ColumnId>)],
        limit: Option<u64>,
        offset: u64,
    ) -> Option<u64> {
        inputs.iter().find_map(|(input, _)| self.rows_needed_from(*input, limit, offset))
    }

    pub fn limit_each(
        &mut self,
        inputs: &[(RelId, Vec<ColumnId>)],
        rows: u64,
    ) -> Vec<(RelId, Vec<ColumnId>)> {
        inputs
            .iter()
            .map(|(input, sources)| (self.limit(*input, Some(rows), 0), sources.clone()))
            .collect()
    }

    /// The parts of a scan of a table, which may be filtered.
    fn as_table_scan(&self, rel: RelId) -> Option<(ScanSource, &[ScanColumn], &[ScalarId])> {
        match &self[rel] {
            Rel::Scan { source: source @ ScanSource::Table(_), columns } => {
                Some((*source, columns, &[]))
            }
            Rel::Filter { input, predicates } if matches!(self[*input], Rel::Scan { .. }) => self
                .as_table_scan(*input)
                .map(|(source, columns, _)| (source, columns, &predicates[..])),
            _ => None,
        }
    }

    /// Whether `rel` is a large scan with columns that neither its filter nor `ordering` reads.
    pub fn scans_more_than_keys(&self, rel: RelId, ordering: &[SortKey]) -> bool {
        self.as_table_scan(rel).is_some_and(|(source, columns, predicates)| {
            // Two scans of a remote table need not give a row the same ordinal.
            if matches!(source, ScanSource::Table(id) if self.table(id).pushdown().is_some()) {
                return false;
            }
            let mut keys = self.columns_in(predicates);
            keys.extend(ordering.iter().map(|key| key.column));
            columns.len() > keys.len() && self.is_large(rel)
        })
    }

    /// The first `rows` of the scan `rel` by `ordering`, fetched by their ordinals.
    pub fn fetch_first_rows(
        &mut self,
        rel: RelId,
        ordering: &[SortKey],
        rows: u64,
    ) -> Option<RelId> {
        let (source, columns, predicates) = self.as_table_scan(rel)?;
        let (mut columns, predicates) = (columns.to_vec(), predicates.to_vec());
        let ordinal = self.scalars.new_column("ordinal", DataType::BigInt);
        columns.push(ScanColumn { id: ordinal, position: ScanColumn::ROW_ORDINAL });
        let all = self.build(Rel::Scan { source, columns });
        let filtered = self.filter(all, predicates);
        let sorted = self.sort(filtered, ordering.to_vec());
        let first = self.limit(sorted, Some(rows), 0);

        let mut names = Map::default();
        let first = self.copy(first, &mut names);
        let first = column_pruning::run(self, first, &ColumnSet::of(names[&ordinal]));
        let on = self.compare_columns(Comparison::Eq, ordinal, names[&ordinal]);
        let fetched = self.join(JoinKind::Semi, all, first, vec![on]);
        let ties = SortKey { column: ordinal, order: SortOrder::default() };
        Some(self.sort(fetched, [ordering, &[ties]].concat()))
    }
}
