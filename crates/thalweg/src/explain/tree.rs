//! A report's operators in the order in which they are shown, each with all that is said of it.

use thalweg_exec::{NodeProfile, PipelineProfile, format_bytes};
use thalweg_plan::physical::{FilterId, NodeId, Operator, Plan};
use thalweg_sql::ExplainOptions;

use super::Report;
use super::figures::{count, counted, milliseconds, times};
use super::operator::{Description, describe};

/// TUNING: a smaller error seldom changes a plan, and a few marks are easier to follow than many.
const LEAST_MARKED_FACTOR: f64 = 4.0;
const MOST_MARKS: usize = 3;

/// Each operator comes before its inputs, and its position here is the number that it is shown with.
pub struct Tree<'a> {
    pub items: Vec<Item<'a>>,
    /// By node, its position in `items`.
    positions: Vec<usize>,
}

pub struct Item<'a> {
    pub parent: Option<usize>,
    pub inputs: Vec<usize>,
    pub depth: usize,
    pub description: Description,
    pub estimate: f64,
    pub properties: &'a [String],
    pub profile: Option<&'a NodeProfile>,
    /// For one of the worst estimates, the real rows over the estimated.
    pub misestimate: Option<f64>,
}

impl<'a> Tree<'a> {
    pub fn new(report: &'a Report, options: ExplainOptions) -> Tree<'a> {
        let plan = &*report.plan;
        let mut tree = Tree { items: Vec::new(), positions: vec![0; plan.nodes.len()] };
        let mut ids = Vec::new();
        let mut pending = vec![(plan.root, None::<usize>)];
        while let Some((id, parent)) = pending.pop() {
            let (node, position) = (&plan[id], tree.items.len());
            let properties = report.trace.properties.get(id.index()).filter(|_| options.verbose);
            tree.positions[id.index()] = position;
            parent.inspect(|&parent| tree.items[parent].inputs.push(position));
            tree.items.push(Item {
                parent,
                inputs: Vec::new(),
                depth: parent.map_or(0, |parent| tree.items[parent].depth + 1),
                description: describe(plan, node),
                estimate: node.estimated_rows,
                properties: properties.map_or(&[], Vec::as_slice),
                profile: report.run.as_ref().map(|run| &run.profile.nodes[id.index()]),
                misestimate: None,
            });
            ids.push(id);
            pending.extend(node.inputs.iter().rev().map(|&input| (input, Some(position))));
        }
        tree.mark_worst_estimates(plan, &ids);
        tree
    }

    /// Counted from one.
    pub fn number(&self, node: NodeId) -> usize {
        self.positions[node.index()] + 1
    }

    /// `#4 scan → #2 hash join → #1 aggregate`.
    pub fn route(&self, pipeline: &PipelineProfile) -> String {
        let stop = |&node: &NodeId| {
            format!("#{} {}", self.number(node), self.items[self.positions[node.index()]].op())
        };
        pipeline.nodes.iter().chain(&pipeline.blocks_at).map(stop).collect::<Vec<_>>().join(" → ")
    }

    /// An estimate is of all of an operator's rows, so it is not too high merely because a limit
    /// or a run-time filter from above kept the operator from returning them.
    fn mark_worst_estimates(&mut self, plan: &Plan, ids: &[NodeId]) {
        let mut is_cut = vec![false; ids.len()];
        for (at, item) in self.items.iter().enumerate() {
            let stops_early = |parent: usize| {
                is_cut[parent] || matches!(plan[ids[parent]].operator, Operator::Limit { .. })
            };
            is_cut[at] = item.parent.is_some_and(stops_early);
        }
        for (at, item) in self.items.iter().enumerate() {
            let Operator::Scan(scan) = &plan[ids[at]].operator else { continue };
            let used = item.profile.iter().flat_map(|it| &it.filters).map(|it| it.filter);
            for filter in scan.runtime_filters.iter().map(|it| Some(it.0)).chain(used) {
                let upwards = std::iter::successors(Some(at), |&at| self.items[at].parent);
                let below_sender =
                    upwards.take_while(|&at| !sends(&plan[ids[at]].operator, filter));
                below_sender.for_each(|at| is_cut[at] = true);
            }
        }

        let ratio = |(at, item): (usize, &Item)| {
            let ratio = (item.profile?.rows as f64).max(1.0) / item.estimate.max(1.0);
            let factor = if is_cut[at] { ratio } else { ratio.max(1.0 / ratio) };
            (factor >= LEAST_MARKED_FACTOR).then_some((factor, at, ratio))
        };
        let mut worst: Vec<_> = self.items.iter().enumerate().filter_map(ratio).collect();
        // Of equal errors, the lowest is where they began.
        worst.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        for (_, at, ratio) in worst.into_iter().take(MOST_MARKS) {
            self.items[at].misestimate = Some(ratio);
        }
    }
}

fn sends(operator: &Operator, filter: Option<FilterId>) -> bool {
    match (operator, filter) {
        (Operator::Join(join), Some(filter)) => join.publishes.iter().any(|it| it.0 == filter),
        (Operator::Sort { limit, .. }, None) => limit.is_some(),
        _ => false,
    }
}

impl Item<'_> {
    pub fn op(&self) -> String {
        self.description.op.replace('_', " ")
    }

    /// The real rows if the query ran, and else the estimate.
    pub fn rows(&self) -> f64 {
        self.profile.map_or(self.estimate, |profile| profile.rows as f64)
    }

    /// What the plan says of the operator, a line each.
    pub fn plan_notes(&self) -> impl Iterator<Item = String> {
        let details =
            self.description.details.iter().map(|(label, text)| format!("{label}: {text}"));
        details.chain(self.properties.iter().cloned())
    }

    pub fn warning(&self) -> Option<String> {
        let ratio = self.misestimate?;
        let (factor, side) = if ratio > 1.0 { (ratio, "low") } else { (1.0 / ratio, "high") };
        Some(format!("estimate {}x too {side}", count(factor)))
    }

    /// What the operator did, a line each.
    pub fn run_notes(&self) -> Vec<String> {
        let Some(profile) = self.profile else { return Vec::new() };
        let counter = |&(name, value): &(&str, u64)| {
            format!("{}: {}", name.replace('_', " "), count(value as f64))
        };
        let mut notes = vec![profile.counters.iter().map(counter).collect::<Vec<_>>().join(", ")];
        notes.extend(profile.filters.iter().map(|it| {
            let (removed, tested) = (count(it.removed as f64), counted(it.tested as f64, "row"));
            format!("{} removed {removed} of {tested}", filter_name(it.filter))
        }));
        notes.push(times(profile.phases.iter().copied()));
        notes.extend(profile.splits.iter().zip(1..).map(|(split, number)| {
            let (rows, bytes) =
                (counted(split.rows as f64, "row"), format_bytes(split.bytes as usize));
            format!("split {number}: {rows}, {bytes}, {:.1} ms", milliseconds(split.time))
        }));
        notes.retain(|note| !note.is_empty());
        notes
    }
}

pub fn filter_name(filter: Option<FilterId>) -> String {
    filter.map_or("top-n cutoff".into(), |filter| format!("f{}", filter.0))
}

/// `blocking, 2 threads, 12 batches, 48,000 rows`.
pub fn pipeline_figures(pipeline: &PipelineProfile) -> String {
    let manner = if pipeline.blocks_at.is_some() { "blocking" } else { "streaming" };
    let threads = counted(pipeline.threads.len() as f64, "thread");
    let (batches, rows) =
        (counted(pipeline.batches as f64, "batch"), counted(pipeline.rows as f64, "row"));
    format!("{manner}, {threads}, {batches}, {rows}")
}
