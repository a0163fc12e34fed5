//! Literals, intervals and parameters.

use thalweg_plan::{
    Constant, DataType, Function, MAX_DECIMAL_PRECISION, Result, Scalar, ScalarId, Value, bail,
    error,
};

use super::Operand;
use crate::ast::{Expr, ExprKind, IntervalUnit, Literal, TypeName};
use crate::binder::Binder;

impl Binder<'_> {
    pub(super) fn literal(&mut self, literal: &Literal) -> Result<Operand> {
        let (value, ty) = match literal {
            Literal::Null => (Value::Null, DataType::Null),
            Literal::Boolean(truth) => (Value::from(*truth), DataType::Boolean),
            Literal::Number(digits) => number(&digits.replace('_', ""))?,
            Literal::String(text) => (Value::text(text), DataType::Varchar),
            Literal::Blob(bytes) => (Value::Bytes(bytes[..].into()), DataType::Blob),
        };
        let is_literal = ty.is_integer() || ty == DataType::Varchar;
        Ok(Operand { id: self.ir.scalars.literal(value, ty), is_literal })
    }

    pub(super) fn parameter(&mut self, name: &str) -> Result<Operand> {
        let position = match name.parse::<usize>() {
            Ok(number) => Some(number - 1),
            Err(_) => self.parameter_names.binary_search_by(|known| known.as_str().cmp(name)).ok(),
        };
        if let Some(position) = position.filter(|at| *at < self.context.parameter_types.len()) {
            return Ok(Operand::from(match self.context.parameter_types[position].get() {
                Some(ty) => self.null(ty),
                None => self.untyped_parameter(position),
            }));
        }
        match position.and_then(|position| self.context.parameters.get(position)) {
            Some(Constant { value, ty }) => {
                // Any other type was asked for, and holds.
                let is_literal =
                    !value.is_null() && matches!(ty, DataType::Integer | DataType::Varchar);
                Ok(Operand { id: self.ir.scalars.literal(value.clone(), ty.clone()), is_literal })
            }
            None => bail!(InvalidInput, "no value was given for the parameter ${name}"),
        }
    }

    /// While its type is sought, a parameter is a call of a function that is named for its place.
    fn untyped_parameter(&mut self, position: usize) -> ScalarId {
        let function = Function {
            name: format!("${position}").into(),
            volatile: false,
            can_fail: false,
            strict: false,
            makes_null: true,
            custom: None,
        };
        self.ir.scalars.add(Scalar::Call(function, Vec::new()), DataType::Null)
    }

    /// Whether `scalar` is such a parameter, which then takes the type `ty`.
    pub(super) fn settles_parameter(&self, scalar: ScalarId, ty: &DataType) -> bool {
        let Scalar::Call(function, _) = &self.ir.scalars[scalar] else { return false };
        let position = function.name.strip_prefix('$').and_then(|it| it.parse::<usize>().ok());
        let place = position.and_then(|position| self.context.parameter_types.get(position));
        place.filter(|_| *ty != DataType::Null).map(|it| it.get_or_init(|| ty.clone())).is_some()
    }

    /// A variable that was never set is NULL.
    pub(super) fn variable(&mut self, name: &Expr) -> Result<ScalarId> {
        let name = self.constant_as(name, &DataType::Varchar, "the name of a variable")?;
        let found = name
            .as_str()
            .and_then(|name| self.context.catalog.variable(&name.to_ascii_lowercase()));
        let Constant { value, ty } =
            found.unwrap_or(Constant { value: Value::Null, ty: DataType::Null });
        Ok(self.ir.scalars.literal(value, ty))
    }

    /// Only seconds and milliseconds keep a fraction.
    pub(super) fn interval(&mut self, amount: &Expr, unit: IntervalUnit) -> Result<ScalarId> {
        let ty = self.data_type(&TypeName::named(unit.amount_type, amount.span))?;
        let written = match &amount.kind {
            ExprKind::Literal(Literal::Number(text) | Literal::String(text)) => {
                text.parse::<i64>().ok()
            }
            _ => None,
        };
        let mut amount = match written {
            Some(whole) => self.big_int(whole.into()),
            None => self.expr(amount)?,
        };
        if ty.is_integer() && !self.ty(amount).is_integer() {
            let double = self.cast(amount, &DataType::Double);
            amount = self.call("trunc", [double])?;
        }
        let amount = self.cast(amount, &ty);
        self.call(unit.function, [amount])
    }
}

/// A number has the narrowest of INTEGER, BIGINT, HUGEINT, DECIMAL and DOUBLE that can hold it.
fn number(text: &str) -> Result<(Value, DataType)> {
    if let Ok(int) = text.parse::<i128>() {
        let ty = match int {
            _ if int.unsigned_abs() <= i32::MAX as u128 => DataType::Integer,
            _ if i64::try_from(int).is_ok() => DataType::BigInt,
            _ => DataType::HugeInt,
        };
        return Ok((Value::Int(int), ty));
    }
    let precision = text.bytes().filter(u8::is_ascii_digit).count();
    if let Some((whole, fraction)) = text.split_once('.')
        && precision <= MAX_DECIMAL_PRECISION.into()
        && let Ok(scaled) = [whole, fraction].concat().parse()
    {
        let (precision, scale) = (precision as u8, fraction.len() as u8);
        return Ok((Value::Int(scaled), DataType::Decimal { precision, scale }));
    }
    let double = text.parse().map_err(|_| error!(Parser, "{text} is not a number"))?;
    Ok((Value::Float(double), DataType::Double))
}
