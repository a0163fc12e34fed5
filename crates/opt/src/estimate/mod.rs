//! Estimates of how many rows a group has. They choose among correct plans, and prove nothing.

mod distinct;
mod matching;
mod sampled;
mod selectivity;
mod star;

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

pub use distinct::Distinct;
use matching::Joined;
pub use star::Star;

use crate::prelude::*;

/// TUNING: the length of a list, and the number of rounds of a recursion.
const UNKNOWN_REPEATS: f64 = 10.0;

/// TUNING: the least share of rows that an anti join keeps. People rarely ask for what cannot exist.
const LEAST_UNMATCHED: f64 = 0.1;

/// TUNING: the same where a sample has shown no such row.
const LEAST_UNSEEN: f64 = 0.001;

/// What estimation keeps for the length of a query.
#[derive(Default)]
pub struct Statistics {
    /// Whether tables may be asked what takes a sample to answer.
    pub may_sample: Cell<bool>,
    /// Predicates of which a weaker copy was pushed down, with the share that they still keep.
    pub anticipated: Map<ScalarId, f64>,
    /// For each tree of joins that has been ordered, the tree that won. Estimates follow that, and so
    /// do not depend on the order in which the tables were written.
    pub ordered: Map<RelId, RelId>,
    /// For some tables, a nearer copy to sample instead, or `None` to sample nothing.
    stand_ins: RefCell<Map<TableId, Option<Arc<dyn Table>>>>,
    distinct: RefCell<Map<RelId, Vec<(ColumnSet, Distinct)>>>,
    matchings: RefCell<Matchings>,
}

type Matchings = Map<(RelId, Vec<Joined>), Option<Rc<Matching>>>;

/// How the rows of a join's left side match.
#[derive(Clone, Copy)]
pub struct Matches {
    pub per_row: f64,
    /// The share of rows that have any match.
    pub share: f64,
    is_sampled: bool,
}

impl Matches {
    /// The rows that a join returns for each left row.
    pub fn fanout(self, kind: JoinKind) -> f64 {
        match kind {
            JoinKind::Inner => self.per_row,
            JoinKind::Left | JoinKind::Full => self.per_row + (1.0 - self.share),
            JoinKind::Semi => self.share,
            JoinKind::Anti if self.is_sampled => (1.0 - self.share).max(LEAST_UNSEEN),
            JoinKind::Anti => (1.0 - self.share).max(LEAST_UNMATCHED),
            JoinKind::Single | JoinKind::Mark { .. } => 1.0,
        }
    }
}

impl Memo<'_> {
    /// Loading a sample takes longer than a small query. So that is left to plans with a choice of
    /// joins, or with a grouping or an index of a large table.
    pub fn allow_samples_for(&self, root: RelId) {
        /// TUNING: scanning this many rows takes about as long as sampling them.
        const LARGE_TABLE: f64 = 1_000_000.0;
        /// TUNING: below this, no way to read a table takes long.
        const INDEXED_TABLE: f64 = 50_000.0;
        let has_choice = |table: &Arc<dyn Table>| match table.estimate_rows() {
            LARGE_TABLE.. if self.contains(root, Contains::AGGREGATE) => true,
            rows => rows > INDEXED_TABLE && !table.indexes().is_empty(),
        };
        let is_worth_it = self.contains(root, Contains::JOIN) || self.tables.iter().any(has_choice);
        self.statistics.may_sample.set(is_worth_it);
        self.choose_stand_ins(root);
    }

    /// If a plan that was chosen without samples is to be shown, has its sizes estimated with them.
    pub fn refine_shown_estimates(&mut self) {
        if self.context.options.is_shown && !self.statistics.may_sample.replace(true) {
            self.statistics.distinct.take();
            self.groups().for_each(|group| group.rows.set(None));
        }
    }

    /// The expressions, with each parameter as the value that it is likely to have.
    pub fn scalars_with_values(&self) -> Cow<'_, Scalars> {
        let mut scalars = Cow::Borrowed(&self.scalars);
        for (parameter, value) in &self.context.options.parameters {
            scalars.to_mut().reveal(*parameter, value.clone());
        }
        scalars
    }

    pub fn rows(&self, rel: RelId) -> f64 {
        self.group(rel).rows.get().unwrap_or_else(|| {
            self.set_rows(rel, with_stack(|| self.estimate_rows(rel)));
            self.rows(rel)
        })
    }

    /// Drops what was estimated for `rel` from its joins as they were written, before the search
    /// orders them.
    pub fn forget_estimates_over_joins(&self, rel: RelId) {
        if self.contains(rel, Contains::JOIN) {
            self.group(rel).rows.set(None);
            self.statistics.distinct.borrow_mut().remove(&rel);
        }
    }

    pub fn set_rows(&self, rel: RelId, rows: f64) {
        let properties = self.properties(rel);
        let least = properties.min_rows.max(1) as f64;
        self.group(rel).rows.set(Some(rows.max(least).min(properties.max_rows as f64)));
    }

    fn estimate_rows(&self, rel: RelId) -> f64 {
        match &self[rel] {
            Rel::Scan { source: ScanSource::Table(table), .. } => {
                self.table(*table).estimate_rows()
            }
            Rel::Scan { source: ScanSource::Cte(cte), .. } => self.rows(self.cte(*cte).definition),
            Rel::Values { rows, .. } => rows.len() as f64,
            Rel::Filter { input, predicates } if self.looks_up_a_key(*input, predicates) => 1.0,
            Rel::Filter { input, predicates } => {
                self.rows(*input) * self.filter_selectivity(*input, predicates)
            }
            Rel::Join { kind, left, right, on } => {
                // The search samples inner joins once it has ordered them.
                let matches = self.estimate_matches(*left, *right, on, *kind != JoinKind::Inner);
                let rows = self.rows(*left) * matches.fanout(*kind);
                if *kind == JoinKind::Full { rows.max(self.rows(*right)) } else { rows }
            }
            Rel::Aggregate { input, grouping, .. } => self.distinct(*input, &grouping.keys()).count,
            Rel::SetOp { inputs, .. } => inputs.iter().map(|(input, _)| self.rows(*input)).sum(),
            Rel::Unnest { input, .. } | Rel::Recursive { initial: (input, _), .. } => {
                self.rows(*input) * UNKNOWN_REPEATS
            }
            Rel::Project { input, .. }
            | Rel::GroupingSets { input, .. }
            | Rel::Window { input, .. }
            | Rel::Sort { input, .. }
            | Rel::Limit { input, .. }
            | Rel::With { body: input, .. }
            | Rel::AsOfJoin { left: input, .. } => self.rows(*input),
        }
    }

    pub fn matches(&self, left: RelId, right: RelId, on: &[ScalarId]) -> Matches {
        self.estimate_matches(left, right, on, true)
    }

    fn estimate_matches(
        &self,
        left: RelId,
        right: RelId,
        on: &[ScalarId],
        may_sample: bool,
    ) -> Matches {
        let (mut left_keys, mut right_keys) = (Vec::new(), Vec::new());
        let (mut domain, mut residual) = (1.0, 1.0);
        for &predicate in on {
            match self.as_join_comparison(predicate, left, right) {
                Some((a, Comparison::Eq | Comparison::Same, b)) => {
                    domain *=
                        self.distinct_of(left, &[a]).shared_domain(self.distinct_of(right, &[b]));
                    left_keys.push(a);
                    right_keys.push(b);
                }
                _ => residual *= self.selectivity(predicate, &[left, right]),
            }
        }
        let keys = || left_keys.iter().copied().zip(right_keys.iter().copied()).collect();
        if let Some(sampled) =
            may_sample.then(|| self.sampled_matches(left, right, keys())).flatten()
        {
            let per_row = sampled.per_row * residual;
            return Matches {
                per_row,
                share: sampled.share.min(per_row),
                is_sampled: residual == 1.0,
            };
        }
        let of_right = self.distinct_of(right, &right_keys);
        if right_keys.len() > 1 {
            domain = self.distinct_of(left, &left_keys).shared_domain(of_right).min(domain);
        }
        let per_row = self.rows(right) / domain * residual;
        Matches {
            per_row,
            share: (of_right.count / domain).min(per_row).min(1.0),
            is_sampled: false,
        }
    }
}
