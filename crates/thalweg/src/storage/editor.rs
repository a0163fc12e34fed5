//! Makes the next version of a table.

use thalweg_exec::Reservation;
use thalweg_plan::{Result, bail, error};
use thalweg_vector::Batch;

use super::TableData;
use super::key_index::KeyIndex;
use super::segment::{SEGMENT_ROWS, Segment};
use crate::engine::Workspace;

/// How many segments' worth of added rows wait for each thread, to be encoded in parallel.
const SEGMENTS_PER_THREAD: usize = 4;

/// Collects one statement's changes. Keys are checked at the end, so rows may swap them.
pub struct Editor<'a> {
    table: TableData,
    workspace: &'a Workspace,
    /// The number of segments that the table had before.
    old_segments: usize,
    added: Staged,
    replacements: Staged,
    /// The ordinals of the rows that `replacements` replace.
    replaced: Vec<i64>,
    has_deleted: bool,
}

/// Rows that are not in a segment yet.
struct Staged {
    batches: Vec<Batch>,
    rows: usize,
    memory: Reservation,
}

/// Rows of a segment whose values for a key are new.
pub(super) type NewKeys = (usize, Vec<u32>);

impl<'a> Editor<'a> {
    pub fn new(table: TableData, workspace: &'a Workspace) -> Result<Editor<'a>> {
        let (added, replacements) = (Staged::new(workspace)?, Staged::new(workspace)?);
        let (old_segments, replaced) = (table.segments.len(), Vec::new());
        Ok(Editor {
            table,
            workspace,
            old_segments,
            added,
            replacements,
            replaced,
            has_deleted: false,
        })
    }

    pub fn add(&mut self, rows: Batch) -> Result<()> {
        self.check_not_null(&rows)?;
        self.added.push(rows)?;
        if self.added.rows >= SEGMENT_ROWS * SEGMENTS_PER_THREAD * self.workspace.threads() {
            self.append_segments(false)?;
        }
        Ok(())
    }

    pub fn replace(&mut self, ordinals: &[i64], rows: Batch) -> Result<()> {
        self.check_not_null(&rows)?;
        self.replaced.extend(ordinals);
        self.replacements.push(rows)
    }

    pub fn delete(&mut self, ordinals: &[i64]) -> Result<()> {
        for &ordinal in ordinals {
            let Some((at, row)) = self.table.locate(ordinal) else {
                bail!(Internal, "row {ordinal} is deleted twice");
            };
            self.table.segments[at].delete(row);
            self.has_deleted = true;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<TableData> {
        self.append_segments(true)?;
        let before = (!self.replaced.is_empty()).then(|| self.table.segments.clone());
        let replaced_rows = self.replace_rows()?;

        let Editor { mut table, workspace, .. } = self;
        let extended = |index: &KeyIndex| {
            let has_new_keys = |(at, _): &&NewKeys| {
                let is_same =
                    |old: &[Segment], column| old[*at].shares_column(&table.segments[*at], column);
                before
                    .as_ref()
                    .is_some_and(|old| !index.columns().all(|column| is_same(old, column)))
            };
            let added = (self.old_segments..table.segments.len())
                .map(|at| (at, table.segments[at].live().rows()));
            let rows = replaced_rows.iter().filter(has_new_keys).cloned().chain(added).collect();
            index.extended(&table, rows, workspace)
        };
        table.indexes = table.indexes.iter().map(extended).collect::<Result<_>>()?;
        table.rewrites += u64::from(self.has_deleted || !replaced_rows.is_empty());

        table.segments.retain(|segment| segment.live_rows() > 0);
        while let [.., previous, last] = &table.segments[..]
            && previous.should_absorb(last)
        {
            let joined = previous.followed_by(last, workspace)?;
            table.segments.truncate(table.segments.len() - 2);
            table.segments.push(joined);
        }
        Ok(table)
    }

    fn check_not_null(&self, rows: &Batch) -> Result<()> {
        let mut columns = self.table.definition.columns.iter().zip(&rows.columns);
        let offender = columns.position(|(column, values)| {
            column.not_null && values.validity().is_some_and(|valid| !valid.all())
        });
        offender.map_or(Ok(()), |column| Err(self.table.null_error(column)))
    }

    /// Turns the added rows into full segments and, `at_end`, a partial one.
    fn append_segments(&mut self, at_end: bool) -> Result<()> {
        let staged = std::mem::replace(&mut self.added, Staged::new(self.workspace)?);
        let (mut groups, mut group, mut room) = (Vec::new(), Vec::new(), SEGMENT_ROWS);
        for batch in &staged.batches {
            let mut start = 0;
            while start < batch.rows {
                let taken = room.min(batch.rows - start);
                group.push(batch.slice(start..start + taken));
                (start, room) = (start + taken, room - taken);
                if room == 0 {
                    groups.push(std::mem::take(&mut group));
                    room = SEGMENT_ROWS;
                }
            }
        }
        if at_end && !group.is_empty() {
            groups.push(group);
        } else {
            group.into_iter().try_for_each(|batch| self.added.push(batch))?;
        }

        let groups = (self.table.next_ordinal..).step_by(SEGMENT_ROWS).zip(groups).collect();
        let workspace = self.workspace;
        let encode = |(first, parts): (i64, Vec<Batch>)| {
            Segment::new(first, &Batch::concat(&parts), workspace)
        };
        for segment in workspace.map(groups, encode)? {
            self.table.next_ordinal = segment.ordinals().end;
            self.table.segments.push(segment);
        }
        Ok(())
    }

    /// Puts the replacements in place, and returns where.
    fn replace_rows(&mut self) -> Result<Vec<NewKeys>> {
        if self.replaced.is_empty() {
            return Ok(Vec::new());
        }
        let values = Batch::concat(&std::mem::take(&mut self.replacements.batches));
        let mut order: Vec<(i64, u32)> = self.replaced.iter().copied().zip(0..).collect();
        order.sort_unstable();

        let (table, workspace) = (&self.table, self.workspace);
        let (mut groups, mut rest) = (Vec::new(), &order[..]);
        while let Some(&(first, _)) = rest.first() {
            let missing = || error!(Internal, "row {first} is replaced but does not exist");
            let (at, _) = table.locate(first).ok_or_else(missing)?;
            let end = table.segments[at].ordinals().end;
            let (group, later) = rest.split_at(rest.partition_point(|(ordinal, _)| *ordinal < end));
            groups.push((at, group));
            rest = later;
        }
        let rewritten = workspace.map(groups, |(at, group)| {
            let (segment, fields) = (&table.segments[at], &table.schema.columns);
            let first = segment.ordinals().start;
            let (rows, sources): (Vec<_>, Vec<_>) =
                group.iter().map(|&(ordinal, source)| ((ordinal - first) as u32, source)).unzip();
            Ok((segment.with_replaced(&rows, &values.take(&sources), fields, workspace)?, at, rows))
        })?;

        let install = |(segment, at, rows)| {
            self.table.segments[at] = segment;
            (at, rows)
        };
        Ok(rewritten.into_iter().map(install).collect())
    }
}

impl Staged {
    fn new(workspace: &Workspace) -> Result<Staged> {
        Ok(Staged { batches: Vec::new(), rows: 0, memory: workspace.reserve(0)? })
    }

    fn push(&mut self, batch: Batch) -> Result<()> {
        if batch.rows > 0 {
            let batch = batch.detached();
            self.memory.grow(batch.byte_size())?;
            self.rows += batch.rows;
            self.batches.push(batch);
        }
        Ok(())
    }
}
