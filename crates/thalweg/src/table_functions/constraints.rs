//! The tables' constraints, under names made from their tables and columns.

use thalweg_plan::{ForeignKey, Key, TableDefinition};
use thalweg_sql::ObjectKind;

use super::Inventory;
use crate::catalog::{Entry, FullName};
use crate::scope::Scope;

#[derive(Clone)]
pub struct Constraint {
    pub name: String,
    pub kind: &'static str,
    /// The columns of a key or a foreign key.
    pub columns: Vec<String>,
    /// What a CHECK demands.
    pub expression: Option<String>,
    pub reference: Option<Reference>,
}

/// What a foreign key references.
#[derive(Clone)]
pub struct Reference {
    pub table: FullName,
    pub key_name: String,
    pub columns: Vec<String>,
    pub cascades: bool,
}

pub fn constraints<'a>(inventory: &'a Inventory) -> Vec<(&'a FullName, Constraint)> {
    let mut all = Vec::new();
    for (Entry { name, .. }, definition) in inventory.tables() {
        let table = Named { name, definition };
        let TableDefinition { keys, checks, foreign_keys, .. } = table.definition;
        let keys = keys.iter().map(|key| table.key(key));
        let foreign_keys = foreign_keys.iter().map(|key| Constraint {
            reference: table.reference(inventory.scope, key),
            ..table.constraint("FOREIGN KEY", &key.columns, "fkey")
        });
        let checks = checks.iter().zip(1..).map(|(sql, number)| Constraint {
            expression: Some(sql.clone()),
            ..table.constraint("CHECK", &[], &format!("check_{number}"))
        });
        all.extend(keys.chain(foreign_keys).chain(checks).map(|constraint| (name, constraint)));
    }
    all
}

#[derive(Clone, Copy)]
struct Named<'a> {
    name: &'a FullName,
    definition: &'a TableDefinition,
}

impl Named<'_> {
    fn key(self, key: &Key) -> Constraint {
        let (kind, suffix) = if key.primary { ("PRIMARY KEY", "pkey") } else { ("UNIQUE", "key") };
        self.constraint(kind, &key.columns, suffix)
    }

    fn reference(self, scope: &Scope, foreign_key: &ForeignKey) -> Option<Reference> {
        let parts = foreign_key.table.clone().unwrap_or_else(|| self.name.parts());
        let entry = scope.snapshot.find(ObjectKind::Table, &parts).ok()??;
        let parent = Named { name: &entry.name, definition: entry.definition()? };
        let is_referenced =
            |key: &&Key| key.columns.iter().all(|it| foreign_key.referenced.contains(it));
        Some(Reference {
            table: entry.name.clone(),
            key_name: parent.key(parent.definition.keys.iter().find(is_referenced)?).name,
            columns: parent.column_names(&foreign_key.referenced),
            cascades: foreign_key.cascades,
        })
    }

    fn constraint(self, kind: &'static str, positions: &[usize], suffix: &str) -> Constraint {
        let columns = self.column_names(positions);
        let name =
            [&[self.name.name.to_string()], &columns[..], &[suffix.into()]].concat().join("_");
        Constraint { name, kind, columns, expression: None, reference: None }
    }

    fn column_names(self, positions: &[usize]) -> Vec<String> {
        positions.iter().map(|&at| self.definition.columns[at].name.clone()).collect()
    }
}
