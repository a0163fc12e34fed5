//! From the number of a key to the rows that have it.

use std::ops::Range;

use thalweg_vector::{BATCH_ROWS, Selection, simd};

use crate::executor::{parallel_map, parallelism};

/// Which rows each key number stands for.
pub enum KeyRows {
    /// The row of the same number.
    Same,
    One(Vec<u32>),
    /// Those at `starts[number]..starts[number + 1]`.
    Many {
        starts: Vec<u32>,
        rows: Vec<u32>,
    },
}

impl KeyRows {
    /// From the key number of each of `rows`. A key's rows stay in order.
    pub fn new(numbers: &[u32], number_count: usize, is_unique: bool, rows: &[u32]) -> KeyRows {
        // Each thread takes a range of numbers, and so a stretch of both arrays.
        let stride = number_count.div_ceil(parallelism()).max(1);
        let firsts = (0..number_count).step_by(stride).map(|first| first as u32);
        let shares = parallel_map(firsts, |first| {
            (first, simd::test(numbers, |number| number.wrapping_sub(first) < stride as u32))
        });
        let mut grouped = vec![0; rows.len()];
        let mut starts = vec![0; if is_unique { 0 } else { number_count + 1 }];
        let (mut rest, mut ranges, mut base) = (&mut grouped[..], starts.chunks_mut(stride), 0);
        let tasks = shares.into_iter().map(|(first, own)| {
            let stretch = rest.split_off_mut(..own.count()).unwrap_or_default();
            base += stretch.len() as u32;
            (first, own, base - stretch.len() as u32, stretch, ranges.next())
        });
        parallel_map(tasks, |(first, own, base, stretch, starts)| {
            let visit = |visit: &mut dyn FnMut(&[u32], &[u32])| {
                for start in (0..numbers.len()).step_by(BATCH_ROWS).rev() {
                    let part = start..numbers.len().min(start + BATCH_ROWS);
                    let own = Selection::new(own.slice(part.clone()));
                    let numbers = simd::map(&own.apply(&numbers[part.clone()]), |it| it - first);
                    visit(&numbers, &own.apply(&rows[part]));
                }
            };
            let Some(starts) = starts else {
                return visit(&mut |numbers, rows| simd::scatter(stretch, numbers, rows));
            };
            visit(&mut |numbers, _| numbers.iter().for_each(|&it| starts[it as usize] += 1));
            // Each is its number's end at first, and falls to its start as rows go in, last first.
            starts.iter_mut().fold(base, |before, start| {
                *start += before;
                *start
            });
            visit(&mut |numbers, rows| {
                let mut places = numbers.to_vec();
                for place in places.iter_mut().rev() {
                    starts[*place as usize] -= 1;
                    *place = starts[*place as usize] - base;
                }
                simd::scatter(stretch, &places, rows);
            });
        });
        let Some(end) = starts.last_mut() else { return KeyRows::One(grouped) };
        *end = rows.len() as u32;
        KeyRows::Many { starts, rows: grouped }
    }

    /// Where the rows of a key number are.
    #[inline(always)]
    pub fn positions(&self, number: u32) -> Range<u32> {
        match self {
            KeyRows::Many { starts, .. } => starts[number as usize]..starts[number as usize + 1],
            KeyRows::Same | KeyRows::One(_) => number..number + 1,
        }
    }

    #[inline(always)]
    pub fn row(&self, position: u32) -> u32 {
        match self {
            KeyRows::Same => position,
            KeyRows::One(rows) | KeyRows::Many { rows, .. } => rows[position as usize],
        }
    }

    /// The row at each of `positions`.
    pub fn rows_at(&self, positions: Vec<u32>) -> Vec<u32> {
        match self {
            KeyRows::Same => positions,
            KeyRows::One(rows) | KeyRows::Many { rows, .. } => simd::gather(rows, &positions),
        }
    }
}
