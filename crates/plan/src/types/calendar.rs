//! The proleptic Gregorian calendar, over the whole range of a 32-bit day number.

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
pub const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;
pub const MICROS_PER_DAY: i64 = 24 * MICROS_PER_HOUR;

/// The date `infinity`. Its negation is `-infinity`.
pub const INFINITE_DATE: i64 = i32::MAX as i64;
/// The timestamp `infinity`. Its negation is `-infinity`.
pub const INFINITE_TIMESTAMP: i64 = i64::MAX;

/// About 27,000 years either side of 1970.
pub const NEAR_DAYS: u64 = 10_000_000;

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
        if days.unsigned_abs() < NEAR_DAYS {
            return CivilDate::from_near_days(days as i32);
        }
        let date = CivilDate::from_near_days((days % DAYS_PER_ERA) as i32);
        CivilDate { year: date.year + days / DAYS_PER_ERA * 400, ..date }
    }

    /// The same within [`NEAR_DAYS`], in 32 bits and with no branch, so that it vectorizes. The
    /// method is Neri and Schneider's, from "Euclidean affine functions and their application to
    /// calendar algorithms".
    #[inline(always)]
    pub fn from_near_days(days: i32) -> CivilDate {
        const ERAS_BEFORE_ZERO: i32 = 82;
        let quarters =
            4 * (days - ORIGIN as i32 + DAYS_PER_ERA as i32 * ERAS_BEFORE_ZERO) as u32 + 3;
        let (century, of_century) =
            (quarters / DAYS_PER_ERA as u32, (quarters % DAYS_PER_ERA as u32) | 3);
        let (year, since_march) = (of_century / 1461, of_century % 1461 / 4);
        let month_and_day = 2141 * since_march + 197_913;
        let is_next_year = u32::from(since_march >= 306);
        CivilDate {
            year: ((100 * century + year + is_next_year) as i32 - 400 * ERAS_BEFORE_ZERO).into(),
            month: ((month_and_day >> 16) - 12 * is_next_year).into(),
            day: ((month_and_day & 0xFFFF) / 2141 + 1).into(),
        }
    }

    /// The number of days since 1970-01-01, for a year that fits 32 bits.
    #[inline]
    pub fn to_days(self) -> i64 {
        const ERAS_BEFORE_ZERO: i64 = 1 << 23;
        let is_before_march = i64::from(self.month <= 2);
        let year = (self.year - is_before_march + 400 * ERAS_BEFORE_ZERO) as u64;
        let before_month = (979 * (self.month + 12 * is_before_march) - 2919) >> 5;
        let before_year = (1461 * year / 4 - year / 100 + year / 400) as i64;
        ORIGIN - ERAS_BEFORE_ZERO * DAYS_PER_ERA + before_year + before_month + self.day - 1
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

#[inline]
pub fn days_in_month(year: i64, month: i64) -> i64 {
    let is_leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0));
    // Long and short months alternate, and start over in August.
    if month == 2 { 28 + i64::from(is_leap) } else { 30 + ((month ^ (month >> 3)) & 1) }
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
        for days in (-INFINITE_DATE..INFINITE_DATE).step_by(99_991) {
            assert_eq!(CivilDate::from_days(days).to_days(), days);
        }
        assert_eq!(CivilDate::from_days(0), CivilDate { year: 1970, month: 1, day: 1 });
    }
}
