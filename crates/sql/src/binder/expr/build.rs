//! Builds typed scalars of operands that are already bound, with the casts that they need.

use foldhash::HashMap;
use thalweg_plan::{
    Argument, ColumnId, Comparison, DataType, Meeting, Result, Scalar, ScalarId, Value, with_stack,
};

use super::Operand;
use crate::binder::Binder;

impl Binder<'_> {
    pub(in crate::binder) fn read(&mut self, column: ColumnId) -> ScalarId {
        self.ir.scalars.column(column)
    }

    pub(in crate::binder) fn null(&mut self, ty: &DataType) -> ScalarId {
        self.ir.scalars.literal(Value::Null, ty.clone())
    }

    pub(in crate::binder) fn text(&mut self, text: &str) -> ScalarId {
        self.ir.scalars.literal(Value::text(text), DataType::Varchar)
    }

    pub(in crate::binder) fn big_int(&mut self, int: i128) -> ScalarId {
        self.ir.scalars.literal(Value::Int(int), DataType::BigInt)
    }

    pub(in crate::binder) fn cast(&mut self, input: ScalarId, ty: &DataType) -> ScalarId {
        if self.settles_parameter(input, ty) {
            return self.null(ty);
        }
        let fits = |int| ty.is_integer() && ty.int_range().is_some_and(|all| all.contains(int));
        match self.ir.scalars.as_literal(input) {
            _ if self.ty(input) == ty => input,
            Some(Value::Null) => self.null(ty),
            Some(Value::Int(int)) if self.ty(input).is_integer() && fits(int) => {
                self.ir.scalars.literal(Value::Int(*int), ty.clone())
            }
            _ => self.ir.scalars.cast(input, ty),
        }
    }

    fn logic(&mut self, scalar: Scalar) -> ScalarId {
        self.ir.scalars.add(scalar, DataType::Boolean)
    }

    pub(in crate::binder) fn not(&mut self, input: ScalarId) -> ScalarId {
        self.logic(Scalar::Not(input))
    }

    pub(in crate::binder) fn is_null(&mut self, input: ScalarId) -> ScalarId {
        self.logic(Scalar::IsNull(input))
    }

    pub(in crate::binder) fn has_value(&mut self, input: ScalarId) -> ScalarId {
        let is_null = self.is_null(input);
        self.not(is_null)
    }

    pub(in crate::binder) fn and(&mut self, operands: Vec<ScalarId>) -> ScalarId {
        match operands[..] {
            [] => self.ir.scalars.boolean(true),
            [only] => only,
            _ => self.logic(Scalar::And(operands)),
        }
    }

    pub(in crate::binder) fn or(&mut self, operands: Vec<ScalarId>) -> ScalarId {
        match operands[..] {
            [] => self.ir.scalars.boolean(false),
            [only] => only,
            _ => self.logic(Scalar::Or(operands)),
        }
    }

    pub(in crate::binder) fn conjuncts(&self, predicate: ScalarId) -> Vec<ScalarId> {
        match &self.ir.scalars[predicate] {
            Scalar::And(operands) => operands.clone(),
            _ => vec![predicate],
        }
    }

    /// The results all have the type of `otherwise`.
    pub(in crate::binder) fn case(
        &mut self,
        arms: Vec<(ScalarId, ScalarId)>,
        otherwise: ScalarId,
    ) -> ScalarId {
        if arms.is_empty() {
            return otherwise;
        }
        self.ir.scalars.add(Scalar::Case(arms, otherwise), self.ty(otherwise).clone())
    }

    pub(in crate::binder) fn coalesce(&mut self, operands: &[Operand]) -> Result<ScalarId> {
        let operands = self.unify(operands, Meeting::Expression)?;
        let ty = self.ty(operands[0]).clone();
        Ok(if let [only] = operands[..] {
            only
        } else {
            self.ir.scalars.add(Scalar::Coalesce(operands), ty)
        })
    }

    pub(in crate::binder) fn compare(
        &mut self,
        comparison: Comparison,
        left: impl Into<Operand>,
        right: impl Into<Operand>,
    ) -> Result<ScalarId> {
        use Comparison::*;
        let is_equality = matches!(comparison, Eq | NotEq | Same | Distinct);
        let meeting = if is_equality { Meeting::Equality } else { Meeting::Inequality };
        let sides = self.unify(&[left.into(), right.into()], meeting)?;
        Ok(self.ir.scalars.compare(comparison, sides[0], sides[1]))
    }

    /// Casts one operand or more to their common type.
    pub(in crate::binder) fn unify(
        &mut self,
        operands: &[Operand],
        meeting: Meeting,
    ) -> Result<Vec<ScalarId>> {
        let first = self.ty(operands[0].id);
        let ty = if operands.iter().all(|operand| self.ty(operand.id) == first) {
            first.clone()
        } else {
            let arguments: Vec<_> =
                operands.iter().map(|operand| self.argument(*operand)).collect();
            self.context.functions.common_type(&arguments, meeting)?
        };
        Ok(operands.iter().map(|operand| self.cast(operand.id, &ty)).collect())
    }

    fn argument(&self, Operand { id, is_literal }: Operand) -> Argument {
        let constant = self.ir.scalars.as_literal(id).cloned();
        Argument { constant, is_literal, ..Argument::of_type(self.ty(id).clone()) }
    }

    /// Describes the operands of a call, first replacing each constant by its value.
    pub(super) fn arguments(&mut self, operands: &mut [Operand]) -> Vec<Argument> {
        for Operand { id, .. } in operands.iter_mut() {
            let scalars = &mut self.ir.scalars;
            // A constant that fails must do so only if a row reaches it.
            if scalars.is_constant(*id)
                && scalars.as_literal(*id).is_none()
                && let Ok(value) = self.context.evaluator.evaluate(scalars, *id)
            {
                *id = scalars.literal(value, scalars.ty(*id).clone());
            }
        }
        operands.iter().map(|operand| self.argument(*operand)).collect()
    }

    /// Calls a scalar function or an operator.
    pub(in crate::binder) fn call(
        &mut self,
        name: &str,
        operands: impl IntoIterator<Item = impl Into<Operand>>,
    ) -> Result<ScalarId> {
        self.call_with_names(name, operands.into_iter().map(Into::into).collect(), Vec::new())
    }

    /// `names` go with the first operands.
    pub(in crate::binder) fn call_with_names(
        &mut self,
        name: &str,
        mut operands: Vec<Operand>,
        names: Vec<Option<String>>,
    ) -> Result<ScalarId> {
        let mut arguments = self.arguments(&mut operands);
        arguments.iter_mut().zip(names).for_each(|(argument, name)| argument.name = name);
        let signature = self.context.functions.resolve_scalar(name, &arguments)?;
        let typed = operands.iter().zip(&signature.arguments);
        let operands = typed.map(|(operand, ty)| self.cast(operand.id, ty)).collect();
        Ok(self.ir.scalars.add(Scalar::Call(signature.function, operands), signature.result))
    }

    /// Replaces each part of `scalar` that is a key of `replacements`, which also remembers the
    /// parts already seen. It does not look into subqueries.
    pub(in crate::binder) fn substitute(
        &mut self,
        scalar: ScalarId,
        replacements: &mut HashMap<ScalarId, ScalarId>,
    ) -> ScalarId {
        if let Some(replacement) = replacements.get(&scalar) {
            return *replacement;
        }
        let old = self.ir.scalars[scalar].clone();
        let new = old.map_operands(|operand| with_stack(|| self.substitute(operand, replacements)));
        let replacement = match new {
            _ if new == old => scalar,
            Scalar::Subquery { input, kind, .. } => self.ir.add_subquery(input, kind),
            _ => self.ir.scalars.add(new, self.ty(scalar).clone()),
        };
        replacements.insert(scalar, replacement);
        replacement
    }
}
