//! Gives each node the columns that it must return, so that none is carried past its last use.

use thalweg_plan::physical::{
    AggregateMethod, Exchange, Fallible, JoinMode, MarkTest, Node, Operator, Scan,
};

use crate::prelude::*;

pub fn run(memo: &Memo, nodes: &mut [Node], wanted: &ColumnSet) {
    close_up_ctes(nodes);
    let mut available: Vec<ColumnSet> = Vec::with_capacity(nodes.len());
    for node in nodes.iter() {
        available.push(available_from(node, &available));
    }
    let mut needed = vec![ColumnSet::new(); nodes.len()];
    needed[nodes.len() - 1] = wanted.clone();
    for (position, node) in nodes.iter_mut().enumerate().rev() {
        let output = std::mem::take(&mut needed[position]);
        node.output = output.iter().collect();
        let read = prune(memo, &mut node.operator, output);
        for input in &node.inputs {
            needed[input.index()] = read.intersection(&available[input.index()]);
        }
    }
}

/// Leaves each CTE the columns that its scans read.
fn close_up_ctes(nodes: &mut [Node]) {
    let mut scanned: Map<CteId, Vec<&mut usize>> = Map::default();
    // A CTE's scans come before it.
    for node in nodes {
        match &mut node.operator {
            Operator::Scan(Scan { source: ScanSource::Cte(cte), columns, .. }) => {
                let positions = columns.iter_mut().map(|column| &mut column.position);
                scanned
                    .entry(*cte)
                    .or_default()
                    .extend(positions.filter(|at| **at != ScanColumn::ROW_ORDINAL));
            }
            Operator::With { cte, columns } => {
                let positions = scanned.remove(cte).unwrap_or_default();
                let kept = positions.iter().map(|at| **at).sorted().dedup().collect_vec();
                *columns = kept.iter().map(|&at| columns[at]).collect();
                positions
                    .into_iter()
                    .for_each(|at| *at = kept.partition_point(|earlier| earlier < at));
            }
            _ => {}
        }
    }
}

/// All the columns that `node` can return.
fn available_from(node: &Node, available: &[ColumnSet]) -> ColumnSet {
    let input = |position: usize| &available[node.inputs[position].index()];
    match &node.operator {
        Operator::Scan(scan) => scan.columns.iter().map(|column| column.id).collect(),
        Operator::Values { columns, .. }
        | Operator::UnionAll { columns, .. }
        | Operator::Recursive { columns, .. } => columns.iter().copied().collect(),
        Operator::Filter { .. }
        | Operator::Sort { .. }
        | Operator::Shortlist(_)
        | Operator::Exchange(_)
        | Operator::Limit { .. } => input(0).clone(),
        Operator::With { .. } => input(1).clone(),
        Operator::Project { computed } => input(0).union(&columns_of(computed)),
        Operator::Window { calls, .. } => input(0).union(&columns_of(calls)),
        Operator::Unnest { lists } => input(0).union(&columns_of(lists)),
        Operator::Aggregate { grouping, aggregates, .. } => {
            grouping.keys().union(&columns_of(aggregates))
        }
        Operator::Join(join) => match join.mode {
            JoinMode::ProbeSemi | JoinMode::ProbeAnti => input(0).clone(),
            JoinMode::BuildSemi | JoinMode::BuildAnti => input(1).clone(),
            JoinMode::Mark(marker, _) => input(0).union(&ColumnSet::of(marker)),
            _ => {
                let number = join.numbering.iter().map(|numbering| numbering.number);
                input(0).iter().chain(input(1).iter()).chain(number).collect()
            }
        },
    }
}

/// Returns `output` and the columns that `operator` reads to make it. A scan or a projection stops
/// making any others.
fn prune(memo: &Memo, operator: &mut Operator, mut used: ColumnSet) -> ColumnSet {
    let sort_columns = |ordering: &[SortKey]| ordering.iter().map(|key| key.column).collect();
    let read: ColumnSet = match operator {
        Operator::Scan(scan) => {
            used.union_with(&memo.columns_in(&scan.predicates));
            used.extend(scan.runtime_filters.iter().map(|(_, column)| *column));
            scan.columns.retain(|column| used.contains(column.id));
            return used;
        }
        Operator::Exchange(Exchange::Shuffle(shuffle)) => shuffle.keys.iter().copied().collect(),
        Operator::Values { .. } | Operator::Limit { .. } | Operator::Exchange(_) => return used,
        Operator::Filter { predicates } => memo.columns_in(predicates),
        Operator::Project { computed } => {
            computed.retain(|(column, _)| used.contains(*column));
            memo.columns_in(&computed.iter().map(|(_, value)| *value).collect_vec())
        }
        Operator::Join(join) => {
            let keys = join.keys.iter().chain(&join.marked_keys);
            used.extend(keys.flat_map(|key| [key.probe, key.build]));
            used.extend(join.ranges.iter().flat_map(|range| [range.probe, range.build]));
            used.extend(
                join.numbering.iter().flat_map(|it| &it.fetched).map(|(_, source)| *source),
            );
            if let JoinMode::Mark(_, MarkTest::Any(test)) = join.mode {
                used.union_with(memo.scalars.columns(test));
            }
            if let Some(Fallible { failed, conditions, .. }) = &join.fallible {
                used.extend(
                    memo.columns_in(conditions).iter().chain(failed.iter().flatten().copied()),
                );
            }
            memo.columns_in(&join.residual)
        }
        Operator::Aggregate { grouping, aggregates, method } => {
            let (keys, fetched) = match method {
                AggregateMethod::GroupJoin(it) => {
                    (ColumnSet::of(it.number), columns_of(&it.fetched))
                }
                _ => (grouping.keys(), ColumnSet::new()),
            };
            let computed = aggregates.iter().filter(|(column, _)| !fetched.contains(*column));
            return keys.iter().chain(computed.flat_map(|(_, call)| call.columns_read())).collect();
        }
        Operator::Window { partition, ordering, calls } => {
            used.extend(
                calls
                    .iter()
                    .flat_map(|(_, call)| call.columns_read())
                    .chain(partition.iter().copied()),
            );
            sort_columns(ordering)
        }
        Operator::Shortlist(it) => it.partition.iter().copied().chain([it.key.column]).collect(),
        Operator::Sort { ordering, .. } => sort_columns(ordering),
        Operator::UnionAll { sources, .. } => sources.iter().flatten().copied().collect(),
        Operator::Recursive { sources, .. } => sources.iter().flatten().copied().collect(),
        Operator::Unnest { lists } => lists.iter().map(|(_, list)| *list).collect(),
        Operator::With { columns, .. } => columns.iter().copied().collect(),
    };
    used.union(&read)
}
