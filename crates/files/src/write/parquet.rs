//! Rows as Parquet. The `parquet` crate encodes them, a row group's columns in parallel.

use std::sync::Arc;

use arrow::array::{ArrayRef, FixedSizeBinaryBuilder};
use arrow::datatypes::{DataType as Arrow, Field as ArrowField, Schema, SchemaRef};
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::arrow::{ArrowSchemaConverter, PARQUET_FIELD_ID_META_KEY};
use parquet::basic::{Compression, ConvertedType, LogicalType, ZstdLevel};
use parquet::file::properties::{WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{Type, TypePtr};
use rayon::prelude::*;
use thalweg_functions::cast;
use thalweg_plan::{
    Constant, DataType, Field, Interval, MAX_DECIMAL_PRECISION, Result, bail, error,
};
use thalweg_vector::arrow::{arrow_field, to_arrow};
use thalweg_vector::{Batch, Vector};

use super::{Encoder, Encoding, Output};
use crate::access::io_error;
use crate::options::Options;

/// The same as DuckDB's, and near to a chunk.
const ROW_GROUP_ROWS: usize = 122_880;

/// Bounds on longer text are cut to this many bytes.
pub const LONGEST_BOUND: usize = 256;

const INTERVAL_BYTES: i32 = 12;

/// Parquet with its options, for certain columns.
pub struct ParquetEncoding {
    columns: Vec<Column>,
    arrow_schema: SchemaRef,
    schema: TypePtr,
    properties: WriterPropertiesPtr,
    group_rows: usize,
    group_bytes: usize,
}

struct Column {
    given: Field,
    stored: DataType,
    /// The number of primitive columns that hold it.
    leaves: usize,
}

impl ParquetEncoding {
    /// `ids` has the field id of each column and of all within it, parents first. The options are
    /// those of `COPY`.
    pub fn new(
        fields: Vec<Field>,
        ids: &[i64],
        options: &[(String, Constant)],
    ) -> Result<ParquetEncoding> {
        let mut options = Options::new(options);
        let encoding = ParquetEncoding::parse(fields, ids, &mut options)?;
        options.finish("Parquet").map(|()| encoding)
    }

    /// Ends a row group before its rows take more than this in memory.
    pub fn with_group_bytes(self, group_bytes: usize) -> ParquetEncoding {
        ParquetEncoding { group_bytes, ..self }
    }

    /// Writes one whole file.
    pub fn write_file(self, output: Output, rows: &Batch) -> Result<()> {
        let group_rows = self.group_rows;
        let mut encoder = Arc::new(self).start(output)?;
        rows.slices(group_rows).try_for_each(|group| encoder.write(&[group]))?;
        encoder.finish()
    }

    pub(super) fn parse(
        fields: Vec<Field>,
        ids: &[i64],
        options: &mut Options,
    ) -> Result<ParquetEncoding> {
        let (mut columns, mut leaves) = (Vec::new(), Vec::new());
        for given in fields {
            let before = leaves.len();
            let stored = storable(&given.ty, &mut leaves);
            if stored != DataType::Interval && leaves[before..].contains(&DataType::Interval) {
                bail!(
                    NotImplemented,
                    "column \"{}\": nested intervals cannot be written to Parquet",
                    given.name
                );
            }
            columns.push(Column { given, stored, leaves: leaves.len() - before });
        }
        let arrow_schema =
            Arc::new(Schema::new(columns.iter().map(Column::arrow_field).collect::<Vec<_>>()));
        let mut ids = ids.iter();
        let numbered: Vec<_> =
            arrow_schema.fields().iter().map(|it| numbered(it, &mut ids)).collect();
        let plain =
            ArrowSchemaConverter::new().convert(&Schema::new(numbered)).map_err(io_error)?;
        let properties = WriterProperties::builder()
            .set_compression(compression(options)?)
            .set_created_by(concat!("Thalweg version ", env!("CARGO_PKG_VERSION")).into())
            .set_statistics_truncate_length(Some(LONGEST_BOUND))
            // TUNING: a larger dictionary has too few repeats in one row group to pay.
            .set_dictionary_page_size_limit(256 << 10);
        Ok(ParquetEncoding {
            schema: annotated(&plain.root_schema_ptr(), &mut leaves.iter()).map_err(io_error)?,
            group_rows: options.count(&["row_group_size"])?.unwrap_or(ROW_GROUP_ROWS).max(1),
            group_bytes: usize::MAX,
            properties: Arc::new(properties.build()),
            columns,
            arrow_schema,
        })
    }
}

fn compression(options: &mut Options) -> Result<Compression> {
    let codecs = [
        ("snappy", Compression::SNAPPY),
        (
            "zstd",
            Compression::ZSTD(
                ZstdLevel::try_new(zstd::DEFAULT_COMPRESSION_LEVEL).map_err(io_error)?,
            ),
        ),
        ("gzip", Compression::GZIP(Default::default())),
        ("brotli", Compression::BROTLI(Default::default())),
        ("lz4", Compression::LZ4_RAW),
        ("lz4_raw", Compression::LZ4_RAW),
        ("uncompressed", Compression::UNCOMPRESSED),
        ("none", Compression::UNCOMPRESSED),
    ];
    let codec = options.choice(&["compression", "codec"], &codecs)?.unwrap_or(Compression::SNAPPY);
    let level =
        options.parsed(&["compression_level"], "a level of zstd, from 1 to 22", |given| {
            ZstdLevel::try_new(given.value.as_int()?.try_into().ok()?).ok()
        })?;
    match (codec, level) {
        (_, None) => Ok(codec),
        (Compression::ZSTD(_), Some(level)) => Ok(Compression::ZSTD(level)),
        _ => bail!(Binder, "COMPRESSION_LEVEL needs COMPRESSION zstd"),
    }
}

/// The nearest type that Parquet has. Lists the primitive types within it, depth first.
fn storable(ty: &DataType, leaves: &mut Vec<DataType>) -> DataType {
    let leaf = match ty {
        DataType::List(element) => return DataType::list(storable(element, leaves)),
        DataType::Map(key, value) => {
            return DataType::Map(storable(key, leaves).into(), storable(value, leaves).into());
        }
        DataType::Struct(fields) => {
            let member = |field: &Field| Field::new(&field.name, storable(&field.ty, leaves));
            return DataType::Struct(fields.iter().map(member).collect());
        }
        DataType::Null => DataType::Integer,
        DataType::Enum(_) => DataType::Varchar,
        DataType::HugeInt => DataType::Decimal { precision: MAX_DECIMAL_PRECISION, scale: 0 },
        _ => ty.clone(),
    };
    leaves.push(leaf.clone());
    leaf
}

/// The field, with the next of `ids` on it and on each within it. A map's entries have none.
fn numbered<'a>(field: &ArrowField, ids: &mut impl Iterator<Item = &'a i64>) -> ArrowField {
    let Some(id) = ids.next() else { return field.clone() };
    let mut members = |ty: &Arrow| match ty {
        Arrow::Struct(fields) => Arrow::Struct(fields.iter().map(|it| numbered(it, ids)).collect()),
        primitive => primitive.clone(),
    };
    let ty = match field.data_type() {
        Arrow::List(element) => Arrow::List(numbered(element, ids).into()),
        Arrow::Map(entries, sorted) => {
            let pair = members(entries.data_type());
            Arrow::Map(ArrowField::clone(entries).with_data_type(pair).into(), *sorted)
        }
        other => members(other),
    };
    let id = [(PARQUET_FIELD_ID_META_KEY.to_owned(), id.to_string())];
    field.clone().with_data_type(ty).with_metadata(id.into())
}

/// The schema, with the annotations that Arrow's types do not carry.
fn annotated<'a>(
    node: &TypePtr,
    leaves: &mut impl Iterator<Item = &'a DataType>,
) -> parquet::errors::Result<TypePtr> {
    let info = node.get_basic_info();
    if node.is_group() {
        let fields = node
            .get_fields()
            .iter()
            .map(|field| annotated(field, leaves))
            .collect::<Result<_, _>>()?;
        return Ok(Arc::new(Type::GroupType { basic_info: info.clone(), fields }));
    }
    let leaf = Type::primitive_type_builder(info.name(), node.get_physical_type())
        .with_repetition(info.repetition())
        .with_id(info.has_id().then(|| info.id()));
    let leaf = match leaves.next() {
        Some(DataType::Uuid) => leaf.with_length(16).with_logical_type(Some(LogicalType::Uuid)),
        Some(DataType::Json) => leaf.with_logical_type(Some(LogicalType::Json)),
        Some(DataType::Interval) => {
            leaf.with_length(INTERVAL_BYTES).with_converted_type(ConvertedType::INTERVAL)
        }
        _ => return Ok(node.clone()),
    };
    leaf.build().map(Arc::new)
}

impl Column {
    fn arrow_field(&self) -> ArrowField {
        match self.stored {
            DataType::Interval => {
                ArrowField::new(&self.given.name, Arrow::FixedSizeBinary(INTERVAL_BYTES), true)
            }
            _ => arrow_field(&self.given.name, &self.stored),
        }
    }

    fn array(&self, values: &Vector) -> Result<ArrayRef> {
        if self.stored != DataType::Interval {
            return to_arrow(&cast(values, &self.given.ty, &self.stored)?, &self.stored);
        }
        let mut array = FixedSizeBinaryBuilder::with_capacity(values.len(), INTERVAL_BYTES);
        for (row, &bits) in values.intervals().iter().enumerate() {
            match values.is_valid(row) {
                true => array
                    .append_value(interval_bytes(Interval::from_bits(bits))?)
                    .map_err(io_error)?,
                false => array.append_null(),
            }
        }
        Ok(Arc::new(array.finish()))
    }
}

fn interval_bytes(
    Interval { months, days, micros }: Interval,
) -> Result<[u8; INTERVAL_BYTES as usize]> {
    let millis = u32::try_from(micros / 1000).ok().filter(|_| micros % 1000 == 0);
    match (u32::try_from(months), u32::try_from(days), millis) {
        (Ok(months), Ok(days), Some(millis)) => {
            Ok(bytemuck::cast([months, days, millis].map(u32::to_le)))
        }
        _ => Err(error!(
            OutOfRange,
            "Parquet holds only intervals of whole milliseconds, under 1193 hours and not negative"
        )
        .with_hint("cast the column to VARCHAR")),
    }
}

impl Encoding for ParquetEncoding {
    fn extension(&self) -> String {
        "parquet".into()
    }

    fn group_rows(&self, row_bytes: usize) -> usize {
        (self.group_bytes / row_bytes.max(1)).clamp(1, self.group_rows)
    }

    fn start(self: Arc<Self>, file: Output) -> Result<Box<dyn Encoder>> {
        let file = SerializedFileWriter::new(file, self.schema.clone(), self.properties.clone())
            .map_err(io_error)?;
        let groups = ArrowRowGroupWriterFactory::new(&file, self.arrow_schema.clone());
        Ok(Box::new(ParquetEncoder { encoding: self, file, groups }))
    }
}

struct ParquetEncoder {
    encoding: Arc<ParquetEncoding>,
    file: SerializedFileWriter<Output>,
    groups: ArrowRowGroupWriterFactory,
}

impl Encoder for ParquetEncoder {
    /// Writes one row group.
    fn write(&mut self, batches: &[Batch]) -> Result<()> {
        let ParquetEncoding { columns, arrow_schema, .. } = &*self.encoding;
        let writers = self.groups.create_column_writers(self.file.flushed_row_groups().len());
        let mut writers = writers.map_err(io_error)?.into_iter();
        let writers: Vec<Vec<_>> =
            columns.iter().map(|column| writers.by_ref().take(column.leaves).collect()).collect();
        let encode = |(at, mut writers): (usize, Vec<ArrowColumnWriter>)| {
            for batch in batches {
                let array = columns[at].array(&batch.columns[at]);
                let array = array.map_err(|error| {
                    error.within(format_args!("column \"{}\"", columns[at].given.name))
                })?;
                let leaves = compute_leaves(arrow_schema.field(at), &array).map_err(io_error)?;
                writers
                    .iter_mut()
                    .zip(&leaves)
                    .try_for_each(|(writer, leaf)| writer.write(leaf))
                    .map_err(io_error)?;
            }
            writers.into_iter().map(|writer| writer.close().map_err(io_error)).collect()
        };
        let chunks: Vec<Vec<_>> = writers
            .into_par_iter()
            .with_max_len(1)
            .enumerate()
            .map(encode)
            .collect::<Result<_>>()?;
        let mut group = self.file.next_row_group().map_err(io_error)?;
        chunks
            .into_iter()
            .flatten()
            .try_for_each(|chunk| chunk.append_to_row_group(&mut group))
            .map_err(io_error)?;
        group.close().map_err(io_error)?;
        self.file.inner_mut().rest();
        Ok(())
    }

    fn written_bytes(&self) -> u64 {
        self.file.bytes_written() as u64
    }

    /// A buffer, and for each column of each row group its place, statistics and page index.
    fn held_bytes(&self) -> usize {
        let leaves: usize = self.encoding.columns.iter().map(|column| column.leaves).sum();
        (8 + (1 + self.file.flushed_row_groups().len()) * leaves) << 10
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.file.close().map(drop).map_err(io_error)
    }
}
