//! Writes the difference between the definitions that a transaction found and those that it leaves.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use thalweg_plan::{DataType, Result};

use super::Commit;
use crate::catalog::changes::{Action, Change, Kind};
use crate::catalog::columns::ColumnHistory;
use crate::catalog::sql::{Cell, cells, quoted};
use crate::catalog::{StoredPath, inlined, options, table_stats};
use crate::indexes;
use crate::model::{ObjectId, SortKey};
use crate::objects::{
    COMMENT, Macro, Parameter, Schema, Table, Tags, View, constraints, places, types,
};
use crate::rows::retyped_columns;

/// The catalog's tables whose rows end with the table that they describe.
const PARTS_OF_A_TABLE: [&str; 7] = [
    "ducklake_table",
    "ducklake_column",
    "ducklake_column_tag",
    "ducklake_partition_info",
    "ducklake_sort_info",
    "ducklake_data_file",
    "ducklake_delete_file",
];

/// The old and the new state of each object that differs: those that existed first, and then the
/// new ones in the order of their creation.
fn differences<'a, T: PartialEq>(
    old: &'a BTreeMap<ObjectId, Arc<T>>,
    new: &'a BTreeMap<ObjectId, Arc<T>>,
) -> impl Iterator<Item = (Option<&'a T>, Option<&'a T>)> {
    let existing = old.iter().map(|(id, old)| (Some(old), new.get(id)));
    let created = new.range(..0).rev().map(|(_, new)| (None, Some(new)));
    let differs = |(old, new): &(Option<&Arc<T>>, Option<&Arc<T>>)| {
        !old.zip(*new).is_some_and(|(old, new)| Arc::ptr_eq(old, new) || old == new)
    };
    existing
        .chain(created)
        .filter(differs)
        .map(|(old, new)| (old.map(|it| &**it), new.map(|it| &**it)))
}

impl Commit<'_> {
    pub(super) fn write_definitions(&mut self) -> Result<()> {
        let (old, new) = (&self.transaction.base, &self.transaction.objects);
        if Arc::ptr_eq(old, new) {
            return Ok(());
        }
        for states in differences(&old.schemas, &new.schemas) {
            match states {
                (_, Some(schema)) => self.create_schema(schema)?,
                (Some(schema), None) => {
                    self.drop_object("schema", Action::DroppedSchema, schema.id)?
                }
                (None, None) => {}
            }
        }
        for states in differences(&old.tables, &new.tables) {
            match states {
                (old, Some(table)) => self.write_table(old, table)?,
                (Some(table), None) => self.drop_table(table.id)?,
                (None, None) => {}
            }
        }
        for states in differences(&old.views, &new.views) {
            match states {
                (old, Some(view)) => self.write_view(old, view)?,
                (Some(view), None) => {
                    self.drop_object("view", Action::Dropped(Kind::View), view.id)?
                }
                (None, None) => {}
            }
        }
        for states in differences(&old.macros, &new.macros) {
            match states {
                (_, Some(created)) => self.create_macro(created)?,
                (Some(old), None) => {
                    self.drop_object("macro", Action::Dropped(kind_of(old)), old.id)?
                }
                (None, None) => {}
            }
        }
        if !self.changes.is_empty() {
            self.new_schema_version();
        }
        Ok(())
    }

    fn new_schema_version(&mut self) -> i64 {
        self.snapshot.schema_version = self.previous.schema_version + 1;
        self.snapshot.schema_version
    }

    fn note_created(&mut self, kind: Kind, schema: ObjectId, name: &str) {
        let schema = self.transaction.objects.schema_name(schema);
        self.note(Change::Created(kind, schema.into(), name.into()));
    }

    fn drop_object(&mut self, noun: &str, action: Action, id: ObjectId) -> Result<()> {
        self.note(Change::Did(action, id));
        self.end(&format!("ducklake_{noun}"), &format!("{noun}_id = {id}"))?;
        self.end("ducklake_tag", &format!("object_id = {id}"))
    }

    fn create_schema(&mut self, schema: &Schema) -> Result<()> {
        let (id, StoredPath { path, is_relative }) = (self.id(schema.id), &schema.path);
        self.note(Change::CreatedSchema(schema.name.clone()));
        let row = cells![
            id,
            &schema.uuid,
            self.snapshot.id,
            Cell::Null,
            &schema.name,
            path,
            *is_relative
        ];
        if schema.is_reserved() {
            // DuckDB does not know the order of an index, so its merge would lose that.
            options::set(self.sql, "auto_compact", "false", Some(("schema", id)))?;
        }
        self.sql.insert_row("ducklake_schema", row)
    }

    fn drop_table(&mut self, id: ObjectId) -> Result<()> {
        self.note(Change::Did(Action::Dropped(Kind::Table), id));
        PARTS_OF_A_TABLE.iter().try_for_each(|part| self.end(part, &format!("table_id = {id}")))?;
        self.end("ducklake_tag", &format!("object_id = {id}"))
    }

    fn write_table(&mut self, old: Option<&Table>, table: &Table) -> Result<()> {
        let (id, snapshot, blank) = (self.id(table.id), self.snapshot.id, Table::default());
        let is_new = old.is_none();
        let old = old.unwrap_or(&blank);
        if is_new || old.name != table.name {
            self.end("ducklake_table", &format!("table_id = {id}"))?;
            let (schema, StoredPath { path, is_relative }) = (self.id(table.schema), &table.path);
            let row = cells![
                id,
                &table.uuid,
                snapshot,
                Cell::Null,
                schema,
                &table.name,
                path,
                *is_relative
            ];
            self.sql.insert_row("ducklake_table", row)?;
            self.note_created(Kind::Table, table.schema, &table.name);
        }
        if !is_new && *old != (Table { name: old.name.clone(), ..table.clone() }) {
            self.note(Change::Did(Action::AlteredTable, id));
        }
        if old.columns != table.columns {
            ColumnHistory::load(self.sql, id)?.write(
                self.sql,
                id,
                snapshot,
                (&old.columns, &table.columns),
            )?;
            table_stats::forget(self.sql, id, retyped_columns(&old.columns, &table.columns))?;
        }
        if old.columns != table.columns
            || old.partition != table.partition
            || old.name != table.name
        {
            // DuckDB inserts into the newest inlined table, trusting it to have the present columns.
            // A table that is made from files gets none until it has rows for one: each stays in the
            // catalog's schema until its snapshots expire, however soon the table is replaced.
            let version = self.transaction.changed.get(&table.id).filter(|_| is_new);
            let is_loaded = version.is_some_and(|it| !it.edits().files.is_empty());
            let inlines = (!is_loaded
                && self.transaction.lake.inlining_limit(self.options, table)? > 0)
                || !inlined::list(self.sql, id)?.is_empty();
            self.start_table_version(id, table, inlines)?;
        }
        self.write_layout(id, old, table)?;
        let [old_tags, tags] = [old, table].map(|table| self.tags_of(table));
        self.write_tags(id, &old_tags, &tags)?;
        self.write_column_comments(id, old, table)
    }

    /// Records that the table has a new schema version. Returns its inlined table, if it gets one.
    pub(super) fn start_table_version(
        &mut self,
        id: ObjectId,
        table: &Table,
        inlines: bool,
    ) -> Result<Option<Arc<str>>> {
        let version = self.new_schema_version();
        let known =
            "DELETE FROM ducklake_schema_versions WHERE table_id = ? AND schema_version = ?";
        self.sql.execute(known, &cells![id, version])?;
        self.sql.insert_row("ducklake_schema_versions", cells![self.snapshot.id, version, id])?;
        let inlines = inlines && inlined::can_create(&table.columns, self.sql.dialect());
        inlines.then(|| inlined::create(self.sql, id, version, &table.columns)).transpose()
    }

    fn write_layout(&mut self, id: ObjectId, old: &Table, table: &Table) -> Result<()> {
        let (snapshot, own) = (self.snapshot.id, format!("table_id = {id}"));
        if old.partition != table.partition {
            self.end("ducklake_partition_info", &own)?;
            if let Some(spec) = &table.partition {
                let spec_id = self.id(spec.id);
                self.sql.insert_row(
                    "ducklake_partition_info",
                    cells![spec_id, id, snapshot, Cell::Null],
                )?;
                let keys = spec.keys.iter().enumerate();
                let rows = keys.map(|(at, key)| {
                    cells![spec_id, id, at, key.column, key.transform.to_string()]
                });
                self.sql.insert("ducklake_partition_column", rows.collect())?;
            }
        }
        if old.sort != table.sort {
            self.end("ducklake_sort_info", &own)?;
            if let Some(spec) = &table.sort {
                let spec_id = self.id(spec.id);
                self.sql
                    .insert_row("ducklake_sort_info", cells![spec_id, id, snapshot, Cell::Null])?;
                let row = |(at, key): (usize, &SortKey)| {
                    let direction = if key.descending { "DESC" } else { "ASC" };
                    let nulls = if key.nulls_first { "NULLS_FIRST" } else { "NULLS_LAST" };
                    cells![spec_id, id, at, &key.expression, "duckdb", direction, nulls]
                };
                self.sql.insert(
                    "ducklake_sort_expression",
                    spec.keys.iter().enumerate().map(row).collect(),
                )?;
            }
        }
        Ok(())
    }

    fn tags_of(&mut self, table: &Table) -> Tags {
        let parents = table.constraints.foreign_keys.iter().map(|key| key.table);
        let parents: BTreeMap<_, _> = parents.map(|id| (id, self.id(id))).collect();
        let mut tags = table.tags.clone();
        tags.extend(
            table.constraints.to_tag(|id| parents[&id]).map(|it| (constraints::TAG.into(), it)),
        );
        tags.extend(places::to_tag(&table.places).map(|it| (places::TAG.into(), it)));
        if let Some(index) = &table.index {
            tags.insert(indexes::TAG.into(), index.to_tag(self.id(index.table)));
        }
        tags
    }

    fn write_tags(&mut self, id: ObjectId, old: &Tags, new: &Tags) -> Result<()> {
        let end = self.ending("ducklake_tag", "object_id = ? AND key = ?");
        for key in old.keys().merge(new.keys()).dedup().filter(|&key| old.get(key) != new.get(key))
        {
            self.sql.execute(&end, &cells![id, key])?;
            if let Some(value) = new.get(key) {
                self.sql.insert_row(
                    "ducklake_tag",
                    cells![id, self.snapshot.id, Cell::Null, key, value],
                )?;
            }
        }
        Ok(())
    }

    fn write_column_comments(&mut self, id: ObjectId, old: &Table, new: &Table) -> Result<()> {
        let (old, new) = (&old.column_comments, &new.column_comments);
        for column in old.keys().merge(new.keys()).dedup().filter(|&it| old.get(it) != new.get(it))
        {
            let own = format!("table_id = {id} AND column_id = {column} AND key = '{COMMENT}'");
            self.end("ducklake_column_tag", &own)?;
            if let Some(comment) = new.get(column) {
                let row = cells![id, *column, self.snapshot.id, Cell::Null, COMMENT, comment];
                self.sql.insert_row("ducklake_column_tag", row)?;
            }
        }
        Ok(())
    }

    /// A view that exists can only have been renamed.
    fn write_view(&mut self, old: Option<&View>, view: &View) -> Result<()> {
        let (id, schema) = (self.id(view.id), self.id(view.schema));
        if old.is_some() {
            self.end("ducklake_view", &format!("view_id = {id}"))?;
        }
        self.note_created(Kind::View, view.schema, &view.name);
        let aliases = view.aliases.iter().map(|alias| quoted(alias)).join(",");
        let place = cells![id, &view.uuid, self.snapshot.id, Cell::Null, schema];
        self.sql.insert_row(
            "ducklake_view",
            [place, cells![&view.name, "duckdb", &view.sql, aliases]].concat(),
        )
    }

    fn create_macro(&mut self, created: &Macro) -> Result<()> {
        let (id, schema) = (self.id(created.id), self.id(created.schema));
        self.note_created(kind_of(created), created.schema, &created.name);
        self.sql.insert_row(
            "ducklake_macro",
            cells![schema, id, &created.name, self.snapshot.id, Cell::Null],
        )?;
        let type_name = |ty: Option<&DataType>| ty.map_or(Ok("unknown".into()), types::name);
        for (number, overload) in created.overloads.iter().enumerate() {
            let kind = if overload.returns_table { "table" } else { "scalar" };
            self.sql.insert_row(
                "ducklake_macro_impl",
                cells![id, number, "duckdb", &overload.sql, kind],
            )?;
            for (at, Parameter { name, ty, default }) in overload.parameters.iter().enumerate() {
                let value = default.as_ref().map_or(Some("NULL"), |(text, _)| text.as_deref());
                let [ty, default_type] =
                    [ty.as_ref(), default.as_ref().map(|it| &it.1)].map(type_name);
                let row = cells![id, number, at, name, ty?, value, default_type?];
                self.sql.insert_row("ducklake_macro_parameters", row)?;
            }
        }
        Ok(())
    }
}

fn kind_of(definition: &Macro) -> Kind {
    match definition.overloads.iter().any(|overload| overload.returns_table) {
        true => Kind::TableMacro,
        false => Kind::ScalarMacro,
    }
}
