//! The parts into which the calendar and the clock divide time.

use thalweg_plan::calendar::*;
use thalweg_plan::{Interval, Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DatePart {
    Millennium,
    Century,
    Decade,
    Year,
    Quarter,
    Month,
    Week,
    Day,
    Hour,
    Minute,
    Second,
    Millisecond,
    Microsecond,
    DayOfWeek,
    IsoDayOfWeek,
    DayOfYear,
    IsoYear,
    YearWeek,
    Era,
    Epoch,
    Julian,
    /// The offset from UTC, or its hours or minutes.
    Zone,
}

use DatePart::*;

const NAMES: &[(DatePart, &[&str])] = &[
    (Year, &["year", "years", "y", "yr", "yrs"]),
    (Month, &["month", "months", "mon", "mons"]),
    (Day, &["day", "days", "d", "dayofmonth"]),
    (Hour, &["hour", "hours", "h", "hr", "hrs"]),
    (Minute, &["minute", "minutes", "m", "min", "mins"]),
    (Second, &["second", "seconds", "s", "sec", "secs"]),
    (Week, &["week", "weeks", "w", "weekofyear"]),
    (Quarter, &["quarter", "quarters"]),
    (Millisecond, &["millisecond", "milliseconds", "ms", "msec", "msecs", "msecond", "mseconds"]),
    (Microsecond, &["microsecond", "microseconds", "us", "usec", "usecs", "usecond", "useconds"]),
    (Decade, &["decade", "decades", "dec", "decs"]),
    (Century, &["century", "centuries", "c", "cent"]),
    (Millennium, &["millennium", "millennia", "millenniums", "millenium", "mil", "mils"]),
    (DayOfWeek, &["dow", "dayofweek", "weekday"]),
    (IsoDayOfWeek, &["isodow"]),
    (DayOfYear, &["doy", "dayofyear"]),
    (IsoYear, &["isoyear"]),
    (YearWeek, &["yearweek"]),
    (Era, &["era"]),
    (Epoch, &["epoch"]),
    (Julian, &["julian", "jd"]),
    (Zone, &["timezone", "timezone_hour", "timezone_minute"]),
];

impl DatePart {
    pub fn named(name: &str) -> Option<DatePart> {
        let is_name = |known: &&str| known.eq_ignore_ascii_case(name);
        NAMES.iter().find(|(_, names)| names.iter().any(is_name)).map(|(part, _)| *part)
    }

    pub fn parse(name: &str) -> Result<DatePart> {
        DatePart::named(name).ok_or_else(|| {
            let known = NAMES.iter().map(|(_, names)| names[0]);
            error!(Conversion, "\"{name}\" is not a part of a date or time").suggest(name, known)
        })
    }

    pub fn name(self) -> &'static str {
        NAMES.iter().find(|(part, _)| *part == self).map_or("", |(_, names)| names[0])
    }

    /// One of the unit, if the part is a unit.
    pub fn length(self) -> Option<Interval> {
        let (months, days, micros) = match self {
            Millennium => (12_000, 0, 0),
            Century => (1200, 0, 0),
            Decade => (120, 0, 0),
            Year => (12, 0, 0),
            Quarter => (3, 0, 0),
            Month => (1, 0, 0),
            Week => (0, 7, 0),
            Day => (0, 1, 0),
            Hour => (0, 0, MICROS_PER_HOUR),
            Minute => (0, 0, MICROS_PER_MINUTE),
            Second => (0, 0, MICROS_PER_SECOND),
            Millisecond => (0, 0, 1000),
            Microsecond => (0, 0, 1),
            _ => return None,
        };
        Some(Interval { months, days, micros })
    }

    pub fn is_fractional(self) -> bool {
        matches!(self, Epoch | Julian)
    }

    pub fn is_of_clock(self) -> bool {
        matches!(self, Hour | Minute | Second | Millisecond | Microsecond | Zone)
    }

    /// A part of the clock, from the microseconds since midnight or in an interval.
    #[inline]
    pub fn of_time(self, micros: i64) -> i64 {
        match self {
            Hour => micros / MICROS_PER_HOUR,
            Minute => micros / MICROS_PER_MINUTE % 60,
            Second => micros / MICROS_PER_SECOND % 60,
            Millisecond => micros % MICROS_PER_MINUTE / 1000,
            Microsecond => micros % MICROS_PER_MINUTE,
            _ => 0,
        }
    }

    /// A part of the calendar, from the days since 1970.
    #[inline]
    pub fn of_date(self, days: i64) -> i64 {
        let date = || CivilDate::from_days(days);
        let ordinal = |years: i64| match date().year {
            year @ 1.. => (year - 1) / years + 1,
            year => year / years - 1,
        };
        // An ISO week belongs to the year of its Thursday.
        let thursday = || days - days_since_monday(days) + 3;
        match self {
            Millennium => ordinal(1000),
            Century => ordinal(100),
            Decade => date().year / 10,
            Year => date().year,
            Quarter => (date().month + 2) / 3,
            Month => date().month,
            Day => date().day,
            DayOfWeek => (days + 4).rem_euclid(7),
            IsoDayOfWeek => days_since_monday(days) + 1,
            DayOfYear => days - CivilDate { month: 1, day: 1, ..date() }.to_days() + 1,
            Week => (DayOfYear.of_date(thursday()) + 6) / 7,
            IsoYear => Year.of_date(thursday()),
            YearWeek => match IsoYear.of_date(days) {
                year @ 1.. => year * 100 + Week.of_date(days),
                year => year * 100 - Week.of_date(days),
            },
            Era => (date().year > 0).into(),
            _ => 0,
        }
    }

    pub fn of_interval(self, interval: Interval) -> Option<i64> {
        let months = i64::from(interval.months);
        Some(match self {
            Millennium | Century | Decade | Year => months / i64::from(self.length()?.months),
            Quarter => months % 12 / 3 + 1,
            Month => months % 12,
            Day => interval.days.into(),
            Hour | Minute | Second | Millisecond | Microsecond => self.of_time(interval.micros),
            _ => return None,
        })
    }
}

#[inline]
pub fn days_since_monday(days: i64) -> i64 {
    (days + 3).rem_euclid(7)
}
