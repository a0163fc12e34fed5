//! Window functions, over input that is sorted by partition and then by the window's ordering.
//!
//! The rows are collected and cut into morsels of whole partitions, which threads then evaluate
//! independently.

mod aggregates;
mod frames;
mod navigation;
mod on_disk;
mod order_statistics;
mod partitions;
mod ranking;

use thalweg_plan::physical::NodeId;
use thalweg_plan::{ColumnId, DataType, Result, SortKey, WindowCall, bail};
use thalweg_vector::{Batch, Ints, Mask, Vector, ops};

use self::frames::FrameSpec;
use self::navigation::Navigation;
use self::on_disk::DiskWindow;
use self::partitions::{Partitions, whole_partitions};
use self::ranking::Ranking;
use super::Stages;
use super::aggregate::Call;
use super::sort::Ordering;
use crate::QueryContext;
use crate::layout::Layout;
use crate::pipeline::{Collected, Kept, Pipeline, Stream, computed_feed, serial_feed};

/// For the bounds of each row's partition, peers and frame, and for one result.
const WORKING_BYTES_PER_ROW: usize = 48;

impl Stages {
    pub(super) fn window(
        &mut self,
        id: NodeId,
        partition: &[ColumnId],
        ordering: &[SortKey],
        calls: &[(ColumnId, WindowCall)],
    ) -> Result<Pipeline> {
        let input = self.layout(self.input(id));
        let functions =
            calls.iter().map(|(result, call)| self.window_function(&input, *result, call));
        let functions: Vec<Function> = functions.collect::<Result<_>>()?;
        let both = Layout::new(input.columns().iter().chain(calls.iter().map(|it| &it.0)).copied());
        let output = self.output_positions(id, &both)?;
        let numbers_rows = calls.iter().all(|(_, over)| &*over.call.name == "row_number");
        if numbers_rows && partition.is_empty() && ordering.is_empty() {
            return self.number_rows(id, calls.len(), output);
        }
        let partition = input.positions(partition.iter().copied())?;
        let (ordering, types) = (Ordering::new(&input, ordering)?, self.types(input.columns()));

        let rows = self.pipeline(self.input(id))?;
        let query = self.query.clone();
        let rows = match self.keep(id, rows, Function::OWNER, WORKING_BYTES_PER_ROW)? {
            Kept::Memory(rows) => rows,
            Kept::Disk(rows) => {
                let read = calls.iter().flat_map(|(_, call)| call.columns_read());
                let keys = ordering.0.iter().map(|(at, _)| *at).chain(partition.iter().copied());
                let read = input.positions(read)?.into_iter().chain(keys).collect();
                let window =
                    DiskWindow { rows, types, read, partition, ordering, functions, output, query };
                let room = self.query.memory.part_bytes(self.executor.threads());
                let feed = self.finish(id, window.rows.rows(), move || window.feed(room))?;
                return Ok(Pipeline::new(self.meter(id), || Ok(feed)));
            }
        };
        let feed = self.finish(id, rows.rows(), move || {
            let Collected { batches, reservation } = rows;
            let morsels = whole_partitions(batches, &partition);
            let rows_in = |batches: &[Batch]| batches.iter().map(|batch| batch.rows).sum();
            let morsels = morsels.into_iter().map(|batches| (rows_in(&batches), batches));
            Ok(computed_feed(morsels, move |batches: Vec<Batch>| {
                let _held_until_the_last_morsel = &reservation;
                let rows =
                    Collected { batches, reservation: query.memory.reservation(Function::OWNER) };
                let (mut rows, mut working) = rows.into_batch(&types)?;
                // The copy has taken the place of its parts.
                working.resize(rows.rows * WORKING_BYTES_PER_ROW)?;
                let starts = ops::run_starts(&rows.project(&partition).columns, rows.rows);
                let partitions = Partitions::new(rows.clone(), starts, &ordering);
                for function in &functions {
                    query.interrupt.check()?;
                    let column = function.evaluate(&partitions, None, &query)?;
                    working.grow(column.used_bytes())?;
                    rows.columns.push(column);
                }
                Ok(rows.project(&output))
            }))
        })?;
        Ok(Pipeline::new(self.meter(id), || Ok(feed)))
    }

    /// `row_number() OVER ()`, so many `times`. It need not wait for the end of its input.
    fn number_rows(&mut self, id: NodeId, times: usize, output: Vec<usize>) -> Result<Pipeline> {
        let input = self.pipeline(self.input(id))?;
        let (mut input, mut next) = (Stream::new(&self.executor, &self.query, input), 1);
        let mut numbered = move |mut batch: Batch| {
            batch.columns.extend(vec![Vector::from(Ints::sequence(next, batch.rows)); times]);
            next += batch.rows as i64;
            batch
        };
        let feed = serial_feed(move |context| {
            input.poll_batch(context).map_ok(|it| it.map(&mut numbered))
        });
        Ok(Pipeline::new(Default::default(), || Ok(feed)).project(self.meter(id), output))
    }

    fn window_function(
        &self,
        input: &Layout,
        result: ColumnId,
        call: &WindowCall,
    ) -> Result<Function> {
        let WindowCall { call: inner, frame, ignore_nulls } = call;
        let kind = match (Ranking::named(&inner.name), Navigation::named(&inner.name)) {
            (None, None) => Kind::Aggregate(self.call(input, result, inner)?),
            _ if inner.distinct || inner.filter.is_some() || !inner.ordering.is_empty() => {
                bail!(
                    NotImplemented,
                    "{} takes no DISTINCT, FILTER or ORDER BY of its own",
                    inner.name
                )
            }
            (Some(ranking), _) => Kind::Ranking(ranking),
            (_, Some(navigation)) => Kind::Navigation { navigation, ignore_nulls: *ignore_nulls },
        };
        Ok(Function {
            kind,
            arguments: input.positions(inner.arguments.iter().copied())?,
            frame: FrameSpec::new(input, frame)?,
            ty: self.plan.scalars[result].ty.clone(),
        })
    }
}

struct Function {
    kind: Kind,
    arguments: Vec<usize>,
    frame: FrameSpec,
    ty: DataType,
}

enum Kind {
    Ranking(Ranking),
    Navigation { navigation: Navigation, ignore_nulls: bool },
    Aggregate(Call),
}

impl Function {
    const OWNER: &str = "a window function";

    /// Which of `rows` it steps on, unless that is all of them.
    fn counted<'a>(&self, rows: &'a Batch) -> Option<&'a Mask> {
        let skips = matches!(self.kind, Kind::Navigation { ignore_nulls: true, .. });
        skips.then(|| rows.columns[self.arguments[0]].validity())?
    }

    /// `outside` is an aggregate's state for the rows beyond `partitions` that are in every frame.
    fn evaluate(
        &self,
        partitions: &Partitions,
        outside: Option<&Batch>,
        query: &QueryContext,
    ) -> Result<Vector> {
        let arguments = partitions.rows.project(&self.arguments).columns;
        match &self.kind {
            Kind::Ranking(ranking) => ranking.evaluate(partitions, &arguments),
            Kind::Navigation { navigation, ignore_nulls } => {
                navigation.evaluate(partitions, &self.frame, &arguments, *ignore_nulls, &self.ty)
            }
            Kind::Aggregate(call) => {
                let Partitions { rows, partitions: runs, .. } = partitions;
                let plain = self
                    .frame
                    .is_prefix()
                    .then(|| call.on_first_occurrences(rows, &runs.numbers))
                    .flatten();
                let (call, rows) = plain.as_ref().map_or((call, rows), |(call, rows)| (call, rows));
                aggregates::evaluate(call, rows, &self.frame.frames(partitions)?, outside, query)
            }
        }
    }
}
