//! The bounds of a calendar field, given those of the date or timestamp that it is taken from.

use thalweg_plan::calendar::{
    CivilDate, INFINITE_DATE, INFINITE_TIMESTAMP, MICROS_PER_DAY, NEAR_DAYS,
};
use thalweg_plan::{Bounds, ColumnId, DataType, Scalar, ScalarId, Scalars, Value};

#[derive(Clone, Copy)]
pub(super) struct DatePart {
    unit: Unit,
    ticks_per_day: i64,
    infinity: i64,
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Year,
    Quarter,
    Month,
    Day,
    Hour,
    /// The whole date of a timestamp.
    Date,
}

impl Unit {
    fn named(function: &str) -> Option<Unit> {
        Some(match function {
            "year" => Unit::Year,
            "quarter" => Unit::Quarter,
            "month" => Unit::Month,
            "day" => Unit::Day,
            "hour" => Unit::Hour,
            _ => return None,
        })
    }
}

impl DatePart {
    pub fn is_named(self, function: &str) -> bool {
        Unit::named(function) == Some(self.unit)
    }

    /// The part that an expression such as `month(day)` or `ts::DATE` takes, and of which column.
    pub fn of(scalars: &Scalars, expression: ScalarId) -> Option<(DatePart, ColumnId)> {
        let (unit, input) = match &scalars[expression] {
            Scalar::Cast(input) if *scalars.ty(expression) == DataType::Date => {
                (Unit::Date, *input)
            }
            Scalar::Call(function, arguments) if arguments.len() == 1 => {
                (Unit::named(&function.name)?, arguments[0])
            }
            _ => return None,
        };
        let (ticks_per_day, infinity) = match scalars.ty(input) {
            DataType::Date => (1, INFINITE_DATE),
            DataType::Timestamp | DataType::TimestampTz => (MICROS_PER_DAY, INFINITE_TIMESTAMP),
            DataType::TimestampNs => (1000 * MICROS_PER_DAY, INFINITE_TIMESTAMP),
            _ => return None,
        };
        Some((DatePart { unit, ticks_per_day, infinity }, scalars.as_column(input)?))
    }

    /// A part rises with time until it starts over, as months do each year. So it has bounds only
    /// if both ends lie in one round.
    pub fn bounds(self, whole: &Bounds) -> Bounds {
        let [min, max] = [&whole.min, &whole.max].map(|end| self.round_and_part(end.as_ref()?));
        let ends = min.zip(max).filter(|(min, max)| min.0 == max.0);
        let (min, max) = ends.map(|(min, max)| (min.1, max.1)).unzip();
        let value = |part: i64| Value::Int(part.into());
        let always_null = whole.always_null;
        Bounds { min: min.map(value), max: max.map(value), never_null: false, always_null }
    }

    fn round_and_part(self, moment: &Value) -> Option<(i64, i64)> {
        let ticks = moment.as_int().filter(|ticks| ticks.abs() < self.infinity.into())? as i64;
        let days = ticks.div_euclid(self.ticks_per_day);
        let CivilDate { year, month, day } =
            (days.unsigned_abs() < NEAR_DAYS).then(|| CivilDate::from_days(days))?;
        Some(match self.unit {
            Unit::Year => (0, year),
            Unit::Quarter => (year, (month + 2) / 3),
            Unit::Month => (year, month),
            Unit::Day => (12 * year + month, day),
            Unit::Hour => (days, 24 * ticks.rem_euclid(self.ticks_per_day) / self.ticks_per_day),
            Unit::Date => (0, days),
        })
    }
}
