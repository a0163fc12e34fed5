//! Orders joins under hints: the hinted joins first, and the rest greedily around them.

use thalweg_plan::physical::JoinMethod;

use super::enumerate::greedy;
use super::graph::Graph;
use super::table::Table;
use super::{Set, is_subset, single};
use crate::prelude::*;

/// A hint whose two sides are sets of this graph's leaves.
pub struct Demand {
    pub sides: [Set; 2],
    pub method: Option<JoinMethod>,
}

pub fn demands(memo: &Memo, graph: &Graph) -> Vec<Demand> {
    let leaves_of = |side: &Extent| -> Set {
        let leaves =
            graph.leaves.iter().positions(|leaf| memo.output(leaf.rel).intersects(&side.columns));
        leaves.map(single).sum()
    };
    let demand = |hint: &JoinHint| {
        let sides @ [a, b] = hint.sides.each_ref().map(leaves_of);
        (a != 0 && b != 0 && a & b == 0).then_some(Demand { sides, method: hint.method })
    };
    memo.hints.joins.iter().filter_map(demand).collect()
}

/// The entry for all leaves, or `None` if the demands conflict with each other or with outer joins.
pub fn run(graph: &Graph, table: &mut Table, demands: &[Demand]) -> Option<usize> {
    let mut parts = (0..graph.leaves.len()).collect_vec();
    for Demand { sides, method } in demands {
        let [first, second] = sides.map(|side| {
            let within =
                parts.extract_if(.., |&mut part| is_subset(table[part].set, side)).collect();
            greedy(graph, table, within).filter(|&whole| table[whole].set == side)
        });
        let (first, second) = (first?, second?);
        let joined = table.join(first, second)?;
        match method {
            Some(JoinMethod::Lookup) => table.fix_sides(joined, [second, first]),
            Some(_) => table.fix_sides(joined, [first, second]),
            None => {}
        }
        parts.push(joined);
    }
    greedy(graph, table, parts)
}
