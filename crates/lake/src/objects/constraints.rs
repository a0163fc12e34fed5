//! Keys, checks and foreign keys. DuckLake has none, so they are kept as JSON in a table's tag.

use serde_json::{Value as Json, json};

use crate::model::{Column, ColumnId, ObjectId};

pub const TAG: &str = "thalweg.constraints";
const VERSION: i64 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Constraints {
    pub keys: Vec<Key>,
    /// SQL, which names columns.
    pub checks: Vec<String>,
    pub foreign_keys: Vec<ForeignKey>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    pub columns: Vec<ColumnId>,
    pub primary: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ForeignKey {
    pub columns: Vec<ColumnId>,
    pub table: ObjectId,
    pub referenced: Vec<ColumnId>,
    pub cascades: bool,
}

impl Constraints {
    /// `None` if a later release wrote the tag.
    pub fn parse(text: &str) -> Option<Constraints> {
        fn list<T>(json: &Json, item: impl Fn(&Json) -> Option<T>) -> Option<Vec<T>> {
            json.as_array()?.iter().map(item).collect()
        }
        let json: Json = serde_json::from_str(text).ok()?;
        let ids = |json: &Json| list(json, Json::as_i64);
        let key = |key: &Json| {
            Some(Key { columns: ids(&key["columns"])?, primary: key["primary"].as_bool()? })
        };
        let foreign_key = |key: &Json| {
            Some(ForeignKey {
                columns: ids(&key["columns"])?,
                table: key["table"].as_i64()?,
                referenced: ids(&key["referenced"])?,
                cascades: key["cascades"].as_bool()?,
            })
        };
        (json["version"] == VERSION).then_some(())?;
        Some(Constraints {
            keys: list(&json["keys"], key)?,
            checks: list(&json["checks"], |check| check.as_str().map(String::from))?,
            foreign_keys: list(&json["foreign_keys"], foreign_key)?,
        })
    }

    /// `None` if there are no constraints. `final_id` gives the id that a table is committed under.
    pub fn to_tag(&self, final_id: impl Fn(ObjectId) -> ObjectId) -> Option<String> {
        let key = |key: &Key| json!({"columns": key.columns, "primary": key.primary});
        let foreign_key = |key: &ForeignKey| {
            json!({
                "columns": key.columns,
                "table": final_id(key.table),
                "referenced": key.referenced,
                "cascades": key.cascades,
            })
        };
        let json = json!({
            "version": VERSION,
            "keys": self.keys.iter().map(key).collect::<Vec<_>>(),
            "checks": self.checks,
            "foreign_keys": self.foreign_keys.iter().map(foreign_key).collect::<Vec<_>>(),
        });
        (*self != Constraints::default()).then(|| json.to_string())
    }

    /// Forgets the keys of columns that another writer has dropped.
    pub fn retain_within(&mut self, columns: &[Column]) {
        let exist = |ids: &[ColumnId]| ids.iter().all(|id| columns.iter().any(|it| it.id == *id));
        self.keys.retain(|key| exist(&key.columns));
        self.foreign_keys.retain(|key| exist(&key.columns));
    }

    /// Whether any row that satisfies `other` satisfies these too.
    pub fn follow_from(&self, other: &Constraints) -> bool {
        self.keys.iter().all(|it| other.keys.contains(it))
            && self.checks.iter().all(|it| other.checks.contains(it))
            && self.foreign_keys.iter().all(|it| other.foreign_keys.contains(it))
    }
}
