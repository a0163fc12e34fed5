//! Conversions among booleans, integers, decimals and floats.

use thalweg_plan::{DataType, Result};
use thalweg_vector::{Vector, Width, simd};

use super::Conversion;
use crate::exact::{
    Operand, Operator, divide_in_doubles, divide_rounding, from_doubles, is_within, limits,
    power_of_ten, to_doubles,
};
use crate::rows::each_of;

pub fn conversion(from: &DataType, to: &DataType) -> Conversion {
    let (scale, target) = (from.scale(), to.clone());
    match (from.is_float(), to) {
        (true, DataType::Boolean) => Box::new(|vector| {
            let truths = simd::test(&vector.floats(), |float| float != 0.0);
            Ok(Vector::from(&truths).with_validity(vector.validity()))
        }),
        (false, DataType::Boolean) => Box::new(|vector| {
            let ints = vector.ints();
            each_of(vector.valid_rows(), |row| Ok(ints.get(row) != 0))
        }),
        (true, DataType::Double) => Box::new(|vector| Ok(vector.clone())),
        (true, DataType::Float) => Box::new(to_single),
        (true, _) => Box::new(move |vector| float_to_exact(vector, &target)),
        (false, DataType::Double) => Box::new(move |vector| Ok(exact_to_double(vector, scale))),
        (false, DataType::Float) => Box::new(move |it| to_single(&exact_to_double(it, scale))),
        (false, _) => Box::new(move |vector| rescale(vector, scale, &target)),
    }
}

fn rescale(vector: &Vector, scale: u8, to: &DataType) -> Result<Vector> {
    let (operand, limits) = (Operand::of(vector), limits(to));
    let factor = power_of_ten(to.scale().abs_diff(scale));
    if factor == 1 && limits.covers(operand.range()) {
        return Ok(vector.clone());
    }
    let grows = to.scale() >= scale;
    let (ints, by) = (vector.ints(), Operand::Constant(factor));
    let at_once = match grows {
        true => Operator::Multiply.apply(operand, by, vector.len(), limits),
        false => divide_in_doubles(&ints, by, f64::round).filter(|it| limits.covers(it.range())),
    };
    if let Some(ints) = at_once {
        return Ok(Vector::from(ints).with_validity(vector.validity()));
    }
    each_of(vector.valid_rows(), |row| {
        let int = ints.get(row);
        let scaled =
            if grows { int.checked_mul(factor) } else { Some(divide_rounding(int, factor)) };
        Ok(scaled.filter(|&scaled| is_within(scaled, limits)))
    })
}

fn exact_to_double(vector: &Vector, scale: u8) -> Vector {
    const EXACT_IN_DOUBLE: u128 = 1 << 53;
    let (ints, unit) = (vector.ints(), power_of_ten(scale));
    let divisor = unit as f64;
    let floats = match ints.range() {
        range if range.width() <= Width::I64 && scale == 0 => to_doubles(&ints),
        range if range.magnitude() <= EXACT_IN_DOUBLE => {
            simd::map(&ints.as_width::<i64>(), move |int| int as f64 / divisor)
        }
        // Converting a long number whole would round it twice.
        _ => simd::map(&ints.as_width::<i128>(), |int| match int.unsigned_abs() {
            ..=EXACT_IN_DOUBLE => int as i64 as f64 / divisor,
            _ => (int / unit) as f64 + (int % unit) as f64 / divisor,
        }),
    };
    Vector::from(floats).with_validity(vector.validity())
}

fn to_single(vector: &Vector) -> Result<Vector> {
    let floats = vector.floats();
    each_of(vector.valid_rows(), |row| {
        let single = floats[row] as f32;
        Ok((single.is_finite() || !floats[row].is_finite()).then_some(f64::from(single)))
    })
}

/// Ties go to the even integer, but away from zero in a decimal.
fn float_to_exact(vector: &Vector, to: &DataType) -> Result<Vector> {
    let (floats, limits) = (vector.floats(), limits(to));
    let unit = power_of_ten(to.scale()) as f64;
    let rounded = match to {
        DataType::Decimal { .. } => simd::map(&floats, move |float| (float * unit).round()),
        _ => simd::map(&floats, f64::round_ties_even),
    };
    if let Some(ints) = from_doubles(&rounded).filter(|ints| limits.covers(ints.range())) {
        return Ok(Vector::from(ints).with_validity(vector.validity()));
    }
    each_of(vector.valid_rows(), |row| {
        let int = match rounded[row].abs() {
            ..9e18 => i128::from(rounded[row] as i64),
            size if size < i128::MAX as f64 => rounded[row] as i128,
            _ => return Ok(None),
        };
        Ok(is_within(int, limits).then_some(int))
    })
}
