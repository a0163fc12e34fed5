//! Required orders, and the sort that enforces them.

use thalweg_plan::physical::{Operator, Scan};

use super::indexes::ascending;
use super::{Candidate, CandidateId, Search, Winner, cost};
use crate::prelude::*;

/// An order that starts with the `grouped` columns, in any sequence and direction, and goes on with
/// `keys`. Rows that tie stay in the order that they had.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Required {
    pub grouped: ColumnSet,
    pub keys: Vec<SortKey>,
}

impl Required {
    pub fn sorted(keys: Vec<SortKey>) -> Required {
        Required { grouped: ColumnSet::new(), keys }
    }

    pub fn is_any(&self) -> bool {
        self.grouped.is_empty() && self.keys.is_empty()
    }

    pub fn is_met_by(&self, order: &[SortKey]) -> bool {
        order.split_at_checked(self.grouped.len()).is_some_and(|(first, rest)| {
            first.iter().map(|key| key.column).collect::<ColumnSet>() == self.grouped
                && rest.starts_with(&self.keys)
        })
    }

    /// One order that meets it.
    fn ordering(&self) -> Vec<SortKey> {
        let grouped =
            self.grouped.iter().map(|column| SortKey { column, order: SortOrder::default() });
        grouped.chain(self.keys.iter().copied()).collect()
    }

    /// What a window needs of its input. If that can be had along with `above`, it asks for both.
    pub fn by_window(partition: &ColumnSet, ordering: &[SortKey], above: &Required) -> Required {
        let keys = ordering.iter().copied().filter(|key| !partition.contains(key.column));
        let own = Required { grouped: partition.clone(), keys: keys.collect() };
        let start = above
            .ordering()
            .into_iter()
            .take_while(|key| partition.contains(key.column))
            .collect_vec();
        if start.is_empty() {
            return own;
        }
        let grouped = partition.minus(&start.iter().map(|key| key.column).collect());
        let keys = start.into_iter().chain(Required { grouped, ..own }.ordering()).collect();
        Required::sorted(keys)
    }

    pub fn describe(&self, memo: &Memo) -> String {
        if self.is_any() {
            String::new()
        } else {
            format!(" by {}", memo.ordering_text(&self.ordering()))
        }
    }
}

impl Search<'_, '_> {
    /// The best plan for `group` that has the `required` order, by itself or by a sort.
    pub(super) fn enforce(&mut self, group: RelId, required: &Required) -> Winner {
        let unordered = self.best(group);
        let mut best = unordered;
        if !required.is_met_by(&self[best].order) {
            best = self.sort(unordered, required.ordering(), None);
            let own = self.can_choose_order(group).then(|| self.implement(group, required));
            let indexed = self.through_index(unordered, required);
            for plan in own.into_iter().chain(indexed) {
                if required.is_met_by(&self[plan].order) && self[plan].cost < self[best].cost {
                    best = plan;
                }
            }
        }
        Winner { best, alternatives: Vec::new(), original: best }
    }

    /// Whether `group` sorts anyway, with some freedom in how, or could aggregate in order.
    fn can_choose_order(&self, mut group: RelId) -> bool {
        while let Rel::Filter { input, .. } | Rel::Project { input, .. } = self.memo[group] {
            group = input;
        }
        match self.memo[group] {
            Rel::Aggregate { input, .. } => !self.memo.contains(input, Contains::JOIN),
            ref node => matches!(node, Rel::Window { .. }),
        }
    }

    /// `plan` in the `required` order, if it is a scan, or a projection of one, that an index can give.
    pub(super) fn through_index(
        &mut self,
        plan: CandidateId,
        required: &Required,
    ) -> Option<CandidateId> {
        match &self[plan].operator {
            Operator::Project { computed } if !self.memo.computes_volatile(computed) => {
                let input = with_stack(|| self.through_index(self[plan].inputs[0], required))?;
                Some(self.with_input(plan, 0, input))
            }
            _ if let Some(order) = self.discovered_order(plan, required) => {
                self.candidates.push(Candidate { order, ..self[plan].clone() });
                Some(CandidateId(self.candidates.len() - 1))
            }
            _ if self.memo.allows("index_scan") => self.scan_in_order(plan, required),
            _ => None,
        }
    }

    /// The `required` order, if `plan` scans a table that is proved to have it.
    fn discovered_order(&self, plan: CandidateId, required: &Required) -> Option<Vec<SortKey>> {
        let Operator::Scan(Scan {
            source: ScanSource::Table(table),
            columns,
            nearest_first: None,
            ..
        }) = &self[plan].operator
        else {
            return None;
        };
        let sorted =
            columns.iter().filter(|column| self.memo.discovered(*table, column.position).sorted);
        sorted.map(|column| ascending(&[column.id])).find(|order| required.is_met_by(order))
    }

    pub(super) fn sort(
        &mut self,
        input: CandidateId,
        ordering: Vec<SortKey>,
        limit: Option<u64>,
    ) -> CandidateId {
        let (rows, mut group) = (self.rows(input), self[input].group);
        let kept = limit.map_or(rows, |limit| rows.min(limit as f64));
        let own = cost::sort(kept, self.width(group)) + cost::copy(rows, 1.0);
        if limit.is_some() {
            group = self.memo.intern(Rel::Limit { input: group, limit, offset: 0 });
        }
        let sort =
            self.add(group, Operator::Sort { ordering: ordering.clone(), limit }, &[input], own);
        self[sort].order = ordering;
        sort
    }
}
