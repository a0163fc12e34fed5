//! `int()`, `uint()`, `float()`, `bool()`, `string()` and `time()`.

use std::fmt::Write;

use chrono::{DateTime, NaiveDate, NaiveTime, SecondsFormat};
use thalweg_plan::{DataType, Error, Result, bail, error};

use super::arithmetic::wrapper;
use crate::exact::{limits, to_doubles};
use crate::registry::{Call, Kernel, functions};
use crate::rows::{complete_rows, each_row, identity, kernel, rows, strictly, write_each};

functions! { Scalar:
    /// The low 64 bits of the number, or of the time in nanoseconds. A fraction is cut off.
    "flux_int": "BIGINT -> BIGINT; UBIGINT -> BIGINT; DOUBLE -> BIGINT; BOOLEAN -> BIGINT; \
        TIMESTAMP_NS -> BIGINT" => low_bits;
    /// The integer that the text spells.
    "flux_int": "VARCHAR -> BIGINT", can_fail
        => |_| rows!(|text: &str| text.parse::<i64>().map_err(|_| misspelt(text, "int"))?);
    /// As `flux_int`, without a sign.
    "flux_uint": "UBIGINT -> UBIGINT; BIGINT -> UBIGINT; DOUBLE -> UBIGINT; BOOLEAN -> UBIGINT; \
        TIMESTAMP_NS -> UBIGINT" => low_bits;
    /// The unsigned integer that the text spells.
    "flux_uint": "VARCHAR -> UBIGINT", can_fail => |_| rows!(|text: &str| {
        i128::from(text.parse::<u64>().map_err(|_| misspelt(text, "uint"))?)
    });
    /// The nearest float.
    "flux_float": "DOUBLE -> DOUBLE; BIGINT -> DOUBLE; UBIGINT -> DOUBLE; BOOLEAN -> DOUBLE"
        => |call| match call.ty(0) {
            DataType::Double => identity(),
            _ => kernel(|batch| Ok(strictly(to_doubles(&batch.columns[0].ints()), batch))),
        };
    /// The float that the text spells.
    "flux_float": "VARCHAR -> DOUBLE", can_fail
        => |_| rows!(|text: &str| text.parse::<f64>().map_err(|_| misspelt(text, "float"))?);
    /// True for 1 or `true`, false for 0 or `false`, and otherwise an error.
    "flux_bool": "BOOLEAN -> BOOLEAN; BIGINT -> BOOLEAN; UBIGINT -> BOOLEAN; DOUBLE -> BOOLEAN; \
        VARCHAR -> BOOLEAN", can_fail => to_bool;
    /// The value as Flux writes it.
    "flux_string": "VARCHAR -> VARCHAR; BIGINT -> VARCHAR; UBIGINT -> VARCHAR; DOUBLE -> VARCHAR; \
        BOOLEAN -> VARCHAR; TIMESTAMP_NS -> VARCHAR" => to_string;
    /// The text that the bytes encode in UTF-8.
    "flux_string": "BLOB -> VARCHAR", can_fail => |_| rows!(|bytes: &[u8]| {
        let Ok(text) = str::from_utf8(bytes) else {
            bail!(Conversion, "bytes contained non utf8 bytes, cannot be converted into a string");
        };
        text
    });
    /// The time so many nanoseconds after the start of 1970.
    "flux_time": "TIMESTAMP_NS -> TIMESTAMP_NS; BIGINT -> TIMESTAMP_NS; UBIGINT -> TIMESTAMP_NS"
        => low_bits;
    /// The time or date that the text spells as in RFC 3339.
    "flux_time": "VARCHAR -> TIMESTAMP_NS", can_fail
        => |_| rows!(|text: &str| parse_time(text).ok_or_else(|| misspelt(text, "time"))?);
    /// A time that a source holds as text, spelled in any way that a cast reads.
    "flux_stored_time": "VARCHAR -> TIMESTAMP_NS", can_fail => |_| rows!(|text: &str| {
        crate::parse::utc_nanos(text.as_bytes()).ok_or_else(|| misspelt(text, "time"))?
    });
}

fn misspelt(text: &str, ty: &str) -> Error {
    error!(Conversion, "cannot convert string {text:?} to {ty} due to invalid syntax")
}

fn low_bits(call: &Call) -> Result<Kernel> {
    let is_unsigned = *call.result == DataType::UBigInt;
    let ty = if is_unsigned { DataType::UBigInt } else { DataType::BigInt };
    let (wrap, limits) = (wrapper(&ty), limits(&ty));
    if call.ty(0).is_float() {
        // What does not fit gives the lowest integer, as it does for official Flux on x86-64.
        let end = if is_unsigned { u64::MAX as f64 } else { i64::MAX as f64 };
        let fitting = i64::MIN as f64..end;
        return rows!(|float: f64| {
            wrap(if fitting.contains(&float) { float as i128 } else { i64::MIN.into() })
        });
    }
    kernel(move |batch| {
        let ints = batch.columns[0].ints();
        match limits.covers(ints.range()) {
            true => Ok(batch.columns[0].clone()),
            false => each_row(batch, |row| Ok(wrap(ints.get(row)))),
        }
    })
}

fn to_bool(call: &Call) -> Result<Kernel> {
    let name = if call.ty(0) == DataType::UBigInt { "uint" } else { "int" };
    match call.ty(0) {
        DataType::Boolean => identity(),
        DataType::Varchar => rows!(|text: &str| match text {
            "true" | "false" => text == "true",
            _ => bail!(Conversion, "cannot convert string {text:?} to bool"),
        }),
        DataType::Double => rows!(|float: f64| match float {
            0.0 | 1.0 => float == 1.0,
            _ => bail!(Conversion, "cannot convert float {float:.6} to bool, must be 0 or 1"),
        }),
        _ => rows!(|int: i128| match int {
            0 | 1 => int == 1,
            _ => bail!(Conversion, "cannot convert {name} {int} to bool, must be 0 or 1"),
        }),
    }
}

fn to_string(call: &Call) -> Result<Kernel> {
    match call.ty(0) {
        DataType::Varchar => identity(),
        DataType::Double => kernel(|batch| {
            let floats = batch.columns[0].floats();
            write_each(&complete_rows(batch), |row, out| {
                match floats[row] {
                    f64::INFINITY => out.push_str("+Inf"),
                    f64::NEG_INFINITY => out.push_str("-Inf"),
                    float => _ = write!(out, "{float}"),
                }
                Ok(())
            })
        }),
        DataType::TimestampNs => rows!(|time: i64| {
            DateTime::from_timestamp_nanos(time).to_rfc3339_opts(SecondsFormat::Nanos, true)
        }),
        other => kernel(move |batch| crate::cast(&batch.columns[0], &other, &DataType::Varchar)),
    }
}

fn parse_time(text: &str) -> Option<i64> {
    match DateTime::parse_from_rfc3339(text) {
        Ok(time) => time.timestamp_nanos_opt(),
        _ => {
            text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN).and_utc().timestamp_nanos_opt()
        }
    }
}
