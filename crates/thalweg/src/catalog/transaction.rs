//! Snapshot isolation: of two transactions that change one thing, the first to commit wins.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use thalweg_plan::{Result, bail};
use thalweg_sql::ObjectKind;

use super::{Entry, FullName, MEMORY_DATABASE, ObjectKey, Objects, Snapshot};
use crate::attached::Sessions;
use crate::engine::Workspace;
use crate::scope::Scope;
use crate::storage::Touched;

#[derive(Debug)]
pub struct Transaction {
    /// The shared objects as they were at the start.
    base: Objects,
    pub snapshot: Snapshot,
    /// For each shared table, the ordinals of the rows that were replaced or deleted.
    touched: BTreeMap<ObjectKey, Touched>,
}

impl Transaction {
    pub fn begin(
        shared: Objects,
        temporary: Objects,
        attached: Sessions,
        current_schema: FullName,
    ) -> Transaction {
        let taken_at = UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_micros() as i64);
        let snapshot = Snapshot {
            shared: shared.clone(),
            temporary,
            attached: Arc::new(attached),
            current_schema,
            taken_at,
        };
        Transaction { base: shared, snapshot, touched: BTreeMap::new() }
    }

    /// Takes over what a statement has made of its copy of the snapshot.
    pub fn absorb(&mut self, scope: &mut Scope) -> Result<()> {
        if !Arc::ptr_eq(&scope.snapshot.shared, &self.base) {
            scope.snapshot.attached.note_written(MEMORY_DATABASE)?;
        }
        self.notice_changed_tables(scope);
        self.snapshot = scope.snapshot.clone();
        for (table, ordinals) in scope.touched.drain(..).filter(|it| !it.0.is_temporary()) {
            self.touched.entry(table.key(ObjectKind::Table)).or_default().absorb(ordinals);
        }
        Ok(())
    }

    fn notice_changed_tables(&self, scope: &Scope) {
        let (old, new) = (&self.snapshot, &scope.snapshot);
        for (old, new) in [(&old.shared, &new.shared), (&old.temporary, &new.temporary)] {
            let entries = (!Arc::ptr_eq(old, new)).then(|| new.iter()).into_iter().flatten();
            for (key, entry) in entries {
                if let Some(table) = entry.table()
                    && old.get(key).is_none_or(|old| !Arc::ptr_eq(old, entry))
                {
                    scope
                        .engine
                        .statistician
                        .notice(&table.stored(&entry.name, scope.workspace).rows);
                }
            }
        }
    }

    /// Publishes the changes to shared objects, and returns the temporary ones.
    pub fn commit(self, scope: &Scope) -> Result<Objects> {
        self.snapshot.attached.commit(scope)?;
        if !Arc::ptr_eq(&self.snapshot.shared, &self.base) {
            let mut committed = scope.engine.committed.lock();
            *committed = match Arc::ptr_eq(&committed, &self.base) {
                true => self.snapshot.shared.clone(),
                false => self.rebased(&committed, scope.workspace)?,
            };
        }
        Ok(self.snapshot.temporary)
    }

    /// The objects with both this transaction's changes and those committed since it began.
    fn rebased(&self, committed: &Objects, workspace: &Workspace) -> Result<Objects> {
        let ours = &self.snapshot.shared;
        let mut joined = Snapshot { shared: committed.clone(), ..self.snapshot.clone() };
        let keys: BTreeSet<_> = self.base.keys().chain(ours.keys()).collect();
        for key in keys.into_iter().filter(|key| self.has_changed(ours, key)) {
            let Some(either) = ours.get(key).or(self.base.get(key)) else { continue };
            if !self.has_changed(committed, key) {
                match ours.get(key) {
                    Some(entry) => joined.put(entry.name.clone(), entry.object.clone()),
                    None => joined.remove(either),
                }
                continue;
            }
            let tables = [ours, &self.base, committed].map(|objects| objects.get(key)?.table());
            let [Some(own), Some(base), Some(theirs)] = tables else {
                bail!(Transaction, "conflict: another transaction changed \"{}\"", either.name);
            };
            let untouched = Touched::default();
            let touched = self.touched.get(key).unwrap_or(&untouched);
            let data = own.data.rebased(&base.data, &theirs.data, touched, workspace)?;
            joined.put_table(either.name.clone(), data);
        }
        joined.shared.values().try_for_each(|entry| self.check_needs(entry, &joined, committed))?;
        Ok(joined.shared)
    }

    /// Fails if one side took away what the other side made `entry` rely on.
    fn check_needs(&self, entry: &Entry, joined: &Snapshot, theirs: &Objects) -> Result<()> {
        let (ours, name) = (&self.snapshot.shared, &entry.name);
        if joined.get(ObjectKind::Schema, &name.owner()).is_none() {
            bail!(Transaction, "conflict: the schema of \"{name}\" was dropped meanwhile");
        }
        let Some(table) = entry.table() else { return Ok(()) };
        for foreign_key in &table.data.definition().foreign_keys {
            let parent = foreign_key.table.as_deref().and_then(FullName::from_parts);
            let parent = parent.as_ref().unwrap_or(name);
            let may_orphan = |child_side: &Objects, parent_side: &Objects| {
                self.has_changed(child_side, &entry.key())
                    && self.has_rewritten(parent_side, parent)
            };
            if may_orphan(ours, theirs) || may_orphan(theirs, ours) {
                bail!(
                    Transaction,
                    "conflict: \"{name}\" references \"{parent}\", and both changed"
                );
            }
        }
        Ok(())
    }

    fn has_changed(&self, objects: &Objects, key: &ObjectKey) -> bool {
        objects.get(key).map(Arc::as_ptr) != self.base.get(key).map(Arc::as_ptr)
    }

    fn has_rewritten(&self, objects: &Objects, table: &FullName) -> bool {
        let key = table.key(ObjectKind::Table);
        match [&self.base, objects].map(|objects| objects.get(&key)?.table()) {
            [Some(before), Some(after)] => after.data.was_rewritten_since(&before.data),
            [before, _] => before.is_some(),
        }
    }
}
