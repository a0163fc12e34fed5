//! Calendar windows. Window `i` lasts for `period` from `every * i` after the start of 1970 plus
//! `offset`, all on the clocks of a location. A negative period ends there instead. When the
//! clocks go back, the window that is open stays so until they have caught up.

use std::iter::repeat_n;

use thalweg_plan::{Result, bail};
use thalweg_vector::{IntRange, Ints, simd};

use super::clock::{Clock, DAY, constant_int, shifted};
use crate::registry::{Call, Kernel, functions};
use crate::rows::{kernel, rows, strictly};

functions! { Scalar:
    /// The number of the last window that starts by the time. The constants are `every`, `period`
    /// and `offset`, each as months and nanoseconds, and a location.
    "flux_window_index": "TIMESTAMP_NS, const BIGINT, BIGINT, BIGINT, BIGINT, BIGINT, BIGINT, \
        VARCHAR, BIGINT -> BIGINT" => index;
    /// The start of the window in which the clocks' reading at the time first fell.
    "flux_truncate": "TIMESTAMP_NS, const BIGINT, BIGINT, BIGINT, BIGINT, BIGINT, BIGINT, \
        VARCHAR, BIGINT -> TIMESTAMP_NS" => truncate;
    /// When the window with this number starts or stops.
    "flux_window_start flux_window_stop": "BIGINT, const BIGINT, BIGINT, BIGINT, BIGINT, BIGINT, \
        BIGINT, VARCHAR, BIGINT -> TIMESTAMP_NS", by_name => bound;
}

#[derive(Clone, Copy, Default)]
struct Duration {
    months: i128,
    nanos: i128,
}

impl Duration {
    fn is_negative(self) -> bool {
        self.months < 0 || self.nanos < 0
    }

    /// With a month of average length.
    fn rough_nanos(self) -> i128 {
        self.months * i128::from(DAY) * 146_097 / 4800 + self.nanos
    }
}

/// Its times are readings of a clock.
struct Windows {
    zero: i64,
    every: Duration,
    /// From a window's multiple of `every` to its start and to its stop.
    to_start: Duration,
    to_stop: Duration,
}

impl Windows {
    fn of(call: &Call) -> Result<Windows> {
        let [every, period, offset] = [1, 3, 5].map(|at| Duration {
            months: constant_int(call, at).into(),
            nanos: constant_int(call, at + 1).into(),
        });
        match (every.months, every.nanos) {
            (0, 0) => bail!(InvalidInput, "duration used as an interval cannot be zero"),
            (0, 1..) | (1.., 0) => {}
            (0, _) | (_, 0) => {
                bail!(InvalidInput, "duration used as an interval cannot be negative")
            }
            _ => bail!(
                InvalidInput,
                "duration used as an interval cannot mix month and nanosecond units"
            ),
        }
        let none = Duration::default();
        let (to_start, to_stop) =
            if period.is_negative() { (period, none) } else { (none, period) };
        Ok(Windows { zero: shifted(0, offset.months, offset.nanos), every, to_start, to_stop })
    }

    /// Months are added in one step: a window that starts on a last day then also stops on one,
    /// and leaves no gap before the next.
    fn bound(&self, index: i64, beyond: Duration) -> i64 {
        let index = i128::from(index);
        let anchor = shifted(self.zero, 0, self.every.nanos * index);
        shifted(anchor, self.every.months * index + beyond.months, beyond.nanos)
    }

    fn start(&self, index: i64) -> i64 {
        self.bound(index, self.to_start)
    }

    /// Bisects among the windows that the varying length of months leaves in doubt.
    fn search(&self, reading: i64) -> i64 {
        let every = self.every.rough_nanos();
        let since = i128::from(reading) - i128::from(self.zero) - self.to_start.rough_nanos();
        let (guess, doubt) = (since.div_euclid(every), 10 * i128::from(DAY) / every + 2);
        let [mut low, mut high] = [guess - doubt, guess + doubt]
            .map(|index| index.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        while high - low > 1 {
            let middle = low.midpoint(high);
            if self.start(middle) <= reading { low = middle } else { high = middle }
        }
        low
    }

    fn indexes(&self, readings: &[i64]) -> Vec<i64> {
        if self.every.months == 0 && self.to_start.months == 0 {
            let origin = i128::from(self.zero) + self.to_start.nanos;
            if let Some(indexes) = quotients(readings, origin, self.every.nanos) {
                return indexes;
            }
        }
        let (mut index, mut same) = (0, 0..0);
        let find = |reading: &i64| {
            if !same.contains(reading) {
                index = self.search(*reading);
                same = self.start(index)..self.start(index.saturating_add(1));
            }
            index
        };
        readings.iter().map(find).collect()
    }
}

/// How many steps lie between `origin` and each value, rounded down. It multiplies by the step's
/// inverse, which is several times quicker than dividing and at most one too low.
fn quotients(values: &[i64], origin: i128, step: i128) -> Option<Vec<i64>> {
    let range = IntRange::measure(values);
    let least = (range.min - origin).div_euclid(step);
    let base = origin + least * step;
    u64::try_from(range.max - base).ok()?;
    let (least, base, step) = (least as i64, base as i64, step as u64);
    let inverse = u128::from(u64::MAX / step);
    Some(simd::map(values, move |value| {
        let distance = value.wrapping_sub(base) as u64;
        let low = ((u128::from(distance) * inverse) >> 64) as u64;
        least.wrapping_add((low + u64::from(distance - low * step >= step)) as i64)
    }))
}

fn index(call: &Call) -> Result<Kernel> {
    let (windows, clock) = (Windows::of(call)?, Clock::of(call)?);
    kernel(move |batch| {
        let times = batch.columns[0].ints();
        let indexes = match clock.is_utc() {
            true => windows.indexes(&times.as_width()),
            false => windows.indexes(&clock.rising_readings(&times.as_width())),
        };
        Ok(strictly(Ints::narrowed(indexes), batch))
    })
}

fn truncate(call: &Call) -> Result<Kernel> {
    let (windows, clock) = (Windows::of(call)?, Clock::of(call)?);
    kernel(move |batch| {
        let indexes = windows.indexes(&clock.readings(&batch.columns[0].ints().as_width()));
        let runs = indexes.chunk_by(|a, b| a == b);
        let starts = runs.flat_map(|run| repeat_n(clock.time_of(windows.start(run[0])), run.len()));
        Ok(strictly(Ints::narrowed(Vec::from_iter(starts)), batch))
    })
}

fn bound(call: &Call) -> Result<Kernel> {
    let (windows, clock) = (Windows::of(call)?, Clock::of(call)?);
    let beyond = if call.name == "flux_window_start" { windows.to_start } else { windows.to_stop };
    rows!(|index: i64| clock.time_of(windows.bound(index, beyond)))
}
