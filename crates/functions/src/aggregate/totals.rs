//! Running totals for many groups, each of which is NULL until it has had a value.

use thalweg_plan::{Result, error};
use thalweg_vector::{IntRange, Ints, Mask, Vector, Width, simd};

use super::masked::{self, LANES};
use super::{scatter, valid_among};
use crate::Groups;
use crate::rows::each_of;

pub enum Totals {
    /// Each state is twice the total, plus one once there has been a value, so that one write
    /// records both.
    Narrow {
        states: Vec<i64>,
        /// No total's magnitude exceeds this.
        bound: u128,
        rows_since_measured: usize,
    },
    Wide(Vec<Option<i128>>),
    /// A state is minus zero until it has had a value, and never after.
    Floats(Vec<f64>),
}

/// The magnitude that a narrow total must stay under.
const NARROW_LIMIT: u128 = 1 << 62;

impl Totals {
    pub fn new(is_float: bool) -> Totals {
        match is_float {
            true => Totals::Floats(Vec::new()),
            false => Totals::Narrow { states: Vec::new(), bound: 0, rows_since_measured: 0 },
        }
    }

    pub fn add(&mut self, groups: Groups, vector: &Vector) -> Result<()> {
        self.resize(groups.count);
        if let Totals::Floats(states) = self {
            add_floats(states, groups, &vector.floats(), vector.validity());
            return Ok(());
        }
        let ints = vector.ints();
        let growth = ints.range().magnitude().saturating_mul(ints.len() as u128);
        self.make_room(growth, ints.len());
        match (groups.masks, self) {
            (Some(masks), totals) if growth < NARROW_LIMIT => {
                let sums = masked_sums(&ints, masks, vector.validity());
                let mut sums = sums.into_iter().enumerate();
                sums.try_for_each(|(group, sum)| {
                    sum.map_or(Ok(()), |sum| totals.add_one(group, sum.into()))
                })
            }
            (_, Totals::Narrow { states, .. }) => {
                add_narrow(states, groups.ids, &ints, vector.validity());
                Ok(())
            }
            (_, totals) => {
                let mut outcome = Ok(());
                scatter(groups.ids, &ints.as_width::<i128>(), vector.validity(), |group, int| {
                    if let Err(error) = totals.add_one(group, int) {
                        outcome = Err(error);
                    }
                });
                outcome
            }
        }
    }

    pub fn into_vector(mut self, count: usize) -> Result<Vector> {
        self.resize(count);
        Ok(match self {
            Totals::Narrow { mut states, .. } => {
                let seen = simd::test(&states, |state| state & 1 == 1);
                states.iter_mut().for_each(|state| *state >>= 1);
                Vector::from(Ints::narrowed(states)).with_validity(Some(&seen))
            }
            Totals::Wide(states) => each_of(Mask::filled(count, true), |group| Ok(states[group]))?,
            Totals::Floats(states) => {
                let seen = simd::test(&states, |state| state.to_bits() != (-0.0_f64).to_bits());
                Vector::from(states).with_validity(Some(&seen))
            }
        })
    }

    pub fn byte_size(&self) -> usize {
        match self {
            Totals::Narrow { states, .. } => states.capacity() * size_of::<i64>(),
            Totals::Wide(states) => states.capacity() * size_of::<Option<i128>>(),
            Totals::Floats(states) => states.capacity() * size_of::<f64>(),
        }
    }

    fn resize(&mut self, count: usize) {
        match self {
            Totals::Narrow { states, .. } => states.resize(count, 0),
            Totals::Wide(states) => states.resize(count, None),
            Totals::Floats(states) => states.resize(count, -0.0),
        }
    }

    /// Widens the states unless each of them can grow by `growth`.
    fn make_room(&mut self, growth: u128, rows: usize) {
        let Totals::Narrow { states, bound, rows_since_measured } = self else { return };
        *rows_since_measured += rows;
        // The bound supposes that all rows went to one group. Measuring corrects that, and is
        // done only when it costs less than those rows did.
        if bound.saturating_add(growth) >= NARROW_LIMIT && *rows_since_measured >= states.len() / 4
        {
            (*bound, *rows_since_measured) = (IntRange::measure(states).magnitude() / 2 + 1, 0);
        }
        *bound = bound.saturating_add(growth);
        if *bound >= NARROW_LIMIT {
            let widen = |&state: &i64| (state & 1 == 1).then_some(i128::from(state >> 1));
            *self = Totals::Wide(states.iter().map(widen).collect());
        }
    }

    #[inline]
    fn add_one(&mut self, group: usize, int: i128) -> Result<()> {
        match self {
            Totals::Narrow { states, .. } => states[group] = (states[group] + 2 * int as i64) | 1,
            Totals::Wide(states) => {
                let total = states[group].unwrap_or(0).checked_add(int);
                states[group] = Some(total.ok_or_else(|| error!(OutOfRange, "overflow in a sum"))?);
            }
            Totals::Floats(states) => states[group] += int as f64,
        }
        Ok(())
    }
}

fn add_narrow(states: &mut [i64], ids: &[u32], ints: &Ints, validity: Option<&Mask>) {
    let mut add = |group: usize, int: i64| states[group] = (states[group] + 2 * int) | 1;
    match ints.width() {
        Width::I64 | Width::I128 => scatter(ids, &ints.as_width::<i64>(), validity, add),
        _ => scatter(ids, &ints.as_width::<i32>(), validity, |group, int| add(group, int.into())),
    }
}

/// Each group's sum, if it has a value. The sum of all magnitudes must fit 64 bits.
fn masked_sums(ints: &Ints, masks: &[Mask], validity: Option<&Mask>) -> Vec<Option<i64>> {
    let each_group = |sum: &dyn Fn(&Mask) -> i64| {
        let rows = masks.iter().map(|rows| valid_among(rows, validity));
        rows.map(|rows| rows.any().then(|| sum(&rows))).collect()
    };
    if ints.range().magnitude() * ints.len().div_ceil(LANES) as u128 <= i32::MAX as u128 {
        let values = ints.as_width::<i32>();
        each_group(&|rows| masked::fold(&values, rows, 0, |a, b| a + b).map(i64::from).iter().sum())
    } else {
        let values = ints.as_width::<i64>();
        each_group(&|rows| masked::fold(&values, rows, 0, |a, b| a + b).iter().sum())
    }
}

fn add_floats(states: &mut [f64], groups: Groups, floats: &[f64], validity: Option<&Mask>) {
    // Few rows are added in their order, so that a small sum rounds as it does by hand.
    let Some(masks) = groups.masks.filter(|_| floats.len() > 4 * LANES) else {
        // Adding zero turns minus zero into zero.
        return scatter(groups.ids, floats, validity, |group, float| states[group] += float + 0.0);
    };
    for (state, rows) in states.iter_mut().zip(masks) {
        let rows = valid_among(rows, validity);
        if rows.any() {
            *state += masked::fold(floats, &rows, 0.0, |a, b| a + b).iter().sum::<f64>();
        }
    }
}
