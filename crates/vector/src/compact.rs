//! The smallest form of a vector, for keeping it.

use std::sync::Arc;

use crate::ops::Interner;
use crate::{BATCH_ROWS, Data, Dictionary, Ints, Strings, Vector, with_ints};

impl Vector {
    /// The same values, with integers at their narrowest and repetitive strings as a dictionary.
    pub fn compacted(&self) -> Vector {
        let compact = match self.data() {
            Data::Ints(ints) => {
                // What lies under a NULL should not widen the range.
                let first_valid = self.validity().and_then(|valid| valid.rows().first().copied());
                let ints = match self.validity().zip(first_valid) {
                    Some((valid, row)) => &ints.or_else(valid, ints.get(row as usize)),
                    None => ints,
                };
                Vector::from(with_ints!(ints, values => Ints::narrowed(values.clone())))
            }
            Data::Strings(_) | Data::Dictionary(_) => match as_dictionary(&self.strings()) {
                Some(dictionary) => dictionary.into(),
                None => return self.flat().detached(),
            },
            Data::Constant(_) => return self.flat().compacted(),
            _ => return self.detached(),
        };
        compact.with_validity(self.validity())
    }
}

/// Gives up as soon as the strings prove too varied.
fn as_dictionary(strings: &Strings) -> Option<Dictionary> {
    let mut interner = Interner::default();
    let mut codes = Vec::with_capacity(strings.len());
    for start in (0..strings.len()).step_by(BATCH_ROWS) {
        let end = strings.len().min(start + BATCH_ROWS);
        codes.extend(interner.intern_all(&strings.slice(start..end)));
        if interner.len() > (end / 10 * 9).min(strings.len() / 4) {
            return None;
        }
    }
    let entries = Arc::new(interner.finish());
    (!codes.is_empty()).then(|| Dictionary { codes: Ints::narrowed(codes), entries })
}
