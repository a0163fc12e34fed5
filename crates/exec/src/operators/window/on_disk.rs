//! Window functions over rows that are on disk.
//!
//! A morsel is some whole partitions, or a stretch of one that is too large. A stretch is evaluated
//! along with a margin of its neighbours, which is widened until it holds all that its rows' frames
//! reach. A frame with an open end reaches every row, so for it the rest of the partition is there
//! as one aggregate state, or as a count of the rows that `first_value` and its like step over. Only
//! the columns that the functions read are ever held whole.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use thalweg_plan::{DataType, Result};
use thalweg_vector::{Batch, Mask, Vector, ops};

use super::navigation::Navigation;
use super::partitions::{Beyond, Partitions};
use super::{Function, Kind, WORKING_BYTES_PER_ROW};
use crate::executor::parallel_map;
use crate::memory::spill::Spilled;
use crate::operators::aggregate::{Call, GroupIds};
use crate::operators::sort::Ordering;
use crate::pipeline::{Feed, batches_feed};
use crate::{QueryContext, Reservation};

/// TUNING: a margin starts as one unit on either side, so this sets the share of work done twice.
const UNITS_PER_MORSEL: usize = 8;

/// Columns are named by their position in `rows`, and results follow those.
pub struct DiskWindow {
    pub rows: Spilled,
    pub types: Vec<DataType>,
    /// The keys and the functions' arguments.
    pub read: Vec<usize>,
    pub partition: Vec<usize>,
    pub ordering: Ordering,
    pub functions: Vec<Function>,
    pub output: Vec<usize>,
    pub query: Arc<QueryContext>,
}

enum Morsel {
    Whole(Range<usize>),
    /// Some of the units.
    Stretch(Arc<[Unit]>, Range<usize>),
}

/// A short stretch of a large partition.
struct Unit {
    rows: Range<usize>,
    /// Whether its first row is a peer of the row before, and how many groups of peers it begins.
    continues_peers: bool,
    new_peers: usize,
    /// For each function that merges over an open end, the state of these rows.
    states: Vec<Option<Batch>>,
    /// For each function, how many of these rows it does not skip under IGNORE NULLS.
    counted: Vec<usize>,
}

impl DiskWindow {
    /// `room` is the memory for one morsel.
    pub fn feed(self, room: usize) -> Result<Arc<dyn Feed>> {
        let bytes_per_row = self.rows.weight(WORKING_BYTES_PER_ROW).div_ceil(self.rows.rows());
        let morsels = self.morsels((room / bytes_per_row / 2).max(1))?;
        let window = Arc::new(self);
        Ok(batches_feed(morsels.len(), move |morsel| {
            let (batches, failure) = match window.clone().batches(&morsels[morsel]) {
                Ok(batches) => (Some(batches), None),
                Err(error) => (None, Some(Err(error))),
            };
            batches.into_iter().flatten().chain(failure)
        }))
    }

    fn morsels(&self, most_rows: usize) -> Result<Vec<Morsel>> {
        let (mut morsels, mut open) = (Vec::new(), 0..0);
        let mut add_partition = |end: usize| {
            if end - open.start > most_rows && !open.is_empty() {
                morsels.push(Morsel::Whole(open.clone()));
                open.start = open.end;
            }
            open.end = end;
            if open.len() > most_rows {
                let units = self.units(open.clone(), most_rows.div_ceil(UNITS_PER_MORSEL))?;
                let firsts = (0..units.len()).step_by(UNITS_PER_MORSEL);
                let stretches =
                    firsts.map(|first| first..units.len().min(first + UNITS_PER_MORSEL));
                morsels.extend(stretches.map(|stretch| Morsel::Stretch(units.clone(), stretch)));
                open.start = end;
            }
            Result::Ok(())
        };
        let mut last: Option<Batch> = None;
        for read in self.rows.project(&self.partition).all_batches() {
            self.query.interrupt.check()?;
            let (first, keys) = read?;
            let seamless = Batch::concat(&last.iter().chain([&keys]).cloned().collect::<Vec<_>>());
            let starts = ops::run_starts(&seamless.columns, seamless.rows).rows();
            let origin = first - usize::from(last.is_some());
            starts[1..].iter().try_for_each(|&start| add_partition(origin + start as usize))?;
            last = Some(keys.slice(keys.rows - 1..keys.rows));
        }
        add_partition(self.rows.rows())?;
        morsels.extend((!open.is_empty()).then_some(Morsel::Whole(open)));
        Ok(morsels)
    }

    fn units(&self, partition: Range<usize>, unit_rows: usize) -> Result<Arc<[Unit]>> {
        let unit = |start: usize| {
            let rows = start..partition.end.min(start + unit_rows);
            let earlier = usize::from(start > partition.start);
            let (batch, _reservation) = self.load(start - earlier..rows.end)?;
            let starts = ops::run_starts(
                self.ordering.0.iter().map(|key| &batch.columns[key.0]),
                batch.rows,
            );
            let own = batch.slice(earlier..batch.rows);
            let state = |function: &Function| {
                let update = |call: &Call| {
                    state_of(call, own.rows, |state, groups| call.update(state, groups, &own))
                };
                self.merged_call(function).map(update).transpose()
            };
            let states = self.functions.iter().map(state).collect::<Result<_>>()?;
            let counted =
                |function: &Function| function.counted(&own).map_or(own.rows, Mask::count);
            Ok(Unit {
                counted: self.functions.iter().map(counted).collect(),
                rows,
                continues_peers: !starts.get(earlier),
                new_peers: starts.count() - earlier,
                states,
            })
        };
        parallel_map(partition.clone().step_by(unit_rows), unit).into_iter().collect()
    }

    /// The results for a morsel, joined to its rows as these are read again.
    fn batches(
        self: Arc<Self>,
        morsel: &Morsel,
    ) -> Result<impl Iterator<Item = Result<Batch>> + use<>> {
        let (rows, results) = match morsel {
            Morsel::Whole(rows) => {
                let (batch, _reservation) = self.load(rows.clone())?;
                let starts = ops::run_starts(&batch.project(&self.partition).columns, batch.rows);
                let all = Partitions::new(batch, starts, &self.ordering);
                let results = self.functions.iter().map(|it| it.evaluate(&all, None, &self.query));
                (rows.clone(), Batch::new(results.collect::<Result<_>>()?, rows.len()))
            }
            Morsel::Stretch(units, own) => {
                (rows_of(&units[own.clone()]), self.stretch(units, own.clone())?)
            }
        };
        let mut reservation = self.query.memory.reservation(Function::OWNER);
        reservation.grow(results.used_bytes())?;
        Ok(self.rows.batches(rows.clone()).map(move |read| {
            let _held_with_the_results = &reservation;
            let (first, mut batch) = read?;
            let first = first - rows.start;
            batch.columns.extend(results.slice(first..first + batch.rows).columns);
            Ok(batch.project(&self.output))
        }))
    }

    fn stretch(&self, units: &[Unit], own: Range<usize>) -> Result<Batch> {
        let (whole, wanted, mut margin) = (rows_of(units), rows_of(&units[own.clone()]), 1);
        'widen: loop {
            let loaded = own.start.saturating_sub(margin)..units.len().min(own.end + margin);
            let (before, after) = (&units[..loaded.start], &units[loaded.end..]);
            let rows = rows_of(&units[loaded.clone()]);
            let (batch, _reservation) = self.load(rows.clone())?;
            let begun: usize = before.iter().map(|unit| unit.new_peers).sum();
            let beyond = Beyond {
                rows_before: (rows.start - whole.start) as i64,
                rows_after: (whole.end - rows.end) as i64,
                peers_before: begun as i64 - i64::from(units[loaded.start].continues_peers),
            };
            let all = Partitions {
                beyond,
                ..Partitions::new(batch, Mask::from_rows(rows.len(), [0]), &self.ordering)
            };
            let wanted = wanted.start - rows.start..wanted.end - rows.start;

            let mut results = Vec::new();
            for (at, function) in self.functions.iter().enumerate() {
                if self.lacks_rows(function, &all, wanted.start as u32..wanted.end as u32)? {
                    margin *= 4;
                    continue 'widen;
                }
                if let Kind::Navigation { navigation, ignore_nulls } = function.kind
                    && self.fetches_from_open_end(function)
                {
                    let outside =
                        [before, after].map(|it| it.iter().map(|it| it.counted[at]).sum());
                    let arguments = all.rows.project(&function.arguments).columns;
                    let (rows, frame) = (wanted.start as u32..wanted.end as u32, &function.frame);
                    let places =
                        navigation.places(&all, rows, frame, &arguments, ignore_nulls, outside)?;
                    results.push(self.fetch(units, at, &places)?);
                    continue;
                }
                let sides =
                    [before, after].into_iter().zip(function.frame.open_ends(&self.ordering));
                let outside = sides.filter(|(_, is_open)| *is_open).flat_map(|(side, _)| side);
                let states: Vec<_> = outside.filter_map(|unit| unit.states[at].clone()).collect();
                let merged =
                    self.merged_call(function).filter(|_| !states.is_empty()).map(|call| {
                        let states = Batch::concat(&states);
                        state_of(call, states.rows, |state, groups| {
                            state.merge(groups.as_groups(), &states.columns)
                        })
                    });
                results.push(
                    function
                        .evaluate(&all, merged.transpose()?.as_ref(), &self.query)?
                        .slice(wanted.clone()),
                );
            }
            return Ok(Batch::new(results, wanted.len()));
        }
    }

    /// The values of function `at`'s argument, at places among the rows that it counts.
    fn fetch(&self, units: &[Unit], at: usize, places: &[Option<usize>]) -> Result<Vector> {
        let function = &self.functions[at];
        let mut starts = vec![0];
        units.iter().for_each(|unit| starts.push(starts[starts.len() - 1] + unit.counted[at]));
        // For each unit, the rows that fetch from it and their places within it.
        let mut wanted = BTreeMap::<usize, Vec<(usize, u32)>>::new();
        for (row, place) in places.iter().enumerate() {
            let Some(place) = *place else { continue };
            let unit = starts.partition_point(|&start| start <= place) - 1;
            wanted.entry(unit).or_default().push((row, (place - starts[unit]) as u32));
        }
        let mut values = vec![Vector::nulls(&function.ty, 1)];
        let (mut sources, mut source) = (vec![0; places.len()], 0);
        for (unit, fetches) in wanted {
            let (batch, _reservation) = self.load(units[unit].rows.clone())?;
            let (counted, mut taken) = (function.counted(&batch).map(Mask::rows), Vec::new());
            for alike in fetches.chunk_by(|a, b| a.1 == b.1) {
                let place = alike[0].1;
                taken.push(counted.as_ref().map_or(place, |rows| rows[place as usize]));
                source += 1;
                alike.iter().for_each(|&(row, _)| sources[row] = source);
            }
            values.push(batch.columns[function.arguments[0]].take(&taken).detached());
        }
        Ok(ops::concat(&values).take(&sources))
    }

    fn lacks_rows(&self, function: &Function, all: &Partitions, rows: Range<u32>) -> Result<bool> {
        match function.kind {
            Kind::Ranking(ranking) => Ok(ranking.lacks_rows(all, rows)),
            Kind::Navigation {
                navigation: step @ (Navigation::Lag | Navigation::Lead),
                ignore_nulls,
            } => Ok(step.lacks_rows(
                all,
                rows,
                &all.rows.project(&function.arguments).columns,
                ignore_nulls,
            )),
            _ => {
                let [is_open_start, is_open_end] = function.frame.open_ends(&self.ordering);
                let is_cut = (is_open_start && all.is_cut_at(0))
                    || (is_open_end && all.is_cut_at(all.rows.rows as u32));
                let needs_all =
                    self.merged_call(function).is_none() && !self.fetches_from_open_end(function);
                Ok((is_cut && needs_all) || function.frame.lacks_rows(all, rows)?)
            }
        }
    }

    /// The aggregate, if a state can stand for the rows at its frames' open ends.
    fn merged_call<'a>(&self, function: &'a Function) -> Option<&'a Call> {
        let Kind::Aggregate(call) = &function.kind else { return None };
        (call.is_mergeable() && function.frame.open_ends(&self.ordering).contains(&true))
            .then_some(call)
    }

    fn fetches_from_open_end(&self, function: &Function) -> bool {
        matches!(function.kind, Kind::Navigation { navigation, .. } if navigation.has_frame())
            && function.frame.open_ends(&self.ordering).contains(&true)
    }

    /// The columns that are not read are NULL.
    fn load(&self, rows: Range<usize>) -> Result<(Batch, Reservation)> {
        let mut reservation = self.query.memory.reservation(Function::OWNER);
        reservation.grow(rows.len() * WORKING_BYTES_PER_ROW)?;
        self.query.interrupt.check()?;
        let read = self.rows.project(&self.read).load(rows)?;
        reservation.grow(read.byte_size())?;
        let mut columns: Vec<_> =
            self.types.iter().map(|ty| Vector::nulls(ty, read.rows)).collect();
        self.read.iter().zip(read.columns).for_each(|(&at, column)| columns[at] = column);
        Ok((Batch::new(columns, read.rows), reservation))
    }
}

fn rows_of(units: &[Unit]) -> Range<usize> {
    units[0].rows.start..units[units.len() - 1].rows.end
}

/// One state, to which `add` adds so many rows or states.
fn state_of(
    call: &Call,
    count: usize,
    add: impl FnOnce(&mut dyn thalweg_functions::Accumulator, &GroupIds) -> Result<()>,
) -> Result<Batch> {
    let mut state = (call.kernel.new_accumulator)();
    add(&mut *state, &GroupIds::new(vec![0; count], 1))?;
    Ok(Batch::new(state.into_state(1)?, 1))
}
