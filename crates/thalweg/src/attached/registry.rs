//! The databases that are attached now.

use std::sync::Arc;

use parking_lot::RwLock;
use thalweg_plan::{Result, bail};

use super::Attached;
use crate::catalog::{FullName, MAIN_SCHEMA, MEMORY_DATABASE, TEMP_DATABASE};

#[derive(Default)]
pub struct Attachments(RwLock<State>);

#[derive(Default)]
struct State {
    attachments: Vec<Attachment>,
    /// The database that new connections start in, unless that is the one in memory.
    home: Option<Arc<str>>,
}

#[derive(Clone)]
pub struct Attachment {
    pub name: Arc<str>,
    pub database: Arc<dyn Attached>,
    /// The database that this one is a companion of.
    owner: Option<Arc<str>>,
}

impl Attachments {
    pub fn get(&self, name: &str) -> Option<Attachment> {
        self.0.read().get(name).cloned()
    }

    /// Without the companions.
    pub fn listed(&self) -> Vec<Attachment> {
        self.0.read().attachments.iter().filter(|it| it.owner.is_none()).cloned().collect()
    }

    pub fn add(&self, name: &str, database: Arc<dyn Attached>) -> Result<()> {
        let companions = database.clone().companions().into_iter().map(|(own, database)| {
            Attachment { name: own.into(), database, owner: Some(name.into()) }
        });
        let mut added: Vec<_> = companions.collect();
        added.push(Attachment { name: name.into(), database, owner: None });

        let mut state = self.0.write();
        for Attachment { name, .. } in &added {
            let is_reserved =
                [MEMORY_DATABASE, TEMP_DATABASE].map(|it| it.eq_ignore_ascii_case(name));
            if is_reserved.contains(&true) || state.get(name).is_some() {
                bail!(Catalog, "database \"{name}\" already exists");
            }
        }
        state.attachments.extend(added);
        Ok(())
    }

    pub fn remove(&self, name: &str) {
        let goes =
            |it: &Attachment| it.owner.as_ref().unwrap_or(&it.name).eq_ignore_ascii_case(name);
        self.0.write().attachments.retain(|attachment| !goes(attachment));
    }

    pub fn clear(&self) {
        *self.0.write() = State::default();
    }

    pub fn set_home(&self, name: &str) {
        self.0.write().home = Some(name.into());
    }

    /// The schema that a new connection starts in.
    pub fn home_schema(&self) -> FullName {
        let state = self.0.read();
        match state.home.as_ref().and_then(|name| state.get(name)) {
            Some(home) => home.default_schema(),
            None => FullName::of_schema(MEMORY_DATABASE, MAIN_SCHEMA),
        }
    }
}

impl State {
    fn get(&self, name: &str) -> Option<&Attachment> {
        self.attachments.iter().find(|attachment| attachment.name.eq_ignore_ascii_case(name))
    }
}

impl Attachment {
    pub fn default_schema(&self) -> FullName {
        FullName::of_schema(self.name.clone(), self.database.default_schema())
    }
}
