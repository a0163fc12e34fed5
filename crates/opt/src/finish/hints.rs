//! Checks the chosen plan against the query's hints.

use thalweg_plan::physical::{JoinMethod, Node, Operator, Scan};

use crate::prelude::*;

pub fn check(memo: &Memo, nodes: &[Node], groups: &[RelId]) -> Result<()> {
    check_copies(memo, nodes)?;
    let has = |group: RelId, side: &Extent| memo.output(group).intersects(&side.columns);
    let is_read = |side: &Extent| {
        let scans = |node: &Node| match node.operator {
            Operator::Scan(Scan { source: ScanSource::Table(it), .. }) => side.tables.contains(&it),
            _ => false,
        };
        nodes.iter().any(scans) || groups.iter().any(|&group| has(group, side))
    };
    for JoinHint { sides: [first, second], later, method, span } in &memo.hints.joins {
        let follows = |node: &Node| {
            let Operator::Join(join) = &node.operator else { return false };
            let [probe, build] = [0, 1].map(|side| groups[node.inputs[side].index()]);
            let splits =
                |a, b| has(a, first) && !has(a, second) && has(b, second) && !has(b, first);
            let is_by_method = method.is_none_or(|it| it == join.method && !join.keys.is_empty());
            let is_early = [probe, build].iter().all(|&it| !memo.output(it).intersects(later));
            is_by_method && is_early && (splits(probe, build) || splits(build, probe))
        };
        // A join that rewrites have removed needs no order and no method.
        if is_read(first) && is_read(second) && !nodes.iter().any(follows) {
            let error = error!(Binder, "the hint cannot be followed: {}", need(*method));
            return Err(span.iter().copied().fold(error, Error::at));
        }
    }
    Ok(())
}

/// A scan that was not rid of its unused columns is not held to an index that lacks some.
fn check_copies(memo: &Memo, nodes: &[Node]) -> Result<()> {
    for (table, name) in memo.hints.copies.iter().filter(|_| memo.allows("unused_columns")) {
        let indexes = memo.table(*table).indexes();
        let is_held =
            |at: &usize| indexes.iter().any(|it| it.name == *name && it.covered.contains(at));
        for node in nodes {
            if let Operator::Scan(Scan { source, columns, .. }) = &node.operator
                && *source == ScanSource::Table(*table)
                && let Some(lacking) = columns.iter().find(|column| !is_held(&column.position))
            {
                let column = &memo.scalars[lacking.id].name;
                bail!(
                    Binder,
                    "the hint cannot be followed: index \"{name}\" does not store \"{column}\""
                );
            }
        }
    }
    Ok(())
}

fn need(method: Option<JoinMethod>) -> &'static str {
    match method {
        None => "these tables cannot be joined in this order",
        Some(JoinMethod::Hash | JoinMethod::Merge) => {
            "the join needs an equality between its sides"
        }
        Some(JoinMethod::Lookup) => {
            "the right side must be a table with an index or a key on a column of an equality"
        }
    }
}
