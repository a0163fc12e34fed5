//! How a name of one to three parts finds its object.

use std::sync::Arc;

use thalweg_plan::{Error, Result, bail, error};
use thalweg_sql::ObjectKind;

use super::{Entry, FullName, MAIN_SCHEMA, MEMORY_DATABASE, Snapshot, TEMP_DATABASE, noun};

impl Snapshot {
    /// Like [`get`](Self::get), in any database.
    pub fn lookup(&self, kind: ObjectKind, name: &FullName) -> Result<Option<Arc<Entry>>> {
        if !name.is_attached() {
            return Ok(self.get(kind, name).cloned());
        }
        self.attached.get(&name.database)?.map_or(Ok(None), |session| session.get(kind, name))
    }

    /// The object that a name stands for, among those that `kind` shares names with.
    pub fn find(&self, kind: ObjectKind, name: &[String]) -> Result<Option<Arc<Entry>>> {
        let places = self.places(kind, name);
        places.iter().find_map(|place| self.lookup(kind, place).transpose()).transpose()
    }

    /// Like [`find`](Self::find), but the object must exist, and be of this very kind.
    pub fn require(&self, kind: ObjectKind, name: &[String]) -> Result<Arc<Entry>> {
        let entry = self.find(kind, name)?.ok_or_else(|| self.not_found(kind, name))?;
        if entry.kind() != kind {
            bail!(Catalog, "\"{}\" is a {}, not a {}", entry.name, noun(entry.kind()), noun(kind));
        }
        Ok(entry)
    }

    /// The schema of this name, or the default one if it is a database's name.
    pub fn require_schema(&self, name: &[String]) -> Result<FullName> {
        if let (None, [database]) = (self.find(ObjectKind::Schema, name)?, name)
            && let Some(schema) = self.default_schema(database).filter(|it| !it.is_temporary())
        {
            return Ok(schema);
        }
        Ok(self.require(ObjectKind::Schema, name)?.name.clone())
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
            places.retain(|place| place.is_temporary() == temporary);
        }
        if kind == ObjectKind::Schema {
            let refusal = || error!(Catalog, "there is no database to hold schema \"{shown}\"");
            return places.into_iter().next().ok_or_else(refusal);
        }
        for place in places {
            let Some(schema) = self.lookup(ObjectKind::Schema, &place.owner())? else { continue };
            if !place.is_temporary() || &*schema.name.schema == MAIN_SCHEMA {
                return Ok(FullName { schema: schema.name.schema.clone(), ..place });
            }
        }
        Err(match temporary {
            true => error!(Catalog, "temporary \"{shown}\" can only be in \"{TEMP_DATABASE}\""),
            false => self.not_found(ObjectKind::Schema, &name[..name.len() - 1]),
        })
    }

    /// Whether a name of one part can find objects in the schema of `name`.
    pub fn is_on_search_path(&self, name: &FullName) -> bool {
        self.places(ObjectKind::Table, &[String::new()]).iter().any(|place| place.is_beside(name))
    }

    /// The objects in memory, and those of the attached databases that this transaction has used.
    pub fn entries_at_hand(&self) -> Vec<Arc<Entry>> {
        let attached = self.attached.attachments.listed().into_iter();
        let used = attached.filter(|it| self.attached.has_begun(&it.name));
        let listed = used.filter_map(|it| self.attached.require(&it.name).ok()?.entries().ok());
        self.entries().cloned().chain(listed.flatten()).collect()
    }

    /// The places where a name is looked for, in order.
    pub fn places(&self, kind: ObjectKind, name: &[String]) -> Vec<FullName> {
        let Some((last, qualifiers)) = name.split_last() else { return Vec::new() };
        let current = &*self.current_schema.database;
        let schemas = match (kind, qualifiers) {
            (ObjectKind::Schema, [] | [_]) => {
                let schema = self.schema_in(qualifiers.first().map_or(current, |it| it), last);
                return schema.filter(|it| !it.is_temporary()).into_iter().collect();
            }
            (ObjectKind::Schema, _) => Vec::new(),
            (_, []) => [self.search_path(TEMP_DATABASE), self.search_path(current)].concat(),
            (_, [qualifier]) => {
                let own = [current, TEMP_DATABASE].map(|it| self.schema_in(it, qualifier));
                own.into_iter().flatten().chain(self.search_path(qualifier)).collect()
            }
            (_, [database, schema]) => self.schema_in(database, schema).into_iter().collect(),
            _ => Vec::new(),
        };
        schemas.iter().map(|schema| schema.sibling(last)).collect()
    }

    /// The schemas of a database that are searched for a name without one.
    fn search_path(&self, database: &str) -> Vec<FullName> {
        let current = Some(&self.current_schema);
        let current = current.filter(|it| it.database.eq_ignore_ascii_case(database));
        let default = self.default_schema(database);
        let default = default.filter(|it| current.is_none_or(|current| !current.is(it)));
        current.cloned().into_iter().chain(default).collect()
    }

    /// `None` if there is no such database.
    fn schema_in(&self, database: &str, schema: &str) -> Option<FullName> {
        Some(FullName::of_schema(self.default_schema(database)?.database, schema))
    }

    pub fn default_schema(&self, database: &str) -> Option<FullName> {
        let own = [MEMORY_DATABASE, TEMP_DATABASE];
        match own.into_iter().find(|it| it.eq_ignore_ascii_case(database)) {
            Some(own) => Some(FullName::of_schema(own, MAIN_SCHEMA)),
            None => Some(self.attached.attachments.get(database)?.default_schema()),
        }
    }

    fn not_found(&self, kind: ObjectKind, name: &[String]) -> Error {
        let others = self.entries_at_hand().into_iter().filter(|entry| entry.kind() == kind);
        let name = name.join(".");
        error!(Catalog, "{} \"{name}\" does not exist", noun(kind))
            .suggest(&name, others.map(|entry| entry.name.to_string()))
    }
}
