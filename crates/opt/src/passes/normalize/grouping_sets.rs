//! Grouping sets as a union of plain aggregations.
//!
//! If the aggregates can be computed in stages, the input is grouped once by all keys, and each set
//! is merged from the smallest set that contains it. The levels of a ROLLUP thus shrink one after
//! another. Otherwise the input is stored, and each set groups all of it.

use crate::passes::stages::Stages;
use crate::prelude::*;

pub struct GroupingSets {
    pub keys: Vec<(ColumnId, ColumnId)>,
    pub sets: Vec<ColumnSet>,
    pub set_number: ColumnId,
    pub aggregates: Vec<Aggregation>,
}

/// A stored relation that sets are computed from.
struct Level {
    cte: CteId,
    /// The input columns that its first columns stand for. Partial aggregates follow them.
    keys: ColumnSet,
}

/// One set's rows: the column for each of its keys, and the value of each aggregate.
struct Grouped {
    rel: RelId,
    keys: Vec<(ColumnId, ColumnId)>,
    values: Vec<ScalarId>,
}

impl Level {
    /// A scan, the column for each key, and the partial aggregates.
    fn scan(&self, memo: &mut Memo) -> (RelId, Vec<(ColumnId, ColumnId)>, Vec<ColumnId>) {
        let columns = memo.copy_columns(&memo.cte(self.cte).columns.clone());
        let keys = self.keys.iter().zip(columns.iter().copied()).collect_vec();
        let partials = columns[keys.len()..].to_vec();
        (memo.scan_cte(self.cte, &columns), keys, partials)
    }
}

impl GroupingSets {
    pub fn lower(&self, memo: &mut Memo, input: RelId) -> RelId {
        let all_keys: ColumnSet = self.keys.iter().map(|(_, key)| *key).collect();
        let mut levels = Vec::new();
        let stages = memo.allows("grouping_sets").then(|| Stages::split(memo, &self.aggregates));
        let grouped = match stages.flatten() {
            Some(stages) => self.in_stages(memo, input, all_keys, &stages, &mut levels),
            None => self.each_from_input(memo, input, all_keys, &mut levels),
        };
        let shown = self.keys.iter().map(|(shown, _)| *shown);
        let results = self.aggregates.iter().map(|(column, _)| *column);
        let columns = shown.chain([self.set_number]).chain(results).collect_vec();
        let branches = grouped
            .into_iter()
            .zip(0..)
            .map(|(set, number)| self.branch(memo, set, number, &columns));
        let branches = branches.collect();
        let union = memo.union_all(branches, columns);
        levels.iter().rev().fold(union, |body, level| memo.with(level.cte, None, body))
    }

    fn each_from_input(
        &self,
        memo: &mut Memo,
        input: RelId,
        mut read: ColumnSet,
        levels: &mut Vec<Level>,
    ) -> Vec<Grouped> {
        read.extend(self.aggregates.iter().flat_map(|(_, call)| call.columns_read()));
        levels.push(Level { cte: memo.share(input, &read.iter().collect_vec()), keys: read });
        let group = |set: &ColumnSet| {
            let (scan, mut keys, _) = levels[0].scan(memo);
            let mut aggregates = self.aggregates.clone();
            for (result, call) in &mut aggregates {
                *result = memo.scalars.copy_column(*result);
                call.columns_mut()
                    .for_each(|column| *column = *lookup(&keys, *column).unwrap_or(column));
            }
            keys.retain(|(key, _)| set.contains(*key));
            let values =
                aggregates.iter().map(|(result, _)| memo.scalars.column(*result)).collect();
            Grouped { rel: memo.aggregate(scan, grouping_of(&keys), aggregates), keys, values }
        };
        self.sets.iter().map(group).collect()
    }

    fn in_stages(
        &self,
        memo: &mut Memo,
        input: RelId,
        all_keys: ColumnSet,
        stages: &Stages,
        levels: &mut Vec<Level>,
    ) -> Vec<Grouped> {
        let grouping =
            if all_keys.is_empty() { Grouping::Global } else { Grouping::By(all_keys.clone()) };
        let finest = memo.aggregate(input, grouping, stages.partials.clone());
        let columns = all_keys.iter().chain(stages.partial_columns()).collect_vec();
        levels.push(Level { cte: memo.share(finest, &columns), keys: all_keys });
        for set in self.sets.iter().sorted_by_key(|set| std::cmp::Reverse(set.len())) {
            let Some(finer) = levels.iter().rfind(|level| set.is_subset(&level.keys)) else {
                continue;
            };
            if finer.keys != *set {
                let (scan, mut keys, partials) = finer.scan(memo);
                keys.retain(|(key, _)| set.contains(*key));
                let merged = stages.merge(memo, &partials);
                let columns = keys
                    .iter()
                    .map(|key| key.1)
                    .chain(merged.iter().map(|merged| merged.0))
                    .collect_vec();
                let level = memo.aggregate(scan, grouping_of(&keys), merged);
                levels.push(Level { cte: memo.share(level, &columns), keys: set.clone() });
            }
        }
        let own_levels =
            self.sets.iter().filter_map(|set| levels.iter().find(|level| level.keys == *set));
        let finish = |level: &Level| {
            let (rel, keys, merged) = level.scan(memo);
            Grouped { rel, keys, values: stages.finish(memo, &merged) }
        };
        own_levels.map(finish).collect()
    }

    /// One set's input of the union, which returns `columns`.
    fn branch(
        &self,
        memo: &mut Memo,
        set: Grouped,
        number: i128,
        columns: &[ColumnId],
    ) -> (RelId, Vec<ColumnId>) {
        let show = |(shown, key): &(ColumnId, ColumnId)| match lookup(&set.keys, *key) {
            Some(&column) => memo.scalars.column(column),
            None => memo.null_like(*shown),
        };
        let mut values = self.keys.iter().map(show).collect_vec();
        values.push(memo.scalars.literal(Value::Int(number), DataType::Integer));
        values.extend(set.values);
        let sources = memo.copy_columns(columns);
        (memo.project(set.rel, memo.assign(&sources, &values)), sources)
    }
}

fn grouping_of(keys: &[(ColumnId, ColumnId)]) -> Grouping {
    if keys.is_empty() {
        Grouping::Global
    } else {
        Grouping::By(keys.iter().map(|key| key.1).collect())
    }
}
