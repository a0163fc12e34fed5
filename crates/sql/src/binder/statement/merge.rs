//! MERGE, which joins a source to the target and does to each pair what the first fitting arm says.

use thalweg_plan::{ColumnId, Comparison, DataType, JoinKind, RelId, Result, ScalarId, bail};

use super::change::{Deletes, Edit, Existing, Target};
use crate::ast::{Assignment, Expr, Ident, Match, Merge, MergeAction, MergeValues};
use crate::binder::Binder;
use crate::binder::level::{Clause, Level};
use crate::binder::projection::ascending;
use crate::binder::query::Matching;
use crate::binder::scope::{Column, Reach, Scope};

pub(super) struct Arm {
    pub condition: ScalarId,
    pub effect: Effect,
}

pub(super) enum Effect {
    /// Replaces the existing row, or adds one if there is none.
    Store(Vec<ScalarId>),
    Delete,
    Error(ScalarId),
    Nothing,
}

impl Binder<'_> {
    pub(super) fn merge(&mut self, target: &Target, merge: &Merge) -> Result<Edit> {
        let source = self.table(&merge.source)?;
        let (source_rel, number) = self.with_ordinality(source.rel);
        let (stored, existing) = self.scan_target(target);
        let (source_scope, target_scope) = (source.scope.clone(), stored.scope.clone());
        let Matching { mut scope, on, shared } =
            self.matching(source.scope, stored.scope, &merge.condition, false)?;
        shared.iter().for_each(|&(_, right)| scope.columns[right].reach = Reach::Qualified);
        let has = |when| merge.clauses.iter().any(|clause| clause.when == when);
        let pairs = match (has(Match::SourceOnly), has(Match::TargetOnly)) {
            (false, false) => self.join(JoinKind::Inner, source_rel, stored.rel, on),
            (true, false) => self.join(JoinKind::Left, source_rel, stored.rel, on),
            (false, true) => self.join(JoinKind::Left, stored.rel, source_rel, on),
            (true, true) => self.join(JoinKind::Full, source_rel, stored.rel, on),
        };
        let sides = self.read_all(&[number, existing.ordinal]);
        let mut arms = Vec::new();
        for clause in &merge.clauses {
            let (visible, mut tests) = match clause.when {
                Match::Both => (&scope, vec![self.has_value(sides[0]), self.has_value(sides[1])]),
                Match::SourceOnly => (&source_scope, vec![self.is_null(sides[1])]),
                Match::TargetOnly => (&target_scope, vec![self.is_null(sides[0])]),
            };
            arms.push(self.within(
                Level::over(visible.clone(), Clause::Other("MERGE")),
                |binder| {
                    tests.extend(
                        clause.condition.as_ref().map(|test| binder.condition(test)).transpose()?,
                    );
                    let effect = binder.effect(target, &existing, &source_scope, &clause.action)?;
                    Ok(Arm { condition: binder.and(tests), effect })
                },
            )?);
        }
        Ok(Edit { adds: has(Match::SourceOnly), ..self.apply_arms(pairs, number, existing, arms)? })
    }

    fn effect(
        &mut self,
        target: &Target,
        existing: &Existing,
        source: &Scope,
        action: &MergeAction,
    ) -> Result<Effect> {
        let (unassigned, values) = match action {
            MergeAction::Update(values) => (self.read_all(&existing.columns), values),
            MergeAction::Insert(values) => {
                let columns = target.table.definition.columns.iter();
                (
                    columns
                        .map(|column| self.default_value(column, target.span))
                        .collect::<Result<_>>()?,
                    values,
                )
            }
            MergeAction::Delete => return Ok(Effect::Delete),
            MergeAction::Nothing => return Ok(Effect::Nothing),
            MergeAction::Error(detail) => {
                let mut parts =
                    vec![self.text(": "), self.text("a row meets the ERROR clause of MERGE")];
                parts.extend(
                    detail
                        .as_ref()
                        .map(|text| self.expr_as(text, &DataType::Varchar))
                        .transpose()?,
                );
                return self.call("concat_ws", parts).map(Effect::Error);
            }
        };
        let assignments = assignments(target, source, values)?;
        self.assigned(target, unassigned, &assignments).map(Effect::Store)
    }

    /// Each of `pairs` is a new row, an existing one or both. `number` orders the new ones.
    pub(super) fn apply_arms(
        &mut self,
        pairs: RelId,
        number: ColumnId,
        existing: Existing,
        arms: Vec<Arm>,
    ) -> Result<Edit> {
        let no_arm = self.null(&DataType::BigInt);
        let choice = |(arm, position): (&Arm, i128)| match arm.effect {
            Effect::Nothing => (arm.condition, no_arm),
            _ => (arm.condition, self.big_int(position)),
        };
        let choices = arms.iter().zip(0..).map(choice).collect();
        let chosen = self.case(choices, no_arm);
        let (rel, chosen) = self.extend(pairs, "arm", chosen);
        let chosen = self.read(chosen);
        let acts = self.has_value(chosen);
        let rel = self.filter(rel, acts);
        let rel = self.first_per_key(rel, &[existing.ordinal], number)?;
        let rel = self.sort_by(rel, number);

        let old = self.read_all(&existing.columns);
        let (mut stores, mut deletes, mut errors) =
            (vec![Vec::new(); old.len()], Vec::new(), Vec::new());
        for (arm, position) in arms.into_iter().zip(0..) {
            let position = self.big_int(position);
            let applies = self.compare(Comparison::Eq, chosen, position)?;
            match arm.effect {
                Effect::Store(row) => {
                    let changes = row
                        .into_iter()
                        .zip(&old)
                        .zip(&mut stores)
                        .filter(|((new, old), _)| new != *old);
                    changes.for_each(|((new, _), store)| store.push((applies, new)));
                }
                Effect::Delete => deletes.push(applies),
                Effect::Error(message) => errors.push((applies, message)),
                Effect::Nothing => {}
            }
        }
        let row = stores.into_iter().zip(old).map(|(arms, old)| self.case(arms, old)).collect();
        let deletes =
            if deletes.is_empty() { Deletes::None } else { Deletes::Where(self.or(deletes)) };
        let no_error = self.null(&DataType::Varchar);
        let error = (!errors.is_empty()).then(|| self.case(errors, no_error));
        Ok(Edit { rel, existing: Some(existing), row, adds: true, deletes, error })
    }

    /// Of the rows that agree on `key`, the one with the lowest `number`. NULLs never agree.
    pub(super) fn first_per_key(
        &mut self,
        input: RelId,
        key: &[ColumnId],
        number: ColumnId,
    ) -> Result<RelId> {
        let (ranked, rank) =
            self.number_rows(input, "row_number", key.iter().copied().collect(), ascending(number));
        let (rank, one) = (self.read(rank), self.big_int(1));
        let mut reasons = vec![self.compare(Comparison::Eq, rank, one)?];
        reasons.extend(self.read_all(key).into_iter().map(|value| self.is_null(value)));
        let is_kept = self.or(reasons);
        Ok(self.filter(ranked, is_kept))
    }
}

fn assignments(target: &Target, source: &Scope, values: &MergeValues) -> Result<Vec<Assignment>> {
    let assign = |name: &String, value| Assignment { column: Ident::new(name, target.span), value };
    let read = |column: &Column| column.to_expr(target.span);
    let row: Vec<Expr> = match values {
        MergeValues::Assigned(assignments) => return Ok(assignments.clone()),
        MergeValues::Source { by_name: true } => {
            return Ok(source.listed().map(|column| assign(&column.name, read(column))).collect());
        }
        MergeValues::Source { by_name: false } => source.listed().map(read).collect(),
        MergeValues::Row(row) => row.clone(),
    };
    let columns = &target.table.definition.columns;
    if row.len() != columns.len() {
        bail!(Binder, "the table has {} columns, but is given {} values", columns.len(), row.len());
    }
    Ok(columns.iter().zip(row).map(|(column, value)| assign(&column.name, value)).collect())
}
