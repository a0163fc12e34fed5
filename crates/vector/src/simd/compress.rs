//! Operations that compilers do not find by themselves: compaction and prefetching.
//!
//! `unsafe` here calls AVX-512 once it is detected, and stores whole registers into spare capacity.
#![allow(unsafe_code)]

use bytemuck::Pod;

use crate::Mask;

/// The values whose bit is set, or `None` if gathering them by position is the better way here.
pub fn compress<T: Pod>(values: &[T], mask: &Mask) -> Option<Vec<T>> {
    assert_eq!(values.len(), mask.len());
    #[cfg(target_arch = "x86_64")]
    if size_of::<T>() <= 8 && avx512::is_detected() {
        // SAFETY: the processor has the features.
        return Some(unsafe { avx512::compress(values, mask) });
    }
    None
}

/// The positions of the set bits, in order.
pub fn positions(mask: &Mask) -> Vec<u32> {
    #[cfg(target_arch = "x86_64")]
    if avx512::is_detected() {
        // SAFETY: the processor has the features.
        return unsafe { avx512::positions(mask) };
    }
    let mut positions = Vec::with_capacity(mask.count());
    mask.for_each(|row| positions.push(row as u32));
    positions
}

/// `table[code]` for each code, or `None` if the table is too large to look up in a register.
pub fn shuffle(table: &[i8], codes: &[i8]) -> Option<Vec<i8>> {
    #[cfg(target_arch = "x86_64")]
    if table.len() <= 16 && is_x86_feature_detected!("ssse3") {
        #[target_feature(enable = "ssse3")]
        fn shuffle(table: &[i8], codes: &[i8]) -> Vec<i8> {
            let mut register = [0; 16];
            register[..table.len()].copy_from_slice(table);
            let mut found = codes.to_vec();
            let (blocks, rest) = found.as_chunks_mut::<16>();
            for block in blocks {
                let (table, codes) = (bytemuck::cast(register), bytemuck::cast(*block));
                *block = bytemuck::cast(std::arch::x86_64::_mm_shuffle_epi8(table, codes));
            }
            rest.iter_mut().for_each(|code| *code = table[*code as usize]);
            found
        }
        // SAFETY: the processor has the feature.
        return Some(unsafe { shuffle(table, codes) });
    }
    None
}

/// Starts loading `values[index]` into the cache. An index out of bounds does no harm.
#[inline(always)]
pub fn prefetch<T>(values: &[T], index: usize) {
    let _address = values.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use super::*;

    pub fn is_detected() -> bool {
        is_x86_feature_detected!("avx512vbmi2")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("popcnt")
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,popcnt")]
    pub fn compress<T: Pod>(values: &[T], mask: &Mask) -> Vec<T> {
        let lanes = 64 / size_of::<T>();
        let mut out = Vec::<T>::with_capacity(mask.count() + lanes);
        let mut len = 0;
        let blocks = values.as_chunks::<64>().0;
        for (block, &word) in blocks.iter().zip(mask.words()) {
            for (part, source) in block.chunks_exact(lanes).enumerate() {
                let bits = (word >> (part * lanes)) & (u64::MAX >> (64 - lanes));
                // SAFETY: `source` is 64 bytes long.
                let register = unsafe { _mm512_loadu_si512(source.as_ptr().cast()) };
                let kept = match size_of::<T>() {
                    1 => _mm512_maskz_compress_epi8(bits, register),
                    2 => _mm512_maskz_compress_epi16(bits as u32, register),
                    4 => _mm512_maskz_compress_epi32(bits as u16, register),
                    _ => _mm512_maskz_compress_epi64(bits as u8, register),
                };
                // SAFETY: `len` is at most the mask's count, and a register of room lies past that.
                unsafe { _mm512_storeu_si512(out.as_mut_ptr().add(len).cast(), kept) };
                len += bits.count_ones() as usize;
            }
        }
        // SAFETY: the stores filled the first `len` slots, and any bits are a valid `T`.
        unsafe { out.set_len(len) };
        let rest = blocks.len() * 64..values.len();
        out.extend(rest.filter(|&row| mask.get(row)).map(|row| values[row]));
        out
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,popcnt")]
    pub fn positions(mask: &Mask) -> Vec<u32> {
        let lane_numbers: [u8; 64] = std::array::from_fn(|lane| lane as u8);
        // SAFETY: the array is 64 bytes long.
        let lane_numbers = unsafe { _mm512_loadu_si512(lane_numbers.as_ptr().cast()) };
        let mut out = Vec::<u32>::with_capacity(mask.count() + 16);
        let mut len = 0;
        for (index, &word) in mask.words().iter().enumerate() {
            let base = _mm512_set1_epi32((index * 64) as i32);
            let mut set = _mm512_maskz_compress_epi8(word, lane_numbers);
            let end = len + word.count_ones() as usize;
            loop {
                let rows =
                    _mm512_add_epi32(base, _mm512_cvtepu8_epi32(_mm512_castsi512_si128(set)));
                // SAFETY: `len` is at most the mask's count, and a register of room lies past that.
                unsafe { _mm512_storeu_si512(out.as_mut_ptr().add(len).cast(), rows) };
                len += 16;
                if len >= end {
                    break;
                }
                set = _mm512_alignr_epi32::<4>(set, set);
            }
            len = end;
        }
        // SAFETY: the stores filled the first `len` slots.
        unsafe { out.set_len(len) };
        out
    }
}
