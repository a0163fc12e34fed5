//! Points on their way to a bucket, gathered by series so that they can be laid out as wide rows.

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use thalweg_exec::{Interrupt, Reservation};
use thalweg_plan::{DataType, Field, Result, bail};
use thalweg_vector::{BATCH_ROWS, Batch, Ints, Mask, Strings, StringsBuilder, Vector, ops};

use super::layout::RESERVED;
use crate::scope::Scope;

pub struct Points {
    pub measurements: IndexMap<String, Gathered, RandomState>,
    /// About the memory in use.
    bytes: usize,
    most_bytes: usize,
    memory: Reservation,
    interrupt: Interrupt,
}

/// The points of one measurement.
#[derive(Default)]
pub struct Gathered {
    pub tags: IndexSet<String, RandomState>,
    pub fields: IndexMap<String, DataType, RandomState>,
    /// By their tags, which are in the order of their names.
    series: IndexMap<Vec<(String, String)>, Vec<Point>, RandomState>,
    texts: Vec<Box<[u8]>>,
}

/// One field's value at one time. For a string, `bits` is its place in `texts`.
#[derive(Clone, Copy)]
struct Point {
    time: i64,
    bits: u64,
    field: u32,
}

#[derive(Clone, Copy)]
pub struct SeriesId {
    measurement: usize,
    series: usize,
}

#[derive(Clone, Copy)]
pub enum FieldValue<'a> {
    /// A number or a boolean.
    Bits(u64),
    Text(&'a [u8]),
}

/// What InfluxDB calls the type of a field that a column of this type holds.
pub fn field_type_name(ty: &DataType) -> &'static str {
    match ty {
        DataType::Boolean => "boolean",
        DataType::UBigInt => "unsigned",
        DataType::Varchar => "string",
        ty if ty.is_integer() => "integer",
        ty if ty.is_numeric() => "float",
        _ => "another type",
    }
}

pub fn check_field_type(
    measurement: &str,
    field: &str,
    given: &DataType,
    known: &DataType,
) -> Result<()> {
    let (given, known) = (field_type_name(given), field_type_name(known));
    if given != known {
        bail!(
            Conversion,
            "field type conflict: \"{field}\" of \"{measurement}\" is {known}, but this value is {given}"
        );
    }
    Ok(())
}

impl Points {
    pub fn new(scope: &Scope) -> Points {
        // TUNING: each round after the first has to merge with what is stored, so few are best.
        const MOST_BYTES: usize = 1 << 30;
        let (memory, interrupt) =
            (&scope.engine.memory, &scope.workspace.query_context(false).interrupt);
        Points {
            measurements: IndexMap::default(),
            bytes: 0,
            most_bytes: MOST_BYTES.min(memory.limit() / 8),
            memory: memory.reservation("the points for a bucket"),
            interrupt: interrupt.clone(),
        }
    }

    /// Whether it is time to store them. To be asked every few thousand points.
    pub fn is_full(&mut self) -> Result<bool> {
        self.interrupt.check()?;
        self.memory.resize(self.bytes)?;
        Ok(self.bytes > self.most_bytes)
    }

    /// Tags whose values are empty are left out.
    pub fn series(
        &mut self,
        measurement: &str,
        mut tags: Vec<(String, String)>,
    ) -> Result<SeriesId> {
        const OVERHEAD: usize = 128;
        tags.retain(|(_, value)| !value.is_empty());
        tags.sort_unstable();
        if measurement.is_empty() {
            bail!(InvalidInput, "a point needs a measurement");
        }
        if let Some(pair) = tags.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            bail!(InvalidInput, "the tag \"{}\" is given twice", pair[0].0);
        }
        let at = self.measurements.get_index_of(measurement);
        let at = at.unwrap_or_else(|| {
            self.measurements.insert_full(measurement.into(), Gathered::default()).0
        });
        let gathered = &mut self.measurements[at];
        if let Some(series) = gathered.series.get_index_of(&tags) {
            return Ok(SeriesId { measurement: at, series });
        }
        for (name, value) in &tags {
            if name.is_empty() || RESERVED.contains(&&**name) {
                bail!(InvalidInput, "a tag cannot be named \"{name}\"");
            }
            gathered.tags.insert(name.clone());
            self.bytes += 2 * (name.len() + value.len()) + OVERHEAD;
        }
        Ok(SeriesId { measurement: at, series: gathered.series.insert_full(tags, Vec::new()).0 })
    }

    /// The number of a field in the series' measurement.
    pub fn field(&mut self, series: SeriesId, name: &str, ty: &DataType) -> Result<u32> {
        let (measurement, gathered) =
            self.measurements.get_index_mut(series.measurement).expect("it was added");
        Ok(match gathered.fields.get_full(name) {
            Some((at, _, known)) if known == ty => at,
            Some((at, _, known)) => check_field_type(measurement, name, ty, known).map(|()| at)?,
            None if name.is_empty() => bail!(InvalidInput, "a field needs a name"),
            None => gathered.fields.insert_full(name.into(), ty.clone()).0,
        } as u32)
    }

    #[inline]
    pub fn add(&mut self, series: SeriesId, field: u32, time: i64, value: FieldValue) {
        let gathered = &mut self.measurements[series.measurement];
        let bits = match value {
            FieldValue::Bits(bits) => bits,
            FieldValue::Text(text) => {
                self.bytes += text.len() + 2 * size_of::<Box<[u8]>>();
                gathered.texts.push(text.into());
                gathered.texts.len() as u64 - 1
            }
        };
        gathered.series[series.series].push(Point { time, bits, field });
        // A vector is half empty at worst.
        self.bytes += 2 * size_of::<Point>();
    }

    /// Adds the rows of a [`PointsQuery`](thalweg_flux::PointsQuery). Nulls, NaN and the infinities
    /// are no points, and a time that is a field's value counts as an integer.
    pub fn add_rows(&mut self, tags: &[String], columns: &[Field], batch: &Batch) -> Result<()> {
        let first_value = (batch.columns.len() + tags.len() + 2) / 2;
        let (labels, has_time) = (&batch.columns[1..first_value], batch.columns[0].valid_rows());
        let times = batch.columns[0].ints().as_width::<i64>().into_owned();
        let starts = ops::run_starts(labels, batch.rows).rows();
        let ends = starts.iter().skip(1).map(|&row| row as usize).chain([batch.rows]);
        let runs: Vec<_> =
            starts.iter().zip(ends).map(|(&start, end)| start as usize..end).collect();
        for (number, (values, column)) in
            batch.columns.iter().zip(columns).skip(first_value).enumerate()
        {
            let (mut valid, mut texts) = (values.valid_rows(), None);
            valid &= &has_time;
            let bits: Vec<u64> = match &column.ty {
                DataType::Varchar => {
                    texts = Some(values.strings());
                    Vec::new()
                }
                DataType::Double => {
                    let floats = values.floats();
                    valid.retain(|row| floats[row].is_finite());
                    floats.iter().map(|float| float.to_bits()).collect()
                }
                DataType::BigInt
                | DataType::UBigInt
                | DataType::Boolean
                | DataType::TimestampNs => {
                    values.ints().as_width::<i64>().iter().map(|int| int.cast_unsigned()).collect()
                }
                other => bail!(InvalidInput, "a field cannot be of type {other}"),
            };
            let ty =
                if column.ty == DataType::TimestampNs { &DataType::BigInt } else { &column.ty };
            for run in runs.iter().filter(|run| (run.start..run.end).any(|row| valid.get(row))) {
                let label =
                    |at: usize| labels[at].value(run.start).as_str().unwrap_or_default().to_owned();
                let series =
                    self.series(&label(0), tags.iter().cloned().zip((1..).map(label)).collect())?;
                let field = self.field(series, &label(1 + tags.len() + number), ty)?;
                for row in run.clone().filter(|&row| valid.get(row)) {
                    let text = texts.as_ref().map(|texts| FieldValue::Text(texts.get(row)));
                    self.add(
                        series,
                        field,
                        times[row],
                        text.unwrap_or_else(|| FieldValue::Bits(bits[row])),
                    );
                }
            }
        }
        Ok(())
    }
}

impl Gathered {
    pub fn times(&self) -> impl Iterator<Item = i64> {
        self.series.values().flatten().map(|point| point.time)
    }

    /// Hands over a row for each series and time, in that order: the time, the tags, and the fields.
    pub fn into_rows(mut self, mut consume: impl FnMut(Batch) -> Result<()>) -> Result<()> {
        let mut all = std::mem::take(&mut self.series);
        all.sort_unstable_keys();
        let mut rows = WideRows::new(&self);
        for (tags, mut points) in all {
            let mut values = vec![""; self.tags.len()];
            for (name, value) in &tags {
                values[self.tags.get_index_of(name).expect("the series added it")] = value;
            }
            // The sort is stable, so of two writes to a point the later one comes last.
            points.sort_by_key(|point| point.time);
            for row in points.chunk_by(|a, b| a.time == b.time) {
                rows.push(&values, row);
                if rows.times.len() == BATCH_ROWS {
                    consume(std::mem::replace(&mut rows, WideRows::new(&self)).finish(&self))?;
                }
            }
        }
        if rows.times.is_empty() { Ok(()) } else { consume(rows.finish(&self)) }
    }
}

/// A batch under construction.
struct WideRows {
    times: Vec<i64>,
    tags: Vec<StringsBuilder>,
    /// Each field's values, up to the last row that has one.
    fields: Vec<Vec<Option<u64>>>,
}

impl WideRows {
    fn new(gathered: &Gathered) -> WideRows {
        let tags = gathered.tags.iter().map(|_| StringsBuilder::with_capacity(0, 0)).collect();
        WideRows { times: Vec::new(), tags, fields: vec![Vec::new(); gathered.fields.len()] }
    }

    fn push(&mut self, tags: &[&str], points: &[Point]) {
        for point in points {
            let values = &mut self.fields[point.field as usize];
            values.resize(self.times.len(), None);
            values.push(Some(point.bits));
        }
        self.tags.iter_mut().zip(tags).for_each(|(column, tag)| column.push(tag.as_bytes()));
        self.times.push(points[0].time);
    }

    fn finish(self, gathered: &Gathered) -> Batch {
        let rows = self.times.len();
        let tags = self.tags.into_iter().map(StringsBuilder::finish).map(|tags| {
            let present = Mask::from_fn(rows, |row| !tags.get(row).is_empty());
            Vector::from(tags).with_validity(Some(&present))
        });
        let fields =
            self.fields.into_iter().zip(gathered.fields.values()).map(|(mut values, ty)| {
                values.resize(rows, None);
                let bits = values.iter().map(|value| value.unwrap_or(0));
                let vector: Vector = match ty {
                    DataType::Double => Vec::from_iter(bits.map(f64::from_bits)).into(),
                    DataType::UBigInt => {
                        Ints::narrowed(Vec::from_iter(bits.map(i128::from))).into()
                    }
                    DataType::Varchar => {
                        let text = |at: &Option<u64>| {
                            at.map_or(&[][..], |at| &gathered.texts[at as usize])
                        };
                        Strings::from_iter(values.iter().map(text)).into()
                    }
                    _ => Ints::narrowed(Vec::from_iter(bits.map(u64::cast_signed))).into(),
                };
                vector.with_validity(Some(&Mask::from_fn(rows, |row| values[row].is_some())))
            });
        let times = Vector::from(Ints::narrowed(self.times));
        Batch::new([times].into_iter().chain(tags).chain(fields).collect(), rows)
    }
}
