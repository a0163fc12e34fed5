//! The catalog's own tables, as the read-only database `__ducklake_metadata_<lake>`.

use std::sync::Arc;

use thalweg_lake::Lake;
use thalweg_lake::functions::{Listing, metadata_table};
use thalweg_plan::{ColumnDefinition, Error, Result, StoredTable, TableDefinition, error};
use thalweg_sql::{AlterTable, ObjectKind};

use super::table_of;
use crate::attached::{Attached, RowEditor, Session};
use crate::catalog::{Entry, FullName, MAIN_SCHEMA, Object};
use crate::engine::Workspace;
use crate::scope::Scope;

pub struct Metadata(pub Arc<Lake>);

struct MetadataSession {
    lake: Arc<Lake>,
    workspace: Workspace,
}

impl Attached for Metadata {
    fn kind(&self) -> &'static str {
        "ducklake metadata"
    }

    fn location(&self) -> String {
        self.0.location().to_string()
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn default_schema(&self) -> Arc<str> {
        MAIN_SCHEMA.into()
    }

    fn begin(self: Arc<Self>, workspace: &Workspace) -> Result<Arc<dyn Session>> {
        Ok(Arc::new(MetadataSession { lake: self.0.clone(), workspace: workspace.clone() }))
    }
}

fn definition(listing: &Listing) -> Arc<TableDefinition> {
    let columns = listing.fields.iter().map(|it| ColumnDefinition::new(&it.name, it.ty.clone()));
    Arc::new(TableDefinition { columns: columns.collect(), ..TableDefinition::default() })
}

fn read_only() -> Error {
    error!(Catalog, "a lake's metadata can only be read")
}

impl Session for MetadataSession {
    fn get(&self, kind: ObjectKind, name: &FullName) -> Result<Option<Arc<Entry>>> {
        let object = match kind {
            _ if ![MAIN_SCHEMA, "public"]
                .iter()
                .any(|it| it.eq_ignore_ascii_case(&name.schema)) =>
            {
                None
            }
            ObjectKind::Schema => Some(Object::Schema),
            ObjectKind::Table => metadata_table(&self.lake, &name.name, false)?
                .map(|it| Object::AttachedTable(definition(&it))),
            _ => None,
        };
        Ok(object.map(|object| Arc::new(Entry { name: name.clone(), object })))
    }

    fn entries(&self) -> Result<Vec<Arc<Entry>>> {
        Ok(Vec::new())
    }

    fn table(&self, name: &FullName) -> Result<StoredTable> {
        let listing = metadata_table(&self.lake, &name.name, true)?;
        let listing = listing.ok_or_else(|| error!(Catalog, "table \"{name}\" does not exist"))?;
        let definition = definition(&listing);
        let rows = table_of(&name.name, listing, &self.workspace)?;
        Ok(StoredTable { name: name.parts(), definition, rows, replaces_whole_rows: false })
    }

    fn create(&self, _: &Scope, _: &FullName, _: Object) -> Result<()> {
        Err(read_only())
    }

    fn remove(&self, _: &Scope, _: &Entry) -> Result<()> {
        Err(read_only())
    }

    fn rename(&self, _: &Scope, _: &Entry, _: &str) -> Result<()> {
        Err(read_only())
    }

    fn alter(&self, _: &Scope, _: &FullName, _: AlterTable) -> Result<()> {
        Err(read_only())
    }

    fn editor<'s>(self: Arc<Self>, _: &'s Scope, _: &FullName) -> Result<Box<dyn RowEditor + 's>> {
        Err(read_only())
    }

    fn commit(&self, _: &Scope) -> Result<()> {
        Ok(())
    }
}
