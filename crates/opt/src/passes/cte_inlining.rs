//! Chooses between storing a CTE's rows and computing them at each of its scans.

use crate::prelude::*;

/// TUNING: how many operators inlining may add, so that a chain of CTEs cannot double at each link.
const MOST_COPIED_OPERATORS: usize = 200;

pub fn run(memo: &mut Memo, root: RelId) -> RelId {
    memo.transform(root, Contains::WITH, &mut |memo, rel| {
        let Rel::With { cte, definition, ref columns, materialized, body } = *memo.node(rel) else {
            return rel;
        };
        let scans = count_scans(memo, body, cte);
        if scans > 0 && !should_inline(memo, definition, materialized, scans) {
            return rel;
        }
        memo.replace_scans(body, cte, &mut |memo, scanned| {
            let ids = scanned.iter().map(|column| column.id).collect_vec();
            let sources = scanned.iter().map(|column| columns.get(column.position).copied());
            let mut names: Map<_, _> =
                sources.zip(&ids).filter_map(|(source, id)| Some((source?, *id))).collect();
            let copy = memo.copy(definition, &mut names);
            // A column that the CTE lists twice has taken only one of its names.
            let sources =
                scanned.iter().map(|column| names[&columns[column.position]]).collect_vec();
            memo.alias(copy, &ids, &sources)
        })
    })
}

/// The number of scans of `cte`. One that is repeated, or reads row ordinals, counts as many.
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
    // Scanning a table again costs about what storing its rows would, and each copy can then take
    // its reader's filters.
    let (mut operators, mut only_scans) = (0, true);
    memo.visit(definition, Contains::ANYTHING, &mut |_, node| {
        operators += 1;
        only_scans &= matches!(
            node,
            Rel::Scan { .. }
                | Rel::Values { .. }
                | Rel::Filter { .. }
                | Rel::Project { .. }
                | Rel::SetOp { .. }
        );
    });
    (only_scans || materialized == Some(false)) && operators * scans <= MOST_COPIED_OPERATORS
}
