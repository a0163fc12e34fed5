//! Adds predicates that follow from others and can be pushed further than those can.
//!
//! This is a pass, and no rule, because what it adds moves out of sight: a rule could not tell that
//! it had fired already.

use crate::prelude::*;

/// TUNING: the share of rows that an OR keeps once each table has been filtered by its part of it.
const REST_OF_OR: f64 = 0.4;
/// How many predicates one column takes from the columns that it equals.
const MOST_TRANSFERRED: usize = 8;

pub fn run(memo: &mut Memo, root: RelId) -> RelId {
    let root = memo.transform(root, Contains::JOIN, &mut add_weaker_predicates);
    transfer(memo, root)
}

/// Gives each predicate that is stuck above a join the weaker copies of it that can pass.
fn add_weaker_predicates(memo: &mut Memo, rel: RelId) -> RelId {
    let is_stuck = |&predicate: &ScalarId| {
        memo.can_fail(predicate) || matches!(memo[predicate], Scalar::Or(_))
    };
    let (Rel::Filter { predicates, .. } | Rel::Join { on: predicates, .. }) = &memo[rel] else {
        return rel;
    };
    let stuck = predicates
        .iter()
        .copied()
        .filter(is_stuck)
        .filter(|&p| !memo.scalars.is_volatile(p))
        .collect_vec();
    if stuck.is_empty() {
        return rel;
    }
    let mut tables = Vec::new();
    memo[rel].inputs().into_iter().for_each(|input| collect_joined(memo, input, &mut tables));
    if tables.len() < 2 {
        return rel;
    }
    let mut weaker = Vec::new();
    for predicate in stuck {
        if memo.can_fail(predicate) && !is_key_between(memo, predicate, &tables) {
            weaker.push(tolerant(memo, predicate));
            memo.statistics.anticipated.insert(predicate, 1.0);
        }
        let before = weaker.len();
        weaker.extend(tables.iter().filter_map(|table| implied_on(memo, predicate, table)));
        if weaker.len() > before {
            memo.statistics.anticipated.entry(predicate).or_insert(REST_OF_OR);
        }
    }
    let mut node = memo[rel].clone();
    if let Rel::Filter { predicates, .. } | Rel::Join { on: predicates, .. } = &mut node {
        predicates.extend(weaker);
    }
    memo.build(node)
}

fn is_key_between(memo: &Memo, predicate: ScalarId, tables: &[ColumnSet]) -> bool {
    memo.may_be_join_key(predicate)
        && !tables.iter().any(|table| memo.scalars.columns(predicate).is_subset(table))
}

/// The columns of each relation that the joins at the top of `rel` combine.
fn collect_joined(memo: &Memo, rel: RelId, tables: &mut Vec<ColumnSet>) {
    match &memo[rel] {
        node @ (Rel::Join { .. } | Rel::Filter { .. } | Rel::Project { .. })
            if memo.contains(rel, Contains::JOIN) =>
        {
            with_stack(|| {
                node.inputs().into_iter().for_each(|input| collect_joined(memo, input, tables))
            });
        }
        _ => tables.push(memo.output(rel).clone()),
    }
}

/// A predicate that cannot fail, and is true where `predicate` is true or fails. The rows that fail
/// thus reach the original, which raises the error only if nothing else has removed them.
pub fn tolerant(memo: &mut Memo, predicate: ScalarId) -> ScalarId {
    let is_true = memo.or_else(predicate, Value::FALSE);
    let attempt = memo.scalar(Scalar::Try(is_true), DataType::Boolean);
    memo.or_else(attempt, Value::TRUE)
}

/// The predicate of which `scalar` is the [`tolerant`] form.
pub fn tolerated(memo: &Memo, scalar: ScalarId) -> Option<ScalarId> {
    let first_or = |scalar: ScalarId, fallback: Value| match &memo[scalar] {
        Scalar::Coalesce(operands) if let [first, second] = operands[..] => {
            (memo.scalars.as_literal(second) == Some(&fallback)).then_some(first)
        }
        _ => None,
    };
    let Scalar::Try(is_true) = memo[first_or(scalar, Value::TRUE)?] else { return None };
    first_or(is_true, Value::FALSE).or(Some(is_true))
}

/// What an OR demands of `columns` alone, if every branch demands something:
/// `(a = 1 AND x) OR (a = 2 AND y)` implies `a = 1 OR a = 2`.
fn implied_on(memo: &mut Memo, predicate: ScalarId, columns: &ColumnSet) -> Option<ScalarId> {
    let read = memo.scalars.columns(predicate);
    if !matches!(memo[predicate], Scalar::Or(_))
        || !read.intersects(columns)
        || read.is_subset(columns)
    {
        return None;
    }
    let mut branches = Vec::new();
    for branch in memo[predicate].operands() {
        let mut demands = Vec::new();
        for conjunct in memo.conjuncts(&branch).to_vec() {
            if memo.scalars.columns(conjunct).is_subset(columns) && memo.is_safe(conjunct) {
                demands.push(conjunct);
            } else {
                demands.extend(with_stack(|| implied_on(memo, conjunct, columns)));
            }
        }
        if demands.is_empty() {
            return None;
        }
        branches.push(memo.and(demands));
    }
    Some(memo.or(branches))
}

/// What an OR demands of each of its columns alone.
pub fn implied_by_column(memo: &mut Memo, predicate: ScalarId) -> Vec<ScalarId> {
    let columns = memo.scalars.columns(predicate).clone();
    columns
        .iter()
        .filter_map(|column| implied_on(memo, predicate, &ColumnSet::of(column)))
        .collect()
}

/// Copies predicates across the equalities of each join: `a = b AND a > 1` implies `b > 1`.
///
/// The test of a mark join is no such equality. Filtering its right side would lose the NULL in
/// `n > 20 AND n NOT IN (SELECT ...)`.
fn transfer(memo: &mut Memo, mut rel: RelId) -> RelId {
    if !memo.contains(rel, Contains::JOIN) {
        return rel;
    }
    if let Rel::Join { kind, left, right, ref on } = *memo.node(rel)
        && kind != JoinKind::Full
    {
        let (mut for_left, mut for_right) = (Vec::new(), Vec::new());
        for (a, b) in memo.equated_columns(left, right, on).collect_vec() {
            let (of_a, of_b) = (known(memo, left, a), known(memo, right, b));
            for_right.extend(missing(memo, &of_a, &of_b, b));
            if matches!(kind, JoinKind::Inner | JoinKind::Semi) {
                for_left.extend(missing(memo, &of_b, &of_a, a));
            }
        }
        let inputs = [memo.filter(left, for_left), memo.filter(right, for_right)];
        rel = memo.with_inputs(rel, &inputs);
    }
    memo.map_inputs(rel, transfer)
}

/// The predicates of `source` that `target` lacks, as predicates on `column`.
fn missing(
    memo: &mut Memo,
    source: &[ScalarId],
    target: &[ScalarId],
    column: ColumnId,
) -> Vec<ScalarId> {
    let mut on_column = |predicates: &[ScalarId]| {
        predicates.iter().map(|&p| memo.rename(p, |_| column)).collect_vec()
    };
    if source.is_empty() {
        return Vec::new();
    }
    let (source, target) = (on_column(source), on_column(target));
    source
        .into_iter()
        .unique()
        .filter(|predicate| !target.contains(predicate))
        .take(MOST_TRANSFERRED)
        .collect()
}

/// Comparisons with literals that hold for `column` in every row of `rel`. Each may read another
/// column that has the same value.
fn known(memo: &Memo, rel: RelId, column: ColumnId) -> Vec<ScalarId> {
    let of = |input: RelId, column: ColumnId| with_stack(|| known(memo, input, column));
    match &memo[rel] {
        Rel::Filter { input, predicates } => {
            let is_about_column = |&predicate: &ScalarId| {
                memo.as_bound(predicate).is_some_and(|bound| bound.0 == column)
                    || memo
                        .as_membership(predicate)
                        .is_some_and(|(tested, _)| memo.is_column(tested, column))
            };
            predicates.iter().copied().filter(is_about_column).chain(of(*input, column)).collect()
        }
        Rel::Project { input, computed, .. } if let Some(&value) = lookup(computed, column) => {
            memo.scalars.as_column(value).map_or(Vec::new(), |source| of(*input, source))
        }
        &Rel::Join { kind: JoinKind::Inner | JoinKind::Semi, left, right, ref on } => {
            let is_left = memo.output(left).contains(column);
            let mut pairs = memo.equated_columns(left, right, on);
            let across = match pairs.find(|&(a, b)| a == column || b == column) {
                Some((_, b)) if is_left => of(right, b),
                Some((a, _)) => of(left, a),
                None => Vec::new(),
            };
            [of(if is_left { left } else { right }, column), across].concat()
        }
        Rel::Join { kind: JoinKind::Full, .. } => Vec::new(),
        Rel::Join { left, .. } | Rel::AsOfJoin { left, .. }
            if !memo.output(*left).contains(column) =>
        {
            Vec::new()
        }
        node => memo.input_with(node, column).map_or(Vec::new(), |input| of(input, column)),
    }
}
