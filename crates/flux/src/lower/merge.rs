//! Joining the parts of a stream that have come to share keys.

use indexmap::IndexMap;
use itertools::Itertools;
use thalweg_plan::{
    self as plan, Comparison, DataType, Field, JoinKind, Rel, Result, ScalarId, SetOp, SortKey,
    SortOrder, bail,
};

use super::{Column, Part, Presence, ascending};
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::value::{Name, Stream, is_script_error, type_name};

/// A table's key, in the order of [`Part::key`].
type Key = Vec<plan::Value>;

impl Interpreter<'_> {
    /// The tables that are piped into a call.
    pub fn tables(&self, args: &Arguments) -> Result<Vec<Part>> {
        args.input::<Stream>("tables")?.parts(self)
    }

    /// Transforms each part. What is wrong with a schema is no error if no table has that schema.
    pub fn each_part(
        &self,
        parts: Vec<Part>,
        mut transform: impl FnMut(Part) -> Result<Part>,
    ) -> Result<Vec<Part>> {
        let mut results = Vec::new();
        for part in parts {
            match transform(part.clone()) {
                Ok(result) => results.push(result),
                Err(error) if is_script_error(&error) && !self.has_tables(&part)? => {}
                Err(error) => return Err(error),
            }
        }
        Ok(results)
    }

    /// Restores the rule that no two parts have a key in common.
    pub fn merge(&self, mut parts: Vec<Part>) -> Result<Vec<Part>> {
        if parts.iter().all(|part| !part.is_rekeyed) {
            return Ok(parts);
        }
        parts.iter_mut().for_each(|part| part.is_rekeyed = false);
        let mut merged = Vec::new();
        for cluster in self.clusters(&parts) {
            let cluster = cluster.into_iter().map(|at| parts[at].clone()).collect_vec();
            match cluster.iter().map(|part| self.schema(part)).all_equal() {
                true => merged.push(self.union_all(cluster)?),
                false => merged.extend(self.merge_by_actual_keys(cluster)?),
            }
        }
        Ok(merged)
    }

    /// The positions of the parts, in sets such that parts of two sets cannot share a key.
    pub fn clusters(&self, parts: &[Part]) -> Vec<Vec<usize>> {
        let describe =
            |it: &Column| (it.name.clone(), self.ir.ty(it.value), self.ir.as_literal(it.value));
        let keys = parts
            .iter()
            .map(|part| part.key().into_iter().map(describe).collect_vec())
            .collect_vec();
        let may_meet = |a: usize, b: usize| {
            keys[a].len() == keys[b].len()
                && keys[a].iter().zip(&keys[b]).all(|(a, b)| {
                    a.0 == b.0 && a.1 == b.1 && (a.2.is_none() || b.2.is_none() || a.2 == b.2)
                })
        };
        let mut clusters: Vec<Vec<usize>> = Vec::new();
        for at in 0..parts.len() {
            let met = clusters.extract_if(.., |cluster| cluster.iter().any(|&it| may_meet(it, at)));
            let cluster = met.flatten().chain([at]).sorted_unstable().collect();
            clusters.push(cluster);
        }
        clusters.sort_unstable();
        clusters
    }

    fn schema(&self, part: &Part) -> Vec<(Name, DataType)> {
        let columns = part.columns.iter().map(|it| (it.name.clone(), self.ir.ty(it.value)));
        columns.sorted_by(|a, b| a.0.cmp(&b.0)).collect()
    }

    /// Which columns a table gets depends on which parts it has rows from, so this reads the keys.
    fn merge_by_actual_keys(&self, parts: Vec<Part>) -> Result<Vec<Part>> {
        let parts = parts.into_iter().map(|part| part.with_empty_windows(self));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let (mut owners, mut counts) = (IndexMap::<Key, Vec<usize>>::new(), Vec::new());
        for (at, part) in parts.iter().enumerate() {
            let keys = self.keys(part)?.into_iter().unique().collect_vec();
            counts.push(keys.len());
            keys.into_iter().for_each(|key| owners.entry(key).or_default().push(at));
        }
        let mut shared = IndexMap::<Vec<usize>, Vec<Key>>::new();
        owners.into_iter().for_each(|(key, owners)| shared.entry(owners).or_default().push(key));
        let merged = shared.iter().map(|(owners, keys)| {
            let shares = owners.iter().map(|&at| match counts[at] == keys.len() {
                true => Ok(parts[at].clone()),
                false => self.with_keys(parts[at].clone(), keys),
            });
            self.union_all(shares.collect::<Result<_>>()?)
        });
        merged.collect()
    }

    /// Only the tables that have one of `keys`.
    pub fn with_keys(&self, mut part: Part, keys: &[Key]) -> Result<Part> {
        let own = part.key().into_iter().map(|column| column.value).collect_vec();
        let columns = own.iter().enumerate().map(|(at, &value)| {
            let values = keys.iter().map(|key| key[at].clone()).collect();
            (Field::new(format!("key{at}"), self.ir.ty(value)), values)
        });
        let wanted = Part::scan(self, self.host.table("keys", columns.collect())?);
        let on = own.iter().zip(&wanted.columns);
        let on =
            on.map(|(&own, wanted)| self.ir.compare(Comparison::Same, own, wanted.value)).collect();
        part.rel =
            self.ir.add(Rel::Join { kind: JoinKind::Semi, left: part.rel, right: wanted.rel, on });
        part.presorted = 0;
        Ok(part)
    }

    /// The rows of each part in turn. All have keys of the same columns.
    pub fn union_all(&self, mut parts: Vec<Part>) -> Result<Part> {
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        let copies = parts.iter().map(|part| part.copy(self)?.with_empty_windows(self));
        let mut parts = copies.collect::<Result<Vec<_>>>()?;
        let keys = parts.iter().map(|part| part.key().iter().map(|it| it.value).collect_vec());
        let always_exists = { keys }.all_equal() && parts.iter().any(|part| part.always_exists);
        for part in &mut parts {
            if always_exists { part.drop_empty_tables(self) } else { part.add_placeholder(self) }
        }

        let mut union = Union { cx: self, columns: Vec::new() };
        let names = parts.iter().flat_map(|part| &part.columns).unique_by(|column| &column.name);
        let columns = names.map(|column| union.shared_column(&parts, column));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let is_live = parts.iter().any(|part| part.is_live.is_some()).then(|| {
            let tests = parts.iter().map(|part| part.is_live.unwrap_or(self.ir.truth(true)));
            self.ir.read(union.add("is_live", tests.collect()))
        });
        let order = union.order(&parts);

        let inputs = parts.iter().enumerate().map(|(at, part)| {
            let values =
                union.columns.iter().map(|(_, values)| ("value", values[at])).collect_vec();
            self.ir.project(part.rel, &values)
        });
        let ids = union.columns.iter().map(|(column, _)| *column).collect();
        let rel =
            Rel::SetOp { op: SetOp::Union, all: true, inputs: inputs.collect(), columns: ids };
        let bounds =
            parts.iter().filter_map(|it| it.bounds).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        Ok(Part { order, is_live, always_exists, bounds, ..Part::new(self.ir.add(rel), columns) })
    }
}

/// The columns of a union, each with its value in each input.
struct Union<'a> {
    cx: &'a Interpreter<'a>,
    columns: Vec<(plan::ColumnId, Vec<ScalarId>)>,
}

impl Union<'_> {
    fn add(&mut self, name: &str, values: Vec<ScalarId>) -> plan::ColumnId {
        if let Some((column, _)) = self.columns.iter().find(|(_, known)| *known == values) {
            return *column;
        }
        let column = self.cx.ir.new_column(name, self.cx.ir.ty(values[0]));
        self.columns.push((column, values));
        column
    }

    fn shared_column(&mut self, parts: &[Part], first: &Column) -> Result<Column> {
        let (ir, name) = (&self.cx.ir, &first.name);
        let (ty, found) = (ir.ty(first.value), parts.iter().map(|it| it.find(name)).collect_vec());
        if let Some(other) = found.iter().flatten().map(|it| ir.ty(it.value)).find(|it| *it != ty) {
            let (one, other) = (type_name(&ty), type_name(&other));
            let error = plan::error!(
                InvalidInput,
                "schema collision detected: column \"{name}\" is both of type {one} and {other}"
            );
            let hint =
                "convert the column to one type first, or keep the tables apart in the group key";
            return Err(error.with_hint(hint));
        }
        if found.iter().any(|it| it.is_some_and(|it| it.in_key) != first.in_key) {
            bail!(Internal, "parts with different keys cannot be merged");
        }
        let values = found.iter().map(|it| it.map_or(ir.null(&ty), |it| it.value)).collect_vec();
        let is_constant = values.iter().all_equal() && ir.as_literal(values[0]).is_some();
        let value = if is_constant { values[0] } else { ir.read(self.add(name, values)) };
        let is_optional = found.iter().flatten().all(|it| it.presence == Presence::UnlessNull);
        let presence = if is_optional { Presence::UnlessNull } else { Presence::Always };
        Ok(Column { value, presence, ..first.clone() })
    }

    /// By input, and then by each input's own order. Inputs share a column where their keys agree.
    fn order(&mut self, parts: &[Part]) -> Vec<SortKey> {
        let ir = &self.cx.ir;
        let mut slots: Vec<(DataType, SortOrder, Vec<ScalarId>)> = Vec::new();
        for (input, part) in parts.iter().enumerate() {
            let mut next = 0;
            for key in &part.order {
                let (value, ty) = (ir.read(key.column), ir.ty(ir.read(key.column)));
                let fitting =
                    (next..slots.len()).find(|&at| slots[at].0 == ty && slots[at].1 == key.order);
                let at = fitting.unwrap_or_else(|| {
                    slots.push((ty.clone(), key.order, vec![ir.null(&ty); parts.len()]));
                    slots.len() - 1
                });
                (slots[at].2[input], next) = (value, at + 1);
            }
        }
        let inputs =
            ascending(self.add("input", (0..parts.len() as i64).map(|it| ir.int(it)).collect()));
        let own = slots
            .into_iter()
            .map(|(_, order, it)| SortKey { column: self.add("order", it), order });
        [inputs].into_iter().chain(own).collect()
    }
}
