//! Integers, each vector as narrow as its values allow.

use std::borrow::Cow;
use std::ops::Range;

use arrow::datatypes::ArrowNativeType;
use bytemuck::Pod;

use crate::{Mask, ScalarBuffer, Selection, simd};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    I8,
    I16,
    I32,
    I64,
    I128,
}

impl Width {
    pub fn bytes(self) -> usize {
        1 << self as usize
    }
}

/// Inclusive bounds, which need not be tight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct IntRange {
    pub min: i128,
    pub max: i128,
}

impl IntRange {
    pub fn new(min: i128, max: i128) -> IntRange {
        IntRange { min, max }
    }

    /// The tight bounds of `values`, or zero if there are none.
    pub fn measure<T: Int>(values: &[T]) -> IntRange {
        let first = values.first().copied().unwrap_or_default();
        let (min, max) = simd::fold(values, (first, first), |(lo, hi), x| (lo.min(x), hi.max(x)));
        IntRange::new(min.into(), max.into())
    }

    pub fn union(self, other: IntRange) -> IntRange {
        IntRange::new(self.min.min(other.min), self.max.max(other.max))
    }

    pub fn covers(self, other: IntRange) -> bool {
        self.min <= other.min && other.max <= self.max
    }

    /// `max - min`.
    pub fn span(self) -> u128 {
        self.max.abs_diff(self.min)
    }

    /// The greatest absolute value.
    pub fn magnitude(self) -> u128 {
        self.min.unsigned_abs().max(self.max.unsigned_abs())
    }

    /// The narrowest width that holds the whole range.
    pub fn width(self) -> Width {
        let without_sign = |end: i128| end ^ (end >> 127);
        match 128 - (without_sign(self.min) | without_sign(self.max)).leading_zeros() {
            0..8 => Width::I8,
            8..16 => Width::I16,
            16..32 => Width::I32,
            32..64 => Width::I64,
            _ => Width::I128,
        }
    }
}

/// One of the five widths, for kernels that are generic over them.
pub trait Int: ArrowNativeType + Pod + Ord + Into<i128> {
    const WIDTH: Width;
    /// The low bits of `value`. Between two widths this compiles to a plain conversion.
    fn wrap(value: impl Into<i128>) -> Self;
    fn wrapping_add(self, other: Self) -> Self;
    fn wrapping_sub(self, other: Self) -> Self;
    fn wrapping_mul(self, other: Self) -> Self;
    fn into_values(buffer: ScalarBuffer<Self>) -> IntValues;
    fn from_values(values: &IntValues) -> Option<&[Self]>;
}

macro_rules! impl_int {
    ($($int:ty => $width:ident),*) => {$(
        impl Int for $int {
            const WIDTH: Width = Width::$width;
            #[inline(always)]
            fn wrap(value: impl Into<i128>) -> Self { value.into() as $int }
            #[inline(always)]
            fn wrapping_add(self, other: Self) -> Self { <$int>::wrapping_add(self, other) }
            #[inline(always)]
            fn wrapping_sub(self, other: Self) -> Self { <$int>::wrapping_sub(self, other) }
            #[inline(always)]
            fn wrapping_mul(self, other: Self) -> Self { <$int>::wrapping_mul(self, other) }
            fn into_values(buffer: ScalarBuffer<Self>) -> IntValues { IntValues::$width(buffer) }
            fn from_values(values: &IntValues) -> Option<&[Self]> {
                if let IntValues::$width(buffer) = values { Some(buffer) } else { None }
            }
        }
    )*};
}
impl_int!(i8 => I8, i16 => I16, i32 => I32, i64 => I64, i128 => I128);

#[derive(Clone, Debug)]
pub enum IntValues {
    I8(ScalarBuffer<i8>),
    I16(ScalarBuffer<i16>),
    I32(ScalarBuffer<i32>),
    I64(ScalarBuffer<i64>),
    I128(ScalarBuffer<i128>),
}

/// Runs `$body` with `$values` bound to the buffer of an [`Ints`], whatever its width.
#[macro_export]
macro_rules! with_ints {
    ($ints:expr, $values:ident => $body:expr) => {
        match $ints.values() {
            $crate::IntValues::I8($values) => $body,
            $crate::IntValues::I16($values) => $body,
            $crate::IntValues::I32($values) => $body,
            $crate::IntValues::I64($values) => $body,
            $crate::IntValues::I128($values) => $body,
        }
    };
}

/// Runs `$body` with `$int` naming the integer type of a [`Width`].
#[macro_export]
macro_rules! with_width {
    ($width:expr, $int:ident => $body:expr) => {
        match $width {
            $crate::Width::I8 => {
                type $int = i8;
                $body
            }
            $crate::Width::I16 => {
                type $int = i16;
                $body
            }
            $crate::Width::I32 => {
                type $int = i32;
                $body
            }
            $crate::Width::I64 => {
                type $int = i64;
                $body
            }
            $crate::Width::I128 => {
                type $int = i128;
                $body
            }
        }
    };
}

/// Integers of one width, with a range that covers them all.
#[derive(Clone, Debug)]
pub struct Ints {
    values: IntValues,
    range: IntRange,
}

impl Ints {
    /// Measures the values, and keeps their width.
    pub fn measured<T: Int>(values: impl Into<ScalarBuffer<T>>) -> Ints {
        let values = values.into();
        Ints { range: IntRange::measure(&values), values: T::into_values(values) }
    }

    /// Measures the values, and stores them as narrowly as they allow.
    pub fn narrowed<T: Int>(values: impl Into<ScalarBuffer<T>>) -> Ints {
        Ints::measured(values).narrow()
    }

    /// For values whose range the caller has proved. The range must fit their width.
    pub fn with_range<T: Int>(values: impl Into<ScalarBuffer<T>>, range: IntRange) -> Ints {
        let values = values.into();
        debug_assert!(range.width() <= T::WIDTH);
        debug_assert!(values.is_empty() || range.covers(IntRange::measure(&values)));
        Ints { values: T::into_values(values), range }
    }

    pub fn repeat(value: i128, len: usize) -> Ints {
        let range = IntRange::new(value, value);
        with_width!(range.width(), T => Ints::with_range(vec![T::wrap(value); len], range))
    }

    /// `len` consecutive integers.
    pub fn sequence(start: i64, len: usize) -> Ints {
        let range = IntRange::new(start.into(), i128::from(start) + len.saturating_sub(1) as i128);
        with_width!(range.width(), T => {
            let values: Vec<T> = (0..len as i64).map(|step| T::wrap(start + step)).collect();
            Ints::with_range(values, range)
        })
    }

    #[inline]
    pub fn values(&self) -> &IntValues {
        &self.values
    }

    #[inline]
    pub fn range(&self) -> IntRange {
        self.range
    }

    /// The tight bounds, which for a slice may be much closer than [`range`](Self::range).
    pub fn measure(&self) -> IntRange {
        with_ints!(self, values => IntRange::measure(values))
    }

    pub fn width(&self) -> Width {
        fn width_of<T: Int>(_: &[T]) -> Width {
            T::WIDTH
        }
        with_ints!(self, values => width_of(values))
    }

    #[inline]
    pub fn len(&self) -> usize {
        with_ints!(self, values => values.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, row: usize) -> i128 {
        with_ints!(self, values => i128::wrap(values[row]))
    }

    /// Whether no value is less than the one before it.
    pub fn is_sorted(&self) -> bool {
        fn is_sorted<T: Int>(values: &[T]) -> bool {
            let following = values.get(1..).unwrap_or_default();
            simd::fold_pairs(values, following, true, |sorted, a, b| sorted & (a <= b))
        }
        with_ints!(self, values => is_sorted(values))
    }

    /// For sorted values, how many at the start pass the test.
    pub fn partition_point(&self, is_before: impl Fn(i128) -> bool) -> usize {
        with_ints!(self, values => values.partition_point(|&value| is_before(i128::wrap(value))))
    }

    /// The values at another width. Any that do not fit keep their low bits.
    pub fn as_width<T: Int>(&self) -> Cow<'_, [T]> {
        match T::from_values(&self.values) {
            Some(values) => Cow::Borrowed(values),
            None => Cow::Owned(with_ints!(self, values => simd::map(values, T::wrap))),
        }
    }

    /// The values as positions in another vector.
    pub fn to_rows(&self) -> Vec<u32> {
        with_ints!(self, values => simd::map(values, |value| i32::wrap(value) as u32))
    }

    /// The same values at the narrowest width that their range allows.
    pub fn narrow(self) -> Ints {
        if self.range.width() == self.width() {
            return self;
        }
        with_width!(self.range.width(), T => {
            Ints::with_range(self.as_width::<T>().into_owned(), self.range)
        })
    }

    pub fn slice(&self, rows: Range<usize>) -> Ints {
        with_ints!(self, values => self.subset(values.slice(rows.start, rows.len())))
    }

    pub fn take(&self, rows: &[u32]) -> Ints {
        with_ints!(self, values => self.subset(simd::gather(values, rows).into()))
    }

    /// As [`take`](Self::take), with the positions in a vector.
    pub fn look_up(&self, positions: &Ints) -> Ints {
        if let (IntValues::I8(table), IntValues::I8(codes)) = (&self.values, &positions.values)
            && let Some(found) = simd::shuffle(table, codes)
        {
            return self.subset(found.into());
        }
        self.take(&positions.to_rows())
    }

    pub fn filter(&self, selection: &Selection) -> Ints {
        with_ints!(self, values => self.subset(selection.apply(values).into()))
    }

    /// The values that `kept` has, and `other` in place of the rest.
    pub fn or_else(&self, kept: &Mask, other: i128) -> Ints {
        let range = self.range.union(IntRange::new(other, other));
        with_width!(range.width(), T => {
            let (kept, other) = (kept.to_bytes(), T::wrap(other));
            let choose = |value, kept| if kept != 0 { value } else { other };
            Ints::with_range(simd::zip(&self.as_width::<T>(), &kept, choose), range)
        })
    }

    pub fn concat(parts: &[&Ints]) -> Ints {
        let ranges = parts.iter().filter(|part| !part.is_empty()).map(|part| part.range);
        let range = ranges.reduce(IntRange::union).unwrap_or_default();
        with_width!(range.width(), T => {
            let mut values = Vec::<T>::with_capacity(parts.iter().map(|part| part.len()).sum());
            parts.iter().for_each(|part| values.extend_from_slice(&part.as_width()));
            Ints::with_range(values, range)
        })
    }

    pub fn byte_size(&self) -> usize {
        self.len() * self.width().bytes()
    }

    fn subset<T: Int>(&self, values: ScalarBuffer<T>) -> Ints {
        Ints { values: T::into_values(values), range: self.range }
    }
}
