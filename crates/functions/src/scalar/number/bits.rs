//! The bits of integers.

use thalweg_plan::{DataType, Result, bail};
use thalweg_vector::{Ints, Width, simd};

use crate::exact::limits;
use crate::registry::{Call, Kernel, functions};
use crate::rows::{kernel, rows, strictly};

functions! { Scalar:
    /// The bits that are set in both.
    "&": "INTEGRAL, INTEGRAL -> INTEGRAL" => |_| bitwise(|a, b| a & b);
    /// The bits that are set in either.
    "|": "INTEGRAL, INTEGRAL -> INTEGRAL" => |_| bitwise(|a, b| a | b);
    /// The bits that are set in just one.
    "xor": "INTEGRAL, INTEGRAL -> INTEGRAL" => |_| bitwise(|a, b| a ^ b);
    /// The bits that are not set.
    "~": "INTEGRAL -> INTEGRAL" => |call| {
        let all_ones = limits(call.result).min + limits(call.result).max;
        rows!(|int: i128| int ^ all_ones)
    };
    /// The bits moved left. It is an error to lose one, or to shift a negative number.
    "<<": "INTEGRAL, INTEGRAL -> INTEGRAL", can_fail => shift_left;
    /// The bits moved right.
    ">>": "INTEGRAL, INTEGRAL -> INTEGRAL" => |call| {
        let bits = i128::from(bit_width(call.result));
        rows!(|int: i128, by: i128| if (0..bits).contains(&by) { int >> by } else { 0 })
    };
    /// The number of bits that are set.
    "bit_count": "HUGEINT -> SMALLINT; TINYINT -> TINYINT; SMALLINT -> TINYINT; \
        INTEGER -> TINYINT; BIGINT -> TINYINT"
        => |call| {
            let unused = 128 - bit_width(&call.ty(0));
            rows!(|int: i128| i64::from((int << unused).count_ones()))
        };
}

fn bit_width(ty: &DataType) -> u32 {
    limits(ty).span().count_ones()
}

fn bitwise(f: impl Fn(i64, i64) -> i64 + Copy + Send + Sync + 'static) -> Result<Kernel> {
    kernel(move |batch| {
        let (a, b) = (batch.columns[0].ints(), batch.columns[1].ints());
        let by_halves = |a: i128, b: i128| {
            i128::from(f((a >> 64) as i64, (b >> 64) as i64)) << 64
                | i128::from(f(a as i64, b as i64) as u64)
        };
        let ints = match a.range().union(b.range()).width() {
            Width::I128 => Ints::narrowed(simd::zip(&a.as_width(), &b.as_width(), by_halves)),
            _ => Ints::narrowed(simd::zip(&a.as_width(), &b.as_width(), f)),
        };
        Ok(strictly(ints, batch))
    })
}

fn shift_left(call: &Call) -> Result<Kernel> {
    let (ty, largest) = (call.ty(0), limits(call.result).max);
    rows!(|int: i128, by: i128| match (int, by) {
        (0, 0..) => 0,
        (1.., 0..127) if int <= largest >> by => int << by,
        _ => bail!(OutOfRange, "{int} << {by} is out of range for {ty}"),
    })
}
