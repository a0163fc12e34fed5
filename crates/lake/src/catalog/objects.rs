//! Loads the definitions that a snapshot sees.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use thalweg_plan::{Result, Transform};

use super::changes::{split_outside_quotes, unquoted};
use super::columns::ColumnHistory;
use super::sql::{Sql, cells};
use super::{StoredPath, visible_at};
use crate::indexes::{self, Index};
use crate::model::{ObjectId, PartitionKey, PartitionSpec, SnapshotId, SortKey, SortSpec};
use crate::objects::{
    Constraints, Macro, Objects, Overload, Parameter, Schema, Table, Tags, View, constraints,
    places, types,
};

pub fn load(sql: &mut Sql, snapshot: SnapshotId, data_path: &str) -> Result<Objects> {
    let mut loader =
        Loader { sql, snapshot, visible: visible_at(snapshot), tags: HashMap::default() };
    loader.tags()?;
    let mut objects = Objects::default();
    objects.schemas.extend(loader.schemas()?.into_iter().map(|it| (it.id, Arc::new(it))));
    let tables = loader.tables(&objects, data_path)?;
    objects.tables.extend(tables.into_iter().map(|(id, table)| (id, Arc::new(table))));
    objects.views.extend(loader.views()?.into_iter().map(|it| (it.id, Arc::new(it))));
    objects.macros.extend(loader.macros()?.into_iter().map(|it| (it.id, Arc::new(it))));
    Ok(objects)
}

/// Every partition spec that a table has had.
pub fn partition_specs(
    sql: &mut Sql,
    table: ObjectId,
) -> Result<HashMap<ObjectId, Arc<PartitionSpec>>> {
    let query = "SELECT partition_id, column_id, transform FROM ducklake_partition_column
        WHERE table_id = ? ORDER BY partition_id, partition_key_index";
    let mut specs = HashMap::default();
    for (id, column, transform) in sql.rows::<(i64, i64, String)>(query, &cells![table])? {
        let spec =
            specs.entry(id).or_insert_with(|| Arc::new(PartitionSpec { id, keys: Vec::new() }));
        Arc::make_mut(spec)
            .keys
            .push(PartitionKey { column, transform: Transform::parse(&transform) });
    }
    Ok(specs)
}

struct Loader<'a> {
    sql: &'a mut Sql,
    snapshot: SnapshotId,
    visible: String,
    tags: HashMap<ObjectId, Tags>,
}

type Text = Option<String>;

impl Loader<'_> {
    /// The rows that the snapshot sees.
    fn select<R: super::sql::FromRow>(&mut self, what: &str, order: &str) -> Result<Vec<R>> {
        self.sql.rows(&format!("SELECT {what} WHERE {} {order}", self.visible), &[])
    }

    fn tags(&mut self) -> Result<()> {
        let rows =
            self.select::<(i64, String, Text)>("object_id, key, value FROM ducklake_tag", "")?;
        for (object, key, value) in rows {
            self.tags.entry(object).or_default().extend(value.map(|value| (key, value)));
        }
        Ok(())
    }

    fn take_tags(&mut self, object: ObjectId) -> Tags {
        self.tags.remove(&object).unwrap_or_default()
    }

    fn schemas(&mut self) -> Result<Vec<Schema>> {
        let what =
            "schema_id, schema_uuid, schema_name, path, path_is_relative FROM ducklake_schema";
        let rows = self.select(what, "")?.into_iter();
        let schema = |(id, uuid, name, path, is_relative)| {
            let path = StoredPath::new(path, is_relative);
            Schema { id, name, uuid, path, tags: self.take_tags(id) }
        };
        Ok(rows.map(schema).collect())
    }

    fn tables(&mut self, objects: &Objects, data_path: &str) -> Result<HashMap<ObjectId, Table>> {
        let histories = ColumnHistory::load_all(self.sql)?;
        let what = "table_id, table_uuid, schema_id, table_name, path, path_is_relative
            FROM ducklake_table";
        let mut tables = HashMap::default();
        for (id, uuid, schema, name, path, is_relative) in self.select(what, "")? {
            let (Some(parent), Some(history)) = (objects.schemas.get(&schema), histories.get(&id))
            else {
                continue;
            };
            let path = StoredPath::new(path, is_relative);
            let folder = path.resolve(&parent.path.resolve(data_path));
            let mut table = Table { id, uuid, schema, name, path, folder, ..Table::default() };
            table.tags = self.take_tags(id);
            table.next_column_id = history.next_id();
            table.columns_since = history.last_change(self.snapshot);
            match history.at(self.snapshot) {
                Ok(columns) => table.columns = columns,
                Err(fault) => table.fault = Some(fault),
            }
            if let Some(known) =
                table.tags.get(constraints::TAG).and_then(|it| Constraints::parse(it))
            {
                table.tags.remove(constraints::TAG);
                table.constraints = known;
                table.constraints.retain_within(&table.columns);
            }
            if let Some(known) = table.tags.get(places::TAG).and_then(|it| places::parse(it)) {
                table.tags.remove(places::TAG);
                table.places = known;
            }
            if let Some(known) = table.tags.get(indexes::TAG).and_then(|it| Index::parse(it))
                && parent.is_reserved()
            {
                table.tags.remove(indexes::TAG);
                table.index = Some(known);
            }
            tables.insert(id, table);
        }
        self.column_comments(&mut tables)?;
        self.partitions(&mut tables)?;
        self.sorts(&mut tables)?;
        Ok(tables)
    }

    fn column_comments(&mut self, tables: &mut HashMap<ObjectId, Table>) -> Result<()> {
        let what = "table_id, column_id, value FROM ducklake_column_tag";
        for (table, column, comment) in
            self.select::<(i64, i64, Text)>(what, "AND key = 'comment'")?
        {
            if let Some(table) = tables.get_mut(&table) {
                table.column_comments.extend(comment.map(|comment| (column, comment)));
            }
        }
        Ok(())
    }

    fn partitions(&mut self, tables: &mut HashMap<ObjectId, Table>) -> Result<()> {
        let what = "table_id, partition_id, column_id, transform FROM ducklake_partition_info
            JOIN ducklake_partition_column USING (table_id, partition_id)";
        let rows = self.select::<(i64, i64, i64, String)>(what, "ORDER BY partition_key_index")?;
        for (table, id, column, transform) in rows {
            let Some(table) = tables.get_mut(&table) else { continue };
            let spec =
                table.partition.get_or_insert(Arc::new(PartitionSpec { id, keys: Vec::new() }));
            let transform = Transform::parse(&transform);
            Arc::make_mut(spec).keys.push(PartitionKey { column, transform });
        }
        Ok(())
    }

    fn sorts(&mut self, tables: &mut HashMap<ObjectId, Table>) -> Result<()> {
        let what = "table_id, sort_id, expression, sort_direction, null_order
            FROM ducklake_sort_info JOIN ducklake_sort_expression USING (table_id, sort_id)";
        let rest = "AND dialect = 'duckdb' ORDER BY sort_key_index";
        for (table, id, expression, direction, nulls) in
            self.select::<(i64, i64, _, Text, Text)>(what, rest)?
        {
            let Some(table) = tables.get_mut(&table) else { continue };
            table.sort.get_or_insert(SortSpec { id, keys: Vec::new() }).keys.push(SortKey {
                expression,
                descending: direction.as_deref() == Some("DESC"),
                nulls_first: nulls.as_deref() == Some("NULLS_FIRST"),
            });
        }
        Ok(())
    }

    fn views(&mut self) -> Result<Vec<View>> {
        let what =
            "view_id, view_uuid, schema_id, view_name, sql, column_aliases FROM ducklake_view";
        let rows = self.select::<(_, _, _, _, _, Text)>(what, "")?.into_iter();
        let view = |(id, uuid, schema, name, sql, aliases): (_, _, _, _, _, Text)| {
            let aliases =
                split_outside_quotes(&aliases.unwrap_or_default(), ',').map(unquoted).collect();
            View { id, uuid, schema, name, sql, aliases, tags: self.take_tags(id) }
        };
        Ok(rows.map(view).collect())
    }

    fn macros(&mut self) -> Result<Vec<Macro>> {
        let what = "macro_id, impl_id, parameter_name, parameter_type, default_value,
            default_value_type FROM ducklake_macro JOIN ducklake_macro_parameters USING (macro_id)";
        let rows =
            self.select::<(i64, i64, String, Text, Text, Text)>(what, "ORDER BY column_id")?;
        let ty = |name: Text| types::parse(&name?, &[]).ok();
        let parameter = |(id, overload, name, declared, default, default_type)| {
            let default = ty(default_type).map(|ty| (default, ty));
            ((id, overload), Parameter { name, ty: ty(declared), default })
        };
        let mut parameters = rows.into_iter().map(parameter).into_group_map();

        let what = "macro_id, schema_id, macro_name, impl_id, sql, type
            FROM ducklake_macro JOIN ducklake_macro_impl USING (macro_id)";
        let rows =
            self.select::<(i64, i64, String, i64, String, String)>(what, "ORDER BY impl_id")?;
        let mut macros = HashMap::default();
        for (id, schema, name, overload, sql, kind) in rows {
            let parameters = parameters.remove(&(id, overload)).unwrap_or_default();
            let entry =
                macros.entry(id).or_insert(Macro { id, schema, name, overloads: Vec::new() });
            entry.overloads.push(Overload { parameters, returns_table: kind == "table", sql });
        }
        Ok(macros.into_values().collect())
    }
}
