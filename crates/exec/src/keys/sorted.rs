//! Finding keys among sorted ones by walking both in step: the heart of a merge join.

use std::cmp::Ordering;

use thalweg_vector::{Int, Ints, Mask, Strings, Vector, ops, with_ints};

use super::{comparable_bytes, ordinals};

/// A column as values that compare as its own do.
pub enum Comparable {
    Ints(Ints),
    Bytes(Strings),
}

impl Comparable {
    pub fn of(values: &Vector) -> Comparable {
        match ordinals(values) {
            Some(ordinals) => Comparable::Ints(ordinals.ints().into_owned()),
            None => Comparable::Bytes(comparable_bytes(values)),
        }
    }

    fn compare(&self, row: usize, other: &Comparable, other_row: usize) -> Ordering {
        match (self, other) {
            (Comparable::Ints(a), Comparable::Ints(b)) => a.get(row).cmp(&b.get(other_row)),
            (Comparable::Bytes(a), Comparable::Bytes(b)) => a.compare(row, b, other_row),
            _ => unreachable!("both sides of a key have one type"),
        }
    }

    pub fn byte_size(&self) -> usize {
        match self {
            Comparable::Ints(ints) => ints.byte_size(),
            Comparable::Bytes(strings) => size_of_val(&**strings.views()),
        }
    }
}

/// Distinct keys in ascending order, none with a NULL. A key's number is its position.
pub struct SortedKeys {
    columns: Vec<Comparable>,
    len: usize,
}

impl SortedKeys {
    /// Also gives the rows at which a new key starts. `None` if the keys are not in order.
    pub fn new(keys: &[Vector]) -> Option<(SortedKeys, Mask)> {
        let firsts = ops::run_starts(keys, keys[0].len());
        let rows = firsts.rows();
        let columns = keys.iter().map(|key| Comparable::of(&key.take(&rows))).collect();
        let sorted = SortedKeys { columns, len: rows.len() };
        let rises = |at: usize| sorted.compare(at - 1, &sorted.columns, at).is_lt();
        (1..sorted.len).all(rises).then_some((sorted, firsts))
    }

    /// Which rows have a key that is here, and the number of each. Quick if they are sorted too.
    pub fn find(&self, keys: &[Vector]) -> (Mask, Vec<u32>) {
        let rows = ops::joint_validity(keys).unwrap_or_else(|| Mask::filled(keys[0].len(), true));
        let keys: Vec<_> = keys.iter().map(Comparable::of).collect();
        if let ([Comparable::Ints(own)], [Comparable::Ints(keys)]) = (&self.columns[..], &keys[..])
        {
            let keys = keys.as_width::<i128>();
            return with_ints!(own, own => self.walk(rows, |at, row| i128::wrap(own[at]).cmp(&keys[row])));
        }
        self.walk(rows, |at, row| self.compare(at, &keys, row))
    }

    pub fn byte_size(&self) -> usize {
        self.columns.iter().map(Comparable::byte_size).sum()
    }

    fn compare(&self, at: usize, keys: &[Comparable], row: usize) -> Ordering {
        let mut columns = self.columns.iter().zip(keys).map(|(own, key)| own.compare(at, key, row));
        columns.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// Goes on from where the last row stopped, in steps that double and then halve.
    fn walk(&self, mut rows: Mask, compare: impl Fn(usize, usize) -> Ordering) -> (Mask, Vec<u32>) {
        let (mut numbers, mut at) = (Vec::with_capacity(rows.len()), 0);
        rows.retain(|row| {
            let is_below = |at: usize| at < self.len && compare(at, row).is_lt();
            if at > 0 && !is_below(at - 1) {
                at = 0;
            }
            let mut step = 1;
            while is_below(at + step - 1) {
                (at, step) = (at + step, 2 * step);
            }
            while step > 1 {
                step /= 2;
                at += if is_below(at + step - 1) { step } else { 0 };
            }
            let is_found = at < self.len && compare(at, row).is_eq();
            numbers.extend(is_found.then_some(at as u32));
            is_found
        });
        (rows, numbers)
    }
}
