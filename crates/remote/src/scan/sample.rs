//! A few stretches of a table's rows, for estimates where the source keeps no statistics.

use std::task::{Context, Poll};

use thalweg_exec::{Chunk, MorselReader, SourceScan};
use thalweg_plan::Result;
use thalweg_vector::{Batch, Mask, Vector};

use super::{Reader, splits};
use crate::database::KnownTable;
use crate::select::{Access, Select};
use crate::sql::{Sql, sql};

/// TUNING: each stretch is a round trip.
const STRETCHES: usize = 6;
const STRETCH_ROWS: usize = 1024;

/// A scan of the sample, which is empty without a `select`. It ignores that query's filters.
pub fn sample(
    reader: &Reader,
    select: Option<&Select>,
    columns: &[usize],
) -> Result<Box<dyn SourceScan>> {
    let mut rows = Batch::default();
    // A view may take as long for its first row as for all.
    if let Some(select) = select
        && let Some(table) = select.table().filter(|table| table.definition.is_stored)
        && columns.iter().all(|&column| column < table.definition.columns.len())
    {
        let mut kept = table.sample.lock();
        let missing: Vec<_> = columns.iter().copied().filter(|it| !kept.contains_key(it)).collect();
        if !missing.is_empty() {
            kept.extend(
                missing.iter().copied().zip(draw(reader, select, table, &missing)?.columns),
            );
        }
        // The table may have changed between the draws.
        let count = columns.iter().map(|column| kept[column].len()).min().unwrap_or(0);
        rows =
            Batch::new(columns.iter().map(|column| kept[column].slice(0..count)).collect(), count);
    }
    Ok(Box::new(Sample { columns: columns.to_vec(), rows, is_read: false }))
}

fn draw(reader: &Reader, select: &Select, table: &KnownTable, columns: &[usize]) -> Result<Batch> {
    let mut lease = reader.connections.for_reading(&reader.interrupt)?;
    let link = &mut lease.link(&reader.interrupt);
    let is_large = table.definition.rows > (STRETCHES * STRETCH_ROWS) as f64;
    let ranges = match table.definition.splitter.as_ref().filter(|_| is_large) {
        Some(splitter) => splits::ranges(splitter, STRETCHES, link)?,
        None => vec![None],
    };
    let whole = Select::new(select.dialect, select.from.clone(), select.terms.clone(), select.rows);
    let limit = Sql::verbatim(STRETCHES * STRETCH_ROWS / ranges.len());
    let stretch = |range: &Option<Sql>| {
        let query =
            sql!("{} LIMIT {}", whole.statement(columns, Access::Scan, range.as_ref()), limit);
        link.fetch(&query, &table.name.name, select.fields(columns))
    };
    Ok(Batch::concat(&ranges.iter().map(stretch).collect::<Result<Vec<_>>>()?))
}

#[derive(Clone)]
struct Sample {
    columns: Vec<usize>,
    rows: Batch,
    is_read: bool,
}

impl SourceScan for Sample {
    fn morsel_count(&self) -> usize {
        usize::from(self.rows.rows > 0)
    }

    fn open(&self, _morsel: usize) -> Result<Box<dyn MorselReader>> {
        Ok(Box::new(self.clone()))
    }
}

impl MorselReader for Sample {
    fn poll_chunk(&mut self, _context: &mut Context<'_>) -> Poll<Result<Option<Chunk>>> {
        let chunk = Chunk { rows: Mask::filled(self.rows.rows, true), first_ordinal: 0 };
        Poll::Ready(Ok((!std::mem::replace(&mut self.is_read, true)).then_some(chunk)))
    }

    fn read(&mut self, column: usize, _wanted: &Mask) -> Result<Vector> {
        super::column_of(&self.rows, &self.columns, column)
    }
}
