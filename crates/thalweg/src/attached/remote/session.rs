//! A transaction's view of a remote database.

use std::sync::Arc;

use thalweg_plan::{Error, Query, Result, StoredTable, Table, TableCall, TableDefinition, error};
use thalweg_remote::TableName;
use thalweg_sql::{AlterTable, ObjectKind};

use super::editor::RemoteEditor;
use super::{Remote, functions, name_of};
use crate::attached::{RowEditor, Session};
use crate::catalog::{Entry, FullName, Object, noun};
use crate::scope::Scope;

pub struct RemoteSession {
    pub remote: Arc<Remote>,
    pub inner: Arc<thalweg_remote::Session>,
}

impl RemoteSession {
    pub fn table_name(&self, schema: Option<&str>, name: &str) -> TableName {
        TableName::new(schema.unwrap_or(&self.remote.default_schema), name)
    }

    pub fn missing(&self, name: &TableName) -> Error {
        error!(Catalog, "{}: table \"{name}\" does not exist", self.remote.database)
    }

    fn own_name(&self, name: &FullName) -> TableName {
        self.table_name(Some(&name.schema), &name.name)
    }

    fn table_entry(&self, (name, definition): (TableName, TableDefinition)) -> Arc<Entry> {
        let name = FullName::of_schema(self.remote.name.clone(), name.schema).sibling(&name.name);
        Arc::new(Entry { name, object: Object::AttachedTable(Arc::new(definition)) })
    }

    fn schema_entry(&self, schema: &str) -> Arc<Entry> {
        Arc::new(Entry {
            name: FullName::of_schema(self.remote.name.clone(), schema),
            object: Object::Schema,
        })
    }

    fn definition(&self, name: &FullName) -> Result<TableDefinition> {
        let name = self.own_name(name);
        Ok(self.inner.definition(&name)?.ok_or_else(|| self.missing(&name))?.1)
    }

    fn refusal(&self, action: &str) -> Error {
        error!(NotImplemented, "cannot {action} in a {} database", name_of(self.remote.kind))
            .with_hint("CREATE TABLE, DROP TABLE and INSERT work")
    }
}

impl Session for RemoteSession {
    fn get(&self, kind: ObjectKind, name: &FullName) -> Result<Option<Arc<Entry>>> {
        Ok(match kind {
            ObjectKind::Table | ObjectKind::View => {
                self.inner.definition(&self.own_name(name))?.map(|found| self.table_entry(found))
            }
            ObjectKind::Schema if name.schema == self.remote.default_schema => {
                Some(self.schema_entry(&name.schema))
            }
            ObjectKind::Schema => {
                let like = self
                    .inner
                    .schemas()?
                    .into_iter()
                    .filter(|it| it.eq_ignore_ascii_case(&name.schema));
                like.max_by_key(|it| **it == *name.schema).map(|schema| self.schema_entry(&schema))
            }
            _ => None,
        })
    }

    fn entries(&self) -> Result<Vec<Arc<Entry>>> {
        let schemas = self.inner.schemas()?.into_iter().map(|schema| self.schema_entry(&schema));
        Ok(schemas
            .chain(self.inner.listing()?.into_iter().map(|it| self.table_entry(it)))
            .collect())
    }

    fn table(&self, name: &FullName) -> Result<StoredTable> {
        let own = self.own_name(name);
        Ok(StoredTable {
            name: name.parts(),
            definition: Arc::new(self.definition(name)?),
            rows: self.inner.table(&own, true)?.ok_or_else(|| self.missing(&own))?,
            replaces_whole_rows: true,
        })
    }

    fn call(&self, _scope: &Scope, call: &TableCall) -> Result<Option<Arc<dyn Table>>> {
        functions::call_in(self, call)
    }

    fn is_read_live_by(&self, query: &Query) -> bool {
        self.inner.is_read_by(query)
    }

    fn create(&self, _scope: &Scope, name: &FullName, object: Object) -> Result<()> {
        match object {
            Object::AttachedTable(definition) => {
                self.inner.create_table(&self.own_name(name), &definition)
            }
            _ => Err(self.refusal(&format!(
                "create a {}",
                noun(Entry { name: name.clone(), object }.kind())
            ))),
        }
    }

    fn remove(&self, _scope: &Scope, entry: &Entry) -> Result<()> {
        match entry.kind() {
            ObjectKind::Table => self.inner.drop_table(&self.own_name(&entry.name)),
            other => Err(self.refusal(&format!("drop a {}", noun(other)))),
        }
    }

    fn rename(&self, _scope: &Scope, _entry: &Entry, _new_name: &str) -> Result<()> {
        Err(self.refusal("rename"))
    }

    fn alter(&self, _scope: &Scope, _table: &FullName, _alter: AlterTable) -> Result<()> {
        Err(self.refusal("alter a table"))
    }

    fn editor<'s>(
        self: Arc<Self>,
        scope: &'s Scope,
        table: &FullName,
    ) -> Result<Box<dyn RowEditor + 's>> {
        Ok(Box::new(RemoteEditor {
            session: self.inner.clone(),
            name: self.own_name(table),
            columns: self.definition(table)?.columns,
            memory: scope.engine.memory.clone(),
            refusal: self.refusal("update or delete rows"),
            inserting: None,
        }))
    }

    fn commit(&self, _scope: &Scope) -> Result<()> {
        self.inner.commit()
    }
}
