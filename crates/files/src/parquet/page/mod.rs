//! The parts of a page, and how each is decoded.

pub(super) mod compression;
pub(super) mod header;
pub(super) mod hybrid;
pub(super) mod plain;
pub(super) mod slots;
mod snappy;

use std::ops::Range;

use thalweg_vector::Vector;

/// Which of a page's values to decode. NULLs have no value, and so no position.
#[derive(Clone, Debug)]
pub(super) enum Pick {
    Range(Range<usize>),
    Positions(Vec<u32>),
}

impl Pick {
    pub fn len(&self) -> usize {
        match self {
            Pick::Range(range) => range.len(),
            Pick::Positions(positions) => positions.len(),
        }
    }

    pub fn of(&self, values: &Vector) -> Vector {
        match self {
            Pick::Range(range) if range.len() == values.len() => values.clone(),
            // A slice would keep all the values alive, and the cache would not count them.
            Pick::Range(range) => {
                values.take(&Vec::from_iter(range.start as u32..range.end as u32))
            }
            Pick::Positions(positions) => values.take(positions),
        }
    }
}
