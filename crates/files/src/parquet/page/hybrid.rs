//! The hybrid of runs and bit-packed groups that holds dictionary codes, levels and booleans.

use std::ops::Range;

use thalweg_plan::{Error, Result};
use thalweg_vector::{Int, IntRange, Ints, Mask, Width};

use super::Pick;
use crate::bytes::padded;
use crate::parquet::corrupt;
use crate::parquet::thrift::varint;

/// Values are packed eight at a time, so that a group starts on a byte.
const GROUP: usize = 8;

/// The bytes of a group of any width, with room for loads that overshoot.
type GroupBytes = [u8; 40];

enum Run<'a> {
    Repeat(u32),
    /// From the run's first group to the end of the page.
    Packed(&'a [u8]),
}

struct Runs<'a> {
    rest: &'a [u8],
    width: usize,
}

impl<'a> Runs<'a> {
    /// The next run, and the number of its values.
    #[inline(always)]
    fn next(&mut self) -> Result<(usize, Run<'a>)> {
        let header = varint(&mut self.rest).ok_or_else(too_few_values)? as u32 as usize;
        let (count, bytes) = (header >> 1, self.rest);
        if header & 1 == 0 {
            let len = self.width.div_ceil(8);
            self.rest = bytes.get(len..).ok_or_else(too_few_values)?;
            return Ok((count, Run::Repeat(value_at(bytes, 0, 8 * len))));
        }
        // Some writers leave out the padding of the last group.
        let (count, rest) = match bytes.get(count * self.width..) {
            Some(rest) => (count * GROUP, rest),
            None => (bytes.len() * 8 / self.width, &[][..]),
        };
        self.rest = rest;
        Ok((count, Run::Packed(bytes)))
    }
}

#[cold]
fn too_few_values() -> Error {
    corrupt("a page has fewer values than its header says")
}

#[inline(always)]
fn value_at(packed: &[u8], index: usize, width: usize) -> u32 {
    let bit = index * width;
    (u64::from_le_bytes(padded(packed, bit / 8)) >> (bit % 8) & ((1 << width) - 1)) as u32
}

/// The first `len` values of one bit each.
pub fn bits(bytes: &[u8], len: usize) -> Result<Mask> {
    let mut runs = Runs { rest: bytes, width: 1 };
    let mut words = vec![0_u64; len / 64 + 2];
    let mut done = 0;
    while done < len {
        let (count, run) = runs.next()?;
        let count = count.min(len - done);
        for start in (0..count).step_by(64) {
            let word = match run {
                Run::Repeat(0) => break,
                Run::Repeat(1) => u64::MAX,
                Run::Repeat(_) => return Err(corrupt("a level is out of range")),
                Run::Packed(packed) => u64::from_le_bytes(padded(packed, start / 8)),
            };
            let word = word & (u64::MAX >> 64_usize.saturating_sub(count - start));
            let at = done + start;
            let shifted = u128::from(word) << (at % 64);
            words[at / 64] |= shifted as u64;
            words[at / 64 + 1] = (shifted >> 64) as u64;
        }
        done += count;
    }
    Ok(Mask::from_words(words, len))
}

/// Which of `len` rows are not NULL, from their definition levels. `None` means all.
pub fn validity(levels: &[u8], len: usize) -> Result<Option<Mask>> {
    if let Ok((count, Run::Repeat(1))) = (Runs { rest: levels, width: 1 }).next()
        && count >= len
    {
        return Ok(None);
    }
    Ok(Some(bits(levels, len)?).filter(|validity| !validity.all()))
}

/// Codes into a dictionary of `entries`, checked against it. `pick` must be ascending.
pub fn codes(bytes: &[u8], pick: &Pick, entries: usize) -> Result<Ints> {
    let (&width, rest) = bytes.split_first().ok_or_else(too_few_values)?;
    if width > 32 {
        return Err(corrupt(format_args!("dictionary codes are {width} bits wide")));
    }
    let runs = Runs { rest, width: width.into() };
    let codes = match IntRange::new(0, (1 << width) - 1).width() {
        Width::I8 => picked::<i8>(runs, pick),
        Width::I16 => picked::<i16>(runs, pick),
        _ => picked::<i32>(runs, pick),
    }?;
    if !IntRange::new(0, entries as i128 - 1).covers(codes.range()) {
        return Err(corrupt("a code lies outside its dictionary"));
    }
    Ok(codes.narrow())
}

fn picked<T: Int>(runs: Runs, pick: &Pick) -> Result<Ints> {
    let values: Vec<T> = match pick {
        Pick::Positions(positions) => at_positions(runs, positions),
        #[cfg(target_arch = "x86_64")]
        Pick::Range(range) if runs.width <= avx2::WIDEST && is_x86_feature_detected!("avx2") => {
            #[expect(unsafe_code)]
            // SAFETY: the processor has the feature.
            unsafe {
                avx2::in_range(runs, range.clone())
            }
        }
        Pick::Range(range) => {
            let width = runs.width;
            in_range(runs, range.clone(), |group| {
                std::array::from_fn(|index| T::wrap(value_at(group, index, width)))
            })
        }
    }?;
    Ok(Ints::measured(values))
}

fn at_positions<T: Int>(mut runs: Runs, positions: &[u32]) -> Result<Vec<T>> {
    let mut values = vec![T::default(); positions.len()];
    let (mut run, mut start, mut end) = (Run::Repeat(0), 0, 0);
    for (value, &position) in values.iter_mut().zip(positions) {
        while position as usize >= end {
            let (count, next) = runs.next()?;
            (run, start, end) = (next, end, end + count);
        }
        *value = T::wrap(match run {
            Run::Repeat(value) => value,
            Run::Packed(packed) => value_at(packed, position as usize - start, runs.width),
        });
    }
    Ok(values)
}

#[inline(always)]
fn in_range<T: Int>(
    mut runs: Runs,
    range: Range<usize>,
    unpack: impl Fn(&GroupBytes) -> [T; GROUP],
) -> Result<Vec<T>> {
    /// Runs are written in whole blocks, and the next run overwrites the excess.
    const BLOCK: usize = 32;
    let width = runs.width;
    let mut values = vec![T::default(); range.len() + BLOCK];
    let mut start = 0;
    while start < range.end {
        let (count, run) = runs.next()?;
        let (from, to) = (start.max(range.start), (start + count).min(range.end));
        let skipped = from - start;
        start += count;
        if from >= to {
            continue;
        }
        let (out, count) = (&mut values[from - range.start..], to - from);
        match run {
            Run::Repeat(value) => {
                for block in &mut out.as_chunks_mut().0[..count.div_ceil(BLOCK)] {
                    *block = [T::wrap(value); BLOCK];
                }
            }
            Run::Packed(packed) => {
                let odd = (skipped.next_multiple_of(GROUP) - skipped).min(count);
                for (index, value) in (skipped..).zip(&mut out[..odd]) {
                    *value = T::wrap(value_at(packed, index, width));
                }
                let mut at = skipped.div_ceil(GROUP) * width;
                for group in &mut out[odd..].as_chunks_mut().0[..(count - odd).div_ceil(GROUP)] {
                    *group = match packed.get(at..).and_then(<[u8]>::first_chunk) {
                        Some(bytes) => unpack(bytes),
                        None => unpack(&padded(packed, at)),
                    };
                    at += width;
                }
            }
        }
    }
    values.truncate(range.len());
    Ok(values)
}

/// One routine for every width: a shuffle brings each value's bytes into a lane of its own, where a
/// shift and a mask finish it. Compilers find this only when given a routine for each width.
#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, pod_read_unaligned};

    use super::*;

    /// A value that starts at the last bit of a byte must end within its lane.
    pub const WIDEST: usize = 25;

    #[target_feature(enable = "avx2")]
    pub fn in_range<T: Int>(runs: Runs, range: Range<usize>) -> Result<Vec<T>> {
        let width = runs.width.min(WIDEST);
        // A shuffle stays within half a register, so the upper four values get a load of their own.
        let upper = width / 2;
        let first_bit = |lane: usize| (lane * width - lane / 4 * upper * 8) as u32;
        let sources: [u32; GROUP] =
            std::array::from_fn(|lane| first_bit(lane) / 8 * 0x0101_0101 + 0x0302_0100);
        let shifts: [u32; GROUP] = std::array::from_fn(|lane| first_bit(lane) % 8);
        let mask = _mm256_set1_epi32((1 << width) - 1);
        super::in_range(runs, range, |group| {
            let half = |at: usize| pod_read_unaligned::<__m128i>(&group[at..at + 16]);
            let lanes = _mm256_shuffle_epi8(_mm256_set_m128i(half(upper), half(0)), cast(sources));
            let lanes = _mm256_and_si256(_mm256_srlv_epi32(lanes, cast(shifts)), mask);
            let words = _mm_packs_epi32(
                _mm256_castsi256_si128(lanes),
                _mm256_extracti128_si256::<1>(lanes),
            );
            match size_of::<T>() {
                1 => pod_read_unaligned(
                    &_mm_cvtsi128_si64(_mm_packs_epi16(words, words)).to_le_bytes(),
                ),
                2 => cast(words),
                _ => cast(lanes),
            }
        })
    }
}
