//! Sums and averages.

use thalweg_plan::{Argument, DataType, MAX_DECIMAL_PRECISION, Result, bail};
use thalweg_vector::Vector;

use super::count::Counts;
use super::mergeable;
use super::totals::Totals;
use crate::exact::{divide_rounding, limits, power_of_ten};
use crate::registry::{AggregateCall, Typed, functions};
use crate::rows::each_of;
use crate::{Accumulator, AggregateKernel, Groups};

functions! { Aggregate:
    /// The sum. That of booleans counts the true ones.
    "sum": "INTEGRAL -> HUGEINT; DECIMAL -> DECIMAL; DOUBLE -> DOUBLE; BOOLEAN -> HUGEINT",
        typed_by(sum_type) => sum;
    /// The number of values that are true.
    "count_if countif": "BOOLEAN -> HUGEINT" => sum;
    /// The arithmetic mean.
    "avg mean": "INTEGRAL -> DOUBLE; DECIMAL -> DOUBLE; DOUBLE -> DOUBLE; INSTANT -> INSTANT; \
        TIME -> TIME" => average;
}

fn sum_type(_: &[Argument], typed: &mut Typed) -> Result<()> {
    if let DataType::Decimal { scale, .. } = typed.arguments[0] {
        typed.result = DataType::Decimal { precision: MAX_DECIMAL_PRECISION, scale };
    }
    Ok(())
}

fn sum(call: &AggregateCall) -> Result<AggregateKernel> {
    let ty = call.result.clone();
    mergeable(move || Sum { totals: Totals::new(ty.is_float()), ty: ty.clone() })
}

struct Sum {
    totals: Totals,
    ty: DataType,
}

impl Accumulator for Sum {
    fn update(&mut self, groups: Groups, arguments: &[Vector]) -> Result<()> {
        self.totals.add(groups, &arguments[0])
    }

    fn finish(self: Box<Self>, count: usize) -> Result<Vector> {
        let totals = self.totals.into_vector(count)?;
        if !self.ty.is_float() && !limits(&self.ty).covers(totals.ints().range()) {
            bail!(OutOfRange, "overflow: a sum is out of range for {}", self.ty);
        }
        Ok(totals)
    }

    fn into_state(self: Box<Self>, count: usize) -> Result<Vec<Vector>> {
        Ok(vec![self.totals.into_vector(count)?])
    }

    fn merge(&mut self, groups: Groups, state: &[Vector]) -> Result<()> {
        self.update(groups, state)
    }

    fn byte_size(&self) -> usize {
        self.totals.byte_size()
    }
}

fn average(call: &AggregateCall) -> Result<AggregateKernel> {
    let ty = call.arguments[0].clone();
    mergeable(move || Average {
        totals: Totals::new(ty.is_float()),
        counts: Counts::default(),
        ty: ty.clone(),
    })
}

struct Average {
    totals: Totals,
    counts: Counts,
    /// The argument's type.
    ty: DataType,
}

impl Accumulator for Average {
    fn update(&mut self, groups: Groups, arguments: &[Vector]) -> Result<()> {
        self.counts.add(groups, arguments[0].validity());
        self.totals.add(groups, &arguments[0])
    }

    fn finish(self: Box<Self>, count: usize) -> Result<Vector> {
        let (totals, counts) = (self.totals.into_vector(count)?, self.counts.0);
        if self.ty.is_float() {
            let floats = totals.floats();
            return each_of(totals.valid_rows(), |group| Ok(floats[group] / counts[group] as f64));
        }
        let (ints, unit) = (totals.ints(), power_of_ten(self.ty.scale()) as f64);
        if !self.ty.is_numeric() {
            let mean = |group: usize| divide_rounding(ints.get(group), counts[group].into());
            return each_of(totals.valid_rows(), |group| Ok(mean(group)));
        }
        each_of(totals.valid_rows(), |group| {
            let total = ints.get(group);
            let total = i64::try_from(total).map_or_else(|_| total as f64, |short| short as f64);
            Ok(total / (counts[group] as f64 * unit))
        })
    }

    fn into_state(self: Box<Self>, count: usize) -> Result<Vec<Vector>> {
        Ok(vec![self.totals.into_vector(count)?, self.counts.into_vector(count)])
    }

    fn merge(&mut self, groups: Groups, state: &[Vector]) -> Result<()> {
        self.counts.add_counts(groups, &state[1]);
        self.totals.add(groups, &state[0])
    }

    fn byte_size(&self) -> usize {
        self.totals.byte_size() + self.counts.byte_size()
    }
}
