//! Which conversions happen without being asked for, and to what type different types agree.

use std::sync::Arc;

use thalweg_plan::DataType::{self, *};
use thalweg_plan::{Argument, Field, MAX_DECIMAL_PRECISION, Meeting, Result, Value, error};

/// What it costs to convert to `target`. Of two overloads, the one that costs less wins.
pub fn preference(target: &DataType) -> u32 {
    match target {
        BigInt => 101,
        Integer => 102,
        HugeInt => 103,
        Double => 104,
        Decimal { .. } => 105,
        Timestamp => 120,
        TimestampNs => 121,
        TimestampTz => 123,
        Varchar => 149,
        Json | Blob => 150,
        List(_) | Struct(_) | Map(..) => 160,
        Null => 200,
        _ => 110,
    }
}

/// The cost of converting an argument implicitly, if that is allowed.
pub fn conversion_cost(argument: &Argument, target: &DataType) -> Option<u32> {
    const TEXT_LITERAL: u32 = 20;
    const INTEGER_LITERAL_DISCOUNT: u32 = 90;
    match &argument.ty {
        ty if ty == target => Some(0),
        Decimal { .. } if matches!(target, Decimal { .. }) => Some(0),
        Varchar if argument.is_literal => Some(TEXT_LITERAL),
        _ if is_integer_literal_within(argument, target) => {
            Some(preference(target) - INTEGER_LITERAL_DISCOUNT)
        }
        List(element) => {
            let List(target) = target else { return None };
            conversion_cost(&Argument::of_type(DataType::clone(element)), target)
        }
        ty => converts_implicitly(ty, target).then(|| preference(target)),
    }
}

fn is_integer_literal_within(argument: &Argument, target: &DataType) -> bool {
    let fits = |int| target.is_integer() && target.int_range().is_some_and(|r| r.contains(&int));
    argument.is_literal
        && argument.ty.is_integer()
        && argument.constant.as_ref().and_then(Value::as_int).is_some_and(fits)
}

fn converts_implicitly(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        (Null, _) | (Float, Double) | (Decimal { .. }, Float | Double) => true,
        (_, Float | Double | Decimal { .. }) => from.is_integer(),
        (Date, Timestamp | TimestampNs | TimestampTz) => true,
        (Timestamp, TimestampNs | TimestampTz) | (TimestampNs, Timestamp) => true,
        (Enum(_) | Json | Uuid, Varchar) | (_, Json) => true,
        _ => from.is_integer() && to.is_integer() && from.widens_to(to),
    }
}

/// The decimal type that holds every value of an exact numeric type, as far as one can.
pub fn as_decimal(ty: &DataType) -> Option<DataType> {
    let precision = match ty {
        Decimal { .. } => return Some(ty.clone()),
        Null => 1,
        TinyInt | UTinyInt => 3,
        SmallInt | USmallInt => 5,
        Integer | UInteger => 10,
        BigInt => 19,
        UBigInt => 20,
        HugeInt => MAX_DECIMAL_PRECISION,
        _ => return None,
    };
    Some(Decimal { precision, scale: 0 })
}

/// The number of digits before the point.
pub fn whole_digits(ty: &DataType) -> u8 {
    match as_decimal(ty) {
        Some(Decimal { precision, scale }) => precision - scale,
        _ => 0,
    }
}

pub fn common_type(operands: &[Argument], place: Meeting) -> Result<DataType> {
    let mut common = Null;
    // Literals come last, so that they can adapt to what the others agree on.
    let rank = |operand: &Argument| match operand.ty {
        _ if !operand.is_literal => 0,
        Varchar => 2,
        _ => 1,
    };
    for turn in 0..=2 {
        let has_column_type = common != Null;
        for operand in operands.iter().filter(|operand| rank(operand) == turn) {
            let adapts = turn == 2 || is_integer_literal_within(operand, &common);
            // An enum meets text as text, though it is quicker to test it for one of its own labels.
            let wants_text = matches!((&common, &operand.constant), (Enum(labels), Some(text))
                if place != Meeting::Equality || !labels.iter().any(|label| Some(&**label) == text.as_str()));
            if has_column_type && adapts && place != Meeting::Union && !wants_text {
                continue;
            }
            common = combine(&common, &operand.ty, place).ok_or_else(|| {
                error!(Binder, "cannot mix values of type {common} and {}", operand.ty)
                    .with_hint("add an explicit cast")
            })?;
        }
    }
    Ok(common)
}

fn combine(a: &DataType, b: &DataType, place: Meeting) -> Option<DataType> {
    let inner = |a, b| combine(a, b, place).map(Arc::new);
    let agreed = match (a, b) {
        _ if a == b => Some(a.clone()),
        (Null, other) | (other, Null) => Some(other.clone()),
        (List(a), List(b)) => inner(a, b).map(List),
        (Map(a, x), Map(b, y)) => inner(a, b).zip(inner(x, y)).map(|(key, value)| Map(key, value)),
        (Struct(a), Struct(b)) => combine_structs(a, b, place),
        (Enum(_), Enum(_)) => Some(Varchar),
        (Json, Varchar) | (Varchar, Json) if place == Meeting::Expression => Some(Json),
        (Json, _) | (_, Json) if place == Meeting::Union => Some(Varchar),
        (Json, other) | (other, Json) => Some(other.clone()),
        (Uuid, Varchar) | (Varchar, Uuid) if place == Meeting::Equality => Some(Uuid),
        (Timestamp, TimestampNs) | (TimestampNs, Timestamp) => Some(TimestampNs),
        (TimestampTz, TimestampNs) | (TimestampNs, TimestampTz) => Some(TimestampTz),
        (Boolean, other) | (other, Boolean) if other.is_integer() => Some(other.clone()),
        _ if a.is_numeric() && b.is_numeric() => combine_numbers(a, b, place),
        _ if converts_implicitly(a, b) => Some(b.clone()),
        _ if converts_implicitly(b, a) => Some(a.clone()),
        _ => None,
    };
    agreed.or_else(|| match (place, a, b) {
        (Meeting::Expression | Meeting::Inequality, ..) => None,
        (_, Boolean, other) | (_, other, Boolean) if other.is_numeric() => Some(other.clone()),
        (Meeting::Union, ..) => Some(Varchar),
        (_, Varchar | Enum(_), other) | (_, other, Varchar | Enum(_)) => Some(other.clone()),
        _ => None,
    })
}

fn combine_numbers(a: &DataType, b: &DataType, place: Meeting) -> Option<DataType> {
    if a.is_float() || b.is_float() {
        return Some(if *a == Double || *b == Double { Double } else { Float });
    }
    if a.is_integer() && b.is_integer() {
        let candidates = [a.clone(), b.clone(), SmallInt, Integer, BigInt, HugeInt];
        return candidates.into_iter().find(|wide| a.widens_to(wide) && b.widens_to(wide));
    }
    let (whole, mut scale) = (whole_digits(a).max(whole_digits(b)), a.scale().max(b.scale()));
    // Two decimals give up digits after the point for those before it. An integer seldom needs all
    // of its own, so beside one the scale stays. So it does in a comparison, which must not round.
    let is_comparison = matches!(place, Meeting::Equality | Meeting::Inequality);
    if !a.is_integer() && !b.is_integer() && !is_comparison {
        scale = scale.min(MAX_DECIMAL_PRECISION - whole);
    }
    Some(Decimal { precision: (whole + scale).min(MAX_DECIMAL_PRECISION), scale })
}

/// Matches fields by name, or by position if either side has no names.
fn combine_structs(a: &[Field], b: &[Field], place: Meeting) -> Option<DataType> {
    if is_unnamed(a) || is_unnamed(b) {
        let fields = a.iter().zip(b).map(|(a, b)| {
            Some(Field::new(a.name.clone().max(b.name.clone()), combine(&a.ty, &b.ty, place)?))
        });
        return fields.collect::<Option<_>>().filter(|_| a.len() == b.len()).map(Struct);
    }
    let mut fields = a.to_vec();
    for field in b {
        match find_field(&fields, &field.name) {
            Some(at) => fields[at].ty = combine(&fields[at].ty, &field.ty, place)?,
            None => fields.push(field.clone()),
        }
    }
    Some(Struct(fields.into()))
}

pub fn is_unnamed(fields: &[Field]) -> bool {
    fields.iter().all(|field| field.name.is_empty())
}

pub fn find_field(fields: &[Field], name: &str) -> Option<usize> {
    fields.iter().position(|field| field.name.eq_ignore_ascii_case(name))
}
