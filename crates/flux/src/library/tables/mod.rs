//! The functions that transform streams of tables.

mod aggregates;
mod changes;
mod columns;
mod curves;
mod find;
mod histograms;
mod holt_winters;
mod indicators;
mod joins;
mod pivot;
mod rows;
mod schemas;
mod selectors;
mod windows;

use thalweg_plan::{Result, bail};

pub use self::windows::FOREVER;
use super::Package;
use crate::arguments::{Arguments, FromValue};
use crate::interpreter::Interpreter;
use crate::lower::Part;
use crate::value::{Duration, Name, Stream, Value};

pub const PACKAGES: &[&[Package]] = &[
    aggregates::PACKAGES,
    changes::PACKAGES,
    columns::PACKAGES,
    curves::PACKAGES,
    find::PACKAGES,
    histograms::PACKAGES,
    holt_winters::PACKAGES,
    indicators::PACKAGES,
    joins::PACKAGES,
    pivot::PACKAGES,
    rows::PACKAGES,
    schemas::PACKAGES,
    selectors::PACKAGES,
    windows::PACKAGES,
];

pub const VALUE: &str = "_value";
pub const SECOND: Duration = Duration { months: 0, nanos: 1_000_000_000 };

impl Interpreter<'_> {
    /// `tables |> function(args)`, for a function of the universe.
    pub fn pipe(&self, tables: Stream, function: &str, args: Arguments) -> Result<Stream> {
        let piped = Some(Value::Stream(tables));
        Stream::from_value(&self.call_member("universe", function, Arguments { piped, ..args })?)
    }
}

impl Arguments {
    /// The argument `column`, by default `_value`.
    pub fn column(&self) -> Result<Name> {
        self.string_or("column", VALUE)
    }

    /// The argument `columns`, by default `_value` alone.
    pub fn columns(&self) -> Result<Vec<Name>> {
        self.or("columns", vec![VALUE.into()])
    }

    pub fn time_column(&self) -> Result<Name> {
        self.string_or("timeColumn", "_time")
    }

    /// A positive duration in nanoseconds. A month counts as the average one.
    pub fn unit(&self, name: &str, default: Option<Duration>) -> Result<i64> {
        const AVERAGE_MONTH: i64 = 2_629_800 * SECOND.nanos;
        let unit: Duration = default.map_or_else(|| self.get(name), |it| self.or(name, it))?;
        match unit.months.saturating_mul(AVERAGE_MONTH).saturating_add(unit.nanos) {
            ..=0 => bail!(InvalidInput, "{name} must be positive, but is {unit}"),
            nanos => Ok(nanos),
        }
    }
}

pub fn strings<S: Into<Name>>(names: impl IntoIterator<Item = S>) -> Value {
    Value::array(names.into_iter().map(Value::string))
}

/// Applies a function that leaves at most one row in each table, and only then adds the empty
/// windows that are pending.
fn reducing(
    cx: &Interpreter,
    args: &Arguments,
    mut reduce: impl FnMut(Part) -> Result<Part>,
) -> Result<Vec<Part>> {
    let parts = args.input::<Stream>("tables")?.lowered(cx)?;
    cx.each_part(parts, |part| reduce(part)?.with_empty_windows(cx))
}
