//! Localities and locations. DuckLake has neither, so they are kept as JSON in a table's tag.

use std::path::Path;

use serde_json::{Value as Json, json};
use thalweg_plan::{Placement, Result, Transform, Value, bail, error};

use super::Table;
use crate::Transaction;
use crate::data::key_text;
use crate::model::{Partition, PartitionValue, Places};
use crate::open::{folder, is_url, real_path};

pub const TAG: &str = "thalweg.places";
const VERSION: i64 = 1;

/// `None` if a later release wrote the tag.
pub fn parse(text: &str) -> Option<Places> {
    let json: Json = serde_json::from_str(text).ok()?;
    let optional = |json: &Json| json.as_str().map(String::from);
    let placement = |json: &Json| {
        let locality = json["locality"].as_str()?.parse().ok()?;
        Some(Placement { locality, location: optional(&json["location"]) })
    };
    let partition = |json: &Json| {
        let (column, text) = (json["column"].as_i64()?, optional(&json["value"]));
        Some((PartitionValue { column, text }, placement(json)?))
    };
    (json["version"] == VERSION).then_some(())?;
    let partitions = json["partitions"].as_array()?.iter().map(partition);
    Some(Places { table: placement(&json)?, partitions: partitions.collect::<Option<_>>()? })
}

pub fn to_tag(places: &Places) -> Option<String> {
    let partition = |(value, placement): &(PartitionValue, Placement)| {
        json!({
            "column": value.column,
            "value": value.text,
            "locality": placement.locality,
            "location": placement.location,
        })
    };
    let json = json!({
        "version": VERSION,
        "locality": places.table.locality,
        "location": places.table.location,
        "partitions": places.partitions.iter().map(partition).collect::<Vec<_>>(),
    });
    (!places.is_empty()).then(|| json.to_string())
}

/// A table's folder in a location, which other tables and other lakes may use too.
pub fn folder_in(location: &str, table_uuid: &str) -> String {
    format!("{location}{table_uuid}/")
}

impl Table {
    /// Where new files of a partition go.
    pub(crate) fn folder_for(&self, partition: Option<&Partition>) -> String {
        let location = self.places.location_of(partition);
        location.map_or_else(|| self.folder.clone(), |location| folder_in(location, &self.uuid))
    }

    /// The partitions that have `value` in the column at `position`.
    pub fn partition_value(&self, position: usize, value: &Value) -> Result<PartitionValue> {
        let column = &self.columns[position];
        let mut keys = self.partition.iter().flat_map(|spec| &spec.keys);
        let named = PartitionValue {
            column: column.id,
            text: key_text(&Transform::Identity, column, value),
        };
        // A place outlasts the partitioning, as its files do, and can still be reset.
        if keys.any(|key| key.column == column.id && key.transform == Transform::Identity)
            || self.places.partitions.iter().any(|(known, _)| *known == named)
        {
            return Ok(named);
        }
        let (table, column) = (&self.name, &column.name);
        let error = error!(Catalog, "table \"{table}\" is not partitioned by column \"{column}\"");
        Err(error.with_hint(format!("first use ALTER TABLE ... SET PARTITIONED BY ({column})")))
    }

    /// An index of which nothing is said is where its table is.
    pub(crate) fn placement_of_index(&self, given: Placement) -> Placement {
        if given == Placement::default() { self.places.table.clone() } else { given }
    }

    /// What has been said of a partition, or with none of the whole table.
    pub fn placement(&self, partition: Option<&PartitionValue>) -> Placement {
        let Some(partition) = partition else { return self.places.table.clone() };
        let own = self.places.partitions.iter().find(|(value, _)| value == partition);
        own.map(|(_, placement)| placement.clone()).unwrap_or_default()
    }
}

impl Transaction {
    /// Says where a partition is, or with none the whole table or index. The indexes that were placed
    /// as their table was go with it. A table's files stay where they are, but an index is built anew
    /// in another location.
    pub fn place(
        &mut self,
        table: &Table,
        partition: Option<PartitionValue>,
        placement: Placement,
    ) -> Result<()> {
        table.check_writable()?;
        let (old, mut new) = (table.placement(partition.as_ref()), table.clone());
        let mut placement = self.checked_placement(table, placement)?;
        if let Some(value) = partition {
            let partitions = &mut new.places.partitions;
            partitions.retain(|(known, _)| *known != value);
            partitions.extend((placement != Placement::default()).then_some((value, placement)));
            return self.put_table(new).map(drop);
        }
        if let Some(index) = &table.index {
            placement = self.indexed_table(index)?.placement_of_index(placement);
            if placement.location != old.location {
                return self.recreate_index(table, placement);
            }
        }
        new.places.table = placement.clone();
        self.put_table(new)?;
        let objects = self.objects.clone();
        let mut followers = objects.indexes_on(table.id).filter(|it| it.0.places.table == old);
        followers.try_for_each(|(stored, _)| self.place(stored, None, placement.clone()))
    }

    /// Spells out a location. One that is forbidden or out of reach would fail every later write.
    pub(crate) fn checked_placement(
        &self,
        table: &Table,
        placement: Placement,
    ) -> Result<Placement> {
        let location = placement.location.as_deref().map(folder).transpose()?;
        let is_new = |new: &&String| table.places.locations().all(|known| known != *new);
        if let Some(location) = location.as_ref().filter(is_new) {
            // DuckDB takes a file there for an orphan, unless the catalog spells its path alike.
            let data = real_path(&self.lake.data_path);
            let is_inside =
                |it: &Path| Path::new(&real_path(&it.to_string_lossy())).starts_with(&data);
            if !is_url(location) && Path::new(location).ancestors().any(is_inside) {
                bail!(InvalidInput, "the location {location} is inside the lake's data path");
            }
            self.lake.store.list_stored(&folder_in(location, &table.uuid))?;
        }
        Ok(Placement { location, ..placement })
    }
}
