//! The functions that depend only on a row's place in its partition.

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

    pub fn evaluate(self, all: &Partitions, arguments: &[Vector]) -> Result<Vector> {
        let Partitions { partitions, peers, .. } = all;
        let from_one = |before: &dyn Fn(u32, u32) -> u32| {
            let numbers = all.map(|row| i64::from(before(row, partitions.of(row).start)) + 1);
            Vector::from(Ints::narrowed(numbers))
        };
        let share = |row: u32, end: u32, left_out: u32| {
            let partition = partitions.of(row);
            f64::from(end - partition.start) / f64::from((partition.len() as u32 - left_out).max(1))
        };
        Ok(match self {
            Ranking::RowNumber => from_one(&|row, first| row - first),
            Ranking::Rank => from_one(&|row, first| peers.of(row).start - first),
            Ranking::DenseRank => {
                from_one(&|row, first| peers.numbers[row as usize] - peers.numbers[first as usize])
            }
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
        let partition = all.partitions.of(row);
        let (rows, place) = (partition.len() as i64, i64::from(row - partition.start));
        let count = counts.get(row as usize).min(rows.into()) as i64;
        let (size, larger) = (rows / count, rows % count);
        1 + if place < larger * (size + 1) { place / (size + 1) } else { (place - larger) / size }
    });
    Ok(Vector::from(Ints::narrowed(tiles)).with_validity(Some(&validity)))
}
