//! Moving decoded values to their places: from a dictionary to rows, and from a dense run to slots.

use bytemuck::Pod;
use thalweg_vector::{Data, Dictionary, IntValues, Ints, Mask, Vector, with_ints};

/// The entries of a dictionary of numbers at `codes`, which were checked against it.
pub fn look_up(entries: &Vector, codes: &Ints) -> Vector {
    match entries.data() {
        Data::Ints(ints) => {
            with_ints!(ints, values => Ints::with_range(gather(values, codes), ints.range())).into()
        }
        Data::Floats(floats) => gather(floats, codes).into(),
        _ => entries.take(&codes.to_rows()),
    }
}

fn gather<T: Pod>(entries: &[T], codes: &Ints) -> Vec<T> {
    match codes.values() {
        IntValues::I8(codes) => {
            #[cfg(target_arch = "x86_64")]
            if size_of::<T>() <= 4 && size_of_val(entries) <= 128 && avx512::is_detected() {
                #[expect(unsafe_code)]
                // SAFETY: the processor has the features.
                return unsafe { avx512::gather(entries, codes) };
            }
            codes.iter().map(|&code| entries[code as usize]).collect()
        }
        IntValues::I16(codes) => codes.iter().map(|&code| entries[code as usize]).collect(),
        _ => codes.as_width::<i32>().iter().map(|&code| entries[code as usize]).collect(),
    }
}

/// A slot for each bit of `present`, with `values` in those that are set. The others repeat the
/// first value, and so are well-formed. There must be one.
pub fn spread(values: &Vector, present: &Mask) -> Vector {
    let of_ints = |ints: &Ints| {
        let range = ints.range();
        with_ints!(ints, values => Ints::with_range(spread_slice(values, present), range))
    };
    let data = match values.data() {
        _ if values.len() == present.len() => return values.clone(),
        Data::Ints(ints) => Data::Ints(of_ints(ints)),
        Data::Floats(floats) => Data::Floats(spread_slice(floats, present).into()),
        Data::Intervals(bits) => Data::Intervals(spread_slice(bits, present).into()),
        Data::Strings(strings) => {
            // Empty strings cost later kernels the least.
            Data::Strings(strings.with_views(scatter(strings.views(), present, 0)))
        }
        Data::Dictionary(Dictionary { codes, entries }) => {
            Data::Dictionary(Dictionary { codes: of_ints(codes), entries: entries.clone() })
        }
        Data::Lists(_) | Data::Struct(_) | Data::Constant(_) => {
            unreachable!("pages decode to flat values and dictionaries")
        }
    };
    Vector::new(data, present.len())
}

fn spread_slice<T: Pod>(values: &[T], present: &Mask) -> Vec<T> {
    #[cfg(target_arch = "x86_64")]
    if size_of::<T>() <= 8 && avx512::is_detected() {
        #[expect(unsafe_code)]
        // SAFETY: the processor has the features.
        return unsafe { avx512::spread(values, present) };
    }
    scatter(values, present, values[0])
}

fn scatter<T: Pod>(values: &[T], present: &Mask, filler: T) -> Vec<T> {
    let mut slots = vec![filler; present.len()];
    let mut next = 0;
    present.for_each(|row| {
        slots[row] = values[next];
        next += 1;
    });
    slots
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code)]
mod avx512 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use bytemuck::{cast, cast_slice, cast_slice_mut};

    use super::*;
    use crate::bytes::padded;

    pub fn is_detected() -> bool {
        is_x86_feature_detected!("avx512vbmi")
            && is_x86_feature_detected!("avx512vbmi2")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("popcnt")
    }

    /// A register of `bytes` from `at` on.
    #[inline(always)]
    fn load(bytes: &[u8], at: usize) -> __m512i {
        // SAFETY: both are 64 bytes, of which any are valid.
        unsafe { transmute(padded::<64>(bytes, at)) }
    }

    /// `len` values, a register at a time. `next` is given the position of the register's first.
    #[inline(always)]
    fn fill<T: Pod>(len: usize, mut next: impl FnMut(usize) -> __m512i) -> Vec<T> {
        let lanes = 64 / size_of::<T>();
        let mut out = vec![T::zeroed(); len.next_multiple_of(lanes)];
        for (index, block) in cast_slice_mut::<T, [u8; 64]>(&mut out).iter_mut().enumerate() {
            // SAFETY: both are 64 bytes, of which any are valid.
            *block = unsafe { transmute::<__m512i, [u8; 64]>(next(index * lanes)) };
        }
        out.truncate(len);
        out
    }

    /// For entries that fit in two registers.
    #[target_feature(enable = "avx512f,avx512bw,avx512vbmi")]
    pub fn gather<T: Pod>(entries: &[T], codes: &[i8]) -> Vec<T> {
        let [low, high] = [0, 64].map(|at| load(cast_slice(entries), at));
        let codes: &[u8] = cast_slice(codes);
        fill(codes.len(), |at| match size_of::<T>() {
            1 => _mm512_permutex2var_epi8(low, load(codes, at), high),
            2 => {
                let codes = _mm512_cvtepu8_epi16(cast(padded::<32>(codes, at)));
                _mm512_permutex2var_epi16(low, codes, high)
            }
            _ => {
                let codes = _mm512_cvtepu8_epi32(cast(padded::<16>(codes, at)));
                _mm512_permutex2var_epi32(low, codes, high)
            }
        })
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,popcnt")]
    pub fn spread<T: Pod>(values: &[T], present: &Mask) -> Vec<T> {
        let lanes = 64 / size_of::<T>();
        let filler = load(cast_slice(&[values[0]; 64]), 0);
        let (bytes, words) = (cast_slice::<T, u8>(values), present.words());
        let mut used = 0;
        fill(present.len(), |row| {
            let bits = words[row / 64] >> (row % 64) & (u64::MAX >> (64 - lanes));
            if bits == 0 {
                return filler;
            }
            let source = load(bytes, used);
            used += bits.count_ones() as usize * size_of::<T>();
            match size_of::<T>() {
                1 => _mm512_mask_expand_epi8(filler, bits, source),
                2 => _mm512_mask_expand_epi16(filler, bits as u32, source),
                4 => _mm512_mask_expand_epi32(filler, bits as u16, source),
                _ => _mm512_mask_expand_epi64(filler, bits as u8, source),
            }
        })
    }
}
