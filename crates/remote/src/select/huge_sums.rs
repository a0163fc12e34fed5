//! Keeps a source's sum of doubles from overflowing, where Postgres fails and MariaDB gives zero.
//!
//! Huge values are summed apart, scaled down by a power of two, which loses no digit.

use thalweg_vector::{Batch, Vector};

use super::{Finish, Select};

pub const USUAL_PART: &str = "CASE WHEN abs({}) < 1e280 THEN {} END";
pub const HUGE_PART: &str = "CASE WHEN abs({}) >= 1e280 THEN {} / 18446744073709551616e0 END";
const SCALE: f64 = (1_u128 << 64) as f64;

impl Select {
    /// Adds the huge part of each sum to the usual one.
    pub fn join_sums(&self, mut rows: Batch) -> Batch {
        let Finish::Groups { double_sums, .. } = &self.finish else { return rows };
        for (&usual, huge) in double_sums.iter().zip(self.terms.len() - double_sums.len()..) {
            let parts = [&rows.columns[usual], &rows.columns[huge]];
            let mut valid = parts[0].valid_rows();
            valid |= &parts[1].valid_rows();
            let values = parts.map(Vector::floats);
            let part =
                |nth: usize, row| if parts[nth].is_valid(row) { values[nth][row] } else { -0.0 };
            let sums: Vec<f64> =
                (0..rows.rows).map(|row| part(0, row) + part(1, row) * SCALE).collect();
            rows.columns[usual] = Vector::from(sums).with_validity(Some(&valid));
        }
        rows
    }
}
