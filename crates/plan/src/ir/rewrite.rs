//! In-place edits of an operator's parts, for making a changed copy of it.

use super::{
    AggregateCall, ColumnId, ColumnSet, FrameBound, Grouping, JoinKind, Rel, RelId, ScalarId,
};

impl Rel {
    pub fn set_inputs(&mut self, inputs: &[RelId]) {
        let mut inputs = inputs.iter();
        self.replace_inputs(|old| inputs.next().copied().unwrap_or(old));
    }

    /// Replaces each of [`inputs`](Self::inputs), in order.
    pub fn replace_inputs(&mut self, mut replace: impl FnMut(RelId) -> RelId) {
        let mut update = |input: &mut RelId| *input = replace(*input);
        match self {
            Rel::Scan { .. } | Rel::Values { .. } => {}
            Rel::Filter { input, .. }
            | Rel::Project { input, .. }
            | Rel::Aggregate { input, .. }
            | Rel::GroupingSets { input, .. }
            | Rel::Window { input, .. }
            | Rel::Sort { input, .. }
            | Rel::Limit { input, .. }
            | Rel::Unnest { input, .. } => update(input),
            Rel::Join { left, right, .. }
            | Rel::AsOfJoin { left, right, .. }
            | Rel::With { definition: left, body: right, .. }
            | Rel::Recursive { initial: (left, _), step: (right, _), .. } => {
                [left, right].into_iter().for_each(update);
            }
            Rel::SetOp { inputs, .. } => inputs.iter_mut().for_each(|(input, _)| update(input)),
        }
    }

    /// Replaces each of [`scalars`](Self::scalars).
    pub fn replace_scalars(&mut self, mut replace: impl FnMut(ScalarId) -> ScalarId) {
        let update = |scalar: &mut ScalarId| *scalar = replace(*scalar);
        match self {
            Rel::Values { rows, .. } => rows.iter_mut().flatten().for_each(update),
            Rel::Filter { predicates, .. } => predicates.iter_mut().for_each(update),
            Rel::Project { computed, .. } => {
                computed.iter_mut().map(|(_, value)| value).for_each(update);
            }
            Rel::Join { kind: JoinKind::Mark { test: Some(extra), .. }, on, .. }
            | Rel::AsOfJoin { nearest: extra, on, .. } => {
                on.iter_mut().chain([extra]).for_each(update);
            }
            Rel::Join { on, .. } => on.iter_mut().for_each(update),
            _ => {}
        }
    }

    /// Replaces every column that the operator makes or names outside its expressions.
    pub fn replace_columns(&mut self, replace: &mut impl FnMut(ColumnId) -> ColumnId) {
        let mut named: Vec<&mut ColumnId> = Vec::new();
        let mut sets: Vec<&mut ColumnSet> = Vec::new();
        match self {
            Rel::Scan { columns, .. } => named.extend(columns.iter_mut().map(|c| &mut c.id)),
            Rel::Values { columns, .. } | Rel::With { columns, .. } => named.extend(columns),
            Rel::Project { kept, computed, .. } => {
                sets.push(kept);
                named.extend(computed.iter_mut().map(|(column, _)| column));
            }
            Rel::Join { kind: JoinKind::Mark { marker, .. }, .. } => named.push(marker),
            Rel::Filter { .. } | Rel::Join { .. } | Rel::AsOfJoin { .. } | Rel::Limit { .. } => {}
            Rel::Aggregate { grouping, aggregates, .. } => {
                if let Grouping::By(keys) = grouping {
                    sets.push(keys);
                }
                for (column, call) in aggregates {
                    named.extend(call.columns_mut().chain([column]));
                }
            }
            Rel::GroupingSets { keys, sets: groupings, set_number, aggregates, .. } => {
                sets.extend(groupings);
                named.extend(keys.iter_mut().flat_map(|(shown, key)| [shown, key]));
                named.push(set_number);
                for (column, call) in aggregates {
                    named.extend(call.columns_mut().chain([column]));
                }
            }
            Rel::Window { partition, ordering, calls, .. } => {
                sets.push(partition);
                named.extend(ordering.iter_mut().map(|key| &mut key.column));
                for (column, window) in calls {
                    named.extend(window.call.columns_mut().chain([column]));
                    for bound in [&mut window.frame.start, &mut window.frame.end] {
                        if let FrameBound::Preceding(by) | FrameBound::Following(by) = bound {
                            named.push(by);
                        }
                    }
                }
            }
            Rel::Sort { ordering, .. } => named.extend(ordering.iter_mut().map(|k| &mut k.column)),
            Rel::SetOp { inputs, columns, .. } => {
                named.extend(inputs.iter_mut().flat_map(|(_, sources)| sources).chain(columns));
            }
            Rel::Unnest { lists, .. } => {
                named.extend(lists.iter_mut().flat_map(|(element, list)| [element, list]));
            }
            Rel::Recursive { initial, step, columns, .. } => {
                named.extend(initial.1.iter_mut().chain(&mut step.1).chain(columns));
            }
        }
        named.into_iter().for_each(|column| *column = replace(*column));
        sets.into_iter().for_each(|set| *set = set.iter().map(&mut *replace).collect());
    }
}

impl AggregateCall {
    /// The places of [`columns_read`](Self::columns_read).
    pub fn columns_mut(&mut self) -> impl Iterator<Item = &mut ColumnId> {
        let ordering = self.ordering.iter_mut().map(|key| &mut key.column);
        self.arguments.iter_mut().chain(&mut self.filter).chain(ordering)
    }
}
