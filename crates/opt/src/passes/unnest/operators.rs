//! Pushes the domain through each kind of operator.

use super::{Domain, Unnested, Unnester, WidenedCte};
use crate::prelude::*;

impl Unnester<'_, '_> {
    pub(super) fn push(&mut self, rel: RelId, domain: &mut Domain) -> Unnested {
        if self.outer_columns(rel).is_empty() {
            return Unnested { rel: self.visit(rel), bound: Vec::new() };
        }
        with_stack(|| self.push_through(rel, domain))
    }

    /// The same, with a column for each outer column among `read`.
    fn push_and_bind(&mut self, rel: RelId, domain: &mut Domain, read: &ColumnSet) -> Unnested {
        let pushed = self.push(rel, domain);
        domain.bind(self.memo, pushed, read, &[])
    }

    fn push_through(&mut self, rel: RelId, domain: &mut Domain) -> Unnested {
        let mut node = self.memo[rel].clone();
        let read = node.columns_read(&self.memo.scalars);
        match node {
            Rel::Scan { .. } => self.scan(&node),
            Rel::Values { columns, rows } => {
                let as_projection = |row: &Vec<ScalarId>| {
                    let (unit, sources) = (self.memo.unit(), self.memo.copy_columns(&columns));
                    (self.memo.project(unit, self.memo.assign(&sources, row)), sources)
                };
                let inputs = rows.iter().map(as_projection).collect();
                self.union(inputs, columns, &read, domain)
            }
            Rel::Filter { input, predicates } => {
                let input = self.push(input, domain);
                self.filter(input, &predicates, domain)
            }
            Rel::Join { kind, left, right, on } if self.memo.is_lateral(left, right) => {
                let left =
                    self.push_and_bind(left, domain, &read.union(&self.outer_columns(right)));
                self.lateral_join(kind, left, right, &on, domain.is_exact())
            }
            Rel::Join { kind: JoinKind::Inner, left, right, on } => {
                let (left, right) = (self.push(left, domain), self.push(right, domain));
                let agreement = left.agreement(self.memo, &right);
                let rel = self.memo.join(JoinKind::Inner, left.rel, right.rel, agreement);
                let bound =
                    left.bound.into_iter().chain(right.bound).unique_by(|pair| pair.0).collect();
                self.filter(Unnested { rel, bound }, &on, domain)
            }
            Rel::Join { kind: JoinKind::Full, left, right, on } => self.full_join(
                [left, right],
                &on,
                &domain.complete(&self.outer_columns(rel)),
                domain,
            ),
            // The left rows are kept or dropped for each outer value, so they must come with all.
            Rel::Join { left, right, .. } | Rel::AsOfJoin { left, right, .. } => {
                let right = self.push(right, domain);
                let left = self.push_and_bind(left, domain, &read.union(&right.outer()));
                if let Rel::Join { on, .. } | Rel::AsOfJoin { on, .. } = &mut node {
                    on.extend(left.agreement(self.memo, &right));
                }
                self.rebuild(node, left, Some(right.rel))
            }
            Rel::Aggregate { input, grouping: Grouping::Global, aggregates } => {
                let input = self.push(input, domain);
                let keys = domain.values(self.memo, &input.outer());
                Unnested { rel: self.aggregate_for_each(&keys, input, &aggregates), ..keys }
            }
            Rel::Aggregate { input, grouping: Grouping::By(ref mut keys), .. }
            | Rel::Window { input, partition: ref mut keys, .. } => {
                let input = self.push_and_bind(input, domain, &read);
                keys.union_with(&input.stand_ins());
                self.rebuild(node, input, None)
            }
            Rel::Project { input, .. }
            | Rel::Sort { input, .. }
            | Rel::Unnest { input, .. }
            | Rel::GroupingSets { input, .. } => {
                let input = self.push_and_bind(input, domain, &read);
                self.rebuild(node, input, None)
            }
            Rel::Limit { input, limit, offset } => self.limit(input, limit, offset, domain),
            Rel::SetOp { inputs, columns, .. } => {
                self.union(inputs, columns, &self.outer_columns(rel), domain)
            }
            Rel::With { cte, definition, columns, materialized, body } => {
                let definition = self.push(definition, domain);
                let (new, _) = self.widen(cte, &definition, columns, false);
                let body = self.push(body, domain);
                Unnested { rel: self.memo.with(new, materialized, body.rel), ..body }
            }
            Rel::Recursive { cte, initial, step, all, mut columns } => {
                let first = self.push_and_bind(initial.0, domain, &self.outer_columns(rel));
                let (cte, initial_columns) = self.widen(cte, &first, initial.1, true);
                let next = self.push_and_bind(step.0, domain, &first.outer());
                let carried = first.bound.iter().map(|&(outer, _)| next.resolve(outer));
                let step = (next.rel, step.1.into_iter().chain(carried).collect());
                let bound = self.new_stand_ins(first.bound.iter().map(|pair| pair.0));
                columns.extend(bound.iter().map(|pair| pair.1));
                let initial = (first.rel, initial_columns);
                Unnested {
                    rel: self.memo.build(Rel::Recursive { cte, initial, step, all, columns }),
                    bound,
                }
            }
        }
    }

    /// `node` over new inputs, reading the stand-ins of the first.
    fn rebuild(&mut self, mut node: Rel, first: Unnested, second: Option<RelId>) -> Unnested {
        node.set_inputs(&[first.rel].into_iter().chain(second).collect_vec());
        node.replace_scalars(|scalar| self.memo.rename(scalar, |column| first.resolve(column)));
        Unnested { rel: self.memo.build(node), ..first }
    }

    fn filter(
        &mut self,
        input: Unnested,
        predicates: &[ScalarId],
        domain: &mut Domain,
    ) -> Unnested {
        let read = self.memo.columns_in(predicates);
        let input = domain.bind(self.memo, input, &read, predicates);
        let predicates = input.rename(self.memo, predicates);
        Unnested { rel: self.memo.filter(input.rel, predicates), ..input }
    }

    fn full_join(
        &mut self,
        sides: [RelId; 2],
        on: &[ScalarId],
        outer: &ColumnSet,
        domain: &mut Domain,
    ) -> Unnested {
        let [left, right] = sides.map(|side| self.push_and_bind(side, domain, outer));
        let on = [left.rename(self.memo, on), left.agreement(self.memo, &right)].concat();
        let joined = self.memo.join(JoinKind::Full, left.rel, right.rel, on);
        let bound = self.new_stand_ins(outer.iter());
        let either = |&(outer, column): &(ColumnId, ColumnId)| {
            let sides = [&left, &right].map(|side| self.memo.scalars.column(side.resolve(outer)));
            (column, self.memo.first_not_null(&sides, &self.memo.scalars[column].ty.clone()))
        };
        let computed = bound.iter().map(either).collect();
        Unnested { rel: self.memo.project(joined, computed), bound }
    }

    /// The limit holds for each outer value, so it becomes a filter on row numbers.
    fn limit(
        &mut self,
        input: RelId,
        limit: Option<u64>,
        offset: u64,
        domain: &mut Domain,
    ) -> Unnested {
        let (input, ordering) = match &self.memo[input] {
            Rel::Sort { input, ordering } => (*input, ordering.clone()),
            _ => (input, Vec::new()),
        };
        let input = self.push(input, domain);
        let (numbered, number) = self.memo.number_rows(input.rel, input.stand_ins(), ordering);
        let number = self.memo.scalars.column(number);
        let first = (offset > 0).then_some((Comparison::Gt, offset));
        let last = limit.map(|limit| (Comparison::LtEq, limit.saturating_add(offset)));
        let test = |(comparison, row): (Comparison, u64)| {
            self.memo.compare_with(comparison, number, Value::Int(row.min(i64::MAX as u64).into()))
        };
        let predicates = first.into_iter().chain(last).map(test).collect();
        Unnested { rel: self.memo.filter(numbered, predicates), ..input }
    }

    fn union(
        &mut self,
        mut inputs: Vec<(RelId, Vec<ColumnId>)>,
        mut columns: Vec<ColumnId>,
        outer: &ColumnSet,
        domain: &mut Domain,
    ) -> Unnested {
        let outer = &domain.complete(outer);
        for (input, sources) in &mut inputs {
            let pushed = self.push_and_bind(*input, domain, outer);
            *input = pushed.rel;
            sources.extend(outer.iter().map(|column| pushed.resolve(column)));
        }
        let bound = self.new_stand_ins(outer.iter());
        columns.extend(bound.iter().map(|pair| pair.1));
        Unnested { rel: self.memo.union_all(inputs, columns), bound }
    }

    /// Defines the CTE that replaces `old`, and returns it with its columns.
    fn widen(
        &mut self,
        old: CteId,
        definition: &Unnested,
        mut columns: Vec<ColumnId>,
        is_recursive: bool,
    ) -> (CteId, Vec<ColumnId>) {
        let new = if definition.bound.is_empty() { old } else { self.memo.new_cte() };
        columns.extend(definition.bound.iter().map(|pair| pair.1));
        self.memo.define(new, definition.rel, &columns, is_recursive);
        if new != old {
            let outer = definition.bound.iter().map(|pair| pair.0).collect();
            self.widened.push(WidenedCte { old, new, outer });
        }
        (new, columns)
    }

    fn scan(&mut self, node: &Rel) -> Unnested {
        let (Rel::Scan { columns, .. }, Some(widened)) = (node, self.widened_source(node)) else {
            unreachable!("only the scan of a correlated CTE has outer columns")
        };
        let (cte, outer) = (widened.new, widened.outer.clone());
        let bound = self.new_stand_ins(outer.into_iter());
        let positions = self.memo.cte(cte).columns.len() - bound.len()..;
        let added =
            bound.iter().zip(positions).map(|(&(_, id), position)| ScanColumn { id, position });
        let columns = columns.iter().copied().chain(added).collect();
        Unnested {
            rel: self.memo.build(Rel::Scan { source: ScanSource::Cte(cte), columns }),
            bound,
        }
    }

    fn new_stand_ins(
        &mut self,
        outer: impl Iterator<Item = ColumnId>,
    ) -> Vec<(ColumnId, ColumnId)> {
        outer.map(|column| (column, self.memo.scalars.copy_column(column))).collect()
    }
}
