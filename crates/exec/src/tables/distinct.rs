//! Estimating the number of distinct values from a sample, or from all rows in little memory.

use thalweg_plan::Value;
use thalweg_vector::{Vector, ops};

use super::drawing::STRETCH_ROWS;

/// The hash of each row. One with a NULL repeats the hash before it, or it would split a run of
/// equal values into two, which would pass for a value that recurs.
pub fn hash_values(columns: &[Vector]) -> Vec<u64> {
    let mut hashes = ops::hash_rows(columns);
    for row in 1..hashes.len() {
        if !columns.iter().all(|column| column.is_valid(row)) {
            hashes[row] = hashes[row - 1];
        }
    }
    hashes
}

/// The few values that fill most of a sample, with their shares of it, the largest first.
pub fn most_frequent(sample: &Vector) -> Vec<(Value, f64)> {
    /// TUNING: each is compared with every row that is shuffled.
    const MOST_VALUES: usize = 16;
    let mut rows: Vec<(u64, usize)> = ops::hash(sample).into_iter().zip(0..).collect();
    rows.sort_unstable();
    let mut runs: Vec<_> = rows.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() > 1).collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
    let share =
        |run: &[(u64, usize)]| (sample.value(run[0].1), run.len() as f64 / rows.len() as f64);
    runs.into_iter().take(MOST_VALUES).map(share).collect()
}

/// Estimates for a table of `rows` rows, from the hashes of a sample's.
///
/// Equal neighbours say nothing about how often a value recurs elsewhere, so the unit of counting
/// is a run of them.
pub fn estimate_distinct(hashes: &[u64], rows: f64) -> f64 {
    let stretches = || hashes.chunks(STRETCH_ROWS);
    let mut runs: Vec<u64> =
        stretches().flat_map(|stretch| stretch.chunk_by(u64::eq).map(|run| run[0])).collect();
    let changes = (runs.len() - stretches().len()) as f64;
    let neighbours = (hashes.len() - stretches().len()).max(1) as f64;
    let all_runs = (rows * changes / neighbours).max(1.0);
    runs.dedup();
    let [seen, once, twice] = frequencies(&runs);
    if hashes.len() as f64 >= rows {
        return seen;
    }
    // Chao's estimator for sampling without replacement: the rare values hint at the unseen ones.
    let share = (runs.len() as f64 / all_runs).min(0.999);
    let unseen = once * once / (2.0 * twice + once * share / (1.0 - share)).max(1.0 / rows);
    (seen + unseen).min(all_runs.max(seen))
}

/// How many of `hashes` are distinct, how many occur once, and how many twice. A small table, in
/// which a hash is its own address, takes a fraction of the time of a sort.
fn frequencies(hashes: &[u64]) -> [f64; 3] {
    let last = (2 * hashes.len()).next_power_of_two() - 1;
    let (mut tags, mut counts) = (vec![0_u32; last + 1], vec![0_u8; last + 1]);
    for hash in hashes.iter().map(|&hash| ops::hash_word(hash)) {
        let (tag, mut slot) = ((hash >> 32) as u32, hash as usize & last);
        while counts[slot] > 0 && tags[slot] != tag {
            slot = (slot + 1) & last;
        }
        (tags[slot], counts[slot]) = (tag, counts[slot].saturating_add(1));
    }
    let slots_with = |count| counts.iter().filter(|&&own| own == count).count();
    [counts.len() - slots_with(0), slots_with(1), slots_with(2)].map(|slots| slots as f64)
}

/// A HyperLogLog sketch, whose count is typically off by 0.8%.
pub struct Sketch {
    /// For each class of hashes, one more than the most leading zeros that any has had.
    registers: Vec<u8>,
}

impl Sketch {
    const CLASS_BITS: u32 = 14;

    pub fn new() -> Sketch {
        Sketch { registers: vec![0; 1 << Sketch::CLASS_BITS] }
    }

    /// Adds the rows of `columns` that have no NULL.
    pub fn add(&mut self, columns: &[Vector]) {
        let hashes = ops::hash_rows(columns);
        let mut add = |hash: u64| {
            // Combined hashes are not mixed well enough for all their bits to count.
            let hash = ops::hash_word(!hash);
            let register = &mut self.registers[hash as usize % (1 << Sketch::CLASS_BITS)];
            *register = (*register).max(hash.leading_zeros() as u8 + 1);
        };
        match ops::joint_validity(columns) {
            Some(valid) => valid.for_each(|row| add(hashes[row])),
            None => hashes.into_iter().for_each(add),
        }
    }

    pub fn merge(&mut self, other: &Sketch) {
        self.registers.iter_mut().zip(&other.registers).for_each(|(own, it)| *own = *it.max(own));
    }

    pub fn count(&self) -> f64 {
        let classes = self.registers.len() as f64;
        let empty = self.registers.iter().filter(|&&register| register == 0).count() as f64;
        // While many classes are empty, their number is the better guide.
        if empty > classes / 20.0 {
            return (classes * (classes / empty).ln()).round();
        }
        let sum: f64 = self.registers.iter().map(|&it| 0.5_f64.powi(it.into())).sum();
        (classes * classes / (2.0 * std::f64::consts::LN_2 * sum)).round()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn estimate(rows: u64, value_at: impl Fn(u64) -> u64) -> f64 {
        let stretch = |nth: u64| nth * rows / 1024..nth * rows / 1024 + STRETCH_ROWS as u64;
        estimate_distinct(
            &(0..1024).flat_map(stretch).map(value_at).collect::<Vec<_>>(),
            rows as f64,
        )
    }

    #[test]
    fn a_sketch_counts_within_three_percent_however_its_rows_are_split() {
        for count in [1, 30, 5_000, 45_000, 60_000, 400_000] {
            let (mut sketch, mut other) = (Sketch::new(), Sketch::new());
            sketch.add(&[thalweg_vector::Ints::sequence(0, count).into()]);
            other.add(&[thalweg_vector::Ints::sequence(0, count / 2).into()]);
            sketch.merge(&other);
            assert!((sketch.count() / count as f64 - 1.0).abs() < 0.03, "{count}");
        }
    }

    #[test]
    fn estimates_are_near_for_unique_clustered_and_shuffled_values() {
        let shuffled = |values: u64| move |row| thalweg_vector::ops::hash_word(row) % values;
        let cases = [
            (estimate(10_000_000, |row| row), 10_000_000.0),
            (estimate(10_000_000, |row| row / 4), 2_500_000.0),
            (estimate(10_000_000, shuffled(200_000)), 200_000.0),
            (estimate(10_000_000, shuffled(50)), 50.0),
            (estimate(10_000_000, |_| 7), 1.0),
        ];
        for (estimate, truth) in cases {
            assert!((0.75..1.33).contains(&(estimate / truth)), "{estimate} for {truth}");
        }
    }
}
