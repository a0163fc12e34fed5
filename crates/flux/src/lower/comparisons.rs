//! Flux's comparisons, in forms that sources can prune by and take over.

use chrono::{DateTime, TimeDelta};
use thalweg_plan::{self as plan, Comparison, DataType, Scalar, ScalarId};

use super::builder::{Builder, Fact};
use crate::value::TIME;

impl Builder<'_> {
    /// The operands are of one type, or both numbers.
    pub fn compare_as_flux(&self, op: Comparison, left: ScalarId, right: ScalarId) -> ScalarId {
        if self.as_literal(left).is_some() && self.as_literal(right).is_none() {
            return self.compare_as_flux(op.flipped(), right, left);
        }
        let types = [self.ty(left), self.ty(right)];
        match self.as_literal(right) {
            _ if types.contains(&DataType::Double) => self.compare_floats(op, left, right),
            Some(plan::Value::Int(time)) if types[0] == TIME => {
                self.compare_time(op, left, time as i64)
            }
            _ if types[0] == types[1] => self.compare(op, left, right),
            _ => {
                let [left, right] = [left, right].map(|it| self.cast(it, &DataType::HugeInt));
                self.compare(op, left, right)
            }
        }
    }

    /// SQL puts NaN above all numbers and equal to itself, where Flux has it in no order at all.
    fn compare_floats(&self, op: Comparison, left: ScalarId, right: ScalarId) -> ScalarId {
        let may_be_nan = |operand| match self.as_literal(operand) {
            Some(value) => matches!(value, plan::Value::Float(float) if float.is_nan()),
            None => self.ty(operand).is_float() && self.fact(operand) != Some(Fact::NeverNan),
        };
        let suspect = match op {
            Comparison::Gt | Comparison::GtEq => Some(left),
            Comparison::Lt | Comparison::LtEq => Some(right),
            _ => Some(left).filter(|_| may_be_nan(right)),
        };
        let [a, b] = [left, right].map(|it| self.cast(it, &DataType::Double));
        let test = self.compare(op, a, b);
        let Some(suspect) = suspect.filter(|&it| may_be_nan(it)) else { return test };
        let is_number = self.compare(Comparison::NotEq, suspect, self.float(f64::NAN));
        match op {
            Comparison::NotEq => self.or(vec![test, self.not(is_number)]),
            _ => self.and(vec![test, is_number]),
        }
    }

    fn compare_time(&self, op: Comparison, left: ScalarId, time: i64) -> ScalarId {
        let exact = self.compare(op, left, self.time(time));
        let scalar = self.ir.borrow().scalars[left].clone();
        match (scalar, self.fact(left), self.columns_of(left).single()) {
            (Scalar::Cast(stored), Some(Fact::Rising), _) => {
                self.compare_coarser_time(op, stored, time).unwrap_or(exact)
            }
            (_, Some(Fact::TimeOfText), Some(text)) => {
                self.and([self.text_bounds(op, self.read(text), time), vec![exact]].concat())
            }
            _ => exact,
        }
    }

    /// The same test on a column of microseconds or days.
    fn compare_coarser_time(
        &self,
        op: Comparison,
        stored: ScalarId,
        time: i64,
    ) -> Option<ScalarId> {
        let ty = self.ty(stored);
        let tick: i64 = if ty == DataType::Date { 86_400_000_000_000 } else { 1_000 };
        let (floor, is_exact) = (time.div_euclid(tick), time.rem_euclid(tick) == 0);
        let bound = match op {
            _ if is_exact => floor,
            Comparison::Gt | Comparison::LtEq => floor,
            Comparison::GtEq | Comparison::Lt => floor + 1,
            _ => return None,
        };
        Some(self.compare(op, stored, self.literal(plan::Value::Int(bound.into()), ty)))
    }

    /// Tests of the text itself that the comparison implies. They go by the date alone and leave a
    /// day's room, since the text may have any offset, separator and number of digits.
    fn text_bounds(&self, op: Comparison, text: ScalarId, time: i64) -> Vec<ScalarId> {
        let bound = |op, days| {
            let date = DateTime::from_timestamp_nanos(time).date_naive() + TimeDelta::days(days);
            self.compare(op, text, self.text(&date.to_string()))
        };
        let (lower, upper) = (bound(Comparison::GtEq, -1), bound(Comparison::Lt, 2));
        match op {
            Comparison::Gt | Comparison::GtEq => vec![lower],
            Comparison::Lt | Comparison::LtEq => vec![upper],
            Comparison::Eq => vec![lower, upper],
            _ => Vec::new(),
        }
    }
}
