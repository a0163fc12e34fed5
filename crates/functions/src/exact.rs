//! Exact arithmetic on integer vectors, at the narrowest width that their ranges allow.

use thalweg_plan::DataType;
use thalweg_vector::{Data, Int, IntRange, Ints, Vector, Width, simd, with_width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
}

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Column(&'a Ints),
    Constant(i128),
}

impl<'a> Operand<'a> {
    pub fn of(vector: &'a Vector) -> Operand<'a> {
        match vector.data() {
            Data::Ints(ints) => Operand::Column(ints),
            Data::Constant(row) => Operand::Constant(row.ints().get(0)),
            _ => unreachable!("the plan is typed"),
        }
    }

    pub fn range(self) -> IntRange {
        match self {
            Operand::Column(ints) => ints.range(),
            Operand::Constant(int) => IntRange::new(int, int),
        }
    }

    fn tight_range(self) -> IntRange {
        if let Operand::Column(ints) = self { ints.measure() } else { self.range() }
    }
}

impl Operator {
    #[inline]
    pub fn checked(self, a: i128, b: i128) -> Option<i128> {
        match self {
            Operator::Add => a.checked_add(b),
            Operator::Subtract => a.checked_sub(b),
            Operator::Multiply => a.checked_mul(b),
        }
    }

    /// The results for all slots, or `None` if one of them may lie outside `limits`. That one may
    /// be under a NULL, so the caller must then look row by row.
    pub fn apply(self, a: Operand, b: Operand, len: usize, limits: IntRange) -> Option<Ints> {
        let is_cheap = |range: &IntRange| limits.covers(*range) && range.width() < Width::I128;
        let range = (self.range(a.range(), b.range()).filter(is_cheap))
            .or_else(|| self.range(a.tight_range(), b.tight_range()))?;
        let is_widening = |half: Width| {
            self == Operator::Multiply && a.range().width().max(b.range().width()) <= half
        };
        let ints = match (range.width(), a, b) {
            // These have instructions of their own, several times quicker than a full product.
            (Width::I64, Operand::Column(a), Operand::Column(b)) if is_widening(Width::I32) => {
                Ints::with_range(widening_product::<i32, i64>(a, b), range)
            }
            (Width::I128, Operand::Column(a), Operand::Column(b)) if is_widening(Width::I64) => {
                Ints::with_range(widening_product::<i64, i128>(a, b), range)
            }
            (width, ..) => {
                with_width!(width, T => Ints::with_range(self.wrapping::<T>(a, b, len), range))
            }
        };
        if is_cheap(&range) {
            return Some(ints);
        }
        Some(tightened(&ints)).filter(|ints| limits.covers(ints.range()))
    }

    /// Each operator is monotonic in either operand, so its extremes lie at the corners.
    fn range(self, a: IntRange, b: IntRange) -> Option<IntRange> {
        let corner = |a, b| self.checked(a, b).map(|int| IntRange::new(int, int));
        let low = corner(a.min, b.min)?.union(corner(a.min, b.max)?);
        Some(low.union(corner(a.max, b.min)?).union(corner(a.max, b.max)?))
    }

    /// A result's low bits depend only on its operands' low bits, so those may be cut to its width.
    fn wrapping<T: Int>(self, a: Operand, b: Operand, len: usize) -> Vec<T> {
        use Operand::{Column, Constant};
        match (a, b) {
            (Column(a), Column(b)) => {
                let (a, b) = (a.as_width::<T>(), b.as_width::<T>());
                match self {
                    Operator::Add => simd::zip(&a, &b, T::wrapping_add),
                    Operator::Subtract => simd::zip(&a, &b, T::wrapping_sub),
                    Operator::Multiply => simd::zip(&a, &b, T::wrapping_mul),
                }
            }
            (Column(_), Constant(b)) if self == Operator::Subtract => {
                Operator::Add.wrapping(Constant(b.wrapping_neg()), a, len)
            }
            (Constant(constant), Column(ints)) | (Column(ints), Constant(constant)) => {
                let (constant, ints) = (T::wrap(constant), ints.as_width::<T>());
                match self {
                    Operator::Add => simd::map(&ints, move |int| constant.wrapping_add(int)),
                    Operator::Subtract => simd::map(&ints, move |int| constant.wrapping_sub(int)),
                    Operator::Multiply => simd::map(&ints, move |int| constant.wrapping_mul(int)),
                }
            }
            (Constant(a), Constant(b)) => vec![T::wrap(self.checked(a, b).unwrap_or(0)); len],
        }
    }
}

fn widening_product<Half: Int, Full: Int>(a: &Ints, b: &Ints) -> Vec<Full> {
    let (a, b) = (a.as_width::<Half>(), b.as_width::<Half>());
    simd::zip(&a, &b, |a, b| Full::wrap(a).wrapping_mul(Full::wrap(b)))
}

/// The same integers, measured afresh.
pub fn tightened(ints: &Ints) -> Ints {
    let range = ints.measure();
    with_width!(range.width(), T => Ints::with_range(ints.as_width::<T>().into_owned(), range))
}

/// The integers that `ty` may hold.
pub fn limits(ty: &DataType) -> IntRange {
    ty.int_range().map_or(IntRange::default(), |range| IntRange::new(*range.start(), *range.end()))
}

#[inline]
pub fn is_within(int: i128, limits: IntRange) -> bool {
    (limits.min..=limits.max).contains(&int)
}

pub fn power_of_ten(exponent: u8) -> i128 {
    10_i128.pow(exponent.into())
}

/// Divides by a positive number, and rounds half away from zero.
#[inline]
pub fn divide_rounding(int: i128, divisor: i128) -> i128 {
    let (quotient, remainder) = match (i64::try_from(int), i64::try_from(divisor)) {
        (Ok(int), Ok(divisor)) => ((int / divisor).into(), (int % divisor).into()),
        _ => (int / divisor, int % divisor),
    };
    if remainder.abs() >= divisor - remainder.abs() { quotient + int.signum() } else { quotient }
}

/// Below this, a quotient of integers is too far from the next whole or half to be rounded onto it.
const EXACT_IN_DOUBLES: u128 = 1 << 51;

/// Divides small integers by positive ones in doubles, which unlike integers divide many at a time.
#[inline]
pub fn divide_in_doubles(
    ints: &Ints,
    divisor: Operand,
    to_whole: impl Fn(f64) -> f64 + Copy,
) -> Option<Ints> {
    if divisor.range().min < 1
        || ints.range().union(divisor.range()).magnitude() >= EXACT_IN_DOUBLES
    {
        return None;
    }
    let divide = move |dividend: f64, by: f64| whole_to_int(to_whole(dividend / by));
    Some(Ints::narrowed(match divisor {
        Operand::Constant(by) => {
            let by = by as f64;
            simd::map(&to_doubles(ints), move |dividend| divide(dividend, by))
        }
        Operand::Column(by) => simd::zip(&to_doubles(ints), &to_doubles(by), divide),
    }))
}

pub fn to_doubles(ints: &Ints) -> Vec<f64> {
    match ints.range().width() {
        Width::I128 => simd::map(&ints.as_width::<i128>(), |int| int as f64),
        Width::I64 => simd::map(&ints.as_width::<i64>(), |int| int as f64),
        _ => simd::map(&ints.as_width::<i32>(), f64::from),
    }
}

/// The integers of whole numbers, if all are small.
pub fn from_doubles(wholes: &[f64]) -> Option<Ints> {
    let are_small = simd::test(wholes, |whole| whole.abs() < EXACT_IN_DOUBLES as f64).all();
    are_small.then(|| Ints::narrowed(simd::map(wholes, whole_to_int)))
}

/// A plain cast saturates, and so is not vectorized. Adding this shift leaves a small whole number
/// in the low bits.
#[inline(always)]
fn whole_to_int(whole: f64) -> i64 {
    const SHIFT: f64 = (3_u64 << 51) as f64;
    (whole + SHIFT).to_bits() as i64 - SHIFT.to_bits() as i64
}
