//! Indexing a build side by inequalities.
//!
//! Each build value becomes a rank, turned so that every condition reads `rank >= threshold`. A
//! key's rows are sorted by the first rank, which a binary search then settles. A tree of maxima
//! skips the rows that fail the second. So a probe costs a logarithm for each match.

use std::ops::Range;

use thalweg_plan::{Comparison, SortOrder};
use thalweg_vector::{Batch, Strings, Vector, simd, view_bytes};

use crate::keys::{KeyRows, comparable_bytes, ordinals, sorted_rows};

pub struct RangeIndex {
    conditions: Vec<Condition>,
    /// A binary tree over the second condition's ranks: the root at 1, the leaves in the last half.
    maxima: Vec<u32>,
}

struct Condition {
    probe_column: usize,
    comparison: Comparison,
    /// The build values that are not NULL, ascending.
    sorted: Comparable,
    /// The rank of the row at each position of the key index.
    ranks: Vec<u32>,
}

enum Comparable {
    Ints(Vec<i128>),
    Bytes(Strings),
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
        RangeIndex { conditions, maxima }
    }

    pub fn thresholds(&self, probe: &Batch) -> Thresholds {
        Thresholds(
            self.conditions
                .iter()
                .map(|it| it.thresholds(&probe.columns[it.probe_column]))
                .collect(),
        )
    }

    /// Those of one key's positions that satisfy the first condition, the nearest first.
    pub fn narrow(&self, positions: Range<u32>, thresholds: &Thresholds, row: usize) -> Range<u32> {
        let ranks = &self.conditions[0].ranks[positions.start as usize..positions.end as usize];
        let too_low = ranks.partition_point(|&rank| rank < thresholds.0[0][row]);
        positions.start + too_low as u32..positions.end
    }

    /// Takes from `positions` up to and including the next that satisfies all other conditions.
    pub fn next(
        &self,
        positions: &mut Range<u32>,
        thresholds: &Thresholds,
        row: usize,
    ) -> Option<u32> {
        loop {
            if self.conditions.len() > 1 && positions.start < positions.end {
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
        let is_below = |order: std::cmp::Ordering| order.is_lt() || (counts_equal && order.is_eq());
        let (len, counts): (usize, Vec<usize>) = match (&self.sorted, Comparable::of(probe)) {
            (Comparable::Ints(sorted), Comparable::Ints(values)) => {
                let count = |value| sorted.partition_point(|it| is_below(it.cmp(value)));
                (sorted.len(), values.iter().map(count).collect())
            }
            (Comparable::Bytes(sorted), Comparable::Bytes(values)) => {
                let (views, buffers) = (sorted.views(), sorted.buffers());
                let count = |value| {
                    views.partition_point(|it| is_below(view_bytes(it, buffers).cmp(value)))
                };
                (sorted.len(), values.iter().map(count).collect())
            }
            _ => unreachable!("both sides of a range have one type"),
        };
        let threshold = |(row, count): (usize, usize)| match self.comparison {
            _ if !probe.is_valid(row) => u32::MAX,
            Comparison::Lt | Comparison::LtEq => count as u32,
            _ => (len - count) as u32,
        };
        counts.into_iter().enumerate().map(threshold).collect()
    }
}

impl Comparable {
    fn of(values: &Vector) -> Comparable {
        match ordinals(values) {
            Some(ordinals) => Comparable::Ints(ordinals.ints().as_width().into_owned()),
            None => Comparable::Bytes(comparable_bytes(values)),
        }
    }
}
