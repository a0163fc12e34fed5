//! Estimates of the share of rows that pass a predicate.

use crate::prelude::*;

/// TUNING: for an inequality of which nothing is known.
const OPEN_RANGE: f64 = 1.0 / 3.0;
/// TUNING: for an inequality on an aggregate. Such queries look for outliers.
const OUTLIERS: f64 = 0.1;
/// TUNING: for a LIKE or any other function.
const UNKNOWN: f64 = 0.2;
const NULLS: f64 = 0.05;
/// Each level of a predicate halves what it can change, so deeper ones are not worth their time.
const LARGEST_ANALYZED: u32 = 500;

impl Memo<'_> {
    /// Runs the predicates together on a sample where there is one, which sees how they correlate.
    pub fn filter_selectivity(&self, input: RelId, predicates: &[ScalarId]) -> f64 {
        let guess =
            || predicates.iter().map(|&predicate| self.selectivity(predicate, &[input])).product();
        let Rel::Scan { source: ScanSource::Table(table), columns } = &self[input] else {
            return guess();
        };
        let can_run = |_: &_| !self.any_volatile(predicates) && self.all_bound(predicates, input);
        let Some(sampled) = self.sampled(*table).filter(can_run) else { return guess() };
        let read = self.columns_in(predicates);
        let columns =
            columns.iter().copied().filter(|column| read.contains(column.id)).collect_vec();
        sampled
            .estimate_selectivity(&self.scalars_with_values(), &columns, predicates)
            .unwrap_or_else(guess)
    }

    /// Whether the predicates fix a key of the table that `input` scans, so that one row passes at most.
    pub(super) fn looks_up_a_key(&self, input: RelId, predicates: &[ScalarId]) -> bool {
        let Rel::Scan { source: ScanSource::Table(table), columns } = &self[input] else {
            return false;
        };
        Filtered::new(&self.scalars, columns, predicates)
            .fixes_a_key(&self.scalars, self.table(*table))
    }

    /// A guess from distinct counts and ranges, over all combinations of rows of `inputs`.
    pub fn selectivity(&self, predicate: ScalarId, inputs: &[RelId]) -> f64 {
        if let Some(&share) = self.statistics.anticipated.get(&predicate) {
            return share;
        }
        let of = |operand: &ScalarId| self.selectivity(*operand, inputs);
        match &self[predicate] {
            _ if self.scalars.size(predicate) > LARGEST_ANALYZED => UNKNOWN,
            Scalar::Literal(_) => f64::from(self.is_true(predicate)),
            Scalar::And(operands) => operands.iter().map(of).product(),
            Scalar::Or(operands) => {
                1.0 - operands.iter().map(|operand| 1.0 - of(operand)).product::<f64>()
            }
            Scalar::Not(input) => (1.0 - of(input)).max(NULLS),
            Scalar::Try(input) => of(input),
            Scalar::Coalesce(operands) => of(&operands[0]),
            Scalar::IsNull(_) => NULLS,
            Scalar::In(input, list) => {
                (list.len() as f64 / self.values_of(*input, inputs)).min(1.0)
            }
            &Scalar::Compare(comparison, left, right) => {
                let equal =
                    || 1.0 / self.values_of(left, inputs).max(self.values_of(right, inputs));
                match comparison {
                    Comparison::Eq | Comparison::Same => equal(),
                    Comparison::NotEq | Comparison::Distinct => (1.0 - equal()).max(OPEN_RANGE),
                    _ => self.inequality_selectivity(predicate, inputs),
                }
            }
            Scalar::Column(_) => 0.5,
            _ => UNKNOWN,
        }
    }

    fn values_of(&self, scalar: ScalarId, inputs: &[RelId]) -> f64 {
        let reading = inputs.iter().filter(|&&input| self.reads(scalar, input));
        let values =
            reading.map(|&input| self.distinct_of(input, &[scalar]).count).fold(1.0, f64::max);
        // A function tends to map many values to one.
        if self.scalars.size(self.without_widening(scalar)) > 1 {
            values.min(1.0 / NULLS)
        } else {
            values
        }
    }

    fn inequality_selectivity(&self, predicate: ScalarId, inputs: &[RelId]) -> f64 {
        let Some((column, comparison, value)) = self.as_bound(predicate) else { return OPEN_RANGE };
        let Some(&input) = inputs.iter().find(|&&input| self.output(input).contains(column)) else {
            return OPEN_RANGE;
        };
        let is_upper_bound = matches!(comparison, Comparison::Lt | Comparison::LtEq);
        if let Rel::Window { partition, calls, .. } = &self[input]
            && lookup(calls, column).is_some_and(|over| RANKINGS.contains(&&*over.call.name))
            && let Some(places) = value.as_int().filter(|_| is_upper_bound)
        {
            return (places as f64 * self.distinct(input, partition).count / self.rows(input))
                .min(1.0);
        }
        // The bounds of a count, or of a hash, say nothing of where its values lie.
        let is_telling = |&(min, max): &(i128, i128)| max.abs_diff(min) < 1 << 60;
        let ends = self.range(input, column).ints().filter(is_telling);
        let Some(((min, max), value)) = ends.zip(value.as_int()) else {
            let is_aggregate = matches!(self[input], Rel::Aggregate { .. });
            return if is_aggregate && value.as_int() != Some(0) { OUTLIERS } else { OPEN_RANGE };
        };
        let below = (value as f64 - min as f64 + 0.5) / (max as f64 - min as f64 + 1.0);
        (if is_upper_bound { below } else { 1.0 - below }).clamp(f64::EPSILON, 1.0)
    }
}
