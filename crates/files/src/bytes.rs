//! Reading whole words out of bytes, without branching on lengths that vary.

use std::hint::select_unpredictable;
use std::ops::Range;

use thalweg_vector::INLINE_LEN;

/// `N` bytes from `at` on, with zeros for any that lie past the end.
#[inline(always)]
pub(crate) fn padded<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    #[cold]
    fn pad<const N: usize>(rest: &[u8]) -> [u8; N] {
        std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))
    }
    let rest = bytes.get(at..).unwrap_or_default();
    rest.first_chunk().copied().unwrap_or_else(|| pad(rest))
}

/// The view of the string at `range` of `buffer`, which is to be the first of a vector's buffers.
#[inline(always)]
pub(crate) fn view_at(buffer: &[u8], range: Range<usize>) -> u128 {
    /// For each length, the bytes of a view that hold the string or its start.
    const KEPT: [u128; INLINE_LEN + 2] = {
        let (mut masks, mut len) = ([(u32::MAX as u128) << 32; INLINE_LEN + 2], 0);
        while len <= INLINE_LEN {
            (masks[len], len) = (((1 << (8 * len)) - 1) << 32, len + 1);
        }
        masks
    };
    let len = range.end - range.start;
    let bytes = u128::from_le_bytes(padded(buffer, range.start)) << 32;
    let offset = select_unpredictable(len > INLINE_LEN, range.start as u32, 0);
    u128::from(offset) << 96 | bytes & KEPT[len.min(INLINE_LEN + 1)] | len as u128
}
