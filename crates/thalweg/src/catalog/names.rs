//! How a name of one to three parts finds its object.

use std::fmt;
use std::sync::Arc;

use thalweg_plan::{Error, Result, bail, error};
use thalweg_sql::ObjectKind;

use super::{Entry, Snapshot, TableVersion};

pub const MEMORY_DATABASE: &str = "memory";
pub const TEMP_DATABASE: &str = "temp";
pub const MAIN_SCHEMA: &str = "main";

/// Where an object is, in the letter case that it was created with.
#[derive(Clone, Debug)]
pub struct FullName {
    pub temporary: bool,
    pub schema: Arc<str>,
    /// For a schema, the same as `schema`.
    pub name: Arc<str>,
}

/// A name in lower case, among the objects that may not share it: schema, namespace and name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectKey(Arc<str>, &'static str, Arc<str>);

impl FullName {
    pub fn of_schema(schema: &str) -> FullName {
        FullName { temporary: false, schema: schema.into(), name: schema.into() }
    }

    /// The inverse of [`parts`](Self::parts).
    pub fn from_parts(parts: &[String]) -> Option<FullName> {
        let [database, schema, name] = parts else { return None };
        let temporary = is_temporary_database(database)?;
        Some(FullName { temporary, schema: schema.as_str().into(), name: name.as_str().into() })
    }

    pub fn parts(&self) -> Vec<String> {
        vec![self.database().into(), self.schema.to_string(), self.name.to_string()]
    }

    pub fn database(&self) -> &'static str {
        if self.temporary { TEMP_DATABASE } else { MEMORY_DATABASE }
    }

    /// Another name in the same schema.
    pub fn sibling(&self, name: &str) -> FullName {
        FullName { name: name.into(), ..self.clone() }
    }

    pub fn is(&self, other: &FullName) -> bool {
        self.is_beside(other) && self.name.eq_ignore_ascii_case(&other.name)
    }

    pub fn is_beside(&self, other: &FullName) -> bool {
        self.temporary == other.temporary && self.schema.eq_ignore_ascii_case(&other.schema)
    }

    pub(super) fn key(&self, kind: ObjectKind) -> ObjectKey {
        let namespace = noun(if kind == ObjectKind::View { ObjectKind::Table } else { kind });
        let lower = |name: &str| name.to_ascii_lowercase().into();
        ObjectKey(lower(&self.schema), namespace, lower(&self.name))
    }
}

/// The shortest name that finds the object from the main schema.
impl fmt::Display for FullName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if &*self.schema != MAIN_SCHEMA && !Arc::ptr_eq(&self.schema, &self.name) {
            write!(f, "{}.", self.schema)?;
        }
        f.write_str(&self.name)
    }
}

impl Snapshot {
    /// The object that a name stands for, among those that `kind` shares names with.
    pub fn find(&self, kind: ObjectKind, name: &[String]) -> Option<&Arc<Entry>> {
        self.places(kind, name).iter().find_map(|place| self.get(kind, place))
    }

    /// Like [`find`](Self::find), but the object must exist, and be of this very kind.
    pub fn require(&self, kind: ObjectKind, name: &[String]) -> Result<&Arc<Entry>> {
        let entry = self.find(kind, name).ok_or_else(|| self.not_found(kind, name))?;
        if entry.kind() != kind {
            bail!(Catalog, "\"{}\" is a {}, not a {}", entry.name, noun(entry.kind()), noun(kind));
        }
        Ok(entry)
    }

    pub fn require_table(&self, name: &[String]) -> Result<(&FullName, &TableVersion)> {
        let entry = self.require(ObjectKind::Table, name)?;
        Ok((&entry.name, entry.table().expect("its kind was checked")))
    }

    /// The schema of this name, or the main one if it is the database's name.
    pub fn require_schema(&self, name: &[String]) -> Result<&FullName> {
        let schema = match self.require(ObjectKind::Schema, name) {
            Err(_) if matches!(name, [only] if is_temporary_database(only) == Some(false)) => {
                self.require(ObjectKind::Schema, &[MAIN_SCHEMA.into()])
            }
            schema => schema,
        };
        Ok(&schema?.name)
    }

    /// Where a new object of this name goes.
    pub fn place_for(
        &self,
        kind: ObjectKind,
        name: &[String],
        temporary: bool,
    ) -> Result<FullName> {
        let mut places = self.places(kind, name);
        let shown = name.join(".");
        if temporary || name.len() == 1 {
            places.retain(|place| place.temporary == temporary);
        }
        if kind == ObjectKind::Schema {
            let refusal = || error!(Catalog, "schema \"{shown}\" is not in \"{MEMORY_DATABASE}\"");
            let place = places.first().ok_or_else(refusal)?;
            return Ok(FullName { name: place.schema.clone(), ..place.clone() });
        }
        let with_own_spelling = |place: &FullName| {
            let schema = self.get(ObjectKind::Schema, &FullName::of_schema(&place.schema))?;
            let exists = !place.temporary || &*schema.name.schema == MAIN_SCHEMA;
            exists.then(|| FullName { schema: schema.name.schema.clone(), ..place.clone() })
        };
        places.iter().find_map(with_own_spelling).ok_or_else(|| match temporary {
            true => error!(Catalog, "temporary \"{shown}\" can only be in \"{TEMP_DATABASE}\""),
            false => self.not_found(ObjectKind::Schema, &name[..name.len() - 1]),
        })
    }

    /// Whether a name of one part can find objects in the schema of `name`.
    pub fn is_on_search_path(&self, name: &FullName) -> bool {
        self.places(ObjectKind::Table, &[String::new()]).iter().any(|place| place.is_beside(name))
    }

    fn not_found(&self, kind: ObjectKind, name: &[String]) -> Error {
        let others = self.entries().filter(|entry| entry.kind() == kind);
        let name = name.join(".");
        error!(Catalog, "{} \"{name}\" does not exist", noun(kind))
            .suggest(&name, others.map(|entry| entry.name.to_string()))
    }

    /// The places where a name is looked for, in order.
    fn places(&self, kind: ObjectKind, name: &[String]) -> Vec<FullName> {
        let Some((last, qualifiers)) = name.split_last() else { return Vec::new() };
        let place = |temporary, schema: &str| FullName {
            temporary,
            schema: schema.into(),
            name: last.as_str().into(),
        };
        let in_database = |temporary| match temporary {
            true => vec![place(true, MAIN_SCHEMA)],
            false => vec![place(false, &self.current_schema), place(false, MAIN_SCHEMA)],
        };
        match (kind, qualifiers) {
            (ObjectKind::Schema, []) => vec![place(false, last)],
            (ObjectKind::Schema, [database]) if is_temporary_database(database) == Some(false) => {
                vec![place(false, last)]
            }
            (ObjectKind::Schema, _) => Vec::new(),
            (_, []) => [in_database(true), in_database(false)].concat(),
            (_, [qualifier]) => {
                let mut places = vec![place(false, qualifier), place(true, qualifier)];
                places
                    .extend(is_temporary_database(qualifier).map(in_database).unwrap_or_default());
                places
            }
            _ => FullName::from_parts(name).into_iter().collect(),
        }
    }
}

/// The parts of a name that was given as text.
pub fn dotted(name: &str) -> Vec<String> {
    name.split('.').map(String::from).collect()
}

pub fn noun(kind: ObjectKind) -> &'static str {
    match kind {
        ObjectKind::Schema => "schema",
        ObjectKind::Table => "table",
        ObjectKind::View => "view",
        ObjectKind::Macro => "macro",
        ObjectKind::Type => "type",
        ObjectKind::Index => "index",
    }
}

/// `None` if there is no such database.
fn is_temporary_database(name: &str) -> Option<bool> {
    let is = |database: &str| name.eq_ignore_ascii_case(database);
    (is(TEMP_DATABASE) || is(MEMORY_DATABASE)).then(|| is(TEMP_DATABASE))
}
