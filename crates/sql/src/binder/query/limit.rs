//! LIMIT, OFFSET and samples.

use thalweg_plan::{ColumnSet, Comparison, DataType, Rel, RelId, Result, ScalarId, Value, error};

use crate::ast::{Expr, Limit, Modifiers, Sample};
use crate::binder::Binder;

impl Binder<'_> {
    pub(super) fn limit(&mut self, input: RelId, modifiers: &Modifiers) -> Result<RelId> {
        let offset = modifiers.offset.as_ref().map(|count| self.row_count(count, "OFFSET"));
        let offset = offset.transpose()?.flatten().unwrap_or(0);
        self.take(input, modifiers.limit.as_ref(), offset)
    }

    fn take(&mut self, input: RelId, size: Option<&Limit>, offset: u64) -> Result<RelId> {
        let (input, limit) = match size {
            None => (input, None),
            Some(Limit::Rows(count)) => (input, self.row_count(count, "LIMIT")?),
            Some(Limit::Percent(percent)) => (self.first_share(input, percent, offset)?, None),
        };
        let is_limited = limit.is_some() || offset > 0;
        Ok(if is_limited { self.ir.add(Rel::Limit { input, limit, offset }) } else { input })
    }

    /// NULL sets no limit.
    fn row_count(&mut self, count: &Expr, place: &'static str) -> Result<Option<u64>> {
        let value = self.constant_as(count, &DataType::BigInt, place)?.as_int();
        let negative = |_| error!(Binder, "{place} cannot be negative").at(count.span);
        value.map(|value| u64::try_from(value).map_err(negative)).transpose()
    }

    fn share(&mut self, percent: &Expr) -> Result<ScalarId> {
        let share = match self.constant_as(percent, &DataType::Double, "a percentage")? {
            Value::Float(percent @ 0.0..=100.0) => percent / 100.0,
            Value::Null => 1.0,
            _ => {
                return Err(
                    error!(OutOfRange, "a percentage must be from 0 to 100").at(percent.span)
                );
            }
        };
        Ok(self.ir.scalars.literal(Value::Float(share), DataType::Double))
    }

    /// The first `skipped` rows, and after them a share of all the rows.
    fn first_share(&mut self, input: RelId, percent: &Expr, skipped: u64) -> Result<RelId> {
        let (input, number) = self.with_ordinality(input);
        let (input, total) = self.number_rows(input, "count", ColumnSet::new(), Vec::new());
        let (share, total, skipped) =
            (self.share(percent)?, self.read(total), self.big_int(skipped.into()));
        let (position, most) = (self.read(number), self.call("*", [share, total])?);
        let position = self.call("-", [position, skipped])?;
        let is_within = self.compare(Comparison::LtEq, position, most)?;
        let kept = self.filter(input, is_within);
        Ok(self.sort_by(kept, number))
    }

    /// Draws a number from 0 to 1 for each row, and keeps the rows with the lowest.
    pub(super) fn sample(&mut self, input: RelId, sample: &Sample) -> Result<RelId> {
        let (input, draw) = match sample.seed {
            None => (input, self.call("random", Vec::<ScalarId>::new())?),
            Some(seed) => self.seeded_draw(input, seed)?,
        };
        if let (Limit::Percent(percent), false) = (&sample.size, sample.is_exact) {
            let share = self.share(percent)?;
            let is_drawn = self.compare(Comparison::Lt, draw, share)?;
            return Ok(self.filter(input, is_drawn));
        }
        let (input, column) = self.extend(input, "draw", draw);
        let shuffled = self.sort_by(input, column);
        self.take(shuffled, Some(&sample.size), 0)
    }

    /// A number from 0 to 1 that depends on nothing but the seed and the row's position.
    fn seeded_draw(&mut self, input: RelId, seed: u64) -> Result<(RelId, ScalarId)> {
        const LARGE_PRIME: i128 = 1_000_000_007;
        let (numbered, number) = self.with_ordinality(input);
        let [seed, steps] = [seed.into(), LARGE_PRIME]
            .map(|int| self.ir.scalars.literal(Value::Int(int), DataType::UBigInt));
        let number = self.read(number);
        let hash = self.call("hash", [number, seed])?;
        let step = self.call("%", [hash, steps])?;
        Ok((numbered, self.call("/", [step, steps])?))
    }
}
