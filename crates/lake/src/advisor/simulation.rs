//! How much of a table the workload skips: in its files as they are, or in a layout of its sample.

use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use thalweg_exec::sorted_rows;
use thalweg_files::rows_left_by;
use thalweg_plan::{Bounds, Result, SortOrder};
use thalweg_vector::{Batch, Ints, Vector};

use super::layout::Key;
use super::sample::{Ranked, Sample};
use super::{Layout, Request};
use crate::Host;
use crate::data::{Order, PartitionFilter};
use crate::model::{Partition, PartitionKey, PartitionSpec};

/// TUNING: the bounds of fewer sampled rows are much narrower than those of their block.
const LEAST_BLOCK_ROWS: usize = 64;

pub(super) struct Outcome {
    pub partitions: u64,
    pub skipped: f64,
}

/// Opens files, but reads no column.
pub(super) fn measure(request: &Request, host: &dyn Host) -> Result<f64> {
    let left =
        |scan: &Arc<_>| rows_left_by(request.source.clone(), Arc::clone(scan), &host.query());
    let read: u64 = request.scans.iter().map(left).sum::<Result<_>>()?;
    Ok(skipped_share(read as f64, request.source.estimate_rows(), request.scans.len()))
}

fn skipped_share(read: f64, rows: f64, scans: usize) -> f64 {
    if scans == 0 { 0.0 } else { (1.0 - read / (rows * scans as f64)).max(0.0) }
}

/// Rows of the sample that are read or skipped together.
struct Block {
    rows: usize,
    partition: Partition,
    /// For each of the sample's filtered columns.
    bounds: Vec<Bounds>,
}

pub(super) fn run(sample: &Sample, layout: &Layout) -> Result<Outcome> {
    let keys: Vec<_> = layout.partition.iter().map(|key| sample.key(key)).collect::<Result<_>>()?;
    let blocks = blocks(sample, layout, &keys)?;
    let mut read = 0;
    for scan in &sample.request.scans {
        let mut filter = PartitionFilter::new(sample.columns, &**scan);
        let mut may_match = |block: &&Block| {
            let at = |column| sample.filtered.iter().position(|&own| own == column);
            scan.may_match(&|column| {
                at(column).map(|at| block.bounds[at].clone()).unwrap_or_default()
            }) && filter.may_match(&block.partition)
        };
        read += blocks.iter().filter(&mut may_match).map(|block| block.rows).sum::<usize>();
    }
    let skipped = skipped_share(read as f64, sample.rows() as f64, sample.request.scans.len());
    Ok(Outcome { partitions: sample.combinations(&keys) as u64, skipped })
}

fn blocks(sample: &Sample, layout: &Layout, keys: &[Rc<Ranked>]) -> Result<Vec<Block>> {
    let ranks = |key: &Ranked| {
        Vector::from(Ints::narrowed(key.ranks.iter().map(|&it| it as i32).collect_vec()))
    };
    let sorted =
        layout.order.keys.iter().map(|key| Ok(ranks(&*sample.expression(&key.expression)?)));
    let sorted = Batch::new(sorted.collect::<Result<_>>()?, sample.rows());
    let order = Order {
        keys: Arc::new(|rows| Ok(rows.columns.clone())),
        directions: vec![SortOrder::default(); sorted.columns.len()],
        zorder: layout.order.is_zorder,
    };
    let order = order.sort(&sorted)?;
    let by_partition =
        keys.iter().map(|key| (ranks(key).take(&order), SortOrder::default())).collect_vec();
    let order = sorted_rows(&by_partition, order.len())
        .into_iter()
        .map(|at| order[at as usize] as usize)
        .collect_vec();

    let transformed = layout.partition.iter().zip(keys).filter_map(|(key, ranked)| match key {
        Key::Transformed(at, transform) => Some((
            PartitionKey { column: sample.columns[*at].id, transform: transform.clone() },
            ranked,
        )),
        Key::Range(..) => None,
    });
    let (spec_keys, spec_values): (Vec<_>, Vec<_>) = transformed.unzip();
    let spec = Arc::new(PartitionSpec { id: 0, keys: spec_keys });
    let filtered: Vec<_> =
        sample.filtered.iter().map(|&at| sample.column(at)).collect::<Result<_>>()?;
    let block = |rows: &[usize]| {
        let text =
            |key: &&Rc<Ranked>| Some(key.values[key.ranks[rows[0]] as usize].as_int()?.to_string());
        Block {
            rows: rows.len(),
            partition: Partition {
                spec: spec.clone(),
                values: spec_values.iter().map(text).collect(),
            },
            bounds: filtered.iter().map(|column| bounds(column, rows)).collect(),
        }
    };
    let block_rows = (sample.block_rows() * sample.rows() as f64 / sample.table_rows) as usize;
    let partitions = order.chunk_by(|&a, &b| keys.iter().all(|key| key.ranks[a] == key.ranks[b]));
    Ok(partitions
        .flat_map(|rows| rows.chunks(block_rows.max(LEAST_BLOCK_ROWS)))
        .map(block)
        .collect())
}

fn bounds(column: &Ranked, rows: &[usize]) -> Bounds {
    let value = |rank: u32| &column.values[rank as usize];
    let ranks = || rows.iter().map(|&row| column.ranks[row]).filter(|&rank| !value(rank).is_null());
    let (min, max) = ranks().minmax().into_option().unzip();
    Bounds {
        always_null: min.is_none(),
        never_null: ranks().count() == rows.len(),
        min: min.map(|rank| value(rank).clone()),
        max: max.map(|rank| value(rank).clone()),
    }
}
