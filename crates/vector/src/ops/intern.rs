//! Numbering distinct strings.

use super::hash_strings;
use crate::{INLINE_LEN, Strings, StringsBuilder, simd, view_len};

/// Gives each distinct string the next number, from zero.
#[derive(Debug, Default)]
pub struct Interner {
    strings: StringsBuilder,
    /// Open addressing. A slot is zero, or the high half of a hash above a string's number plus one.
    slots: Vec<u64>,
}

impl Interner {
    /// How many rows ahead a slot is fetched into the cache.
    const LOOKAHEAD: usize = 16;

    pub fn len(&self) -> usize {
        self.strings.len()
    }

    pub fn is_empty(&self) -> bool {
        self.strings.is_empty()
    }

    pub fn intern_all(&mut self, strings: &Strings) -> Vec<i32> {
        let hashes = hash_strings(strings);
        let mut numbers = Vec::with_capacity(hashes.len());
        for (row, &hash) in hashes.iter().enumerate() {
            if 2 * self.len() >= self.slots.len() {
                self.grow();
            }
            if let Some(&later) = hashes.get(row + Self::LOOKAHEAD) {
                simd::prefetch(&self.slots, self.home(later));
            }
            numbers.push(self.intern(strings, row, hash) as i32);
        }
        numbers
    }

    pub fn byte_size(&self) -> usize {
        self.strings.byte_size() + size_of_val(&*self.slots)
    }

    /// The strings, each at its number.
    pub fn finish(self) -> Strings {
        self.strings.finish()
    }

    #[inline(always)]
    fn intern(&mut self, strings: &Strings, row: usize, hash: u64) -> usize {
        let view = strings.views()[row];
        let mut at = self.home(hash);
        while self.slots[at] != 0 {
            let number = self.slots[at] as u32 as usize - 1;
            let is_equal = || match view_len(view) {
                ..=INLINE_LEN => self.strings.views()[number] == view,
                _ => self.strings.get(number) == strings.get(row),
            };
            if self.slots[at] >> 32 == hash >> 32 && is_equal() {
                return number;
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
        self.strings.push(strings.get(row));
        self.slots[at] = hash >> 32 << 32 | self.len() as u64;
        self.len() - 1
    }

    /// Where the search for a hash, or for the slot that holds it, starts.
    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (hash >> 32) as usize & (self.slots.len() - 1)
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![0; (4 * self.slots.len()).max(64)];
        for slot in std::mem::replace(&mut self.slots, larger) {
            if slot != 0 {
                let mut at = self.home(slot);
                while self.slots[at] != 0 {
                    at = (at + 1) & (self.slots.len() - 1);
                }
                self.slots[at] = slot;
            }
        }
    }
}
