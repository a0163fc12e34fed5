//! `range`, which stops before its end, and `generate_series`, which includes it.
//!
//! Only ranges of constant integers come here. The binder unnests a list for any other.

use std::sync::Arc;
use std::task::{Context, Poll};

use thalweg_exec::{CHUNK_ROWS, Chunk, MorselReader, Pruner, ScanRequest, Source, SourceScan};
use thalweg_plan::{Bounds, DataType, Field, Result, Table, TableCall, TableSchema, Value, bail};
use thalweg_vector::{IntRange, Ints, Mask, Vector};

use super::converted;
use crate::scope::Scope;

/// An arithmetic sequence of BIGINTs, made as it is read.
#[derive(Clone, Copy, Debug)]
struct Sequence {
    start: i64,
    step: i64,
    len: u64,
}

#[derive(Debug)]
struct Range {
    schema: TableSchema,
    sequence: Sequence,
}

pub fn call(scope: &Scope, call: &TableCall) -> Result<Arc<dyn Table>> {
    if !(1..=3).contains(&call.arguments.len()) {
        bail!(Binder, "{} takes an end, or a start, an end and perhaps a step", call.name);
    }
    let whole = |argument| Ok(converted(argument, &DataType::BigInt)?.as_int());
    let arguments = call.arguments.iter().map(whole).collect::<Result<Option<Vec<_>>>>()?;
    let includes_end = call.name == "generate_series";
    let sequence = match arguments.as_deref() {
        Some(&[end]) => Sequence::new(0, end, 1, includes_end)?,
        Some(&[start, end]) => Sequence::new(start, end, 1, includes_end)?,
        Some(&[start, end, step]) => Sequence::new(start, end, step, includes_end)?,
        _ => Sequence { start: 0, step: 1, len: 0 },
    };
    let columns = vec![Field::new(&call.name, DataType::BigInt)];
    let schema = TableSchema { name: call.name.clone(), columns, keys: vec![vec![0]] };
    Ok(scope.workspace.table(Arc::new(Range { schema, sequence })))
}

impl Sequence {
    fn new(start: i128, end: i128, step: i128, includes_end: bool) -> Result<Sequence> {
        if step == 0 {
            bail!(Binder, "the step of a range cannot be 0");
        }
        let distance = (end - start) * step.signum() + i128::from(includes_end);
        let len = (distance.max(0) as u128).div_ceil(step.unsigned_abs());
        let Ok(len) = i64::try_from(len) else {
            bail!(OutOfRange, "a range cannot have more than {} rows", i64::MAX);
        };
        Ok(Sequence { start: start as i64, step: step as i64, len: len as u64 })
    }

    /// Wrapping is exact, since every element fits.
    fn get(self, position: u64) -> i64 {
        self.start.wrapping_add(self.step.wrapping_mul(position as i64))
    }

    fn part(self, offset: u64, most: u64) -> Sequence {
        Sequence { start: self.get(offset), len: most.min(self.len - offset), ..self }
    }

    fn range(self) -> IntRange {
        let last = self.get(self.len.saturating_sub(1));
        IntRange::new(self.start.min(last).into(), self.start.max(last).into())
    }

    fn bounds(self) -> Bounds {
        let [min, max] = [self.range().min, self.range().max].map(|end| Some(Value::Int(end)));
        Bounds { min, max, never_null: true, always_null: false }
    }
}

impl Source for Range {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn row_count(&self) -> Option<u64> {
        Some(self.sequence.len)
    }

    fn is_in_memory(&self) -> bool {
        true
    }

    fn bounds(&self, _column: usize) -> Bounds {
        self.sequence.bounds()
    }

    fn extremes(&self, _column: usize) -> Option<(Value, Value)> {
        let Bounds { min, max, .. } = self.sequence.bounds();
        min.zip(max).filter(|_| self.sequence.len > 0)
    }

    fn scan(self: Arc<Self>, request: ScanRequest) -> Result<Box<dyn SourceScan>> {
        Ok(Box::new(RangeScan { sequence: self.sequence, pruner: request.pruner }))
    }
}

struct RangeScan {
    sequence: Sequence,
    pruner: Arc<dyn Pruner>,
}

impl SourceScan for RangeScan {
    fn morsel_count(&self) -> usize {
        self.sequence.len.div_ceil(CHUNK_ROWS as u64) as usize
    }

    fn open(&self, morsel: usize) -> Result<Box<dyn MorselReader>> {
        let offset = (morsel * CHUNK_ROWS) as u64;
        let part = self.sequence.part(offset, CHUNK_ROWS as u64);
        let chunk = self.pruner.may_match(&|_| part.bounds()).then(|| Chunk {
            rows: Mask::filled(part.len as usize, true),
            first_ordinal: offset as i64,
        });
        Ok(Box::new(RangeReader { part, chunk }))
    }
}

struct RangeReader {
    part: Sequence,
    /// The only one, until it is taken.
    chunk: Option<Chunk>,
}

impl MorselReader for RangeReader {
    fn poll_chunk(&mut self, _: &mut Context<'_>) -> Poll<Result<Option<Chunk>>> {
        Poll::Ready(Ok(self.chunk.take()))
    }

    fn read(&mut self, _column: usize, _wanted: &Mask) -> Result<Vector> {
        let part = self.part;
        let values = (0..part.len as usize).map(|position| part.get(position as u64));
        Ok(Ints::with_range(values.collect::<Vec<_>>(), part.range()).narrow().into())
    }
}
