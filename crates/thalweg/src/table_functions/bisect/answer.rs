//! A result of any size as a few numbers, which do not depend on the order of its rows.

use std::hash::{DefaultHasher, Hash, Hasher};

use thalweg_plan::{Result, Value};
use thalweg_vector::Batch;

/// Another plan adds floats in another order, and so rounds them differently.
const TOLERANCE: f64 = 1e-9;

#[derive(Default)]
pub struct Answer {
    /// The sum of the rows' hashes, without their finite floats.
    exact: u64,
    /// For each column, the sum of those floats, and of their magnitudes. Each is weighted by its
    /// row's hash, so that a value in the wrong row shows.
    floats: Vec<(f64, f64)>,
}

impl Answer {
    pub fn of(batches: impl Iterator<Item = Result<Batch>>) -> Result<Answer> {
        let mut answer = Answer::default();
        for batch in batches {
            let batch = batch?;
            answer.floats.resize(batch.columns.len(), (0.0, 0.0));
            (0..batch.rows).for_each(|row| answer.add(&batch.row(row)));
        }
        Ok(answer)
    }

    pub fn has_rows_of(&self, other: &Answer) -> bool {
        let is_near =
            |(&(a, size), &(b, _)): (&(f64, f64), &(f64, f64))| (a - b).abs() <= TOLERANCE * size;
        self.exact == other.exact && self.floats.iter().zip(&other.floats).all(is_near)
    }

    fn add(&mut self, row: &[Value]) {
        let float = |value: &Value| match *value {
            Value::Float(float) if float.is_finite() => Some(float),
            _ => None,
        };
        let mut hasher = DefaultHasher::new();
        row.iter().for_each(|value| float(value).is_none().then_some(value).hash(&mut hasher));
        let hash = hasher.finish();
        self.exact = self.exact.wrapping_add(hash);
        // Small enough that no sum overflows.
        let weight = (1.0 + hash as f64 / u64::MAX as f64) / 2_f64.powi(64);
        for ((sum, size), value) in self.floats.iter_mut().zip(row) {
            let term = weight * float(value).unwrap_or_default();
            (*sum, *size) = (*sum + term, *size + term.abs());
        }
    }
}
