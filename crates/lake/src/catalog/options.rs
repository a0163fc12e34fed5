//! Options, each of which is set for a table, a schema or the lake. They have no history.

use std::str::FromStr;

use thalweg_exec::parse_bytes;
use thalweg_functions::parse;
use thalweg_plan::{Result, bail, error};

use super::sql::{Sql, cells, record};
use crate::model::{ObjectId, WriteOptions};
use crate::objects::Table;

#[derive(Clone, Copy)]
enum Form {
    Truth,
    /// A whole number, and the least that it may be.
    Count(u64),
    Size,
    Share,
    Interval,
    Codec,
    ParquetVersion,
}

const CODECS: [&str; 7] = ["uncompressed", "snappy", "gzip", "zstd", "brotli", "lz4", "lz4_raw"];

const SETTABLE: &[(&str, Form, &str)] = &[
    ("auto_compact", Form::Truth, "Whether maintenance of the whole lake includes the table"),
    (
        "data_inlining_row_limit",
        Form::Count(0),
        "The most rows of one change to keep in the catalog",
    ),
    ("delete_older_than", Form::Interval, "How long an unused file stays before a clean-up"),
    ("expire_older_than", Form::Interval, "How long a snapshot stays before CHECKPOINT expires it"),
    ("hive_file_pattern", Form::Truth, "Whether each partition has a folder"),
    ("parquet_compression", Form::Codec, "The codec of new files"),
    ("parquet_compression_level", Form::Count(0), "The level of that codec"),
    ("parquet_row_group_size", Form::Count(1), "The most rows in a row group"),
    ("parquet_row_group_size_bytes", Form::Size, "The most bytes in a row group"),
    ("parquet_version", Form::ParquetVersion, "For DuckDB: the Parquet version of new files"),
    ("per_thread_output", Form::Truth, "For DuckDB: whether each thread writes files of its own"),
    ("require_commit_message", Form::Truth, "Whether a commit without a message fails"),
    ("rewrite_delete_threshold", Form::Share, "The deleted share of a file that gets it rewritten"),
    ("sort_on_insert", Form::Truth, "Whether inserts follow SORTED BY, as compactions do"),
    ("target_file_size", Form::Size, "The size that inserts and compactions aim for"),
    ("write_deletion_vectors", Form::Truth, "For DuckDB: whether deletes are written as bitmaps"),
];

record! {
    #[derive(Clone, Debug)]
    pub struct Setting {
        key: String,
        value: String,
        scope: Option<String>,
        scope_id: Option<i64>,
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options(pub Vec<Setting>);

impl Options {
    pub fn load(sql: &mut Sql) -> Result<Options> {
        sql.rows(&format!("SELECT {} FROM ducklake_metadata", Setting::COLUMNS), &[]).map(Options)
    }

    pub fn global(&self, key: &str) -> Option<&str> {
        self.scoped(key, None, None)
    }

    fn scoped(&self, key: &str, scope: Option<&str>, id: Option<ObjectId>) -> Option<&str> {
        let is_it =
            |it: &&Setting| it.key == key && it.scope.as_deref() == scope && it.scope_id == id;
        self.0.iter().find(is_it).map(|setting| setting.value.as_str())
    }

    /// The value in the narrowest scope that has one.
    pub fn get<T: FromStr>(&self, key: &str, table: &Table) -> Result<Option<T>> {
        let text = self.scoped(key, Some("table"), Some(table.id));
        let text = text.or_else(|| self.scoped(key, Some("schema"), Some(table.schema)));
        let parse = |text: &str| {
            text.parse()
                .map_err(|_| error!(Io, "the lake's option {key} has the bad value '{text}'"))
        };
        text.or_else(|| self.global(key)).map(parse).transpose()
    }

    pub fn for_writing(&self, table: &Table) -> Result<WriteOptions> {
        let usual = WriteOptions::default();
        Ok(WriteOptions {
            target_file_bytes: self
                .get("target_file_size", table)?
                .unwrap_or(usual.target_file_bytes),
            hive_folders: self.get("hive_file_pattern", table)?.unwrap_or(usual.hive_folders),
            compression: self.get("parquet_compression", table)?.unwrap_or(usual.compression),
            compression_level: self.get("parquet_compression_level", table)?,
            row_group_rows: self
                .get("parquet_row_group_size", table)?
                .unwrap_or(usual.row_group_rows),
            row_group_bytes: self.get("parquet_row_group_size_bytes", table)?,
        })
    }
}

pub fn description(key: &str) -> Option<&'static str> {
    SETTABLE.iter().find(|entry| entry.0 == key).map(|entry| entry.2)
}

/// Checks a value that a user gave, and returns it as the catalog holds it.
pub fn normalize(key: &str, value: &str) -> Result<String> {
    let Some(&(_, form, _)) = SETTABLE.iter().find(|entry| entry.0 == key) else {
        let error = error!(InvalidInput, "a lake has no option \"{key}\"");
        return Err(error.suggest(key, SETTABLE.iter().map(|entry| entry.0)));
    };
    let (lower, count) = (value.to_lowercase(), value.parse::<u64>().ok());
    let (normal, expected) = match form {
        Form::Truth => {
            (parse::boolean(value.as_bytes()).map(|it| it.to_string()), "true or false".into())
        }
        Form::Count(least) => (
            count.filter(|&count| count >= least).map(|it| it.to_string()),
            format!("a whole number from {least} up"),
        ),
        Form::Size => {
            let bytes = count.or_else(|| Some(parse_bytes(value)? as u64));
            (
                bytes.filter(|&bytes| bytes > 0).map(|it| it.to_string()),
                "a size such as 64MB".into(),
            )
        }
        Form::Share => {
            let share = value.parse::<f64>().ok().filter(|share| (0.0..=1.0).contains(share));
            (share.map(|it| it.to_string()), "a number from 0 to 1".into())
        }
        Form::Interval => {
            let is_valid = value.is_empty()
                || parse::interval(value.as_bytes()).is_some_and(|it| it.rank() >= 0);
            (is_valid.then(|| value.into()), "an interval such as '7 days'".into())
        }
        Form::Codec => {
            (CODECS.contains(&&*lower).then_some(lower), format!("one of {}", CODECS.join(", ")))
        }
        Form::ParquetVersion => {
            let version = lower.trim_start_matches('v');
            (matches!(version, "1" | "2").then(|| format!("V{version}")), "1 or 2".into())
        }
    };
    match normal {
        Some(normal) => Ok(normal),
        None => bail!(InvalidInput, "{key} must be {expected}, not '{value}'"),
    }
}

/// `scope` is `schema` or `table`, with the object's id.
pub fn set(sql: &mut Sql, key: &str, value: &str, scope: Option<(&str, ObjectId)>) -> Result<()> {
    let (scope, id) = scope.unzip();
    let remove = "DELETE FROM ducklake_metadata
        WHERE key = ? AND coalesce(scope, '') = ? AND coalesce(scope_id, -1) = ?";
    sql.execute(remove, &cells![key, scope.unwrap_or(""), id.unwrap_or(-1)])?;
    sql.insert_row("ducklake_metadata", cells![key, value, scope, id])
}
