//! A source with the estimates that planning asks for.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use thalweg_plan::{
    Bounds, Result, ScalarId, Scalars, ScanColumn, Table, TableIndex, TableSchema, Value, error,
};
use thalweg_vector::{Batch, Data, Mask, Vector};

use super::distinct::{estimate_distinct, hash_values};
use super::sample::{self, STRETCH_ROWS};
use super::uniqueness::is_unique;
use crate::expr::Program;
use crate::layout::Layout;
use crate::scan::BoundsPruner;
use crate::{Pruner, QueryContext, Source};

/// Estimates come from a sample, each column of which is drawn when it is first asked about. Keep
/// one of these for each version of a table, so that it is drawn once.
pub struct SourceTable {
    source: Arc<dyn Source>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// `None` if the source has no rows to give, or fails. A scan will report why.
    sample: HashMap<usize, Option<Vector>>,
    morsels: usize,
    bounds: HashMap<usize, Bounds>,
    distinct: HashMap<Vec<usize>, f64>,
    clustering: HashMap<usize, f64>,
    unique: HashMap<usize, bool>,
}

impl SourceTable {
    pub fn new(source: Arc<dyn Source>) -> Arc<SourceTable> {
        Arc::new(SourceTable { source, known: Mutex::default() })
    }

    pub fn source(&self) -> &Arc<dyn Source> {
        &self.source
    }

    pub(crate) fn source_of(table: &dyn Table) -> Result<Arc<dyn Source>> {
        let own = (table as &dyn Any).downcast_ref::<SourceTable>();
        own.map(|table| table.source.clone())
            .ok_or_else(|| error!(Internal, "table {} has no source", table.schema().name))
    }

    fn sample(&self, columns: &[usize]) -> Option<Batch> {
        if columns.is_empty() || columns.contains(&ScanColumn::ROW_ORDINAL) {
            return None;
        }
        let mut missing = columns.to_vec();
        missing.retain(|column| !self.known.lock().sample.contains_key(column));
        missing.sort_unstable();
        missing.dedup();
        if !missing.is_empty() {
            let all = Arc::new(BoundsPruner::new(&Scalars::default(), &[], &[], &[]));
            let scan = sample::open(&self.source, &missing, all).ok();
            let morsels = scan.as_ref().map_or(0, |scan| scan.morsel_count());
            let drawn = scan.and_then(|scan| sample::draw(&*self.source, &*scan, &missing).ok()?);
            let mut known = self.known.lock();
            known.morsels = morsels;
            for (at, column) in missing.into_iter().enumerate() {
                known.sample.insert(column, drawn.as_ref().map(|drawn| drawn.columns[at].clone()));
            }
        }
        let known = self.known.lock();
        let vectors = columns.iter().map(|column| known.sample[column].clone());
        let vectors: Vec<Vector> = vectors.collect::<Option<_>>()?;
        let rows = vectors[0].len();
        vectors.iter().all(|vector| vector.len() == rows).then(|| Batch::new(vectors, rows))
    }

    /// A sample of the morsels that the predicates leave, and their share of all. The few morsels
    /// of the kept sample say little about a range of a column that the table is sorted by.
    fn pruned_sample(
        &self,
        columns: &[usize],
        pruner: BoundsPruner,
    ) -> Option<(f64, Option<Batch>)> {
        let all = self.known.lock().morsels;
        let is_sorted = |&column: &usize| self.clustering(column).is_some_and(|share| share > 0.5);
        if all <= 1 || !pruner.columns().iter().any(is_sorted) {
            return None;
        }
        let scan = sample::open(&self.source, columns, Arc::new(pruner)).ok();
        let scan = scan.filter(|scan| scan.morsel_count() < all)?;
        let sample = sample::draw(&*self.source, &*scan, columns).ok()?;
        Some((scan.morsel_count() as f64 / all as f64, sample))
    }

    /// For integers of many values, the share of neighbouring rows whose values are near.
    fn clustering(&self, column: usize) -> Option<f64> {
        let span = self.span(column).filter(|&span| span >= 256)?;
        Some(self.remembered(
            |known| &mut known.clustering,
            column,
            || {
                let sample = self.sample(&[column]).map(|mut sample| sample.columns.remove(0));
                let Some(Data::Ints(ints)) = sample.as_ref().map(Vector::data) else { return 0.0 };
                let values = ints.as_width::<i128>();
                let pairs = || values.chunks(STRETCH_ROWS).flat_map(|stretch| stretch.windows(2));
                let near = pairs().filter(|pair| pair[0].abs_diff(pair[1]) <= span / 256).count();
                near as f64 / pairs().count().max(1) as f64
            },
        ))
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

impl Table for SourceTable {
    fn schema(&self) -> &TableSchema {
        self.source.schema()
    }

    fn row_count(&self) -> Option<u64> {
        self.source.row_count()
    }

    fn bounds(&self, column: usize) -> Bounds {
        if column == ScanColumn::ROW_ORDINAL {
            return Bounds { never_null: true, ..Bounds::default() };
        }
        self.remembered(|known| &mut known.bounds, column, || self.source.bounds(column))
    }

    fn proves_unique(&self, column: usize) -> bool {
        let all = Arc::new(BoundsPruner::new(&Scalars::default(), &[], &[], &[]));
        let prove = || is_unique(&self.source, column, all).unwrap_or(false);
        self.remembered(|known| &mut known.unique, column, prove)
    }

    fn indexes(&self) -> Vec<TableIndex> {
        self.source.clone().indexes()
    }

    fn estimate_rows(&self) -> f64 {
        self.source.estimate_rows()
    }

    fn estimate_distinct(&self, columns: &[usize]) -> f64 {
        self.remembered(
            |known| &mut known.distinct,
            columns.to_vec(),
            || {
                let rows = self.estimate_rows();
                let hashes = self.sample(columns).map(|sample| hash_values(&sample.columns));
                let sampled = hashes.map_or(rows, |hashes| estimate_distinct(&hashes, rows));
                let values =
                    |&column: &usize| self.span(column).map_or(rows, |span| span as f64 + 1.0);
                sampled.min(columns.iter().map(values).product()).max(1.0)
            },
        )
    }

    fn estimate_selectivity(
        &self,
        scalars: &Scalars,
        columns: &[ScanColumn],
        predicates: &[ScalarId],
    ) -> Option<f64> {
        let is_read = |column: &&ScanColumn| {
            predicates.iter().any(|&predicate| scalars.columns(predicate).contains(column.id))
        };
        let (ids, positions): (Vec<_>, Vec<_>) =
            columns.iter().filter(is_read).map(|column| (column.id, column.position)).unzip();
        let kept = self.sample(&positions)?;
        let pruner = BoundsPruner::new(scalars, columns, predicates, &[]);
        let (share, sample) = self.pruned_sample(&positions, pruner).unwrap_or((1.0, Some(kept)));
        let Some(sample) = sample else { return Some(0.5 / self.estimate_rows().max(1.0)) };
        let mut hits = Mask::filled(sample.rows, true);
        let program = Program::compile(scalars, &Layout::new(ids), predicates).ok()?;
        program.start(&QueryContext::unlimited()).narrow(&sample, &mut hits).ok()?;
        // Finding no row shows only that there are fewer than one in a sample's worth.
        Some(share * (hits.count() as f64).max(0.5) / sample.rows as f64)
    }

    fn estimate_clustering(&self, column: usize) -> f64 {
        self.clustering(column).unwrap_or(0.0)
    }
}

impl fmt::Debug for SourceTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SourceTable({})", self.schema().name)
    }
}
