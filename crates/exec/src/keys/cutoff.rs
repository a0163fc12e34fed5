//! What a top-N in progress tells the scan below it.

use foldhash::HashMap;
use parking_lot::Mutex;
use thalweg_plan::{Bounds, SortOrder};
use thalweg_vector::ops::sorts_before;
use thalweg_vector::{Mask, Vector};

use crate::source::{compare_in, earliest};

/// A value of the first sort key. No row that sorts after it can be among the best.
pub struct Cutoff {
    order: SortOrder,
    /// One row.
    bound: Mutex<Option<Vector>>,
    /// If the scan is reordered, the first ordinal of the chunk that each morsel is at.
    places: Mutex<HashMap<usize, i64>>,
}

impl Cutoff {
    pub fn new(order: SortOrder) -> Cutoff {
        Cutoff { order, bound: Mutex::new(None), places: Mutex::default() }
    }

    pub fn is_set(&self) -> bool {
        self.bound.lock().is_some()
    }

    /// Moves the cutoff to the one row of `candidate`, if that is earlier.
    pub fn tighten(&self, candidate: &Vector) {
        let mut bound = self.bound.lock();
        if bound.as_ref().is_none_or(|bound| sorts_before(candidate, bound, self.order).any()) {
            *bound = Some(candidate.clone());
        }
    }

    pub fn note_chunk(&self, morsel: usize, first_ordinal: i64) {
        self.places.lock().insert(morsel, first_ordinal);
    }

    /// A number that ranks the rows which a morsel is now giving, in the order of their source.
    pub fn place_of(&self, morsel: usize) -> i64 {
        self.places.lock().get(&morsel).copied().unwrap_or(morsel as i64)
    }

    pub fn order(&self) -> SortOrder {
        self.order
    }

    /// Whether a value within `bounds` may pass the [`test`](Self::test).
    pub fn may_admit(&self, bounds: Bounds) -> bool {
        let bound = self.bound.lock().as_ref().map(|bound| bound.value(0));
        let ends = earliest(bounds, self.order).zip(bound);
        ends.is_none_or(|(best, bound)| compare_in(self.order, &best, &bound).is_le())
    }

    /// The rows that do not sort after the cutoff.
    pub fn test(&self, keys: &Vector) -> Mask {
        let bound = self.bound.lock().clone();
        let after = bound.map(|bound| sorts_before(&bound.repeat(0, keys.len()), keys, self.order));
        after.map_or_else(|| Mask::filled(keys.len(), true), |after| !after)
    }
}
