//! Turns a hash join into a merge or a lookup join, where an index makes that cheaper or a hint
//! demands it. The order of the joins, and their sides, were chosen with these savings in view.

use thalweg_plan::physical::{JoinKey, JoinMethod, Operator};

use super::copies::Need;
use super::indexes::ascending;
use super::{CandidateId, Required, Search, cost};
use crate::finish::runtime_filters::keeps_unmatched_probe_rows;
use crate::prelude::*;

impl Search<'_, '_> {
    /// A demand that cannot be met leaves the join as it is, for the check of hints to report.
    pub(super) fn choose_method(&mut self, plan: CandidateId, demanded: Option<JoinMethod>) {
        let Operator::Join(join) = &self[plan].operator else { return };
        let (keys, is_filtered) = (join.keys.clone(), !keeps_unmatched_probe_rows(join.mode));
        if keys.is_empty() || !join.ranges.is_empty() {
            return;
        }
        let inputs @ [_, build] = [self[plan].inputs[0], self[plan].inputs[1]];
        let offered = |method, switch| demanded.map_or(self.memo.allows(switch), |it| it == method);
        let (may_look_up, may_merge) =
            (offered(JoinMethod::Lookup, "lookup_join"), offered(JoinMethod::Merge, "merge_join"));
        let (method, inputs) = if may_look_up
            && is_filtered
            && let Some(probe) = self.lookup(plan, &keys, demanded.is_some())
        {
            (JoinMethod::Lookup, [probe, build])
        } else if may_merge
            && let Some(sorted) = self.merge_inputs(inputs, &keys, demanded.is_some())
        {
            (JoinMethod::Merge, sorted)
        } else {
            return;
        };
        self[plan].inputs = inputs.into();
        if let Operator::Join(join) = &mut self[plan].operator {
            join.method = method;
        }
    }

    /// A probe side that finds the build side's keys in an index, or in a key of its table.
    fn lookup(
        &mut self,
        join: CandidateId,
        keys: &[JoinKey],
        is_demanded: bool,
    ) -> Option<CandidateId> {
        let [probe, build] = [self[join].inputs[0], self[join].inputs[1]];
        self.as_table_scan(probe)?;
        let is_key =
            |column: &ColumnId| keys.iter().any(|key| key.probe == *column && !key.nulls_match);
        // The scan's own predicates see the rows after the lookup.
        let (all, kept) = (self.memo.rows(self.scanned(probe)), self.rows(probe).max(1.0));
        let share = self.rows(join) / kept;
        let columns = keys.iter().map(|key| key.probe).filter(is_key).collect_vec();
        let need = Need::Keys { columns: &columns, count: self.rows(build), share, is_demanded };
        if let Some(copy) = self.cheapest_copy(probe, need) {
            return Some(copy);
        }
        let accesses =
            self.accesses(probe).into_iter().filter(|it| it.sorted_by.first().is_some_and(is_key));
        let Some(access) = accesses.min_by_key(|access| access.fetched) else {
            let (table, scan) = self.as_table_scan(probe).filter(|_| is_demanded)?;
            let is_joined = |&position: &usize| {
                scan.columns.iter().any(|it| it.position == position && is_key(&it.id))
            };
            return self
                .memo
                .table(table)
                .schema()
                .keys
                .iter()
                .any(|key| key.iter().all(is_joined))
                .then_some(probe);
        };
        let seeking = cost::lookup(self.rows(build), all, share, access.fetched);
        let scanning = self[probe].floor + kept * cost::FILTER_TEST;
        (is_demanded || self.prefers(seeking, scanning, join))
            .then(|| self.scan_through(probe, &access, all * share.min(1.0)))
    }

    /// Both inputs in the order of their keys. Unless it is demanded, neither may need a sort.
    fn merge_inputs(
        &mut self,
        inputs: [CandidateId; 2],
        keys: &[JoinKey],
        is_demanded: bool,
    ) -> Option<[CandidateId; 2]> {
        let [probe_rows, build_rows] = inputs.map(|input| self.rows(input));
        if !is_demanded && build_rows < cost::CACHED_ROWS && !self.memo.ignores_sizes() {
            return None;
        }
        let columns: (Vec<_>, Vec<_>) = keys.iter().map(|key| (key.probe, key.build)).unzip();
        let mut sorted = |input: CandidateId, columns: &[ColumnId]| {
            let order = ascending(columns);
            if self[input].order.starts_with(&order) {
                return Some(input);
            }
            self.scan_in_order(input, &Required::sorted(order.clone()))
                .or_else(|| is_demanded.then(|| self.sort(input, order, None)))
        };
        let merged = [sorted(inputs[0], &columns.0)?, sorted(inputs[1], &columns.1)?];
        let total = |plans: [CandidateId; 2]| self[plans[0]].cost + self[plans[1]].cost;
        let clustering = |side: usize, column: ColumnId| self.clustering(inputs[side], column);
        let hashing = cost::build(build_rows, 0.0, clustering(1, keys[0].build))
            + cost::probe(probe_rows, build_rows, clustering(0, keys[0].probe));
        let merging = total(merged) + cost::merge(probe_rows + build_rows);
        (is_demanded || self.prefers(merging, total(inputs) + hashing, merged[0])).then_some(merged)
    }
}
