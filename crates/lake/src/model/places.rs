//! Where a table's files are.

use thalweg_plan::{Locality, Placement, Transform};

use super::{ColumnId, DataFile, Partition};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Places {
    /// For the files of any partition that has no place of its own.
    pub table: Placement,
    /// The first that a file matches counts.
    pub partitions: Vec<(PartitionValue, Placement)>,
}

/// The partitions that have one value in a column which is itself a partition key.
#[derive(Clone, Debug, PartialEq)]
pub struct PartitionValue {
    pub column: ColumnId,
    /// As in [`Partition::values`].
    pub text: Option<String>,
}

impl Places {
    pub fn is_empty(&self) -> bool {
        *self == Places::default()
    }

    pub fn locations(&self) -> impl Iterator<Item = &str> {
        let placements = self.partitions.iter().map(|(_, placement)| placement);
        placements.chain([&self.table]).filter_map(|placement| placement.location.as_deref())
    }

    /// Where new files of a partition go, if not in the table's usual folder.
    pub fn location_of(&self, partition: Option<&Partition>) -> Option<&str> {
        self.applying_to(partition).find_map(|placement| placement.location.as_deref())
    }

    /// A file is not in the locality of a location that it lies outside, as it does if it is older
    /// than the location or another program wrote it.
    pub fn locality_of(&self, file: &DataFile) -> Locality {
        let holds_it = |placement: &&Placement| {
            placement.location.as_ref().is_none_or(|location| file.path.starts_with(location))
        };
        let placement = self.applying_to(file.partition.as_ref()).find(holds_it);
        placement.map(|placement| placement.locality.clone()).unwrap_or_default()
    }

    /// The partition's own, and then the table's.
    fn applying_to(&self, partition: Option<&Partition>) -> impl Iterator<Item = &Placement> {
        let own = partition
            .and_then(|partition| self.partitions.iter().find(|(value, _)| value.is_of(partition)));
        own.map(|(_, placement)| placement).into_iter().chain([&self.table])
    }
}

impl PartitionValue {
    fn is_of(&self, partition: &Partition) -> bool {
        partition.spec.keys.iter().zip(&partition.values).any(|(key, text)| {
            key.column == self.column && key.transform == Transform::Identity && *text == self.text
        })
    }
}
