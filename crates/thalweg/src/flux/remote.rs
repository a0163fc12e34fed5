//! Writing a stream to another database.

use thalweg_flux::Remote;
use thalweg_plan::{Query, Result, bail};

use crate::scope::Scope;

pub fn append(_: &mut Scope, database: &Remote, _: &str, _: Query) -> Result<()> {
    bail!(NotImplemented, "writing to {} is not supported", database.kind)
}
