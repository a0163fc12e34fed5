//! Hands filters, joins, groupings and limits to the sources that can do them, where that is cheaper.
//!
//! From the scans up, each operator has two candidates: the engine runs it over the best plans of
//! its inputs, or the source runs it together with all below. The source may still get an operator
//! that lost on its own, if one above pays for both: a join seldom pays, but its count does.
//!
//! Only what a source does exactly can have more work put on top of it. A limit over a filter that
//! the engine must test again would be cut too early.

use std::sync::Arc;

use super::stages::Stages;
use crate::prelude::*;
use crate::search::cost;

/// TUNING: grouping fewer rows in the wrong place costs less than drawing a sample.
const WORTH_A_SAMPLE: f64 = 50_000.0;

pub fn run(memo: &mut Memo, root: RelId, wanted: &ColumnSet) -> RelId {
    if memo.tables.iter().all(|table| table.pushdown().is_none()) {
        return root;
    }
    memo.allow_samples_for(root);
    // Whether a source should group turns on the number of groups.
    if memo.contains(root, Contains::AGGREGATE)
        && memo.tables.iter().any(|table| table.estimate_rows() > WORTH_A_SAMPLE)
    {
        memo.statistics.may_sample.set(true);
    }
    Pusher { memo }.visit(root, wanted).plan
}

struct Pusher<'a, 'm> {
    memo: &'a mut Memo<'m>,
}

/// The best plan of a relation.
struct Best {
    plan: RelId,
    /// Meaningful only beside `whole`.
    cost: f64,
    /// The relation as one table, if its source can compute all of it.
    whole: Option<Held>,
}

/// A table with the work that its source has taken.
#[derive(Clone)]
struct Held {
    table: Arc<dyn Table>,
    columns: Vec<ScanColumn>,
    /// The bound table that it started from.
    origin: TableId,
}

impl Pusher<'_, '_> {
    /// The plan returns at least the `needed` columns of `rel`.
    fn visit(&mut self, rel: RelId, needed: &ColumnSet) -> Best {
        let node = self.memo.node(rel);
        let read = match *node {
            Rel::Project { .. } => self.memo.columns_in(&node.scalars()),
            _ => node.columns_read(&self.memo.scalars),
        };
        let below = needed.union(&read);
        if let Rel::Limit { input, limit: Some(limit), offset } = *node {
            return self.limit(input, limit, offset, needed);
        }
        let inputs =
            with_stack(|| node.inputs().iter().map(|&it| self.visit(it, &below)).collect_vec());
        let plan = self.memo.with_inputs(rel, &inputs.iter().map(|input| input.plan).collect_vec());
        let local = Best { plan, cost: inputs.iter().map(|input| input.cost).sum(), whole: None };
        let Some(held) = inputs.into_iter().map(|input| input.whole).collect::<Option<Vec<_>>>()
        else {
            return local;
        };
        let local = Best { cost: local.cost + self.own_cost(rel, &held), ..local };
        let pushed = match (&*node, &held[..]) {
            _ if self.memo.any_volatile(&node.scalars()) => None,
            (Rel::Scan { source: ScanSource::Table(table), columns }, _) => {
                return self.scan(rel, *table, columns, needed).unwrap_or(local);
            }
            (Rel::Filter { predicates, .. }, [input]) => {
                self.filter(rel, input, predicates, needed)
            }
            (Rel::Project { computed, .. }, [input]) => {
                return Best { whole: self.compute(rel, input, computed), ..local };
            }
            (Rel::Join { kind, on, .. }, [left, right]) => {
                self.join(rel, *kind, [left, right], on, needed)
            }
            (Rel::Aggregate { grouping, aggregates, .. }, [input]) => {
                self.aggregate(rel, input, grouping, aggregates)
            }
            _ => None,
        };
        self.cheaper(rel, local, pushed)
    }

    fn cheaper(&self, rel: RelId, local: Best, pushed: Option<Best>) -> Best {
        let noise = cost::noise(self.memo.context.options.cost_seed, rel);
        match pushed {
            Some(pushed) if pushed.cost * noise <= local.cost => pushed,
            Some(pushed) => Best { whole: pushed.whole, ..local },
            None => local,
        }
    }

    /// What the engine takes for the operator, apart from its inputs.
    fn own_cost(&self, rel: RelId, inputs: &[Held]) -> f64 {
        let memo = &*self.memo;
        match memo[rel] {
            _ if inputs.is_empty() => 0.0,
            Rel::Join { left, right, .. } => {
                let (left, right) = (memo.rows(left), memo.rows(right));
                cost::build(left.min(right), 1.0, 0.0)
                    + cost::probe(left.max(right), left.min(right), 0.0)
            }
            Rel::Aggregate { input, ref grouping, ref aggregates } => {
                let width = cost::width(&memo.scalars, &grouping.keys());
                cost::aggregate(memo.rows(input), memo.rows(rel), width, aggregates.len(), 0.0)
            }
            Rel::Filter { input, .. } | Rel::Project { input, .. } => {
                cost::evaluate(&memo.scalars, memo.rows(input), &memo[rel].scalars())
            }
            _ => 0.0,
        }
    }

    /// Even with no predicate, the source takes the run-time filters.
    fn scan(
        &mut self,
        rel: RelId,
        origin: TableId,
        columns: &[ScanColumn],
        needed: &ColumnSet,
    ) -> Option<Best> {
        let columns = columns.iter().copied().filter(|column| needed.contains(column.id)).collect();
        let bare = Held { table: self.memo.tables[origin.index()].clone(), columns, origin };
        bare.table.pushdown()?;
        let held = self.take(&bare, Work::Filter(&[]), self.memo.rows(rel))?;
        Some(self.read_whole(held, needed))
    }

    fn filter(
        &mut self,
        rel: RelId,
        input: &Held,
        predicates: &[ScalarId],
        needed: &ColumnSet,
    ) -> Option<Best> {
        let source = input.table.pushdown()?;
        let scanned = Scanned { scalars: &self.memo.scalars, columns: &input.columns };
        let fits = predicates.iter().map(|&it| (source.fit(scanned, it), it)).collect_vec();
        let fitting = |wanted: &[Fit]| {
            fits.iter().filter(|(fit, _)| wanted.contains(fit)).map(|(_, it)| *it).collect_vec()
        };
        let (exact, superset) = (fitting(&[Fit::Exact]), fitting(&[Fit::Superset]));
        let kept = fitting(&[Fit::Superset, Fit::No]);

        let below = self.memo[rel].inputs()[0];
        let mut held = input.clone();
        for (added, so_far) in
            [(&exact, exact.clone()), (&superset, fitting(&[Fit::Exact, Fit::Superset]))]
        {
            if !added.is_empty() {
                let rows = self.memo.rows(below) * self.memo.filter_selectivity(below, &so_far);
                held = self.take(&held, Work::Filter(added), rows.max(1.0))?;
            }
        }
        if kept.is_empty() {
            return Some(self.read_whole(held, needed));
        }
        let (scan, cost) = self.read(&held, &needed.union(&self.memo.columns_in(&kept)));
        Some(Best { plan: self.memo.filter(scan, kept), cost, whole: None })
    }

    /// The engine computes faster than any source, so this only serves the operators above.
    fn compute(&self, rel: RelId, input: &Held, computed: &[Computed]) -> Option<Held> {
        let values = computed.iter().map(|(_, value)| *value).collect_vec();
        let mut held = self.take(input, Work::Compute(&values), self.memo.rows(rel))?;
        let positions = input.table.schema().columns.len()..;
        held.columns.extend(
            computed.iter().zip(positions).map(|(&(id, _), position)| ScanColumn { id, position }),
        );
        Some(held)
    }

    fn join(
        &mut self,
        rel: RelId,
        kind: JoinKind,
        [left, right]: [&Held; 2],
        on: &[ScalarId],
        needed: &ColumnSet,
    ) -> Option<Best> {
        let has_ordinal =
            |side: &Held| side.columns.iter().any(|it| it.position == ScanColumn::ROW_ORDINAL);
        if has_ordinal(left) || has_ordinal(right) || !self.memo.hints.joins.is_empty() {
            return None;
        }
        let work = Work::Join { kind, right: &*right.table, right_columns: &right.columns, on };
        let mut held = self.take(left, work, self.memo.rows(rel))?;
        let before = left.table.schema().columns.len();
        let returned =
            right.columns.iter().filter(|column| self.memo.output(rel).contains(column.id));
        held.columns
            .extend(returned.map(|it| ScanColumn { position: before + it.position, ..*it }));
        Some(self.read_whole(held, needed))
    }

    fn aggregate(
        &mut self,
        rel: RelId,
        input: &Held,
        grouping: &Grouping,
        aggregates: &[Aggregation],
    ) -> Option<Best> {
        let keys = self.memo.group_columns(grouping, aggregates).iter().collect_vec();
        // With no keys the source returns a row for an empty input.
        if keys.is_empty() && *grouping != Grouping::Global {
            return None;
        }
        let (carried, calls): (Vec<_>, Vec<_>) =
            aggregates.iter().cloned().partition(is_carried_key);
        let stages = Stages::split(self.memo, &calls)?;
        let work = Work::Aggregate { keys: &keys, calls: &stages.partials };
        let held = self.take(input, work, self.memo.rows(rel))?;
        let partials = stages.partial_columns().collect_vec();
        let ids = keys.iter().chain(&partials).copied();
        let columns =
            ids.clone().zip(0..).map(|(id, position)| ScanColumn { id, position }).collect();
        let (parts, cost) = self.read(&Held { columns, ..held }, &ids.collect());

        let merges = stages.merge(self.memo, &partials);
        let values =
            stages.finish(self.memo, &merges.iter().map(|(column, _)| *column).collect_vec());
        let merged = self.memo.aggregate(parts, grouping.clone(), [carried, merges].concat());
        let plan = self
            .memo
            .project(merged, calls.iter().map(|(column, _)| *column).zip(values).collect());
        Some(Best { plan, cost, whole: None })
    }

    fn limit(&mut self, mut input: RelId, limit: u64, offset: u64, needed: &ColumnSet) -> Best {
        let mut ordering = Vec::new();
        if let Rel::Sort { input: unsorted, ordering: keys } = &self.memo[input] {
            (input, ordering) = (*unsorted, keys.clone());
        }
        let needed = needed.union(&ordering.iter().map(|key| key.column).collect());
        let local = with_stack(|| self.visit(input, &needed));
        let first = limit.saturating_add(offset);
        let work = Work::FirstRows { ordering: &ordering, limit: first };
        let rows = |memo: &Memo| memo.rows(input).min(first as f64);
        let held = local.whole.as_ref().and_then(|whole| self.take(whole, work, rows(self.memo)));
        let pushed = held.map(|held| self.read_whole(held, &needed));
        let rows = self.cheaper(input, local, pushed).plan;
        let sorted = self.memo.sort(rows, ordering);
        Best { plan: self.memo.limit(sorted, Some(limit), offset), cost: 0.0, whole: None }
    }

    fn take(&self, held: &Held, work: Work<'_>, rows: f64) -> Option<Held> {
        let scanned = Scanned { scalars: &self.memo.scalars, columns: &held.columns };
        Some(Held { table: held.table.pushdown()?.take(scanned, work, rows)?, ..held.clone() })
    }

    fn read_whole(&mut self, held: Held, needed: &ColumnSet) -> Best {
        let (plan, cost) = self.read(&held, needed);
        Best { plan, cost, whole: Some(held) }
    }

    /// A scan of the `needed` columns, and its cost.
    fn read(&mut self, held: &Held, needed: &ColumnSet) -> (RelId, f64) {
        let columns =
            held.columns.iter().copied().filter(|it| needed.contains(it.id)).collect_vec();
        let stored =
            columns.iter().map(|it| it.position).filter(|&it| it != ScanColumn::ROW_ORDINAL);
        let cost = held.table.pushdown().map_or(0.0, |source| source.cost(&stored.collect_vec()));
        let table = TableId(self.memo.tables.len() as u32);
        self.memo.tables.push(held.table.clone());
        let hinted = self.memo.hints.joins.iter_mut().flat_map(|hint| &mut hint.sides);
        hinted
            .filter(|side| side.tables.contains(&held.origin))
            .for_each(|side| side.tables.push(table));
        (self.memo.build(Rel::Scan { source: ScanSource::Table(table), columns }), cost)
    }
}
