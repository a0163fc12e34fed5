//! Combining the bits of integers.

use thalweg_plan::Result;
use thalweg_vector::{Mask, Vector};

use super::{mergeable, scatter};
use crate::registry::functions;
use crate::rows::each_of;
use crate::{Accumulator, AggregateKernel, Groups};

functions! { Aggregate:
    /// The bits that are set in every value.
    "bit_and": "INTEGRAL -> INTEGRAL", ignores_duplicates => |_| bitwise(|a, b| a & b);
    /// The bits that are set in any value.
    "bit_or": "INTEGRAL -> INTEGRAL", ignores_duplicates => |_| bitwise(|a, b| a | b);
    /// The bits that are set in an odd number of values.
    "bit_xor": "INTEGRAL -> INTEGRAL" => |_| bitwise(|a, b| a ^ b);
}

fn bitwise(
    combine: impl Fn(i128, i128) -> i128 + Copy + Send + Sync + 'static,
) -> Result<AggregateKernel> {
    mergeable(move || Bits { states: Vec::new(), combine })
}

struct Bits<F> {
    states: Vec<Option<i128>>,
    combine: F,
}

impl<F: Fn(i128, i128) -> i128 + Send> Accumulator for Bits<F> {
    fn update(&mut self, groups: Groups, arguments: &[Vector]) -> Result<()> {
        self.states.resize(groups.count, None);
        scatter(
            groups.ids,
            &arguments[0].ints().as_width(),
            arguments[0].validity(),
            |group, int| {
                self.states[group] =
                    Some(self.states[group].map_or(int, |bits| (self.combine)(bits, int)));
            },
        );
        Ok(())
    }

    fn finish(self: Box<Self>, count: usize) -> Result<Vector> {
        each_of(Mask::filled(count, true), |group| Ok(self.states.get(group).copied().flatten()))
    }

    fn into_state(self: Box<Self>, count: usize) -> Result<Vec<Vector>> {
        Ok(vec![self.finish(count)?])
    }

    fn merge(&mut self, groups: Groups, state: &[Vector]) -> Result<()> {
        self.update(groups, state)
    }

    fn byte_size(&self) -> usize {
        self.states.capacity() * size_of::<Option<i128>>()
    }
}
