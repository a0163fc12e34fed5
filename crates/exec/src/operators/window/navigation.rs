//! The functions that fetch a value from another row.

use std::ops::Range;

use thalweg_plan::{DataType, Result};
use thalweg_vector::{IntRange, Mask, Selection, Vector, ops, simd};

use super::frames::FrameSpec;
use super::partitions::Partitions;

#[derive(Clone, Copy, PartialEq)]
pub enum Navigation {
    Lag,
    Lead,
    First,
    Last,
    Nth,
}

const NO_ROW: u32 = u32::MAX;

impl Navigation {
    pub fn named(name: &str) -> Option<Navigation> {
        Some(match name {
            "lag" => Navigation::Lag,
            "lead" => Navigation::Lead,
            "first_value" => Navigation::First,
            "last_value" => Navigation::Last,
            "nth_value" => Navigation::Nth,
            _ => return None,
        })
    }

    /// Whether a step from one of `rows` may lead to a row that is not here.
    pub fn lacks_rows(
        self,
        all: &Partitions,
        rows: Range<u32>,
        arguments: &[Vector],
        ignore_nulls: bool,
    ) -> bool {
        let counted = Counted::new(arguments[0].validity().filter(|_| ignore_nulls));
        let counts = arguments
            .get(1)
            .map_or(IntRange::new(1, 1), |it| it.ints().or_else(&it.valid_rows(), 0).measure());
        let (behind, ahead) = if self == Navigation::Lag {
            (counts.max, -counts.min)
        } else {
            (-counts.min, counts.max)
        };
        let end = all.rows.rows as u32;
        (all.is_cut_at(0) && i128::from(counted.rank(rows.start)) < behind)
            || (all.is_cut_at(end)
                && i128::from(counted.rank(end) - counted.rank(rows.end)) < ahead)
    }

    /// Whether it fetches from a row's frame.
    pub fn has_frame(self) -> bool {
        !matches!(self, Navigation::Lag | Navigation::Lead)
    }

    /// For a function that has a frame, where only a stretch of the partition is here: which of the
    /// partition's counted rows each of `rows` fetches. Of those, `before` and `after` are not here.
    pub fn places(
        self,
        all: &Partitions,
        rows: Range<u32>,
        frame: &FrameSpec,
        arguments: &[Vector],
        ignore_nulls: bool,
        [before, after]: [usize; 2],
    ) -> Result<Vec<Option<usize>>> {
        let counted = Counted::new(arguments[0].validity().filter(|_| ignore_nulls));
        let place = |row: u32| before + counted.rank(row) as usize;
        let [is_open_start, is_open_end] = frame.open_ends(all.ordering);
        let (frames, end) = (frame.frames(all)?, place(all.rows.rows as u32));
        let counts = arguments.get(1).map(|counts| (counts, counts.ints()));
        let fetched = |row: u32| {
            let here = frames.of(row).into_iter().map(|piece| place(piece.start)..place(piece.end));
            let pieces = is_open_start.then_some(0..before).into_iter().chain(here);
            let mut places = pieces.chain(is_open_end.then_some(end..end + after)).flatten();
            match &counts {
                None if self == Navigation::Last => places.next_back(),
                None => places.next(),
                Some((counts, _)) if !counts.is_valid(row as usize) => None,
                Some((_, counts)) => {
                    places.nth(usize::try_from(counts.get(row as usize) - 1).ok()?)
                }
            }
        };
        Ok(rows.map(fetched).collect())
    }

    /// The arguments are the value, then perhaps a count of rows, then perhaps a default.
    pub fn evaluate(
        self,
        all: &Partitions,
        frame: &FrameSpec,
        arguments: &[Vector],
        ignore_nulls: bool,
        ty: &DataType,
    ) -> Result<Vector> {
        let counted = Counted::new(arguments[0].validity().filter(|_| ignore_nulls));
        let counts = arguments.get(1).map(Vector::ints);
        let count = |row: u32| counts.as_ref().map_or(1, |counts| counts.get(row as usize));
        let sources = if !self.has_frame() {
            all.map(|row| {
                let Range { start, end } = all.partitions.of(row);
                match if self == Navigation::Lag { -count(row) } else { count(row) } {
                    0 => row,
                    ahead @ 1.. => counted.nth(std::iter::once(row + 1..end), ahead),
                    behind => counted.nth_last(std::iter::once(start..row), -behind),
                }
            })
        } else {
            let frames = frame.frames(all)?;
            all.map(|row| match self {
                Navigation::Last => counted.nth_last(frames.of(row).into_iter(), 1),
                _ => counted.nth(frames.of(row).into_iter(), count(row)),
            })
        };
        let found = simd::test(&sources, |source| source != NO_ROW);
        let mut values = arguments[0].take_or_null(ty, &sources, &found);
        if let Some(default) = arguments.get(2) {
            let part =
                |rows: Mask, from: &Vector| (rows.clone(), from.filter(&Selection::new(rows)));
            values = ops::interleave(
                &[part(!found.clone(), default), part(found, &values)],
                values.len(),
            );
        }
        Ok(values.with_validity(arguments.get(1).and_then(Vector::validity)))
    }
}

/// The rows that count when stepping: all, or under IGNORE NULLS those with a value.
enum Counted {
    All,
    Only { rows: Vec<u32> },
}

impl Counted {
    fn new(only: Option<&Mask>) -> Counted {
        only.map_or(Counted::All, |only| Counted::Only { rows: only.rows() })
    }

    /// The `n`th counted row of `pieces`, from one.
    fn nth(&self, pieces: impl Iterator<Item = Range<u32>>, n: i128) -> u32 {
        self.step(pieces, n, |ranks, skipped| ranks.start + skipped)
    }

    fn nth_last(&self, pieces: impl DoubleEndedIterator<Item = Range<u32>>, n: i128) -> u32 {
        self.step(pieces.rev(), n, |ranks, skipped| ranks.end - 1 - skipped)
    }

    #[inline]
    fn step(
        &self,
        pieces: impl Iterator<Item = Range<u32>>,
        n: i128,
        pick: impl Fn(Range<u32>, u32) -> u32,
    ) -> u32 {
        let Ok(mut skipped) = u32::try_from(n - 1) else { return NO_ROW };
        for piece in pieces {
            let ranks = self.rank(piece.start)..self.rank(piece.end);
            match skipped.checked_sub(ranks.len() as u32) {
                Some(rest) => skipped = rest,
                None => return self.row(pick(ranks, skipped)),
            }
        }
        NO_ROW
    }

    /// How many counted rows come before `row`.
    fn rank(&self, row: u32) -> u32 {
        match self {
            Counted::All => row,
            Counted::Only { rows } => rows.partition_point(|&counted| counted < row) as u32,
        }
    }

    fn row(&self, rank: u32) -> u32 {
        match self {
            Counted::All => rank,
            Counted::Only { rows } => rows[rank as usize],
        }
    }
}
