//! Localities and locations. DuckLake has neither, so they are kept as JSON in a table's tag.

use serde_json::{Value as Json, json};
use thalweg_plan::{Placement, Result, Transform, Value, error};

use super::Table;
use crate::Transaction;
use crate::data::key_text;
use crate::model::{Partition, PartitionValue, Places};
use crate::open::folder;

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

    /// What has been said of a partition, or with none of the whole table.
    pub fn placement(&self, partition: Option<&PartitionValue>) -> Placement {
        let Some(partition) = partition else { return self.places.table.clone() };
        let own = self.places.partitions.iter().find(|(value, _)| value == partition);
        own.map(|(_, placement)| placement.clone()).unwrap_or_default()
    }
}

impl Transaction {
    /// Says where a partition is, or with none the whole table. No file moves. The indexes that
    /// were placed as their table was go with it.
    pub fn place(
        &mut self,
        table: &Table,
        partition: Option<PartitionValue>,
        placement: Placement,
    ) -> Result<()> {
        table.check_writable()?;
        let old = table.placement(partition.as_ref());
        let location = placement.location.as_deref().map(folder).transpose()?;
        let placement = Placement { location, ..placement };
        if let Some(location) =
            placement.location.as_ref().filter(|_| placement.location != old.location)
        {
            // A store that is forbidden or out of reach would otherwise fail every later write.
            self.lake.store.list_stored(&folder_in(location, &table.uuid))?;
        }
        let mut changed = vec![table.clone()];
        match partition {
            Some(value) => {
                let partitions = &mut changed[0].places.partitions;
                partitions.retain(|(known, _)| *known != value);
                partitions
                    .extend((placement != Placement::default()).then_some((value, placement)));
            }
            None => {
                let indexes =
                    self.objects.indexes_on(table.id).map(|(stored, _)| Table::clone(stored));
                changed.extend(indexes.filter(|stored| stored.places.table == old));
                changed.iter_mut().for_each(|table| table.places.table = placement.clone());
            }
        }
        changed.into_iter().try_for_each(|table| self.put_table(table).map(drop))
    }
}
