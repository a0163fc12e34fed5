//! Removes the columns that nothing uses, and the joins and sorts that then have no effect.

use crate::prelude::*;

pub fn run(memo: &mut Memo, root: RelId, wanted: &ColumnSet) -> RelId {
    let demand = Demand { columns: wanted.clone(), order: true, duplicates: true };
    Pruner { memo, scanned: Map::default() }.prune(root, demand)
}

/// What the operators above a relation can observe of it.
#[derive(Clone)]
struct Demand {
    /// Columns of other relations may be among these.
    columns: ColumnSet,
    order: bool,
    duplicates: bool,
}

struct Pruner<'a, 'm> {
    memo: &'a mut Memo<'m>,
    /// The positions that the scans of each CTE read.
    scanned: Map<CteId, Vec<usize>>,
}

impl Pruner<'_, '_> {
    fn prune(&mut self, rel: RelId, demand: Demand) -> RelId {
        with_stack(|| self.prune_operator(rel, demand))
    }

    fn prune_operator(&mut self, rel: RelId, mut demand: Demand) -> RelId {
        if let Some(input) = self.bypass(rel, &demand) {
            return self.prune(input, demand);
        }
        if let Rel::Join { kind: JoinKind::Inner, left, right, ref on } = *self.memo.node(rel)
            && self.memo.allows("join_elimination")
            && let Some(fewer) =
                self.memo.without_referenced_table(left, right, on, &demand.columns)
        {
            return self.prune(fewer, demand);
        }
        let mut node = self.as_semi_join(rel, &demand).unwrap_or_else(|| self.memo[rel].clone());
        drop_unused_outputs(&mut node, &demand.columns);
        match &node {
            Rel::Scan { source: ScanSource::Cte(cte), columns } => {
                self.scanned
                    .entry(*cte)
                    .or_default()
                    .extend(columns.iter().map(|column| column.position));
            }
            &Rel::With { cte, definition, ref columns, materialized, body } => {
                let body = self.prune(body, demand);
                return self.prune_cte(cte, definition, columns, materialized, body);
            }
            _ => {}
        }
        let is_volatile = self.memo.any_volatile(&node.scalars());
        demand.duplicates |= is_volatile;
        self.demand_of_inputs(&node, &mut demand);
        // Right before left, because the right side of a lateral join reads the left one.
        let mut inputs = node.inputs();
        for (position, input) in inputs.iter_mut().enumerate().rev() {
            let mut own = demand.clone();
            if let (Rel::Join { kind, .. }, 1) = (&node, position) {
                own.duplicates = match kind {
                    JoinKind::Semi | JoinKind::Anti | JoinKind::Mark { .. } => is_volatile,
                    _ => demand.duplicates || *kind == JoinKind::Single,
                };
            }
            *input = self.prune(*input, own);
            demand.columns.union_with(&self.memo.properties(*input).outer);
        }
        node.set_inputs(&inputs);
        if node == self.memo[rel] { rel } else { self.memo.build(node) }
    }

    /// The input that can stand for `rel`, as far as `demand` can tell.
    fn bypass(&self, rel: RelId, demand: &Demand) -> Option<RelId> {
        let memo = &*self.memo;
        match self.memo[rel] {
            Rel::Sort { input, .. } if !demand.order => Some(input),
            Rel::Join { kind: JoinKind::Mark { marker, .. }, left, .. } => {
                (!demand.columns.contains(marker)).then_some(left)
            }
            Rel::Join { kind: kind @ (JoinKind::Left | JoinKind::Single), left, right, ref on } => {
                let is_unused = !demand.columns.intersects(memo.output(right))
                    && memo.allows("join_elimination");
                let keeps_count =
                    || kind == JoinKind::Single || memo.matches_at_most_once(right, on);
                (is_unused && (!demand.duplicates || keeps_count())).then_some(left)
            }
            _ => None,
        }
    }

    /// An inner join as a semi join, if nothing sees more of one table than whether it matches. A
    /// table that is joined to several others stays, as a semi join would have to wait for them all.
    fn as_semi_join(&self, rel: RelId, demand: &Demand) -> Option<Rel> {
        let memo = &*self.memo;
        let Rel::Join { kind: JoinKind::Inner, left, right, ref on } = memo[rel] else {
            return None;
        };
        if demand.duplicates
            || on.len() != 1
            || memo.is_lateral(left, right)
            || !memo.allows("join_elimination")
        {
            return None;
        }
        let is_only_tested = |side: RelId| {
            !demand.columns.intersects(memo.output(side)) && !memo.contains(side, Contains::JOIN)
        };
        let (left, right) =
            [(left, right), (right, left)].into_iter().find(|sides| is_only_tested(sides.1))?;
        Some(Rel::Join { kind: JoinKind::Semi, left, right, on: on.clone() })
    }

    /// Turns the demand on `node` into that on its inputs.
    fn demand_of_inputs(&self, node: &Rel, demand: &mut Demand) {
        let read = match node {
            Rel::Project { .. } => self.memo.columns_in(&node.scalars()),
            _ => node.columns_read(&self.memo.scalars),
        };
        demand.columns.union_with(&read);
        match node {
            Rel::Aggregate { aggregates, .. } => {
                let all = |names: &[&str]| {
                    aggregates
                        .iter()
                        .all(|item| names.contains(&&*item.1.name) || is_carried_key(item))
                };
                demand.order = !all(&["min", "max", "count", "sum", "avg"]);
                demand.duplicates = !all(&["min", "max"])
                    || aggregates.iter().any(|item| !item.1.parameters.is_empty());
            }
            Rel::Window { .. } | Rel::Limit { .. } | Rel::Recursive { .. } => {
                (demand.order, demand.duplicates) = (true, true);
            }
            _ => {}
        }
    }

    fn prune_cte(
        &mut self,
        cte: CteId,
        definition: RelId,
        columns: &[ColumnId],
        materialized: Option<bool>,
        body: RelId,
    ) -> RelId {
        let Some(positions) = self.scanned.remove(&cte) else { return body };
        let kept: ColumnSet =
            positions.into_iter().filter_map(|at| columns.get(at).copied()).collect();
        // Scans name columns by position, so an unused one leaves another in its place. Once the plan
        // is chosen, the list is closed up.
        let or_filler = |&column: &ColumnId| {
            if kept.contains(column) { Some(column) } else { kept.iter().next() }
        };
        let columns = columns.iter().filter_map(or_filler).collect_vec();
        let definition =
            self.prune(definition, Demand { columns: kept, order: true, duplicates: true });
        self.memo.define(cte, definition, &columns, false);
        self.memo.with(cte, materialized, body)
    }
}

fn drop_unused_outputs(node: &mut Rel, used: &ColumnSet) {
    fn retain_at<T>(items: &mut Vec<T>, columns: &[ColumnId], used: &ColumnSet) {
        let mut columns = columns.iter();
        items.retain(|_| columns.next().is_some_and(|&column| used.contains(column)));
    }
    match node {
        Rel::Scan { columns, .. } => columns.retain(|column| used.contains(column.id)),
        Rel::Project { computed, .. } => computed.retain(|(column, _)| used.contains(*column)),
        Rel::Aggregate { aggregates, .. } => {
            aggregates.retain(|(column, _)| used.contains(*column))
        }
        Rel::Window { calls, .. } => calls.retain(|(column, _)| used.contains(*column)),
        Rel::Values { columns, rows } => {
            rows.iter_mut().for_each(|row| retain_at(row, columns, used));
            columns.retain(|&column| used.contains(column));
        }
        Rel::SetOp { inputs, columns, .. } => {
            inputs.iter_mut().for_each(|(_, sources)| retain_at(sources, columns, used));
            columns.retain(|&column| used.contains(column));
        }
        _ => {}
    }
}
