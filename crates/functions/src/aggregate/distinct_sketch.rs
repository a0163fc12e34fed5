//! Estimating the number of distinct values, with HyperLogLog.

use thalweg_plan::Result;
use thalweg_vector::{Mask, Vector, ops};

use super::{mergeable, scatter};
use crate::registry::functions;
use crate::rows::each_of;
use crate::{Accumulator, Groups};

functions! { Aggregate:
    /// The number of distinct values: exact up to a hundred, and typically within 2% beyond.
    "approx_count_distinct": "ANY -> BIGINT", zero_when_empty, ignores_duplicates
        => |_| mergeable(Sketches::default);
}

const REGISTER_BITS: u32 = 12;
const REGISTERS: usize = 1 << REGISTER_BITS;
/// A sketch holds up to this many hashes as they are, so that small groups stay small.
const MOST_HASHES: usize = 128;

/// [`REGISTERS`] bytes, or fewer that are hashes of eight bytes each.
#[derive(Clone, Default)]
struct Sketch(Vec<u8>);

impl Sketch {
    #[inline]
    fn add(&mut self, hash: u64) {
        if self.0.len() == REGISTERS {
            let register = &mut self.0[hash as usize % REGISTERS];
            *register = (*register).max((hash | 1 << REGISTER_BITS >> 1).leading_zeros() as u8 + 1);
        } else if !self.0.as_chunks().0.contains(&hash.to_le_bytes()) {
            self.0.extend(hash.to_le_bytes());
            if self.0.len() > MOST_HASHES * size_of::<u64>() {
                self.merge(&[0; REGISTERS]);
            }
        }
    }

    fn merge(&mut self, other: &[u8]) {
        if other.len() < REGISTERS {
            other.as_chunks().0.iter().for_each(|&hash| self.add(u64::from_le_bytes(hash)));
        } else if self.0.len() < REGISTERS {
            let hashes = std::mem::replace(&mut self.0, other.to_vec());
            self.merge(&hashes);
        } else {
            self.0.iter_mut().zip(other).for_each(|(own, &other)| *own = other.max(*own));
        }
    }

    fn estimate(&self) -> i64 {
        if self.0.len() < REGISTERS {
            return (self.0.len() / size_of::<u64>()) as i64;
        }
        let size = REGISTERS as f64;
        let harmonic: f64 = self.0.iter().map(|&rank| 1.0 / (1_u64 << rank) as f64).sum();
        let estimate = 0.7213 / (1.0 + 1.079 / size) * size * size / harmonic;
        // While many registers are empty, their share is the better guide.
        let empty = self.0.iter().filter(|&&rank| rank == 0).count() as f64;
        (if estimate <= 3.0 * size && empty > 0.0 { size * (size / empty).ln() } else { estimate })
            .round() as i64
    }
}

#[derive(Default)]
struct Sketches {
    sketches: Vec<Sketch>,
    bytes: usize,
}

impl Sketches {
    #[inline]
    fn change(&mut self, group: usize, change: impl FnOnce(&mut Sketch)) {
        let sketch = &mut self.sketches[group];
        let before = sketch.0.len();
        change(sketch);
        self.bytes += sketch.0.len() - before;
    }
}

impl Accumulator for Sketches {
    fn update(&mut self, groups: Groups, arguments: &[Vector]) -> Result<()> {
        self.sketches.resize(groups.count, Sketch::default());
        let (hashes, validity) = (ops::hash(&arguments[0]), arguments[0].validity());
        scatter(groups.ids, &hashes, validity, |group, hash| self.change(group, |it| it.add(hash)));
        Ok(())
    }

    fn finish(self: Box<Self>, count: usize) -> Result<Vector> {
        each_of(Mask::filled(count, true), |group| {
            Ok(self.sketches.get(group).map_or(0, Sketch::estimate))
        })
    }

    fn into_state(self: Box<Self>, count: usize) -> Result<Vec<Vector>> {
        let bytes = |group: usize| Ok(self.sketches.get(group).map_or(&[][..], |sketch| &sketch.0));
        Ok(vec![each_of(Mask::filled(count, true), bytes)?])
    }

    fn merge(&mut self, groups: Groups, state: &[Vector]) -> Result<()> {
        self.sketches.resize(groups.count, Sketch::default());
        for (&group, other) in groups.ids.iter().zip(state[0].strings().iter()) {
            self.change(group as usize, |sketch| sketch.merge(other));
        }
        Ok(())
    }

    fn byte_size(&self) -> usize {
        self.bytes + self.sketches.capacity() * size_of::<Sketch>()
    }
}
