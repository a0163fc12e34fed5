//! Storing the points of many requests at once.

use thalweg_plan::Result;

use super::line_protocol::Reader;
use super::points::Points;
use super::{Precision, name_of, schema_for, store};
use crate::Connection;

/// Line protocol that was sent as a whole.
#[derive(Clone, Copy, Debug)]
pub struct Lines<'a> {
    pub text: &'a [u8],
    pub precision: Precision,
    /// The time of a line that gives none, in nanoseconds since 1970.
    pub now: i64,
}

impl Connection {
    /// Does what [`write_points`](Self::write_points) would for each text in turn, but as one
    /// statement, and so with fewer files.
    pub fn write_lines(&mut self, bucket: &str, texts: &[Lines]) -> Result<()> {
        self.as_statement(|scope| {
            let bucket = schema_for(scope, &name_of(scope, bucket)?)?;
            let mut points = Points::new(scope);
            for &Lines { text, precision, now } in texts {
                let mut reader = Reader::new(text, precision, now, None);
                while !reader.read(&mut points)? {
                    store::store(scope, &bucket, points)?;
                    points = Points::new(scope);
                }
            }
            store::store(scope, &bucket, points)
        })
    }
}
