//! GROUP BY, and the rewriting of later clauses in terms of its keys.

use foldhash::HashMap;
use itertools::Itertools;
use thalweg_plan::{
    ColumnId, ColumnSet, Comparison, DataType, Grouping, Rel, RelId, Result, ScalarId, Value, bail,
    error, with_stack,
};

use super::order::item_position;
use super::select::Item;
use crate::ast::{Expr, GroupBy, GroupTerm, SelectItem};
use crate::binder::Binder;
use crate::binder::projection::Projection;
use crate::limits::MAX_GROUPING_SETS;

#[derive(Default)]
pub(in crate::binder) struct Groups {
    /// Whether GROUP BY or HAVING makes the query aggregate, even if it calls no aggregate.
    pub is_requested: bool,
    keys: Vec<Key>,
    /// Sets of the keys' inputs, and the column that numbers them, if there is more than one.
    sets: Option<(Vec<ColumnSet>, ColumnId)>,
    /// The keys' outputs.
    pub outputs: ColumnSet,
    /// From expressions of a row to those of its group, starting with the keys.
    rewritten: HashMap<ScalarId, ScalarId>,
}

#[derive(Clone, Copy)]
struct Key {
    value: ScalarId,
    /// The column that holds the value before grouping.
    input: ColumnId,
    /// The same, unless there are grouping sets: then it is NULL in those that lack the key.
    output: ColumnId,
}

impl Groups {
    pub fn has_key(&self, column: ColumnId) -> bool {
        self.keys.iter().any(|key| key.input == column)
    }
}

/// The select list, with the value of each item that GROUP BY has referred to.
struct Referenced<'a> {
    items: &'a [SelectItem],
    values: Vec<Option<ScalarId>>,
}

impl Binder<'_> {
    /// Returns the value of each select item that is a key by its position or its alias.
    pub(super) fn group_by(
        &mut self,
        clause: &GroupBy,
        items: &[SelectItem],
    ) -> Result<Vec<Option<ScalarId>>> {
        let mut list = Referenced { items, values: vec![None; items.len()] };
        let GroupBy::Terms(terms) = clause else { return Ok(list.values) };
        let mut sets = vec![ColumnSet::new()];
        for term in terms {
            let more = self.grouping_sets(term, &mut list)?;
            check_count(sets.len() * more.len())?;
            sets = sets.iter().cartesian_product(&more).map(|(a, b)| a.union(b)).collect();
        }
        if sets.len() > 1 {
            let number = self.ir.scalars.new_column("grouping_set", DataType::Integer);
            self.level().groups.sets = Some((sets, number));
        }
        self.publish_keys();
        Ok(list.values)
    }

    /// Groups by each item that reads a column and holds no aggregate.
    pub(super) fn group_by_all(&mut self, items: &[Item]) {
        let level = self.level();
        let input = level.input.clone();
        let later =
            level.aggregates.columns.union(&level.windows.columns).union(&level.unnests.columns);
        for Item { name, value, .. } in items {
            let varies = self.reads_any(*value, &input) || self.ir.scalars.is_volatile(*value);
            if varies && !self.reads_any(*value, &later) {
                self.add_key(*value, name);
                self.level().groups.is_requested = true;
            }
        }
        self.publish_keys();
    }

    fn grouping_sets(&mut self, term: &GroupTerm, list: &mut Referenced) -> Result<Vec<ColumnSet>> {
        let mut keys = |exprs: &Vec<Expr>| -> Result<ColumnSet> {
            exprs.iter().map(|expr| self.group_key(expr, list)).collect()
        };
        let mut sets = vec![ColumnSet::new()];
        match term {
            GroupTerm::Keys(exprs) => sets[0] = keys(exprs)?,
            GroupTerm::Rollup(steps) => {
                for step in steps {
                    sets.push(sets[sets.len() - 1].union(&keys(step)?));
                }
            }
            GroupTerm::Cube(dimensions) => {
                for dimension in dimensions {
                    check_count(sets.len() * 2)?;
                    let added = keys(dimension)?;
                    sets.extend(sets.clone().iter().map(|set| set.union(&added)));
                }
            }
            GroupTerm::Sets(terms) => {
                sets.clear();
                for term in terms {
                    sets.extend(with_stack(|| self.grouping_sets(term, list))?);
                    check_count(sets.len())?;
                }
            }
        }
        Ok(sets)
    }

    fn group_key(&mut self, expr: &Expr, list: &mut Referenced) -> Result<ColumnId> {
        let depth = self.names.levels.len() - 1;
        let position = match expr.as_ident() {
            // A column hides an alias of its name.
            Some(name)
                if matches!(self.find_column(depth, std::slice::from_ref(name)), Ok(Some(_))) =>
            {
                None
            }
            Some(name) => list.items.iter().rposition(|item| name.is(&item.name())),
            None => item_position(expr, list.items.len(), "GROUP BY")?,
        };
        let (value, position) = match position {
            Some(position) => {
                self.level().visible_items = position;
                let value =
                    list.values[position].map_or_else(|| self.expr(&list.items[position].expr), Ok);
                self.level().visible_items = usize::MAX;
                (value?, Some(position))
            }
            None => {
                // A subquery, an UNNEST or a volatile call binds anew each time, so match by text.
                let value = self.expr(expr)?;
                let unnests = !self.level().unnests.columns.is_empty();
                let scalars = &self.ir.scalars;
                let text = (unnests || scalars.has_subquery(value) || scalars.is_volatile(value))
                    .then(|| expr.to_string());
                let twin = |text| list.items.iter().position(|item| item.expr.to_string() == text);
                (value, text.and_then(twin))
            }
        };
        let name = position.map_or("key".into(), |position| list.items[position].name());
        if let Some(position) = position {
            list.values[position] = Some(value);
        }
        Ok(self.add_key(value, &name))
    }

    fn add_key(&mut self, value: ScalarId, name: &str) -> ColumnId {
        if let Some(key) = self.level().groups.keys.iter().find(|key| key.value == value) {
            return key.input;
        }
        let own =
            self.ir.scalars.as_column(value).filter(|&column| self.level().input.contains(column));
        let input = own.unwrap_or_else(|| self.ir.scalars.new_column(name, self.ty(value).clone()));
        self.level().groups.keys.push(Key { value, input, output: input });
        input
    }

    /// Makes the keys available to later clauses.
    fn publish_keys(&mut self) {
        let mut groups = std::mem::take(&mut self.level().groups);
        for key in &mut groups.keys {
            if groups.sets.is_some() {
                key.output = self.ir.scalars.copy_column(key.input);
            }
            groups.outputs.insert(key.output);
            // A constant may also be an argument that must stay one.
            if !self.ir.scalars.is_constant(key.value) {
                groups.rewritten.insert(key.value, self.read(key.output));
            }
        }
        self.level().groups = groups;
    }

    /// Replaces each key in an expression by the group's column for it.
    pub(in crate::binder) fn in_terms_of_keys(&mut self, scalar: ScalarId) -> ScalarId {
        let mut rewritten = std::mem::take(&mut self.level().groups.rewritten);
        let scalar =
            if rewritten.is_empty() { scalar } else { self.substitute(scalar, &mut rewritten) };
        self.level().groups.rewritten = rewritten;
        scalar
    }

    /// Undoes [`in_terms_of_keys`](Self::in_terms_of_keys).
    pub(in crate::binder) fn in_terms_of_rows(&mut self, scalar: ScalarId) -> ScalarId {
        let keys = self.level().groups.keys.clone();
        let mut values = keys.iter().map(|key| (self.read(key.output), key.value)).collect();
        self.substitute(scalar, &mut values)
    }

    /// The expression as it is computed after grouping, or an error if it varies within a group.
    pub(in crate::binder) fn per_group(&mut self, scalar: ScalarId) -> Result<ScalarId> {
        let level = self.level();
        if !level.aggregates() {
            return Ok(scalar);
        }
        if let Some(&key) = level.groups.keys.iter().find(|key| key.value == scalar) {
            return Ok(self.read(key.output));
        }
        let scalar = self.in_terms_of_keys(scalar);
        let level = self.innermost();
        let loose =
            self.ir.scalars.columns(scalar).intersection(&level.input).minus(&level.groups.outputs);
        let Some(column) = loose.iter().next() else { return Ok(scalar) };
        let mut columns = level.scopes.iter().flat_map(|scope| &scope.columns);
        let name = columns.find(|named| named.id == column).map_or("?", |named| &named.name);
        let error = error!(
            Binder,
            "column \"{name}\" must appear in the GROUP BY clause or be used in an aggregate"
        );
        let error =
            error.with_hint(format!("if any of its values will do, write any_value({name})"));
        let place = level.references.iter().find(|(referenced, _)| *referenced == column);
        Err(place.into_iter().fold(error, |error, (_, span)| error.at(*span)))
    }

    /// `GROUPING(a, b)` has a bit for each argument, which is set if the row's set lacks that key.
    pub(in crate::binder) fn grouping_call<'e>(
        &mut self,
        arguments: impl Iterator<Item = &'e Expr>,
    ) -> Result<ScalarId> {
        if !self.level().sees_groups() {
            bail!(Binder, "GROUPING can be used only after grouping");
        }
        let mut inputs = Vec::new();
        for argument in arguments {
            let value = self.expr(argument)?;
            let key = self.level().groups.keys.iter().find(|key| key.value == value);
            let stray = || {
                error!(Binder, "an argument of GROUPING must be a GROUP BY key").at(argument.span)
            };
            inputs.push(key.ok_or_else(stray)?.input);
        }
        if !(1..64).contains(&inputs.len()) {
            bail!(Binder, "GROUPING takes from 1 to 63 arguments");
        }
        let (mut arms, all_present) = (Vec::new(), self.big_int(0));
        let Some((sets, number)) = self.level().groups.sets.clone() else { return Ok(all_present) };
        let number = self.read(number);
        for (set, position) in sets.iter().zip(0..) {
            let bits =
                inputs.iter().fold(0, |bits, &key| bits * 2 + i128::from(!set.contains(key)));
            if bits != 0 {
                let position = self.ir.scalars.literal(Value::Int(position), DataType::Integer);
                arms.push((
                    self.ir.scalars.compare(Comparison::Eq, number, position),
                    self.big_int(bits),
                ));
            }
        }
        Ok(self.case(arms, all_present))
    }

    /// Groups the rows and computes the aggregates that were set aside, if the query has either.
    pub(super) fn plan_aggregates(&mut self, input: RelId) -> RelId {
        if !self.level().aggregates() {
            return input;
        }
        let keys = self.level().groups.keys.clone();
        let mut projection = Projection::over(input);
        for key in keys.iter().filter(|key| !self.ir.output_columns(input).contains(key.input)) {
            projection.define(key.input, key.value);
        }
        let pending = self.level().aggregates.take();
        let mut column = |value| projection.column(&mut self.ir, "expr", value);
        let aggregates =
            pending.into_iter().map(|(result, call)| (result, call.lower(&mut column))).collect();
        let input = projection.beside_input(&mut self.ir);
        let grouping = match keys.is_empty() {
            true => Grouping::Global,
            false => Grouping::By(keys.iter().map(|key| key.input).collect()),
        };
        let rel = match self.level().groups.sets.clone() {
            None => Rel::Aggregate { input, grouping, aggregates },
            Some((sets, set_number)) => {
                let keys = keys.iter().map(|key| (key.output, key.input)).collect();
                Rel::GroupingSets { input, keys, sets, set_number, aggregates }
            }
        };
        self.ir.add(rel)
    }
}

fn check_count(sets: usize) -> Result<()> {
    if sets > MAX_GROUPING_SETS {
        bail!(Binder, "GROUP BY makes more than the limit of {MAX_GROUPING_SETS} grouping sets");
    }
    Ok(())
}
