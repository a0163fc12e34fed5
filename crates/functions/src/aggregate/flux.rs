//! The aggregates that Flux needs beyond SQL's.

use thalweg_plan::{DataType, Result, Value, bail, float_rank};
use thalweg_vector::{Ints, Lists, Mask, Vector, simd};

use super::gather::{Gather, filled};
use super::mergeable;
use super::pick::{NONE, Picks};
use crate::registry::{AggregateCall, functions};
use crate::rows::each_of;
use crate::{Accumulator, AggregateKernel, Groups};

functions! { Aggregate:
    /// The first argument in the row that comes first by the numbers or times that follow it. The
    /// last argument has two bits for each of those: whether it descends, and whether NULL is last.
    "flux_first_by": "T, ANY, const BIGINT -> T; T, ANY, ANY, const BIGINT -> T; \
        T, ANY, ANY, ANY, const BIGINT -> T; T, ANY, ANY, ANY, ANY, const BIGINT -> T",
        sees_nulls, ignores_duplicates => first_by;
    /// The quantile that a t-digest gives while it has merged no values: each stands at the middle
    /// of its share of the ranks.
    "flux_quantile": "DOUBLE, const DOUBLE -> DOUBLE" => quantile;
}

fn first_by(call: &AggregateCall) -> Result<AggregateKernel> {
    fn of<const KEYS: usize>(call: &AggregateCall) -> Result<AggregateKernel> {
        let bits = call.parameters[0].as_int().unwrap_or_default();
        let orders = std::array::from_fn(|at| KeyOrder {
            ty: call.arguments[at + 1].clone(),
            is_descending: bits >> (2 * at) & 1 == 1,
            has_nulls_last: bits >> (2 * at) & 2 == 2,
        });
        let ty = call.result.clone();
        mergeable(move || FirstBy::<KEYS> {
            picks: Picks::new(ty.clone()),
            best: Vec::new(),
            orders: orders.clone(),
        })
    }
    let is_word = |ty: &DataType| {
        ty.is_float() || ty.int_range().is_some_and(|it| *it.end() <= u64::MAX.into())
    };
    match call.arguments.len() - 1 {
        _ if !call.arguments[1..].iter().all(is_word) => {
            bail!(Binder, "flux_first_by orders only by numbers and times")
        }
        1 => of::<1>(call),
        2 => of::<2>(call),
        3 => of::<3>(call),
        _ => of::<4>(call),
    }
}

#[derive(Clone)]
struct KeyOrder {
    ty: DataType,
    is_descending: bool,
    has_nulls_last: bool,
}

impl KeyOrder {
    /// Integers of which the least comes first.
    fn ranks(&self, key: &Vector) -> Vec<i64> {
        let flip = -i64::from(self.is_descending);
        let mut ranks = match self.ty {
            DataType::Float | DataType::Double => {
                simd::map(&key.floats(), move |it| float_rank(it) ^ flip)
            }
            DataType::UBigInt => {
                simd::map(&key.ints().as_width::<i128>(), move |it| it as i64 ^ i64::MIN ^ flip)
            }
            _ => simd::map(&key.ints().as_width::<i64>(), move |it| it ^ flip),
        };
        if let Some(valid) = key.validity() {
            let null = if self.has_nulls_last { i64::MAX } else { i64::MIN };
            (0..ranks.len()).filter(|&row| !valid.get(row)).for_each(|row| ranks[row] = null);
        }
        ranks
    }
}

struct FirstBy<const KEYS: usize> {
    picks: Picks,
    best: Vec<[i64; KEYS]>,
    orders: [KeyOrder; KEYS],
}

impl<const KEYS: usize> FirstBy<KEYS> {
    fn compete(&mut self, groups: Groups, rows: Mask, values: &Vector, ranks: [Vec<i64>; KEYS]) {
        self.picks.positions.resize(groups.count, NONE);
        self.best.resize(groups.count, [i64::MAX; KEYS]);
        rows.for_each(|row| {
            let (group, key) = (groups.ids[row] as usize, std::array::from_fn(|at| ranks[at][row]));
            if key <= self.best[group] {
                self.best[group] = key;
                self.picks.pick(group, row);
            }
        });
        self.picks.keep(values);
    }
}

impl<const KEYS: usize> Accumulator for FirstBy<KEYS> {
    fn update(&mut self, groups: Groups, arguments: &[Vector]) -> Result<()> {
        let ranks: [_; KEYS] = std::array::from_fn(|at| self.orders[at].ranks(&arguments[at + 1]));
        // A series' rows mostly come together, and then only the best of them needs its group's state.
        let (mut rows, mut start) = (Mask::filled(groups.ids.len(), false), 0);
        for run in groups.ids.chunk_by(|a, b| a == b) {
            let end = start + run.len();
            let least = ranks[0][start..end].iter().copied().min().unwrap_or_default();
            (start..end).filter(|&row| ranks[0][row] == least).for_each(|row| rows.set(row));
            start = end;
        }
        self.compete(groups, rows, &arguments[0], ranks);
        Ok(())
    }

    fn finish(mut self: Box<Self>, count: usize) -> Result<Vector> {
        Ok(self.picks.results(count))
    }

    fn into_state(mut self: Box<Self>, count: usize) -> Result<Vec<Vector>> {
        let values = self.picks.results(count);
        self.best.resize(count, [i64::MAX; KEYS]);
        let seen = simd::test(&self.picks.positions, |position| position != NONE);
        let ranks = (0..KEYS).map(|at| {
            let ranks: Vec<i64> = self.best.iter().map(|key| key[at]).collect();
            Vector::from(Ints::measured(ranks)).with_validity(Some(&seen))
        });
        Ok([values].into_iter().chain(ranks).collect())
    }

    fn merge(&mut self, groups: Groups, state: &[Vector]) -> Result<()> {
        let ranks = std::array::from_fn(|at| state[at + 1].ints().as_width().into_owned());
        self.compete(groups, state[1].valid_rows(), &state[0], ranks);
        Ok(())
    }

    fn byte_size(&self) -> usize {
        self.picks.byte_size() + self.best.capacity() * size_of::<[i64; KEYS]>()
    }
}

fn quantile(call: &AggregateCall) -> Result<AggregateKernel> {
    let Value::Float(fraction @ 0.0..=1.0) = call.parameters[0] else {
        bail!(Binder, "a quantile must be from 0 to 1");
    };
    let finish = move |lists: &Lists| {
        let mut all = lists.elements.floats().to_vec();
        each_of(filled(lists), |group| {
            let values = &mut all[lists.range(group)];
            let rank = (fraction * values.len() as f64 - 0.5).clamp(0.0, values.len() as f64 - 1.0);
            let (_, &mut low, above) =
                values.select_nth_unstable_by_key(rank as usize, |it| float_rank(*it));
            let high = above
                .iter()
                .copied()
                .min_by_key(|it| float_rank(*it))
                .filter(|_| rank.fract() > 0.0);
            Ok(high.map_or(low, |high| {
                (low * (1.0 - rank.fract()) + high * rank.fract()).max(low).min(high)
            }))
        })
    };
    mergeable(Gather::new(call, finish).maker())
}
