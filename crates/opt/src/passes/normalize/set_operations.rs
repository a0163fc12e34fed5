//! Set operations in terms of UNION ALL, grouping and joins.

use crate::prelude::*;

pub fn lower(
    memo: &mut Memo,
    op: SetOp,
    all: bool,
    mut inputs: Vec<(RelId, Vec<ColumnId>)>,
    columns: Vec<ColumnId>,
) -> RelId {
    let kind = match op {
        SetOp::Union => {
            let keys = columns.iter().copied().collect();
            let union = memo.union_all(inputs, columns);
            return if all { union } else { memo.deduplicate(union, &keys) };
        }
        SetOp::Intersect => JoinKind::Semi,
        SetOp::Except => JoinKind::Anti,
    };
    // With ALL, the nth copy of a row on the left matches only the nth copy on the right.
    if all {
        for (input, sources) in &mut inputs {
            let (numbered, number) =
                memo.number_rows(*input, sources.iter().copied().collect(), Vec::new());
            *input = numbered;
            sources.push(number);
        }
    }
    let [(left, left_columns), (right, right_columns)] = [&inputs[0], &inputs[1]];
    let pairs = left_columns.iter().zip(right_columns);
    let on = pairs.map(|(&a, &b)| memo.compare_columns(Comparison::Same, a, b)).collect();
    let left =
        if all { *left } else { memo.deduplicate(*left, &left_columns.iter().copied().collect()) };
    let joined = memo.join(kind, left, *right, on);
    memo.alias(joined, &columns, left_columns)
}
