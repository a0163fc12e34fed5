//! Random columns, random ways to write them, and random rows to want.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::Field;
use fastrand::Rng;
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use thalweg_vector::Mask;

pub const KINDS: usize = 20;

/// Numbers of a random magnitude, variety and length of runs.
fn numbers(rng: &mut Rng, rows: usize) -> Vec<i64> {
    let (shift, variety, repeat) = (rng.u32(0..64), 1 << rng.u32(0..18), rng.u32(0..3) * 20);
    let salt = rng.i64(..) | 1;
    let mut last = 0;
    let mut next = || {
        if rng.u32(0..=repeat) == 0 {
            last = rng.i64(0..variety).wrapping_mul(salt) >> shift;
        }
        last
    };
    (0..rows).map(|_| next()).collect()
}

fn nulls(rng: &mut Rng, rows: usize) -> NullBuffer {
    let (percent, stretch) = (rng.choice([0, 0, 3, 50, 100]).unwrap(), 1 << rng.u32(0..9));
    let stretches: Vec<bool> = (0..=rows / stretch).map(|_| rng.u32(0..100) >= percent).collect();
    (0..rows).map(|row| stretches[row / stretch]).collect()
}

pub fn column(rng: &mut Rng, kind: usize, rows: usize) -> ArrayRef {
    let (numbers, nulls) = (numbers(rng, rows), nulls(rng, rows));
    let slots = || numbers.iter().zip(&nulls).map(|(&number, valid)| valid.then_some(number));
    macro_rules! array {
        ($array:ty, $convert:expr) => {
            slots().map(|slot| slot.map($convert)).collect::<$array>()
        };
    }
    let decimals = |precision: u8| {
        let digits =
            |n: i64| i128::from(n) * i128::from(n | 1).abs() % 10_i128.pow(precision.into());
        Arc::new(array!(Decimal128Array, digits).with_precision_and_scale(precision, 2).unwrap())
    };
    match kind {
        0 => Arc::new(array!(BooleanArray, |n| n & 1 == 1)),
        1 => Arc::new(array!(Int8Array, |n| n as i8)),
        2 => Arc::new(array!(Int32Array, |n| n as i32)),
        3 => Arc::new(array!(Int64Array, |n| n)),
        4 => Arc::new(array!(UInt32Array, |n| n as u32)),
        5 => Arc::new(array!(UInt64Array, |n| n as u64)),
        6 => Arc::new(array!(Float32Array, |n| n as f32 / 3.0)),
        7 => Arc::new(array!(Float64Array, |n| f64::from_bits(n as u64))),
        8 => decimals(9),
        9 => decimals(18),
        10 => decimals(rng.u8(19..=38)),
        11 => Arc::new(array!(Date32Array, |n| n as i32)),
        12 => Arc::new(array!(TimestampMillisecondArray, |n| n >> 12)),
        13 => Arc::new(array!(TimestampNanosecondArray, |n| n / 1000 * 1000).with_timezone_utc()),
        14 => Arc::new(array!(StringArray, |n| n.to_string())),
        15 => Arc::new(array!(StringArray, |n| "né".repeat(n as usize % 50))),
        16 => Arc::new(array!(BinaryArray, |n| n.to_le_bytes().repeat(n as usize % 3))),
        17 => Arc::new(array!(Time32MillisecondArray, |n| n.rem_euclid(86_400_000) as i32)),
        18 => {
            let lengths = slots().map(|slot| slot.unwrap_or(0) as usize % 3);
            let elements = column(rng, 14, lengths.clone().sum());
            let field = Field::new_list_field(elements.data_type().clone(), true);
            let offsets = OffsetBuffer::from_lengths(lengths);
            Arc::new(ListArray::new(field.into(), offsets, elements, Some(nulls)))
        }
        _ => {
            let members = vec![column(rng, 3, rows), column(rng, 9, rows)];
            let field =
                |at: usize| Field::new(["x", "y"][at], members[at].data_type().clone(), true);
            Arc::new(StructArray::new([0, 1].map(field).to_vec().into(), members, Some(nulls)))
        }
    }
}

pub fn batch(rng: &mut Rng, kinds: impl IntoIterator<Item = usize>, rows: usize) -> RecordBatch {
    let field = |kind: usize| {
        let column = column(rng, kind, rows);
        let is_nullable = column.null_count() > 0 || rng.bool();
        (format!("c{kind}"), column, is_nullable)
    };
    RecordBatch::try_from_iter_with_nullable(kinds.into_iter().map(field)).unwrap()
}

pub fn properties(rng: &mut Rng, rows: usize) -> WriterProperties {
    let codecs = [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::GZIP(Default::default()),
        Compression::BROTLI(Default::default()),
        Compression::LZ4,
        Compression::LZ4_RAW,
        Compression::ZSTD(Default::default()),
    ];
    let has_index = rng.bool();
    WriterProperties::builder()
        .set_compression(rng.choice(codecs).unwrap())
        .set_writer_version(if rng.bool() {
            WriterVersion::PARQUET_1_0
        } else {
            WriterVersion::PARQUET_2_0
        })
        .set_dictionary_enabled(rng.u8(0..4) > 0)
        .set_dictionary_page_size_limit(1 << rng.u32(6..22))
        .set_max_row_group_row_count(Some(rng.usize(rows / 3 + 1..2 * rows + 2)))
        .set_write_batch_size(rng.usize(rows / 20 + 1..rows / 4 + 2))
        .set_data_page_row_count_limit(rng.usize(1..rows + 2))
        .set_write_page_header_statistics(rng.bool())
        .set_statistics_enabled(if has_index {
            EnabledStatistics::Page
        } else {
            EnabledStatistics::Chunk
        })
        .set_offset_index_disabled(!has_index)
        .build()
}

/// All rows, or some share of those in a stretch.
pub fn wanted(rng: &mut Rng, rows: usize) -> Mask {
    let one_in = rng.choice([1, 1, 2, 10, 300]).unwrap();
    let start = rng.usize(0..rows);
    let stretch = if rng.bool() { 0..rows } else { start..rng.usize(start..=rows) };
    Mask::from_fn(rows, |row| stretch.contains(&row) && rng.u32(0..one_in) == 0)
}
