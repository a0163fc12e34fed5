//! Reading an object in few requests.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use thalweg_exec::Interrupt;
use thalweg_plan::Result;

use super::Object;

/// TUNING: the first request is small, as it may be for a header or a footer alone. Each further
/// one reads twice as far ahead.
const READ_AHEAD: Range<u64> = 128 << 10..4 << 20;
const KEPT_STRETCHES: usize = 2;

#[derive(Debug)]
pub(crate) struct ObjectReader {
    object: Object,
    len: u64,
    tag: Option<Arc<str>>,
    interrupt: Interrupt,
    held: Mutex<Held>,
}

/// Stretches of the object, each with its offset.
#[derive(Debug, Default)]
struct Held {
    announced: Vec<(u64, Bytes)>,
    recent: VecDeque<(u64, Bytes)>,
    ahead: u64,
}

impl ObjectReader {
    pub fn new(object: Object, len: u64, tag: Option<Arc<str>>, interrupt: Interrupt) -> Self {
        ObjectReader { object, len, tag, interrupt, held: Mutex::default() }
    }

    /// Fetches stretches that are about to be read, in place of those announced before.
    pub fn announce(&self, ranges: &[Range<u64>]) -> Result<()> {
        self.held.lock().announced.clear();
        let fetched = self.object.fetch(ranges, self.tag.as_deref(), &self.interrupt)?;
        self.held.lock().announced = ranges.iter().map(|range| range.start).zip(fetched).collect();
        Ok(())
    }

    /// The bytes must lie within the object.
    pub fn read_at(&self, mut offset: u64, mut out: &mut [u8]) -> Result<()> {
        let held = &mut *self.held.lock();
        while !out.is_empty() {
            let from_offset = |(start, bytes): &(u64, Bytes)| {
                let skipped = offset.checked_sub(*start).filter(|&it| it < bytes.len() as u64)?;
                Some(bytes.slice(skipped as usize..))
            };
            let Some(bytes) = held.announced.iter().chain(&held.recent).find_map(from_offset)
            else {
                held.ahead = (2 * held.ahead).clamp(READ_AHEAD.start, READ_AHEAD.end);
                let end = self.len.min(offset + held.ahead.max(out.len() as u64));
                let range = offset.min(end.saturating_sub(READ_AHEAD.start))..end;
                let (start, tag) = (range.start, self.tag.as_deref());
                let fetched = self.object.fetch(&[range], tag, &self.interrupt)?;
                held.recent.truncate(KEPT_STRETCHES - 1);
                fetched.into_iter().for_each(|bytes| held.recent.push_front((start, bytes)));
                continue;
            };
            let (filled, rest) = out.split_at_mut(bytes.len().min(out.len()));
            filled.copy_from_slice(&bytes[..filled.len()]);
            (offset, out) = (offset + filled.len() as u64, rest);
        }
        Ok(())
    }
}
