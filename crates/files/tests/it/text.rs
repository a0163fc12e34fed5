//! What CSV and JSON share: blocks, compression, the cache, and standing up to any bytes.

use std::io::Write;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use fastrand::Rng;
use thalweg_exec::{ScanRequest, Source};
use thalweg_plan::Value;

use crate::harness::*;

const ROWS: i64 = 2500;

/// The first column, with the morsels read last to first.
fn read_backwards(harness: &Harness, source: &Arc<dyn Source>) -> Vec<Value> {
    let (pruner, query) = (Arc::new(Equals(None)), harness.query());
    let scan = source
        .clone()
        .scan(ScanRequest { columns: vec![0], pruner, is_sample: false, query })
        .unwrap();
    let (mut chunks, mut context) = (Vec::new(), Context::from_waker(Waker::noop()));
    for morsel in (0..scan.morsel_count()).rev() {
        let mut reader = scan.open(morsel).unwrap();
        while let Poll::Ready(Some(chunk)) = reader.poll_chunk(&mut context).map(Result::unwrap) {
            chunks.push((chunk.first_ordinal, reader.read(0, &chunk.rows).unwrap()));
        }
    }
    chunks.sort_by_key(|(ordinal, _)| *ordinal);
    assert!(chunks.len() > 1);
    chunks.iter().flat_map(|(_, values)| values.values()).collect()
}

#[test]
fn blocks_end_between_records_whatever_the_records_hold() {
    let lines = |line: &dyn Fn(i64) -> String| (0..ROWS).map(line).collect::<Vec<_>>();
    let csv =
        lines(&|row| format!("{row},\"{}\",5\" nail", "1,\"\"x\"\",y\r\n".repeat(80))).join("\r\n");
    let json = lines(&|row| {
        format!("{{\"n\": {row}, \"l\": [{}{{}}]}}", "{\"s\": \"]}\\\"\"},\n".repeat(60))
    });
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(csv.as_bytes()).unwrap();
    let files = [
        ("t.csv.gz", gzip.finish().unwrap()),
        ("t.csv", csv.into_bytes()),
        ("lines.json.zst", zstd::encode_all(json.join("\n").as_bytes(), 1).unwrap()),
        ("array.json", format!("[{}]", json.join(",\n")).into_bytes()),
    ];
    for (name, content) in files {
        let harness = Harness::new();
        harness.write(name, &content);
        let function = if name.contains("csv") { "read_csv" } else { "read_json" };
        let source = harness.call(function, name, &[("sample_size", number(1))]).unwrap();
        (0..2).for_each(|_| assert_eq!(read_backwards(&harness, &source), ints(0..ROWS), "{name}"));
        std::fs::remove_file(harness.path(name)).unwrap();
        assert_eq!(read_backwards(&harness, &source), ints(0..ROWS), "{name}, from the cache");
    }
}

#[test]
fn a_compressed_file_that_is_cut_short_is_an_error() {
    let stored = zstd::encode_all("a,b\n1,2\n".repeat(100).as_bytes(), 1).unwrap();
    assert_fails(show("read_csv", &stored[..stored.len() - 3], &[]), &["data: "]);
}

#[test]
fn any_bytes_give_a_table_or_an_error_that_names_the_file() {
    let pieces = [
        ",",
        ",",
        ";",
        "\t",
        "\n",
        "\n",
        "\r",
        "\"",
        "'",
        "\\",
        " ",
        "a",
        "é",
        "1",
        "0",
        ".",
        "-",
        "/",
        "2025-01-31",
        ":",
        "{",
        "}",
        "[",
        "]",
        "{\"a\":",
        "null",
        "\"b\"",
        "\\u",
    ];
    let harness = Harness::new();
    let rng = &mut Rng::with_seed(1);
    let names: Vec<_> = (0..600).map(|number| format!("file{number}")).collect();
    for name in &names {
        let alphabet: Vec<_> = (0..8).map(|_| rng.choice(pieces).unwrap()).collect();
        let mut bytes: Vec<u8> =
            (0..rng.usize(0..30)).flat_map(|_| rng.choice(&alphabet).unwrap().bytes()).collect();
        if rng.u8(0..10) == 0 {
            bytes.insert(rng.usize(..=bytes.len()), 0xff);
        }
        harness.write(name, bytes);
    }
    let lenient = [("ignore_errors", number(1)), ("null_padding", number(1))];
    let ways = [("read_csv", 0), ("read_csv", 2), ("read_json", 0), ("read_json", 1)];
    for (name, (function, options)) in names.iter().flat_map(|name| ways.map(|way| (name, way))) {
        let source = harness.call(function, name, &lenient[..options]);
        if let Err(error) = source.and_then(|source| harness.show(&source)) {
            assert!(error.message().contains(name), "{error}");
        }
    }
}
