//! Adds expressions and operators to the script's one arena.

use std::cell::RefCell;

use foldhash::HashMap;
use thalweg_plan::{
    self as plan, Argument, ColumnId, ColumnSet, Comparison, DataType, Functions, Ir, Rel, RelId,
    Result, Scalar, ScalarId,
};

use crate::value::{Value, not_compilable};

/// Its methods take `&self`, so that calls of them nest.
pub struct Builder<'a> {
    pub(super) ir: RefCell<Ir>,
    pub(super) functions: &'a dyn Functions,
    pub(super) facts: RefCell<HashMap<ScalarId, Fact>>,
}

/// What is known of an expression that the optimizer could not find out.
#[derive(Clone, Copy, PartialEq)]
pub enum Fact {
    /// It reads one column, and rises strictly with it.
    Rising,
    NeverNan,
    /// It is the time that one column holds as text, which starts with an ISO date.
    TimeOfText,
}

impl<'a> Builder<'a> {
    pub fn new(functions: &'a dyn Functions) -> Builder<'a> {
        Builder { ir: RefCell::default(), functions, facts: RefCell::default() }
    }

    pub fn add(&self, rel: Rel) -> RelId {
        self.ir.borrow_mut().add(rel)
    }

    pub fn rel(&self, id: RelId) -> Rel {
        self.ir.borrow()[id].clone()
    }

    pub fn outputs(&self, rel: RelId) -> ColumnSet {
        self.ir.borrow().output_columns(rel).clone()
    }

    pub fn filter(&self, input: RelId, predicate: ScalarId) -> RelId {
        self.add(Rel::Filter { input, predicates: self.conjuncts(predicate) })
    }

    /// What lies under a chain of filters, and their predicates.
    pub fn filters_of(&self, mut rel: RelId) -> (RelId, Vec<ScalarId>) {
        let mut tests = Vec::new();
        while let Rel::Filter { input, predicates } = self.rel(rel) {
            tests.extend(predicates);
            rel = input;
        }
        (rel, tests)
    }

    pub fn conjuncts(&self, predicate: ScalarId) -> Vec<ScalarId> {
        match &self.ir.borrow().scalars[predicate] {
            Scalar::And(operands) => operands.clone(),
            _ => vec![predicate],
        }
    }

    /// The operands of the equalities among the conjuncts, with the one that reads `left` first.
    pub fn equalities(&self, predicate: ScalarId, left: &ColumnSet) -> Vec<[ScalarId; 2]> {
        let operands = |conjunct| match self.ir.borrow().scalars[conjunct] {
            Scalar::Compare(Comparison::Eq, a, b) if self.columns_of(b).intersects(left) => {
                Some([b, a])
            }
            Scalar::Compare(Comparison::Eq, a, b) => Some([a, b]),
            _ => None,
        };
        self.conjuncts(predicate).into_iter().filter_map(operands).collect()
    }

    /// `input` with a column for each of `values`. One that is a column already stays as it is.
    pub fn project(&self, input: RelId, values: &[(&str, ScalarId)]) -> (RelId, Vec<ColumnId>) {
        let mut computed = Vec::new();
        let columns = values.iter().map(|&(name, value)| {
            self.as_column(value).unwrap_or_else(|| {
                let column = self.new_column(name, self.ty(value));
                computed.push((column, value));
                column
            })
        });
        let columns = columns.collect();
        if computed.is_empty() {
            return (input, columns);
        }
        (self.add(Rel::Project { input, kept: self.outputs(input), computed }), columns)
    }

    pub fn new_column(&self, name: &str, ty: DataType) -> ColumnId {
        self.ir.borrow_mut().scalars.new_column(name, ty)
    }

    pub fn copy_column(&self, column: ColumnId) -> ColumnId {
        self.ir.borrow_mut().scalars.copy_column(column)
    }

    pub fn read(&self, column: ColumnId) -> ScalarId {
        self.ir.borrow_mut().scalars.column(column)
    }

    pub fn ty(&self, scalar: ScalarId) -> DataType {
        self.ir.borrow().scalars.ty(scalar).clone()
    }

    pub fn as_column(&self, scalar: ScalarId) -> Option<ColumnId> {
        self.ir.borrow().scalars.as_column(scalar)
    }

    pub fn as_literal(&self, scalar: ScalarId) -> Option<plan::Value> {
        self.ir.borrow().scalars.as_literal(scalar).cloned()
    }

    pub fn columns_of(&self, scalar: ScalarId) -> ColumnSet {
        self.ir.borrow().scalars.columns(scalar).clone()
    }

    /// Notes that an expression of one column rises strictly with it.
    pub fn rising(&self, scalar: ScalarId) -> ScalarId {
        self.note(scalar, Fact::Rising)
    }

    pub(super) fn note(&self, scalar: ScalarId, fact: Fact) -> ScalarId {
        self.facts.borrow_mut().insert(scalar, fact);
        scalar
    }

    pub(super) fn fact(&self, scalar: ScalarId) -> Option<Fact> {
        self.facts.borrow().get(&scalar).copied()
    }

    /// A column that groups and sorts rows just as `scalar` does.
    pub fn basis(&self, scalar: ScalarId) -> Option<ColumnId> {
        match self.fact(scalar) {
            Some(Fact::Rising) => self.columns_of(scalar).single(),
            _ => self.as_column(scalar),
        }
    }

    /// An expression as the interpreter sees it.
    pub fn value(&self, scalar: ScalarId) -> Value {
        let ty = self.ty(scalar);
        match self.as_literal(scalar) {
            Some(value) => Value::from_plan(&value, &ty),
            None => Value::Varying(scalar, ty),
        }
    }

    pub fn scalar(&self, value: &Value) -> Result<ScalarId> {
        match value {
            Value::Varying(scalar, _) => Ok(*scalar),
            known if known.is_known() => Ok(self.literal(known.to_plan()?, known.ty())),
            Value::Array(items) => {
                let items = items.iter().map(|item| self.scalar(item));
                self.call("list_value", &items.collect::<Result<Vec<_>>>()?)
            }
            _ => Err(not_compilable()),
        }
    }

    pub fn literal(&self, value: plan::Value, ty: DataType) -> ScalarId {
        self.ir.borrow_mut().scalars.literal(value, ty)
    }

    pub fn null(&self, ty: &DataType) -> ScalarId {
        self.literal(plan::Value::Null, ty.clone())
    }

    pub fn truth(&self, truth: bool) -> ScalarId {
        self.literal(truth.into(), DataType::Boolean)
    }

    pub fn int(&self, int: i64) -> ScalarId {
        self.literal(plan::Value::Int(int.into()), DataType::BigInt)
    }

    pub fn float(&self, float: f64) -> ScalarId {
        self.literal(plan::Value::Float(float), DataType::Double)
    }

    pub fn time(&self, nanos: i64) -> ScalarId {
        self.literal(plan::Value::Int(nanos.into()), DataType::TimestampNs)
    }

    pub fn text(&self, text: &str) -> ScalarId {
        self.literal(plan::Value::text(text), DataType::Varchar)
    }

    pub(super) fn node(&self, scalar: Scalar, ty: DataType) -> ScalarId {
        self.ir.borrow_mut().scalars.add(scalar, ty)
    }

    pub fn cast(&self, input: ScalarId, ty: &DataType) -> ScalarId {
        match (self.as_literal(input), ty) {
            (Some(plan::Value::Null), _) => self.null(ty),
            (Some(plan::Value::Int(int)), DataType::Double) => self.float(int as f64),
            _ => self.ir.borrow_mut().scalars.cast(input, ty),
        }
    }

    pub(super) fn describe(&self, operands: &[ScalarId]) -> Vec<Argument> {
        let describe = |&operand: &ScalarId| Argument {
            constant: self.as_literal(operand),
            ..Argument::of_type(self.ty(operand))
        };
        operands.iter().map(describe).collect()
    }

    /// A call of one of the engine's scalar functions.
    pub fn call(&self, name: &str, operands: &[ScalarId]) -> Result<ScalarId> {
        let signature = self.functions.resolve_scalar(name, &self.describe(operands))?;
        let operands = operands.iter().zip(&signature.arguments).map(|(&it, ty)| self.cast(it, ty));
        Ok(self.node(Scalar::Call(signature.function, operands.collect()), signature.result))
    }

    /// An expression that raises an error on any row that reaches it.
    pub fn failure(&self, message: &str, ty: &DataType) -> Result<ScalarId> {
        Ok(self.cast(self.call("error", &[self.text(message)])?, ty))
    }

    /// Compares as SQL does, which differs from Flux only for NaN.
    pub fn compare(&self, comparison: Comparison, left: ScalarId, right: ScalarId) -> ScalarId {
        self.node(Scalar::Compare(comparison, left, right), DataType::Boolean)
    }

    pub fn is_in(&self, input: ScalarId, list: Vec<ScalarId>) -> ScalarId {
        self.node(Scalar::In(input, list), DataType::Boolean)
    }

    pub fn and(&self, operands: Vec<ScalarId>) -> ScalarId {
        let operands: Vec<_> = operands.into_iter().flat_map(|it| self.conjuncts(it)).collect();
        match operands[..] {
            [] => self.truth(true),
            [only] => only,
            _ => self.node(Scalar::And(operands), DataType::Boolean),
        }
    }

    pub fn or(&self, operands: Vec<ScalarId>) -> ScalarId {
        match operands[..] {
            [] => self.truth(false),
            [only] => only,
            _ => self.node(Scalar::Or(operands), DataType::Boolean),
        }
    }

    pub fn not(&self, input: ScalarId) -> ScalarId {
        self.node(Scalar::Not(input), DataType::Boolean)
    }

    pub fn is_null(&self, input: ScalarId) -> ScalarId {
        self.node(Scalar::IsNull(input), DataType::Boolean)
    }

    pub fn has_value(&self, input: ScalarId) -> ScalarId {
        self.not(self.is_null(input))
    }

    pub fn coalesce(&self, first: ScalarId, second: ScalarId) -> ScalarId {
        self.node(Scalar::Coalesce(vec![first, second]), self.ty(first))
    }

    pub fn case(&self, arms: Vec<(ScalarId, ScalarId)>, otherwise: ScalarId) -> ScalarId {
        self.node(Scalar::Case(arms, otherwise), self.ty(otherwise))
    }

    /// `value` where `test` holds, and null elsewhere.
    pub fn only_if(&self, test: ScalarId, value: ScalarId) -> ScalarId {
        self.case(vec![(test, value)], self.null(&self.ty(value)))
    }
}
