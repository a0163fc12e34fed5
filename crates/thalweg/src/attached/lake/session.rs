//! One transaction's use of a lake.

use std::sync::Arc;

use parking_lot::Mutex;
use thalweg_lake::functions::{self, Function};
use thalweg_lake::model::{ColumnDefault, ObjectId};
use thalweg_lake::objects::{self as lake, Objects};
use thalweg_lake::{Editor, Transaction};
use thalweg_plan::{
    Constant, IndexDefinition, Moment, Relation, Result, StoredTable, Table, TableCall,
    TableDefinition, bail, error,
};
use thalweg_sql::{AlterTable, ObjectKind, Place};
use thalweg_vector::Batch;

use super::advice::ADVISE_LAYOUT;
use super::definitions::{self, apply_definition, column_default, full_name, table_definition};
use super::{AttachedLake, alter, table_of};
use crate::attached::{RowEditor, Session};
use crate::catalog::{Entry, FullName, Index, MAIN_SCHEMA, Object, noun};
use crate::engine::Workspace;
use crate::scope::Scope;
use crate::table_functions::converted;

pub struct LakeSession {
    pub database: Arc<AttachedLake>,
    pub transaction: Mutex<Transaction>,
    /// The definitions as of the transaction's last change. They have a lock of their own because
    /// the transaction binds sort keys as it works, and binding looks up macros.
    pub objects: Mutex<Arc<Objects>>,
    pub workspace: Workspace,
}

impl LakeSession {
    pub fn objects(&self) -> Arc<Objects> {
        self.objects.lock().clone()
    }

    /// Changes definitions.
    pub fn define<T>(&self, change: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        let mut transaction = self.transaction.lock();
        let outcome = change(&mut transaction);
        *self.objects.lock() = transaction.objects().clone();
        outcome
    }

    pub fn find_table(&self, name: &FullName) -> Result<Arc<lake::Table>> {
        let table = self.transaction.lock().table(&name.schema, &name.name)?;
        table.check_readable().map(|()| table)
    }

    fn id_of(
        objects: &Objects,
        kind: ObjectKind,
        FullName { schema, name, .. }: &FullName,
    ) -> Option<ObjectId> {
        match kind {
            ObjectKind::Schema => objects.schema(schema).map(|it| it.id),
            ObjectKind::Table | ObjectKind::View => objects
                .table(schema, name)
                .map(|it| it.id)
                .or_else(|| Some(objects.view(schema, name)?.id)),
            ObjectKind::Macro => objects.find_macro(schema, name).map(|it| it.id),
            ObjectKind::Index => objects.find_index(schema, name).map(|it| it.id),
            ObjectKind::Type => None,
        }
    }

    fn entry(&self, objects: &Objects, id: ObjectId) -> Option<Arc<Entry>> {
        let database = &self.database.name;
        let name = |schema, name| full_name(database, objects, schema, name);
        let table = objects.tables.get(&id);
        let (name, object) = if let Some(index) = table.and_then(|table| table.index.as_ref()) {
            let base = objects.tables.get(&index.table)?;
            let table = name(base.schema, &base.name);
            (table.sibling(&index.name), Object::Index(Index { table, unique: index.unique }))
        } else if let Some(table) = table {
            (
                name(table.schema, &table.name),
                Object::AttachedTable(table_definition(database, objects, table)),
            )
        } else if let Some(view) = objects.views.get(&id) {
            let name = name(view.schema, &view.name);
            (name.clone(), Object::View(definitions::view(&name, view)))
        } else if let Some(stored) = objects.macros.get(&id) {
            (name(stored.schema, &stored.name), Object::Macro(definitions::macro_of(stored)))
        } else {
            (
                FullName::of_schema(database.clone(), &*objects.schemas.get(&id)?.name),
                Object::Schema,
            )
        };
        Some(Arc::new(Entry { name, object }))
    }

    fn stored(&self, transaction: &mut Transaction, name: &FullName) -> Result<StoredTable> {
        let (database, objects) = (&self.database.name, transaction.objects().clone());
        let table = transaction.table(&name.schema, &name.name)?;
        Ok(StoredTable {
            name: full_name(database, &objects, table.schema, &table.name).parts(),
            rows: transaction.planned(&table, &|source| self.workspace.table(source))?,
            definition: table_definition(database, &objects, &table),
            replaces_whole_rows: true,
        })
    }

    fn create_table(
        &self,
        scope: &Scope,
        name: &FullName,
        definition: &TableDefinition,
    ) -> Result<()> {
        let mut table = self.transaction.lock().new_table(&name.schema, &name.name)?;
        let mut columns = Vec::new();
        for given in &definition.columns {
            let mut column = table.new_column(&given.name, &given.ty)?;
            column.default = column_default(scope, given)?;
            // For files that are added without the column.
            if let (ColumnDefault::Literal(text), []) = (&column.default, &column.children[..]) {
                column.initial_default = converted(&Constant::text(text), &column.ty)?;
            }
            columns.push(column);
        }
        table.columns = columns.into();
        apply_definition(&mut table, definition, &self.objects())?;
        self.define(|transaction| {
            let table = transaction.put_table(table)?;
            transaction.place(&table, None, definition.placement.clone())
        })?;
        let mut indexes = definition.indexes.iter().cloned();
        indexes.try_for_each(|index| self.add_index(scope, name, index, false))
    }
}

impl Session for LakeSession {
    fn get(&self, kind: ObjectKind, name: &FullName) -> Result<Option<Arc<Entry>>> {
        let objects = self.objects();
        Ok(Self::id_of(&objects, kind, name).and_then(|id| self.entry(&objects, id)))
    }

    fn identify_rows_by(&self, table: &FullName, columns: &[usize]) -> Result<()> {
        let table = self.find_table(table)?;
        self.transaction.lock().identify_rows_by(&table, columns);
        Ok(())
    }

    fn entries(&self) -> Result<Vec<Arc<Entry>>> {
        let objects = self.objects();
        let schemas = objects.schemas.values().filter(|schema| !schema.is_reserved());
        let ids = schemas.flat_map(|it| [it.id].into_iter().chain(objects.members(it.id)));
        let ids = ids.chain(objects.indexes().map(|(stored, ..)| stored.id));
        Ok(ids.filter_map(|id| self.entry(&objects, id)).collect())
    }

    fn table(&self, name: &FullName) -> Result<StoredTable> {
        self.stored(&mut self.transaction.lock(), name)
    }

    fn referencing(&self, table: &FullName) -> Vec<FullName> {
        let objects = self.objects();
        let Some(parent) = objects.table(&table.schema, &table.name) else { return Vec::new() };
        let children = objects.referencing(parent.id).filter(|child| child.id != parent.id);
        children.map(|it| full_name(&self.database.name, &objects, it.schema, &it.name)).collect()
    }

    fn relation_at(&self, name: &FullName, moment: Moment) -> Result<Option<Relation>> {
        let mut past = self.database.lake.begin_at(moment)?;
        let objects = past.objects().clone();
        if let Some(view) = objects.view(&name.schema, &name.name) {
            return Ok(Some(Relation::View(definitions::view(name, view))));
        }
        let exists = objects.table(&name.schema, &name.name).is_some();
        exists.then(|| self.stored(&mut past, name).map(Relation::Stored)).transpose()
    }

    fn call(&self, scope: &Scope, call: &TableCall) -> Result<Option<Arc<dyn Table>>> {
        if call.name == ADVISE_LAYOUT {
            return self.advise_layout(scope, call).map(Some);
        }
        let Some(function) = Function::find(&call.name) else { return Ok(None) };
        if function.is_procedure && !scope.may_act {
            let error = error!(Binder, "{} changes the lake, so it can only be run", call.name);
            return Err(error.with_hint("to see what it would do, give it dry_run => true"));
        }
        if function.is_transactional() {
            scope.snapshot.attached.writable(&self.database.name)?;
        }
        let current = &scope.snapshot.current_schema;
        let is_current = current.database.eq_ignore_ascii_case(&self.database.name);
        let schema = if is_current { &current.schema } else { MAIN_SCHEMA };
        let listing = function.call(&mut self.transaction.lock(), call, schema, scope)?;
        table_of(&call.name, listing, scope.workspace).map(Some)
    }

    fn create(&self, scope: &Scope, name: &FullName, object: Object) -> Result<()> {
        match object {
            Object::Schema => self.define(|transaction| transaction.create_schema(&name.schema)),
            Object::AttachedTable(definition) => self.create_table(scope, name, &definition),
            Object::View(view) => {
                let sql = definitions::portable_query(&name.database, &self.objects(), &view.sql)?;
                self.define(|it| {
                    it.create_view(&name.schema, &name.name, sql, view.aliases.clone())
                })
            }
            Object::Macro(definition) => {
                let overloads = definitions::overloads(scope, &definition)?;
                self.define(|it| it.create_macro(&name.schema, &name.name, overloads))
            }
            _ => bail!(
                NotImplemented,
                "a lake can hold only schemas, tables, indexes, views and macros"
            ),
        }
    }

    fn create_index(
        &self,
        scope: &Scope,
        table: &FullName,
        index: IndexDefinition,
        unique: bool,
    ) -> Result<()> {
        self.add_index(scope, table, index, unique)
    }

    fn place(&self, entry: &Entry, place: Place) -> Result<()> {
        self.set_placement(entry, place)
    }

    fn remove(&self, _: &Scope, entry: &Entry) -> Result<()> {
        if entry.kind() == ObjectKind::Index {
            self.drop_key_of_index(&entry.name)?;
        }
        self.define(|transaction| {
            let id = Self::id_of(transaction.objects(), entry.kind(), &entry.name);
            id.into_iter().for_each(|id| transaction.drop_object(id));
            Ok(())
        })
    }

    fn rename(&self, _: &Scope, entry: &Entry, new_name: &str) -> Result<()> {
        let (objects, FullName { schema, name, .. }) = (self.objects(), &entry.name);
        match entry.kind() {
            ObjectKind::Table => {
                let mut table = lake::Table::clone(&*self.find_table(&entry.name)?);
                table.name = new_name.into();
                self.define(|transaction| transaction.put_table(table).map(drop))
            }
            ObjectKind::View => self.define(|transaction| {
                objects
                    .view(schema, name)
                    .iter()
                    .for_each(|it| transaction.rename_view(it, new_name));
                Ok(())
            }),
            ObjectKind::Index => {
                let stored = self.find_index(&entry.name)?;
                self.define(|transaction| transaction.rename_index(&stored, new_name))
            }
            other => bail!(NotImplemented, "a lake cannot rename a {}", noun(other)),
        }
    }

    fn alter(&self, scope: &Scope, table: &FullName, alter: AlterTable) -> Result<()> {
        alter::run(self, scope, table, alter)
    }

    fn editor<'s>(
        self: Arc<Self>,
        scope: &'s Scope,
        table: &FullName,
    ) -> Result<Box<dyn RowEditor + 's>> {
        let table = self.find_table(table)?;
        let editor = self.transaction.lock().editor(&table, scope)?;
        Ok(Box::new(LakeEditor { session: self, editor }))
    }

    fn checkpoint(&self, scope: &Scope) -> Result<()> {
        functions::checkpoint(&self.database.lake, scope)
    }

    fn commit(&self, scope: &Scope) -> Result<()> {
        self.transaction.lock().commit(scope)
    }
}

struct LakeEditor<'s> {
    session: Arc<LakeSession>,
    editor: Editor<'s>,
}

impl RowEditor for LakeEditor<'_> {
    fn add(&mut self, rows: Batch) -> Result<()> {
        self.editor.add(rows)
    }

    fn replace(&mut self, ordinals: &[i64], rows: Batch) -> Result<()> {
        self.editor.replace(ordinals, rows)
    }

    fn delete(&mut self, ordinals: &[i64]) -> Result<()> {
        self.editor.delete(ordinals)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.editor.finish(&mut self.session.transaction.lock())
    }
}
