//! The nth least value of any frame, at a logarithmic cost: what moving quantiles are made of.

use std::ops::Range;

use thalweg_functions::SortedGroups;
use thalweg_plan::SortOrder;
use thalweg_vector::{Mask, Selection, Vector, simd};

use super::frames::Frames;
use crate::keys::sorted_rows;

/// A wavelet matrix over each row's rank. Every level splits the rows by one more bit of it,
/// highest first, and a range of rows is followed down by counting the bits before its ends.
pub struct OrderStatistics {
    /// The row of each rank. NULLs come last, so no rank below a frame's count reaches one.
    order: Vec<u32>,
    levels: Vec<Counts>,
    valid: Counts,
}

/// How many bits of a mask are set before each position.
struct Counts {
    /// Each word, with the count before it.
    words: Vec<(u64, u32)>,
    total: u32,
}

impl OrderStatistics {
    pub fn new(values: &Vector) -> OrderStatistics {
        let order = sorted_rows(&[(values.clone(), SortOrder::default())], values.len());
        let mut ranks = vec![0_u32; order.len()];
        order.iter().zip(0..).for_each(|(&row, rank)| ranks[row as usize] = rank);
        let split = |bit: u32| {
            let lower = simd::test(&ranks, |rank| rank >> bit & 1 == 0);
            let halves = [lower.clone(), !lower.clone()].map(|it| Selection::new(it).apply(&ranks));
            ranks = halves.concat();
            Counts::new(&lower)
        };
        let levels = (0..=order.len().max(1).ilog2()).rev().map(split).collect();
        OrderStatistics { order, levels, valid: Counts::new(&values.valid_rows()) }
    }

    /// The frames of `rows` as groups.
    pub fn of<'a>(&'a self, frames: &'a Frames, rows: &'a [u32]) -> impl SortedGroups + 'a {
        SortedFrames { statistics: self, frames, rows }
    }

    fn nth(&self, mut pieces: [Range<u32>; 3], mut n: u32) -> u32 {
        let mut rank = 0;
        for lower in &self.levels {
            let lower_pieces = pieces.clone().map(|piece| lower.within(piece));
            let count: u32 = lower_pieces.iter().map(|piece| piece.len() as u32).sum();
            let is_upper = n >= count;
            for (piece, below) in pieces.iter_mut().zip(lower_pieces) {
                let above =
                    lower.total + piece.start - below.start..lower.total + piece.end - below.end;
                *piece = if is_upper { above } else { below };
            }
            n -= if is_upper { count } else { 0 };
            rank = 2 * rank + usize::from(is_upper);
        }
        self.order[rank]
    }
}

impl Counts {
    fn new(mask: &Mask) -> Counts {
        let mut total = 0;
        let counted = |&word: &u64| {
            total += word.count_ones();
            (word, total - word.count_ones())
        };
        Counts { words: mask.words().iter().chain([&0]).map(counted).collect(), total }
    }

    /// The set bits of `rows`, as a range among all set bits.
    #[inline(always)]
    fn within(&self, rows: Range<u32>) -> Range<u32> {
        let before = |row: u32| {
            let (word, before) = self.words[row as usize / 64];
            before + (word & ((1 << (row % 64)) - 1)).count_ones()
        };
        if rows.is_empty() { 0..0 } else { before(rows.start)..before(rows.end) }
    }
}

struct SortedFrames<'a> {
    statistics: &'a OrderStatistics,
    frames: &'a Frames<'a>,
    rows: &'a [u32],
}

impl SortedGroups for SortedFrames<'_> {
    fn sizes(&self) -> Vec<u32> {
        let valid = |piece| self.statistics.valid.within(piece).len() as u32;
        self.rows.iter().map(|&row| self.frames.of(row).map(valid).iter().sum()).collect()
    }

    fn nth(&mut self, group: usize, n: usize) -> u32 {
        self.statistics.nth(self.frames.of(self.rows[group]), n as u32)
    }
}
