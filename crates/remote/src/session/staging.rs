//! CREATE and DROP for a source that cannot roll them back.
//!
//! A new table is made and filled under a temporary name, and a dropped one is only hidden. At the
//! commit, one atomic RENAME puts all of them in their places.

use crate::definition::TableName;
use crate::sql::{Sql, sql};

const PREFIX: &str = "#thalweg_";

#[derive(Default)]
pub struct Staging {
    /// Each new table's name, and the one under which it waits.
    created: Vec<(TableName, TableName)>,
    /// Tables that are to go at the commit, by the names that they have in the source.
    dropped: Vec<TableName>,
    /// Temporary tables that were dropped again.
    abandoned: Vec<TableName>,
    /// Whether rows were added to a table that others can see, which a CREATE would commit.
    pub has_pending_rows: bool,
}

impl Staging {
    /// Returns the name under which to make the table.
    pub fn create(&mut self, name: &TableName) -> TableName {
        self.created.push((name.clone(), temporary_name(name)));
        self.created[self.created.len() - 1].1.clone()
    }

    pub fn drop_table(&mut self, stored: TableName) {
        match self.created.iter().position(|(_, own)| *own == stored) {
            Some(at) => self.abandoned.push(self.created.remove(at).1),
            None => self.dropped.push(stored),
        }
    }

    pub fn is_staged(&self, stored: &TableName) -> bool {
        self.created.iter().any(|(_, own)| own == stored)
    }

    /// What the source calls the table that the transaction knows as `name`. `None` if it is gone.
    pub fn stored_name(&self, name: &TableName) -> Option<TableName> {
        match self.created.iter().find(|(shown, _)| shown.is_like(name)) {
            Some((_, stored)) => Some(stored.clone()),
            None => (!self.dropped.iter().any(|it| it.is_like(name))).then(|| name.clone()),
        }
    }

    /// The inverse of [`stored_name`](Self::stored_name). Other transactions' tables are not shown.
    pub fn shown_name(&self, stored: TableName) -> Option<TableName> {
        match self.created.iter().find(|(_, own)| *own == stored) {
            Some((shown, _)) => Some(shown.clone()),
            None => (!self.dropped.contains(&stored) && !stored.name.starts_with(PREFIX))
                .then_some(stored),
        }
    }

    /// The RENAME that commits, if any, and the tables that are left over after it.
    pub fn publication(&self) -> (Option<Sql>, Vec<TableName>) {
        let away: Vec<_> = self.dropped.iter().map(temporary_name).collect();
        let moves =
            self.dropped.iter().zip(&away).chain(self.created.iter().map(|(to, from)| (from, to)));
        let moves: Vec<_> =
            moves.map(|(from, to)| sql!("{} TO {}", from.sql(), to.sql())).collect();
        let rename = (!moves.is_empty()).then(|| sql!("RENAME TABLE {}", Sql::join(moves, ", ")));
        (rename, [away, self.abandoned.clone()].concat())
    }

    /// The tables that a rollback leaves over.
    pub fn into_temporary_tables(self) -> Vec<TableName> {
        self.created.into_iter().map(|(_, stored)| stored).chain(self.abandoned).collect()
    }
}

fn temporary_name(beside: &TableName) -> TableName {
    TableName::new(&beside.schema, format!("{PREFIX}{}", uuid::Uuid::new_v4().simple()))
}
