//! The objects of all databases, for the functions that list them.

use std::sync::Arc;

use thalweg_plan::{ColumnDefinition, Field, Result, TableDefinition};
use thalweg_sql::ObjectKind;

use crate::catalog::{Entry, FullName};
use crate::rows::output_fields;
use crate::scope::Scope;
use crate::storage::unconstrained;

pub struct Inventory<'a> {
    pub scope: &'a Scope<'a>,
    entries: Vec<Arc<Entry>>,
}

impl<'a> Inventory<'a> {
    pub fn of_all(scope: &'a Scope<'a>) -> Result<Inventory<'a>> {
        Inventory::of(scope, |_| true)
    }

    /// Asks only the attached databases whose names are wanted.
    pub fn of(scope: &'a Scope<'a>, is_wanted: impl Fn(&str) -> bool) -> Result<Inventory<'a>> {
        let mut entries: Vec<_> = scope.snapshot.entries().cloned().collect();
        for attachment in scope.engine.attachments.listed().iter().filter(|it| is_wanted(&it.name))
        {
            entries.extend(scope.snapshot.attached.require(&attachment.name)?.entries()?);
        }
        Ok(Inventory { scope, entries })
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().map(|entry| &**entry)
    }

    pub fn schemas(&self) -> impl Iterator<Item = &Entry> {
        self.entries().filter(|entry| entry.kind() == ObjectKind::Schema)
    }

    pub fn tables(&self) -> impl Iterator<Item = (&Entry, &TableDefinition)> {
        self.entries().filter_map(|entry| Some((entry, &**entry.definition()?)))
    }

    /// The tables and views, in order of their full names.
    pub fn relations(&self) -> Vec<&Entry> {
        let mut relations: Vec<_> = self.entries().filter(|entry| entry.is_relation()).collect();
        relations.sort_by_cached_key(|entry| entry.name.parts());
        relations
    }

    /// The columns of a table or a view. A view that no longer binds has none.
    pub fn columns_of(&self, relation: &Entry) -> Vec<ColumnDefinition> {
        if let Some(definition) = relation.definition() {
            return definition.columns.clone();
        }
        // The view may itself read a listing, of which only the form is then needed.
        if self.scope.is_listing_view.replace(true) {
            return Vec::new();
        }
        let quoted = |part: &String| format!("\"{}\"", part.replace('"', "\"\""));
        let name = relation.name.parts().iter().map(quoted).collect::<Vec<_>>().join(".");
        let query = self.scope.bind_query(&format!("FROM {name}"));
        self.scope.is_listing_view.set(false);
        let fields: Vec<Field> =
            query.map_or(Vec::new(), |query| output_fields(&query.ir.scalars, &query.output));
        fields.into_iter().map(unconstrained).collect()
    }

    /// Every column of every table and view, with its position counted from one.
    pub fn columns(&self) -> Vec<(&FullName, (ColumnDefinition, i32))> {
        let numbered = self.relations().into_iter().flat_map(|entry| {
            self.columns_of(entry).into_iter().zip(1..).map(|column| (&entry.name, column))
        });
        numbered.collect()
    }
}
