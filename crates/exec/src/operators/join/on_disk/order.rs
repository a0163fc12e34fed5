//! Whether a join on disk must put its rows back in the order of its probe side, which costs a sort.

use thalweg_plan::physical::{AggregateMethod, Join, JoinMethod, JoinMode, NodeId, Operator};

use crate::operators::Stages;

impl Stages {
    /// The optimizer may rely on that order, and so may whoever reads the result.
    pub(super) fn is_order_observed(&self, id: NodeId, join: &Join) -> bool {
        if matches!(join.mode, JoinMode::BuildSemi | JoinMode::BuildAnti) {
            return false;
        }
        let mut parents = vec![None; self.plan.nodes.len()];
        for (node, at) in self.plan.nodes.iter().zip(0..) {
            node.inputs.iter().for_each(|input| parents[input.index()] = Some(NodeId(at)));
        }
        let mut child = id;
        while let Some(parent) = parents[child.index()] {
            match &self.plan[parent].operator {
                Operator::Filter { .. }
                | Operator::Project { .. }
                | Operator::Unnest { .. }
                | Operator::UnionAll { .. } => {}
                Operator::Join(join) if join.method != JoinMethod::Merge => {}
                Operator::Sort { .. } => return false,
                Operator::Aggregate { method: AggregateMethod::Streaming, .. } => return true,
                Operator::Aggregate { aggregates, .. } => {
                    return !self.ignores_order(parent, aggregates);
                }
                _ => return true,
            }
            child = parent;
        }
        true
    }
}
