//! The list functions that take a lambda.

use thalweg_plan::{
    ColumnId, Comparison, DataType, Error, Meeting, Result, Scalar, ScalarId, bail, error,
};

use super::Operand;
use crate::ast::{Expr, ExprKind};
use crate::binder::{Binder, unsupported};

/// What a lambda's parameters stand for.
#[derive(Clone, Copy)]
struct Iteration {
    list: ScalarId,
    element: ColumnId,
    position: ColumnId,
}

pub(in crate::binder) fn expected_lambda(found: &Expr) -> Error {
    let error = error!(Binder, "expected a lambda, as in \"lambda x: x + 1\"").at(found.span);
    error.with_hint("the form \"x -> x + 1\" is not supported")
}

impl Binder<'_> {
    pub(super) fn list_transform(&mut self, list: &Expr, lambda: &Expr) -> Result<ScalarId> {
        let list = self.operand(list)?;
        let iteration = self.iterate(list.id)?;
        let body = self.lambda(lambda, iteration)?;
        Ok(self.map_list(iteration, body))
    }

    /// `result` of each element that passes `test`, or without it the element itself.
    pub(super) fn list_filter(
        &mut self,
        list: &Expr,
        result: Option<&Expr>,
        test: &Expr,
    ) -> Result<ScalarId> {
        let list = self.operand(list)?;
        self.once(list, |binder, list| {
            let iteration = binder.iterate(list.id)?;
            let test = binder.lambda(test, iteration)?;
            let test = binder.cast(test, &DataType::Boolean);
            let test = binder.is_true(test);
            let mut results = iteration.list;
            if let Some(result) = result {
                let result = binder.lambda(result, iteration)?;
                let guarded = binder.choose(vec![test], &[result.into()])?;
                results = binder.map_list(iteration, guarded);
            }
            let mask = binder.map_list(iteration, test);
            binder.call("list_where", [results, mask])
        })
    }

    /// Without an initial value, the first element is that, and an empty list is an error.
    pub(super) fn list_reduce(
        &mut self,
        list: &Expr,
        lambda: &Expr,
        initial: Option<&Expr>,
    ) -> Result<ScalarId> {
        let list = self.expr(list)?;
        let list = self.as_list(list)?;
        if let Some(initial) = initial {
            let initial = self.expr(initial)?;
            return self.fold(list, lambda, initial, 0);
        }
        self.once(list.into(), |binder, Operand { id: list, .. }| {
            let [zero, first, second, last] = [0, 1, 2, -1].map(|index| binder.big_int(index));
            let head = binder.call("array_extract", [list, first])?;
            let tail = binder.call("array_slice", [list, second, last])?;
            let folded = binder.fold(tail, lambda, head, 1)?;
            let length = binder.call("len", [list])?;
            let is_empty = binder.compare(Comparison::Eq, length, zero)?;
            let message = binder.text("list_reduce of an empty list needs an initial value");
            let failure = binder.call("error", [message])?;
            binder.choose(vec![is_empty], &[failure.into(), folded.into()])
        })
    }

    /// `skipped` is added to positions. The result's type holds both `initial` and the lambda's.
    fn fold(
        &mut self,
        list: ScalarId,
        lambda: &Expr,
        initial: ScalarId,
        skipped: i128,
    ) -> Result<ScalarId> {
        let Iteration { list, element, position } = self.iterate(list)?;
        let offset = [self.read(position), self.big_int(skipped)];
        let shifted = [(offset[0], self.call("+", offset)?)];
        let step = |binder: &mut Self, initial| -> Result<_> {
            let accumulator =
                binder.ir.scalars.new_column("accumulator", binder.ty(initial).clone());
            let body = binder.apply(lambda, &[accumulator, element, position])?;
            Ok((accumulator, binder.substitute(body, &mut shifted.into_iter().collect())))
        };
        let (mut accumulator, mut body) = step(self, initial)?;
        let widened = self.unify(&[initial.into(), body.into()], Meeting::Expression)?[0];
        if widened != initial {
            (accumulator, body) = step(self, widened)?;
        }
        let ty = self.ty(widened).clone();
        let body = self.cast(body, &ty);
        Ok(self.ir.scalars.add(
            Scalar::FoldList { list, initial: widened, accumulator, element, position, body },
            ty,
        ))
    }

    fn is_true(&mut self, condition: ScalarId) -> ScalarId {
        let truth = self.ir.scalars.boolean(true);
        self.ir.scalars.compare(Comparison::Same, condition, truth)
    }

    /// Builds an expression that uses `value` many times, though a volatile one is computed once:
    /// it becomes the only element of a list to map.
    pub(super) fn once(
        &mut self,
        value: Operand,
        build: impl FnOnce(&mut Self, Operand) -> Result<ScalarId>,
    ) -> Result<ScalarId> {
        if !self.ir.scalars.is_volatile(value.id) {
            return build(self, value);
        }
        let list = self.call("list_value", [value])?;
        let iteration = self.iterate(list)?;
        let element = self.read(iteration.element);
        let body = build(self, element.into())?;
        let (results, first) = (self.map_list(iteration, body), self.big_int(1));
        self.call("array_extract", [results, first])
    }

    /// Negates a number, or each in a list, as a DOUBLE so that zero keeps its sign.
    pub(super) fn negate_each(&mut self, input: ScalarId) -> Result<ScalarId> {
        if !matches!(self.ty(input), DataType::List(_)) {
            let double = self.cast(input, &DataType::Double);
            return self.call("-", [double]);
        }
        let iteration = self.iterate(input)?;
        let element = self.read(iteration.element);
        let negated = self.negate_each(element)?;
        Ok(self.map_list(iteration, negated))
    }

    pub(in crate::binder) fn as_list(&mut self, value: ScalarId) -> Result<ScalarId> {
        match self.ty(value) {
            DataType::List(_) => Ok(value),
            DataType::Null => Ok(self.null(&DataType::list(DataType::Null))),
            other => bail!(Binder, "a lambda applies to a list, not to {other}"),
        }
    }

    fn iterate(&mut self, list: ScalarId) -> Result<Iteration> {
        let list = self.as_list(list)?;
        let ty = self.ty(list).element().unwrap_or(DataType::Null);
        let element = self.ir.scalars.new_column("element", ty);
        let position = self.ir.scalars.new_column("position", DataType::BigInt);
        Ok(Iteration { list, element, position })
    }

    fn map_list(&mut self, iteration: Iteration, body: ScalarId) -> ScalarId {
        let Iteration { list, element, position } = iteration;
        let ty = DataType::list(self.ty(body).clone());
        self.ir.scalars.add(Scalar::MapList { list, element, position, body }, ty)
    }

    fn lambda(&mut self, lambda: &Expr, iteration: Iteration) -> Result<ScalarId> {
        self.apply(lambda, &[iteration.element, iteration.position])
    }

    /// Binds a lambda's body. It need not name all of `parameters`.
    fn apply(&mut self, lambda: &Expr, parameters: &[ColumnId]) -> Result<ScalarId> {
        let ExprKind::Lambda(names, body) = &lambda.kind else {
            return Err(expected_lambda(lambda));
        };
        if let Some(extra) = names.get(parameters.len()) {
            let error = error!(Binder, "this lambda takes at most {} parameters", parameters.len());
            return Err(error.at(extra.span));
        }
        let outer = self.names.lambda_parameters.len();
        let named = names.iter().map(|name| name.text.clone()).zip(parameters.iter().copied());
        self.names.lambda_parameters.extend(named);
        let value = self.expr(body);
        self.names.lambda_parameters.truncate(outer);
        match value? {
            value if self.ir.scalars.has_subquery(value) => {
                Err(unsupported("a subquery in a lambda").at(body.span))
            }
            value => Ok(value),
        }
    }

    /// Whether `scalar` reads a parameter of an enclosing lambda.
    pub(super) fn reads_lambda_parameter(&self, scalar: ScalarId) -> bool {
        let read = self.ir.scalars.columns(scalar);
        self.names.lambda_parameters.iter().any(|(_, column)| read.contains(*column))
    }
}
