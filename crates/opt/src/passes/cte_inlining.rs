//! Chooses between storing a CTE's rows and computing them at each of its scans.

use crate::prelude::*;

/// TUNING: how many operators inlining may add, so that a chain of CTEs cannot double at each link.
const MOST_COPIED_OPERATORS: usize = 200;

pub fn run(memo: &mut Memo, root: RelId) -> RelId {
    memo.transform(root, Contains::WITH, &mut |memo, rel| match memo[rel] {
        Rel::With { cte, definition, materialized, body, .. } => {
            let scans = count_scans(memo, body, cte);
            let is_inlined = scans == 0 || should_inline(memo, definition, materialized, scans);
            if is_inlined { inline(memo, &memo.node(rel)) } else { rel }
        }
        _ => rel,
    })
}

/// The body of `with`, with a copy of the definition in the place of each scan.
fn inline(memo: &mut Memo, with: &Rel) -> RelId {
    let &Rel::With { cte, definition, ref columns, body, .. } = with else {
        unreachable!("the caller checks")
    };
    memo.replace_scans(body, cte, &mut |memo, scanned| {
        let ids = scanned.iter().map(|column| column.id).collect_vec();
        let sources = scanned.iter().map(|column| columns[column.position]).collect_vec();
        let mut names = sources.iter().copied().zip(ids.iter().copied()).collect();
        let copy = memo.copy(definition, &mut names);
        // A column that the CTE lists twice has taken only one of its names.
        memo.alias(copy, &ids, &sources.iter().map(|source| names[source]).collect_vec())
    })
}

impl Memo<'_> {
    /// Whether `with` stores nothing but a large join, for a few readers. Each copy of a join has the
    /// same rows, while two sums of floats, or two limits, may differ.
    pub fn stores_a_plain_join(&self, with: &Rel) -> bool {
        /// TUNING: more copies than this take long to plan, and rarely win.
        const MOST_COPIES: usize = 3;
        let &Rel::With { cte, definition, materialized: None, body, .. } = with else {
            return false;
        };
        let is_plain = |node: &Rel| is_cheap(node) || matches!(node, Rel::Join { .. });
        count_scans(self, body, cte) <= MOST_COPIES
            && count_if_all(self, definition, is_plain).is_some()
            && self.is_large(definition)
    }

    pub fn inline_cte(&mut self, with: &Rel) -> RelId {
        let wanted = with.output_columns(|input| self.output(input));
        let inlined = inline(self, with);
        super::column_pruning::run(self, inlined, &wanted)
    }
}

/// The number of scans of `cte`. One that a recursion repeats, or that reads row ordinals, counts as
/// many.
fn count_scans(memo: &Memo, rel: RelId, cte: CteId) -> usize {
    const MANY: usize = MOST_COPIED_OPERATORS + 1;
    let count = |input: RelId| with_stack(|| count_scans(memo, input, cte));
    match &memo[rel] {
        _ if !memo.contains(rel, Contains::CTE_SCAN) => 0,
        Rel::Scan { source, columns } if *source == ScanSource::Cte(cte) => {
            if columns.iter().any(|column| column.position == ScanColumn::ROW_ORDINAL) {
                MANY
            } else {
                1
            }
        }
        Rel::Recursive { initial, step, .. } => count(initial.0) + count(step.0).min(1) * MANY,
        node => node.inputs().into_iter().map(count).sum(),
    }
}

fn should_inline(memo: &Memo, definition: RelId, materialized: Option<bool>, scans: usize) -> bool {
    if materialized == Some(true) || memo.contains(definition, Contains::VOLATILE) {
        return false;
    }
    if scans == 1 {
        return true;
    }
    let operators =
        count_if_all(memo, definition, |node| materialized == Some(false) || is_cheap(node));
    operators.is_some_and(|operators| operators * scans <= MOST_COPIED_OPERATORS)
}

/// Scanning a table again costs about what storing its rows would, and each copy can then take its
/// reader's filters.
fn is_cheap(node: &Rel) -> bool {
    matches!(
        node,
        Rel::Scan { .. }
            | Rel::Values { .. }
            | Rel::Filter { .. }
            | Rel::Project { .. }
            | Rel::SetOp { .. }
    )
}

/// The number of operators in `rel`, if all pass `test`.
fn count_if_all(memo: &Memo, rel: RelId, test: impl Fn(&Rel) -> bool) -> Option<usize> {
    let mut count = Some(0);
    memo.visit(rel, Contains::ANYTHING, &mut |_, node| {
        count = count.filter(|_| test(node)).map(|count| count + 1)
    });
    count
}
