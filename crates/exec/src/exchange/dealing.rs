//! Which worker reads which rows.
//!
//! The choice rests on nothing but a file's path, size and locality and on who the workers are, so
//! that a worker's cache has what it is asked for next time.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::FixedState;
use serde::{Deserialize, Serialize};
use thalweg_plan::Locality;
use thalweg_plan::physical::Share;

use super::{Member, Part};
use crate::CHUNK_ROWS;

/// TUNING: short enough to share a filter's few row groups, and long enough for runs of a key.
const STRIPE_ROWS: i64 = 2 * CHUNK_ROWS as i64;

/// Ranges of ordinals, in order. A worker reads the chunks that start within its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stripes(Vec<Range<i64>>);

/// What one worker is dealt of a table.
#[derive(Clone, Default)]
pub struct Hand {
    pub parts: Vec<usize>,
    pub stripes: Stripes,
}

impl Stripes {
    pub fn overlap(&self, ordinals: Range<i64>) -> bool {
        let next = self.0.get(self.0.partition_point(|stripe| stripe.end <= ordinals.start));
        next.is_some_and(|stripe| stripe.start < ordinals.end)
    }

    pub fn contain(&self, ordinal: i64) -> bool {
        self.overlap(ordinal..ordinal + 1)
    }
}

impl Hand {
    fn add(&mut self, part: &Part, ordinals: Range<i64>) {
        if self.parts.last() != Some(&part.number) {
            self.parts.push(part.number);
        }
        match self.stripes.0.last_mut() {
            Some(last) if last.end == ordinals.start => last.end = ordinals.end,
            _ => self.stripes.0.push(ordinals),
        }
    }
}

/// A hand for each of `members`.
pub fn deal(parts: &[Part], share: Share, members: &[Member]) -> Vec<Hand> {
    let mut hands = vec![Hand::default(); members.len()];
    for part in parts {
        let mut near = nearest(members, &part.locality);
        match share {
            Share::All => hands.iter_mut().for_each(|hand| hand.add(part, part.ordinals.clone())),
            Share::Buckets => {
                hands[near[part.bucket as usize % near.len()]].add(part, part.ordinals.clone());
            }
            Share::Files => {
                // Rendezvous hashing: when a worker leaves, no other's small files move.
                near.sort_by_cached_key(|&worker| {
                    FixedState::default().hash_one((&part.path, &members[worker].address))
                });
                let Range { start, end } = part.ordinals;
                let starts = (start..end).step_by(STRIPE_ROWS as usize);
                for (start, &worker) in starts.zip(near.iter().cycle()) {
                    hands[worker].add(part, start..end.min(start + STRIPE_ROWS));
                }
            }
        }
    }
    hands
}

/// The workers than which none is nearer to a file.
fn nearest(members: &[Member], locality: &Locality) -> Vec<usize> {
    let distance = |worker: usize| locality.distance_to(&members[worker].locality);
    let least = (0..members.len()).map(distance).fold(f64::INFINITY, f64::min);
    (0..members.len()).filter(|&worker| distance(worker) == least).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn members(localities: &[&str]) -> Vec<Member> {
        let member = |(at, place): (usize, &&str)| Member {
            address: format!("worker{at}:7000"),
            locality: place.parse().unwrap(),
        };
        localities.iter().enumerate().map(member).collect()
    }

    fn files(count: usize, rows: i64, locality: &str) -> Vec<Part> {
        let file = |number: usize| Part {
            number,
            path: format!("{number}.parquet"),
            ordinals: number as i64 * rows..(number as i64 + 1) * rows,
            locality: locality.parse().unwrap(),
            bucket: number as u32 % 4,
        };
        (0..count).map(file).collect()
    }

    #[test]
    fn each_row_has_one_reader() {
        for (count, rows) in [(50, 1000), (3, 5 * STRIPE_ROWS + 1), (1, STRIPE_ROWS)] {
            for share in [Share::Files, Share::Buckets] {
                let hands = deal(&files(count, rows, ""), share, &members(&["", "", ""]));
                for ordinal in (0..count as i64 * rows).step_by(499) {
                    let readers: Vec<_> =
                        hands.iter().filter(|it| it.stripes.contain(ordinal)).collect();
                    assert_eq!(readers.len(), 1);
                    assert!(readers[0].parts.contains(&((ordinal / rows) as usize)));
                }
            }
        }
    }

    #[test]
    fn only_the_files_of_a_worker_that_leaves_move() {
        let (parts, all) = (files(60, 1000, ""), members(&["", "", ""]));
        let [before, after] = [&all[..], &all[..2]].map(|it| deal(&parts, Share::Files, it));
        for (before, after) in before.iter().zip(&after) {
            assert!(!before.parts.is_empty());
            assert!(before.parts.iter().all(|part| after.parts.contains(part)));
        }
    }

    #[test]
    fn a_file_goes_to_the_nearest_workers() {
        let all = members(&["region=us", "region=eu,zone=a", "", "region=eu,zone=b"]);
        let readers = |place| {
            let hands = deal(&files(40, 1000, place), Share::Files, &all);
            hands.iter().map(|hand| !hand.parts.is_empty()).collect::<Vec<_>>()
        };
        assert_eq!(readers("region=eu"), [false, true, false, true]);
        assert_eq!(readers("region=eu,zone=b"), [false, false, false, true]);
        assert_eq!(readers(""), [true; 4]);
    }
}
