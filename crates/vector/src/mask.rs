//! One bit for each row.

use std::ops::{BitAndAssign, BitOrAssign, Not, Range};

use crate::{simd, vectorized};

/// A set of rows. The bits past the end of the last word are clear.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mask {
    words: Vec<u64>,
    len: usize,
}

impl Mask {
    pub fn filled(len: usize, bit: bool) -> Mask {
        Mask::from_words(vec![if bit { u64::MAX } else { 0 }; len.div_ceil(64)], len)
    }

    /// Takes the first `len` bits, lowest first, adding clear ones if there are too few.
    #[inline]
    pub fn from_words(mut words: Vec<u64>, len: usize) -> Mask {
        words.resize(len.div_ceil(64), 0);
        if !len.is_multiple_of(64) {
            words[len / 64] &= (1 << (len % 64)) - 1;
        }
        Mask { words, len }
    }

    #[inline]
    pub fn from_fn(len: usize, mut bit: impl FnMut(usize) -> bool) -> Mask {
        let word = |start: usize| {
            (0..64.min(len - start)).fold(0, |word, i| word | u64::from(bit(start + i)) << i)
        };
        Mask { words: (0..len).step_by(64).map(word).collect(), len }
    }

    pub fn from_rows(len: usize, rows: impl IntoIterator<Item = u32>) -> Mask {
        let mut mask = Mask::filled(len, false);
        rows.into_iter().for_each(|row| mask.set(row as usize));
        mask
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> bool {
        self.words[row / 64] >> (row % 64) & 1 == 1
    }

    #[inline(always)]
    pub fn set(&mut self, row: usize) {
        assert!(row < self.len);
        self.words[row / 64] |= 1 << (row % 64);
    }

    #[inline(always)]
    pub fn clear(&mut self, row: usize) {
        self.words[row / 64] &= !(1 << (row % 64));
    }

    /// The number of set bits.
    pub fn count(&self) -> usize {
        simd::fold(&self.words, 0, |count, word| count + word.count_ones() as usize)
    }

    pub fn any(&self) -> bool {
        self.words.iter().any(|&word| word != 0)
    }

    pub fn all(&self) -> bool {
        self.count() == self.len
    }

    /// Visits the set bits in order.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize)) {
        for (index, &word) in self.words.iter().enumerate() {
            let mut rest = word;
            while rest != 0 {
                visit(index * 64 + rest.trailing_zeros() as usize);
                rest &= rest - 1;
            }
        }
    }

    /// Clears each set bit whose row fails the test.
    #[inline(always)]
    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        for (index, word) in self.words.iter_mut().enumerate() {
            let mut rest = *word;
            while rest != 0 {
                let bit = rest.trailing_zeros();
                *word ^= u64::from(!keep(index * 64 + bit as usize)) << bit;
                rest &= rest - 1;
            }
        }
    }

    /// The positions of the set bits, in order.
    pub fn rows(&self) -> Vec<u32> {
        simd::positions(self)
    }

    pub fn slice(&self, rows: Range<usize>) -> Mask {
        assert!(rows.end <= self.len);
        let (words, shift) = (&self.words[rows.start / 64..rows.end.div_ceil(64)], rows.start % 64);
        if shift == 0 {
            return Mask::from_words(words.to_vec(), rows.len());
        }
        let following = words.iter().skip(1).chain([&0]);
        let shifted = words.iter().zip(following).map(|(a, b)| a >> shift | b << (64 - shift));
        Mask::from_words(shifted.collect(), rows.len())
    }

    pub fn take(&self, rows: &[u32]) -> Mask {
        simd::test(rows, |row| self.get(row as usize))
    }

    pub fn push(&mut self, bit: bool) {
        if self.len.is_multiple_of(64) {
            self.words.push(0);
        }
        self.words[self.len / 64] |= u64::from(bit) << (self.len % 64);
        self.len += 1;
    }

    pub fn append(&mut self, other: &Mask) {
        match self.len % 64 {
            0 => self.words.extend(&other.words),
            shift => {
                for (last, &word) in (self.words.len() - 1..).zip(&other.words) {
                    self.words[last] |= word << shift;
                    self.words.push(word >> (64 - shift));
                }
            }
        }
        self.len += other.len;
        self.words.truncate(self.len.div_ceil(64));
    }

    pub fn subtract(&mut self, other: &Mask) {
        self.combine(other, |a, b| a & !b);
    }

    /// Narrows the set by `inner`, which has one bit for each row that is in the set now.
    pub fn refine(&mut self, inner: &Mask) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("popcnt") {
            #[expect(unsafe_code)]
            // SAFETY: the processor has the features.
            return unsafe { deposit(&mut self.words, &inner.words) };
        }
        let mut positions = 0..;
        self.retain(|_| positions.next().is_some_and(|position| inner.get(position)));
    }

    /// Takes each set bit to start a run of rows, numbers the runs from `first`, and gives the
    /// number of each row. Rows before the first set bit get `first - 1`.
    pub fn run_numbers(&self, first: u32) -> Vec<u32> {
        let mut numbers = vec![0; self.words.len() * 64];
        count_up(&self.words, first.wrapping_sub(1), &mut numbers);
        numbers.truncate(self.len);
        numbers
    }

    /// Each bit as a byte, 0 or 1.
    pub fn to_bytes(&self) -> Vec<i8> {
        let mut bytes = vec![0; self.words.len() * 64];
        spread(&self.words, &mut bytes);
        bytes.truncate(self.len);
        bytes
    }

    fn combine(&mut self, other: &Mask, f: impl Fn(u64, u64) -> u64) {
        assert_eq!(self.len, other.len);
        simd::update(&mut self.words, &other.words, f);
    }
}

/// Replaces the set bits of `words` with successive bits of `bits`.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "bmi2,popcnt")]
fn deposit(words: &mut [u64], bits: &[u64]) {
    let at = |index: usize| u128::from(bits.get(index).copied().unwrap_or(0));
    let mut used = 0;
    for word in words {
        let next = (at(used / 64) | at(used / 64 + 1) << 64) >> (used % 64);
        used += word.count_ones() as usize;
        *word = std::arch::x86_64::_pdep_u64(next as u64, *word);
    }
}

vectorized! {
    fn count_up(words: &[u64], mut before: u32, numbers: &mut [u32]) {
        let halves = bytemuck::cast_slice::<u64, u32>(words);
        for (block, half) in numbers.as_chunks_mut::<32>().0.iter_mut().zip(halves) {
            for (bit, number) in block.iter_mut().enumerate() {
                *number = before.wrapping_add((half << (31 - bit)).count_ones());
            }
            before = before.wrapping_add(half.count_ones());
        }
    }

    fn spread(words: &[u64], bytes: &mut [i8]) {
        for (block, word) in bytes.as_chunks_mut::<64>().0.iter_mut().zip(words) {
            for (bit, byte) in block.iter_mut().enumerate() {
                *byte = i8::from(word & (1 << bit) != 0);
            }
        }
    }
}

impl BitAndAssign<&Mask> for Mask {
    fn bitand_assign(&mut self, other: &Mask) {
        self.combine(other, |a, b| a & b);
    }
}

impl BitOrAssign<&Mask> for Mask {
    fn bitor_assign(&mut self, other: &Mask) {
        self.combine(other, |a, b| a | b);
    }
}

impl Not for Mask {
    type Output = Mask;

    fn not(mut self) -> Mask {
        self.words.iter_mut().for_each(|word| *word = !*word);
        Mask::from_words(self.words, self.len)
    }
}

impl FromIterator<bool> for Mask {
    fn from_iter<I: IntoIterator<Item = bool>>(bits: I) -> Mask {
        let mut mask = Mask::default();
        bits.into_iter().for_each(|bit| mask.push(bit));
        mask
    }
}
