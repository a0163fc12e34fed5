//! Rows for which a key could not be computed. [`Fallible`] says what becomes of them.

use std::sync::Arc;

use thalweg_plan::physical::Fallible;
use thalweg_plan::{Result, Scalars};
use thalweg_vector::{Batch, Mask, Selection};

use super::build::{BuildSide, Key, Table, TableName};
use super::matches::Matches;
use super::pairs::{PairTest, Sides};
use crate::QueryContext;
use crate::expr::Evaluation;

pub struct FallibleKeys {
    /// Where each side says which of its rows have failed.
    flags: [Option<usize>; 2],
    sure_keys: Vec<Key>,
    test: PairTest,
}

impl FallibleKeys {
    pub fn new(scalars: &Scalars, sides: &Sides, fallible: &Fallible) -> Result<FallibleKeys> {
        let flag =
            |side: usize| fallible.failed[side].map(|it| sides[side].position(it)).transpose();
        Ok(FallibleKeys {
            flags: [flag(0)?, flag(1)?],
            sure_keys: Key::all(sides, &fallible.sure_keys)?,
            test: PairTest::new(scalars, sides, &fallible.conditions)?,
        })
    }

    /// The rows of a batch of `side` that have failed, if there are any.
    pub fn failed(&self, side: usize, batch: &Batch) -> Option<Mask> {
        Some(batch.columns[self.flags[side]?].true_rows()).filter(Mask::any)
    }
}

/// The pairs of one probe batch in which either row has failed.
pub struct FailedPairs {
    /// Probe rows, each time with the build rows that they are yet to be paired with.
    pending: Vec<(Batch, Arc<Table>, Matches)>,
    test: Evaluation,
}

impl FailedPairs {
    /// `None` if no row has failed.
    pub fn new(
        build: &BuildSide,
        probe: &Batch,
        query: &Arc<QueryContext>,
    ) -> Result<Option<FailedPairs>> {
        let Some(keys) = &build.conditions.fallible else { return Ok(None) };
        let mut pending = Vec::new();
        let mut pair = |rows: Mask, partners: Option<&Mask>| -> Result<()> {
            let name = TableName::Sure { only_failed_rows: partners.is_some() };
            let included = || partners.cloned().unwrap_or(Mask::filled(build.batch.rows, true));
            let table = build.extra_table(name, &keys.sure_keys, included)?;
            let rows = probe.filter(&Selection::new(rows));
            let matches = Matches::new(build, &table, &rows);
            pending.push((rows, table, matches));
            Ok(())
        };
        let mut sound = Mask::filled(probe.rows, true);
        if let Some(failed) = keys.failed(0, probe) {
            sound.subtract(&failed);
            pair(failed, None)?;
        }
        if build.failed_rows.is_some() && sound.any() {
            pair(sound, build.failed_rows.as_ref())?;
        }
        Ok((!pending.is_empty())
            .then(|| FailedPairs { pending, test: keys.test.program.start(query) }))
    }

    /// The join's rows for the next pairs that pass. There may be none, and more to come.
    pub fn next(&mut self, build: &BuildSide) -> Result<Option<Batch>> {
        self.pending.retain(|(.., matches)| matches.first_open_row().is_some());
        let (Some((probe, table, matches)), Some(keys)) =
            (self.pending.first_mut(), &build.conditions.fallible)
        else {
            return Ok(None);
        };
        let mut pairs = matches.next(build, table, probe, None)?;
        pairs.narrow(&keys.test, &mut self.test, probe, &build.batch)?;
        let any = pairs.len() > 0;
        Ok(Some(if any {
            build.output.fetch(probe, &build.batch, &pairs)
        } else {
            Batch::default()
        }))
    }
}
