//! Keeping statements from others within what the program allows.

use std::path::PathBuf;

use thalweg_files::AccessPolicy;
use thalweg_plan::{Constant, Result, Value, error};
use thalweg_sql::Bound;

use crate::{Connection, Database};

/// The settings that touch nothing but the connection that changes them.
const OWN_SETTINGS: &[&str] = &[
    "schema",
    "search_path",
    "timezone",
    "disabled_optimizers",
    "cost_seed",
    "locality",
    "plan_cache",
    "preserve_insertion_order",
    "enable_progress_bar",
    "statement_timeout",
];

impl Database {
    /// From now on, statements may use only `folders` and `hosts`, and the databases that are
    /// attached already. A folder may be a URL such as `s3://bucket/data`.
    pub fn restrict(&self, folders: &[PathBuf], hosts: &[String]) -> Result<()> {
        let (mut folders, mut connection) = (folders.to_vec(), self.connect());
        let data_path = thalweg_sql::parse("SELECT data_path FROM ducklake_settings(?)")?;
        let attached = self.engine().attachments.listed();
        for lake in attached.iter().filter(|it| it.database.kind() == "ducklake") {
            let mut rows = connection.query_with(&data_path, &[Constant::text(&lake.name)])?;
            let row = rows.next_vectors().transpose()?.map(|batch| batch.columns[0].value(0));
            folders.extend(row.as_ref().and_then(Value::as_str).map(PathBuf::from));
        }
        self.engine().files.set_policy(AccessPolicy::within(folders).with_hosts(hosts));
        Ok(())
    }
}

impl Connection {
    /// From now on, refuses what would change the database for its other connections other than
    /// in its data: `ATTACH`, `DETACH`, secrets, and settings such as `memory_limit`.
    pub fn confine(&mut self) {
        self.extensions().is_confined = true;
    }
}

pub fn check_confined(bound: &Bound) -> Result<()> {
    let what = match bound {
        Bound::Explain(explain) => return check_confined(&explain.statement),
        Bound::Attach(_) | Bound::Detach { .. } => "attach or detach a database".into(),
        Bound::CreateSecret { .. } | Bound::DropSecret { .. } => "change secrets".into(),
        Bound::Set { name, .. } | Bound::Reset { name } if !OWN_SETTINGS.contains(&&**name) => {
            format!("change the setting \"{name}\"")
        }
        _ => return Ok(()),
    };
    Err(error!(Permission, "this connection may not {what}"))
}
