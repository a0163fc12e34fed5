//! How a column's value becomes the key of a partition.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Transform {
    Identity,
    Year,
    Month,
    Day,
    Hour,
    Bucket(u32),
    /// Another writer's. It rules out no file, and no file can be written by it.
    Unknown(String),
}

impl Transform {
    /// Reads the text of a lake's catalog, which [`Display`](fmt::Display) writes.
    pub fn parse(text: &str) -> Transform {
        let buckets = || text.strip_prefix("bucket(")?.strip_suffix(')')?.parse().ok();
        match text {
            "identity" => Transform::Identity,
            "year" => Transform::Year,
            "month" => Transform::Month,
            "day" => Transform::Day,
            "hour" => Transform::Hour,
            _ => match buckets() {
                Some(count @ 1..) => Transform::Bucket(count),
                _ => Transform::Unknown(text.into()),
            },
        }
    }
}

impl fmt::Display for Transform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Transform::Bucket(count) => write!(f, "bucket({count})"),
            Transform::Unknown(text) => f.write_str(text),
            one_word => f.write_str(&format!("{one_word:?}").to_lowercase()),
        }
    }
}
