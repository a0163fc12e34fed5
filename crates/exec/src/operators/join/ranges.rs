//! Indexing a build side by inequalities.
//!
//! Each build value becomes a rank, turned so that every condition reads `rank >= threshold`. A
//! key's rows are sorted by the first rank, which a binary search then settles. A tree of maxima
//! skips the rows that fail the second. So a probe costs a logarithm for each match.

use std::ops::Range;

use thalweg_plan::{Comparison, SortOrder};
use thalweg_vector::{Batch, Int, Vector, simd, with_ints};

use crate::keys::{Comparable, KeyRows, sorted_rows};

pub struct RangeIndex {
    conditions: Vec<Condition>,
    /// A binary tree over the second condition's ranks: the root at 1, the leaves in the last half.
    maxima: Vec<u32>,
    /// Whether each first rank is its own position, as it is in a join without keys.
    is_ranked_by_position: bool,
}

struct Condition {
    probe_column: usize,
    comparison: Comparison,
    /// The build values that are not NULL, ascending.
    sorted: Comparable,
    /// The rank of the row at each position of the key index.
    ranks: Vec<u32>,
}

/// For each condition, the least rank that satisfies it for each probe row.
pub struct Thresholds(Vec<Vec<u32>>);

impl RangeIndex {
    /// Takes conditions as `(probe column, comparison, build column)`, and reorders `key_rows`.
    pub fn new(
        build: &Batch,
        ranges: &[(usize, Comparison, usize)],
        key_rows: &mut KeyRows,
    ) -> Self {
        let condition = |&(probe_column, comparison, column): &(usize, Comparison, usize)| {
            Condition::new(probe_column, comparison, &build.columns[column])
        };
        let mut conditions: Vec<Condition> = ranges.iter().map(condition).collect();
        if let KeyRows::Many { starts, rows } = key_rows {
            for bounds in starts.windows(2) {
                let own = &mut rows[bounds[0] as usize..bounds[1] as usize];
                own.sort_unstable_by_key(|&row| conditions[0].ranks[row as usize]);
            }
        }
        if let KeyRows::One(rows) | KeyRows::Many { rows, .. } = key_rows {
            conditions.iter_mut().for_each(|it| it.ranks = simd::gather(&it.ranks, rows));
        }
        let maxima = conditions.get(1).map_or(Vec::new(), |second| tree_of_maxima(&second.ranks));
        let is_ranked_by_position =
            conditions[0].ranks.iter().zip(0..).all(|(&rank, at)| rank == at);
        RangeIndex { conditions, maxima, is_ranked_by_position }
    }

    pub fn thresholds(&self, probe: &Batch) -> Thresholds {
        Thresholds(
            self.conditions
                .iter()
                .map(|it| it.thresholds(&probe.columns[it.probe_column]))
                .collect(),
        )
    }

    pub fn has_several(&self) -> bool {
        self.conditions.len() > 1
    }

    /// Narrows the positions of each of `rows` to those that satisfy the first condition. The
    /// nearest is then the first.
    pub fn narrow(&self, positions: &mut [Range<u32>], thresholds: &Thresholds, rows: &[u32]) {
        let (ranks, least) = (&self.conditions[0].ranks, simd::gather(&thresholds.0[0], rows));
        let starts = match self.is_ranked_by_position {
            true => positions
                .iter()
                .zip(least)
                .map(|(it, least)| least.clamp(it.start, it.end))
                .collect(),
            false => partition_points(positions.to_vec(), |nth, at| ranks[at] < least[nth]),
        };
        positions.iter_mut().zip(starts).for_each(|(positions, start)| positions.start = start);
    }

    /// Takes from `positions` up to and including the next that satisfies all other conditions.
    pub fn next(
        &self,
        positions: &mut Range<u32>,
        thresholds: &Thresholds,
        row: usize,
    ) -> Option<u32> {
        loop {
            if self.has_several() && positions.start < positions.end {
                positions.start = self.first_at_least(positions.start, thresholds.0[1][row]);
            }
            let position = positions.next()?;
            let mut others = self.conditions.iter().zip(&thresholds.0).skip(2);
            if others.all(|(it, least)| it.ranks[position as usize] >= least[row]) {
                return Some(position);
            }
        }
    }

    pub fn byte_size(&self) -> usize {
        const BYTES_PER_RANK: usize = size_of::<u32>() + size_of::<i128>();
        let ranks: usize = self.conditions.iter().map(|condition| condition.ranks.len()).sum();
        ranks * BYTES_PER_RANK + size_of_val(&*self.maxima)
    }

    /// The first position from `start` whose second rank reaches `least`, or else `u32::MAX`.
    fn first_at_least(&self, start: u32, least: u32) -> u32 {
        let leaves = self.maxima.len() / 2;
        let mut node = leaves + start as usize;
        while self.maxima[node] < least {
            // On to the largest subtree that starts just after this one.
            node += 1;
            if node.is_power_of_two() {
                return u32::MAX;
            }
            node >>= node.trailing_zeros();
        }
        while node < leaves {
            node = 2 * node + usize::from(self.maxima[2 * node] < least);
        }
        (node - leaves) as u32
    }
}

fn tree_of_maxima(values: &[u32]) -> Vec<u32> {
    let leaves = values.len().next_power_of_two();
    let mut tree = vec![0; 2 * leaves];
    tree[leaves..leaves + values.len()].copy_from_slice(values);
    (1..leaves).rev().for_each(|node| tree[node] = tree[2 * node].max(tree[2 * node + 1]));
    tree
}

impl Condition {
    /// The ranks are by row at first.
    fn new(probe_column: usize, comparison: Comparison, build: &Vector) -> Condition {
        let mut order = sorted_rows(&[(build.clone(), SortOrder::default())], build.len());
        order.truncate(build.valid_rows().count());
        let sorted = Comparable::of(&build.take(&order));
        if matches!(comparison, Comparison::Gt | Comparison::GtEq) {
            order.reverse();
        }
        let mut ranks = vec![0; build.len()];
        order.iter().zip(0..).for_each(|(&row, rank)| ranks[row as usize] = rank);
        Condition { probe_column, comparison, sorted, ranks }
    }

    fn thresholds(&self, probe: &Vector) -> Vec<u32> {
        // `probe < build` and `probe >= build` both turn at the first build value above the probe's.
        let counts_equal = matches!(self.comparison, Comparison::Lt | Comparison::GtEq);
        let is_below = |order: std::cmp::Ordering| (order as i8) < i8::from(counts_equal);
        let whole = |len: usize| vec![0..len as u32; probe.len()];
        let (len, counts) = match (&self.sorted, Comparable::of(probe)) {
            (Comparable::Ints(sorted), Comparable::Ints(values)) => {
                let values = values.as_width::<i128>();
                let counts = with_ints!(sorted, sorted => {
                    let is_below = |row: usize, at: usize| is_below(i128::wrap(sorted[at]).cmp(&values[row]));
                    partition_points(whole(sorted.len()), is_below)
                });
                (sorted.len(), counts)
            }
            (Comparable::Bytes(sorted), Comparable::Bytes(values)) => {
                let is_below = |row, at| is_below(sorted.compare(at, &values, row));
                (sorted.len(), partition_points(whole(sorted.len()), is_below))
            }
            _ => unreachable!("both sides of a range have one type"),
        };
        let threshold = |(row, count)| match self.comparison {
            _ if !probe.is_valid(row) => u32::MAX,
            Comparison::Lt | Comparison::LtEq => count,
            _ => len as u32 - count,
        };
        counts.into_iter().enumerate().map(threshold).collect()
    }
}

/// For the `nth` range, its first position at which `is_before(nth, position)` fails. All the
/// searches take each step together, so that their cache misses overlap.
fn partition_points(
    mut ranges: Vec<Range<u32>>,
    is_before: impl Fn(usize, usize) -> bool,
) -> Vec<u32> {
    let longest = ranges.iter().map(Range::len).max().unwrap_or(0);
    for _ in 0..usize::BITS - longest.leading_zeros() {
        for (nth, range) in ranges.iter_mut().enumerate().filter(|(_, it)| it.start < it.end) {
            let middle = range.start.midpoint(range.end);
            let (lower, upper) = (range.start..middle, middle + 1..range.end);
            *range = std::hint::select_unpredictable(is_before(nth, middle as usize), upper, lower);
        }
    }
    ranges.into_iter().map(|range| range.start).collect()
}
