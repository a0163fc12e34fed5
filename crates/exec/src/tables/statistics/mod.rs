//! What a scan of a whole table found, or someone says it would. None of it is a proof.

mod distribution;
mod history;
mod json;

use std::time::UNIX_EPOCH;

pub use history::{History, Lineage, Staleness};
use serde::{Deserialize, Serialize};
use thalweg_plan::Value;

/// Columns are known by name, and any may be missing. `V` is text only in JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "V: Deserialize<'de>"))]
pub struct Statistics<V = Value> {
    pub rows: f64,
    /// In microseconds since 1970.
    #[serde(default)]
    pub collected_at: i64,
    #[serde(default)]
    pub origin: Origin,
    #[serde(default)]
    pub columns: Vec<ColumnStatistics<V>>,
    #[serde(default)]
    pub groups: Vec<GroupStatistics>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// The source's own, such as a remote database's.
    #[default]
    Source,
    /// A user asked for them.
    Analyze,
    Automatic,
    /// A user made them up. They stand in for the rows.
    Injected,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "V: Deserialize<'de>"))]
pub struct ColumnStatistics<V = Value> {
    pub name: String,
    #[serde(default)]
    pub nulls: f64,
    /// NULL aside. Zero if that is not known.
    #[serde(default)]
    pub distinct: f64,
    /// The most common values, each with its rows.
    #[serde(default)]
    pub common: Vec<(V, f64)>,
    /// All other values, in order.
    #[serde(default)]
    pub histogram: Vec<Bucket<V>>,
}

/// The values above those of the bucket before, and up to `upper`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bucket<V = Value> {
    pub upper: V,
    pub rows: f64,
    #[serde(default)]
    pub distinct: f64,
}

/// Several columns taken together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GroupStatistics {
    #[serde(default)]
    pub name: String,
    pub columns: Vec<String>,
    /// The combinations that have no NULL.
    pub distinct: f64,
}

impl Statistics {
    pub fn column(&self, name: &str) -> Option<&ColumnStatistics> {
        self.columns.iter().find(|column| column.name.eq_ignore_ascii_case(name))
    }

    /// The distinct combinations of exactly these columns, if they were counted.
    pub(super) fn distinct(&self, names: &[&str]) -> Option<f64> {
        let is_named = |name: &String| names.iter().any(|it| it.eq_ignore_ascii_case(name));
        let is_wanted = |it: &&GroupStatistics| {
            it.columns.len() == names.len() && it.columns.iter().all(is_named)
        };
        let distinct = match names {
            [only] => self.column(only)?.distinct,
            _ => self.groups.iter().find(is_wanted)?.distinct,
        };
        (distinct > 0.0).then_some(distinct)
    }
}

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Origin::Source => "source",
            Origin::Analyze => "analyze",
            Origin::Automatic => "automatic",
            Origin::Injected => "injected",
        }
    }
}

impl Default for Statistics {
    fn default() -> Statistics {
        let (rows, collected_at, origin, columns, groups) = Default::default();
        Statistics { rows, collected_at, origin, columns, groups }
    }
}

impl Default for ColumnStatistics {
    fn default() -> ColumnStatistics {
        let (name, nulls, distinct, common, histogram) = Default::default();
        ColumnStatistics { name, nulls, distinct, common, histogram }
    }
}

/// The present time, as [`Statistics::collected_at`] has it.
pub(super) fn now() -> i64 {
    UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_micros() as i64)
}
