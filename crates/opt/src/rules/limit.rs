//! Helpers for limits and sorts.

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
}
