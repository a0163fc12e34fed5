//! Several integer keys in few words.

use thalweg_plan::SortOrder;
use thalweg_vector::{Int, IntRange, Ints, Vector, simd, with_ints};

/// The values that one key may take.
#[derive(Clone, Copy, Debug, Default)]
pub struct Domain {
    pub range: IntRange,
    pub nullable: bool,
}

impl Domain {
    pub fn of(key: &Vector) -> Domain {
        Domain { range: key.ints().range(), nullable: key.validity().is_some() }
    }

    pub fn union(self, other: Domain) -> Domain {
        Domain { range: self.range.union(other.range), nullable: self.nullable || other.nullable }
    }

    pub fn covers(self, other: Domain) -> bool {
        self.range.covers(other.range) && (self.nullable || !other.nullable)
    }

    pub fn value_bits(self) -> u32 {
        u128::BITS - self.range.span().leading_zeros()
    }
}

/// Lays keys out as bit fields, so that rows compare as their sequences of words do.
pub struct Packing {
    /// Never empty. The fields of a word run from its high end to its low one.
    words: Vec<Vec<Field>>,
}

struct Field {
    key: usize,
    part: Part,
    bits: u32,
    range: IntRange,
    order: SortOrder,
}

#[derive(Clone, Copy)]
enum Part {
    NullFlag,
    /// Of the distance from the start of the range.
    HighHalf,
    LowHalf,
}

impl Packing {
    pub fn unordered(keys: impl IntoIterator<Item = Domain>) -> Packing {
        Packing::new(keys.into_iter().map(|domain| (domain, SortOrder::default())))
    }

    pub fn new(keys: impl IntoIterator<Item = (Domain, SortOrder)>) -> Packing {
        let (mut words, mut word, mut used) = (Vec::new(), Vec::new(), 0);
        for (key, (domain, order)) in keys.into_iter().enumerate() {
            let parts = [
                (Part::NullFlag, u32::from(domain.nullable)),
                (Part::HighHalf, domain.value_bits().saturating_sub(64)),
                (Part::LowHalf, domain.value_bits().min(64)),
            ];
            for (part, bits) in parts.into_iter().filter(|(_, bits)| *bits > 0) {
                if used + bits > 64 {
                    words.push(std::mem::take(&mut word));
                    used = 0;
                }
                word.push(Field { key, part, bits, range: domain.range, order });
                used += bits;
            }
        }
        words.push(word);
        Packing { words }
    }

    pub fn word_count(&self) -> usize {
        self.words.len()
    }

    /// How many low bits of a word are in use.
    pub fn bits(&self, word: usize) -> u32 {
        self.words[word].iter().map(|field| field.bits).sum()
    }

    /// One word of each row. A row with a key outside its domain gets an arbitrary word.
    pub fn pack(&self, word: usize, keys: &[Vector], rows: usize) -> Vec<u64> {
        let mut packed = None;
        for field in &self.words[word] {
            field.append_to(&mut packed, &keys[field.key]);
        }
        packed.unwrap_or_else(|| vec![0; rows])
    }
}

impl Field {
    fn append_to(&self, packed: &mut Option<Vec<u64>>, key: &Vector) {
        let IntRange { min, max } = self.range;
        // All NULLs must pack alike, whatever lies under them.
        let values = || match key.validity() {
            Some(validity) => key.ints().or_else(validity, min),
            None => key.ints().into_owned(),
        };
        match self.part {
            Part::NullFlag => {
                let flip = u64::from(!self.order.nulls_first);
                self.append(packed, &key.valid_rows().to_bytes(), |valid| valid as u64 ^ flip);
            }
            Part::HighHalf => {
                let origin = if self.order.descending { max } else { min };
                let high = |value: i128| (value.abs_diff(origin) >> 64) as u64;
                self.append(packed, &values().as_width::<i128>(), high);
            }
            Part::LowHalf => self.append_low_half(packed, &values()),
        }
    }

    fn append_low_half(&self, packed: &mut Option<Vec<u64>>, values: &Ints) {
        // `max - x` is `!x - !max`, so one loop serves both directions.
        let (flip, origin) = match self.order.descending {
            true => (u64::MAX, !self.range.max as u64),
            false => (0, self.range.min as u64),
        };
        with_ints!(values, values => {
            self.append(packed, values, |x| (i64::wrap(x) as u64 ^ flip).wrapping_sub(origin));
        });
    }

    fn append<T: Copy>(&self, packed: &mut Option<Vec<u64>>, values: &[T], f: impl Fn(T) -> u64) {
        let bits = self.bits;
        match packed {
            None => *packed = Some(simd::map(values, f)),
            Some(words) => simd::update(words, values, |word, value| word << bits | f(value)),
        }
    }
}
