//! Asks tables to prove keys that they do not declare, where one would make a grouping cheaper.
//!
//! Files declare no keys. A proof reads the whole column, though only once for each version of the
//! table. So it is asked for only if a sample suggests the key, and grouping by the table's other
//! columns would cost more.

use crate::prelude::*;
use crate::search::cost;

/// TUNING: what a proof costs for each row, in units of [`cost::width`] of one grouped row.
const PROOF_COST: f64 = 1.0;
/// TUNING: a proof holds the column in memory, and the query waits for it.
const MOST_ROWS: u64 = 4_000_000;
/// TUNING: how near to the number of rows the estimated number of values must be.
const LOOKS_UNIQUE: f64 = 0.8;

pub fn run(memo: &mut Memo, root: RelId) -> RelId {
    memo.allow_samples_for(root);
    let mut proved = Vec::new();
    memo.visit(root, Contains::AGGREGATE, &mut |_, node| {
        if let Rel::Aggregate { input, grouping: Grouping::By(keys), .. } = node
            && keys.len() > 1
            && memo.contains(*input, Contains::JOIN)
        {
            proved.extend(prove_keys_under(memo, *input, keys));
        }
    });
    if proved.is_empty() {
        return root;
    }
    memo.forget_dependencies();
    memo.transform(root, Contains::AGGREGATE, &mut |memo, rel| match memo[rel] {
        Rel::Aggregate { .. } => memo.build(memo[rel].clone()),
        _ => rel,
    })
}

/// The keys of the tables in `input` that are among `grouped`, and fix others of those columns.
fn prove_keys_under(memo: &Memo, input: RelId, grouped: &ColumnSet) -> Vec<(TableId, usize)> {
    let mut proved = Vec::new();
    memo.visit(input, Contains::ANYTHING, &mut |scan, node| {
        let Rel::Scan { source: ScanSource::Table(id), columns } = node else { return };
        let supplied = memo.dependencies(input).dependents(memo.output(scan)).intersection(grouped);
        let (table, rows) = (memo.table(*id), memo.rows(scan));
        if supplied.len() < 2
            || table.row_count().is_none_or(|rows| rows > MOST_ROWS)
            || !memo.is_large(input)
            || memo.has_stand_in(*id)
        {
            return;
        }
        let width = |column: ColumnId| cost::width(&memo.scalars, &ColumnSet::of(column));
        let is_worth_a_proof = |key: &&ScanColumn| {
            let saved = (cost::width(&memo.scalars, &supplied) - width(key.id)) * memo.rows(input);
            saved > PROOF_COST * rows * width(key.id) * width(key.id)
                && memo.distinct(scan, &ColumnSet::of(key.id)).count > LOOKS_UNIQUE * rows
        };
        let candidates = columns.iter().filter(|column| {
            supplied.contains(column.id) && column.position != ScanColumn::ROW_ORDINAL
        });
        let narrowest_first = candidates.sorted_by(|a, b| width(a.id).total_cmp(&width(b.id)));
        let key = narrowest_first
            .filter(is_worth_a_proof)
            .take(1)
            .find(|key| table.proves_unique(key.position));
        proved.extend(key.map(|key| (*id, key.position)));
    });
    proved
}
