//! The full names of objects.

use std::fmt;
use std::sync::Arc;

use thalweg_sql::ObjectKind;

pub const MEMORY_DATABASE: &str = "memory";
pub const TEMP_DATABASE: &str = "temp";
pub const MAIN_SCHEMA: &str = "main";

/// Where an object is, in the letter case that it was created with.
#[derive(Clone, Debug)]
pub struct FullName {
    pub database: Arc<str>,
    pub schema: Arc<str>,
    /// For a schema, the same as `schema`.
    pub name: Arc<str>,
}

/// A name in lower case, among the objects that may not share it: schema, namespace and name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectKey(Arc<str>, &'static str, Arc<str>);

impl FullName {
    pub fn of_schema(database: impl Into<Arc<str>>, schema: impl Into<Arc<str>>) -> FullName {
        let schema = schema.into();
        FullName { database: database.into(), name: schema.clone(), schema }
    }

    /// The inverse of [`parts`](Self::parts).
    pub fn from_parts(parts: &[String]) -> Option<FullName> {
        let [database, schema, name] = parts else { return None };
        Some(FullName::of_schema(database.as_str(), schema.as_str()).sibling(name))
    }

    pub fn parts(&self) -> Vec<String> {
        [&self.database, &self.schema, &self.name].map(|part| part.to_string()).into()
    }

    pub fn is_temporary(&self) -> bool {
        self.database.eq_ignore_ascii_case(TEMP_DATABASE)
    }

    /// Whether the object is kept outside this process.
    pub fn is_attached(&self) -> bool {
        !self.is_temporary() && !self.database.eq_ignore_ascii_case(MEMORY_DATABASE)
    }

    /// The name of its schema. Temporary objects have none of their own, and borrow the main one.
    pub fn owner(&self) -> FullName {
        let database =
            if self.is_temporary() { MEMORY_DATABASE.into() } else { self.database.clone() };
        FullName::of_schema(database, self.schema.clone())
    }

    /// Another name in the same schema.
    pub fn sibling(&self, name: &str) -> FullName {
        FullName { name: name.into(), ..self.clone() }
    }

    pub fn is(&self, other: &FullName) -> bool {
        self.is_beside(other) && self.name.eq_ignore_ascii_case(&other.name)
    }

    pub fn is_beside(&self, other: &FullName) -> bool {
        self.database.eq_ignore_ascii_case(&other.database)
            && self.schema.eq_ignore_ascii_case(&other.schema)
    }

    pub(super) fn key(&self, kind: ObjectKind) -> ObjectKey {
        let namespace = noun(if kind == ObjectKind::View { ObjectKind::Table } else { kind });
        let lower = |name: &str| name.to_ascii_lowercase().into();
        ObjectKey(lower(&self.schema), namespace, lower(&self.name))
    }
}

/// The shortest name that finds the object from the main schema of its database.
impl fmt::Display for FullName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if &*self.schema != MAIN_SCHEMA && !Arc::ptr_eq(&self.schema, &self.name) {
            write!(f, "{}.", self.schema)?;
        }
        f.write_str(&self.name)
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
