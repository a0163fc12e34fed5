//! Reductions over the rows that a mask holds.

use thalweg_vector::{Mask, vectorized};

/// How many running results are kept apart, so that the steps do not wait for one another.
pub const LANES: usize = 32;

vectorized! {
    /// Folds the chosen values into [`LANES`] results, each of which takes one value of every
    /// `LANES`. `neutral` must leave a result as it is.
    pub fn fold<T: Copy, F: Fn(T, T) -> T>(
        values: &[T],
        rows: &Mask,
        neutral: T,
        f: F,
    ) -> [T; LANES] {
        let mut lanes = [neutral; LANES];
        let bits_of = |block: usize| (rows.words()[block / 2] >> (block % 2 * LANES)) as u32;
        let (blocks, rest) = values.as_chunks::<LANES>();
        for (number, block) in blocks.iter().enumerate() {
            let bits = bits_of(number);
            for lane in 0..LANES {
                let value = block[lane];
                lanes[lane] = f(lanes[lane], if bits & (1 << lane) != 0 { value } else { neutral });
            }
        }
        // Indexing by a variable would keep the lanes out of registers in the loop above.
        let mut results = lanes;
        for (lane, &value) in rest.iter().enumerate() {
            if bits_of(blocks.len()) & (1 << lane) != 0 {
                results[lane] = f(results[lane], value);
            }
        }
        results
    }
}
