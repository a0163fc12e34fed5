//! Comparisons, BETWEEN, IN and CASE.

use thalweg_plan::{Comparison, DataType, Meeting, Result, Scalar, ScalarId};

use super::Operand;
use crate::ast::{Case, Expr};
use crate::binder::Binder;

impl Binder<'_> {
    pub(super) fn comparison(
        &mut self,
        comparison: Comparison,
        left: &Expr,
        right: &Expr,
    ) -> Result<ScalarId> {
        // Tuples compare as structs do, with NULL equal to NULL. Their members may be join keys.
        if let (Comparison::Eq, Some(left), Some(right)) =
            (comparison, left.as_tuple(), right.as_tuple())
            && left.len() == right.len()
        {
            let same = |(left, right)| {
                let (left, right) = (self.operand(left)?, self.operand(right)?);
                self.compare(Comparison::Same, left, right)
            };
            let members = left.zip(right).map(same).collect::<Result<_>>()?;
            return Ok(self.and(members));
        }
        let (left, right) = (self.operand(left)?, self.operand(right)?);
        self.compare(comparison, left, right)
    }

    pub(super) fn between(&mut self, parts: &[Expr; 3]) -> Result<ScalarId> {
        let parts = self.operands(parts)?;
        let parts = self.unify(&parts, Meeting::Inequality)?;
        self.once(parts[0].into(), |binder, input| {
            let above = binder.ir.scalars.compare(Comparison::GtEq, input.id, parts[1]);
            let below = binder.ir.scalars.compare(Comparison::LtEq, input.id, parts[2]);
            Ok(binder.and(vec![above, below]))
        })
    }

    pub(super) fn membership(&mut self, input: &Expr, list: &[Expr]) -> Result<ScalarId> {
        let operands = self.operands([input].into_iter().chain(list))?;
        let mut list = self.unify(&operands, Meeting::Equality)?;
        let input = list.remove(0);
        if list.is_empty() {
            return Ok(self.ir.scalars.boolean(false));
        }
        Ok(self.ir.scalars.add(Scalar::In(input, list), DataType::Boolean))
    }

    pub(super) fn case_expr(&mut self, case: &Case) -> Result<ScalarId> {
        let Some(operand) = &case.operand else { return self.arms(case, Self::condition) };
        let operand = self.operand(operand)?;
        self.once(operand, |binder, operand| {
            binder.arms(case, |binder, when| {
                let candidate = binder.operand(when)?;
                binder
                    .compare(Comparison::Eq, operand, candidate)
                    .map_err(|error| error.at(when.span))
            })
        })
    }

    fn arms(
        &mut self,
        case: &Case,
        test: impl Fn(&mut Self, &Expr) -> Result<ScalarId>,
    ) -> Result<ScalarId> {
        let tests = case.arms.iter().map(|(when, _)| test(self, when)).collect::<Result<_>>()?;
        let results =
            self.operands(case.arms.iter().map(|(_, then)| then).chain(&case.otherwise))?;
        self.choose(tests, &results)
    }

    /// The result of the first test that holds. A result after those is for when none does.
    pub(super) fn choose(&mut self, tests: Vec<ScalarId>, results: &[Operand]) -> Result<ScalarId> {
        let results = self.unify(results, Meeting::Expression)?;
        let ty = self.ty(results[0]).clone();
        let otherwise = results.get(tests.len()).copied().unwrap_or_else(|| self.null(&ty));
        Ok(self.case(tests.into_iter().zip(results).collect(), otherwise))
    }

    pub(super) fn null_if(&mut self, value: Operand, unwanted: Operand) -> Result<ScalarId> {
        self.once(value, |binder, value| {
            let is_unwanted = binder.compare(Comparison::Eq, value, unwanted)?;
            let null = binder.null(&binder.ty(value.id).clone());
            Ok(binder.case(vec![(is_unwanted, null)], value.id))
        })
    }
}
