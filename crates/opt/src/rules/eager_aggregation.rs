//! Helpers for grouping before a join.

use crate::passes::stages::Stages;
use crate::prelude::*;
use crate::search::{Flattened, is_reorderable};

/// TUNING: an early grouping that keeps more than this share of its rows is not worth costing.
const MOST_GROUPS_PER_ROW: f64 = 0.6;

/// What is left of a tree of joins once the tables that are grouped early have been taken out.
#[derive(Default)]
struct Later {
    joins: Vec<(JoinKind, RelId, Vec<ScalarId>)>,
    predicates: Vec<ScalarId>,
}

impl Memo<'_> {
    /// The input and the columns of a projection, or else `rel` and none.
    pub fn under_projection(&self, rel: RelId) -> (RelId, &[Computed]) {
        if let Rel::Project { input, computed, .. } = &self[rel] {
            (*input, computed)
        } else {
            (rel, &[])
        }
    }

    pub fn is_large_join(&self, input: RelId) -> bool {
        is_reorderable(self, self.under_projection(input).0) && self.is_large(input)
    }

    /// `columns`, and those that `computed` makes them from.
    fn with_sources(&self, mut columns: ColumnSet, computed: &[Computed]) -> ColumnSet {
        for (column, value) in computed {
            if columns.contains(*column) {
                columns.union_with(self.scalars.columns(*value));
            }
        }
        columns
    }

    /// The columns of the tables that `aggregates` read, or if they read none, of the largest.
    pub fn aggregated_tables(&self, input: RelId, aggregates: &[Aggregation]) -> Option<ColumnSet> {
        let (joins, computed) = self.under_projection(input);
        let read = self.with_sources(arguments_of(aggregates), computed);
        let leaves =
            Flattened::new(self, joins).leaves.into_iter().map(|leaf| leaf.rel).collect_vec();
        let mut tables =
            leaves.iter().filter(|&&leaf| self.output(leaf).intersects(&read)).collect_vec();
        if tables.is_empty() {
            tables.extend(leaves.iter().max_by(|a, b| self.rows(**a).total_cmp(&self.rows(**b))));
        }
        (tables.len() < leaves.len())
            .then(|| tables.into_iter().flat_map(|&leaf| self.output(leaf).iter()).collect())
    }

    /// The columns of the aggregated tables, and of all that can be joined to them without passing
    /// through a table that supplies wide grouping columns. `None` if that adds no table.
    pub fn tables_other_than_lookups(
        &self,
        input: RelId,
        grouping: &Grouping,
        aggregates: &[Aggregation],
    ) -> Option<ColumnSet> {
        let (joins, computed) = self.under_projection(input);
        let keys = self.with_sources(self.group_columns(grouping, aggregates), computed);
        let is_lookup = |leaf: RelId| {
            let own = self.output(leaf).intersection(&keys);
            own.len() > 2 || own.iter().any(|key| self.scalars[key].ty.storage() != Storage::Int)
        };
        let flattened = Flattened::new(self, joins);
        let attachments = flattened.leaves.iter().filter_map(|leaf| leaf.attached_by);
        let mut links = flattened.predicates.iter().map(|(predicate, _)| *predicate).collect_vec();
        links.extend(attachments.flat_map(|(join, _)| self[join].scalars()));
        let aggregated = self.aggregated_tables(input, aggregates)?;
        let mut early = aggregated.clone();
        let mut others = flattened
            .leaves
            .iter()
            .map(|leaf| leaf.rel)
            .filter(|&leaf| !is_lookup(leaf))
            .collect_vec();
        while let Some(position) = others.iter().position(|&leaf| {
            links.iter().any(|&link| {
                self.reads(link, leaf) && self.scalars.columns(link).intersects(&early)
            })
        }) {
            early.union_with(self.output(others.swap_remove(position)));
        }
        (early != aggregated && !self.output(joins).is_subset(&early)).then_some(early)
    }

    /// The aggregation, with the tables that have the `early` columns joined and grouped first.
    pub fn aggregate_early(
        &mut self,
        input: RelId,
        grouping: &Grouping,
        aggregates: &[Aggregation],
        early: &ColumnSet,
    ) -> Option<RelId> {
        let (joins, computed) = self.under_projection(input);
        let (computed, mut later) = (computed.to_vec(), Later::default());
        let first = self.take_out(joins, early, &mut later)??;
        let (before, after): (Vec<_>, Vec<_>) = computed.into_iter().partition(|&(_, value)| {
            self.is_bound(value, first) && self.is_safe_over(value, &[first])
        });
        let first = self.project(first, before);

        let mut read = later.predicates.clone();
        read.extend(later.joins.iter().flat_map(|(kind, _, on)| self.with_test(*kind, on)));
        read.extend(after.iter().map(|(_, value)| *value));
        self.in_two_stages(first, &self.columns_in(&read), grouping, aggregates, |memo, grouped| {
            later.joins.sort_by_key(|(kind, ..)| *kind != JoinKind::Inner);
            let joined = later
                .joins
                .into_iter()
                .fold(grouped, |left, (kind, right, on)| memo.join(kind, left, right, on));
            let filtered = memo.filter(joined, later.predicates);
            memo.project(filtered, after)
        })
    }

    /// The joins among the `early` tables of `rel`, if it has any. The rest goes to `later`. The
    /// outer `None` says that a predicate which can fail would see more rows than it did.
    fn take_out(
        &mut self,
        rel: RelId,
        early: &ColumnSet,
        later: &mut Later,
    ) -> Option<Option<RelId>> {
        let node = self.node(rel);
        let (taken, predicates) = match &*node {
            _ if self.output(rel).is_subset(early) && !self.output(rel).is_empty() => {
                return Some(Some(rel));
            }
            Rel::Filter { input, predicates } if is_reorderable(self, rel) => {
                (self.take_out(*input, early, later)?, predicates)
            }
            Rel::Join { kind: JoinKind::Inner, left, right, on } => {
                let sides =
                    [self.take_out(*left, early, later)?, self.take_out(*right, early, later)?];
                (
                    sides
                        .into_iter()
                        .flatten()
                        .reduce(|a, b| self.join(JoinKind::Inner, a, b, Vec::new())),
                    on,
                )
            }
            &Rel::Join { kind, left, right, ref on } if kind != JoinKind::Full => {
                let taken = self.take_out(left, early, later)?;
                let conditions = self.with_test(kind, on);
                let read = self.columns_in(&conditions).minus(self.output(right));
                if kind == JoinKind::Single || !self.all_safe(&conditions) {
                    return None;
                }
                return Some(match taken {
                    Some(left)
                        if self.output(right).intersects(early)
                            && read.is_subset(self.output(left)) =>
                    {
                        Some(self.join(kind, left, right, on.clone()))
                    }
                    _ => {
                        later.joins.push((kind, right, on.clone()));
                        taken
                    }
                });
            }
            _ => {
                later.joins.push((JoinKind::Inner, rel, Vec::new()));
                return Some(None);
            }
        };
        let stays = |&p: &ScalarId| {
            taken.is_some_and(|rel| self.is_bound(p, rel) && self.is_safe_over(p, &[rel]))
        };
        let (staying, leaving): (Vec<_>, Vec<_>) = predicates.iter().copied().partition(stays);
        later.predicates.extend(leaving);
        Some(taken.map(|rel| self.filter(rel, staying)))
    }

    pub fn skip_padded_rows(&self, aggregates: &[Aggregation], padded: RelId) -> bool {
        let mut computed = aggregates.iter().filter(|aggregation| !is_carried_key(aggregation));
        arguments_of(aggregates).is_subset(self.output(padded))
            && computed.all(|(_, call)| !call.arguments.is_empty())
    }

    pub fn aggregate_padded_side_early(
        &mut self,
        join: RelId,
        grouping: &Grouping,
        aggregates: &[Aggregation],
    ) -> Option<RelId> {
        let Rel::Join { kind, left, right, on } = self[join].clone() else { return None };
        self.in_two_stages(right, &self.columns_in(&on), grouping, aggregates, |memo, grouped| {
            memo.join(kind, left, grouped, on)
        })
    }

    /// Groups `first`, puts `between` on top, which reads the columns `read`, and merges the groups.
    fn in_two_stages(
        &mut self,
        first: RelId,
        read: &ColumnSet,
        grouping: &Grouping,
        aggregates: &[Aggregation],
        between: impl FnOnce(&mut Self, RelId) -> RelId,
    ) -> Option<RelId> {
        let final_keys = self.group_columns(grouping, aggregates);
        let keys = read.union(&final_keys).intersection(self.output(first));
        let removes_rows =
            || self.distinct(first, &keys).count < MOST_GROUPS_PER_ROW * self.rows(first);
        let is_possible =
            arguments_of(aggregates).is_subset(self.output(first)) && self.are_exact(&keys);
        if !is_possible || !(self.ignores_sizes() || removes_rows()) {
            return None;
        }
        let aggregates = aggregates
            .iter()
            .filter(|aggregation| !is_carried_key(aggregation))
            .cloned()
            .collect_vec();
        let stages = Stages::split(self, &aggregates)?;
        let mut partials = stages.partials.clone();
        let mut merged = stages.merge(self, &stages.partial_columns().collect_vec());
        // A filter that comes from a later table passes or rejects each early group as a whole.
        for ((_, partial), (_, merge)) in partials.iter_mut().zip(&mut merged) {
            merge.filter = partial.filter.take_if(|filter| !self.output(first).contains(*filter));
        }
        let grouped = self.aggregate(first, Grouping::By(keys), partials);
        let joined = between(self, grouped);
        let values = stages.finish(self, &merged.iter().map(|(column, _)| *column).collect_vec());
        let grouping =
            if *grouping == Grouping::Global { Grouping::Global } else { Grouping::By(final_keys) };
        let merged = self.aggregate(joined, grouping, merged);
        Some(
            self.project(
                merged,
                aggregates.iter().map(|(column, _)| *column).zip(values).collect(),
            ),
        )
    }
}

fn arguments_of(aggregates: &[Aggregation]) -> ColumnSet {
    let computed = aggregates.iter().filter(|aggregation| !is_carried_key(aggregation));
    computed.flat_map(|(_, call)| call.arguments.iter().copied()).collect()
}
