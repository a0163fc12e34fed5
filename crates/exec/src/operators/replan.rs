//! Notices a build that is far off its estimate, and asks for a new plan for the rest of the query.

use std::fmt::Debug;
use std::sync::Arc;

use thalweg_plan::physical::{NodeId, Operator, Plan};
use thalweg_plan::{Result, Table, TableSchema, bail};
use thalweg_vector::Batch;

use super::Stages;
use crate::SourceTable;
use crate::tables::SharedRows;

/// TUNING: the factor by which a build must be off.
const FAR_OFF: f64 = 10.0;
/// TUNING: between numbers of rows that are this small, the factor means little.
const FEW_ROWS: f64 = 8.0;
/// TUNING: with fewer rows left to scan and to index, planning would take a good part of the time.
const MUCH_WORK: f64 = 500_000.0;

/// The optimizer, as a running query sees it.
pub trait Replanner: Debug + Send + Sync {
    /// A plan with the same result that reads the `finished` nodes from their tables, if it has one.
    fn replan(&self, plan: &Plan, finished: &[(NodeId, Arc<dyn Table>)]) -> Option<Plan>;
}

impl Stages {
    /// Looks at the `rows` of a `build` that has just ended. If they lead to a new plan, it leaves
    /// that in `revised`, and fails so that the old one unwinds.
    pub(super) fn review(&mut self, build: NodeId, rows: &[Batch]) -> Result<()> {
        let count: usize = rows.iter().map(|batch| batch.rows).sum();
        if self.plan.replans_left == 0 || !self.calls_for_a_new_plan(build, count as f64) {
            return Ok(());
        }
        let earlier = self.built.iter().map(|(node, batch)| (*node, std::slice::from_ref(batch)));
        let table = |(node, rows)| Some((node, self.table_of(node, rows)?));
        let finished: Option<Vec<_>> = earlier.chain([(build, rows)]).map(table).collect();
        let replanner = self.query.replanner.as_ref();
        self.revised = replanner
            .zip(finished)
            .and_then(|(it, finished)| it.replan(&self.plan, &finished))
            .map(Arc::new);
        if self.revised.is_some() {
            bail!(Internal, "the plan was replaced");
        }
        Ok(())
    }

    /// The stages of the plan that is to take this one's place, if there is one.
    pub fn revision(&mut self) -> Option<Stages> {
        Some(Stages::new(self.executor.clone(), self.revised.take()?, self.query.clone()))
    }

    fn calls_for_a_new_plan(&self, build: NodeId, rows: f64) -> bool {
        let factor = (rows + FEW_ROWS) / (self.plan[build].estimated_rows + FEW_ROWS);
        if rows == 0.0 || (1.0 / FAR_OFF..=FAR_OFF).contains(&factor) {
            return false;
        }
        let is_finished = |node| node == build || self.built.iter().any(|built| built.0 == node);
        let (mut work, mut joins) = (rows, 0);
        for operator in self.operators_under(self.plan.root, &is_finished) {
            match operator {
                Operator::Scan(scan) => {
                    work += self.source(scan.source).map_or(0.0, |it| it.estimate_rows())
                }
                Operator::Join(_) => joins += 1,
                _ => {}
            }
        }
        // Estimates leave out what run-time filters remove, and a last join gains nothing from
        // knowing that its smaller side is smaller still.
        let is_filtered = |operator: &&Operator| {
            matches!(operator, Operator::Scan(scan)
                if scan.runtime_filters.iter().any(|(filter, _)| self.filters.contains_key(filter)))
        };
        let is_news = factor > 1.0
            || (joins > 1 && !self.operators_under(build, &|_| false).iter().any(is_filtered));
        let indexed_again: usize = self.built.iter().map(|(_, batch)| batch.rows).sum();
        is_news && work >= MUCH_WORK + 10.0 * indexed_again as f64
    }

    fn operators_under(&self, top: NodeId, is_left_out: &dyn Fn(NodeId) -> bool) -> Vec<&Operator> {
        let (mut operators, mut waiting) = (Vec::new(), vec![top]);
        while let Some(node) = waiting.pop() {
            if !is_left_out(node) {
                operators.push(&self.plan[node].operator);
                waiting.extend(&self.plan[node].inputs);
            }
        }
        operators
    }

    fn table_of(&self, node: NodeId, rows: &[Batch]) -> Option<Arc<dyn Table>> {
        let mut reservation = self.query.memory.reservation("a join");
        let columns =
            self.plan[node].output.iter().map(|&column| self.plan.scalars[column].clone());
        let schema = TableSchema {
            name: "finished build".into(),
            columns: columns.collect(),
            keys: Vec::new(),
        };
        let has_room = reservation.try_grow(rows.iter().map(Batch::used_bytes).sum());
        has_room
            .then(|| SourceTable::new(Arc::new(SharedRows::named(schema, rows, reservation))) as _)
    }
}
