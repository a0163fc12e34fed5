//! Values for parameters, made by SQL's own rules.

use thalweg_functions::Registry;
use thalweg_plan::{
    Argument, Constant, DataType, Functions, MAX_DECIMAL_PRECISION, Meeting, Result, Value,
};
use thalweg_vector::Vector;

/// What `CAST(constant AS ty)` gives.
pub fn cast(constant: &Constant, ty: &DataType) -> Result<Constant> {
    let one = Vector::constant(&constant.ty, &constant.value, 1);
    let value = thalweg_functions::cast(&one, &constant.ty, ty)?.value(0);
    Ok(Constant { value, ty: ty.clone() })
}

/// A list of the type that all its elements convert to.
pub fn list(elements: Vec<Constant>) -> Result<Constant> {
    let mut types: Vec<_> = elements.iter().map(|it| Argument::of_type(it.ty.clone())).collect();
    types.dedup_by(|a, b| a.ty == b.ty);
    let ty = match &types[..] {
        [] => DataType::Null,
        _ => Registry.common_type(&types, Meeting::Expression)?,
    };
    let convert = |it: Constant| Ok(if it.ty == ty { it } else { cast(&it, &ty)? }.value);
    let value = Value::List(elements.into_iter().map(convert).collect::<Result<_>>()?);
    Ok(Constant { value, ty: DataType::list(ty) })
}

/// The `DECIMAL` that holds these digits exactly, or a `DOUBLE` if none does.
pub fn decimal(text: &str) -> Result<Constant> {
    let (digits, exponent) = text.trim().split_once(['e', 'E']).unwrap_or((text.trim(), "0"));
    let digits = digits.trim_start_matches(['-', '+']);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let exact = || {
        let shift = i64::from(exponent.parse::<i32>().ok()?);
        let scale = u8::try_from((fraction.len() as i64 - shift).max(0)).ok()?;
        let before = (whole.trim_start_matches('0').len() as i64 + shift).max(1);
        let precision = u8::try_from(before + i64::from(scale)).ok()?;
        let is_number = whole.bytes().all(|byte| byte.is_ascii_digit());
        (is_number && precision <= MAX_DECIMAL_PRECISION)
            .then_some(DataType::Decimal { precision, scale })
    };
    cast(&Constant::text(text), &exact().unwrap_or(DataType::Double))
}
