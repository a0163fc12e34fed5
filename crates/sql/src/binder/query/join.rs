//! JOIN, with ON, USING or NATURAL.

use std::rc::Rc;

use thalweg_plan::{self as plan, Comparison, RelId, Result, ScalarId, bail, error};

use super::Mark;
use crate::ast::{Ident, Join, JoinCondition, JoinKind};
use crate::binder::Binder;
use crate::binder::projection::Projection;
use crate::binder::scope::{Column, Input, Reach, Scope};
use crate::binder::types::check_unique;

/// The scope of both sides of a join, and the condition over it.
pub(in crate::binder) struct Matching {
    pub scope: Scope,
    pub on: Vec<ScalarId>,
    /// For each name in USING, the positions in `scope` of its left and right column.
    pub shared: Vec<(usize, usize)>,
}

impl Binder<'_> {
    /// Binding of `left` began at `start`.
    pub(super) fn join_clause(
        &mut self,
        mut left: Input,
        start: Mark,
        join: &Join,
    ) -> Result<Input> {
        let middle = self.mark();
        let right = self.seeing(&mut left.scope, |binder| binder.table(&join.right))?;
        if let Some((method, span)) = join.method {
            self.hint_method([start..middle, middle..self.mark()], method, span);
        }
        self.join_inputs(left, right, join).map_err(|error| error.at(join.right.span))
    }

    fn join_inputs(&mut self, left: Input, right: Input, join: &Join) -> Result<Input> {
        let (l, r, left_width) = (left.rel, right.rel, left.scope.columns.len());
        let is_lateral = self.ir.outer_columns(r).intersects(self.ir.output_columns(l));
        let needs_all_right =
            matches!(join.kind, JoinKind::Right | JoinKind::Full | JoinKind::Positional);
        if is_lateral && (needs_all_right || join.is_asof) {
            bail!(Binder, "the right side of this kind of join cannot read the left side");
        }
        let Matching { mut scope, on, shared } =
            self.matching(left.scope, right.scope, &join.condition, join.is_asof)?;
        let rel = match join.kind {
            JoinKind::Semi | JoinKind::Anti => {
                scope.columns.truncate(left_width);
                let is_semi = join.kind == JoinKind::Semi;
                let kind = if is_semi { plan::JoinKind::Semi } else { plan::JoinKind::Anti };
                return Ok(Input { rel: self.join(kind, l, r, on), scope });
            }
            kind if join.is_asof => self.asof_join(kind, [l, r], on, &mut scope)?,
            JoinKind::Inner | JoinKind::Cross => self.join(plan::JoinKind::Inner, l, r, on),
            JoinKind::Left => self.join(plan::JoinKind::Left, l, r, on),
            JoinKind::Right => self.join(plan::JoinKind::Left, r, l, on),
            JoinKind::Full => self.join(plan::JoinKind::Full, l, r, on),
            JoinKind::Positional => self.positional_join(l, r)?,
        };
        self.merge_shared(Input { rel, scope }, shared, join.kind)
    }

    /// In an ASOF join the last column of USING is the inequality.
    pub(in crate::binder) fn matching(
        &mut self,
        mut left: Scope,
        right: Scope,
        condition: &JoinCondition,
        is_asof: bool,
    ) -> Result<Matching> {
        let mut shared = match condition {
            JoinCondition::Using(names) => shared_columns(&left, &right, names)?,
            JoinCondition::Natural => shared_columns(&left, &right, &common_names(&left, &right)?)?,
            JoinCondition::None | JoinCondition::On(_) => Vec::new(),
        };
        shared.iter_mut().for_each(|(_, position)| *position += left.columns.len());
        left.columns.extend(right.columns);
        let (mut scope, mut on) = (left, Vec::new());
        for (number, &(left, right)) in shared.iter().enumerate() {
            let is_nearest = is_asof && number + 1 == shared.len();
            let comparison = if is_nearest { Comparison::GtEq } else { Comparison::Eq };
            let (left, right) =
                (self.read(scope.columns[left].id), self.read(scope.columns[right].id));
            on.push(self.compare(comparison, left, right)?);
        }
        if let JoinCondition::On(condition) = condition {
            let condition = self.seeing(&mut scope, |binder| binder.condition(condition))?;
            on = self.conjuncts(condition);
        }
        Ok(Matching { scope, on, shared })
    }

    /// Shows each pair of USING columns as one, in the place of the left.
    fn merge_shared(
        &mut self,
        input: Input,
        mut shared: Vec<(usize, usize)>,
        kind: JoinKind,
    ) -> Result<Input> {
        let Input { rel, mut scope } = input;
        let mut projection = Projection::over(rel);
        let mut merged = Vec::new();
        shared.sort_unstable();
        for (position, right) in shared {
            scope.columns[right].reach = Reach::Qualified;
            let Column { name, id: left, .. } = scope.columns[position].clone();
            let id = match (kind, scope.columns[right].id) {
                (JoinKind::Right, right) => right,
                (JoinKind::Full, right) => {
                    let sides = [left, right].map(|side| self.read(side).into());
                    let either = self.coalesce(&sides)?;
                    projection.column(&mut self.ir, &name, either)
                }
                _ => continue,
            };
            scope.columns[position].reach = Reach::Qualified;
            merged
                .push((position, Column { name, id, table: Rc::default(), reach: Reach::Listed }));
        }
        merged
            .into_iter()
            .rev()
            .for_each(|(position, column)| scope.columns.insert(position, column));
        Ok(Input { rel: projection.beside_input(&mut self.ir), scope })
    }

    fn positional_join(&mut self, left: RelId, right: RelId) -> Result<RelId> {
        let [(left, a), (right, b)] = [left, right].map(|side| self.with_ordinality(side));
        let [a, b] = [a, b].map(|number| self.read(number));
        let on = vec![self.compare(Comparison::Eq, a, b)?];
        let pairs = self.join(plan::JoinKind::Full, left, right, on);
        let position = self.coalesce(&[a.into(), b.into()])?;
        let (pairs, column) = self.extend(pairs, "position", position);
        Ok(self.sort_by(pairs, column))
    }
}

fn shared_columns(left: &Scope, right: &Scope, names: &[Ident]) -> Result<Vec<(usize, usize)>> {
    check_unique(names, "USING column")?;
    let find = |scope: &Scope, side, name: &Ident| {
        scope.position(&[], name)?.ok_or_else(|| {
            let error =
                error!(Binder, "the {side} side of the join has no column \"{}\"", name.text);
            error.at(name.span).suggest(&name.text, scope.listed().map(|column| &column.name))
        })
    };
    names.iter().map(|name| Ok((find(left, "left", name)?, find(right, "right", name)?))).collect()
}

fn common_names(left: &Scope, right: &Scope) -> Result<Vec<Ident>> {
    let names = right.listed().map(|column| Ident::new(&column.name, plan::Span::default()));
    let names: Vec<_> =
        names.filter(|name| left.listed().any(|column| name.is(&column.name))).collect();
    if names.is_empty() {
        bail!(Binder, "the two sides of the NATURAL JOIN have no column in common");
    }
    Ok(names)
}
