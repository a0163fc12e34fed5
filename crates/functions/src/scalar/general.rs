//! Functions of values of any type, and those with no argument.

use std::time::{SystemTime, UNIX_EPOCH};

use thalweg_plan::{Argument, Comparison, DataType, Result, Value, bail};
use thalweg_vector::{Ints, Selection, Vector, ops, simd};

use crate::registry::{Call, Kernel, Typed, functions};
use crate::rows::{identity, kernel, rows};

functions! { Scalar:
    /// The greatest argument that is not NULL.
    "greatest": "T, T... -> T", sees_nulls => |_| best(Comparison::Gt);
    /// The least argument that is not NULL.
    "least": "T, T... -> T", sees_nulls => |_| best(Comparison::Lt);
    /// A hash of the arguments, NULLs too. It is not DuckDB's, and may change between releases.
    "hash": "ANY, ANY... -> UBIGINT", sees_nulls => |_| kernel(|batch| {
        Ok(Ints::measured(simd::map(&ops::hash_rows(&batch.columns), |it| (it >> 1) as i64)).into())
    });
    /// Raises an error with this message.
    "error": "VARCHAR -> NULL", volatile, can_fail => |_| rows!(|message: &str| raise(message)?);
    /// A random UUID.
    "uuid uuidv4 gen_random_uuid": "-> UUID", volatile => |_| uuids(4, || fastrand::u128(..));
    /// A UUID that starts with the time, and is otherwise random.
    "uuidv7": "-> UUID", volatile => |_| uuids(7, || {
        let millis = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        millis << 80 | fastrand::u128(..) >> 48
    });
    /// The version number in a UUID.
    "uuid_extract_version": "UUID -> UINTEGER" => |_| rows!(|uuid: i128| uuid_version(uuid));
    /// The time in a UUID of version 7.
    "uuid_extract_timestamp": "UUID -> TIMESTAMPTZ", can_fail => |_| rows!(|uuid: i128| {
        match uuid_version(uuid) {
            7 => ((uuid ^ i128::MIN) as u128 >> 80) as i64 * 1000,
            version => bail!(InvalidInput, "a UUID of version {version} holds no time"),
        }
    });
    /// The label's position in its type, from 0.
    "enum_code": "ENUM -> UINTEGER", typed_by(code_type) => |_| identity();
    /// The first label of the argument's type.
    "enum_first": "ENUM -> VARCHAR", sees_nulls
        => |call| of_labels(call, |all| all.first().cloned());
    /// The last label of the argument's type.
    "enum_last": "ENUM -> VARCHAR", sees_nulls => |call| of_labels(call, |all| all.last().cloned());
    /// All labels of the argument's type.
    "enum_range": "ENUM -> VARCHAR[]", sees_nulls
        => |call| of_labels(call, |all| Some(Value::List(all.into())));
    /// The engine's version.
    "version": "-> VARCHAR"
        => |_| constant(DataType::Varchar, Value::text(concat!("v", env!("CARGO_PKG_VERSION"))));
}

/// The kernel that gives one value on every row.
pub fn constant(ty: DataType, value: Value) -> Result<Kernel> {
    kernel(move |batch| Ok(Vector::constant(&ty, &value, batch.rows)))
}

fn raise(message: &str) -> Result<bool> {
    bail!(InvalidInput, "{message}")
}

fn best(beats: Comparison) -> Result<Kernel> {
    kernel(move |batch| {
        let better = |best: Vector, next: &Vector| {
            let mut wins = ops::compare(beats, next, &best);
            wins |= &!best.valid_rows();
            let part = |rows, vector: &Vector| {
                let rows = Selection::new(rows);
                let part = vector.filter(&rows);
                (rows.into_mask(), part)
            };
            ops::interleave(&[part(!wins.clone(), &best), part(wins, next)], batch.rows)
        };
        Ok(batch.columns[1..].iter().fold(batch.columns[0].clone(), better))
    })
}

fn uuids(version: u128, bits: fn() -> u128) -> Result<Kernel> {
    const FIXED_BITS: u128 = 0xF << 76 | 0b11 << 62;
    let uuid = move |_| (bits() & !FIXED_BITS | version << 76 | 0b10 << 62) as i128 ^ i128::MIN;
    kernel(move |batch| Ok(Ints::measured((0..batch.rows).map(uuid).collect::<Vec<_>>()).into()))
}

fn uuid_version(uuid: i128) -> i128 {
    uuid >> 76 & 0xF
}

fn code_type(_: &[Argument], typed: &mut Typed) -> Result<()> {
    typed.result = match typed.arguments[0].int_range().map_or(0, |codes| *codes.end()) {
        ..255 => DataType::UTinyInt,
        255..65_535 => DataType::USmallInt,
        _ => DataType::UInteger,
    };
    Ok(())
}

fn of_labels(call: &Call, f: fn(Vec<Value>) -> Option<Value>) -> Result<Kernel> {
    let DataType::Enum(labels) = call.ty(0) else { bail!(Internal, "not an enum") };
    let value = f(labels.iter().map(|label| Value::text(label)).collect());
    constant(call.result.clone(), value.unwrap_or(Value::Null))
}
