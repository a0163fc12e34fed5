//! Time zones.

use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};
use thalweg_plan::calendar::*;
use thalweg_plan::{DataType, Result, error};

use super::arithmetic::out_of_range;
use crate::registry::{Call, Kernel, functions};
use crate::rows::{Input, as_text, each_row, kernel};

functions! { Scalar:
    /// `AT TIME ZONE`: the instant at which the zone's clocks show a time, or what they show at
    /// one.
    "timezone": "VARCHAR, TIMESTAMP -> TIMESTAMPTZ; VARCHAR, TIMESTAMPTZ -> TIMESTAMP", can_fail
        => at_time_zone;
}

#[derive(Clone, Copy)]
pub enum Zone {
    /// Seconds east of Greenwich.
    Fixed(i64),
    Named(Tz),
}

impl Zone {
    pub const UTC: Zone = Zone::Fixed(0);

    pub fn named(name: &str) -> Option<Zone> {
        let in_any_case =
            || TZ_VARIANTS.iter().copied().find(|it| it.name().eq_ignore_ascii_case(name));
        name.parse().ok().or_else(in_any_case).map(Zone::Named)
    }

    pub fn offset_at(self, utc: i64) -> Option<i64> {
        let seconds = match self {
            Zone::Fixed(seconds) => seconds,
            Zone::Named(zone) => {
                let instant = DateTime::from_timestamp_micros(utc)?.naive_utc();
                zone.offset_from_utc_datetime(&instant).fix().local_minus_utc().into()
            }
        };
        Some(seconds * MICROS_PER_SECOND)
    }

    fn to_local(self, utc: i64) -> Option<i64> {
        utc.checked_add(self.offset_at(utc)?)
    }

    /// A time that the clocks show twice is the later instant. One that they skip is read with the
    /// offset from before the change.
    #[inline]
    pub fn to_utc(self, local: i64) -> Option<i64> {
        let reading = |shift| local.checked_sub(self.offset_at(local.saturating_add(shift))?);
        let later = reading(MICROS_PER_DAY)?;
        let utc =
            if self.to_local(later) == Some(local) { later } else { reading(-MICROS_PER_DAY)? };
        is_finite_timestamp(utc).then_some(utc)
    }
}

fn at_time_zone(call: &Call) -> Result<Kernel> {
    let convert = if *call.result == DataType::TimestampTz { Zone::to_utc } else { Zone::to_local };
    kernel(move |batch| {
        let (names, times) = (batch.columns[0].strings(), i64::open(batch.columns.get(1)));
        let mut last = (None, Zone::UTC);
        each_row(batch, |row| {
            if last.0 != Some(names.views()[row]) {
                let name = as_text(names.get(row));
                let unknown = || {
                    error!(InvalidInput, "there is no time zone \"{name}\"")
                        .suggest(name, TZ_VARIANTS.iter().map(|zone| zone.name()))
                };
                last = (Some(names.views()[row]), Zone::named(name).ok_or_else(unknown)?);
            }
            match times[row] {
                infinite if !is_finite_timestamp(infinite) => Ok(infinite),
                time => convert(last.1, time).ok_or_else(out_of_range),
            }
        })
    })
}
