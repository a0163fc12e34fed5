//! The list of what a snapshot changed, from which conflicts are found and caches refreshed.

use std::fmt;

use super::sql::quoted;
use crate::model::ObjectId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    CreatedSchema(String),
    /// With the names of the schema and of the object.
    Created(Kind, String, String),
    Did(Action, ObjectId),
    /// Another writer's, which may have changed anything.
    Unknown(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Table,
    View,
    ScalarMacro,
    TableMacro,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    DroppedSchema,
    Dropped(Kind),
    AlteredTable,
    AlteredView,
    Inserted,
    Deleted,
    InsertedInline,
    DeletedInline,
    Flushed,
    Merged,
    Rewrote,
}

/// The word in the catalog, and the key in `snapshots()`. DuckDB fails on any other word.
const CREATIONS: [(Kind, &str, &str); 4] = [
    (Kind::Table, "created_table", "tables_created"),
    (Kind::View, "created_view", "views_created"),
    (Kind::ScalarMacro, "created_scalar_macro", "scalar_macros_created"),
    (Kind::TableMacro, "created_table_macro", "table_macros_created"),
];
const ACTIONS: [(Action, &str, &str); 16] = [
    (Action::DroppedSchema, "dropped_schema", "schemas_dropped"),
    (Action::Dropped(Kind::Table), "dropped_table", "tables_dropped"),
    (Action::AlteredTable, "altered_table", "tables_altered"),
    (Action::Inserted, "inserted_into_table", "tables_inserted_into"),
    (Action::Deleted, "deleted_from_table", "tables_deleted_from"),
    (Action::Dropped(Kind::View), "dropped_view", "views_dropped"),
    (Action::Dropped(Kind::ScalarMacro), "dropped_scalar_macro", "scalar_macros_dropped"),
    (Action::Dropped(Kind::TableMacro), "dropped_table_macro", "table_macros_dropped"),
    (Action::AlteredView, "altered_view", "views_altered"),
    (Action::InsertedInline, "inlined_insert", "inlined_insert"),
    (Action::DeletedInline, "inlined_delete", "inlined_delete"),
    (Action::Flushed, "inline_flush", "flushed_inlined"),
    (Action::Merged, "merge_adjacent", "merge_adjacent"),
    (Action::Rewrote, "rewrite_delete", "rewrite_delete"),
    // Older spellings, which are read and never written.
    (Action::Flushed, "flushed_inlined", "flushed_inlined"),
    (Action::Merged, "compacted_table", "merge_adjacent"),
];

impl Action {
    pub const INSERTS: &[Action] = &[Action::Inserted, Action::InsertedInline];
    pub const DELETES: &[Action] = &[Action::Deleted, Action::DeletedInline];
}

impl Change {
    pub fn parse_list(text: &str) -> Vec<Change> {
        split_outside_quotes(text, ',').map(Change::parse).collect()
    }

    fn parse(text: &str) -> Change {
        let known = || {
            let (word, subject) = text.split_once(':')?;
            if let Some((action, ..)) = ACTIONS.iter().find(|entry| entry.1 == word) {
                return Some(Change::Did(*action, subject.parse().ok()?));
            }
            let mut names = split_outside_quotes(subject, '.').map(unquoted);
            if word == "created_schema" {
                return Some(Change::CreatedSchema(names.next()?));
            }
            let (kind, ..) = CREATIONS.iter().find(|entry| entry.1 == word)?;
            Some(Change::Created(*kind, names.next()?, names.next()?))
        };
        known().unwrap_or_else(|| Change::Unknown(text.into()))
    }

    /// Whether this may be one of `actions` on the object.
    pub fn is(&self, actions: &[Action], object: ObjectId) -> bool {
        match self {
            Change::Did(action, id) => *id == object && actions.contains(action),
            other => matches!(other, Change::Unknown(_)),
        }
    }

    /// The word in the catalog, and the key in `snapshots()`.
    pub fn words(&self) -> (&'static str, &'static str) {
        fn find<T: PartialEq>(
            table: &[(T, &'static str, &'static str)],
            wanted: &T,
        ) -> Option<(&'static str, &'static str)> {
            table.iter().find(|entry| entry.0 == *wanted).map(|entry| (entry.1, entry.2))
        }
        let words = match self {
            Change::CreatedSchema(_) => Some(("created_schema", "schemas_created")),
            Change::Created(kind, ..) => find(&CREATIONS, kind),
            Change::Did(action, _) => find(&ACTIONS, action),
            Change::Unknown(_) => None,
        };
        words.unwrap_or(("unknown", "unknown"))
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (word, _) = self.words();
        match self {
            Change::CreatedSchema(name) => write!(f, "{word}:{}", quoted(name)),
            Change::Created(_, schema, name) => {
                write!(f, "{word}:{}.{}", quoted(schema), quoted(name))
            }
            Change::Did(_, id) => write!(f, "{word}:{id}"),
            Change::Unknown(text) => f.write_str(text),
        }
    }
}

/// The parts of a list whose names are in double quotes.
pub fn split_outside_quotes(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let parts = text.split(move |letter| {
        is_quoted ^= letter == '"';
        letter == separator && !is_quoted
    });
    parts.filter(|part| !part.is_empty())
}

pub fn unquoted(name: &str) -> String {
    let inner = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.map_or_else(|| name.into(), |inner| inner.replace("\"\"", "\""))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn names_with_separators_and_quotes_survive() {
        let changes = [
            Change::Created(Kind::Table, "a,\"b".into(), "c.d:e".into()),
            Change::CreatedSchema("\"".into()),
            Change::Did(Action::Flushed, 7),
            Change::Unknown("painted_table:3".into()),
        ];
        assert_eq!(Change::parse_list(&changes.iter().join(",")), changes);
    }
}
