//! Subqueries in expressions.

use thalweg_plan::{
    AggregateCall, ColumnId, Comparison, DataType, Grouping, Rel, Result, ScalarId, SubqueryKind,
    Value, bail,
};

use crate::ast::{Body, Expr, ExprKind, Query};
use crate::binder::{Binder, Output};

impl Binder<'_> {
    pub(super) fn exists(&mut self, query: &Query) -> Result<ScalarId> {
        let rows = self.query(query)?;
        Ok(self.ir.add_subquery(rows.rel, SubqueryKind::Exists))
    }

    pub(super) fn scalar_subquery(&mut self, query: &Query) -> Result<ScalarId> {
        let rows = self.query(query)?;
        Ok(self.ir.add_subquery(rows.rel, SubqueryKind::Scalar(only_column(&rows)?)))
    }

    pub(super) fn list_of(&mut self, query: &Query) -> Result<ScalarId> {
        let rows = self.query(query)?;
        let element = only_column(&rows)?;
        let ty = DataType::list(self.column_type(element).clone());
        let column = self.ir.scalars.new_column("list", ty.clone());
        let aggregates = vec![(column, AggregateCall::new("list", vec![element]))];
        let gathered = Rel::Aggregate { input: rows.rel, grouping: Grouping::Global, aggregates };
        let gathered = self.ir.add(gathered);
        let list = self.ir.add_subquery(gathered, SubqueryKind::Scalar(column));
        let empty = self.ir.scalars.literal(Value::List([].into()), ty);
        self.coalesce(&[list.into(), empty.into()])
    }

    pub(super) fn any(
        &mut self,
        comparison: Comparison,
        left: &Expr,
        query: &Query,
    ) -> Result<ScalarId> {
        if let Some(list) =
            listed_parameter(query).filter(|_| !self.context.parameter_types.is_empty())
        {
            // Nothing converts the parameter of `left = ANY($1)`, so its type is settled here.
            let element = self.expr(left)?;
            self.expr_as(list, &DataType::list(self.ty(element).clone()))?;
        }
        let rows = self.query(query)?;
        let right: Vec<_> = rows.ids().into_iter().map(|column| self.read(column)).collect();
        let left = match left.as_tuple() {
            Some(members) if right.len() > 1 || members.len() == 1 => self.operands(members)?,
            _ => self.operands([left])?,
        };
        if left.len() != right.len() {
            bail!(Binder, "the subquery returns {} columns instead of {}", right.len(), left.len());
        }
        let test = if left.len() == 1 || matches!(comparison, Comparison::Eq | Comparison::NotEq) {
            let pairs = left.into_iter().zip(right);
            let tests = pairs.map(|(left, right)| self.compare(comparison, left, right));
            let tests = tests.collect::<Result<_>>()?;
            if comparison == Comparison::Eq { self.and(tests) } else { self.or(tests) }
        } else {
            let (left, right) = (self.call("row", left)?, self.call("row", right)?);
            self.compare(comparison, left, right)?
        };
        Ok(self.ir.add_subquery(rows.rel, SubqueryKind::Any(test)))
    }
}

fn only_column(rows: &Output) -> Result<ColumnId> {
    match &rows.columns[..] {
        [(_, column)] => Ok(*column),
        columns => bail!(Binder, "the subquery returns {} columns instead of 1", columns.len()),
    }
}

/// The parameter of `SELECT unnest($1)`.
fn listed_parameter(query: &Query) -> Option<&Expr> {
    let Body::Select(select) = &query.body else { return None };
    let ExprKind::Call(call) = &select.items.first()?.expr.kind else { return None };
    let list = &call.arguments.first()?.value;
    (call.name.as_single()?.is("unnest") && matches!(list.kind, ExprKind::Parameter(_)))
        .then_some(list)
}
