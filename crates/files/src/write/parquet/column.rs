//! One flat column of one row group, as pages with their index.
//!
//! The `parquet` crate would hash, compare and check every value again. Here narrow integers are
//! coded through an array, and strings that are codes already stay so.

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, Type as Physical};
use parquet::column::page::{CompressedPage, Page, PageWriteSpec, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ColumnIndexBuilder, OffsetIndexBuilder};
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};
use thalweg_plan::{DataType, Value};
use thalweg_vector::{Mask, Selection, Vector};

use super::bounds::{extremes, shortened_bound};
use super::dictionary::{self, Coded, words};
use super::hybrid;

/// A page, which is what a scan can skip, has at most this many rows and about this many bytes.
pub const PAGE_ROWS: usize = 20_000;
const PAGE_BYTES: usize = 1 << 20;

pub(super) fn can_encode(leaf: &ColumnDescriptor, codec: Compression) -> bool {
    use Physical::*;
    leaf.path().parts().len() == 1
        && matches!(leaf.physical_type(), INT32 | INT64 | FLOAT | DOUBLE | BYTE_ARRAY)
        && matches!(codec, Compression::UNCOMPRESSED | Compression::SNAPPY | Compression::ZSTD(_))
}

pub(super) fn encode(
    column: &Vector,
    ty: &DataType,
    leaf: ColumnDescPtr,
    codec: Compression,
) -> Result<(Bytes, ColumnCloseResult)> {
    let valid = Selection::new(column.valid_rows());
    let values = column.filter(&valid).without_validity();
    let coded = dictionary::code(&values).filter(|coded| !coded.codes.is_empty());
    let physical = leaf.physical_type();
    let mut chunk = Chunk {
        physical,
        ty,
        codec,
        sink: TrackedWrite::new(Vec::new()),
        plain_bytes: 0,
        offsets: OffsetIndexBuilder::new(),
        index: ColumnIndexBuilder::new(physical),
        ends: None,
    };
    coded.iter().try_for_each(|coded| chunk.write_dictionary(&coded.entries))?;
    let data_offset = chunk.sink.bytes_written();

    let values = if coded.is_some() { values } else { values.flat().into_owned() };
    let fitting = PAGE_BYTES * column.len() / values.used_bytes().max(1);
    let page_rows = if coded.is_some() { PAGE_ROWS } else { fitting.clamp(1, PAGE_ROWS) };
    let mut next = 0;
    for start in (0..column.len()).step_by(page_rows) {
        let valid = valid.mask().slice(start..column.len().min(start + page_rows));
        let own = next..next + valid.count();
        next = own.end;
        match &coded {
            Some(coded) => chunk.write_codes(&valid, &coded.codes[own], coded)?,
            None => chunk.write_values(&valid, &values.slice(own))?,
        }
    }

    let mut encodings = vec![Encoding::PLAIN, Encoding::RLE];
    encodings.extend(coded.as_ref().map(|_| Encoding::RLE_DICTIONARY));
    let statistics = chunk.statistics((column.len() - values.len()) as u64);
    let bytes = Bytes::from(chunk.sink.into_inner()?);
    let metadata = ColumnChunkMetaData::builder(leaf)
        .set_compression(codec)
        .set_encodings(encodings)
        .set_num_values(column.len() as i64)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(chunk.plain_bytes as i64)
        .set_dictionary_page_offset(coded.map(|_| 0))
        .set_data_page_offset(data_offset as i64)
        .set_statistics(statistics)
        .build()?;
    let closed = ColumnCloseResult {
        bytes_written: bytes.len() as u64,
        rows_written: column.len() as u64,
        metadata,
        bloom_filter: None,
        column_index: chunk.index.valid().then(|| chunk.index.build()).transpose()?,
        offset_index: Some(chunk.offsets.build()),
    };
    Ok((bytes, closed))
}

struct Chunk<'a> {
    physical: Physical,
    ty: &'a DataType,
    codec: Compression,
    sink: TrackedWrite<Vec<u8>>,
    /// What the pages would take without compression.
    plain_bytes: usize,
    offsets: OffsetIndexBuilder,
    index: ColumnIndexBuilder,
    /// Of the pages so far.
    ends: Option<(Value, Value)>,
}

impl Chunk<'_> {
    fn write_dictionary(&mut self, entries: &Vector) -> Result<()> {
        let mut body = Vec::new();
        self.append_plain(entries, &mut body);
        let (num_values, encoding) = (entries.len() as u32, Encoding::PLAIN);
        let page = |buf| Page::DictionaryPage { buf, num_values, encoding, is_sorted: false };
        self.write_page(body, page).map(drop)
    }

    fn write_values(&mut self, valid: &Mask, values: &Vector) -> Result<()> {
        let mut body = levels(valid);
        self.append_plain(values, &mut body);
        self.write_data(valid, body, Encoding::PLAIN, extremes(values))
    }

    fn write_codes(&mut self, valid: &Mask, codes: &[u32], coded: &Coded) -> Result<()> {
        let bits = (coded.entries.len() - 1).max(1).ilog2() + 1;
        let mut body = levels(valid);
        body.push(bits as u8);
        hybrid::encode(codes, bits, &mut body);
        let mut is_used = vec![false; coded.entries.len()];
        codes.iter().for_each(|&code| is_used[code as usize] = true);
        let used = Selection::new(Mask::from_fn(is_used.len(), |code| is_used[code]));
        self.write_data(
            valid,
            body,
            Encoding::RLE_DICTIONARY,
            extremes(&coded.entries.filter(&used)),
        )
    }

    fn write_data(
        &mut self,
        valid: &Mask,
        body: Vec<u8>,
        encoding: Encoding,
        ends: Option<(Value, Value)>,
    ) -> Result<()> {
        let written = self.write_page(body, |buf| Page::DataPage {
            buf,
            num_values: valid.len() as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })?;
        self.offsets.append_row_count(valid.len() as i64);
        self.offsets.append_offset_and_size(written.offset as i64, written.compressed_size as i32);
        let nulls = (valid.len() - valid.count()) as i64;
        let Some((min, max)) = ends else {
            // A page of NaNs alone has no bounds, and the index cannot say so.
            if valid.any() {
                self.index.to_invalid();
            }
            self.index.append(true, Vec::new(), Vec::new(), nulls);
            return Ok(());
        };
        self.index.append(false, self.bound(&min, false), self.bound(&max, true), nulls);
        self.ends = Some(match self.ends.take() {
            None => (min, max),
            Some((least, greatest)) => (
                std::cmp::min_by(least, min, Value::compare),
                std::cmp::max_by(greatest, max, Value::compare),
            ),
        });
        Ok(())
    }

    fn write_page(
        &mut self,
        body: Vec<u8>,
        page: impl FnOnce(Bytes) -> Page,
    ) -> Result<PageWriteSpec> {
        let len = body.len();
        if len > i32::MAX as usize {
            return Err(ParquetError::General("a page would be longer than 2 GiB".into()));
        }
        let stored = match self.codec {
            Compression::SNAPPY => {
                snap::raw::Encoder::new().compress_vec(&body).map_err(std::io::Error::from)?
            }
            Compression::ZSTD(level) => zstd::bulk::compress(&body, level.compression_level())?,
            _ => body,
        };
        let page = CompressedPage::new(page(stored.into()), len);
        let written = SerializedPageWriter::new(&mut self.sink).write_page(page)?;
        self.plain_bytes += written.uncompressed_size;
        Ok(written)
    }

    fn append_plain(&self, values: &Vector, out: &mut Vec<u8>) {
        fn append<T, const N: usize>(
            values: &[T],
            bytes: impl Fn(&T) -> [u8; N],
            out: &mut Vec<u8>,
        ) {
            out.extend_from_slice(values.iter().map(bytes).collect::<Vec<_>>().as_flattened());
        }
        match self.physical {
            Physical::INT32 => append(&words(&values.ints()), |&it| (it as i32).to_le_bytes(), out),
            Physical::INT64 => append(&words(&values.ints()), |it| it.to_le_bytes(), out),
            Physical::FLOAT => append(&values.floats(), |&it| (it as f32).to_le_bytes(), out),
            Physical::DOUBLE => append(&values.floats(), |it| it.to_le_bytes(), out),
            _ => {
                out.reserve(values.used_bytes());
                for text in values.strings().iter() {
                    out.extend((text.len() as u32).to_le_bytes());
                    out.extend_from_slice(text);
                }
            }
        }
    }

    /// As the page index has it, which is plain but for the length before a string.
    fn bound(&self, end: &Value, is_max: bool) -> Vec<u8> {
        match &shortened_bound(end, self.ty, is_max).unwrap_or_else(|| end.clone()) {
            Value::Bytes(bytes) => bytes.to_vec(),
            number => {
                let mut bytes = Vec::new();
                self.append_plain(&Vector::from_values(self.ty, [number]), &mut bytes);
                bytes
            }
        }
    }

    fn statistics(&self, nulls: u64) -> Statistics {
        let (min, max) = self.ends.clone().unzip();
        let ends = [min, max];
        fn of<T>(ends: [Option<T>; 2], nulls: u64) -> ValueStatistics<T> {
            let [min, max] = ends;
            ValueStatistics::new(min, max, None, Some(nulls), false)
        }
        let ints = ends.each_ref().map(|end| end.as_ref()?.as_int());
        let floats = ends
            .each_ref()
            .map(|end| if let Some(Value::Float(it)) = end { Some(*it) } else { None });
        match self.physical {
            Physical::INT32 => {
                Statistics::Int32(of(ints.map(|end| end.map(|it| it as i32)), nulls))
            }
            Physical::INT64 => {
                Statistics::Int64(of(ints.map(|end| end.map(|it| it as i64)), nulls))
            }
            Physical::FLOAT => {
                Statistics::Float(of(floats.map(|end| end.map(|it| it as f32)), nulls))
            }
            Physical::DOUBLE => Statistics::Double(of(floats, nulls)),
            _ => {
                let stored =
                    [0, 1].map(|at| Some(ByteArray::from(self.bound(ends[at].as_ref()?, at == 1))));
                let [min_is_exact, max_is_exact] = [0, 1].map(|at| {
                    ends[at].as_ref().is_some_and(|end| {
                        shortened_bound(end, self.ty, at == 1).as_ref() == Some(end)
                    })
                });
                Statistics::ByteArray(
                    of(stored, nulls)
                        .with_min_is_exact(min_is_exact)
                        .with_max_is_exact(max_is_exact),
                )
            }
        }
    }
}

/// Which rows of a page are not NULL, after the length of that part.
fn levels(valid: &Mask) -> Vec<u8> {
    let mut body = vec![0; 4];
    match valid.all() {
        true => hybrid::repeat(1, valid.len(), 1, &mut body),
        false => {
            let levels: Vec<u32> = valid.to_bytes().into_iter().map(|bit| bit as u32).collect();
            hybrid::encode(&levels, 1, &mut body);
        }
    }
    let len = body.len() as u32 - 4;
    body[..4].copy_from_slice(&len.to_le_bytes());
    body
}
