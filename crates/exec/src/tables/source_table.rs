//! A source with the estimates that planning asks for.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use thalweg_plan::{
    Bounds, Discovered, Filtered, Matching, Partner, Portability, Portion, Pushdown, Result,
    ScalarId, Scalars, ScanColumn, Table, TableIndex, TableSchema, Value, error,
};
use thalweg_vector::{Batch, Data, Vector, ops};

use super::distinct::{estimate_distinct, hash_values, most_frequent};
use super::drawing::{Coverage, STRETCH_ROWS};
use super::proofs::{self, Run};
use super::sample::{Sample, SampleMemory, SampleStore};
use super::statistics::{History, Lineage, Origin, Staleness, Statistics};
use crate::scan::BoundsPruner;
use crate::{Portable, QueryContext, Source};

/// Keep one of these for each version of a table. It holds the version's sample, each column of
/// which is drawn when it is first asked about, and all that has been proved of its rows.
pub struct SourceTable {
    source: Arc<dyn Source>,
    lineage: Lineage,
    samples: Arc<SampleStore>,
    indexes: OnceLock<Vec<TableIndex>>,
    /// With the generation of the history that it was found in.
    latest: Mutex<Option<(u64, Option<Latest>)>>,
    known: Mutex<Known>,
}

/// The table's latest statistics, and how this version has moved on from them.
#[derive(Clone)]
struct Latest {
    statistics: Arc<Statistics>,
    changed_rows: u64,
    rows: Option<u64>,
}

#[derive(Default)]
struct Known {
    bounds: HashMap<usize, Bounds>,
    proofs: HashMap<usize, Proofs>,
    distinct: HashMap<Vec<usize>, f64>,
    clustering: HashMap<usize, f64>,
    drift: HashMap<usize, bool>,
}

#[derive(Clone, Copy, Default)]
struct Proofs {
    never_null: bool,
    sorted: bool,
    /// `None` until someone has tried to find out.
    unique: Option<bool>,
}

impl SourceTable {
    pub fn new(source: Arc<dyn Source>) -> Arc<SourceTable> {
        let lineage = source.lineage().unwrap_or_default();
        let (samples, indexes, latest, known) = Default::default();
        Arc::new(SourceTable { source, lineage, samples, indexes, latest, known })
    }

    /// The one that `table` is, or wraps.
    pub fn of(table: &dyn Table) -> Option<&SourceTable> {
        (table as &dyn Any).downcast_ref().or_else(|| SourceTable::of(table.inner()?))
    }

    pub fn source(&self) -> &Arc<dyn Source> {
        &self.source
    }

    pub(crate) fn source_of(table: &dyn Table) -> Result<Arc<dyn Source>> {
        let own = SourceTable::of(table).map(|table| table.source.clone());
        own.ok_or_else(|| error!(Internal, "table {} has no source", table.schema().name))
    }

    /// From now on, the table's samples and proofs count against a memory limit.
    pub fn count_against(&self, memory: &Arc<SampleMemory>) {
        self.samples.count_against(memory);
    }

    pub fn history(&self) -> &Arc<History> {
        &self.lineage.history
    }

    /// The latest statistics, however stale, and why they are if so.
    pub fn statistics(&self) -> Option<(Arc<Statistics>, Option<Staleness>)> {
        let Latest { statistics, changed_rows, rows } = self.latest()?;
        let staleness = statistics.staleness(changed_rows, rows);
        Some((statistics, staleness))
    }

    /// Why statistics should be collected without being asked for, if they should.
    pub fn staleness(&self) -> Option<Staleness> {
        let staleness = self.statistics().map_or(Some(Staleness::Missing), |(_, why)| why);
        staleness.filter(|_| !self.source.is_on_network())
    }

    /// Makes `statistics` the latest, for this version and those that follow.
    pub fn publish(&self, statistics: Statistics) -> Arc<Statistics> {
        let statistics = Arc::new(statistics);
        self.lineage.publish(statistics.clone(), self.schema());
        statistics
    }

    pub(super) fn samples(&self) -> &SampleStore {
        &self.samples
    }

    pub(super) fn context(&self) -> Arc<QueryContext> {
        self.samples.context()
    }

    pub(super) fn sample(&self, columns: &[usize]) -> Option<Sample> {
        self.stand_in().is_none().then(|| self.samples.get(&self.source, columns))?
    }

    pub(super) fn replace_sample(&self, sample: Batch, coverage: Coverage) -> Result<()> {
        self.samples.replace(sample, coverage)?;
        self.known.lock().distinct.clear();
        Ok(())
    }

    pub(super) fn record_proofs(&self, column: usize, run: &Run, unique: Option<bool>) {
        let mut known = self.known.lock();
        let proofs = known.proofs.entry(column).or_default();
        let unique = unique.or(proofs.unique);
        *proofs = Proofs { never_null: run.never_null, sorted: run.sorted, unique };
    }

    /// Whether a row's value in `column` has much to do with where in the table it is.
    pub(super) fn drifts(&self, column: usize) -> bool {
        // TUNING: runs of equal values that are this long on average do not come by chance.
        const LONG_RUN: usize = 64;
        let has_long_runs = || {
            let runs = |rows: &Batch| ops::run_starts(&rows.columns, rows.rows).count();
            self.sample(&[column]).is_some_and(|it| runs(&it.few) * LONG_RUN < it.few.rows)
        };
        self.estimate_clustering(column) > 0.5
            || self.remembered(|known| &mut known.drift, column, has_long_runs)
    }

    fn latest(&self) -> Option<Latest> {
        let generation = self.history().generation();
        if let Some((_, latest)) = self.latest.lock().as_ref().filter(|it| it.0 == generation) {
            return latest.clone();
        }
        let own = self.lineage.latest(self.schema());
        let latest = own.or_else(|| Some((self.source.statistics()?, 0))).map(
            |(statistics, changed_rows)| Latest {
                statistics,
                changed_rows,
                rows: self.source.row_count(),
            },
        );
        self.latest.lock().insert((generation, latest)).1.clone()
    }

    /// Statistics that are near enough to the rows of this version.
    fn current(&self) -> Option<Arc<Statistics>> {
        let (statistics, staleness) = self.statistics()?;
        let is_all_there_is = self.source.is_remote() || statistics.origin == Origin::Injected;
        (staleness != Some(Staleness::Changed) || is_all_there_is).then_some(statistics)
    }

    /// Statistics that take the place of a sample: the rows are far away, or are not to count.
    fn stand_in(&self) -> Option<Arc<Statistics>> {
        let describes_columns = || self.current().filter(|it| !it.columns.is_empty());
        self.injected().or_else(|| self.source.is_remote().then(describes_columns)?)
    }

    fn injected(&self) -> Option<Arc<Statistics>> {
        Some(self.latest()?.statistics).filter(|statistics| statistics.origin == Origin::Injected)
    }

    fn proofs(&self, column: usize) -> Proofs {
        self.known.lock().proofs.get(&column).copied().unwrap_or_default()
    }

    fn counted_distinct(&self, columns: &[usize]) -> Option<f64> {
        let statistics = self.current()?;
        let names = columns.iter().map(|&at| Some(&*self.schema().columns.get(at)?.name));
        let distinct = statistics.distinct(&names.collect::<Option<Vec<_>>>()?)?;
        // TUNING: a column with this many values gains more as the table grows.
        let grows = distinct > 0.1 * statistics.rows;
        Some(if grows { distinct * self.estimate_rows() / statistics.rows } else { distinct })
    }

    fn sampled_distinct(&self, columns: &[usize]) -> f64 {
        let rows = self.estimate_rows();
        let values = |&column: &usize| self.span(column).map_or(rows, |span| span as f64 + 1.0);
        let possible: f64 = columns.iter().map(values).product();
        let Some(Sample { few, coverage, .. }) = self.sample(columns) else { return possible };
        let count = |columns: &[Vector]| estimate_distinct(&hash_values(columns), rows);
        let sampled = count(&few.columns);
        let missed = |(at, &column): (usize, &usize)| match columns.len() {
            _ if coverage != Coverage::Patches => 1.0,
            1 => self.missed_by_patches(column, || sampled),
            // Gaps among a few small numbers are real, and would swell a combination.
            _ if values(&column) < 256.0 => 1.0,
            _ => self.missed_by_patches(column, || count(&few.columns[at..=at])),
        };
        (sampled * columns.iter().enumerate().map(missed).fold(1.0, f64::max)).min(possible)
    }

    /// Patches miss values of a foreign key, which makes its table look like a filter. If `column`
    /// has many rows for each integer in its range, and a fair part of them was `sampled` or it is
    /// sorted, it is taken to have them all: this many times more.
    fn missed_by_patches(&self, column: usize, sampled: impl FnOnce() -> f64) -> f64 {
        /// TUNING: both what "many" is, and the inverse of "a fair part".
        const MANY: f64 = 8.0;
        let possible = self.span(column).map(|span| span as f64 + 1.0);
        let possible = possible.filter(|possible| possible * MANY <= self.estimate_rows());
        let factor = possible.map_or(1.0, |possible| possible / sampled().max(1.0));
        if factor <= MANY || self.estimate_clustering(column) > 0.5 { factor } else { 1.0 }
    }

    /// For integers, the distance between the bounds.
    fn span(&self, column: usize) -> Option<u128> {
        let Bounds { min, max, .. } = self.bounds(column);
        let int = |end: Option<Value>| end?.as_int();
        Some(int(max)?.abs_diff(int(min)?))
    }

    fn remembered<K: Eq + std::hash::Hash, V: Clone>(
        &self,
        map: fn(&mut Known) -> &mut HashMap<K, V>,
        key: K,
        compute: impl FnOnce() -> V,
    ) -> V {
        if let Some(value) = map(&mut self.known.lock()).get(&key) {
            return value.clone();
        }
        let value = compute();
        map(&mut self.known.lock()).insert(key, value.clone());
        value
    }
}

/// Injected statistics describe rows that are not there, so a table with them keeps quiet about
/// the size and the bounds of those that are.
impl Table for SourceTable {
    fn schema(&self) -> &TableSchema {
        self.source.schema()
    }

    fn row_count(&self) -> Option<u64> {
        self.source.row_count().filter(|_| self.injected().is_none())
    }

    fn bounds(&self, column: usize) -> Bounds {
        if column == ScanColumn::ROW_ORDINAL {
            return Bounds { never_null: true, ..Bounds::default() };
        }
        let own = self.remembered(|known| &mut known.bounds, column, || self.source.bounds(column));
        let never_null = own.never_null || self.proofs(column).never_null;
        let Some(injected) = self.injected() else { return Bounds { never_null, ..own } };
        let described = injected.column(&self.schema().columns[column].name);
        let never_null = never_null && described.is_none_or(|described| described.nulls == 0.0);
        Bounds { never_null, ..Bounds::default() }
    }

    fn extremes(&self, column: usize) -> Option<(Value, Value)> {
        self.source.extremes(column).filter(|_| self.injected().is_none())
    }

    fn pushdown(&self) -> Option<&dyn Pushdown> {
        self.source.pushdown()
    }

    fn portability(&self) -> Option<Portability> {
        self.source.portable().map(Portable::portability)
    }

    fn estimate_frequent(&self, column: usize) -> Vec<(Value, f64)> {
        self.sample(&[column]).map(|it| most_frequent(&it.few.columns[0])).unwrap_or_default()
    }

    fn proves_unique(&self, column: usize) -> bool {
        if self.proofs(column).unique.is_none() && !self.source.is_remote() {
            match proofs::examine(&self.source, column, self.context(), &|| Ok(())) {
                Ok((run, unique)) => self.record_proofs(column, &run, Some(unique)),
                Err(_) => self.known.lock().proofs.entry(column).or_default().unique = Some(false),
            }
        }
        self.discovered(column).unique
    }

    fn discovered(&self, column: usize) -> Discovered {
        let Proofs { unique, sorted, .. } = self.proofs(column);
        let counts = (sorted || unique == Some(true)) && self.injected().is_none();
        Discovered { unique: counts && unique == Some(true), sorted: counts && sorted }
    }

    fn indexes(&self) -> Vec<TableIndex> {
        self.indexes.get_or_init(|| self.source.clone().indexes()).clone()
    }

    fn portions(&self, scalars: &Scalars, filter: &Filtered) -> Vec<Portion> {
        self.source.portions(&BoundsPruner::new(scalars, &filter.columns, &filter.predicates, &[]))
    }

    fn estimate_rows(&self) -> f64 {
        let is_better = |statistics: &Arc<Statistics>| match statistics.origin {
            Origin::Injected => true,
            Origin::Source => false,
            Origin::Analyze | Origin::Automatic => self.source.row_count().is_none(),
        };
        self.current().filter(is_better).map_or_else(|| self.source.estimate_rows(), |it| it.rows)
    }

    fn estimate_distinct(&self, columns: &[usize]) -> f64 {
        let rows = self.estimate_rows();
        let holds = |key: &Vec<usize>| {
            key.iter().all(|column| columns.contains(column) && self.bounds(*column).never_null)
        };
        if self.schema().keys.iter().any(holds)
            || columns.iter().any(|&it| self.discovered(it).unique)
        {
            return rows.max(1.0);
        }
        let apart =
            || columns.iter().map(|&it| self.counted_distinct(&[it])).product::<Option<f64>>();
        let distinct = match self.counted_distinct(columns) {
            Some(counted) => counted,
            None if self.stand_in().is_some() => apart().unwrap_or(rows),
            None => {
                let sampled = || self.sampled_distinct(columns);
                let sampled =
                    self.remembered(|known| &mut known.distinct, columns.to_vec(), sampled);
                apart().map_or(sampled, |apart| sampled.min(apart))
            }
        };
        distinct.min(rows).max(1.0)
    }

    fn estimate_selectivity(
        &self,
        scalars: &Scalars,
        columns: &[ScanColumn],
        predicates: &[ScalarId],
    ) -> Option<f64> {
        let filter = Filtered::new(scalars, columns, predicates);
        let described =
            || self.current()?.selectivity(self.schema(), self.estimate_rows(), scalars, &filter);
        // Between two small changes, a sample would take longer than the lookup that it serves.
        let is_lookup = filter.columns.len() == 1
            && self.latest().is_some_and(|latest| latest.changed_rows > 0)
            && self.indexes().iter().any(|index| index.columns[0] == filter.columns[0].position);
        let sampled = || self.sampled_selectivity(scalars, &filter);
        if is_lookup { described().or_else(sampled) } else { sampled().or_else(described) }
    }

    fn estimate_matches(
        &self,
        scalars: &Scalars,
        filter: &Filtered,
        partners: &[Partner],
        tables: &[Arc<dyn Table>],
    ) -> Option<Matching> {
        self.sampled_matches(scalars, filter, partners, tables)
    }

    /// For integers of many values, the share of neighbouring rows whose values are near.
    fn estimate_clustering(&self, column: usize) -> f64 {
        let Some(span) = self.span(column).filter(|&span| span >= 256) else { return 0.0 };
        let measure = || {
            let sample = self.sample(&[column]).map(|mut sample| sample.few.columns.remove(0));
            let Some(Data::Ints(ints)) = sample.as_ref().map(Vector::data) else { return 0.0 };
            let values = ints.as_width::<i128>();
            let pairs = || values.chunks(STRETCH_ROWS).flat_map(|stretch| stretch.windows(2));
            let near = pairs().filter(|pair| pair[0].abs_diff(pair[1]) <= span / 256).count();
            near as f64 / pairs().count().max(1) as f64
        };
        self.remembered(|known| &mut known.clustering, column, measure)
    }
}

impl fmt::Debug for SourceTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SourceTable({})", self.schema().name)
    }
}
