//! What makes a table an index, and the statements that create, rename and drop one.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value as Json, json};
use thalweg_plan::{Placement, Result, Value, bail, error};

use crate::Transaction;
use crate::catalog::StoredPath;
use crate::catalog::sql::quoted;
use crate::model::{Column, ColumnDefault, ColumnId, ObjectId};
use crate::objects::{Objects, Table, same_name};

/// Holds the tables of all indexes. No name finds it.
pub const SCHEMA: &str = "__thalweg_indexes";
pub const TAG: &str = "thalweg.index";
const VERSION: i64 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Index {
    /// In the schema of `table`.
    pub name: String,
    pub table: ObjectId,
    /// What it is sorted by.
    pub columns: Vec<ColumnId>,
    /// What it holds beside those and the primary key.
    pub stored: Vec<ColumnId>,
    /// Whether it came with a key of the table, which then goes with it.
    pub unique: bool,
}

impl Index {
    /// `None` if a later release wrote the tag.
    pub(crate) fn parse(text: &str) -> Option<Index> {
        let json: Json = serde_json::from_str(text).ok()?;
        let ids =
            |json: &Json| json.as_array()?.iter().map(Json::as_i64).collect::<Option<Vec<_>>>();
        (json["version"] == VERSION).then_some(())?;
        Some(Index {
            name: json["name"].as_str()?.into(),
            table: json["table"].as_i64()?,
            columns: ids(&json["columns"]).filter(|columns| !columns.is_empty())?,
            stored: ids(&json["stored"])?,
            unique: json["unique"].as_bool()?,
        })
    }

    /// `table` is the id that its table is committed under.
    pub(crate) fn to_tag(&self, table: ObjectId) -> String {
        let json = json!({
            "version": VERSION,
            "name": self.name,
            "table": table,
            "columns": self.columns,
            "stored": self.stored,
            "unique": self.unique,
        });
        json.to_string()
    }
}

/// The positions in `base` of the columns of an index's table, if it has them all in the same types.
pub fn fits(stored: &Table, base: &Table) -> Option<Vec<usize>> {
    let parts = |column: &Column| column.flattened().iter().map(|it| it.id).collect_vec();
    let position = |column: &Column| {
        let at = base.position(column.id)?;
        (base.columns[at].ty == column.ty && parts(&base.columns[at]) == parts(column))
            .then_some(at)
    };
    stored.positions(&stored.index.as_ref()?.columns)?;
    stored.columns.iter().map(position).collect()
}

impl Objects {
    /// Each index, after its own table and before the one that it copies. Left out are those whose
    /// table or sorted columns another program has dropped.
    pub fn indexes(&self) -> impl Iterator<Item = (&Arc<Table>, &Index, &Arc<Table>)> {
        self.tables.values().filter_map(|stored| {
            let index = stored.index.as_ref()?;
            let base = self.tables.get(&index.table)?;
            base.positions(&index.columns).map(|_| (stored, index, base))
        })
    }

    pub fn indexes_on(&self, table: ObjectId) -> impl Iterator<Item = (&Arc<Table>, &Index)> {
        self.indexes()
            .filter(move |(.., base)| base.id == table)
            .map(|(own, index, _)| (own, index))
    }

    /// The table of the index that has this name.
    pub fn find_index(&self, schema: &str, name: &str) -> Option<&Arc<Table>> {
        let schema = self.schema(schema)?.id;
        let found = self.indexes().find(|it| it.2.schema == schema && same_name(&it.1.name, name));
        found.map(|(stored, ..)| stored)
    }

    /// The tables of the indexes that [`indexes`](Self::indexes) leaves out.
    pub(crate) fn defunct_indexes(&self) -> Vec<ObjectId> {
        let live = self.indexes().map(|(stored, ..)| stored.id).collect_vec();
        let all = self.tables.values().filter(|it| it.index.is_some()).map(|it| it.id);
        all.filter(|id| !live.contains(id)).collect()
    }
}

impl Transaction {
    /// The name is free. The commit fills the index.
    pub fn create_index(&mut self, index: Index, placement: Placement) -> Result<()> {
        let base = self.indexed_table(&index)?;
        base.check_writable()?;
        let (schema, name) = (self.index_schema(), self.stored_name(&index, &base)?);
        let primary = base.constraints.keys.iter().filter(|key| key.primary);
        let primary = primary.flat_map(|key| &key.columns);
        let held = index.columns.iter().chain(&index.stored).chain(primary).collect_vec();
        let copy = |column: &Column| Column {
            nullable: true,
            default: ColumnDefault::Null,
            initial_default: Value::Null,
            ..column.clone()
        };
        // It has no SORTED BY, with which DuckDB's flush would delete the wrong rows.
        let mut stored = Table {
            columns: base.columns.iter().filter(|it| held.contains(&&it.id)).map(copy).collect(),
            next_column_id: base.next_column_id,
            index: Some(index),
            ..self.new_table_in(&schema, &name)
        };
        stored.places.table =
            self.checked_placement(&stored, base.placement_of_index(placement))?;
        // As its path, the location also gets the files of that flush.
        stored.folder = stored.folder_for(None);
        if stored.places.table.location.is_some() {
            stored.path = StoredPath { path: stored.folder.clone(), is_relative: false };
        }
        self.put_table(stored).map(drop)
    }

    /// The new name is free.
    pub fn rename_index(&mut self, stored: &Table, name: &str) -> Result<()> {
        let Some(old) = &stored.index else { return Ok(()) };
        let (index, base) = (Index { name: name.into(), ..old.clone() }, self.indexed_table(old)?);
        let name = match same_name(&old.name, name) {
            true => stored.name.clone(),
            false => self.stored_name(&index, &base)?,
        };
        self.put_table(Table { name, index: Some(index), ..stored.clone() }).map(drop)
    }

    /// Fails if `new`, the next definition of `old`, would no longer fit one of its indexes.
    pub(crate) fn check_indexes_survive(&self, old: &Table, new: &Table) -> Result<()> {
        let mut indexes = self.objects.indexes_on(old.id);
        match indexes.find(|(stored, _)| fits(stored, old).is_some() && fits(stored, new).is_none())
        {
            None => Ok(()),
            Some((_, Index { name, .. })) => {
                let error = error!(
                    Catalog,
                    "cannot alter \"{}\": index \"{name}\" depends on it", old.name
                );
                Err(error.with_hint("drop the index, and create it again afterwards"))
            }
        }
    }

    /// Puts a new table, which the commit fills, in the place of an index's.
    pub(crate) fn recreate_index(&mut self, stored: &Table, placement: Placement) -> Result<()> {
        let Some(mut index) = stored.index.clone() else { return Ok(()) };
        let base = self.indexed_table(&index)?;
        index.stored.retain(|&column| base.position(column).is_some());
        self.drop_object(stored.id);
        self.create_index(index, placement)
    }

    pub(crate) fn indexed_table(&self, index: &Index) -> Result<Arc<Table>> {
        let base = self.objects.tables.get(&index.table).cloned();
        base.ok_or_else(|| error!(Internal, "the table of index {} is gone", index.name))
    }

    /// A free name for the table of an index. Two transactions that take one name for an index thus
    /// conflict.
    fn stored_name(&mut self, index: &Index, base: &Table) -> Result<String> {
        self.objects.defunct_indexes().into_iter().for_each(|id| self.drop_object(id));
        let schema = self.objects.schema_name(base.schema).replace('%', "%25").replace('.', "%2E");
        let (name, reserved) = (format!("{schema}.{}", index.name), self.index_schema());
        if self.objects.relations(reserved.id).any(|(_, taken)| same_name(taken, &name)) {
            bail!(Catalog, "another program has taken the name {SCHEMA}.{}", quoted(&name));
        }
        Ok(name)
    }

    fn index_schema(&mut self) -> Arc<crate::objects::Schema> {
        let known = self.objects.schemas.values().find(|schema| schema.is_reserved()).cloned();
        known.unwrap_or_else(|| self.put_schema(SCHEMA))
    }
}
