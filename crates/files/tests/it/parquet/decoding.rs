//! Our decoders against the Arrow reader of the `parquet` crate.

use std::fs::File;
use std::sync::Arc;

use arrow::array::{RecordBatch, StringArray, TimestampNanosecondArray};
use fastrand::Rng;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Encoding;
use parquet::file::properties::WriterProperties;
use thalweg_exec::CHUNK_ROWS;
use thalweg_vector::arrow::from_arrow;
use thalweg_vector::{Data, Vector};

use super::generate;
use crate::harness::*;

/// Scans `t.parquet` at random rows, `passes` times. From the second on, the cache takes part.
fn check(harness: &Harness, rng: &mut Rng, passes: usize, case: &str) {
    let reader =
        ParquetRecordBatchReaderBuilder::try_new(File::open(harness.path("t.parquet")).unwrap());
    let batch =
        reader.unwrap().with_batch_size(usize::MAX).build().unwrap().next().unwrap().unwrap();
    let expected: Vec<Vector> =
        batch.columns().iter().map(|array| from_arrow(array).unwrap()).collect();
    let source = harness.open("t.parquet").unwrap();
    for _ in 0..passes {
        let want = |rows: &thalweg_vector::Mask| generate::wanted(rng, rows.len());
        let scanned = scan(&source, &harness.query(), Equals(None), want).expect(case);
        let rows: usize = scanned.pieces.iter().map(|piece| piece.values.len()).sum();
        assert_eq!(rows, batch.num_rows() * batch.num_columns(), "{case}");
        for Piece { column, first_row, wanted, values } in scanned.pieces {
            // Every slot must be well-formed, wanted or not.
            let slots: Vec<_> = values.without_validity().values().collect();
            assert_eq!(slots.len(), wanted.len());
            if let Data::Ints(ints) = values.data() {
                assert!(ints.range().covers(ints.measure()), "{case}");
            }
            wanted.for_each(|row| {
                let truth = expected[column].value(first_row + row);
                assert_eq!(
                    values.value(row),
                    truth,
                    "{case}, column {column}, row {first_row}+{row}"
                );
            });
        }
    }
}

#[test]
fn every_type_codec_and_layout_reads_as_arrow_reads_it() {
    for seed in 0..60 {
        let (harness, rng) = (Harness::new(), &mut Rng::with_seed(seed));
        let rows = rng.usize(1..=[3, 200, 1500][seed as usize % 3]);
        let batch = generate::batch(rng, 0..generate::KINDS, rows);
        harness.write_parquet("t.parquet", &batch, generate::properties(rng, rows));
        check(&harness, rng, 3, &format!("seed {seed}"));
    }
}

#[test]
fn a_huge_row_group_is_cut_into_chunks() {
    let rows = 5 * CHUNK_ROWS / 2 + 7;
    let layouts = [
        ("short pages, indexed", WriterProperties::builder(), &[3][..]),
        (
            "one page",
            WriterProperties::builder()
                .set_data_page_row_count_limit(rows)
                .set_data_page_size_limit(1 << 30),
            &[2],
        ),
        (
            "no index",
            WriterProperties::builder()
                .set_statistics_enabled(parquet::file::properties::EnabledStatistics::None)
                .set_offset_index_disabled(true)
                .set_dictionary_page_size_limit(100),
            &[1],
        ),
        (
            "a rare encoding",
            WriterProperties::builder()
                .set_dictionary_enabled(false)
                .set_encoding(Encoding::DELTA_BINARY_PACKED),
            &[2],
        ),
    ];
    for (seed, (case, properties, kinds)) in (0..).zip(layouts) {
        let (harness, rng) = (Harness::new(), &mut Rng::with_seed(seed));
        harness.write_parquet(
            "t.parquet",
            &generate::batch(rng, kinds.iter().copied(), rows),
            properties.build(),
        );
        assert_eq!(harness.read("t.parquet").unwrap().pieces.len(), 3);
        harness.files.set_column_cache_size(0);
        check(&harness, rng, 2, case);
    }
}

#[test]
fn integers_come_out_as_narrow_as_their_values() {
    let harness = Harness::new();
    harness.write_numbers("t.parquet", -100..900);
    let ints = harness.read("t.parquet").unwrap().pieces[0].values.ints().into_owned();
    assert_eq!((ints.width().bytes(), ints.range().min, ints.range().max), (2, -100, 899));
}

#[test]
fn nanoseconds_are_never_dropped() {
    let harness = Harness::new();
    let instants = TimestampNanosecondArray::from(vec![-1, 1000]).with_timezone_utc();
    harness.write_column("t.parquet", Arc::new(instants));
    assert_fails(harness.read("t.parquet"), &["t.parquet", "keep_nanoseconds"]);
    let kept = harness.call("read_parquet", "t.parquet", &[("keep_nanoseconds", number(1))]);
    assert_eq!(
        harness.show(&kept.unwrap()).unwrap(),
        "a TIMESTAMP_NS\n1969-12-31 23:59:59.999999999\n1970-01-01 00:00:00.000001"
    );
}

#[test]
fn a_row_group_of_long_values_is_cut_by_its_bytes() {
    let harness = Harness::new();
    let values = (0..3000).map(|row| format!("{row:10000}"));
    let batch =
        RecordBatch::try_from_iter([("a", Arc::new(StringArray::from_iter_values(values)) as _)]);
    harness.write_parquet(
        "t.parquet",
        &batch.unwrap(),
        WriterProperties::builder().set_write_batch_size(100).build(),
    );
    assert_eq!(harness.read("t.parquet").unwrap().pieces.len(), 4);
    check(&harness, &mut Rng::with_seed(0), 2, "long values");
}
