//! Column ids, and sets and orderings of them.

use std::fmt;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

super::id! {
    /// A column, unique in its query.
    ColumnId
}

/// One term of an ordering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SortKey {
    pub column: ColumnId,
    pub order: SortOrder,
}

/// The default is SQL's: ascending, with NULLs last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SortOrder {
    pub descending: bool,
    pub nulls_first: bool,
}

/// A bitset of columns. Its last word is never zero, so equal sets have equal words.
#[derive(Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ColumnSet(SmallVec<[u64; 4]>);

impl ColumnSet {
    pub fn new() -> ColumnSet {
        ColumnSet::default()
    }

    pub fn of(column: ColumnId) -> ColumnSet {
        ColumnSet::from_iter([column])
    }

    /// The column of a set that has exactly one.
    pub fn single(&self) -> Option<ColumnId> {
        self.iter().next().filter(|_| self.len() == 1)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline]
    pub fn contains(&self, column: ColumnId) -> bool {
        self.0.get(column.index() / 64).is_some_and(|word| word >> (column.0 % 64) & 1 == 1)
    }

    #[inline]
    pub fn insert(&mut self, column: ColumnId) {
        self.reach(column.index() / 64 + 1);
        self.0[column.index() / 64] |= 1 << (column.0 % 64);
    }

    pub fn remove(&mut self, column: ColumnId) {
        if let Some(word) = self.0.get_mut(column.index() / 64) {
            *word &= !(1 << (column.0 % 64));
            self.trim();
        }
    }

    #[inline]
    pub fn is_subset(&self, other: &ColumnSet) -> bool {
        self.0.len() <= other.0.len() && self.0.iter().zip(&other.0).all(|(a, b)| a & !b == 0)
    }

    #[inline]
    pub fn intersects(&self, other: &ColumnSet) -> bool {
        self.0.iter().zip(&other.0).any(|(a, b)| a & b != 0)
    }

    pub fn union_with(&mut self, other: &ColumnSet) {
        self.reach(other.0.len());
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a |= b);
    }

    pub fn intersect_with(&mut self, other: &ColumnSet) {
        self.0.truncate(other.0.len());
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a &= b);
        self.trim();
    }

    pub fn subtract(&mut self, other: &ColumnSet) {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a &= !b);
        self.trim();
    }

    pub fn union(&self, other: &ColumnSet) -> ColumnSet {
        self.changed(|set| set.union_with(other))
    }

    pub fn intersection(&self, other: &ColumnSet) -> ColumnSet {
        self.changed(|set| set.intersect_with(other))
    }

    pub fn minus(&self, other: &ColumnSet) -> ColumnSet {
        self.changed(|set| set.subtract(other))
    }

    /// The columns in order of id.
    pub fn iter(&self) -> impl Iterator<Item = ColumnId> + '_ {
        self.0.iter().zip(0..).flat_map(|(&word, position)| {
            let without_lowest = |rest: &u64| Some(rest & rest.wrapping_sub(1));
            std::iter::successors(Some(word), without_lowest)
                .take_while(|&rest| rest != 0)
                .map(move |rest| ColumnId(position * 64 + rest.trailing_zeros()))
        })
    }

    fn changed(&self, change: impl FnOnce(&mut ColumnSet)) -> ColumnSet {
        let mut set = self.clone();
        change(&mut set);
        set
    }

    fn reach(&mut self, words: usize) {
        if self.0.len() < words {
            self.0.resize(words, 0);
        }
    }

    fn trim(&mut self) {
        while self.0.last() == Some(&0) {
            self.0.pop();
        }
    }
}

impl Clone for ColumnSet {
    // The derived clone would copy word by word.
    fn clone(&self) -> ColumnSet {
        ColumnSet(SmallVec::from_slice(&self.0))
    }
}

impl Extend<ColumnId> for ColumnSet {
    fn extend<I: IntoIterator<Item = ColumnId>>(&mut self, columns: I) {
        columns.into_iter().for_each(|column| self.insert(column));
    }
}

impl FromIterator<ColumnId> for ColumnSet {
    fn from_iter<I: IntoIterator<Item = ColumnId>>(columns: I) -> ColumnSet {
        let mut set = ColumnSet::new();
        set.extend(columns);
        set
    }
}

impl fmt::Debug for ColumnSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter().map(|column| column.0)).finish()
    }
}
