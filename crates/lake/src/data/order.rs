//! The order of the rows within a partition's files.

use std::sync::Arc;

use thalweg_exec::{CHUNK_ROWS, sorted_rows};
use thalweg_plan::{Result, SortOrder};
use thalweg_vector::{Batch, Ints, Vector, ops};

/// Computes sort keys from rows of the table's columns.
pub type SortKeys = dyn Fn(&Batch) -> Result<Vec<Vector>> + Send + Sync;

#[derive(Clone)]
pub struct Order {
    pub keys: Arc<SortKeys>,
    /// One for each key.
    pub directions: Vec<SortOrder>,
    /// Whether to follow a Z curve through all keys, so that a filter on any one skips much.
    pub zorder: bool,
}

impl Order {
    /// The positions of the rows, in order.
    pub(crate) fn sort(&self, rows: &Batch) -> Result<Vec<u32>> {
        let keys_of = |part: Batch| Ok(Batch::new((self.keys)(&part)?, part.rows));
        let keys =
            Batch::concat(&rows.slices(CHUNK_ROWS).map(keys_of).collect::<Result<Vec<_>>>()?);
        let mut keys: Vec<_> =
            keys.columns.into_iter().zip(self.directions.iter().copied()).collect();
        if self.zorder && keys.len() > 1 {
            keys = vec![(z_values(&keys, rows.rows), SortOrder::default())];
        }
        Ok(sorted_rows(&keys, rows.rows))
    }
}

/// Interleaves the bits of each key's rank. Ranks, unlike values, are spread evenly whatever the
/// type and the skew, so every key gets the same say.
fn z_values(keys: &[(Vector, SortOrder)], rows: usize) -> Vector {
    let keys = &keys[..keys.len().min(63)];
    let bits = (63 / keys.len()).min(rows.ilog2() as usize + 1);
    let mut values = vec![0_i64; rows];
    for (at, key) in keys.iter().enumerate() {
        let order = sorted_rows(std::slice::from_ref(key), rows);
        let starts = ops::run_starts([&key.0.take(&order)], rows);
        let mut spread = 0;
        for (position, &row) in order.iter().enumerate() {
            if starts.get(position) {
                let rank = ((position as i64) << bits) / rows as i64;
                let bit =
                    |nth: usize| (rank >> nth & 1) << (nth * keys.len() + keys.len() - 1 - at);
                spread = (0..bits).map(bit).sum();
            }
            values[row as usize] |= spread;
        }
    }
    Ints::measured(values).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_z_order_fills_one_quadrant_after_another() {
        let grid =
            |of: fn(i64) -> i64| Vector::from(Ints::measured((0..16).map(of).collect::<Vec<_>>()));
        let rows = Batch::new(vec![grid(|cell| cell / 4), grid(|cell| (cell % 4).pow(9))], 16);
        let keys = Arc::new(|rows: &Batch| Ok(rows.columns.clone()));
        let order = Order { keys, directions: vec![SortOrder::default(); 2], zorder: true };
        assert_eq!(
            order.sort(&rows).unwrap(),
            [0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15]
        );
    }
}
