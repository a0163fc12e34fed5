//! Common values and histograms: making them from a sample, and estimating with them where there
//! is none.

use thalweg_plan::{
    Comparison, Filtered, Scalar, ScalarId, Scalars, ScanColumn, SortOrder, TableSchema, Value,
};
use thalweg_vector::{Batch, Selection, Vector};

use super::{Bucket, ColumnStatistics, Statistics};
use crate::sorted_rows;
use crate::tables::selectivity::Test;

const MOST_COMMON: usize = 100;
const MOST_BUCKETS: usize = 200;
/// Longer values would make statistics large, and are rarely compared with.
const LONGEST_VALUE: usize = 256;
/// TUNING: for a predicate that the statistics say nothing about, beside some that they do.
const UNKNOWN: f64 = 0.25;

impl ColumnStatistics {
    /// Fills in the common values and the histogram, from a sample of a table of `rows` rows.
    pub(in crate::tables) fn describe(&mut self, sample: &Vector, rows: f64) {
        let sample = sample.filter(&Selection::new(sample.valid_rows()));
        let order = sorted_rows(&[(sample.clone(), SortOrder::default())], sample.len());
        let values: Vec<_> = order.iter().map(|&row| sample.value(row as usize)).collect();
        let is_long = |value: &Value| matches!(value, Value::Bytes(it) if it.len() > LONGEST_VALUE);
        let mut runs: Vec<_> = values.chunk_by(|a, b| a.compare(b).is_eq()).collect();
        let scale = (rows - self.nulls) / values.len().max(1) as f64;
        self.distinct =
            if scale > 1.0 { self.distinct.max(runs.len() as f64) } else { runs.len() as f64 };
        runs.retain(|run| !is_long(&run[0]));

        // A value is common if chance cannot explain its count, or if all values can be listed.
        let average = values.len() as f64 / self.distinct.max(1.0);
        let lists_all = self.distinct <= MOST_COMMON as f64;
        let least = if lists_all { 0.0 } else { average.max(1.0) + 3.0 * average.max(1.0).sqrt() };
        let mut by_count: Vec<_> =
            (0..runs.len()).filter(|&at| runs[at].len() as f64 > least).collect();
        by_count.sort_by_key(|&at| std::cmp::Reverse(runs[at].len()));
        for &at in by_count.iter().take(MOST_COMMON) {
            let run = std::mem::take(&mut runs[at]);
            self.common.push((run[0].clone(), (run.len() as f64 * scale).round()));
        }
        runs.retain(|run| !run.is_empty());

        let depth = runs.iter().map(|run| run.len()).sum::<usize>().div_ceil(MOST_BUCKETS - 1);
        let spread = (self.distinct - self.common.len() as f64) / runs.len().max(1) as f64;
        let (mut sampled, mut seen) = (0, 0);
        for (at, run) in runs.iter().enumerate() {
            (sampled, seen) = (sampled + run.len(), seen + 1);
            // The first bucket holds the least value alone, which gives the second a lower end.
            if at == 0 || sampled >= depth || at + 1 == runs.len() {
                let rows = (sampled as f64 * scale).round();
                let distinct = (f64::from(seen) * spread).round().min(rows);
                self.histogram.push(Bucket { upper: run[0].clone(), rows, distinct });
                (sampled, seen) = (0, 0);
            }
        }
    }
}

impl Statistics {
    /// The share of rows that pass, if the columns are independent. The table has `rows` by now.
    pub(in crate::tables) fn selectivity(
        &self,
        schema: &TableSchema,
        rows: f64,
        scalars: &Scalars,
        filter: &Filtered,
    ) -> Option<f64> {
        let (mut share, mut judged) = (1.0, 0);
        for column in &filter.columns {
            let field = schema.columns.get(column.position);
            let Some(statistics) = field.and_then(|field| self.column(&field.name)) else {
                continue;
            };
            let added = (rows - self.rows).max(0.0);
            let distribution = Distribution { statistics, rows: self.rows.max(1.0), added };
            let is_own = |&id: &ScalarId| scalars.columns(id).iter().eq([column.id]);
            let own: Vec<_> = filter.predicates.iter().copied().filter(is_own).collect();
            if let Some(passing) = distribution.share(scalars, *column, &own) {
                share *= passing;
                judged += own.len();
            }
        }
        (judged > 0).then(|| share * UNKNOWN.powi((filter.predicates.len() - judged) as i32))
    }
}

struct Distribution<'a> {
    statistics: &'a ColumnStatistics,
    rows: f64,
    /// The rows that the table has gained since.
    added: f64,
}

impl Distribution<'_> {
    fn share(&self, scalars: &Scalars, column: ScanColumn, predicates: &[ScalarId]) -> Option<f64> {
        use Comparison::*;
        let filled = self.rows - self.statistics.nulls;
        let literal = |id: &ScalarId| scalars.as_literal(*id).filter(|value| !value.is_null());
        let is_column = |id: &ScalarId| scalars.as_column(*id).is_some();
        let (mut share, mut lower, mut upper) = (1.0, None::<f64>, None::<f64>);
        for &predicate in predicates {
            let passing = match &scalars[predicate] {
                Scalar::Compare(op, left, right)
                    if is_column(left)
                        && let Some(value) = literal(right) =>
                {
                    match op {
                        Eq | Same => self.rows_equal(value)?,
                        NotEq => filled - self.rows_equal(value)?,
                        Distinct => self.rows - self.rows_equal(value)?,
                        Lt | LtEq => {
                            let below = self.rows_below(value, *op)?;
                            upper = Some(upper.map_or(below, |upper| upper.min(below)));
                            continue;
                        }
                        Gt | GtEq => {
                            let below = self.rows_below(value, op.negated())?;
                            lower = Some(lower.map_or(below, |lower| lower.max(below)));
                            continue;
                        }
                    }
                }
                Scalar::In(input, list) if is_column(input) => {
                    list.iter().map(|item| self.rows_equal(literal(item)?)).sum::<Option<f64>>()?
                }
                Scalar::IsNull(input) if is_column(input) => self.statistics.nulls,
                Scalar::Not(input) if matches!(&scalars[*input], Scalar::IsNull(it) if is_column(it)) => {
                    filled
                }
                _ => self.rows_passing(scalars, column, predicate)?,
            };
            share *= (passing / self.rows).clamp(0.5 / self.rows, 1.0);
        }
        if lower.is_some() || upper.is_some() {
            share *= self.rows_between(lower.unwrap_or(0.0), upper) / self.rows;
        }
        Some(share.min(1.0))
    }

    /// Given how many rows lie below each end of a range.
    fn rows_between(&self, lower: f64, upper: Option<f64>) -> f64 {
        let described: f64 = self.points().map(|(_, rows)| rows).sum();
        let within = upper.unwrap_or(described) - lower;
        let least = self.rows_of_a_rare_value().unwrap_or(1.0);
        // New rows tend to have the highest values, as today's have.
        if lower >= 0.999 * described { self.added.max(within).max(least) } else { within.max(1.0) }
    }

    fn rows_equal(&self, value: &Value) -> Option<f64> {
        let common = self.statistics.common.iter().find(|(it, _)| it.compare(value).is_eq());
        common.map(|(_, rows)| *rows).or_else(|| self.rows_of_a_rare_value())
    }

    /// It does not matter whether the histogram has room for the value: it may be new.
    fn rows_of_a_rare_value(&self) -> Option<f64> {
        let ColumnStatistics { nulls, distinct, common, .. } = self.statistics;
        let rest = self.rows - nulls - common.iter().map(|(_, rows)| rows).sum::<f64>();
        (*distinct > 0.0).then(|| (rest / (distinct - common.len() as f64).max(1.0)).max(1.0))
    }

    /// The rows that are less than `value`, or not greater, as `comparison` says.
    fn rows_below(&self, value: &Value, comparison: Comparison) -> Option<f64> {
        self.points().next()?;
        let whole = self.points().filter(|(point, _)| comparison.holds(point.compare(value)));
        let buckets = &self.statistics.histogram;
        let cut = buckets.partition_point(|bucket| comparison.holds(bucket.upper.compare(value)));
        let part = match buckets.get(cut.wrapping_sub(1)).zip(buckets.get(cut)) {
            Some((before, bucket)) => bucket.rows * position(&before.upper, value, &bucket.upper),
            None => 0.0,
        };
        Some(part + whole.map(|(_, rows)| rows).sum::<f64>())
    }

    /// Runs any predicate on the known values, each of which stands for its rows.
    fn rows_passing(
        &self,
        scalars: &Scalars,
        column: ScanColumn,
        predicate: ScalarId,
    ) -> Option<f64> {
        self.points().next()?;
        let points: Vec<_> = self.points().chain([(&Value::Null, self.statistics.nulls)]).collect();
        let values = Vector::from_values(&scalars[column.id].ty, points.iter().map(|it| it.0));
        let test = Test::new(scalars, &[column], &[predicate])?;
        let passing = test.passing(&Batch::new(vec![values], points.len()))?;
        let rows: f64 = passing.rows().iter().map(|&at| points[at as usize].1).sum();
        Some(rows.max(self.rows_of_a_rare_value().unwrap_or(1.0)))
    }

    /// The common values and the ends of the buckets, with their rows.
    fn points(&self) -> impl Iterator<Item = (&Value, f64)> {
        let ColumnStatistics { common, histogram, .. } = self.statistics;
        let common = common.iter().map(|(value, rows)| (value, *rows));
        common.chain(histogram.iter().map(|bucket| (&bucket.upper, bucket.rows)))
    }
}

/// How far `value` lies from `low` towards `high`, or halfway if they are no numbers.
fn position(low: &Value, value: &Value, high: &Value) -> f64 {
    let number = |value: &Value| match *value {
        Value::Int(int) => int as f64,
        Value::Float(float) => float,
        _ => f64::NAN,
    };
    let position = (number(value) - number(low)) / (number(high) - number(low));
    if position.is_nan() { 0.5 } else { position.clamp(0.0, 1.0) }
}
