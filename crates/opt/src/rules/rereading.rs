//! Helpers for alternatives that read an input more than once.

use crate::passes::{column_pruning, cte_inlining};
use crate::prelude::*;

impl Memo<'_> {
    /// Joins each row of `input`, on `conditions`, with the `aggregates` of its own group.
    pub fn join_with_own_groups(
        &mut self,
        kind: JoinKind,
        input: RelId,
        keys: &ColumnSet,
        aggregates: &[Aggregation],
        conditions: &[ScalarId],
    ) -> RelId {
        self.rereading(
            input,
            &self.output(input).union(&columns_of(aggregates)),
            |memo, cte, rows| {
                let (groups, same_group) =
                    memo.aggregate_again(input, cte, &Grouping::By(keys.clone()), aggregates);
                memo.join(kind, rows, groups, [&same_group, conditions].concat())
            },
        )
    }

    pub fn mixes_distinct_values(&self, aggregates: &[Aggregation]) -> bool {
        !aggregates.iter().filter(|item| !is_carried_key(item)).map(distinct_arguments).all_equal()
    }

    pub fn aggregate_separately(
        &mut self,
        input: RelId,
        grouping: &Grouping,
        aggregates: &[Aggregation],
    ) -> Option<RelId> {
        // The aggregates with no DISTINCT come first, as carried keys need the input's own ids.
        let sorted = aggregates
            .iter()
            .cloned()
            .sorted_by(|a, b| distinct_arguments(a).cmp(distinct_arguments(b)))
            .collect_vec();
        let mut parts = sorted.chunk_by(|a, b| distinct_arguments(a) == distinct_arguments(b));
        let first = parts.next()?.to_vec();
        Some(self.rereading(
            input,
            &grouping.keys().union(&columns_of(aggregates)),
            |memo, cte, rows| {
                let first = memo.aggregate(rows, grouping.clone(), first);
                parts.fold(first, |joined, part| {
                    let (groups, same_group) = memo.aggregate_again(input, cte, grouping, part);
                    memo.join(JoinKind::Inner, joined, groups, same_group)
                })
            },
        ))
    }

    /// The `wanted` columns of what `body` makes of a CTE with the rows of `input`, and of a scan of it
    /// that has the ids of `input`. The CTE is stored only if that is cheaper than repeating it.
    pub(super) fn rereading(
        &mut self,
        input: RelId,
        wanted: &ColumnSet,
        body: impl FnOnce(&mut Self, CteId, RelId) -> RelId,
    ) -> RelId {
        let cte = self.share_copy(input);
        let rows = self.scan_cte(cte, &self.output(input).iter().collect_vec());
        let body = body(self, cte, rows);
        let with = self.with(cte, None, body);
        let inlined = cte_inlining::run(self, with);
        column_pruning::run(self, inlined, wanted)
    }

    /// Aggregates a further scan of `cte`, the stored `input`. Also returns the conditions under
    /// which one of its groups has the keys of a row of `input`.
    fn aggregate_again(
        &mut self,
        input: RelId,
        cte: CteId,
        grouping: &Grouping,
        aggregates: &[Aggregation],
    ) -> (RelId, Vec<ScalarId>) {
        let columns = self.output(input).iter().collect_vec();
        let copies = self.copy_columns(&columns);
        let copy_of = |column| columns.binary_search(&column).map_or(column, |at| copies[at]);
        let mut node = Rel::Aggregate {
            input: self.scan_cte(cte, &copies),
            grouping: grouping.clone(),
            aggregates: aggregates.to_vec(),
        };
        node.replace_columns(&mut |column| copy_of(column));
        let same_group = grouping
            .keys()
            .iter()
            .map(|key| self.compare_columns(Comparison::Same, key, copy_of(key)))
            .collect();
        (self.build(node), same_group)
    }
}

fn distinct_arguments((_, call): &Aggregation) -> &[ColumnId] {
    if call.distinct { &call.arguments } else { &[] }
}
