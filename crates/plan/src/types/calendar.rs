//! The proleptic Gregorian calendar, over the whole range of a 32-bit day number.

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
pub const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;
pub const MICROS_PER_DAY: i64 = 24 * MICROS_PER_HOUR;

/// The date `infinity`. Its negation is `-infinity`.
pub const INFINITE_DATE: i64 = i32::MAX as i64;
/// The timestamp `infinity`. Its negation is `-infinity`.
pub const INFINITE_TIMESTAMP: i64 = i64::MAX;

/// The calendar repeats every 400 years.
const DAYS_PER_ERA: i64 = 146_097;
/// Years are counted from March, which puts the leap day last. This is 0000-03-01.
const ORIGIN: i64 = -719_468;

/// A day on the calendar. Year 0 is 1 BC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CivilDate {
    pub year: i64,
    pub month: i64,
    pub day: i64,
}

impl CivilDate {
    /// The date that lies `days` after 1970-01-01.
    #[inline]
    pub fn from_days(days: i64) -> CivilDate {
        let era = (days - ORIGIN).div_euclid(DAYS_PER_ERA);
        let of_era = (days - ORIGIN).rem_euclid(DAYS_PER_ERA) as u32;
        let year = (of_era - of_era / 1460 + of_era / 36_524 - of_era / 146_096) / 365;
        let of_year = of_era - (365 * year + year / 4 - year / 100);
        let since_march = (5 * of_year + 2) / 153;
        let month = i64::from((since_march + 2) % 12 + 1);
        let day = i64::from(of_year - (153 * since_march + 2) / 5 + 1);
        CivilDate { year: era * 400 + i64::from(year) + i64::from(month <= 2), month, day }
    }

    /// The number of days since 1970-01-01.
    #[inline]
    pub fn to_days(self) -> i64 {
        let year = self.year - i64::from(self.month <= 2);
        let (era, year) = (year.div_euclid(400), year.rem_euclid(400));
        let of_year = (153 * ((self.month + 9) % 12) + 2) / 5 + self.day - 1;
        ORIGIN + era * DAYS_PER_ERA + 365 * year + year / 4 - year / 100 + of_year
    }

    /// The same, if there is such a day and a DATE can hold it.
    #[inline]
    pub fn checked_days(self) -> Option<i64> {
        let exists = i32::try_from(self.year).is_ok()
            && (1..=12).contains(&self.month)
            && (1..=days_in_month(self.year, self.month)).contains(&self.day);
        exists.then(|| self.to_days()).filter(|days| is_finite_date(*days))
    }
}

#[inline]
pub fn is_finite_date(days: i64) -> bool {
    days.unsigned_abs() < INFINITE_DATE as u64
}

#[inline]
pub fn is_finite_timestamp(ticks: i64) -> bool {
    ticks.unsigned_abs() < INFINITE_TIMESTAMP as u64
}

pub fn days_in_month(year: i64, month: i64) -> i64 {
    match month {
        2 => 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn consecutive_days_are_consecutive_dates() {
        let mut date = CivilDate { year: -400, month: 1, day: 1 };
        for days in date.to_days()..200_000 {
            assert_eq!((CivilDate::from_days(days), date.to_days()), (date, days));
            date = match date {
                CivilDate { year, month, day } if day < days_in_month(year, month) => {
                    CivilDate { day: day + 1, ..date }
                }
                CivilDate { year, month: 12, .. } => CivilDate { year: year + 1, month: 1, day: 1 },
                CivilDate { year, month, .. } => CivilDate { year, month: month + 1, day: 1 },
            };
        }
        assert_eq!(CivilDate::from_days(0), CivilDate { year: 1970, month: 1, day: 1 });
    }
}
