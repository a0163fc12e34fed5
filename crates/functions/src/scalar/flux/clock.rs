//! What the clocks of a location show, in nanoseconds.

use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use chrono_tz::{TZ_VARIANTS, Tz};
use foldhash::HashMap;
use thalweg_plan::calendar::{CivilDate, MICROS_PER_DAY, days_in_month};
use thalweg_plan::{Result, Value, error};
use thalweg_vector::simd;

use crate::registry::Call;
use crate::scalar::zone::Zone;

pub const SECOND: i64 = 1_000_000_000;
pub const DAY: i64 = MICROS_PER_DAY * 1000;

/// Time is cut into eras of about 417 days, whose changes of offset are found on first use.
const ERA_BITS: u32 = 55;
const ERAS: usize = 1 << (64 - ERA_BITS);

/// The times from `first` to `last`, at all of which a zone has one offset.
#[derive(Clone, Copy)]
struct Stretch {
    first: i64,
    last: i64,
    offset: i64,
    /// What the clocks showed just before. It is the higher reading if they were set back.
    before: i64,
}

struct History {
    zone: Zone,
    eras: [OnceLock<Vec<Stretch>>; ERAS],
}

impl History {
    fn of(zone: Tz) -> Arc<History> {
        static ALL: LazyLock<Mutex<HashMap<Tz, Arc<History>>>> = LazyLock::new(Mutex::default);
        let new = || History { zone: Zone::Named(zone), eras: [const { OnceLock::new() }; ERAS] };
        let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
        all.entry(zone).or_insert_with(|| Arc::new(new())).clone()
    }

    fn stretch_at(&self, time: i64) -> Stretch {
        let era = time >> ERA_BITS;
        let stretches = self.eras[era as usize % ERAS].get_or_init(|| self.survey(era << ERA_BITS));
        stretches[stretches.partition_point(|stretch| stretch.last < time)]
    }

    /// Looks at each day, since no zone has changed its offset and back within one.
    fn survey(&self, first: i64) -> Vec<Stretch> {
        let offset_at = |time: i64| self.zone.offset_at(time.div_euclid(1000)).unwrap_or(0) * 1000;
        let end = first + ((1 << ERA_BITS) - 1);
        // A change just before the era may repeat an hour within it.
        let (mut stretches, first) = (Vec::new(), first.saturating_sub(DAY));
        let mut open = Stretch { first, last: first, offset: offset_at(first), before: i64::MIN };
        while open.last < end {
            let mut next = open.last.saturating_add(DAY).min(end);
            if offset_at(next) == open.offset {
                open.last = next;
                continue;
            }
            while next - open.last > 1 {
                let middle = open.last.midpoint(next);
                if offset_at(middle) == open.offset { open.last = middle } else { next = middle }
            }
            stretches.push(open);
            let before = open.last.saturating_add(open.offset);
            open = Stretch { first: next, last: next, offset: offset_at(next), before };
        }
        stretches.push(open);
        stretches
    }
}

/// A zone, and an offset beyond the zone's own.
pub struct Clock {
    history: Option<Arc<History>>,
    offset: i64,
}

impl Clock {
    /// The location in the last two arguments, which are constant.
    pub fn of(call: &Call) -> Result<Clock> {
        let at = call.arguments.len() - 2;
        let history = match call.constant_text(at).unwrap_or_default() {
            "" | "UTC" => None,
            name if let Some(Zone::Named(zone)) = Zone::named(name) => Some(History::of(zone)),
            name => {
                let error = error!(InvalidInput, "unknown time zone {name}");
                return Err(error.suggest(name, TZ_VARIANTS.iter().map(|zone| zone.name())));
            }
        };
        Ok(Clock { history, offset: constant_int(call, at + 1) })
    }

    pub fn is_utc(&self) -> bool {
        self.history.is_none() && self.offset == 0
    }

    fn stretch_at(&self, time: i64) -> Stretch {
        let always = Stretch { first: i64::MIN, last: i64::MAX, offset: 0, before: i64::MIN };
        let stretch = self.history.as_ref().map_or(always, |history| history.stretch_at(time));
        let [offset, before] =
            [stretch.offset, stretch.before].map(|it| it.saturating_add(self.offset));
        Stretch { offset, before, ..stretch }
    }

    /// What the clocks show at each time.
    pub fn readings(&self, times: &[i64]) -> Vec<i64> {
        self.read(times, |time, stretch| time.saturating_add(stretch.offset))
    }

    /// The same for clocks that stand still rather than go back.
    pub fn rising_readings(&self, times: &[i64]) -> Vec<i64> {
        self.read(times, |time, stretch| time.saturating_add(stretch.offset).max(stretch.before))
    }

    fn read(&self, times: &[i64], reading: impl Fn(i64, Stretch) -> i64 + Copy) -> Vec<i64> {
        let mut stretch = self.stretch_at(times.first().copied().unwrap_or(0));
        let Stretch { first, last, .. } = stretch;
        if simd::fold(times, true, move |all, time| all & (first <= time) & (time <= last)) {
            return simd::map(times, move |time| reading(time, stretch));
        }
        let read = |&time: &i64| {
            if time < stretch.first || time > stretch.last {
                stretch = self.stretch_at(time);
            }
            reading(time, stretch)
        };
        times.iter().map(read).collect()
    }

    /// The first time at which the clocks show `reading`, or the time at which they skip it.
    pub fn time_of(&self, reading: i64) -> i64 {
        let mut stretch = self.stretch_at(reading.saturating_sub(self.offset).saturating_sub(DAY));
        loop {
            let time = reading.saturating_sub(stretch.offset);
            if time <= stretch.last {
                return time.max(stretch.first);
            }
            stretch = self.stretch_at(stretch.last + 1);
        }
    }
}

pub fn constant_int(call: &Call, position: usize) -> i64 {
    call.constant(position).and_then(Value::as_int).unwrap_or(0) as i64
}

/// Adds months, which keep the day unless the month is too short for it, and then nanoseconds.
/// A result beyond the range of times is the nearest one within it.
pub fn shifted(reading: i64, months: i128, nanos: i128) -> i64 {
    /// More months than there are in the range of times.
    const FAR: i128 = 10_000;
    let days = reading.div_euclid(DAY);
    let days_later = if months == 0 {
        0
    } else {
        let date = CivilDate::from_days(days);
        let count = date.year * 12 + date.month - 1 + months.clamp(-FAR, FAR) as i64;
        let (year, month) = (count.div_euclid(12), count.rem_euclid(12) + 1);
        CivilDate { year, month, day: date.day.min(days_in_month(year, month)) }.to_days() - days
    };
    let sum = i128::from(reading) + i128::from(days_later) * i128::from(DAY) + nanos;
    sum.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
