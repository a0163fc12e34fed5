//! Decides the comparisons and NULL tests that proved bounds settle.

use crate::prelude::*;
use crate::properties::Range;

pub fn run(memo: &mut Memo, root: RelId) -> RelId {
    memo.transform(root, Contains::ANYTHING, &mut |memo, rel| {
        let node = memo.node(rel);
        if !matches!(*node, Rel::Filter { .. } | Rel::Project { .. } | Rel::Join { .. }) {
            return rel;
        }
        let (mut new, inputs) = (Rel::clone(&node), node.inputs());
        new.replace_scalars(|scalar| {
            let simpler = simplify(memo, scalar, &inputs);
            let anticipated = &mut memo.statistics.anticipated;
            anticipated.extend(anticipated.get(&scalar).map(|&share| (simpler, share)));
            simpler
        });
        if let Rel::Filter { predicates, .. } = &mut new
            && bounds_conflict(memo, predicates)
        {
            predicates.push(memo.scalars.boolean(false));
        }
        if new == *node { rel } else { memo.build(new) }
    })
}

/// `scalar`, for combinations of rows of `inputs`.
fn simplify(memo: &mut Memo, scalar: ScalarId, inputs: &[RelId]) -> ScalarId {
    memo.rewrite(scalar, &mut |memo, part| match memo[part] {
        Scalar::IsNull(tested)
            if memo.is_safe(tested) && memo.is_never_null_over(tested, inputs) =>
        {
            Some(memo.scalars.boolean(false))
        }
        Scalar::Coalesce(ref operands) if memo.is_never_null_over(operands[0], inputs) => {
            Some(operands[0])
        }
        Scalar::Compare(comparison, left, right) if memo.is_literal(right) => {
            let answer =
                memo.range_of(left, inputs).decide(comparison, &memo.range_of(right, inputs))?;
            if memo.is_never_null_over(left, inputs) {
                return Some(memo.scalars.boolean(answer));
            }
            comparison.is_strict().then(|| memo.decided_comparison(comparison, left, answer))
        }
        _ => None,
    })
}

/// Whether no value of some column passes all the predicates, as in `a > 5 AND a < 3`.
fn bounds_conflict(memo: &Memo, predicates: &[ScalarId]) -> bool {
    let bounds = predicates.iter().filter_map(|&predicate| memo.as_bound(predicate));
    let mut ranges: Map<ColumnId, Range> = Map::default();
    bounds.for_each(|(column, comparison, value)| {
        ranges.entry(column).or_default().narrow(comparison, value)
    });
    ranges.values().any(Range::is_empty)
}
