//! Builds anew the indexes that have fallen behind their tables.

use std::sync::Arc;

use thalweg_plan::Result;

use crate::indexes::stamp;
use crate::model::ObjectId;
use crate::objects::Table;
use crate::{Host, Lake};

/// Takes those on `table`, or all. Returns the name of each, after its table.
pub fn run(
    lake: &Arc<Lake>,
    table: Option<ObjectId>,
    is_dry_run: bool,
    host: &dyn Host,
) -> Result<Vec<(Arc<Table>, String)>> {
    let (objects, mut refreshed) = (lake.begin()?.objects.clone(), Vec::new());
    let chosen = objects.indexes().filter(|(.., base)| table.is_none_or(|id| id == base.id));
    for id in chosen.map(|(stored, ..)| stored.id) {
        let mut transaction = lake.begin()?;
        let objects = transaction.objects.clone();
        let Some((stored, index, base)) = objects.indexes().find(|it| it.0.id == id) else {
            continue;
        };
        if base.check_writable().is_err()
            || stamp::current_since(lake, stored, base, transaction.snapshot.id)?.is_some()
        {
            continue;
        }
        if !is_dry_run {
            transaction.recreate_index(stored, stored.places.table.clone())?;
            transaction.describe_maintenance(&index.name)?;
            transaction.commit(host)?;
        }
        refreshed.push((base.clone(), index.name.clone()));
    }
    if !is_dry_run && table.is_none() {
        let mut transaction = lake.begin()?;
        transaction
            .objects
            .defunct_indexes()
            .into_iter()
            .for_each(|id| transaction.drop_object(id));
        transaction.describe_maintenance("indexes")?;
        transaction.commit(host)?;
    }
    Ok(refreshed)
}
