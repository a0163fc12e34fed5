//! CREATE SECRET and DROP SECRET. Like settings, secrets belong to the database and to no
//! transaction.

use thalweg_files::Secrets;
use thalweg_plan::{Constant, Result, bail};
use thalweg_sql::IfExists;

use crate::scope::Scope;

pub fn create(
    scope: &Scope,
    name: Option<&str>,
    if_exists: IfExists,
    options: &[(String, Constant)],
) -> Result<()> {
    let (secrets, name) = (scope.engine.files.secrets(), name.unwrap_or(Secrets::DEFAULT_NAME));
    match if_exists {
        IfExists::Fail if secrets.contains(name) => {
            bail!(Catalog, "secret \"{name}\" already exists")
        }
        IfExists::Keep if secrets.contains(name) => Ok(()),
        _ => secrets.put(name, options),
    }
}

pub fn drop(scope: &Scope, name: &str, if_exists: bool) -> Result<()> {
    if !scope.engine.files.secrets().remove(name) && !if_exists {
        bail!(Catalog, "secret \"{name}\" does not exist");
    }
    Ok(())
}
