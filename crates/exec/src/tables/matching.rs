//! Joins a table's sample to those of its partners, which shows how often common keys meet and how
//! the filters of all those tables correlate.

use std::sync::Arc;

use foldhash::HashMap;
use thalweg_plan::{Filtered, Matching, MatchingRows, Partner, Scalars, Table};
use thalweg_vector::{Batch, Mask, Selection, ops};

use super::SourceTable;
use super::drawing::{self, Coverage};
use super::sample::Sample;
use super::selectivity::{TELLING_HITS, Test};

/// TUNING: the rows that are tried first, and all that are if enough of them match.
const FIRST_ROWS: usize = 4096;
/// TUNING: counting more keys than this takes too long for what it tells.
const MOST_COUNTED_ROWS: usize = 32 * 1024;

/// How many rows have each key, by its hash.
pub struct KeyCounts {
    counts: HashMap<u64, u32>,
    /// The rows of the table that a counted row stands for.
    scale: f64,
}

impl KeyCounts {
    fn new(keys: &Batch, scale: f64) -> KeyCounts {
        let mut counts = HashMap::default();
        counts.reserve(keys.rows.min(FIRST_ROWS));
        let hashes = ops::hash_rows(&keys.columns);
        let valid = ops::joint_validity(&keys.columns);
        let valid = valid.unwrap_or_else(|| Mask::filled(keys.rows, true));
        valid.for_each(|row| *counts.entry(hashes[row]).or_default() += 1);
        KeyCounts { counts, scale }
    }

    pub fn byte_size(&self) -> usize {
        self.counts.capacity() * (size_of::<(u64, u32)>() + 1)
    }
}

/// A partner whose keys are known.
struct Counted {
    /// Its place among all partners.
    number: usize,
    /// Where the table's own keys for it are in the sample.
    keys: Vec<usize>,
    counts: Arc<KeyCounts>,
}

impl SourceTable {
    pub(super) fn sampled_matches(
        &self,
        scalars: &Scalars,
        filter: &Filtered,
        partners: &[Partner],
        tables: &[Arc<dyn Table>],
    ) -> Option<Matching> {
        let (mut keys, mut counted) = (Vec::new(), Vec::new());
        for (number, partner) in partners.iter().enumerate() {
            let (own, theirs): (Vec<_>, Vec<_>) = partner.keys.iter().copied().unzip();
            let table = SourceTable::of(&*tables[partner.table.index()]);
            if self.has_fair_sample(&own)
                && let Some(counts) =
                    table.and_then(|it| it.keys(scalars, &partner.filter, &theirs))
            {
                let places = keys.len()..keys.len() + own.len();
                counted.push(Counted { number, keys: places.collect(), counts });
                keys.extend(own);
            }
        }
        if counted.is_empty() {
            return None;
        }
        let (rows, _) = self.passing_rows(scalars, filter, &keys, true)?;
        let first = drawing::stretches(rows.rows, FIRST_ROWS as f64 / rows.rows.max(1) as f64, 0);
        let mut kinds = classify(&rows.filter(&Selection::new(first)), &counted);
        let matches_all = |kind: &&MatchingRows| kind.matches.iter().all(|&matches| matches > 0.0);
        let hits = kinds.iter().find(matches_all).map_or(0, |kind| kind.rows);
        if hits < TELLING_HITS && rows.rows > FIRST_ROWS {
            kinds = classify(&rows, &counted);
        }
        Some(Matching { partners: counted.iter().map(|it| it.number).collect(), kinds })
    }

    /// Whether the values of `columns` in the sample are like those in the rest of the table.
    fn has_fair_sample(&self, columns: &[usize]) -> bool {
        self.sample(columns).is_some_and(|sample| {
            sample.coverage != Coverage::Patches || !columns.iter().any(|&it| self.drifts(it))
        })
    }

    /// The keys of the rows that pass, if the sample has about all that there are.
    fn keys(&self, scalars: &Scalars, filter: &Filtered, keys: &[usize]) -> Option<Arc<KeyCounts>> {
        // TUNING: with this many sampled rows for each key, few keys are missed.
        const ROWS_PER_KEY: f64 = 2.0;
        let Sample { all, coverage, .. } = self.sample(keys)?;
        let is_repetitive =
            |rows: usize| self.estimate_distinct(keys) * ROWS_PER_KEY <= rows as f64;
        if coverage != Coverage::Whole && !(is_repetitive(all.rows) && self.has_fair_sample(keys)) {
            return None;
        }
        let (rows, sampled) = self.passing_rows(scalars, filter, keys, false)?;
        if rows.rows > MOST_COUNTED_ROWS && !is_repetitive(MOST_COUNTED_ROWS) {
            return None;
        }
        let count = || {
            let share = MOST_COUNTED_ROWS as f64 / rows.rows.max(1) as f64;
            let counted = rows.filter(&Selection::new(drawing::stretches(rows.rows, share, 1)));
            let scale = self.estimate_rows() / sampled as f64 / share.min(1.0);
            KeyCounts::new(&counted, scale)
        };
        match filter.predicates[..] {
            [] => Some(self.samples().key_counts(keys, count)),
            // That a sample has no passing row does not show that the table has none.
            _ if coverage != Coverage::Whole && rows.rows < TELLING_HITS => None,
            _ => Some(Arc::new(count())),
        }
    }

    /// `columns` of the sampled rows that pass, and how many were tried. If the predicates are too
    /// costly to try on all, a few will do only if `may_thin`.
    fn passing_rows(
        &self,
        scalars: &Scalars,
        filter: &Filtered,
        columns: &[usize],
        may_thin: bool,
    ) -> Option<(Batch, usize)> {
        let Sample { all, few, .. } = self.sample(&[&filter.positions(), columns].concat())?;
        let wanted: Vec<_> = (filter.columns.len()..all.columns.len()).collect();
        if filter.predicates.is_empty() {
            return Some((all.project(&wanted), all.rows));
        }
        let test = Test::new(scalars, &filter.columns, &filter.predicates)?;
        let rows = match test.is_cheap_on(&all) || all.rows == few.rows {
            true => all,
            false => may_thin.then_some(few)?,
        };
        Some((rows.project(&wanted).filter(&Selection::new(test.passing(&rows)?)), rows.rows))
    }
}

/// Groups rows by which partners they find a match in.
fn classify(rows: &Batch, partners: &[Counted]) -> Vec<MatchingRows> {
    let matches_in = |Counted { keys, counts, .. }: &Counted| {
        let hashes = ops::hash_rows(&rows.project(keys).columns);
        hashes.iter().map(|hash| counts.counts.get(hash).copied().unwrap_or(0)).collect()
    };
    let matches: Vec<Vec<u32>> = partners.iter().map(matches_in).collect();
    let (mut places, mut kinds) = (vec![None; 1 << partners.len()], Vec::new());
    for row in 0..rows.rows {
        let matched = matches.iter().fold(0, |bits, of| bits << 1 | usize::from(of[row] > 0));
        let place = *places[matched].get_or_insert_with(|| {
            kinds.push(MatchingRows { rows: 0, matches: vec![0.0; partners.len()] });
            kinds.len() - 1
        });
        let kind = &mut kinds[place];
        kind.rows += 1;
        kind.matches.iter_mut().zip(&matches).for_each(|(sum, of)| *sum += f64::from(of[row]));
    }
    for kind in &mut kinds {
        let sums = kind.matches.iter_mut().zip(partners);
        sums.for_each(|(sum, partner)| *sum *= partner.counts.scale / kind.rows as f64);
    }
    kinds
}
