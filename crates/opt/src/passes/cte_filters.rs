//! Keeps out of a stored CTE the rows that all of its readers reject.

use crate::prelude::*;

/// TUNING: a longer filter stays with its reader, or each CTE of a chain would pass on those of all
/// that follow it.
const MOST_PREDICATES: usize = 100;

pub fn run(memo: &mut Memo, root: RelId) -> RelId {
    // Readers come first, since a filter that enters one CTE may reach the scan of another.
    memo.transform(root, Contains::WITH, &mut |memo, rel| {
        let Rel::With { cte, definition, ref columns, body, .. } = *memo.node(rel) else { return rel };
        let scans_cte = |node: &Rel| matches!(node, Rel::Scan { source, .. } if *source == ScanSource::Cte(cte));
        let (mut scans, mut filters) = (0, Vec::new());
        memo.visit(body, Contains::CTE_SCAN, &mut |_, node| match node {
            Rel::Filter { input, predicates } if scans_cte(&memo[*input]) => {
                filters.extend(memo.movable_to(predicates, *input).map(|movable| (*input, movable)));
            }
            _ => scans += usize::from(scans_cte(node)),
        });
        let is_long = filters.iter().any(|(_, predicates)| predicates.len() > MOST_PREDICATES);
        if filters.len() < scans || is_long || memo.contains(definition, Contains::VOLATILE) {
            return rel;
        }
        let wanted = filters.iter().map(|(scan, predicates)| in_terms_of(memo, *scan, predicates, columns));
        let Some(wanted) = wanted.collect() else { return rel };
        let any = memo.or(wanted);
        let mut predicates = super::inference::implied_by_column(memo, any);
        predicates.push(any);
        let definition = memo.filter(definition, predicates);
        memo.with_inputs(rel, &[definition, body])
    })
}

/// The AND of `predicates`, reading the CTE's own `columns` instead of those of `scan`.
fn in_terms_of(
    memo: &mut Memo,
    scan: RelId,
    predicates: &[ScalarId],
    columns: &[ColumnId],
) -> Option<ScalarId> {
    let Rel::Scan { columns: scanned, .. } = &memo[scan] else { return None };
    let names = scanned.iter().map(|column| Some((column.id, *columns.get(column.position)?)));
    let names: Vec<_> = names.collect::<Option<_>>()?;
    let all = memo.and(predicates.to_vec());
    Some(memo.rename(all, |column| lookup(&names, column).copied().unwrap_or(column)))
}
