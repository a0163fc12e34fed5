//! The values that a client sends, as the engine's.

use pgwire::api::Type;
use thalweg::plan::Interval;
use thalweg::plan::calendar::{INFINITE_DATE, INFINITE_TIMESTAMP, MICROS_PER_DAY};
use thalweg::{Constant, DataType, Value, values};

use super::binary::{INFINITY, NEGATIVE, NEGATIVE_INFINITY, NOT_A_NUMBER};
use super::{EPOCH_DAYS, Format, element_type, engine_type};
use crate::postgres::copy::unescaped;
use crate::postgres::failure::{Outcome, code, fail};
use crate::postgres::wire::{Body, utf8};

pub fn decode(bytes: &[u8], postgres: &Type, format: Format) -> Outcome<Constant> {
    let Some(ty) = engine_type(postgres) else {
        return Err(fail(code::NOT_SUPPORTED, format!("the type {postgres} is not supported")));
    };
    match (element_type(postgres), format) {
        (Some(element), Format::Text) => array(text_elements(utf8(bytes)?)?, &element, format, ty),
        (Some(_), Format::Binary) => {
            let (element, elements) = binary_elements(Body(bytes))?;
            array(elements, &element, format, ty)
        }
        (None, Format::Text) => from_text(utf8(bytes)?, ty),
        (None, Format::Binary) => {
            let mut body = Body(bytes);
            let value = from_binary(&mut body, postgres, ty)?;
            let too_long = || fail(code::BAD_BINARY, format!("too many bytes for {postgres}"));
            body.0.is_empty().then_some(value).ok_or_else(too_long)
        }
    }
}

/// Whether text may be an array, a blob or a time, which Postgres reads otherwise than a cast does.
pub fn depends_on_type(text: &[u8]) -> bool {
    match text {
        [b'{', ..] | [b'\\', b'x', ..] => true,
        [b'0'..=b'9', rest @ ..] => rest.contains(&b':') || rest.contains(&b' '),
        _ => false,
    }
}

fn from_text(text: &str, ty: DataType) -> Outcome<Constant> {
    let blob = |bytes: Vec<u8>| Constant { value: Value::Bytes(bytes.into()), ty: DataType::Blob };
    Ok(match (&ty, text.strip_prefix("\\x")) {
        (DataType::Varchar, _) => Constant::text(text),
        (DataType::Decimal { .. }, _) => values::decimal(text)?,
        (DataType::Blob, Some(digits)) => {
            blob(hex::decode(digits).map_err(|cause| fail(code::BAD_TEXT, cause.to_string()))?)
        }
        (DataType::Blob, None) => blob(unescaped(text.as_bytes())),
        (DataType::Date | DataType::Timestamp | DataType::TimestampTz, _) => moment(text, ty)?,
        _ => values::cast(&Constant::text(text), &ty)?,
    })
}

/// The era comes last, and a type without a zone ignores one. Nanoseconds are kept.
fn moment(text: &str, ty: DataType) -> thalweg::Result<Constant> {
    let (text, era) = text.trim().strip_suffix(" BC").map_or((text.trim(), ""), |it| (it, " (BC)"));
    let (day, mut time) =
        text.split_once([' ', 'T']).filter(|it| it.0.contains('-')).unwrap_or((text, ""));
    if ty != DataType::TimestampTz {
        time = time.split(['+', '-']).next().unwrap_or_default();
    }
    let has_nanos = time
        .split_once('.')
        .is_some_and(|(_, digits)| digits.bytes().take_while(u8::is_ascii_digit).count() > 6);
    let ty = if has_nanos && ty == DataType::Timestamp { DataType::TimestampNs } else { ty };
    values::cast(&Constant::text(format!("{day}{era} {time}").trim_end()), &ty)
}

fn from_binary(body: &mut Body, postgres: &Type, ty: DataType) -> Outcome<Constant> {
    let since_1970 = |count: i64, epoch: i64, infinite: i64, end: i64| match count {
        _ if count == end => Ok(infinite),
        _ if count == -end - 1 => Ok(-infinite),
        _ => (count.checked_add(epoch).filter(|sum| *sum < infinite))
            .ok_or_else(|| fail(code::OUT_OF_RANGE, "the date is out of range")),
    };
    let value = match *postgres {
        Type::BOOL => (body.array()? != [0]).into(),
        Type::INT2 => Value::Int(body.i16()?.into()),
        Type::INT4 => Value::Int(body.i32()?.into()),
        Type::OID => Value::Int((body.i32()? as u32).into()),
        Type::INT8 => Value::Int(body.i64()?.into()),
        Type::FLOAT4 => Value::Float(f32::from_be_bytes(body.array()?).into()),
        Type::FLOAT8 => Value::Float(f64::from_be_bytes(body.array()?)),
        Type::NUMERIC => return from_text(&numeric_text(body)?, ty),
        Type::BYTEA => Value::Bytes(std::mem::take(&mut body.0).into()),
        Type::UUID => Value::Int(i128::from_be_bytes(body.array()?) ^ i128::MIN),
        Type::DATE => Value::Int(
            since_1970(body.i32()?.into(), EPOCH_DAYS, INFINITE_DATE, i32::MAX.into())?.into(),
        ),
        Type::TIME => match body.i64()? {
            micros @ 0..=MICROS_PER_DAY => Value::Int(micros.into()),
            _ => return Err(fail(code::OUT_OF_RANGE, "the time is out of range")),
        },
        Type::TIMESTAMP | Type::TIMESTAMPTZ => {
            let epoch = EPOCH_DAYS * MICROS_PER_DAY;
            Value::Int(since_1970(body.i64()?, epoch, INFINITE_TIMESTAMP, i64::MAX)?.into())
        }
        Type::INTERVAL => Value::Interval(Interval {
            micros: body.i64()?,
            days: body.i32()?,
            months: body.i32()?,
        }),
        _ => {
            // Only `jsonb` has anything before its text: the version of its format.
            body.bytes(usize::from(*postgres == Type::JSONB))?;
            return from_text(utf8(std::mem::take(&mut body.0))?, ty);
        }
    };
    Ok(Constant { value, ty })
}

fn numeric_text(body: &mut Body) -> Outcome<String> {
    let (count, weight, sign, scale) = (body.i16()?, body.i16()?, body.i16()? as u16, body.i16()?);
    let digits = (0..count).map(|_| match body.i16()? {
        digit @ 0..10_000 => Ok(digit),
        _ => Err(fail(code::BAD_BINARY, "a digit of a numeric is out of range")),
    });
    let digits: Vec<_> = digits.collect::<Outcome<_>>()?;
    let digit = |power: i32| {
        let at = usize::try_from(i32::from(weight) - power).ok();
        format!("{:04}", at.and_then(|at| digits.get(at)).unwrap_or(&0))
    };
    let whole: String = (0..=i32::from(weight.max(0))).rev().map(digit).collect();
    let fraction: String = (1..)
        .flat_map(|it| digit(-it).into_bytes())
        .take(scale.max(0) as usize)
        .map(char::from)
        .collect();
    Ok(match sign {
        NOT_A_NUMBER => "NaN".into(),
        INFINITY => "Infinity".into(),
        NEGATIVE_INFINITY => "-Infinity".into(),
        _ => format!("{}{whole}.{fraction}", if sign == NEGATIVE { "-" } else { "" }),
    })
}

type Elements = Vec<Option<Vec<u8>>>;

fn array(elements: Elements, element: &Type, format: Format, ty: DataType) -> Outcome<Constant> {
    if elements.iter().all(Option::is_none) {
        return Ok(Constant { value: Value::List(vec![Value::Null; elements.len()].into()), ty });
    }
    let null = || Ok(Constant { value: Value::Null, ty: DataType::Null });
    let each =
        elements.iter().map(|it| it.as_ref().map_or_else(null, |it| decode(it, element, format)));
    Ok(values::list(each.collect::<Outcome<_>>()?)?)
}

fn binary_elements(mut body: Body) -> Outcome<(Type, Elements)> {
    let (dimensions, _has_nulls, oid) = (body.i32()?, body.i32()?, body.i32()? as u32);
    let element = Type::from_oid(oid).filter(|ty| element_type(ty).is_none());
    let element = element.ok_or_else(|| fail(code::BAD_BINARY, "an array has no valid type"))?;
    let length = match dimensions {
        0 => 0,
        1 => [body.i32()?, body.i32()?][0],
        _ => return Err(several_dimensions()),
    };
    let elements = (0..length).map(|_| Ok(body.value()?.map(<[u8]>::to_vec)));
    Ok((element, elements.collect::<Outcome<_>>()?))
}

/// Reads `{a,"b c",NULL}`.
fn text_elements(text: &str) -> Outcome<Elements> {
    let malformed = || fail(code::BAD_TEXT, format!("'{text}' is no array, as '{{1,2}}' would be"));
    let inside = text.trim().strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    let mut rest = inside.ok_or_else(malformed)?.trim().as_bytes();
    let mut elements = Elements::new();
    while !rest.is_empty() {
        let (mut element, mut is_quoted, mut is_bare) = (Vec::new(), false, true);
        // How much of the element is more than the space around it.
        let mut length = 0;
        while let Some(&byte) = rest.split_off_first() {
            match byte {
                b',' if !is_quoted => break,
                b'{' if !is_quoted => return Err(several_dimensions()),
                b'"' => (is_quoted, is_bare) = (!is_quoted, false),
                b'\\' => {
                    element.push(*rest.split_off_first().ok_or_else(malformed)?);
                    is_bare = false;
                }
                _ if byte.is_ascii_whitespace() && !is_quoted => {
                    element.extend((length > 0).then_some(byte));
                    continue;
                }
                _ => element.push(byte),
            }
            length = element.len();
        }
        if is_quoted || (is_bare && length == 0) {
            return Err(malformed());
        }
        element.truncate(length);
        elements.push((!is_bare || !element.eq_ignore_ascii_case(b"NULL")).then_some(element));
    }
    Ok(elements)
}

fn several_dimensions() -> crate::postgres::failure::Failure {
    fail(code::NOT_SUPPORTED, "an array of several dimensions is not supported")
}
