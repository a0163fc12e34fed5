//! A stream of Flux tables, cut from the rows of its queries.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use thalweg_exec::without_panic;
use thalweg_flux::{Heading, Presence, TablesQuery};
use thalweg_plan::{DataType, Field, Result, Value};
use thalweg_vector::arrow::{arrow_fields, to_record_batch};
use thalweg_vector::{Batch, Selection, Vector, ops};

use crate::rows::{ResultKind, Rows};
use crate::scope::Scope;
use crate::statements;

/// The tables of one result, in batches. Those of a table are together and in order.
pub struct FluxTables {
    /// One for each schema.
    readers: VecDeque<Reader>,
    ready: VecDeque<FluxBatch>,
    /// How many tables have begun.
    count: usize,
}

/// Some rows of one table. A table that has none is one empty batch.
#[derive(Clone, Debug)]
pub struct FluxBatch {
    /// The table's number in its result, from zero.
    pub table: usize,
    /// The same in all batches of a table.
    pub columns: Arc<[FluxColumn]>,
    /// The values of the columns that are in the group key.
    pub key: Vec<Value>,
    pub rows: RecordBatch,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FluxColumn {
    pub name: String,
    pub ty: DataType,
    pub in_key: bool,
}

struct Reader {
    rows: Rows,
    headings: Vec<Heading>,
    has_placeholders: bool,
    current: Option<Table>,
    /// The last layout that a table had, which the next is likely to share.
    layout: Arc<Layout>,
}

/// The table that is being read.
struct Table {
    /// A value for each column, which is null outside the key.
    key: Vec<Value>,
    /// Whether each column is known to be in the table.
    is_present: Vec<bool>,
    /// Rows that wait until that is known of all columns.
    held: Vec<Batch>,
    /// Given with its first batch.
    number: Option<usize>,
}

/// The columns that a table has.
struct Layout {
    is_present: Vec<bool>,
    columns: Arc<[FluxColumn]>,
    fields: Vec<Field>,
    schema: SchemaRef,
}

impl FluxTables {
    pub(super) fn new(scope: &Scope, queries: Vec<TablesQuery>) -> Result<FluxTables> {
        let reader = |TablesQuery { query, columns, has_placeholders, always_exists }| {
            let key = columns
                .iter()
                .map(|it| it.constant.clone().filter(|_| it.in_key).unwrap_or(Value::Null));
            Ok(Reader {
                rows: statements::rows_of(scope, ResultKind::Rows, query)?,
                current: always_exists.then(|| Table::new(&columns, key.collect())),
                layout: Layout::new(&columns, vec![true; columns.len()]),
                headings: columns,
                has_placeholders,
            })
        };
        let readers = queries.into_iter().map(reader).collect::<Result<_>>()?;
        Ok(FluxTables { readers, ready: VecDeque::new(), count: 0 })
    }

    /// Runs the queries to their ends without converting their rows.
    pub fn discard(self) -> Result<()> {
        self.readers.into_iter().try_for_each(|reader| reader.rows.discard())
    }

    fn fill(&mut self) -> Result<()> {
        while self.ready.is_empty()
            && let Some(reader) = self.readers.front_mut()
        {
            let mut output = Output { ready: &mut self.ready, count: &mut self.count };
            match reader.rows.next_batch()? {
                Some(batch) => reader.cut(&batch, &mut output)?,
                None => {
                    reader.release(&mut output, true)?;
                    self.readers.pop_front();
                }
            }
        }
        Ok(())
    }
}

impl Iterator for FluxTables {
    type Item = Result<FluxBatch>;

    fn next(&mut self) -> Option<Result<FluxBatch>> {
        let filled = without_panic(|| self.fill()).inspect_err(|_| self.readers.clear());
        filled.map(|()| self.ready.pop_front()).transpose()
    }
}

struct Output<'a> {
    ready: &'a mut VecDeque<FluxBatch>,
    count: &'a mut usize,
}

impl Reader {
    fn cut(&mut self, batch: &Batch, output: &mut Output) -> Result<()> {
        for rows in self.runs(batch) {
            let value = |(heading, column): (&Heading, &Vector)| match heading.in_key {
                true => column.value(rows.start),
                false => Value::Null,
            };
            let key: Vec<Value> = self.headings.iter().zip(&batch.columns).map(value).collect();
            let is_same =
                |table: &Table| table.key.iter().zip(&key).all(|(a, b)| a.compare(b).is_eq());
            if !self.current.as_ref().is_some_and(is_same) {
                self.release(output, true)?;
            }
            let mut run = batch.slice(rows);
            if let Some(is_live) = run.columns.pop_if(|_| self.has_placeholders) {
                run = run.filter(&Selection::new(is_live.true_rows()));
            }
            let table = self.current.get_or_insert_with(|| Table::new(&self.headings, key));
            for (is_present, column) in table.is_present.iter_mut().zip(&run.columns) {
                *is_present = *is_present || column.valid_rows().any();
            }
            table.held.extend((run.rows > 0).then_some(run));
            if table
                .is_present
                .iter()
                .zip(&self.headings)
                .all(|(is_present, it)| *is_present || it.in_key)
            {
                self.release(output, false)?;
            }
        }
        Ok(())
    }

    /// The stretches of rows that have one key.
    fn runs(&self, batch: &Batch) -> Vec<Range<usize>> {
        let key = self
            .headings
            .iter()
            .zip(&batch.columns)
            .filter(|(it, _)| it.in_key && it.constant.is_none());
        let starts = ops::run_starts(key.map(|(_, column)| column), batch.rows).rows();
        let ends = starts.iter().skip(1).map(|&row| row as usize).chain([batch.rows]);
        starts.iter().zip(ends).map(|(&start, end)| start as usize..end).collect()
    }

    /// Hands over the rows that the current table holds.
    fn release(&mut self, output: &mut Output, is_last: bool) -> Result<()> {
        let Some(table) = &mut self.current else { return Ok(()) };
        if self.layout.is_present != table.is_present {
            self.layout = Layout::new(&self.headings, table.is_present.clone());
        }
        if is_last && table.number.is_none() && table.held.is_empty() {
            table.held.push(Batch::new(
                self.headings.iter().map(|it| Vector::empty(&it.ty)).collect(),
                0,
            ));
        }
        for Batch { columns, rows } in table.held.drain(..) {
            let Layout { is_present, fields, schema, .. } = &*self.layout;
            let columns =
                columns.into_iter().zip(is_present).filter(|(_, is_present)| **is_present);
            let batch = Batch::new(columns.map(|(column, _)| column).collect(), rows);
            let key = table.key.iter().zip(&self.headings).zip(is_present);
            let key = key
                .filter(|((_, it), is_present)| it.in_key && **is_present)
                .map(|((value, _), _)| value.clone());
            let number = *table.number.get_or_insert(*output.count);
            *output.count = number + 1;
            output.ready.push_back(FluxBatch {
                table: number,
                columns: self.layout.columns.clone(),
                key: key.collect(),
                rows: to_record_batch(&batch, fields, schema)?,
            });
        }
        self.current.take_if(|_| is_last);
        Ok(())
    }
}

impl Table {
    fn new(headings: &[Heading], key: Vec<Value>) -> Table {
        let is_present = headings
            .iter()
            .zip(&key)
            .map(|(it, value)| it.presence == Presence::Always || !value.is_null());
        Table { is_present: is_present.collect(), key, held: Vec::new(), number: None }
    }
}

impl Layout {
    fn new(headings: &[Heading], is_present: Vec<bool>) -> Arc<Layout> {
        let present = headings.iter().zip(&is_present).filter(|(_, is_present)| **is_present);
        let column = |(it, _): (&Heading, _)| FluxColumn {
            name: it.name.clone(),
            ty: it.ty.clone(),
            in_key: it.in_key,
        };
        let columns: Arc<[FluxColumn]> = present.map(column).collect();
        let fields: Vec<Field> =
            columns.iter().map(|it| Field::new(&it.name, it.ty.clone())).collect();
        let schema = Arc::new(Schema::new(arrow_fields(&fields)));
        Arc::new(Layout { is_present, columns, fields, schema })
    }
}
