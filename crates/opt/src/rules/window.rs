//! Helpers for windows.

use crate::passes::{column_pruning, cte_inlining};
use crate::prelude::*;

impl Memo<'_> {
    pub fn is_unpartitioned(&self, partition: &ColumnSet) -> bool {
        partition.is_empty()
    }

    /// The highest number that `predicates` pass, if every call is one of the `numbering` functions.
    fn highest_number(
        &self,
        calls: &[(ColumnId, WindowCall)],
        predicates: &[ScalarId],
        numbering: &[&str],
    ) -> Option<u64> {
        let is_numbering = |over: &WindowCall| {
            numbering.contains(&&*over.call.name) && over.call.ordering.is_empty()
        };
        if !calls.iter().all(|(_, over)| is_numbering(over)) {
            return None;
        }
        let bounds = predicates.iter().filter_map(|&predicate| self.as_bound(predicate));
        let on_numbers = bounds.filter(|(column, ..)| lookup(calls, *column).is_some());
        let highest = on_numbers.filter_map(|(_, comparison, value)| match comparison {
            Comparison::Eq | Comparison::LtEq => value.as_int(),
            Comparison::Lt => Some(value.as_int()? - 1),
            _ => None,
        });
        highest.min()?.try_into().ok()
    }

    pub fn last_row_number(
        &self,
        calls: &[(ColumnId, WindowCall)],
        predicates: &[ScalarId],
    ) -> Option<u64> {
        self.highest_number(calls, predicates, &["row_number"])
    }

    pub fn keeps_only_first_rank(
        &self,
        calls: &[(ColumnId, WindowCall)],
        predicates: &[ScalarId],
    ) -> bool {
        self.highest_number(calls, predicates, RANKINGS) == Some(1)
    }

    /// The rows of `input` that come first in their partition by the first key of `ordering`.
    pub fn rows_with_best_key(
        &mut self,
        input: RelId,
        partition: &ColumnSet,
        ordering: &[SortKey],
    ) -> Option<RelId> {
        // A min or a max is NULL only if all values are, so it agrees with NULLS LAST alone.
        let is_usable =
            |key: &&SortKey| !key.order.nulls_first || self.not_null(input).contains(key.column);
        let SortKey { column, order } = *ordering.first().filter(is_usable)?;
        let best = self.scalars.copy_column(column);
        let call = AggregateCall::new(if order.descending { "max" } else { "min" }, vec![column]);
        let is_best = self.compare_columns(Comparison::Same, column, best);
        Some(self.join_with_own_groups(
            JoinKind::Semi,
            input,
            partition,
            &[(best, call)],
            &[is_best],
        ))
    }

    /// The calls of a window with no ordering, if each is an aggregate of its whole partition.
    pub fn as_plain_aggregates(
        &self,
        calls: &[(ColumnId, WindowCall)],
    ) -> Option<Vec<Aggregation>> {
        let plain = |(column, WindowCall { call, frame, .. }): &(ColumnId, WindowCall)| {
            let unbounded =
                (frame.start, frame.end) == (FrameBound::Unbounded, FrameBound::Unbounded);
            let is_whole = *frame == Frame::DEFAULT
                || (unbounded && frame.exclusion == FrameExclusion::NoOthers);
            let is_aggregate = matches!(&*call.name, "count" | "sum" | "avg" | "min" | "max");
            (is_whole && is_aggregate).then(|| (*column, call.clone()))
        };
        calls.iter().map(plain).collect()
    }

    /// Joins each row of `input`, on `conditions`, with the `aggregates` of its own group.
    pub fn join_with_own_groups(
        &mut self,
        kind: JoinKind,
        input: RelId,
        keys: &ColumnSet,
        aggregates: &[Aggregation],
        conditions: &[ScalarId],
    ) -> RelId {
        let columns = self.output(input).iter().collect_vec();
        let cte = self.share_copy(input);
        let copies = self.copy_columns(&columns);
        let copy_of = |column| columns.binary_search(&column).map_or(column, |at| copies[at]);
        let mut aggregates = aggregates.to_vec();
        aggregates
            .iter_mut()
            .flat_map(|(_, call)| call.columns_mut())
            .for_each(|column| *column = copy_of(*column));
        let (rows, again) = (self.scan_cte(cte, &columns), self.scan_cte(cte, &copies));
        let groups = self.aggregate(
            again,
            Grouping::By(keys.iter().map(copy_of).collect()),
            aggregates.clone(),
        );
        let same_group =
            keys.iter().map(|key| self.compare_columns(Comparison::Same, key, copy_of(key)));
        let on = same_group.chain(conditions.iter().copied()).collect();
        let joined = self.join(kind, rows, groups, on);
        let with = self.with(cte, None, joined);
        let wanted =
            self.output(joined).intersection(&self.output(input).union(&columns_of(&aggregates)));
        let inlined = cte_inlining::run(self, with);
        column_pruning::run(self, inlined, &wanted)
    }
}
