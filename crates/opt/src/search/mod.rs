//! Finds the cheapest physical plan for each group, under the order that is required of it.
//!
//! Exploration rules add alternatives to a group when the search first reaches it. Each alternative
//! is implemented over the best plans of its inputs, and the cheapest wins. If the winner does not
//! have the required order, a sort enforces it. With workers, the winners are then placed by their
//! `distribution`, which exchanges enforce.

mod aggregate;
mod copies;
pub mod cost;
mod distribution;
mod indexes;
mod join;
mod join_method;
mod join_order;
mod operators;
mod ordering;
mod projection;
mod shortlist;
mod tracing;

use std::fmt::Write;

use indexmap::IndexMap;
pub use join_order::{Flattened, is_reorderable};
use ordering::Required;
use smallvec::SmallVec;
use thalweg_plan::physical::{Node, NodeId, Operator, Scan};

use crate::prelude::*;
use crate::rules::RULES;

/// A position in [`Search::candidates`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct CandidateId(usize);

/// A physical operator over chosen inputs.
#[derive(Clone)]
struct Candidate {
    group: RelId,
    operator: Operator,
    inputs: SmallVec<[CandidateId; 2]>,
    /// Of the whole tree.
    cost: f64,
    /// The part of the cost that no run-time filter from above can save.
    floor: f64,
    /// For a tree of joins, the columns of each leaf and the cost that filtering it can save.
    savable: Vec<(ColumnSet, f64)>,
    /// The order that its rows are known to have.
    order: Vec<SortKey>,
}

/// What the search found for one group and one required order.
struct Winner {
    best: CandidateId,
    /// Each alternative that exploration added, with the rule that did.
    alternatives: Vec<(usize, CandidateId)>,
    original: CandidateId,
}

pub struct Search<'a, 'm> {
    memo: &'a mut Memo<'m>,
    candidates: Vec<Candidate>,
    winners: IndexMap<(RelId, Required), Winner, FixedState>,
    /// The constrained scans of indexes that were considered.
    index_scans: Vec<CandidateId>,
    /// The columns that joins must carry, as opposed to those that only predicates read.
    payload: ColumnSet,
    /// Set within an alternative. Exploring what exploration made would take exponential time.
    is_exploring: bool,
}

/// The chosen plan, with inputs before the nodes that read them, and the root last.
pub struct Chosen {
    pub nodes: Vec<Node>,
    /// The group of each node.
    pub groups: Vec<RelId>,
    /// Empty unless the options ask for a trace.
    pub memo_text: String,
}

pub fn run(memo: &mut Memo, root: RelId, wanted: &ColumnSet) -> Chosen {
    memo.allow_samples_for(root);
    // An alternative could take a hinted join apart.
    let is_exploring = !memo.hints.joins.is_empty();
    let mut search = Search {
        memo,
        candidates: Vec::new(),
        winners: IndexMap::default(),
        payload: wanted.clone(),
        index_scans: Vec::new(),
        is_exploring,
    };
    search.add_payload(root);
    let local = search.best(root);
    let (best, placements) = distribution::run(&mut search, local);
    let is_traced = search.memo.context.options.trace;
    let memo_text = if is_traced { search.describe() + &placements } else { String::new() };
    search.memo.refine_shown_estimates();
    let mut chosen = Chosen { nodes: Vec::new(), groups: Vec::new(), memo_text };
    search.extract(best, &mut chosen);
    chosen
}

impl Search<'_, '_> {
    fn add_payload(&mut self, rel: RelId) {
        self.memo.visit(rel, Contains::ANYTHING, &mut |_, node| match node {
            Rel::Filter { .. } | Rel::Join { .. } => {}
            Rel::Project { .. } => self.payload.union_with(&self.memo.columns_in(&node.scalars())),
            _ => self.payload.union_with(&node.columns_read(&self.memo.scalars)),
        });
    }

    fn best(&mut self, group: RelId) -> CandidateId {
        self.best_in_order(group, Required::default())
    }

    fn best_in_order(&mut self, group: RelId, required: Required) -> CandidateId {
        let key = (group, required);
        if let Some(winner) = self.winners.get(&key) {
            return winner.best;
        }
        let winner = with_stack(|| {
            if key.1.is_any() { self.explore(group) } else { self.enforce(group, &key.1) }
        });
        self.winners.entry(key).or_insert(winner).best
    }

    fn explore(&mut self, group: RelId) -> Winner {
        self.memo.forget_estimates_over_joins(group);
        let original = self.implement(group, &Required::default());
        let mut found = Vec::new();
        let was_exploring = std::mem::replace(&mut self.is_exploring, true);
        if !was_exploring {
            self.memo.explore(&self.memo.node(group), &mut found);
        }
        let alternatives = found.into_iter().map(|(rule, member)| {
            self.add_payload(member);
            let best = self.best(member);
            // All members of a group have the same rows, so no estimate may favour one of them.
            self.memo.set_rows(self[best].group, self.memo.rows(group));
            (rule, best)
        });
        let alternatives = alternatives.collect_vec();
        self.is_exploring = was_exploring;
        let all =
            [original].into_iter().chain(alternatives.iter().map(|(_, candidate)| *candidate));
        let seed = self.memo.context.options.cost_seed;
        let price = |&candidate: &CandidateId| {
            let doubt = if candidate == original { 1.0 } else { cost::DOUBT };
            self[candidate].cost * doubt * cost::noise(seed, candidate.0)
        };
        let best = all.min_by(|a, b| price(a).total_cmp(&price(b))).unwrap_or(original);
        Winner { best, alternatives, original }
    }

    /// Adds a candidate that costs `own` beyond its inputs, and has no known order.
    fn add(
        &mut self,
        group: RelId,
        operator: Operator,
        inputs: &[CandidateId],
        own: f64,
    ) -> CandidateId {
        let cost = own + inputs.iter().map(|&input| self[input].cost).sum::<f64>();
        let floor = inputs.iter().map(|&input| self[input].floor).sum();
        self.candidates.push(Candidate {
            group,
            operator,
            inputs: inputs.into(),
            cost,
            floor,
            savable: Vec::new(),
            order: Vec::new(),
        });
        CandidateId(self.candidates.len() - 1)
    }

    /// The same for an operator that keeps the order of its last input.
    fn add_in_order(
        &mut self,
        group: RelId,
        operator: Operator,
        inputs: &[CandidateId],
        own: f64,
    ) -> CandidateId {
        let candidate = self.add(group, operator, inputs, own);
        self[candidate].order =
            inputs.last().map_or(Vec::new(), |&input| self[input].order.clone());
        candidate
    }

    /// A copy of `plan` over another input at `position`.
    fn with_input(
        &mut self,
        plan: CandidateId,
        position: usize,
        input: CandidateId,
    ) -> CandidateId {
        let mut copy = self[plan].clone();
        copy.cost += self[input].cost - self[copy.inputs[position]].cost;
        copy.floor += self[input].floor - self[copy.inputs[position]].floor;
        copy.inputs[position] = input;
        if matches!(copy.operator, Operator::Project { .. }) {
            copy.order = self[input].order.clone();
        }
        self.candidates.push(copy);
        CandidateId(self.candidates.len() - 1)
    }

    /// Whether to take the `choice` that costs `offered` over what costs `usual`.
    fn prefers(&self, offered: f64, usual: f64, choice: CandidateId) -> bool {
        match self.memo.context.options.cost_seed {
            None => offered < usual,
            // The fixed cost of an index would otherwise keep it from every small table.
            seed => cost::noise(seed, choice.0) < 1.0,
        }
    }

    fn rows(&self, candidate: CandidateId) -> f64 {
        self.memo.rows(self[candidate].group)
    }

    /// The width of the columns of `group` that are carried upwards.
    fn width(&self, group: RelId) -> f64 {
        cost::width(&self.memo.scalars, &self.memo.output(group).intersection(&self.payload))
    }

    fn extract(&self, candidate: CandidateId, chosen: &mut Chosen) -> NodeId {
        let Candidate { group, operator, inputs, .. } = &self[candidate];
        let inputs =
            with_stack(|| inputs.iter().map(|&input| self.extract(input, chosen)).collect());
        let estimated_rows = self.rows(candidate);
        chosen.nodes.push(Node {
            operator: operator.clone(),
            inputs,
            output: Vec::new(),
            estimated_rows,
        });
        chosen.groups.push(*group);
        NodeId(chosen.nodes.len() as u32 - 1)
    }

    fn describe(&self) -> String {
        let mut text = String::new();
        for ((group, required), winner) in self.winners.iter().rev() {
            let (rows, order) = (self.memo.rows(*group), required.describe(self.memo));
            let _ = writeln!(text, "G{}{order}: {rows:.0} rows", group.0);
            let added =
                winner.alternatives.iter().map(|&(rule, member)| (RULES[rule].name, member));
            let indexed = self.index_scans.iter().filter(|&&scan| {
                self[scan].group == *group && scan != winner.original && required.is_any()
            });
            let added = added.chain(indexed.map(|&scan| ("", scan)));
            for (origin, candidate) in [("", winner.original)].into_iter().chain(added) {
                let Candidate { group, inputs, cost, .. } = &self[candidate];
                let mark = if candidate == winner.best { '*' } else { ' ' };
                let operator = match &self[candidate].operator {
                    Operator::Sort { ordering, .. } => {
                        format!("sort {}", self.memo.ordering_text(ordering))
                    }
                    Operator::Scan(Scan { source: ScanSource::Table(index), .. })
                        if !self[candidate].order.is_empty() =>
                    {
                        let name = &self.memo.table(*index).schema().name;
                        format!("index scan {name}: {}", self.memo.describe(*group))
                    }
                    _ => self.memo.describe(*group),
                };
                let inputs =
                    inputs.iter().map(|&input| format!("G{}", self[input].group.0)).join(" ");
                let line = format!("  {mark} {operator} [{inputs}] cost {cost:.0} {origin}");
                let _ = writeln!(text, "{}", line.trim_end());
            }
        }
        text
    }
}

impl std::ops::Index<CandidateId> for Search<'_, '_> {
    type Output = Candidate;

    fn index(&self, id: CandidateId) -> &Candidate {
        &self.candidates[id.0]
    }
}

impl std::ops::IndexMut<CandidateId> for Search<'_, '_> {
    fn index_mut(&mut self, id: CandidateId) -> &mut Candidate {
        &mut self.candidates[id.0]
    }
}
