//! The file formats, and how names tell them apart.

use crate::text::Compression;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Parquet,
    Csv,
    Json,
}

impl Format {
    /// The table functions that read each format. The first of each is its usual name.
    pub const FUNCTIONS: [(&str, Format); 8] = [
        ("read_parquet", Format::Parquet),
        ("parquet_scan", Format::Parquet),
        ("read_csv", Format::Csv),
        ("read_csv_auto", Format::Csv),
        ("read_json", Format::Json),
        ("read_json_auto", Format::Json),
        ("read_ndjson", Format::Json),
        ("read_ndjson_auto", Format::Json),
    ];

    pub fn of_path(path: &str) -> Option<Format> {
        let (_, extension) = Compression::of_path(path).1.rsplit_once('.')?;
        match extension.to_ascii_lowercase().as_str() {
            "parquet" | "parq" => Some(Format::Parquet),
            "csv" | "tsv" => Some(Format::Csv),
            "json" | "jsonl" | "ndjson" => Some(Format::Json),
            _ => None,
        }
    }

    pub fn of_function(name: &str) -> Option<Format> {
        Format::FUNCTIONS.iter().find(|(known, _)| *known == name).map(|&(_, format)| format)
    }

    pub fn function(self) -> &'static str {
        Format::FUNCTIONS.iter().find(|(_, format)| *format == self).map_or("", |(name, _)| name)
    }
}
