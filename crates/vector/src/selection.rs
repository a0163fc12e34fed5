//! A mask that is about to be applied to several vectors.

use std::cell::OnceCell;

use bytemuck::Pod;

use crate::{Mask, simd};

/// The rows to keep, as bits and, once anything needs them so, as positions.
#[derive(Debug)]
pub struct Selection {
    mask: Mask,
    count: usize,
    rows: OnceCell<Vec<u32>>,
}

impl Selection {
    pub fn new(mask: Mask) -> Selection {
        Selection { count: mask.count(), mask, rows: OnceCell::new() }
    }

    pub fn mask(&self) -> &Mask {
        &self.mask
    }

    pub fn into_mask(self) -> Mask {
        self.mask
    }

    /// The number of rows that are kept.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn keeps_all(&self) -> bool {
        self.count == self.mask.len()
    }

    pub fn rows(&self) -> &[u32] {
        self.rows.get_or_init(|| self.mask.rows())
    }

    /// The values that are kept.
    pub fn apply<T: Pod>(&self, values: &[T]) -> Vec<T> {
        // TUNING: with under one survivor in every few cache lines, it pays not to read them all.
        let is_dense = self.count * 192 >= size_of_val(values);
        let compressed = is_dense.then(|| simd::compress(values, &self.mask)).flatten();
        compressed.unwrap_or_else(|| simd::gather(values, self.rows()))
    }
}
