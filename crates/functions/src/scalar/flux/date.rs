//! Flux's `date` package.

use chrono::{Datelike, NaiveDate};
use thalweg_plan::Result;
use thalweg_plan::calendar::CivilDate;
use thalweg_vector::{Ints, simd};

use super::clock::{Clock, DAY, SECOND, constant_int, shifted};
use crate::registry::{Call, Kernel, functions};
use crate::rows::{Input, each_row, kernel, strictly};

functions! { Scalar:
    /// What the clocks of a location, a zone and a further offset in nanoseconds, show at the time.
    "flux_local_time": "TIMESTAMP_NS, const VARCHAR, BIGINT -> TIMESTAMP_NS"
        => |call| of_reading(call, |reading| reading);
    /// That part of what the clocks show. The week is ISO 8601's, and Sunday is day 0.
    "flux_year flux_quarter flux_month flux_week flux_year_day flux_month_day flux_week_day \
        flux_hour flux_minute flux_second flux_millisecond flux_microsecond flux_nanosecond":
        "TIMESTAMP_NS, const VARCHAR, BIGINT -> BIGINT", by_name => part;
    /// The time at which the clocks show so many months and nanoseconds more.
    "flux_add_duration": "TIMESTAMP_NS, BIGINT, BIGINT, const VARCHAR, BIGINT -> TIMESTAMP_NS"
        => add_duration;
}

fn of_reading(
    call: &Call,
    f: impl Fn(i64) -> i64 + Copy + Send + Sync + 'static,
) -> Result<Kernel> {
    let clock = Clock::of(call)?;
    kernel(move |batch| {
        let readings = clock.readings(&batch.columns[0].ints().as_width());
        Ok(strictly(Ints::narrowed(simd::map(&readings, f)), batch))
    })
}

fn part(call: &Call) -> Result<Kernel> {
    let date = |reading: i64| CivilDate::from_near_days(reading.div_euclid(DAY) as i32);
    let day = |reading: i64| {
        NaiveDate::from_epoch_days(reading.div_euclid(DAY) as i32).unwrap_or_default()
    };
    match call.name {
        "flux_year" => of_reading(call, move |it| date(it).year),
        "flux_quarter" => of_reading(call, move |it| (date(it).month + 2) / 3),
        "flux_month" => of_reading(call, move |it| date(it).month),
        "flux_week" => of_reading(call, move |it| day(it).iso_week().week().into()),
        "flux_year_day" => of_reading(call, move |it| day(it).ordinal().into()),
        "flux_month_day" => of_reading(call, move |it| date(it).day),
        "flux_week_day" => of_reading(call, |it| (it.div_euclid(DAY) + 4).rem_euclid(7)),
        "flux_hour" => of_reading(call, |it| it.rem_euclid(DAY) / (3600 * SECOND)),
        "flux_minute" => of_reading(call, |it| it.rem_euclid(3600 * SECOND) / (60 * SECOND)),
        "flux_second" => of_reading(call, |it| it.rem_euclid(60 * SECOND) / SECOND),
        "flux_millisecond" => of_reading(call, |it| it.rem_euclid(SECOND) / 1_000_000),
        "flux_microsecond" => of_reading(call, |it| it.rem_euclid(SECOND) / 1_000),
        _ => of_reading(call, |it| it.rem_euclid(SECOND)),
    }
}

fn add_duration(call: &Call) -> Result<Kernel> {
    let clock = Clock::of(call)?;
    let is_constant = call.constant(1).and(call.constant(2)).is_some();
    if is_constant && clock.is_utc() && constant_int(call, 1) == 0 {
        let nanos = constant_int(call, 2);
        return of_reading(call, move |time| time.saturating_add(nanos));
    }
    kernel(move |batch| {
        let [times, months, nanos] = [0, 1, 2].map(|at| i64::open(batch.columns.get(at)));
        let readings = clock.readings(&times);
        each_row(batch, |row| {
            Ok(clock.time_of(shifted(readings[row], months[row].into(), nanos[row].into())))
        })
    })
}
