//! Values in Postgres's binary format.

use std::ops::Range;

use thalweg::DataType;
use thalweg::plan::Interval;
use thalweg::plan::calendar::{MICROS_PER_DAY, is_finite_date, is_finite_timestamp};

use super::{Column, EPOCH_DAYS, Format};

/// The signs of a `numeric`.
pub const NEGATIVE: u16 = 0x4000;
pub const NOT_A_NUMBER: u16 = 0xC000;
pub const INFINITY: u16 = 0xD000;
pub const NEGATIVE_INFINITY: u16 = 0xF000;

#[inline]
pub fn int(out: &mut Vec<u8>, int: i128, ty: &DataType) {
    use DataType::*;
    let short = int as i64;
    match ty {
        Boolean => out.push(int as u8),
        TinyInt | UTinyInt | SmallInt => out.extend_from_slice(&(int as i16).to_be_bytes()),
        USmallInt | Integer => out.extend_from_slice(&(int as i32).to_be_bytes()),
        UBigInt | HugeInt | Decimal { .. } => numeric(out, int, ty.scale()),
        Uuid => out.extend_from_slice(&(int ^ i128::MIN).to_be_bytes()),
        Date => {
            let infinite = if short < 0 { i32::MIN } else { i32::MAX };
            let days = if is_finite_date(short) { (short - EPOCH_DAYS) as i32 } else { infinite };
            out.extend_from_slice(&days.to_be_bytes());
        }
        Timestamp | TimestampTz => {
            let micros = match short {
                _ if is_finite_timestamp(short) => short - EPOCH_DAYS * MICROS_PER_DAY,
                ..0 => i64::MIN,
                _ => i64::MAX,
            };
            out.extend_from_slice(&micros.to_be_bytes());
        }
        _ => out.extend_from_slice(&short.to_be_bytes()),
    }
}

/// Digits to the base 10,000, with the point between two of them.
fn numeric(out: &mut Vec<u8>, int: i128, scale: u8) {
    let (mut digits, mut count) = ([0_u16; 12], 0);
    // The last digit holds what is left of the fraction, with zeros after it.
    let mut divisor = 10_u16.pow((u32::from(scale) + 3) % 4 + 1);
    let mut rest = int.unsigned_abs();
    while rest != 0 {
        let (quotient, remainder) = match u64::try_from(rest) {
            Ok(short) => ((short / u64::from(divisor)).into(), (short % u64::from(divisor)) as u16),
            Err(_) => (rest / u128::from(divisor), (rest % u128::from(divisor)) as u16),
        };
        digits[count] = remainder * (10_000 / divisor);
        (rest, count, divisor) = (quotient, count + 1, 10_000);
    }
    let weight = if count == 0 { 0 } else { count as i16 - 1 - i16::from(scale.div_ceil(4)) };
    let digits = &digits[digits[..count].iter().take_while(|digit| **digit == 0).count()..count];
    let head =
        [digits.len() as u16, weight as u16, if int < 0 { NEGATIVE } else { 0 }, scale.into()];
    head.iter().chain(digits.iter().rev()).for_each(|it| out.extend_from_slice(&it.to_be_bytes()));
}

#[inline]
pub fn float(out: &mut Vec<u8>, float: f64, ty: &DataType) {
    match ty {
        DataType::Float => out.extend_from_slice(&(float as f32).to_be_bytes()),
        _ => out.extend_from_slice(&float.to_be_bytes()),
    }
}

pub fn interval(out: &mut Vec<u8>, Interval { months, days, micros }: Interval) {
    out.extend_from_slice(&micros.to_be_bytes());
    out.extend([days, months].into_iter().flat_map(i32::to_be_bytes));
}

pub fn array(out: &mut Vec<u8>, elements: &Column, rows: Range<usize>) {
    let has_nulls = rows.clone().any(|row| elements.is_null(row));
    let head = [u32::from(!rows.is_empty()), has_nulls.into(), elements.postgres.oid()];
    let length_and_first = [rows.len() as u32, 1].into_iter().filter(|_| !rows.is_empty());
    out.extend(head.into_iter().chain(length_and_first).flat_map(u32::to_be_bytes));
    rows.for_each(|row| elements.put(out, row, Format::Binary));
}
