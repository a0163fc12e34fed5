//! Keys of any type as integers that are equal where the keys are.

use std::sync::Arc;

use thalweg_plan::{DataType, Interval, Storage, float_rank};
use thalweg_vector::ops::{self, Interner};
use thalweg_vector::{Data, Dictionary, Ints, Vector, simd};

use super::DictionaryMemo;

/// Integers that compare as the values do, if those have a fixed width.
pub fn ordinals(key: &Vector) -> Option<Vector> {
    let ints = match key.data() {
        Data::Ints(_) => return Some(key.clone()),
        Data::Constant(_) => return ordinals(&key.flat()),
        Data::Floats(floats) => Ints::measured(simd::map(floats, float_rank)),
        Data::Intervals(bits) => Ints::narrowed(
            bits.iter().map(|&bits| Interval::from_bits(bits).rank()).collect::<Vec<_>>(),
        ),
        _ => return None,
    };
    Some(Vector::from(ints).with_validity(key.validity()))
}

/// Codes one key column of a stream of batches. Strings get numbers in order of appearance.
pub struct KeyCoder {
    storage: Storage,
    interner: Interner,
    /// The number of each entry.
    numbers: DictionaryMemo<Ints>,
}

impl KeyCoder {
    pub fn new(ty: &DataType) -> KeyCoder {
        let (interner, numbers) = Default::default();
        KeyCoder { storage: ty.storage(), interner, numbers }
    }

    pub fn encode(&mut self, key: &Vector) -> Vector {
        let codes = match self.storage {
            Storage::Bytes => self.number_strings(key),
            Storage::List | Storage::Struct => {
                Ints::measured(self.interner.intern_all(&ops::canonical_bytes(key)))
            }
            _ => return ordinals(key).expect("the key has a fixed width"),
        };
        Vector::from(codes).with_validity(key.validity())
    }

    /// Whether [`decode`](Self::decode) can get the keys back.
    pub fn is_reversible(&self) -> bool {
        matches!(self.storage, Storage::Int | Storage::Bytes)
    }

    pub fn decode(self, codes: Vector) -> Vector {
        if self.storage != Storage::Bytes {
            return codes;
        }
        let entries = Arc::new(self.interner.finish());
        let dictionary = Dictionary { codes: codes.ints().into_owned(), entries };
        Vector::from(dictionary).with_validity(codes.validity())
    }

    pub fn byte_size(&self) -> usize {
        self.interner.byte_size()
    }

    fn number_strings(&mut self, key: &Vector) -> Ints {
        if let Data::Dictionary(Dictionary { codes, entries }) = key.data()
            && let Some(numbers) = self.numbers.get(entries, key.len(), |entries| {
                Ints::narrowed(self.interner.intern_all(entries))
            })
        {
            return numbers.look_up(codes);
        }
        Ints::measured(self.interner.intern_all(&key.strings()))
    }
}
