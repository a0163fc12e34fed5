//! Sends the keys of each join's build side to the scans under its probe side.
//!
//! A filter says of a column that rows with other values, or NULL, will be dropped later. It follows
//! that column down, and across every equality, as long as dropping such rows early changes no other
//! row. It stops at a limit, at a side that an outer join pads, and at some exchanges.

use thalweg_plan::physical::{Exchange, FilterId, JoinMode, Node, NodeId, Operator, Shortlist};

use crate::prelude::*;

pub fn run(memo: &Memo, nodes: &mut [Node], groups: &[RelId]) {
    let mut wiring = Wiring { memo, nodes, groups, filter: FilterId(0) };
    for position in 0..wiring.nodes.len() {
        let Node { operator: Operator::Join(join), inputs, .. } = &wiring.nodes[position] else {
            continue;
        };
        if keeps_unmatched_probe_rows(join.mode) {
            continue;
        }
        let (probe, mut publishes) = (inputs[0], Vec::new());
        let build = &wiring.nodes[inputs[1].index()].operator;
        let is_uploaded = matches!(build, Operator::Exchange(Exchange::Upload));
        for (index, key) in join.keys.clone().into_iter().enumerate() {
            if !key.nulls_match && wiring.send(probe, key.probe, is_uploaded) {
                publishes.push((wiring.filter, index));
                wiring.filter.0 += 1;
            }
        }
        if let Operator::Join(join) = &mut wiring.nodes[position].operator {
            join.publishes = publishes;
        }
    }
}

pub fn keeps_unmatched_probe_rows(mode: JoinMode) -> bool {
    use JoinMode::*;
    matches!(mode, ProbeOuter | FullOuter | ProbeAnti | Single | Mark(..))
}

/// Whether a filter goes on below an exchange. It does if its keys are known to the coordinator,
/// which then sends them along with the stage. Whatever comes down to a gather is the coordinator's.
pub fn crosses(exchange: &Exchange, is_known: bool) -> bool {
    is_known || matches!(exchange, Exchange::Gather)
}

struct Wiring<'a, 'm> {
    memo: &'a Memo<'m>,
    nodes: &'a mut [Node],
    groups: &'a [RelId],
    filter: FilterId,
}

impl Wiring<'_, '_> {
    /// Applies the current filter to `column` of `node`, and says whether any scan took it.
    fn send(&mut self, node: NodeId, column: ColumnId, is_known: bool) -> bool {
        if let Operator::Scan(scan) = &mut self.nodes[node.index()].operator {
            let is_wanted = !self.memo.any_volatile(&scan.predicates)
                && !scan.runtime_filters.contains(&(self.filter, column));
            scan.runtime_filters.extend(is_wanted.then_some((self.filter, column)));
            return is_wanted;
        }
        let Node { operator, inputs, .. } = &self.nodes[node.index()];
        if let Operator::Exchange(exchange) = operator {
            return crosses(exchange, is_known) && self.send(inputs[0], column, true);
        }
        let targets =
            targets(self.memo, operator, |input| self.groups[inputs[input].index()], column);
        let targets =
            targets.into_iter().map(|(input, column)| (inputs[input], column)).collect_vec();
        with_stack(|| {
            targets
                .into_iter()
                .filter(|&(input, column)| self.send(input, column, is_known))
                .count()
                > 0
        })
    }
}

/// The inputs of `operator` that can take a filter on its `column`, by position, each with its own
/// column. `group_of` gives the group of an input.
pub fn targets(
    memo: &Memo,
    operator: &Operator,
    group_of: impl Fn(usize) -> RelId,
    column: ColumnId,
) -> Vec<(usize, ColumnId)> {
    let passed = match operator {
        Operator::Filter { predicates } => Some(column).filter(|_| !memo.any_volatile(predicates)),
        Operator::Project { computed } if memo.computes_volatile(computed) => None,
        Operator::Project { computed } => match lookup(computed, column) {
            Some(&value) => memo.scalars.as_column(memo.without_widening(value)),
            None => Some(column),
        },
        Operator::Aggregate { grouping, aggregates, .. } => {
            Some(column).filter(|_| memo.group_columns(grouping, aggregates).contains(column))
        }
        Operator::Window { partition, .. } | Operator::Shortlist(Shortlist { partition, .. }) => {
            Some(column).filter(|_| partition.contains(&column))
        }
        Operator::Unnest { lists } => Some(column).filter(|_| lookup(lists, column).is_none()),
        Operator::Sort { limit: None, .. } => Some(column),
        Operator::With { .. } => return vec![(1, column)],
        Operator::UnionAll { columns, sources } => {
            let at = columns.iter().position(|&own| own == column);
            return sources.iter().filter_map(|sources| Some(sources[at?])).enumerate().collect();
        }
        Operator::Join(join) if !memo.any_volatile(&join.residual) => {
            let is_in = |side: usize| memo.output(group_of(side)).contains(column);
            let side = match join.mode {
                JoinMode::FullOuter => None,
                JoinMode::BuildOuter => Some(1),
                _ if join.nearest || keeps_unmatched_probe_rows(join.mode) => Some(0),
                _ => Some(usize::from(is_in(1))),
            };
            let Some(side) = side.filter(|&side| is_in(side)) else { return Vec::new() };
            let mut keys = join.keys.iter().map(|key| [key.probe, key.build]);
            let across = keys.find(|key| key[side] == column).map(|key| (1 - side, key[1 - side]));
            return across.into_iter().chain([(side, column)]).collect();
        }
        _ => None,
    };
    passed.map(|column| (0, column)).into_iter().collect()
}
