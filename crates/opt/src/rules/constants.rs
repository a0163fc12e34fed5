//! Helpers for folding constants and empty relations.

use crate::prelude::*;

/// The parts of a date that have few values, each the name of a function.
pub const DATE_PARTS: [&str; 5] = ["year", "quarter", "month", "day", "hour"];

impl Memo<'_> {
    pub fn is_literal(&self, scalar: ScalarId) -> bool {
        self.scalars.as_literal(scalar).is_some()
    }

    pub fn is_true(&self, scalar: ScalarId) -> bool {
        self.scalars.as_literal(scalar) == Some(&Value::TRUE)
            && *self.scalars.ty(scalar) == DataType::Boolean
    }

    pub fn is_strict(&self, function: &Function) -> bool {
        function.strict && !function.volatile
    }

    pub fn is_foldable(&self, node: &Scalar) -> bool {
        !matches!(node, Scalar::Call(function, _) if function.volatile)
            && node.operands().iter().all(|&operand| self.is_literal(operand))
    }

    pub fn evaluate(&mut self, node: &Scalar, ty: &DataType) -> Option<ScalarId> {
        let constant = self.scalars.add(node.clone(), ty.clone());
        let value = self.context.evaluator.evaluate(&self.scalars, constant).ok()?;
        Some(self.scalars.literal(value, ty.clone()))
    }

    pub fn call_date_part(
        &mut self,
        function: &Function,
        part: &Value,
        time: ScalarId,
        ty: &DataType,
    ) -> Option<ScalarId> {
        let part = part.as_str().filter(|_| &*function.name == "date_part")?;
        let name = DATE_PARTS.iter().find(|name| name.eq_ignore_ascii_case(part))?;
        self.call_function(name, &[time]).filter(|&call| self.scalars.ty(call) == ty)
    }

    pub fn has_literal_condition(&self, arms: &[(ScalarId, ScalarId)]) -> bool {
        arms.iter().any(|&(condition, _)| self.is_literal(condition))
    }

    pub fn drop_decided_arms(
        &mut self,
        arms: &[(ScalarId, ScalarId)],
        otherwise: ScalarId,
        ty: &DataType,
    ) -> ScalarId {
        let chosen = arms.iter().position(|&(condition, _)| self.is_true(condition));
        let (arms, otherwise) = chosen.map_or((arms, otherwise), |at| (&arms[..at], arms[at].1));
        let open = arms.iter().copied().filter(|&(when, _)| !self.is_literal(when)).collect_vec();
        if open.is_empty() {
            otherwise
        } else {
            self.scalar(Scalar::Case(open, otherwise), ty.clone())
        }
    }

    /// The operands of a COALESCE that can be its result, if that is fewer or only one.
    pub fn reachable_operands(&self, operands: &[ScalarId]) -> Option<Vec<ScalarId>> {
        let nullable = operands.iter().copied();
        let reachable = nullable
            .filter(|&operand| self.scalars.as_literal(operand) != Some(&Value::Null))
            .take_while_inclusive(|&operand| !self.is_literal(operand))
            .collect_vec();
        (reachable.len() < operands.len().max(2)).then_some(reachable)
    }

    pub fn first_not_null(&mut self, operands: &[ScalarId], ty: &DataType) -> ScalarId {
        match operands {
            [] => self.null_of_type(ty),
            [only] => *only,
            _ => self.scalar(Scalar::Coalesce(operands.to_vec()), ty.clone()),
        }
    }

    /// Whether one of `predicates` is a literal that no row passes.
    pub fn is_contradiction(&self, predicates: &[ScalarId]) -> bool {
        predicates.iter().any(|&predicate| self.is_literal(predicate) && !self.is_true(predicate))
    }

    pub fn returns_nothing(&self, node: &Rel) -> bool {
        self.derive_row_bounds(node).1 == 0
    }

    pub fn empty_like(&mut self, node: &Rel) -> RelId {
        let columns = node.output_columns(|input| self.output(input)).iter().collect();
        self.intern(Rel::Values { columns, rows: Vec::new() })
    }

    pub fn cannot_match(&self, right: RelId, on: &[ScalarId]) -> bool {
        self.properties(right).max_rows == 0 || self.is_contradiction(on)
    }

    /// A NULL for each column of `rel`.
    pub fn nulls_for(&mut self, rel: RelId) -> Vec<Computed> {
        let columns = self.output(rel).clone();
        columns.iter().map(|column| (column, self.null_like(column))).collect()
    }

    pub fn null_like(&mut self, column: ColumnId) -> ScalarId {
        self.scalars.literal(Value::Null, self.scalars[column].ty.clone())
    }

    /// The inputs of a union that may have rows, if some cannot.
    pub fn non_empty_inputs(
        &self,
        inputs: &[(RelId, Vec<ColumnId>)],
    ) -> Option<Vec<(RelId, Vec<ColumnId>)>> {
        let has_rows = |(input, _): &&(RelId, _)| self.properties(*input).max_rows > 0;
        let some_are_empty = !inputs.iter().all(|input| has_rows(&input));
        some_are_empty.then(|| inputs.iter().filter(has_rows).cloned().collect())
    }

    pub fn union_of(&mut self, inputs: &[(RelId, Vec<ColumnId>)], columns: &[ColumnId]) -> RelId {
        self.union_all(inputs.to_vec(), columns.to_vec())
    }
}
