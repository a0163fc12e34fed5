//! Cuts the part of a plan that is under a gather into stages, with a task for each worker.

use std::sync::Arc;

use foldhash::HashMap;
use thalweg_plan::physical::{Exchange, FilterId, Node, NodeId, Operator, Plan, Scan};
use thalweg_plan::{Result, ScanColumn, ScanSource, TableId, error, with_stack};
use thalweg_vector::{Batch, Buffer, Vector};

use super::dealing::{Hand, deal};
use super::frame::{encode_rows, pack, to_json};
use super::task::{Assignment, Fragment, Reading};
use super::{Member, Stage};
use crate::profile::Profiler;
use crate::{Reservation, SourceTable, pruner_of};

/// The keys of the run-time filters that the coordinator can give to any stage.
pub type KnownKeys = HashMap<FilterId, Arc<(Vector, Reservation)>>;

pub struct Cutter<'a> {
    pub plan: &'a Plan,
    pub members: &'a [Member],
    /// The frames of each upload.
    pub uploads: &'a HashMap<NodeId, Vec<Buffer>>,
    pub known_keys: &'a KnownKeys,
    pub profiler: &'a Profiler,
    pub is_profiled: bool,
}

/// A stage whose nodes are being copied.
#[derive(Default)]
struct Draft {
    nodes: Vec<Node>,
    origins: Vec<NodeId>,
    /// For each scan, what each worker reads.
    readings: Vec<Vec<Reading>>,
    inputs: Vec<(NodeId, Stage)>,
    uploads: Vec<(NodeId, Vec<Buffer>)>,
}

impl Cutter<'_> {
    /// The stage that ends in `exchange`.
    pub fn stage(&self, exchange: NodeId) -> Result<Stage> {
        let mut draft = Draft::default();
        let input = self.copy(self.plan[exchange].inputs[0], &mut draft)?;
        let root = draft.add(exchange, Node { inputs: vec![input], ..self.plan[exchange].clone() });
        let Draft { nodes, origins, readings, inputs, uploads } = draft;
        let (filters, keys): (_, Vec<_>) = self.filters_for(&nodes, &origins).into_iter().unzip();
        let (scalars, tables, output) = (self.plan.scalars.clone(), Vec::new(), Vec::new());
        let fragment = to_json(&Fragment {
            plan: Plan { scalars, tables, nodes, root, output, replans_left: 0 },
            origins,
            inputs: inputs.iter().map(|(node, _)| *node).collect(),
            uploads: uploads.iter().map(|(node, frames)| (*node, frames.len())).collect(),
            filters,
            workers: self.members.len(),
            is_profiled: self.is_profiled,
        })?;
        let task = |(number, member): (usize, &Member)| {
            let readings = readings.iter().map(|each| each[number].clone()).collect();
            let own = to_json(&Assignment { number, address: member.address.clone(), readings })?;
            let frames =
                uploads.iter().flat_map(|(_, frames)| frames).chain(&keys).map(Buffer::as_slice);
            Ok(pack([fragment.as_bytes(), own.as_bytes()].into_iter().chain(frames)))
        };
        let tasks = self.members.iter().enumerate().map(task).collect::<Result<_>>()?;
        Ok(Stage { tasks, inputs: inputs.into_iter().map(|(_, stage)| stage).collect() })
    }

    /// Copies a node, and those under it down to the next exchanges.
    fn copy(&self, id: NodeId, draft: &mut Draft) -> Result<NodeId> {
        let mut node = self.plan[id].clone();
        let inputs = std::mem::take(&mut node.inputs);
        match &mut node.operator {
            Operator::Exchange(Exchange::Upload) => {
                draft.uploads.push((draft.next_id(), self.uploads[&id].clone()));
            }
            Operator::Exchange(_) => {
                draft.inputs.push((draft.next_id(), with_stack(|| self.stage(id))?));
            }
            Operator::Scan(scan) => {
                draft.readings.push(self.readings(id, scan)?);
                scan.source = ScanSource::Table(TableId(draft.readings.len() as u32 - 1));
            }
            _ => {
                let copy = |input| with_stack(|| self.copy(input, draft));
                node.inputs = inputs.into_iter().map(copy).collect::<Result<_>>()?;
            }
        }
        Ok(draft.add(id, node))
    }

    /// The keys for those filters of a stage's scans whose joins are in other stages.
    fn filters_for(&self, nodes: &[Node], origins: &[NodeId]) -> HashMap<FilterId, Buffer> {
        let is_own = |filter| {
            nodes.iter().any(|node| {
                matches!(&node.operator, Operator::Join(it) if it.publishes.iter().any(|it| it.0 == filter))
            })
        };
        let mut filters = HashMap::default();
        for (node, &origin) in nodes.iter().zip(origins) {
            let Operator::Scan(scan) = &node.operator else { continue };
            for &(filter, _) in scan.runtime_filters.iter().filter(|(filter, _)| !is_own(*filter)) {
                let Some((keys, _)) = self.known_keys.get(&filter).map(Arc::as_ref) else {
                    continue;
                };
                filters.entry(filter).or_insert_with(|| {
                    let frame = encode_rows(&Batch::new(vec![keys.clone()], keys.len()));
                    let bytes = frame.len() * self.members.len();
                    self.profiler.meter(origin).count("bytes_moved", bytes as u64);
                    frame
                });
            }
        }
        filters
    }

    fn readings(&self, id: NodeId, scan: &Scan) -> Result<Vec<Reading>> {
        let source = match scan.source {
            ScanSource::Table(table) => SourceTable::of(&*self.plan.tables[table.index()]),
            ScanSource::Cte(_) => None,
        };
        let source = source.map(SourceTable::source).map(Arc::as_ref).and_then(|it| it.portable());
        let source = source.ok_or_else(|| error!(Internal, "workers cannot run {id:?}"))?;
        let pruner = pruner_of(&self.plan.scalars, scan);
        let (parts, files) = (source.parts(&*pruner), source.files_total());
        let meter = self.profiler.meter(id);
        meter.count("files_read", parts.iter().filter(|it| it.number < files).count() as u64);
        meter.count("files_total", files as u64);

        let is_filtered = |id| scan.runtime_filters.iter().any(|(_, column)| *column == id);
        let filtered = scan.columns.iter().filter(|it| is_filtered(it.id)).map(|it| it.position);
        let bounded: Vec<_> = filtered.filter(|&it| it != ScanColumn::ROW_ORDINAL).collect();
        let reading = |Hand { parts, stripes }| {
            Ok(Reading { recipe: source.describe(&parts, &bounded)?, stripes })
        };
        deal(&parts, scan.share, self.members).into_iter().map(reading).collect()
    }
}

impl Draft {
    fn next_id(&self) -> NodeId {
        NodeId(self.nodes.len() as u32)
    }

    fn add(&mut self, origin: NodeId, node: Node) -> NodeId {
        let id = self.next_id();
        // JSON has no infinity.
        self.nodes.push(Node { estimated_rows: node.estimated_rows.min(f64::MAX), ..node });
        self.origins.push(origin);
        id
    }
}
