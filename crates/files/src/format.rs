//! The file formats, and how a file's name tells them apart.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Parquet,
}

impl Format {
    pub fn of_path(path: &str) -> Option<Format> {
        let (_, extension) = path.rsplit_once('.')?;
        match extension.to_ascii_lowercase().as_str() {
            "parquet" | "parq" | "pq" => Some(Format::Parquet),
            _ => None,
        }
    }

    pub fn of_function(name: &str) -> Option<Format> {
        match name {
            "read_parquet" | "parquet_scan" => Some(Format::Parquet),
            _ => None,
        }
    }

    pub fn function(self) -> &'static str {
        match self {
            Format::Parquet => "read_parquet",
        }
    }
}
