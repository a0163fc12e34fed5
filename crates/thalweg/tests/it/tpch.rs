//! The TPC-H queries at scale 0.01. `tests/tpch` holds DuckDB's answers, with tabs between values.

use std::fs;
use std::path::Path;

use arrow::array::RecordBatchReader;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use thalweg::{Connection, DataType, Database};
use tpchgen::generators::*;
use tpchgen_arrow::*;

use crate::text_of;

const SCALE: f64 = 0.01;

#[test]
fn on_tables_in_memory() {
    let mut connection = Database::new().connect();
    connection.execute(&format!("CALL dbgen(sf = {SCALE})")).unwrap();
    check_all(&mut connection, "in memory");
}

#[test]
fn on_parquet_with_any_threads_and_cache() {
    let folder = tempfile::tempdir().unwrap();
    let views = write_tables(folder.path());
    for threads in [1, 2, 8] {
        // The cache admits a chunk on its second use, so the third pass is sure to read it.
        for (cache, passes) in [("0", 1), ("1GB", 3)] {
            let settings = format!("SET threads = {threads}; SET column_cache_size = '{cache}';");
            let mut connection = Database::new().connect();
            connection.execute(&format!("{settings} {views}")).unwrap();
            (0..passes).for_each(|_| check_all(&mut connection, &settings));
        }
    }
}

fn check_all(connection: &mut Connection, setting: &str) {
    for number in 1..=22 {
        let sql = fs::read_to_string(format!("../../benchmarks/queries/tpch/q{number:02}.sql"));
        let expected = fs::read_to_string(format!("tests/tpch/q{number:02}.tsv")).unwrap();
        let context = format!("query {number}, {setting}");
        let rows = connection.query(&sql.unwrap()).expect(&context);
        let columns = rows.columns().to_vec();
        let rows = text_of(rows).expect(&context);

        assert_eq!(rows.len(), expected.lines().count(), "{context}");
        for (row, line) in rows.iter().zip(expected.lines()) {
            let is_right = |at: usize, wanted: &str| {
                row[at] == wanted
                    || (columns[at].ty == DataType::Double && is_near(&row[at], wanted))
            };
            assert_eq!(row.len(), line.split('\t').count(), "{context}");
            let mut cells = line.split('\t').enumerate();
            assert!(
                cells.all(|(at, wanted)| is_right(at, wanted)),
                "{context}: {row:?}, not {line}"
            );
        }
    }
}

fn is_near(a: &str, b: &str) -> bool {
    matches!([a, b].map(str::parse::<f64>), [Ok(a), Ok(b)] if (a - b).abs() <= 1e-9 * b.abs())
}

/// Returns the statements that name the files.
fn write_tables(folder: &Path) -> String {
    let tables: [(&str, Box<dyn RecordBatchReader>); 8] = [
        ("region", Box::new(RegionArrow::new(RegionGenerator::new(SCALE, 1, 1)))),
        ("nation", Box::new(NationArrow::new(NationGenerator::new(SCALE, 1, 1)))),
        ("supplier", Box::new(SupplierArrow::new(SupplierGenerator::new(SCALE, 1, 1)))),
        ("customer", Box::new(CustomerArrow::new(CustomerGenerator::new(SCALE, 1, 1)))),
        ("part", Box::new(PartArrow::new(PartGenerator::new(SCALE, 1, 1)))),
        ("partsupp", Box::new(PartSuppArrow::new(PartSuppGenerator::new(SCALE, 1, 1)))),
        ("orders", Box::new(OrderArrow::new(OrderGenerator::new(SCALE, 1, 1)))),
        ("lineitem", Box::new(LineItemArrow::new(LineItemGenerator::new(SCALE, 1, 1)))),
    ];
    let write = |(name, batches): (&str, Box<dyn RecordBatchReader>)| {
        let path = folder.join(format!("{name}.parquet"));
        // Small row groups give every thread some work.
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_max_row_group_row_count(Some(5000));
        let file = fs::File::create(&path).unwrap();
        let mut writer =
            ArrowWriter::try_new(file, batches.schema(), Some(properties.build())).unwrap();
        batches.for_each(|batch| writer.write(&batch.unwrap()).unwrap());
        writer.close().unwrap();
        format!("CREATE VIEW {name} AS FROM '{}';", path.display())
    };
    tables.map(write).concat()
}
