//! Hashing under which values that are not distinct hash alike, whatever their width or encoding.

use std::hash::{BuildHasher, Hasher};

use thalweg_plan::{Interval, float_rank};

use super::canonical_bytes;
use crate::{Data, INLINE_LEN, IntValues, Strings, Vector, simd, view_len};

const NULL_HASH: u64 = 0x5BE0_CD19_137E_2179;

/// Scatters a word. It is a bijection, and both ends of the result are well mixed.
#[inline(always)]
pub fn hash_word(word: u64) -> u64 {
    let spread = (word ^ word >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let spread = (spread ^ spread >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    spread ^ spread >> 32
}

/// The hash of a sequence, from that of its start and that of its last item.
#[inline(always)]
pub fn combine_hashes(start: u64, last: u64) -> u64 {
    start.rotate_left(23).wrapping_mul(0xA076_1D64_78BD_642F) ^ last
}

/// The hash of each row of one vector or more.
pub fn hash_rows(columns: &[Vector]) -> Vec<u64> {
    let mut hashes = hash(&columns[0]);
    for column in &columns[1..] {
        simd::update(&mut hashes, &hash(column), combine_hashes);
    }
    hashes
}

pub fn hash(vector: &Vector) -> Vec<u64> {
    let mut hashes = match vector.data() {
        Data::Ints(ints) => match ints.values() {
            IntValues::I128(wide) => wide.iter().map(|&int| hash_wide(int)).collect(),
            _ => simd::map(&ints.as_width::<i64>(), |int| hash_word(int as u64)),
        },
        Data::Floats(floats) => simd::map(floats, |float| hash_word(float_rank(float) as u64)),
        Data::Intervals(bits) => {
            bits.iter().map(|&bits| hash_wide(Interval::from_bits(bits).rank())).collect()
        }
        Data::Dictionary(dictionary) if dictionary.entries.len() <= vector.len() => {
            simd::gather(&hash_strings(&dictionary.entries), &dictionary.codes.to_rows())
        }
        Data::Strings(_) | Data::Dictionary(_) => hash_strings(&vector.strings()),
        Data::Struct(fields) if !fields.is_empty() => {
            simd::map(&hash_rows(fields), |it| hash_word(!it))
        }
        Data::Lists(_) | Data::Struct(_) => hash_strings(&canonical_bytes(vector)),
        Data::Constant(row) => vec![hash(row)[0]; vector.len()],
    };
    if let Some(validity) = vector.validity() {
        (!validity.clone()).for_each(|row| hashes[row] = NULL_HASH);
    }
    hashes
}

pub fn hash_strings(strings: &Strings) -> Vec<u64> {
    const LOOKAHEAD: usize = 16;
    let state = foldhash::quality::FixedState::default();
    let hash = |(row, &view): (usize, &u128)| {
        if view_len(view) <= INLINE_LEN {
            return state.hash_one(view);
        }
        strings.prefetch(row + LOOKAHEAD);
        let mut hasher = state.build_hasher();
        hasher.write(strings.get(row));
        hasher.finish()
    };
    strings.views().iter().enumerate().map(hash).collect()
}

/// Agrees with [`hash_word`] on integers that fit 64 bits.
fn hash_wide(int: i128) -> u64 {
    let excess = (int.wrapping_sub(i128::from(int as i64)) >> 64) as u64;
    hash_word(int as u64 ^ hash_word(excess))
}
