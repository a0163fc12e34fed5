//! The functions that depend only on a row's place in its partition.

use std::ops::Range;

use thalweg_plan::{Result, bail};
use thalweg_vector::{Ints, Vector};

use super::partitions::Partitions;

#[derive(Clone, Copy)]
pub enum Ranking {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumulativeDistribution,
    Tile,
}

impl Ranking {
    pub fn named(name: &str) -> Option<Ranking> {
        Some(match name {
            "row_number" => Ranking::RowNumber,
            "rank" => Ranking::Rank,
            "dense_rank" => Ranking::DenseRank,
            "percent_rank" => Ranking::PercentRank,
            "cume_dist" => Ranking::CumulativeDistribution,
            "ntile" => Ranking::Tile,
            _ => return None,
        })
    }

    /// Whether the result for one of `rows` rests on peers that are not here.
    pub fn lacks_rows(self, all: &Partitions, rows: Range<u32>) -> bool {
        match self {
            Ranking::Rank | Ranking::PercentRank => all.is_cut_at(all.peers.of(rows.start).start),
            Ranking::CumulativeDistribution => all.is_cut_at(all.peers.of(rows.end - 1).end),
            Ranking::RowNumber | Ranking::DenseRank | Ranking::Tile => false,
        }
    }

    pub fn evaluate(self, all: &Partitions, arguments: &[Vector]) -> Result<Vector> {
        let Partitions { partitions, peers, .. } = all;
        let from_one = |before: &dyn Fn(u32) -> i64| {
            Vector::from(Ints::narrowed(all.map(|row| before(row) + 1)))
        };
        let share = |row: u32, end: u32, left_out: i64| {
            all.place(row, end) as f64 / (all.size(row) - left_out).max(1) as f64
        };
        Ok(match self {
            Ranking::RowNumber => from_one(&|row| all.place(row, row)),
            Ranking::Rank => from_one(&|row| all.place(row, peers.of(row).start)),
            Ranking::DenseRank => from_one(&|row| {
                let first = peers.numbers[partitions.of(row).start as usize];
                all.beyond.peers_before + i64::from(peers.numbers[row as usize] - first)
            }),
            Ranking::PercentRank => all.map(|row| share(row, peers.of(row).start, 1)).into(),
            Ranking::CumulativeDistribution => {
                all.map(|row| share(row, peers.of(row).end, 0)).into()
            }
            Ranking::Tile => tiles(all, &arguments[0])?,
        })
    }
}

/// The first tiles each take one of the rows that are left over.
fn tiles(all: &Partitions, counts: &Vector) -> Result<Vector> {
    let (validity, counts) = (counts.valid_rows(), counts.ints());
    let counts = counts.or_else(&validity, 1);
    if counts.measure().min < 1 {
        bail!(InvalidInput, "the argument of ntile must be greater than zero");
    }
    let tiles = all.map(|row| {
        let (rows, place) = (all.size(row), all.place(row, row));
        let count = counts.get(row as usize).min(rows.into()) as i64;
        let (size, larger) = (rows / count, rows % count);
        1 + if place < larger * (size + 1) { place / (size + 1) } else { (place - larger) / size }
    });
    Ok(Vector::from(Ints::narrowed(tiles)).with_validity(Some(&validity)))
}
