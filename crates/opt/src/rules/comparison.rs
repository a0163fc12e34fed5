//! Helpers for comparisons.

use std::cmp::Ordering;
use std::ops::Range;

use thalweg_plan::calendar::{self, CivilDate, INFINITE_DATE, INFINITE_TIMESTAMP};

use crate::prelude::*;

const MICROS_PER_DAY: i128 = calendar::MICROS_PER_DAY as i128;

impl Memo<'_> {
    pub fn flipped(&self, comparison: Comparison) -> Comparison {
        comparison.flipped()
    }

    pub fn negated(&self, comparison: Comparison) -> Comparison {
        comparison.negated()
    }

    pub fn holds_for_equal(&self, comparison: Comparison) -> bool {
        comparison.holds(Ordering::Equal)
    }

    pub fn is_same_value(&self, left: ScalarId, right: ScalarId) -> bool {
        left == right && self.is_safe(left)
    }

    /// A comparison that gives `answer` for every value of `input` other than NULL.
    pub fn decided_comparison(
        &mut self,
        comparison: Comparison,
        input: ScalarId,
        answer: bool,
    ) -> ScalarId {
        if !comparison.is_strict() {
            return self.scalars.boolean(answer);
        }
        let null = self.null_of_type(&DataType::Boolean);
        if answer {
            let has_value = self.is_not_null(input);
            self.or(vec![has_value, null])
        } else {
            let is_null = self.is_null(input);
            self.and(vec![is_null, null])
        }
    }

    /// The number by which a cast multiplies the integer that holds its input, if that is all it does.
    pub fn scaling_of(&self, cast: ScalarId) -> Option<i128> {
        let Scalar::Cast(input) = self[cast] else { return None };
        let is_exact = |ty: &DataType| ty.is_numeric() && !ty.is_float();
        match (self.scalars.ty(input), self.scalars.ty(cast)) {
            (DataType::Date, DataType::Timestamp) => Some(MICROS_PER_DAY),
            (from, to) if is_exact(from) && is_exact(to) && from.widens_to(to) => {
                Some(10_i128.pow(u32::from(to.scale() - from.scale())))
            }
            _ => None,
        }
    }

    /// `input * factor comparison value`, without the multiplication.
    pub fn compare_unscaled(
        &mut self,
        comparison: Comparison,
        input: ScalarId,
        value: &Value,
        factor: i128,
    ) -> Option<ScalarId> {
        use Comparison::*;
        let scaled = value.as_int().filter(|&scaled| is_finite(scaled, factor))?;
        let (floor, is_exact) = (scaled.div_euclid(factor), scaled % factor == 0);
        let comparison = match comparison {
            _ if is_exact => comparison,
            Lt | LtEq => LtEq,
            Gt | GtEq => Gt,
            _ => {
                return Some(self.decided_comparison(
                    comparison,
                    input,
                    matches!(comparison, NotEq | Distinct),
                ));
            }
        };
        self.compare_with_int(comparison, input, floor)
    }

    /// A comparison with an integer that the type of `input` may be unable to hold.
    fn compare_with_int(
        &mut self,
        comparison: Comparison,
        input: ScalarId,
        int: i128,
    ) -> Option<ScalarId> {
        let range = self.scalars.ty(input).int_range()?;
        Some(if range.contains(&int) {
            self.compare_with(comparison, input, Value::Int(int))
        } else {
            self.decided_comparison(comparison, input, comparison.holds(range.start().cmp(&int)))
        })
    }

    /// The literals of `list` in the type of `input`, if each of them is a value of it.
    pub fn unscale_each(
        &mut self,
        list: &[ScalarId],
        input: ScalarId,
        factor: i128,
    ) -> Option<Vec<ScalarId>> {
        let ty = self.scalars.ty(input).clone();
        let range = ty.int_range()?;
        let unscale = |&item: &ScalarId| {
            let scaled =
                self.scalars.as_literal(item)?.as_int().filter(|scaled| scaled % factor == 0)?;
            let int = Some(scaled / factor).filter(|int| range.contains(int))?;
            Some(self.scalars.literal(Value::Int(int), ty.clone()))
        };
        list.iter().map(unscale).collect()
    }

    /// The parts of `input + literal`, `literal + input` or `input - literal`, for an integer input.
    pub fn literal_addend(&self, sum: ScalarId) -> Option<(ScalarId, i128)> {
        let Scalar::Call(function, operands) = &self[sum] else { return None };
        let (input, addend) = match operands[..] {
            [addend, input] if &*function.name == "+" && self.is_literal(addend) => (input, addend),
            [input, addend] => (input, addend),
            _ => return None,
        };
        let addend = self.scalars.as_literal(addend)?.as_int()?;
        let ty = self.scalars.ty(sum);
        // An addition that cannot fail wraps around instead.
        if !ty.is_integer() || self.scalars.ty(input) != ty || !function.can_fail {
            return None;
        }
        match &*function.name {
            "+" => Some((input, addend)),
            "-" => Some((input, addend.checked_neg()?)),
            _ => None,
        }
    }

    pub fn compare_without_addend(
        &mut self,
        comparison: Comparison,
        (input, addend): (ScalarId, i128),
        value: &Value,
    ) -> Option<ScalarId> {
        self.compare_with_int(comparison, input, value.as_int()?.checked_sub(addend)?)
    }

    /// The dates or timestamps for which `year(day) comparison year` holds, if `function` is that.
    /// An infinite one has no year.
    pub fn days_of_years(
        &self,
        function: &Function,
        day: ScalarId,
        comparison: Comparison,
        year: &Value,
    ) -> Option<Range<Value>> {
        let (ticks_per_day, infinity) = match self.scalars.ty(day) {
            _ if &*function.name != "year" || !self.is_safe(day) => return None,
            DataType::Date => (1, i128::from(INFINITE_DATE)),
            DataType::Timestamp => (MICROS_PER_DAY, i128::from(INFINITE_TIMESTAMP)),
            _ => return None,
        };
        let year = year.as_int().filter(|year| (1..10_000).contains(year))? as i64;
        let [this, next] = [year, year + 1]
            .map(|year| i128::from(CivilDate { year, month: 1, day: 1 }.to_days()) * ticks_per_day);
        let (start, end) = match comparison {
            Comparison::Eq => (this, next),
            Comparison::Lt => (1 - infinity, this),
            Comparison::LtEq => (1 - infinity, next),
            Comparison::Gt => (next, infinity),
            Comparison::GtEq => (this, infinity),
            _ => return None,
        };
        Some(Value::Int(start)..Value::Int(end))
    }

    /// The texts that match, if `function` is `starts_with`, or LIKE with a prefix and one `%`.
    pub fn texts_with_prefix(&self, function: &Function, pattern: &Value) -> Option<Range<Value>> {
        let pattern = pattern.as_str()?;
        self.texts_starting_with(match &*function.name {
            "starts_with" => pattern,
            "~~" => pattern.strip_suffix('%').filter(|prefix| !prefix.contains(['%', '_']))?,
            _ => return None,
        })
    }

    pub fn texts_starting_with(&self, prefix: &str) -> Option<Range<Value>> {
        // UTF-8 sorts as its characters do.
        let mut end = prefix.to_owned();
        let last = end.pop()?;
        end.push(char::from_u32(u32::from(last) + 1)?);
        Some(Value::text(prefix)..Value::text(&end))
    }

    pub fn within(&mut self, input: ScalarId, range: &Range<Value>) -> Vec<ScalarId> {
        let bounds = [(Comparison::GtEq, &range.start), (Comparison::Lt, &range.end)];
        bounds
            .map(|(comparison, value)| self.compare_with(comparison, input, value.clone()))
            .to_vec()
    }

    pub fn is_exact_like(&self, function: &Function, pattern: ScalarId) -> bool {
        let text = || self.scalars.as_literal(pattern)?.as_str();
        &*function.name == "~~" && text().is_some_and(|text| !text.contains(['%', '_']))
    }
}

/// Infinite timestamps are the ends of their range, and no multiple of infinite dates.
fn is_finite(scaled: i128, factor: i128) -> bool {
    factor != MICROS_PER_DAY || scaled.abs() < i128::from(INFINITE_TIMESTAMP)
}
